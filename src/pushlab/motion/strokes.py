"""The second, fine cut: the strokes in an episode, and the box at rest on either side of each."""

from __future__ import annotations

from typing import Iterator, NamedTuple

import numpy as np

from pushlab.motion.scene import BoxScene
from pushlab.motion.series import lengths, quantile, runs

_PAUSE_S = 0.7  # a shorter halt with the marker on the box does not end the push
_LIFT_M = 0.01
_FALLING_COS = np.cos(np.radians(10))
_NEAR_MISS_M = 0.01
_PASSING_M = 0.02


class Stroke(NamedTuple):
    """Rows of the scene's box. It moves strictly between onset and halt, if at all."""

    onset: int
    halt: int
    before: slice  # where to average its pose at the start
    after: slice  # and at the end
    until_s: float  # the marker's stroke is over by then
    moved: bool


def find_strokes(scene: BoxScene) -> list[Stroke]:
    pushes = [_push(scene, *bout) for bout in _bouts(scene) if _is_push(scene, *bout)]
    touches = list(_touches(scene))
    if scene.rules.has_class:  # they have no samples, and must not count as pushes collected
        scene.skip("touch that did not move the box", len(touches))
        return pushes
    return sorted(pushes + touches, key=lambda stroke: stroke.onset)


def _bouts(scene: BoxScene) -> list[list[int]]:
    """Runs of moving rows, joined over short halts and holes while the marker stays."""
    box = scene.box
    bouts: list[list[int]] = []
    for start, stop in runs(box.moving):
        if bouts:
            halt = slice(bouts[-1][1] - 1, start + 1)
            if box.known[halt].sum() * box.period_s < _PAUSE_S and not scene.away[halt].any():
                start = bouts.pop()[0]
        bouts.append([start, stop])
    return [bout for bout in bouts if _in_episode(scene, *bout)]


def _in_episode(scene: BoxScene, start: int, stop: int) -> bool:
    stamps = scene.box.stamps
    return stamps[start] <= scene.episode.end_s and stamps[stop - 1] >= scene.episode.start_s


def _is_push(scene: BoxScene, start: int, stop: int) -> bool:
    box = scene.box
    rows = start + np.flatnonzero(scene.touching[start:stop])
    if not len(rows):
        hidden = not scene.seen[start:stop].any()
        scene.skip("box moved with the marker hidden" if hidden else "box moved without the marker")
        return False
    if box.rotations[rows[0], 2] @ _outward(scene, rows[0]) > 0.9:
        scene.skip("marker on top of the box")
        return False
    early_s = scene.away[start : rows[0]].sum() * box.period_s
    marker_m = lengths(scene.marker.at(box.stamps[rows]) - scene.marker.at(box.stamps[rows[:1]]))
    box_m = lengths(box.positions[rows] - box.positions[rows[0]])
    if early_s > box.window_s or marker_m.max() < 0.25 * box_m.max() + 2 * scene.marker.noise_m:
        scene.skip("box moved without the marker")
        return False
    bottom_m = box.positions[:stop, 2] - np.abs(box.rotations[:stop, 2]) @ scene.rules.half_size_m
    if quantile(bottom_m[rows], 0.8) - quantile(bottom_m[: start + 1]) > _LIFT_M + scene.noise_m:
        scene.skip("box carried")
        return False
    return True


def _outward(scene: BoxScene, row: int) -> np.ndarray:
    """The direction from the box's surface to the marker's centre; 0 if that is inside."""
    point, half_size_m = scene.marker_in_body[row], scene.rules.half_size_m
    outward = point - np.clip(point, -half_size_m, half_size_m)
    return outward / max(lengths(outward), 0.5 * scene.rules.marker_radius_m + scene.noise_m, 1e-9)


def _push(scene: BoxScene, start: int, stop: int) -> Stroke:
    box = scene.box
    onset, halt = box.sharpened(start, stop)
    resting = box.known & ~box.moving
    last = min(start, onset + 1)
    first = max(box.start[start], np.flatnonzero(~resting[:last]).max(initial=-1) + 1)
    before = slice(first, last) if first < last else slice(onset, onset + 1)
    after = _rest_after(scene, resting, stop, halt, onset)
    if after is None:  # never seen at rest: the last pose and the marker then are still a true pair
        return Stroke(onset, halt, before, slice(halt, halt + 1), box.stamps[halt], True)
    gone = np.flatnonzero(scene.away[halt : after.stop]).min(initial=after.stop - 1 - halt)
    return Stroke(onset, halt, before, after, box.stamps[halt + gone], True)


def _rest_after(
    scene: BoxScene, resting: np.ndarray, stop: int, halt: int, onset: int
) -> slice | None:
    """The rows at rest after a push. Past a hole they count only if the push can explain them."""
    box, last = scene.box, max(stop, halt)
    for start, end in runs(resting[last:])[:1]:
        start += last
        vertical = np.abs(box.rotations[onset, 2]).argmax()
        falling = abs(box.rotations[halt, 2, vertical]) < _FALLING_COS
        if start < box.stop[halt] or falling or scene.touching[start]:
            return slice(start, min(last + end, box.stop[start]))
    return slice(halt, box.stop[halt]) if halt + 1 < box.stop[halt] else None


def _touches(scene: BoxScene) -> Iterator[Stroke]:
    """Strokes that reach the box's side, or pass just by it, and leave it where it is."""
    box = scene.box
    for start, stop in runs(scene.seen & (scene.gap_m < _NEAR_MISS_M + scene.noise_m)):
        # One that was there from the start is left over from a push, or parked.
        if start == 0 or not scene.seen[start - 1] or not _in_episode(scene, start, stop):
            continue
        around = slice(max(start - 3, 0), stop + 3)
        if box.moving[around].any() or not box.known[around].all():
            continue
        if box.stop[around.start] < min(around.stop, len(box.stamps)):
            continue
        closest = start + int(scene.gap_m[start:stop].argmin())
        path = scene.marker.at(box.stamps[start:stop])
        reached = scene.gap_m[closest] < scene.rules.contact_m / 2
        passed = lengths(path[-1, :2] - path[0, :2]) > _PASSING_M
        if (reached or passed) and abs(box.rotations[closest, 2] @ _outward(scene, closest)) < 0.5:
            yield Stroke(start, stop - 1, around, around, box.stamps[stop - 1], False)
