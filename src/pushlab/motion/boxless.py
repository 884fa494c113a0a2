"""Pushes with the box tracker off: the marker advances with a surface right in front of it."""

from __future__ import annotations

import numpy as np

from pushlab.data import Push
from pushlab.motion.depth import gaps_ahead_m, surface_gap_m
from pushlab.motion.scene import MIN_ROWS, Scene
from pushlab.motion.sensor_columns import named, shared_columns
from pushlab.motion.series import Lines, lengths, quantile, runs

_BREAK_S = 0.4  # contact that is lost for less is one push
_APPROACH_M, _CLOSE_M = 0.03, 0.015
_LEAST_STROKE_M = 0.012  # a shorter one may be only the last of an approach


def boxless_pushes(scene: Scene) -> list[Push]:
    stamps = scene.tracks.nearby[:, 0] - scene.origin_s
    motion = scene.marker.fitted(stamps)
    rows = np.flatnonzero(_is_pushing(scene, stamps, motion) & scene.owns(stamps))
    turned_round = (motion.slope[rows[1:]] * motion.slope[rows[:-1]]).sum(1) < 0
    breaks = np.flatnonzero(turned_round | (np.diff(stamps[rows]) > _BREAK_S)) + 1
    strokes = [each for each in np.split(rows, breaks) if _is_stroke(scene, each, motion.value)]
    return [_push(scene, stamps[each]) for each in strokes]


def _is_pushing(scene: Scene, stamps: np.ndarray, motion: Lines) -> np.ndarray:
    rules = scene.rules
    points = scene.around_marker(np.arange(len(stamps)), motion.slope)
    touching = surface_gap_m(points, rules.marker_radius_m) < rules.sampling.contact_m
    level_m_s = lengths(motion.slope[:, :2])
    above_noise = level_m_s * motion.spread_s > scene.marker.noise_m
    moving = above_noise & (
        level_m_s > np.maximum(rules.sampling.min_speed_m_s, abs(motion.slope[:, 2]))
    )
    pushing = touching & moving & scene.marker.seen(stamps)
    for start, stop in runs(pushing):
        pushing[start:stop] = stop - start > 1
    return pushing


def _is_stroke(scene: Scene, rows: np.ndarray, positions: np.ndarray) -> bool:
    if len(rows) < MIN_ROWS:
        return False
    chord = positions[rows[-1]] - positions[rows[0]]
    if lengths(chord) < _LEAST_STROKE_M:
        scene.skip("touch too short to be a push")
        return False
    # The hand is ahead in a retreat. Unlike a box, it was as near before the stroke as in it.
    earlier = np.flatnonzero(lengths(positions[: rows[0]] - positions[rows[0]]) > _APPROACH_M)[-3:]
    frames = np.append(earlier, rows)
    points = scene.around_marker(frames, np.tile(chord, (len(frames), 1)))
    counts = (gaps_ahead_m(points, scene.rules.marker_radius_m) < _CLOSE_M).sum(1)
    return quantile(counts[len(earlier) :]) > 1.5 * quantile(counts[: len(earlier)]) + 1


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
