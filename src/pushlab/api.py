"""Pushlab from Python. The commands call these same functions; see docs/api.md.

A table is a dict of NumPy columns. Lengths are metres and angles radians. Bad input raises
PushlabError.
"""

from __future__ import annotations

import importlib
import itertools
import os
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Callable, Iterable, Mapping, Sequence, Union

import numpy as np

from pushlab import rigs, sizes
from pushlab.data import Dataset, Rig, Table, row_count
from pushlab.errors import PushlabError
from pushlab.shapes.given import given_shape
from pushlab.shapes.shape import Shape
from pushlab.storage import models
from pushlab.tasks import Task, task_named

if TYPE_CHECKING:
    import numpy as np

    from pushlab.learning.classify.evaluation import Evaluation
    from pushlab.learning.classify.model import MotionModel
    from pushlab.learning.classify.scores import SavedMotionScore
    from pushlab.learning.outcome.evaluation import OutcomeEvaluation, SavedOutcomeScore
    from pushlab.learning.outcome.model import OutcomeModel
    from pushlab.steering.suggestion import Suggestion

Model = Union["MotionModel", "OutcomeModel"]


def load_data(
    *paths: str | Path | Iterable[str | Path],
    box: Sequence[float] | None = None,
    marker_radius: float | None = None,
    pool: bool = False,
    shape: str | Path | Shape | None = None,
    height: float | None = None,
    cylinder: Sequence[float] | None = None,
) -> Dataset:
    """Read recordings, CSV tables or folders, or lists of them; with none, the recorder's folder.

    The object and `marker_radius` replace what the files state. The object is a `box`'s sides, a
    `cylinder`'s diameter and height, or a `shape`: a mesh, or an outline with a `height`.
    `pool` allows simulated with real pushes, and different shapes and frames.
    """
    from pushlab.storage.dataset import load_dataset

    lists = ([each] if isinstance(each, (str, os.PathLike)) else each for each in paths)
    files = list(itertools.chain.from_iterable(lists))
    if paths and not files:
        raise PushlabError("the list of paths is empty; name a file or folder")
    rig = Rig(given_shape(box, cylinder, shape, height), sizes.marker_radius_m(marker_radius))
    return load_dataset(files, pool=pool, rig=rig)


def evaluate(
    data: Dataset, task: str | None = None, seed: int = 0, model: Model | None = None
) -> Evaluation | OutcomeEvaluation | SavedMotionScore | SavedOutcomeScore:
    """Score on unseen pushes: every feature space and learner, the outcome model, or `model`."""
    if model is not None and task not in (None, model.task):
        raise PushlabError(f"the model is of {model.task}, not of {task}; leave the task out")
    if model is None and task_for(data, task) == "motion":
        from pushlab.learning.classify import evaluation

        return evaluation.evaluate(data.samples, seed=seed)
    if model is not None and model.task == "motion":
        from pushlab.learning.classify import scores

        return scores.score_saved(model, data.samples)
    from pushlab.learning.outcome.evaluation import evaluate_outcome, score_saved

    if model is None:
        return evaluate_outcome(rigs.pushes_of(data), data.rig, seed, data.pooled)
    return score_saved(model, rigs.pushes_of(data), data.rig, data.pooled)


def train(
    data: Dataset,
    task: str | None = None,
    seed: int = 0,
    space: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Model:
    """Fit a model to all the data. `space` and `progress(done, total)` are for motion models."""
    if task_for(data, task) == "motion":
        from pushlab.learning.classify.model import MotionModel

        return MotionModel.fit(data, seed, space, progress)
    from pushlab.learning.outcome.model import OutcomeModel

    if space is not None:
        raise PushlabError("a feature space is for motion models; leave it out")
    return OutcomeModel.fit(rigs.pushes_of(data), data.rig, seed, data.pooled)


def save_model(model: Model, path: str | Path) -> None:
    """Write a model as JSON, whole or not at all. Only an earlier model is replaced."""
    models.save_model(path, model.task, _saving(model.task).to_data(model))


def load_model(path: str | Path, task: str | None = None) -> Model:
    """Open a saved model, which runs no code from it. With `task`, the other kind is refused."""
    found, version, payload = models.read_model(path)
    if task not in (None, found):
        raise PushlabError(
            f"{path} is a model of {found}, not of {task}; make one with "
            f"'pushlab train --task {task}'"
        )
    saving = _saving(found)
    with models.checking_payload(path):
        return saving.from_data(saving.from_version_1(payload) if version == 1 else payload)


def predict(model: Model, rows: Dataset | Mapping[str, Any]) -> Table:
    """One answer per row of a data set or a table. A plain number serves as a column."""
    if not isinstance(rows, Dataset):
        return model.predict(rows)
    if model.task == "motion":
        return model.predict(rows.samples)
    return model.predict(rigs.with_blanks_filled(rigs.pushes_of(rows), rows.rig))


def rollout(model: Model, pose: Sequence[float], path: Any) -> np.ndarray:
    """From (x, y, yaw), the (n, 3) poses as the marker reaches each of a path's (n, 2) points."""
    from pushlab.learning.outcome import rollout

    if model.task != "outcome":
        raise PushlabError("only an outcome model follows a path; train with the task 'outcome'")
    return rollout.rollout(model, pose, path)


def suggest(
    model: Model,
    pose: Sequence[float],
    goal: Sequence[float],
    area: Sequence[float] | None = None,
    obstacles: Iterable[Any] = (),
) -> Suggestion:
    """The next stroke from one (x, y, yaw) towards another. For the rest, see Pilot."""
    from pushlab.steering import suggestion

    if model.task != "outcome":
        raise PushlabError("only an outcome model suggests pushes; train with the task 'outcome'")
    return suggestion.suggest(model, pose, goal, area, obstacles)


def task_for(data: Dataset, task: str | None = None) -> Task:
    """The task asked for; by default motion where there are samples, and otherwise outcome."""
    if task is not None:
        return task_named(task)
    return "motion" if row_count(data.samples) else "outcome"


def _saving(task: Task) -> ModuleType:
    """The module that turns a task's models into plain data and back."""
    package = {"motion": "classify", "outcome": "outcome"}[task]
    return importlib.import_module(f"pushlab.learning.{package}.saving")
