"""A motion model as plain data, and back."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any, Mapping

import numpy as np

from pushlab.columns import VELOCITIES
from pushlab.learning import fingerprints
from pushlab.learning.classify.classes import Classes
from pushlab.learning.classify.confidence import Envelope
from pushlab.learning.classify.model import MotionModel
from pushlab.learning.classify.scorers import SCORERS, Scaling


def to_data(model: MotionModel) -> dict[str, Any]:
    kind = next(name for name, each in SCORERS.items() if isinstance(model.scorer, each))
    return {
        "space": model.space,
        "learner": model.learner,
        "joint": model.joint,
        "columns": model.columns,
        "flags": model.classes.flags,
        "classes": model.classes.bits,
        "scaling": asdict(model.scaling),
        "scorer": {kind: asdict(model.scorer)},
        "cv_accuracy": model.cv_accuracy,
        "sharpness": model.sharpness,
        "envelope": model.envelope and asdict(model.envelope),
        "fingerprints": model.fingerprints,
        "frame_id": model.frame_id,
    }


def from_version_1(data: Mapping[str, Any]) -> dict[str, Any]:
    """It does not say what its classes' motions were like, so it never answers `unknown`."""
    scorer = {
        kind: {**arrays, "k": 9} if kind == "neighbours" else arrays
        for kind, arrays in data["scorer"].items()
    }
    unstated: dict[str, Any] = {
        "sharpness": 1.0,
        "envelope": None,
        "fingerprints": [],
        "frame_id": "",
    }
    return {**data, "scorer": scorer, **unstated}


def from_data(data: Mapping[str, Any]) -> MotionModel:
    """The reverse of to_data. Damaged data raises one of the errors of checking_payload."""
    ((kind, arrays),) = data["scorer"].items()
    model = MotionModel(
        space=data["space"],
        learner=str(data["learner"]),
        joint=bool(data["joint"]),
        columns=tuple(map(str, data["columns"])),
        classes=Classes(
            tuple(map(str, data["flags"])), np.array(data["classes"], bool).astype(int)
        ),
        scaling=Scaling(**_arrays(data["scaling"])),
        scorer=SCORERS[kind](**_arrays(arrays)),
        cv_accuracy=float(data["cv_accuracy"]),
        sharpness=float(np.asarray_chkfinite(data["sharpness"], float)),
        envelope=Envelope(**_arrays(data["envelope"])) if data["envelope"] else None,
        fingerprints=fingerprints.from_data(data["fingerprints"]),
        frame_id=str(data["frame_id"]),
    )
    _try_out(model)
    return model


def _try_out(model: MotionModel) -> None:
    """So that damage shows now, and not in the middle of a push."""
    ones = dict.fromkeys((*model.columns, *VELOCITIES), np.ones(1))
    if model.scaling.scale.min() <= 0 or model.classes.bits.shape[1] != len(model.classes.flags):
        raise ValueError("its scales or labels are impossible")
    if model.scores({name: ones[name] for name in model.columns}).shape != (
        1,
        model.classes.signs.shape[1],
    ):
        raise ValueError("its weights do not match its labels")
    model.predict(ones)


def _arrays(lists: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {name: np.asarray_chkfinite(values, float) for name, values in lists.items()}
