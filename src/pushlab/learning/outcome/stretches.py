"""Bent pushes, cut into stretches that are each learnt and scored as a push of their own.

Pushing is unstable, so the end of a long push says little about the physics. A stretch starts
afresh from a measured pose, and one that something else spoilt costs only itself.
"""

from __future__ import annotations

from typing import Iterator

import numpy as np

from pushlab.columns import END_POSE, START_POSE
from pushlab.counts import counted
from pushlab.data import PushPath, Table, row_count, select_rows
from pushlab.geometry import wrap_angle
from pushlab.motion.series import lengths, runs
from pushlab.notes import Note
from pushlab.rigs import PATH, objects

# Long ones are like planned strokes. Short ones are still well above a camera's noise, and are
# taken as far as that is needed to make enough.
_STRETCH_M, _ENOUGH = (0.02, 0.05), 60
_WHOLE_M = 0.1  # a path up to this long is not cut, like the straight pushes beside it
_SHORTEST_M = 0.015  # what a knock leaves over is mostly noise, below this
_GROUP_STRETCHES = 10  # in a row, which no split parts
_DISTURBED_M, _DISTURBED_MEDIANS = 0.003, 3.0  # an error of both together is no push's


def stretches(pushes: Table, enough: int = _ENOUGH) -> tuple[Table, list[Note]]:
    """Replace each push that has a path by its stretches, which keep its other columns."""
    paths = pushes.get(PATH, ())
    if not any(paths):
        return pushes, []
    stretch_m = np.clip(sum(_legs_m(path).sum() for path in paths if path) / enough, *_STRETCH_M)
    pieces = [list(_pieces(path, stretch_m)) if path else [None] for path in paths]
    table = select_rows(pushes, np.repeat(np.arange(row_count(pushes)), list(map(len, pieces))))
    wholes, table[PATH] = table[PATH], objects([piece for own in pieces for piece in own])
    for row, (piece, whole) in enumerate(zip(table[PATH], wholes)):
        if piece:
            for name, value in _columns(piece, whole).items():
                table[name][row] = value
    return table, _notes(list(filter(None, paths)), sum(map(bool, table[PATH])))


def stretch_groups(groups: np.ndarray, pushes: np.ndarray) -> np.ndarray:
    """Split groups of long pushes, given each stretch's group and push in the order of cutting.

    A minute's play is one stroke, but its parts that lie far apart along it share nothing.
    """
    block = (np.arange(len(pushes)) - pushes.searchsorted(pushes)) // _GROUP_STRETCHES
    return np.unique(groups * (block.max(initial=0) + 1) + block, return_inverse=True)[1]


def disturbed(errors_m: np.ndarray, is_stretch: np.ndarray) -> np.ndarray:
    """Mark the stretches that the physics misses by far, given its (pushes, 3) errors.

    A gentle nudge looks like pushing in the tracks, but not to a model that knows the object.
    """
    distances_m = lengths(errors_m)
    usual_m = np.median(distances_m[is_stretch])
    return is_stretch & (distances_m > _DISTURBED_M + _DISTURBED_MEDIANS * usual_m)


def _pieces(path: PushPath, stretch_m: float) -> Iterator[PushPath]:
    travel_m = np.append(0, _legs_m(path).cumsum())
    may_end = path.level.copy()
    may_end[[0, -1]] = True
    for first, last in runs(path.sound):
        ends = first + np.flatnonzero(may_end[first : last + 1])
        length_m = np.ptp(travel_m[ends]) if len(ends) else 0.0
        if length_m < _SHORTEST_M and not path.sound.all():
            continue
        count = 1 if travel_m[-1] <= _WHOLE_M else max(round(length_m / stretch_m), 1)
        wanted_m = travel_m[ends[0]] + np.arange(count) * length_m / count
        cuts = np.unique([*ends[travel_m[ends].searchsorted(wanted_m)], ends[-1]])
        yield from (path.between(start, stop) for start, stop in zip(cuts, cuts[1:]))


def _columns(piece: PushPath, whole: PushPath) -> dict[str, float]:
    (from_s, to_s), poses = piece.stamps_s[[0, -1]], piece.poses[[0, -1]]
    poses[:, 2] += wrap_angle(poses[0, 2]) - poses[0, 2]
    columns = dict(zip(START_POSE + END_POSE, poses.ravel()), t0=from_s, t1=to_s)
    columns.update(zip(("tip_x0", "tip_y0", "tip_z0"), piece.marker[0]))
    columns.update(zip(("tip_x1", "tip_y1", "tip_z1"), piece.marker[-1]))
    if from_s > whole.stamps_s[0]:
        columns["speed"] = _legs_m(piece).sum() / (to_s - from_s)
    if to_s < whole.stamps_s[-1]:
        columns["tilt"] = 0.0
    return columns


def _legs_m(path: PushPath) -> np.ndarray:
    return lengths(np.diff(path.marker[:, :2], axis=0))


def _notes(paths: list[PushPath], count: int) -> list[Note]:
    words = "bent push is followed along its path", "bent pushes are followed along their paths"
    notes = [Note(f"{counted(len(paths), *words)}, as {counted(count, 'stretch')}")]
    if spoilt := sum(len(runs(~path.sound)) for path in paths):
        notes.append(
            Note(
                f"{counted(spoilt, 'part is', 'parts are')} left out, in which something else "
                "moved the object or the marker was hidden"
            )
        )
    return notes
