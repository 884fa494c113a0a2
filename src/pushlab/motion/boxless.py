"""Pushes with the box tracker off: the marker advances with a surface right in front of it."""

from __future__ import annotations

import numpy as np

from pushlab.data import Push
from pushlab.motion.depth import gaps_ahead_m, surface_gap_m
from pushlab.motion.encounter import Encounter
from pushlab.motion.mending import MIN_ROWS
from pushlab.motion.sensor_columns import shared_columns, stroke_row
from pushlab.motion.series import Lines, lengths, quantile, runs

_BREAK_S = 0.4  # contact that is lost for less is one push
_APPROACH_M, _CLOSE_M = 0.03, 0.015
_LEAST_STROKE_M = 0.012  # a shorter one may be only the last of an approach


def boxless_pushes(encounter: Encounter) -> list[Push]:
    stamps = encounter.tracks.nearby[:, 0] - encounter.origin_s
    motion = encounter.marker.fitted(stamps)
    rows = np.flatnonzero(_is_pushing(encounter, stamps, motion) & encounter.owns(stamps))
    turned_round = (motion.slope[rows[1:]] * motion.slope[rows[:-1]]).sum(1) < 0
    breaks = np.flatnonzero(turned_round | (np.diff(stamps[rows]) > _BREAK_S)) + 1
    strokes = [each for each in np.split(rows, breaks) if _is_stroke(encounter, each, motion.value)]
    return [_push(encounter, stamps[each]) for each in strokes]


def _is_pushing(encounter: Encounter, stamps: np.ndarray, motion: Lines) -> np.ndarray:
    rules = encounter.rules
    points = encounter.around_marker(np.arange(len(stamps)), motion.slope)
    touching = surface_gap_m(points, rules.marker_radius_m) < rules.sampling.contact_m
    level_m_s = lengths(motion.slope[:, :2])
    above_noise = level_m_s * motion.spread_s > encounter.marker.noise_m
    moving = above_noise & (
        level_m_s > np.maximum(rules.sampling.min_speed_m_s, abs(motion.slope[:, 2]))
    )
    pushing = touching & moving & encounter.marker.seen(stamps)
    for start, stop in runs(pushing):
        pushing[start:stop] = stop - start > 1
    return pushing


def _is_stroke(encounter: Encounter, rows: np.ndarray, positions: np.ndarray) -> bool:
    if len(rows) < MIN_ROWS:
        return False
    chord = positions[rows[-1]] - positions[rows[0]]
    if lengths(chord) < _LEAST_STROKE_M:
        encounter.skip("touch too short to be a push")
        return False
    # The hand is ahead in a retreat. Unlike a box, it was as near before the stroke as in it.
    earlier = np.flatnonzero(lengths(positions[: rows[0]] - positions[rows[0]]) > _APPROACH_M)[-3:]
    frames = np.append(earlier, rows)
    points = encounter.around_marker(frames, np.tile(chord, (len(frames), 1)))
    counts = (gaps_ahead_m(points, encounter.rules.marker_radius_m) < _CLOSE_M).sum(1)
    return quantile(counts[len(earlier) :]) > 1.5 * quantile(counts[: len(earlier)]) + 1


def _push(encounter: Encounter, at_s: np.ndarray) -> Push:
    touch_s, end_s = at_s[0], at_s[-1]
    tip0, velocity = encounter.marker.touch(touch_s)
    tip1 = encounter.marker.stroke_end(tip0, end_s, end_s + _BREAK_S)
    row = stroke_row(tip0, tip1, encounter.origin_s + touch_s, encounter.origin_s + end_s)._replace(
        gap_s=encounter.marker.longest_hole_s(touch_s, end_s), speed=float(lengths(velocity))
    )
    if not encounter.rules.label:
        return Push(row, {})
    return Push(row, {"t": encounter.origin_s + at_s, **shared_columns(encounter, at_s, touch_s)})
