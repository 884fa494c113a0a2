"""The marker's path over the table during one episode."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.motion import series
from pushlab.motion.series import LineFitter, Lines, lengths, quantile

_SPIKE_M = 0.008
_LONGEST_WINDOW_S = 0.35
_APPROACH_M = 0.025
_SLOWEST_M_S = 0.005


class Touch(NamedTuple):
    position: np.ndarray
    velocity: np.ndarray


class MarkerPath:
    """Stamps are seconds from the episode's start; positions are in the table's frame."""

    def __init__(self, stamps: np.ndarray, positions: np.ndarray, max_gap_s: float) -> None:
        keep = ~_spikes(positions)
        self.stamps, self.positions = stamps[keep], positions[keep]
        steps_s = np.diff(self.stamps)
        self._period_s = quantile(steps_s) or max_gap_s
        holes = np.flatnonzero(steps_s > series.hole_s(self._period_s, max_gap_s))
        self._from_s = self.stamps[np.append(0, holes + 1)]
        self._to_s = self.stamps[np.append(holes, -1)]
        self.noise_m = series.noise_of(self.stamps, self.positions)
        self._fitter = LineFitter(self.stamps, self.positions)
        self._window_s = series.suited_window_s(
            self._period_s, self.noise_m, 0.05, _LONGEST_WINDOW_S
        )
        self.smooth = self.fitted(self.stamps)

    def seen(self, at_s: np.ndarray) -> np.ndarray:
        """Whether each instant lies outside the holes."""
        stretch = self._stretch(at_s)
        slack_s = 0.6 * self._period_s
        return (at_s >= self._from_s[stretch] - slack_s) & (at_s <= self._to_s[stretch] + slack_s)

    def longest_hole_s(self, from_s: float, to_s: float) -> float:
        begins_s, ends_s = self._to_s[:-1], self._from_s[1:]
        return float((ends_s - begins_s)[(begins_s < to_s) & (ends_s > from_s)].max(initial=0))

    def at(self, at_s: np.ndarray) -> np.ndarray:
        return series.interpolate(at_s, self.stamps, self.positions)

    def fitted(self, at_s: np.ndarray) -> Lines:
        stretch = self._stretch(at_s)
        return self._fitter.around(at_s, self._window_s, self._from_s[stretch], self._to_s[stretch])

    def rows(self, from_s: float, to_s: float) -> slice:
        """The rows in [from_s, to_s], or the nearest one."""
        start = min(int(self.stamps.searchsorted(from_s)), len(self.stamps) - 1)
        return slice(start, max(int(self.stamps.searchsorted(to_s, "right")), start + 1))

    def usual_speed_m_s(self, from_s: float, to_s: float) -> float:
        speeds = lengths(self.smooth.slope[self.rows(from_s, to_s)])
        return max(quantile(speeds[speeds > 0.15 * speeds.max()], 0.4), _SLOWEST_M_S)

    def touch(self, at_s: float) -> Touch:
        """Position and velocity from the last centimetres up to at_s.

        A marker that starts from rest against the box has no approach; its first centimetres
        stand in for the velocity.
        """
        stop = self.rows(-np.inf, at_s + 1e-6).stop
        away_m = lengths(self.smooth.value - self.smooth.value[stop - 1])
        far = np.flatnonzero(away_m > _APPROACH_M)
        start = int(far[far < stop].max(initial=0))
        # A wait before the approach would drag the line towards it.
        start += int(np.argmax(away_m[start:stop] < away_m[start] - 2 * self.noise_m))
        after = int(far[far >= stop].min(initial=len(away_m) - 1)) + 1
        recent = self.rows(at_s - self._window_s, at_s).start
        starts, stops = np.array([start, stop - 1, min(recent, stop - 1)]), [stop, after, stop]
        lines = self._fitter.through(np.full(3, at_s), starts, np.array(stops))
        approached = away_m[start] > 0.003 + 4 * self.noise_m
        return Touch(lines.value[2], lines.slope[0 if approached else 1])

    def stroke_end(self, from_s: float, to_s: float, origin: np.ndarray) -> np.ndarray:
        """Where the marker got farthest from origin over the table, averaged while it stayed."""
        rows = self.rows(from_s, to_s)
        reach_m = lengths(self.smooth.value[rows, :2] - origin[:2])
        return self.positions[rows][reach_m >= reach_m.max() - self.noise_m / 2 - 1e-9].mean(0)

    def _stretch(self, at_s: np.ndarray) -> np.ndarray:
        return np.maximum(self._from_s.searchsorted(at_s + 0.6 * self._period_s) - 1, 0)


def _spikes(positions: np.ndarray) -> np.ndarray:
    """Lone rows that lie far from both their neighbours, which lie near each other."""
    steps_m = lengths(positions[1:] - positions[:-1])
    spikes = np.zeros(len(positions), bool)
    across_m = lengths(positions[2:] - positions[:-2])
    spikes[1:-1] = np.minimum(steps_m[:-1], steps_m[1:]) > 2 * across_m + _SPIKE_M
    return spikes
