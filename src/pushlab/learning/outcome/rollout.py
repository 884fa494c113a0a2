"""The object's poses all along a path of the marker.

The correction knows strokes up to some length. A longer path is therefore taken a stretch at a
time, each from the pose that the last one left. Within a stretch the prior gives the poses, and
the correction comes in as the marker pushes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pushlab import silhouettes, units
from pushlab.columns import PLAN_COLUMNS, SILHOUETTE
from pushlab.errors import PushlabError
from pushlab.learning.outcome.strokes import Strokes, checked_pose, planar

if TYPE_CHECKING:
    from pushlab.learning.outcome.model import OutcomeModel

_LONGER_SHARE = 1.2  # a path's length over how far it pushes, since the marker also slips
_MANY_STRETCHES = 2
_SHORTEST_M = 0.01  # of a stretch, for a model that learnt only touches
_VERSION_1_M = 0.1  # such a model does not say how long its strokes were


def rollout(model: OutcomeModel, pose: Any, path: Any, silhouette: str = "") -> np.ndarray:
    """Return (n, 3): x, y and yaw as the marker reaches each of (n, 2) points."""
    start, points = checked_pose(pose, "pose"), _checked_path(path)
    first_leg = points[[0, min(1, len(points) - 1)]]
    row = dict(zip(PLAN_COLUMNS, (*start, *first_leg.ravel())))
    if silhouette:
        row[SILHOUETTE] = silhouettes.checked_cell(silhouette)
    stroke = model.planned(row)
    in_own = (planar(points) - stroke.place) * stroke.heading.conjugate()
    poses = poses_along(model, stroke._replace(path=in_own[None]))
    poses[0] = start
    return poses


def poses_along(model: OutcomeModel, stroke: Strokes) -> np.ndarray:
    """Return (points, 3) poses for one stroke."""
    on_table = stroke.place + stroke.path[0] * stroke.heading
    travel_m = np.append(0, abs(np.diff(on_table)).cumsum())
    poses = np.repeat(stroke.end_poses(np.zeros((1, 3))), len(on_table), axis=0)
    longest_m, from_m = _longest_m(model), 0.0
    while from_m < travel_m[-1]:
        first = travel_m.searchsorted(from_m, "right")
        marks_m = np.append(from_m, travel_m[first:])
        stroke = _along(stroke, np.interp(marks_m, travel_m, on_table))
        if marks_m[-1] - from_m > longest_m:
            to_m = min(from_m + stroke.first_touch().travel_m[0] + longest_m, marks_m[-1])
            marks_m = np.append(marks_m[marks_m < to_m], to_m)
            stroke = _along(stroke, np.interp(marks_m, travel_m, on_table))
        motions, from_m = _motions(model, stroke), marks_m[-1]
        last = travel_m.searchsorted(from_m, "right")
        reached = np.minimum(np.arange(1, last - first + 1), len(motions) - 1)
        poses[first:last] = stroke.end_poses(motions[reached])
        stroke = _moved(stroke, motions[-1])
    return poses


def chained_length_m(model: OutcomeModel, strokes: Strokes) -> np.ndarray:
    """The length of each bent path that is many stretches long, over which errors grow; else 0."""
    length_m = abs(np.diff(strokes.path, axis=1)).sum(axis=1)
    is_bent = strokes.path[:, 1] != strokes.end
    return length_m * (is_bent & (length_m > _MANY_STRETCHES * _longest_m(model)))


def _longest_m(model: OutcomeModel) -> float:
    if model.support is None:
        return _VERSION_1_M
    return max(_LONGER_SHARE * float(model.support.longest_m), _SHORTEST_M)


def _along(stroke: Strokes, on_table: np.ndarray) -> Strokes:
    return stroke._replace(path=((on_table - stroke.place) * stroke.heading.conjugate())[None])


def _moved(stroke: Strokes, motion: np.ndarray) -> Strokes:
    return stroke._replace(
        place=stroke.place + planar(motion) * stroke.heading,
        heading=stroke.heading * np.exp(1j * motion[2]),
        yaw_rad=stroke.yaw_rad + motion[2],
    )


def _motions(model: OutcomeModel, stretch: Strokes) -> np.ndarray:
    """Return (points, 3) motions of the own frame. The last is the one that `predict` gives."""
    traced = model.prior.trace(stretch)
    motions, pushed_m = traced.motions[0], np.maximum(traced.pushed_m[0], 0)
    shares = (
        pushed_m / pushed_m[-1] if pushed_m[-1] else np.arange(len(motions)) == len(motions) - 1
    )
    motions[:, 2] *= model.sees_turns
    return motions + shares[:, None] * (model.expected(stretch).motions - motions[-1])


def _checked_path(path: Any) -> np.ndarray:
    try:
        points = np.asarray(path, float)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.shape[1:] != (2,) or not len(points) or not np.isfinite(points).all():
        raise PushlabError("the path must be (n, 2) numbers: the marker's x and y in metres")
    units.check_travel(abs(planar(points - points[0])), "the path")
    return points
