"""Pushlab from Python. The commands call these same functions; see docs/api.md.

A table is a dict of NumPy columns. Lengths are metres and angles radians. Bad input raises
PushlabError.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Mapping, Sequence, Union

from pushlab import sizes
from pushlab.data import Dataset, Rig, Table, row_count
from pushlab.errors import PushlabError
from pushlab.storage import models

if TYPE_CHECKING:
    from pushlab.learning.evaluation import Evaluation
    from pushlab.learning.motion_model import MotionModel
    from pushlab.learning.outcome.evaluation import OutcomeEvaluation
    from pushlab.learning.outcome.model import OutcomeModel
    from pushlab.learning.outcome.planning import Suggestion

Model = Union["MotionModel", "OutcomeModel"]


def load_data(
    *paths: str | Path,
    box: Sequence[float] | None = None,
    marker_radius: float | None = None,
    pool: bool = False,
) -> Dataset:
    """Read recordings, CSV tables or folders; with none, the recorder's folder.

    `box` and `marker_radius` are for tables, which do not hold them. `pool` allows simulated with
    real pushes, and different boxes.
    """
    from pushlab.storage.dataset import load_dataset

    size_m = sizes.box_size_m(None if box is None else [float(side) for side in box])
    return load_dataset(paths, pool=pool, rig=Rig(size_m, sizes.marker_radius_m(marker_radius)))


def evaluate(
    data: Dataset, task: str | None = None, seed: int = 0
) -> Evaluation | OutcomeEvaluation:
    """Score on unseen pushes: every feature space and learner, or the outcome model."""
    if task_for(data, task) == "motion":
        from pushlab.learning import evaluation

        return evaluation.evaluate(data.samples, seed=seed)
    from pushlab.learning.outcome.evaluation import evaluate_outcome

    return evaluate_outcome(data.pushes, data.rig, seed)


def train(
    data: Dataset,
    task: str | None = None,
    seed: int = 0,
    space: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Model:
    """Fit a model to all the data. `space` and `progress(done, total)` are for motion models."""
    if task_for(data, task) == "motion":
        from pushlab.learning.motion_model import MotionModel

        return MotionModel.fit(data, seed, space, progress)
    from pushlab.learning.outcome.model import OutcomeModel

    if space is not None:
        raise PushlabError("a feature space is for motion models; leave it out")
    return OutcomeModel.fit(data.pushes, data.rig, seed)


def save_model(model: Model, path: str | Path) -> None:
    """Write a model as JSON, whole or not at all. Only an earlier model is replaced."""
    models.save_model(path, task_of(model), model.to_data())


def load_model(path: str | Path, task: str | None = None) -> Model:
    """Open a saved model, which runs no code from it. With `task`, the other kind is refused."""
    found, payload = models.read_model(path)
    if task not in (None, found):
        raise PushlabError(
            f"{path} is a model of {found}, not of {task}; make one with "
            f"'pushlab train --task {task}'"
        )
    if found == "motion":
        from pushlab.learning.motion_model import MotionModel

        return MotionModel.from_data(payload)
    from pushlab.learning.outcome.model import OutcomeModel

    with models.checking_payload(path):
        return OutcomeModel.from_data(payload)


def predict(model: Model, rows: Dataset | Mapping[str, Any]) -> Table:
    """One answer per row of a data set or a table. A plain number serves as a column."""
    if isinstance(rows, Dataset):
        rows = rows.samples if task_of(model) == "motion" else rows.pushes
    return model.predict(rows)


def suggest(model: Model, pose: Sequence[float], goal: Sequence[float]) -> Suggestion:
    """The stroke that brings the box from one (x, y, yaw) nearest to another."""
    if not hasattr(model, "suggest"):
        raise PushlabError("only an outcome model suggests pushes; train with the task 'outcome'")
    return model.suggest(pose, goal)


def task_for(data: Dataset, task: str | None = None) -> str:
    """The task asked for; by default motion where there are samples, and otherwise outcome."""
    if task not in (None, *models.TASKS):
        raise PushlabError(f"unknown task {task!r}; choose {' or '.join(models.TASKS)}")
    return task or ("motion" if row_count(data.samples) else "outcome")


def task_of(model: Model) -> str:
    return "outcome" if hasattr(model, "suggest") else "motion"
