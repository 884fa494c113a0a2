"""A tracker that has lost its body sends the last pose again, or zeros, under new stamps.

A source that jitters at rest never repeats itself, so all its repeats go. One without noise repeats
itself at rest too, so its repeats go only where something shows that the body moved meanwhile.
"""

from __future__ import annotations

import numpy as np

from pushlab.motion import series
from pushlab.motion.series import lengths, quantile

_REVERSALS_A_RUN = 8  # of direction; a rounded log that jitters has about as many runs as those
_CATCH_UP_M = 0.001
_ASTRAY_M, _FAR_ASTRAY_M = 0.02, 0.1
_SOON_PERIODS = 3.5  # a longer step is across a hole, in which the body may go anywhere
_BRIEF_S = 0.25
_SUNK_M = 0.002
_LEFT_BEHIND_M = 0.005


def repeated_runs(rows: np.ndarray) -> list[list[int]]:
    """The first and last of each stretch of rows that differ only in their stamps."""
    positions, quats = rows[:, 1:4], np.abs(rows[:, 4:])
    same = (positions[1:] == positions[:-1]).all(1)
    return series.runs(same & (quats[1:] == quats[:-1]).all(1)) if same.any() else []


def invented(rows: np.ndarray) -> np.ndarray:
    """Mark the repeats of a source that jitters, and those that end in a jump.

    The jump is to where the body had gone. Zeros begin with one too.
    """
    stale, found = np.zeros(len(rows), bool), repeated_runs(rows)
    if not found:
        return stale
    changed = np.append(True, np.diff(rows[:, 1:4], axis=0).any(1))
    places, place_of = rows[changed], changed.cumsum() - 1
    noise_m = series.noise_of(places[:, 0], places[:, 1:4])
    # Step k leads to place k. A source that holds each value for a few rows has no odd step.
    steps_m = np.pad(lengths(np.diff(places[:, 1:4], axis=0)), (1, 1))
    steps = np.diff(places[:, 1:4], axis=0)
    reversals = ((steps[1:] * steps[:-1]).sum(1) < 0).sum()
    jitters = reversals > _REVERSALS_A_RUN * len(found)
    steps_s = np.diff(rows[:, 0])
    period_s = quantile(steps_s)
    least_m = _CATCH_UP_M + 4 * noise_m
    for first, last in found:
        place = place_of[first]
        if max(steps_m[place], steps_m[place + 1]) < least_m and not jitters:  # as in a rounded log
            continue
        before_m, after_m = steps_m[max(place - 3, 1) : place], steps_m[place + 2 : place + 5]
        arrives = steps_m[place] > _ASTRAY_M + least_m + 1.5 * before_m.max(initial=0)
        at_once = last < len(steps_s) and steps_s[last] < _SOON_PERIODS * period_s
        leaves = at_once and steps_m[place + 1] > least_m + 1.5 * quantile(after_m)
        if first == 0:  # there is no telling how it came there, and without noise it may rest so
            into_zeros = any(start == last + 1 for start, _ in found)
            stale[: last + 1] = jitters or (
                leaves and steps_m[1] > _FAR_ASTRAY_M and not into_zeros
            )
        elif arrives and (leaves or last == len(steps_s)):
            stale[first : last + 1] = True
        elif leaves or jitters:
            stale[first + 1 : last + 1] = True
    return stale


def left_behind(marker: np.ndarray, poses: np.ndarray, tilted: np.ndarray) -> np.ndarray:
    """Mark the marker's repeats while the box slides on. A box that is `tilted` may fall alone."""
    stale = np.zeros(len(marker), bool)
    found = repeated_runs(marker)
    noise_m = series.noise_of(poses[:, 0], poses[:, 1:4]) if found else 0.0
    for first, last in found:
        meanwhile = slice(*poses[:, 0].searchsorted(marker[[first, last], 0]))
        path = poses[meanwhile, 1:4]
        if len(path) > 1 and not tilted[meanwhile].any():
            stale[first + 1 : last + 1] = lengths(path[-1] - path[0]) > _LEFT_BEHIND_M + 5 * noise_m
    return stale


def run_into(
    poses: np.ndarray, gap_m: np.ndarray, contact_m: float, noise_m: float, max_gap_s: float
) -> np.ndarray:
    """Mark the box's repeats while the marker sinks into it, before a silence, or if brief."""
    stale = np.zeros(len(poses), bool)
    steps_s = np.diff(poses[:, 0])
    hole_s = series.hole_s(quantile(steps_s), max_gap_s)
    for first, last in repeated_runs(poses):
        then_lost = last < len(steps_s) and steps_s[last] > hole_s
        brief = poses[last, 0] - poses[first, 0] < _BRIEF_S and last < len(steps_s)
        run_gap_m = gap_m[first : last + 1]
        sunk_m = min(run_gap_m[0], 0) - run_gap_m.min()
        # From afar, a marker sinks in by any error in the sizes before the box moves.
        sinking = sunk_m > _SUNK_M + 3 * noise_m + 2 * contact_m * (run_gap_m[0] > contact_m)
        if first > 0:
            stale[first + 1 : last + 1] = brief or then_lost or sinking
        else:  # the box had been resting there, until the marker came
            stale[1 : last + 1] = sinking & (run_gap_m[1:] < 0)
    return stale
