"""The second, fine cut: the strokes in an episode, and the box at rest on either side of each."""

from __future__ import annotations

from typing import Iterator, NamedTuple

import numpy as np

from pushlab.motion.encounter import BoxEncounter
from pushlab.motion.mending import MIN_ROWS
from pushlab.motion.series import lengths, quantile, runs

_PAUSE_S = 0.7  # a shorter halt with the marker on the box does not end the push
_PARKED_SHARE = 0.25  # of the marker's usual speed
_ASTRAY_M = 0.015
_RAMP_S = 0.1  # a start or a stop takes about this long
_COAST_S = 0.4  # a box that moves for longer after the marker has left is falling, or in a hand
_LIFT_M = 0.01
_LEVEL_RAD = np.radians(2)
_FALLING_COS = np.cos(np.radians(7))
_NEAR_MISS_M = 0.01
EDGE_ROWS = 3  # motion that is found this near to a hole went on into it


class StrokeRows(NamedTuple):
    """Rows of the encounter's box. It moves strictly between onset and halt, if at all."""

    onset: int
    halt: int
    before: slice  # where to average its pose at the start
    after: slice  # and at the end
    moved: bool


def find_strokes(encounter: BoxEncounter) -> list[StrokeRows]:
    pushes = []
    for start, stop in _bouts(encounter):
        stop = _without_handling(encounter, start, stop)
        onset, halt = encounter.box.sharpened(start, stop)
        objection = _why_no_push(encounter, onset, halt)
        encounter.skip(objection, bool(objection))
        if not objection:
            pushes.append(_push(encounter, start, stop, onset, halt))
    touches = list(_touches(encounter))
    if encounter.rules.has_class:  # they have no samples, and must not count as pushes collected
        encounter.skip("touch that did not move the box", len(touches))
        return pushes
    return sorted(pushes + touches, key=lambda stroke: stroke.onset)


def _bouts(encounter: BoxEncounter) -> list[list[int]]:
    """Runs of moving rows, joined over short halts and holes while the marker stays."""
    box = encounter.box
    bouts: list[list[int]] = []
    for edge in np.unique(box.start):
        for start, stop in edge + np.array(runs(box.moving[edge : box.stop[edge]]), int):
            if bouts and _goes_on(encounter, bouts[-1][1] - 1, start):
                start = bouts.pop()[0]
            bouts.append([start, stop])
    return [bout for bout in bouts if _in_episode(encounter, *bout)]


def _goes_on(encounter: BoxEncounter, last: int, first: int) -> bool:
    """Whether the box's last moving row and its next one belong to one push."""
    box, halt = encounter.box, slice(last, first + 1)
    at_s = box.stamps[[last, first]]
    travel = np.diff(encounter.marker.at(at_s), axis=0)[0]
    halt_s = box.known[halt].sum() * box.period_s
    if lengths(travel) < _PARKED_SHARE * encounter.speed_m_s * (at_s[1] - at_s[0]):
        halt_s += box.window_s  # a true halt, whose two ends the windows saw as motion
    if halt_s >= _PAUSE_S or encounter.away[halt].any():
        return False
    if box.start[first] == box.start[last]:
        return True
    # Across a break the marker keeps its course, unless the scene was set up anew.
    courses = encounter.marker.fitted(at_s).slope * (at_s[1] - at_s[0])
    shares = (courses @ travel / np.maximum(lengths(courses) ** 2, 1e-12)).clip(0, 1.5)
    astray_m = lengths(travel - shares[:, None] * courses) - 0.3 * lengths(courses)
    return astray_m.min() < _ASTRAY_M + 2 * encounter.noise_m


def _in_episode(encounter: BoxEncounter, start: int, stop: int) -> bool:
    stamps = encounter.box.stamps
    return (
        stamps[start] <= encounter.episode.end_s and stamps[stop - 1] >= encounter.episode.start_s
    )


def _without_handling(encounter: BoxEncounter, start: int, stop: int) -> int:
    """End a bout soon after the marker leaves, unless the box is falling."""
    released = start + np.flatnonzero(encounter.touching[start:stop]).max(initial=0)
    if not encounter.away[released:stop].any() or is_tilted(encounter, start, released):
        return stop
    return min(stop, released + int(_COAST_S / encounter.box.period_s) + 1)


def _why_no_push(encounter: BoxEncounter, onset: int, halt: int) -> str:
    box, span = encounter.box, slice(onset, halt + 1)
    rows = onset + np.flatnonzero(encounter.touching[span])
    if not encounter.seen[span].any():
        return "box moved with the marker hidden"
    if not len(rows) or encounter.away[onset : rows[0]].sum() * box.period_s > box.window_s:
        return "box moved without the marker"
    if _on_top(encounter, rows[0]):
        return "marker on top of the box"
    if not _marker_follows(encounter, rows):
        return "box moved without the marker"
    bottom_m = box.positions[:, 2] - encounter.rules.shape.reach_m(-box.rotations[:, 2])
    lift_m = quantile(bottom_m[rows], 0.8) - quantile(bottom_m[box.start[onset] : onset + 1])
    return "box carried" if lift_m > _LIFT_M + encounter.noise_m else ""


def _marker_follows(encounter: BoxEncounter, rows: np.ndarray) -> bool:
    """Whether the marker kept up with the box while they touched, and did not just stand by."""
    rows = rows[len(rows) // 6 : len(rows) - len(rows) // 6]  # not its arrival or its leaving
    at_s = encounter.box.stamps[rows]
    both = np.concatenate([encounter.marker.at(at_s), encounter.box.positions[rows]], 1)
    marker_m, box_m = lengths(((at_s - at_s.mean()) @ both).reshape(2, 3))
    noise_m = encounter.marker.noise_m * lengths(at_s - at_s.mean())
    return marker_m >= max(0.4 * box_m, 2 * noise_m)


def _on_top(encounter: BoxEncounter, row: int) -> bool:
    """Whether the marker is above the box and clearly within its outline."""
    body_from_upright, shape = encounter.rules.shape.resting(encounter.box.rotations[row])
    point = encounter.marker_in_body[row] @ body_from_upright
    above = abs(point[2] - shape.footprint.middle_m) > shape.footprint.height_m / 2
    return bool(above and shape.footprint.distance_m(point) < -encounter.noise_m)


def is_tilted(encounter: BoxEncounter, upright: int, row: int) -> bool:
    ups = encounter.box.rotations[[upright, row], 2]
    return ups[0] @ ups[1] < _FALLING_COS


def _push(encounter: BoxEncounter, start: int, stop: int, onset: int, halt: int) -> StrokeRows:
    box = encounter.box
    ramp = int(_RAMP_S / box.period_s + 0.6)
    first = max(box.start[start], np.flatnonzero(box.moving[:start]).max(initial=-1) + 1)
    last = min(max(start, onset + 1 - ramp), onset + 1)
    before = slice(min(first, max(last - 1, box.start[start])), max(last, box.start[start] + 1))
    if hidden_rest := _rest_before_hole(encounter, onset):
        before, onset = hidden_rest, hidden_rest.stop - 1
    settled = max(min(stop, halt + ramp), halt)
    after = _level_moment(encounter, before, halt) or _rest_after(
        encounter, onset, halt, settled, stop
    )
    return StrokeRows(onset, halt, before, after, True)


def _rest_before_hole(encounter: BoxEncounter, onset: int) -> slice | None:
    """The rows at rest before a push that began while the box was hidden."""
    box = encounter.box
    last = box.start[onset] - 1
    if last < 0 or onset > last + EDGE_ROWS or box.moving[last] or not box.known[last]:
        return None
    if encounter.reached_s(last, last) is None:
        return None
    return slice(
        max(box.start[last], np.flatnonzero(box.moving[:last]).max(initial=-1) + 1), last + 1
    )


def _level_moment(encounter: BoxEncounter, before: slice, halt: int) -> slice | None:
    """A tall box that leant and was let go rocks for seconds, through the pose it will rest in."""
    box = encounter.box
    free = np.flatnonzero(~encounter.away[: halt + 1]).max(initial=halt) + 1
    rows = slice(free, min(box.stop[halt], free + int(_PAUSE_S / box.period_s)))
    if rows.start >= rows.stop or not box.moving[rows].all():
        return None
    lean = lengths(box.rotations[rows, 2] - box.rotations[before, 2].mean(0))
    level = free + int(lean.argmin())
    return slice(level, level + 1) if lean.min() < _LEVEL_RAD < lean.max() else None


def _rest_after(encounter: BoxEncounter, onset: int, halt: int, settled: int, stop: int) -> slice:
    """The rows at rest after a push. Past a hole they count only if the push can explain them."""
    box = encounter.box
    resting = box.known & ~box.moving
    resting[settled:stop] = True  # only their windows moved
    for start, end in runs(resting[settled:])[:1]:
        start += settled
        falling = is_tilted(encounter, onset, halt)
        cut_short = halt + EDGE_ROWS >= box.stop[halt]
        if start < box.stop[halt] or (
            cut_short and (falling or _is_reached(encounter, halt, start))
        ):
            return slice(start, min(settled + end, box.stop[start]))
    # Never seen at rest: the last pose and the marker at that time are still a true pair.
    return slice(halt, halt + 1)


def _is_reached(encounter: BoxEncounter, halt: int, resting: int) -> bool:
    """Whether the marker is at the box as it rests after a hole, or was there during the hole."""
    hole = encounter.box.stop[halt] - 1
    return encounter.touching[resting] or encounter.reached_s(hole, resting) is not None


def _touches(encounter: BoxEncounter) -> Iterator[StrokeRows]:
    """Strokes that reach the box's side, or pass just by it, and leave it where it is."""
    box = encounter.box
    near = encounter.gap_m < _NEAR_MISS_M + encounter.noise_m
    for start, stop in runs(
        encounter.seen & (encounter.gap_m < 2 * _NEAR_MISS_M + encounter.noise_m)
    ):
        # One that was there from the start is left over from a push, or parked.
        if start == 0 or not encounter.seen[start - 1] or not _in_episode(encounter, start, stop):
            continue
        first, last = box.start[start], box.stop[start]
        if not first < start or stop > last or box.moving[start - 1 : stop + 1].any():
            continue
        closest = start + int(encounter.gap_m[start:stop].argmin())
        if near[start:stop].sum() >= MIN_ROWS and not _on_top(encounter, closest):
            moves = np.flatnonzero(box.moving)
            before = slice(max(first, moves[moves < start].max(initial=-1) + 1), start)
            after = slice(stop - 1, moves[moves > stop].min(initial=last).clip(max=last))
            reached_m = max(encounter.gap_m[closest], 0) + 0.001 + encounter.noise_m
            onset = start + int(np.argmax(encounter.gap_m[start:stop] < reached_m))
            yield StrokeRows(onset, stop - 1, before, after, False)
