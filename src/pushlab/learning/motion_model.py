"""A classifier of motion that can be saved, and used without scikit-learn or numba."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, Callable, Mapping

import numpy as np

from pushlab.data import Dataset, Table
from pushlab.errors import PushlabError
from pushlab.learning.classes import Classes
from pushlab.learning.samples import check_values, labelled_samples
from pushlab.learning.scorers import SCORERS, Scaling, Scorer
from pushlab.learning.spaces import BASIC_COLUMNS, SPACES, checked_space_name
from pushlab.storage.models import checking_payload

# What a space must gain in accuracy to be worth inputs that not every samples table has.
EXTRA_INPUT_COST = 0.01


@dataclass(frozen=True)
class MotionModel:
    space: str
    learner: str
    joint: bool
    columns: tuple[str, ...]  # those that `predict` needs
    classes: Classes
    scaling: Scaling
    scorer: Scorer
    cv_accuracy: float

    @classmethod
    def fit(
        cls,
        dataset: Dataset,
        seed: int = 0,
        space: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> MotionModel:
        """Choose by cross-validation and fit to all the samples.

        Unless a space is named, the choice is among those that look at the motion.
        """
        from pushlab.learning.selection import DEFAULT_METHOD, Search, in_threads, usable_spaces

        samples = labelled_samples(dataset.samples)
        names = [name for name, each in SPACES.items() if not each.predicts]
        if space is not None:
            names = [checked_space_name(space)]
        search = Search(samples, DEFAULT_METHOD, seed)
        rows = in_threads(search.compare, usable_spaces(samples, names)[0], progress)
        chosen = max(
            (candidate for row in rows for candidate in row),
            key=lambda each: (each.cv_accuracy + EXTRA_INPUT_COST * each.basic, each.rank),
        )
        columns = SPACES[chosen.space].columns(samples.table)
        names_and_inputs = chosen.space, chosen.learner, chosen.joint, columns, samples.classes
        return cls(*names_and_inputs, *search.fit(chosen), chosen.cv_accuracy)

    def predict(self, table: Mapping[str, Any]) -> Table:
        """Return a 0/1 column for each label, and `label`. Columns may be arrays or numbers."""
        kinds = self.classes.nearest(self._scores(self._inputs(table)), self.joint)
        flags = dict(zip(self.classes.flags, self.classes.bits[kinds].T))
        return {**flags, "label": np.array(self.classes.names)[kinds]}

    def to_data(self) -> dict[str, Any]:
        kind = next(name for name, each in SCORERS.items() if isinstance(self.scorer, each))
        return {
            "space": self.space,
            "learner": self.learner,
            "joint": self.joint,
            "columns": list(self.columns),
            "flags": list(self.classes.flags),
            "classes": self.classes.bits.tolist(),
            "scaling": _lists(self.scaling),
            "scorer": {kind: _lists(self.scorer)},
            "cv_accuracy": self.cv_accuracy,
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> MotionModel:
        """Rebuild a model from `to_data`, and try it, so that damage shows now."""
        with checking_payload("the file"):
            model = cls._build(data)
            model._try_out()
        return model

    @classmethod
    def _build(cls, data: Mapping[str, Any]) -> MotionModel:
        ((kind, arrays),) = data["scorer"].items()
        return cls(
            data["space"],
            str(data["learner"]),
            bool(data["joint"]),
            tuple(map(str, data["columns"])),
            Classes(tuple(map(str, data["flags"])), np.array(data["classes"], bool).astype(int)),
            Scaling(**_arrays(data["scaling"])),
            SCORERS[kind](**_arrays(arrays)),
            float(data["cv_accuracy"]),
        )

    def _try_out(self) -> None:
        ones = dict.fromkeys(self.columns, np.ones(1))
        if self.scaling.scale.min() <= 0 or self.classes.bits.shape[1] != len(self.classes.flags):
            raise ValueError("its scales or labels are impossible")
        if self._scores(ones).shape != (1, self.classes.signs.shape[1]):
            raise ValueError("its weights do not match its labels")
        self.predict(ones)

    def _scores(self, inputs: Table) -> np.ndarray:
        return self.scorer.scores(self.scaling.apply(SPACES[self.space].features(inputs)))

    def _inputs(self, table: Mapping[str, Any]) -> Table:
        missing = [name for name in self.columns if name not in table]
        if missing:
            raise PushlabError(
                f"the model (space {self.space}) needs the columns {', '.join(missing)}; "
                "add them, or train with another --space"
            )
        inputs = {name: np.atleast_1d(table[name]) for name in self.columns}
        if len({column.shape for column in inputs.values()}) > 1:
            raise PushlabError("the columns differ in length; give each one value for each sample")
        check_values(inputs, [name for name in inputs if name in BASIC_COLUMNS])
        check_values(inputs, [name for name in inputs if name not in BASIC_COLUMNS], gaps=True)
        return inputs


def _lists(arrays: Scaling | Scorer) -> dict[str, Any]:
    return {field.name: getattr(arrays, field.name).tolist() for field in fields(arrays)}


def _arrays(lists: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {name: np.asarray_chkfinite(values, float) for name, values in lists.items()}
