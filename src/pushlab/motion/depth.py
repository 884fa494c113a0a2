"""What the depth points round the marker say, with no model of the box.

Points are taken along the marker's heading, to its left and above it. The stick and the hand
trail the marker, so what lies ahead is the thing being pushed.
"""

from __future__ import annotations

import numpy as np

from pushlab.data import Table
from pushlab.motion.series import lengths

_STRAYS = 2  # every extreme ignores this many points
_SURFACE_REACH_M = 0.06
_SURFACE_POINTS = 8  # this many must lie off the best line through the marker
_STICK_RADIUS_M = 0.012
_FACE_M = 0.025  # beyond the marker's surface


def around_marker(
    nearby: np.ndarray, centers: np.ndarray, ups: np.ndarray, velocities: np.ndarray
) -> np.ndarray:
    """Rows of Tracks.nearby -> (3, rows, points): ahead, left and up. Padding becomes 0.

    The other arguments are in the source's frame, with a row for each; `ups` may have only one.
    """
    left = np.cross(ups, velocities)
    left /= np.maximum(lengths(left), 1e-12)[:, None]
    axes = np.stack([np.cross(left, ups), left, np.broadcast_to(ups, left.shape)], 2)
    points = (nearby[:, 1:].reshape(len(nearby), -1, 3) - centers[:, None]) @ axes
    points[~np.isfinite(points)] = 0
    return np.ascontiguousarray(points.transpose(2, 0, 1))


def gaps_ahead_m(points: np.ndarray, marker_radius_m: float) -> np.ndarray:
    """Level distance from the marker's surface to each point; infinite if it is not in the way."""
    ahead, left, up = points
    level_m = np.sqrt(ahead * ahead + left * left)
    in_way = (
        (ahead > 0.15 * level_m) & (level_m > marker_radius_m / 2) & (up > -marker_radius_m / 2)
    )
    return np.where(in_way, level_m - marker_radius_m, np.inf)


def surface_gap_m(points: np.ndarray, marker_radius_m: float) -> np.ndarray:
    """The gap to a surface ahead in each frame; infinite with none, as when only the stick is."""
    close = (points[0] > 0) & (np.einsum("i...,i...->...", points, points) < _SURFACE_REACH_M**2)
    kept = (points * close).transpose(1, 0, 2)
    line = np.linalg.eigh(kept @ kept.transpose(0, 2, 1))[1][:, :, 2]
    off_line_m2 = np.einsum("nip,nip->np", kept, kept) - np.einsum("ni,nip->np", line, kept) ** 2
    is_surface = (off_line_m2 > _STICK_RADIUS_M**2).sum(1) >= _SURFACE_POINTS
    return np.where(
        is_surface, np.partition(gaps_ahead_m(points, marker_radius_m), 1)[:, 1], np.inf
    )


def depth_features(points: np.ndarray, marker_radius_m: float) -> Table:
    """Five numbers a frame. Each is the same for a push and its mirror image."""
    ahead, left, up = points
    seen = ahead > 0
    sideways = np.sort(left * seen)
    reach_m = np.sort([-sideways[:, _STRAYS], sideways[:, -1 - _STRAYS]], 0)
    face = seen & (ahead * ahead + left * left < (marker_radius_m + _FACE_M) ** 2)
    return {
        # How lopsided the surface is: 0 at a face's middle and 1 at its edge.
        "depth_0": (reach_m[1] - reach_m[0]) / np.maximum(reach_m.sum(0), 1e-9),
        "depth_1": reach_m[0],  # how far it extends on its shorter side
        "depth_2": np.abs((left * seen).sum(1)) / np.maximum(seen.sum(1), 1),  # its centroid, aside
        "depth_3": np.sort(up * seen)[:, -1 - _STRAYS],  # how far it rises above the marker
        # The angle from the heading to its nearest part, which is large in a glancing stroke.
        "depth_4": np.abs(np.arctan2((left * face).sum(1), (ahead * face).sum(1))),
    }
