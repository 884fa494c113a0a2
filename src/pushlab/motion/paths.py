"""The real path of a push that its row, which holds one straight stroke, cannot describe."""

from __future__ import annotations

from typing import Callable, Iterable, Sequence

import numpy as np

from pushlab.columns import PushRow
from pushlab.data import PushPath, Rig, Tracks
from pushlab.motion import series
from pushlab.motion.encounter import BoxEncounter
from pushlab.motion.knocks import knocked
from pushlab.motion.replay import encounters_of
from pushlab.motion.series import LineFitter, lengths, off_chord_m
from pushlab.settings import Settings

_BENT_M, _BENT_NOISES = 0.0015, 3.0  # off its chord by both together, a stroke is bent
_STILL_M = 0.003  # after a mere touch the marker turns back, which bends nothing that matters
_SMOOTHING_S = 0.17  # five frames of a camera; any longer rounds off the corners
_SPACING_M = 0.005  # of the points that are kept where the path runs straight
_SIMPLIFIED_M = 0.0002
_HALTING_S = 0.1  # the box's halt is known to about this
_LONGEST_HOLE_S = 0.3  # in the marker's track, that a straight line may bridge
_LEVEL_COS = np.cos(np.radians(3))
_SAME_PLACE_M = 0.02  # after a looped bag, two pushes have the same stamps


def may_be_bent(row: PushRow, marker_between: Callable[[float, float], np.ndarray]) -> bool:
    """A quick look at the marker's track alone, which spares most pushes the closer one."""
    if not np.hypot(row.x1 - row.x0, row.y1 - row.y0) > _STILL_M:
        return False
    marker = marker_between(row.t0, row.t1 - _HALTING_S)
    marker = marker[np.unique(marker[:, 0], return_index=True)[1]]
    stamps, positions = marker[:, 0], marker[:, 1:]
    return len(marker) > 2 and _is_bent(
        positions, positions[0], positions[-1], series.noise_of(stamps, positions)
    )


def bent_paths(
    chunks: Iterable[Tracks], rows: Sequence[PushRow], rig: Rig, settings: Settings
) -> dict[PushRow, PushPath]:
    """The paths of those of a trial's pushes that are bent."""
    return {
        row: path
        for row, encounter in encounters_of(chunks, rows, rig, settings)
        if isinstance(encounter, BoxEncounter) and (path := _path(encounter, row))
    }


def _path(encounter: BoxEncounter, row: PushRow) -> PushPath | None:
    marker, box = encounter.marker, encounter.box
    from_s, to_s = row.t0 - encounter.origin_s, row.t1 - encounter.origin_s
    touches_s = box.stamps[encounter.touching & (box.stamps < to_s + _HALTING_S)]
    rows = np.flatnonzero(
        (marker.stamps > from_s) & (marker.stamps <= touches_s.max(initial=from_s))
    )
    at_s, points = marker.stamps[rows], _smoothed(marker.stamps, marker.positions)[rows]
    start = np.array([row.tip_x0, row.tip_y0, row.tip_z0])
    end = np.array([row.tip_x1, row.tip_y1, row.tip_z1])
    if not _is_bent(points[at_s <= to_s, :2], start[:2], end[:2], marker.noise_m):
        return None
    at_s, points = np.append(from_s, at_s), np.vstack([start, points])
    if marker.longest_hole_s(at_s[-1], to_s) and to_s > at_s[-1]:
        at_s, points = np.append(at_s, to_s), np.vstack([points, end])
    poses, level = _poses(encounter, row, at_s)
    if lengths(poses[0, :2] - (row.x0, row.y0)) > _SAME_PLACE_M:
        return None
    poses[0], poses[-1] = (row.x0, row.y0, row.yaw0), (row.x1, row.y1, row.yaw1)
    if np.isnan(row.yaw1):  # its turn could not be seen
        poses[:, 2] = row.yaw0
    spoilt = knocked(encounter, at_s) | (np.diff(at_s, prepend=from_s) > _LONGEST_HOLE_S)
    kept = _telling(points[:, :2], spoilt, _SIMPLIFIED_M + marker.noise_m)
    sound = np.diff(spoilt.cumsum()[kept]) == 0
    return PushPath(at_s[kept] + encounter.origin_s, points[kept], poses[kept], level[kept], sound)


def _is_bent(points: np.ndarray, start: np.ndarray, end: np.ndarray, noise_m: float) -> bool:
    aside_m = off_chord_m(points, start, end)
    return bool(aside_m.max(initial=0) > _BENT_M + _BENT_NOISES * noise_m)


def _smoothed(stamps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Moving lines, and again through what they leave, which restores bends: Tukey's twicing."""

    def lines(rows: np.ndarray) -> np.ndarray:
        return LineFitter(stamps, rows).around(stamps, _SMOOTHING_S, stamps[0], stamps[-1]).value

    first = lines(values)
    return first + lines(values - first)


def _poses(
    encounter: BoxEncounter, row: PushRow, at_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The box's x, y and yaw at some instants, and whether it was then seen to stand level."""
    box = encounter.box
    origins, turned_rad, tilt_cos = encounter.since_rest(at_s[0])
    poses = _smoothed(box.stamps, np.column_stack([origins[:, :2], row.yaw0 + turned_rad]))
    level = (tilt_cos > _LEVEL_COS) & box.known & ~np.append(box.holes, False)
    latest = np.maximum(box.stamps.searchsorted(at_s, "right") - 1, 0)
    return series.interpolate(at_s, box.stamps, poses), level[latest]


def _telling(points: np.ndarray, spoilt: np.ndarray, tolerance_m: float) -> np.ndarray:
    """The rows to keep: corners, the ends of what is spoilt, and one every few millimetres."""
    from shapely.geometry import LineString

    numbered = LineString(np.column_stack([points, np.arange(len(points))]))
    corners = np.array(numbered.simplify(tolerance_m, preserve_topology=False).coords)
    travel_m = np.append(0, lengths(np.diff(corners[:, :2], axis=0)).cumsum())
    spaced = np.interp(np.arange(0, travel_m[-1], _SPACING_M), travel_m, corners[:, 2])
    borders = np.flatnonzero(np.diff(spoilt))
    return np.unique(np.concatenate([corners[:, 2], spaced.round(), borders]).astype(int))
