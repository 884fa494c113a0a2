"""A tracker that has lost its body sends the last pose again, or zeros, under new stamps.

A source that jitters at rest never repeats itself, so all its repeats go. One without noise repeats
itself at rest too, so its repeats go only where something shows that the body moved meanwhile.
"""

from __future__ import annotations

import numpy as np

from pushlab.motion import series
from pushlab.motion.series import lengths, quantile

_REVERSALS_A_RUN = 8  # of direction; a rounded log that jitters has about as many runs as those
_CATCH_UP_M, _JUMP_SIGMAS = 0.001, 4  # a jump is longer than this and so much noise
_JUMP_RATIO, _USUAL_STEPS = 1.5, 3  # and than this times the steps beside it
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
    track = _Track(rows, found)
    for first, last in filter(track.is_suspect, found):
        if first == 0:
            stale[: last + 1] = track.jitters or track.starts_with_zeros(last)
        elif track.jumps_in(first) and (track.jumps_out(last) or last == len(rows) - 1):
            stale[first : last + 1] = True  # zeros, so not even the first was measured
        elif track.jitters or track.jumps_out(last):
            stale[first + 1 : last + 1] = True
    return stale


class _Track:
    """The steps between a stream's *places*: its positions without their repeats.

    A source that holds each value for a few rows then has no odd step. Step k leads to place k,
    and those to the first and from the last are 0.
    """

    def __init__(self, rows: np.ndarray, runs: list[list[int]]) -> None:
        changed = np.append(True, (rows[1:, 1:4] != rows[:-1, 1:4]).any(1))
        stamps, places = rows[changed, 0], rows[changed, 1:4]
        steps = places[1:] - places[:-1]
        reversals = ((steps[1:] * steps[:-1]).sum(1) < 0).sum()
        self.jitters = bool(reversals > _REVERSALS_A_RUN * len(runs))
        self._runs, self._place_of = runs, changed.cumsum() - 1
        self._steps_m = np.concatenate([[0], lengths(steps), [0]])
        self._least_jump_m = _CATCH_UP_M + _JUMP_SIGMAS * series.noise_of(stamps, places)
        steps_s = rows[1:, 0] - rows[:-1, 0]
        self._next_is_soon = np.append(steps_s < _SOON_PERIODS * quantile(steps_s), False)

    def is_suspect(self, run: list[int]) -> bool:
        """A rounded log repeats itself too, between steps that are no jumps."""
        place = self._place_of[run[0]]
        return self.jitters or max(self._steps_m[place : place + 2]) >= self._least_jump_m

    def jumps_in(self, first: int) -> bool:
        """Whether a run begins far from where the body was going."""
        place = self._place_of[first]
        usual_m = self._steps_m[max(place - _USUAL_STEPS, 1) : place].max(initial=0)
        return self._steps_m[place] > _ASTRAY_M + self._least_jump_m + _JUMP_RATIO * usual_m

    def jumps_out(self, last: int) -> bool:
        """Whether the row after a run comes at once, and catches up with the body."""
        onward_m = self._steps_m[self._place_of[last] + 1 :]
        usual_m = quantile(onward_m[1 : 1 + _USUAL_STEPS])
        return self._next_is_soon[last] and onward_m[0] > self._least_jump_m + _JUMP_RATIO * usual_m

    def starts_with_zeros(self, last: int) -> bool:
        """For the first run. Nothing shows how it came there, and without noise it may rest so."""
        into_zeros = any(first == last + 1 for first, _ in self._runs)
        return self.jumps_out(last) and self._steps_m[1] > _FAR_ASTRAY_M and not into_zeros


def left_behind(marker: np.ndarray, poses: np.ndarray, tilted: np.ndarray) -> np.ndarray:
    """Mark the marker's repeats while the box slides on. A box that is `tilted` may fall alone."""
    stale, found = np.zeros(len(marker), bool), np.array(repeated_runs(marker))
    if not len(found):
        return stale
    meanwhile = starts, stops = poses[:, 0].searchsorted(marker[found, 0]).T
    slid_m = lengths(poses[stops - 1, 1:4] - poses[starts.clip(max=len(poses) - 1), 1:4])
    least_m = _LEFT_BEHIND_M + 5 * series.noise_of(poses[:, 0], poses[:, 1:4])
    slid = (stops - starts > 1) & (slid_m > least_m)
    for (first, last), (start, stop) in zip(found[slid], meanwhile.T[slid]):
        stale[first + 1 : last + 1] = not tilted[start:stop].any()
    return stale


def run_into(
    poses: np.ndarray, gap_m: np.ndarray, contact_m: float, noise_m: float, max_gap_s: float
) -> np.ndarray:
    """Mark the box's repeats while the marker sinks into it, before a silence, or if brief."""
    stale = np.zeros(len(poses), bool)
    found = repeated_runs(poses)
    if not found:
        return stale
    steps_s = np.diff(poses[:, 0])
    hole_s = series.hole_s(quantile(steps_s), max_gap_s)
    for first, last in found:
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
