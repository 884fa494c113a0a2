"""Pushes beside what was predicted for them, and by how much that missed."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from math import degrees
from typing import TYPE_CHECKING, Any, Iterator, Sequence

import numpy as np

from pushlab import rigs, silhouettes
from pushlab.columns import BENT, END_POSE, PLAN_COLUMNS, RADIUS, SILHOUETTE, TEXT_COLUMNS, PushRow
from pushlab.data import Dataset, Rig, Table, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.geometry import wrap_angle
from pushlab.learning.outcome.fitting import MIN_PUSHES
from pushlab.learning.outcome.results import standing
from pushlab.shapes.shape import Shape

if TYPE_CHECKING:
    from pushlab.learning.outcome.evaluation import OutcomeScore
    from pushlab.learning.outcome.model import OutcomeModel

_FOLDS = 5
_FEW_PUSHES = 10  # up to here, each push is predicted from all the others
_MOST_LEARNT = 200  # more would slow a look, and hardly change which pushes are odd
_TOO_FEW = (
    f"it takes {MIN_PUSHES} other pushes that leave the object standing; record more, or give "
    "--model"
)


@dataclass(frozen=True)
class Forecast:
    pushes: Table
    rig: Rig  # serves the pushes that state none and have no model
    models: np.ndarray  # the one that predicted each push, or None
    poses: np.ndarray  # (pushes, 3) predicted x1, y1 and yaw1, or NaN
    margins: np.ndarray  # (pushes, 3) half the widths of their 90% intervals
    topples: np.ndarray  # whether that was predicted
    reason: str = ""  # why some have no prediction

    @staticmethod
    def blank(pushes: Table, rig: Rig, reason: str = "") -> Forecast:
        count = row_count(pushes)
        poses, margins = np.full((2, count, 3), np.nan)
        models, topples = np.full(count, None), np.zeros(count, bool)
        return Forecast(pushes, rig, models, poses, margins, topples, reason)

    @staticmethod
    def scored(score: OutcomeScore) -> Forecast:
        return Forecast(score.tested, Rig(None, None), score.models, *_read(score.predicted))

    def row(self, index: int) -> PushRow:
        names = filter(self.pushes.__contains__, PushRow._fields)
        cells = {name: self.pushes[name][index : index + 1].item() for name in names}
        # In a user's table, a label may be a number or blank.
        numeric = [name for name in TEXT_COLUMNS if not isinstance(cells.get(name, ""), str)]
        cells.update({name: f"{cells[name]:g}".replace("nan", "") for name in numeric})
        return PushRow(**cells)

    def rig_of(self, index: int) -> tuple[Shape | None, float]:
        """A push's object as it stood, and the marker's radius, which is 0 if it is not known."""
        own: Any = select_rows(self.pushes, slice(index, index + 1))
        if model := self.models[index]:
            own, rig, up = model.with_silhouettes(own), model.rig, model.up
        else:
            own, rig, up = silhouettes.as_shapes(own, lambda it: it.silhouette), self.rig, rigs.Z_UP
        radius_m = np.nan_to_num(own.get(RADIUS, [0.0])[0]) or rig.marker_radius_m or 0.0
        return rigs.upright_shapes(own, rig.shape, up)[0][0], float(radius_m)

    @functools.cached_property
    def misses(self) -> np.ndarray:
        """(pushes, 2) in metres and radians; NaN where either side has no upright pose."""
        x, y, yaw = (self.pushes[name] - each for name, each in zip(END_POSE, self.poses.T))
        yaw[[not (model and model.sees_turns) for model in self.models]] = np.nan
        misses = np.column_stack([np.hypot(x, y), abs(wrap_angle(yaw))])
        return np.where((standing(self.pushes) & ~self.topples)[:, None], misses, np.nan)

    @functools.cached_property
    def oddness_m(self) -> np.ndarray:
        """Both misses as one length, about that at the object's edge. A surprise fall is inf."""
        arms_m = {
            model: model.upright_shape.footprint.gyration_m for model in {*self.models} if model
        }
        arm_m = np.array([arms_m.get(model, 0.0) for model in self.models])
        lengths_m = np.hypot(self.misses[:, 0], arm_m * np.nan_to_num(self.misses[:, 1]))
        surprise = self.models.astype(bool) & (standing(self.pushes) == self.topples)
        return np.where(surprise, np.inf, lengths_m)

    def worst_first(self) -> np.ndarray:
        """The rows that have a miss."""
        rows = np.flatnonzero(~np.isnan(self.oddness_m))
        return rows[np.argsort(-self.oddness_m[rows], kind="stable")]

    def miss_words(self, index: int) -> str:
        if not self.models[index]:
            return ""
        fell, foreseen = not standing(self.pushes)[index], self.topples[index]
        if fell:
            return "toppled, as predicted" if foreseen else "toppled, which was not predicted"
        if foreseen:
            return "stood, though predicted to topple"
        return f"ended {distance_words(*self.misses[index])} from its prediction"


def distance_words(length_m: float, turn_rad: float) -> str:
    turn = "" if np.isnan(turn_rad) else f" and {abs(degrees(turn_rad)):.1f}°"
    return f"{1000 * length_m:.1f} mm{turn}"


def by_model(dataset: Dataset, model: OutcomeModel, wanted: Sequence[int]) -> Forecast:
    """Predict the wanted rows of the pushes table."""
    model.check_frame(dataset.rig.frame_id)
    pushes = rigs.with_blanks_filled(rigs.pushes_of(dataset), dataset.rig)
    usable, reason = _usable(pushes, wanted)
    forecast = Forecast.blank(pushes, dataset.rig, reason)
    _predict(forecast, model, np.intersect1d(usable, wanted))
    return forecast


def from_one_another(dataset: Dataset, wanted: Sequence[int]) -> Forecast:
    """As by_model, by models of the other pushes. A row's does not depend on what is wanted."""
    from pushlab.learning.outcome.model import OutcomeModel

    pushes = rigs.pushes_of(dataset)
    usable, reason = _usable(pushes, wanted)
    forecast = Forecast.blank(pushes, dataset.rig, reason)
    for learnt, tested in _folds(dataset, usable):
        if not len(rows := np.intersect1d(tested, wanted)):
            continue
        others = select_rows(pushes, learnt)
        try:
            _predict(forecast, OutcomeModel.fit(others, dataset.rig, 0, dataset.pooled), rows)
        except PushlabError as error:
            reason = str(error) if standing(others).sum() >= MIN_PUSHES else _TOO_FEW
    return replace(forecast, reason=reason)


def _folds(dataset: Dataset, usable: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows to learn from and to predict. Files that state no shape may be of different objects."""
    files = dataset.pushes["recording"][usable]
    together = dataset.pooled or dataset.rig.shape or SILHOUETTE in dataset.pushes
    for rows in [usable] if together else [usable[files == each] for each in np.unique(files)]:
        rows = np.random.default_rng(0).permutation(rows)
        folds = np.arange(len(rows)) % (_FOLDS if len(rows) > _FEW_PUSHES else _FEW_PUSHES)
        for fold in np.unique(folds):
            yield np.sort(rows[folds != fold][:_MOST_LEARNT]), rows[folds == fold]


def _usable(pushes: Table, wanted: Sequence[int]) -> tuple[np.ndarray, str]:
    """The rows that a model can take, and why a wanted one is not among them."""
    posed = np.isfinite([pushes[name] for name in (*PLAN_COLUMNS, "x1", "y1")]).all(axis=0)
    pathless = pushes.get(BENT, np.zeros(len(posed))) == 1
    reason = "a table lacks the path of a bent push" * bool(pathless[wanted].any())
    reason = reason if posed[wanted].all() else "the object's pose was not tracked"
    return np.flatnonzero(posed & ~pathless), reason


def _predict(forecast: Forecast, model: OutcomeModel, rows: np.ndarray) -> None:
    if len(rows):
        predicted = model.predict_strokes(model.strokes(select_rows(forecast.pushes, rows)))
        forecast.models[rows] = model
        forecast.poses[rows], forecast.margins[rows], forecast.topples[rows] = _read(predicted)


def _read(predicted: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A Forecast's poses, margins and topples."""
    poses = np.column_stack([predicted[name] for name in END_POSE])
    highs = np.column_stack([predicted[f"{name}_high"] for name in END_POSE])
    return poses, highs - poses, predicted["result"] == "toppled"
