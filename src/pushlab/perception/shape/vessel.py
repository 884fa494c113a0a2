"""Closing a round vessel, such as a mug or a cup, by turning a view of it about its axis.

One view shows the outside of its near wall and the inside of its far one, and so the whole wall.
Without that, the backs of both are guessed too thick in the same direction. Half a turn later the
pose is drawn that way, and the scan is no longer round enough to tell when its turn is unseen.
"""

from __future__ import annotations

import numpy as np

from pushlab.geometry import inverted, transform_points
from pushlab.perception.shape import blindness, depth_fit, trust
from pushlab.perception.shape.blindness import MAX_HANDLE_SHARE, OFF_SURFACE_M, TRIAL_RAD, Weigh
from pushlab.perception.shape.field import Field
from pushlab.perception.shape.surfels import CLEAR_TO, Z

MIN_WALL_SHARE = 0.5  # of the readings; a solid or flat thing is closed better from its top
LEVEL = 0.9  # the cosine between up and the normal of what is no wall
FEW_APART = 4  # one reading in so many is enough to find the axis and the handle
ROOT_M, MIN_ROOT_READINGS = 0.012, 2

_ANGLES_RAD = np.array([0.5, 1.0, 1.5]) * np.pi


def other_views(
    field: Field, pose: np.ndarray, up: np.ndarray, surfels: np.ndarray, weigh: Weigh
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The poses and surfels of views from its other sides, if it is such a vessel."""
    pixels = np.argwhere(surfels[..., Z] > 0)
    points = np.ascontiguousarray(surfels[tuple(pixels.T)][:, :3])
    few = points[::FEW_APART].copy()
    is_steep = (
        np.abs(up @ pose[:3, :3] @ depth_fit.rows_at(*field[:3], pose, few, False)[:3]) < LEVEL
    )
    is_wall = is_steep & trust.are_thin(*field[:2], pose, few)
    if is_wall.sum() <= MIN_WALL_SHARE * len(few):
        return []
    step, noticed = blindness.spin_step(field, pose, few, up, weigh)
    if noticed > MAX_HANDLE_SHARE:
        return []
    trials = blindness.all_turned(pose, step, np.array([-TRIAL_RAD, TRIAL_RAD]))
    away_m = [depth_fit.rows_at(*field[:3], each, points, False)[6] for each in trials]
    is_handle = np.max(away_m, axis=0) > OFF_SURFACE_M
    handle = transform_points(inverted(pose), points[is_handle][::FEW_APART])
    views = []
    for turned in blindness.all_turned(pose, step, _ANGLES_RAD):
        wall = surfels.copy()
        wall[..., CLEAR_TO:] = 0  # no ray is taken for clear, since a handle may be there
        # Nor may the bare wall cut the handle off at its roots.
        is_root = _is_near(transform_points(inverted(turned), points), handle)
        wall[tuple(pixels[is_handle | is_root].T)] = 0
        views.append((turned, wall))
    return views


def _is_near(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each point has several of the others within ROOT_M. One alone is a stray."""
    squares = (points**2).sum(1)[:, None] + (others**2).sum(1) - 2 * points @ others.T
    return (squares < ROOT_M**2).sum(1) >= MIN_ROOT_READINGS
