"""Pushes with the box tracker off: the marker advances with a surface right in front of it."""

from __future__ import annotations

import numpy as np

from pushlab.data import Push
from pushlab.motion.columns import named, shared_columns
from pushlab.motion.depth import gap_ahead_m
from pushlab.motion.scene import MIN_ROWS, Scene
from pushlab.motion.series import lengths, runs

_BREAK_S = 0.4  # contact that is lost for less is one push
_LEAST_STROKE_M = 0.012  # a shorter one may be only the last of an approach


def boxless_pushes(scene: Scene) -> list[Push]:
    stamps = scene.tracks.nearby[:, 0] - scene.origin_s
    pushing_s = stamps[_is_pushing(scene, stamps) & scene.owns(stamps)]
    breaks = np.flatnonzero(np.diff(pushing_s) > _BREAK_S) + 1
    return [_push(scene, at_s) for at_s in np.split(pushing_s, breaks) if _is_stroke(scene, at_s)]


def _is_pushing(scene: Scene, stamps: np.ndarray) -> np.ndarray:
    rules, motion = scene.rules, scene.marker.fitted(stamps)
    points = scene.around_marker(np.arange(len(stamps)), motion.slope)
    touching = gap_ahead_m(points, rules.marker_radius_m) < rules.contact_m
    level_m_s = lengths(motion.slope[:, :2])
    moving = (level_m_s > rules.min_speed_m_s) & (
        level_m_s * motion.spread_s > scene.marker.noise_m
    )
    level = np.abs(motion.slope[:, 2]) < level_m_s
    pushing = touching & moving & level & scene.marker.seen(stamps)
    for start, stop in runs(pushing):
        pushing[start:stop] = stop - start > 1
    return pushing


def _is_stroke(scene: Scene, at_s: np.ndarray) -> bool:
    if len(at_s) < MIN_ROWS:
        return False
    first, last = scene.marker.fitted(at_s[[0, -1]]).value
    long_enough = bool(lengths(last - first) > _LEAST_STROKE_M)
    scene.skip("touch too short to be a push", not long_enough)
    return long_enough


def _push(scene: Scene, at_s: np.ndarray) -> Push:
    touch_s, end_s = at_s[0], at_s[-1]
    tip0, velocity = scene.marker.touch(touch_s)
    row = {
        **named("tip_x0 tip_y0 tip_z0", tip0.tolist()),
        **named(
            "tip_x1 tip_y1 tip_z1",
            scene.marker.stroke_end(tip0, end_s, end_s + _BREAK_S).tolist(),
        ),
        **named("t0 t1", (scene.origin_s + at_s[[0, -1]]).tolist()),
        "gap_s": scene.marker.longest_hole_s(touch_s, end_s),
        "speed": float(lengths(velocity)),
        "face": -1,
        "flips": 0,
        "flag": "",
    }
    if not scene.rules.label:
        return Push(row, {})
    return Push(row, {"t": scene.origin_s + at_s, **shared_columns(scene, at_s, touch_s)})
