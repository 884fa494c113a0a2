"""Pushlab from Python. The commands call these same functions; see docs/api.md.

A table is a dict of NumPy columns; one that is given may also be a DataFrame. Lengths are metres
and angles radians. Bad input raises PushlabError.
"""

from __future__ import annotations

import importlib
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Callable, Iterable, Mapping, Sequence, Union

import numpy as np

from pushlab import arguments, rigs
from pushlab.columns import MOTION_COLUMNS
from pushlab.csvfile.given import GivenTable, is_table
from pushlab.data import Dataset, Table, row_count
from pushlab.errors import PushlabError
from pushlab.shapes.shape import Shape
from pushlab.storage import models
from pushlab.tasks import Task, task_named

if TYPE_CHECKING:
    from pandas import DataFrame

    from pushlab.learning.classify.evaluation import Evaluation
    from pushlab.learning.classify.model import MotionModel
    from pushlab.learning.classify.scores import SavedMotionScore
    from pushlab.learning.outcome.evaluation import OutcomeEvaluation, SavedOutcomeScore
    from pushlab.learning.outcome.model import OutcomeModel
    from pushlab.steering.suggestion import Suggestion

Model = Union["MotionModel", "OutcomeModel"]
Data = Union[Dataset, "DataFrame", Mapping[str, Any]]


def load_data(
    *sources: Any,
    box: Sequence[float] | None = None,
    marker_radius: float | None = None,
    pool: bool = False,
    shape: str | Path | Shape | None = None,
    height: float | None = None,
    cylinder: Sequence[float] | None = None,
    **unknown: Any,
) -> Dataset:
    """Read files, folders, tables in memory or lists of them; with none, the recorder's folder.

    The object and `marker_radius` replace what the sources state. The object is a `box`'s sides, a
    `cylinder`'s diameter and height, or a `shape`: a mesh, or an outline with a `height`.
    `pool` allows simulated with real pushes, and different shapes and frames.
    """
    from pushlab.storage.dataset import load_dataset

    arguments.check_keywords(unknown)
    rig = arguments.rig(box, cylinder, shape, height, marker_radius)
    return load_dataset(arguments.sources(sources), pool=arguments.truth(pool, "pool"), rig=rig)


def evaluate(
    data: Data, task: str | None = None, seed: int = 0, model: Model | None = None, **rig: Any
) -> Evaluation | OutcomeEvaluation | SavedMotionScore | SavedOutcomeScore:
    """Score on unseen pushes: every feature space and learner, the outcome model, or `model`.

    For a table, `rig` is the keywords of load_data.
    """
    dataset, seed = _dataset(data, rig), arguments.seed(seed)
    if model is not None:
        return _score(_model(model, "model="), dataset, task)
    if task_for(dataset, task) == "motion":
        from pushlab.learning.classify import evaluation

        return evaluation.evaluate(dataset.samples, seed=seed)
    from pushlab.learning.outcome.evaluation import evaluate_outcome

    return evaluate_outcome(rigs.pushes_of(dataset), dataset.rig, seed, dataset.pooled)


def train(
    data: Data,
    task: str | None = None,
    seed: int = 0,
    space: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **rig: Any,
) -> Model:
    """Fit a model to all the data. `space` and `progress(done, total)` are for motion models.

    For a table, `rig` is the keywords of load_data.
    """
    dataset, seed = _dataset(data, rig), arguments.seed(seed)
    if not (progress is None or callable(progress)):
        raise arguments.wrong("progress", "a function of (done, total)", progress, "leave it out")
    if task_for(dataset, task) == "motion":
        from pushlab.learning.classify.model import MotionModel

        return MotionModel.fit(dataset, seed, None if space is None else str(space), progress)
    from pushlab.learning.outcome.model import OutcomeModel

    if space is not None:
        raise PushlabError("a feature space is for motion models; leave it out")
    return OutcomeModel.fit(rigs.pushes_of(dataset), dataset.rig, seed, dataset.pooled)


def save_model(model: Model, path: str | Path) -> None:
    """Write a model as JSON, whole or not at all. Only an earlier model is replaced."""
    task = _model(model).task
    models.save_model(arguments.path(path), task, _saving(task).to_data(model))


def load_model(path: str | Path, task: str | None = None) -> Model:
    """Open a saved model, which runs no code from it. With `task`, the other kind is refused."""
    path, task = arguments.path(path), None if task is None else task_named(task)
    found, version, payload = models.read_model(path)
    if task not in (None, found):
        raise PushlabError(
            f"{path} is a model of {found}, not of {task}; make one with "
            f"'pushlab train --task {task}'"
        )
    saving = _saving(found)
    with models.checking_payload(path):
        return saving.from_data(saving.from_version_1(payload) if version == 1 else payload)


def predict(model: Model, rows: Data) -> Table:
    """One answer per row of a data set or a table, in order. A plain number serves as a column."""
    task = _model(model).task
    if not isinstance(rows, Dataset):
        required = required_columns(model)
        return model.predict(GivenTable(_table(rows, "rows"), expected=required).table(required))
    what = "samples" if task == "motion" else "pushes"
    if not row_count(getattr(rows, what)):
        raise PushlabError(f"a model of {task} needs {what}, and the data set has none; load some")
    if task == "motion":
        return model.predict(rows.samples)
    return model.predict(rigs.with_blanks_filled(rigs.pushes_of(rows), rows.rig))


def rollout(model: Model, pose: Sequence[float], path: Any, silhouette: str = "") -> np.ndarray:
    """From (x, y, yaw), the (n, 3) poses as the marker reaches each of a path's (n, 2) points.

    Poses are of the model's shape, or of that whose export has this `silhouette` cell.
    """
    from pushlab.learning.outcome import rollout

    return rollout.rollout(_outcome_model(model, "follows a path"), pose, path, silhouette)


def suggest(
    model: Model,
    pose: Sequence[float],
    goal: Sequence[float],
    area: Sequence[float] | None = None,
    obstacles: Iterable[Any] = (),
) -> Suggestion:
    """The next stroke from one (x, y, yaw) towards another. For the rest, see Pilot."""
    from pushlab.steering import suggestion

    return suggestion.suggest(_outcome_model(model, "suggests pushes"), pose, goal, area, obstacles)


def task_for(data: Dataset, task: str | None = None) -> Task:
    """The task asked for; by default outcome if no push has a class, as with `free`."""
    if task is not None:
        return task_named(task)
    return "outcome" if row_count(data.pushes) and not data.has_classes else "motion"


def required_columns(model: Model) -> list[str]:
    """Those that must be numbers in every row. A motion model's other inputs may have gaps."""
    return [name for name in model.columns if model.task == "outcome" or name in MOTION_COLUMNS]


def _score(model: Model, data: Dataset, task: str | None) -> SavedMotionScore | SavedOutcomeScore:
    if task is not None and task_named(task) != model.task:
        raise PushlabError(f"the model is of {model.task}, not of {task}; leave the task out")
    if model.task == "motion":
        from pushlab.learning.classify import scores

        return scores.score_saved(model, data.samples)
    from pushlab.learning.outcome.evaluation import score_saved

    return score_saved(model, rigs.pushes_of(data), data.rig, data.pooled)


def _dataset(data: Any, rig: Mapping[str, Any]) -> Dataset:
    arguments.check_keywords(rig)
    if not isinstance(data, Dataset):
        return load_data(_table(data, "data"), **rig)
    if rig:
        raise PushlabError(f"a data set has its rig already; give {min(rig)}= to load_data")
    return data


def _table(value: Any, name: str) -> Any:
    if is_table(value):
        return value
    fix = "make a DataFrame of it, with named columns"
    if arguments.is_model(value):
        fix = "the calls are train(data), evaluate(data, model=model) and predict(model, rows)"
    elif value is None or arguments.names_files(value):
        fix = "read files with pushlab.load_data first"
    raise arguments.wrong(name, "a data set, a DataFrame or a dict of columns", value, fix)


def _model(value: Any, name: str = "the first argument") -> Model:
    if not arguments.is_model(value):
        fix = "make one with pushlab.train, or open one with pushlab.load_model"
        raise arguments.wrong(name, "a model", value, fix)
    return value


def _outcome_model(value: Any, deed: str) -> OutcomeModel:
    model = _model(value)
    if model.task != "outcome":
        raise PushlabError(f"only an outcome model {deed}; train with the task 'outcome'")
    return model


def _saving(task: Task) -> ModuleType:
    """The module that turns a task's models into plain data and back."""
    package = {"motion": "classify", "outcome": "outcome"}[task]
    return importlib.import_module(f"pushlab.learning.{package}.saving")
