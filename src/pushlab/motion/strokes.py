"""The second, fine cut: the strokes in an episode, and the box at rest on either side of each."""

from __future__ import annotations

from typing import Iterator, NamedTuple

import numpy as np

from pushlab.motion.scene import MIN_ROWS, BoxScene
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


class Stroke(NamedTuple):
    """Rows of the scene's box. It moves strictly between onset and halt, if at all."""

    onset: int
    halt: int
    before: slice  # where to average its pose at the start
    after: slice  # and at the end
    moved: bool


def find_strokes(scene: BoxScene) -> list[Stroke]:
    pushes = []
    for start, stop in _bouts(scene):
        stop = _without_handling(scene, start, stop)
        onset, halt = scene.box.sharpened(start, stop)
        objection = _why_no_push(scene, onset, halt)
        scene.skip(objection, bool(objection))
        if not objection:
            pushes.append(_push(scene, start, stop, onset, halt))
    touches = list(_touches(scene))
    if scene.rules.has_class:  # they have no samples, and must not count as pushes collected
        scene.skip("touch that did not move the box", len(touches))
        return pushes
    return sorted(pushes + touches, key=lambda stroke: stroke.onset)


def _bouts(scene: BoxScene) -> list[list[int]]:
    """Runs of moving rows, joined over short halts and holes while the marker stays."""
    box = scene.box
    bouts: list[list[int]] = []
    for edge in np.unique(box.start):
        for start, stop in edge + np.array(runs(box.moving[edge : box.stop[edge]]), int):
            if bouts and _goes_on(scene, bouts[-1][1] - 1, start):
                start = bouts.pop()[0]
            bouts.append([start, stop])
    return [bout for bout in bouts if _in_episode(scene, *bout)]


def _goes_on(scene: BoxScene, last: int, first: int) -> bool:
    """Whether the box's last moving row and its next one belong to one push."""
    box, halt = scene.box, slice(last, first + 1)
    at_s = box.stamps[[last, first]]
    travel = np.diff(scene.marker.at(at_s), axis=0)[0]
    halt_s = box.known[halt].sum() * box.period_s
    if lengths(travel) < _PARKED_SHARE * scene.speed_m_s * (at_s[1] - at_s[0]):
        halt_s += box.window_s  # a true halt, whose two ends the windows saw as motion
    if halt_s >= _PAUSE_S or scene.away[halt].any():
        return False
    if box.start[first] == box.start[last]:
        return True
    # Across a break the marker keeps its course, unless the scene was set up anew.
    courses = scene.marker.fitted(at_s).slope * (at_s[1] - at_s[0])
    shares = (courses @ travel / np.maximum(lengths(courses) ** 2, 1e-12)).clip(0, 1.5)
    astray_m = lengths(travel - shares[:, None] * courses) - 0.3 * lengths(courses)
    return astray_m.min() < _ASTRAY_M + 2 * scene.noise_m


def _in_episode(scene: BoxScene, start: int, stop: int) -> bool:
    stamps = scene.box.stamps
    return stamps[start] <= scene.episode.end_s and stamps[stop - 1] >= scene.episode.start_s


def _without_handling(scene: BoxScene, start: int, stop: int) -> int:
    """End a bout soon after the marker leaves, unless the box is falling."""
    released = start + np.flatnonzero(scene.touching[start:stop]).max(initial=0)
    if not scene.away[released:stop].any() or _is_tilted(scene, start, released):
        return stop
    return min(stop, released + int(_COAST_S / scene.box.period_s) + 1)


def _why_no_push(scene: BoxScene, onset: int, halt: int) -> str:
    box, span = scene.box, slice(onset, halt + 1)
    rows = onset + np.flatnonzero(scene.touching[span])
    if not scene.seen[span].any():
        return "box moved with the marker hidden"
    if not len(rows) or scene.away[onset : rows[0]].sum() * box.period_s > box.window_s:
        return "box moved without the marker"
    if _on_top(scene, rows[0]):
        return "marker on top of the box"
    if not _marker_follows(scene, rows):
        return "box moved without the marker"
    bottom_m = box.positions[:, 2] - np.abs(box.rotations[:, 2]) @ scene.rules.half_size_m
    lift_m = quantile(bottom_m[rows], 0.8) - quantile(bottom_m[box.start[onset] : onset + 1])
    return "box carried" if lift_m > _LIFT_M + scene.noise_m else ""


def _marker_follows(scene: BoxScene, rows: np.ndarray) -> bool:
    """Whether the marker kept up with the box while they touched, and did not just stand by."""
    rows = rows[len(rows) // 6 : len(rows) - len(rows) // 6]  # not its arrival or its leaving
    at_s = scene.box.stamps[rows]
    both = np.concatenate([scene.marker.at(at_s), scene.box.positions[rows]], 1)
    marker_m, box_m = lengths(((at_s - at_s.mean()) @ both).reshape(2, 3))
    noise_m = scene.marker.noise_m * lengths(at_s - at_s.mean())
    return marker_m >= max(0.4 * box_m, 2 * noise_m)


def _on_top(scene: BoxScene, row: int) -> bool:
    """Whether the marker is above the box and clearly within its outline."""
    excess_m = np.abs(scene.marker_in_body[row]) - scene.rules.half_size_m
    vertical = np.abs(scene.box.rotations[row, 2]).argmax()
    return excess_m[vertical] > 0 and np.delete(excess_m, vertical).max() < -scene.noise_m


def _is_tilted(scene: BoxScene, upright: int, row: int) -> bool:
    ups = scene.box.rotations[[upright, row], 2]
    return ups[0] @ ups[1] < _FALLING_COS


def _push(scene: BoxScene, start: int, stop: int, onset: int, halt: int) -> Stroke:
    box = scene.box
    ramp = int(_RAMP_S / box.period_s + 0.6)
    first = max(box.start[start], np.flatnonzero(box.moving[:start]).max(initial=-1) + 1)
    last = min(max(start, onset + 1 - ramp), onset + 1)
    before = slice(min(first, max(last - 1, box.start[start])), max(last, box.start[start] + 1))
    settled = max(min(stop, halt + ramp), halt)
    after = _level_moment(scene, before, halt) or _rest_after(scene, onset, halt, settled, stop)
    return Stroke(onset, halt, before, after, True)


def _level_moment(scene: BoxScene, before: slice, halt: int) -> slice | None:
    """A tall box that leant and was let go rocks for seconds, through the pose it will rest in."""
    box = scene.box
    free = np.flatnonzero(~scene.away[: halt + 1]).max(initial=halt) + 1
    rows = slice(free, min(box.stop[halt], free + int(_PAUSE_S / box.period_s)))
    if rows.start >= rows.stop or not box.moving[rows].all():
        return None
    lean = lengths(box.rotations[rows, 2] - box.rotations[before, 2].mean(0))
    level = free + int(lean.argmin())
    return slice(level, level + 1) if lean.min() < _LEVEL_RAD < lean.max() else None


def _rest_after(scene: BoxScene, onset: int, halt: int, settled: int, stop: int) -> slice:
    """The rows at rest after a push. Past a hole they count only if the push can explain them."""
    box = scene.box
    resting = box.known & ~box.moving
    resting[settled:stop] = True  # only their windows moved
    for start, end in runs(resting[settled:])[:1]:
        start += settled
        falling = _is_tilted(scene, onset, halt)
        cut_short = halt + 3 >= box.stop[halt]
        if start < box.stop[halt] or (cut_short and (falling or scene.touching[start])):
            return slice(start, min(settled + end, box.stop[start]))
    # Never seen at rest: the last pose and the marker at that time are still a true pair.
    return slice(halt, halt + 1)


def _touches(scene: BoxScene) -> Iterator[Stroke]:
    """Strokes that reach the box's side, or pass just by it, and leave it where it is."""
    box = scene.box
    near = scene.gap_m < _NEAR_MISS_M + scene.noise_m
    for start, stop in runs(scene.seen & (scene.gap_m < 2 * _NEAR_MISS_M + scene.noise_m)):
        # One that was there from the start is left over from a push, or parked.
        if start == 0 or not scene.seen[start - 1] or not _in_episode(scene, start, stop):
            continue
        first, last = box.start[start], box.stop[start]
        if not first < start or stop > last or box.moving[start - 1 : stop + 1].any():
            continue
        closest = start + int(scene.gap_m[start:stop].argmin())
        if near[start:stop].sum() >= MIN_ROWS and not _on_top(scene, closest):
            moves = np.flatnonzero(box.moving)
            before = slice(max(first, moves[moves < start].max(initial=-1) + 1), start)
            after = slice(stop - 1, moves[moves > stop].min(initial=last).clip(max=last))
            reached_m = max(scene.gap_m[closest], 0) + 0.001 + scene.noise_m
            onset = start + int(np.argmax(scene.gap_m[start:stop] < reached_m))
            yield Stroke(onset, stop - 1, before, after, False)
