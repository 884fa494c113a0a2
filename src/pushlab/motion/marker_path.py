"""The marker's path over the table during one episode."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.motion import series
from pushlab.motion.series import LineFitter, Lines, lengths, off_chord_m, quantile

_LONGEST_WINDOW_S = 0.35
_HEADING_WINDOW_S = 1.01
_STRAIGHT_RAD = 0.25
_APPROACH_M = 0.025
_CORNER_COS = np.cos(np.radians(30))
_SLOWEST_M_S = 0.005


class Touch(NamedTuple):
    position: np.ndarray
    velocity: np.ndarray


class MarkerPath:
    """Stamps are seconds from the episode's start; positions are in the table's frame."""

    def __init__(self, stamps: np.ndarray, positions: np.ndarray, max_gap_s: float) -> None:
        keep = ~series.spikes(stamps, positions)
        self.stamps, self.positions = stamps[keep], positions[keep]
        steps_s = np.diff(self.stamps)
        self.period_s = quantile(steps_s) or max_gap_s
        self.noise_m = series.noise_of(self.stamps, self.positions)
        self._slack_m = 0.001 + 2 * self.noise_m  # how far beside it a straight path may stray
        self._hole_s = series.hole_s(self.period_s, max_gap_s)
        jumps = series.jumps(steps_s / self.period_s, self.positions, self.noise_m)
        breaks = np.flatnonzero(jumps | (steps_s > self._hole_s))
        self._from_s = self.stamps[np.append(0, breaks + 1)]
        self._to_s = self.stamps[np.append(breaks, -1)]
        self._fitter = LineFitter(self.stamps, self.positions)
        self._window_s = series.suited_window_s(
            self.period_s, self.noise_m, 0.05, _LONGEST_WINDOW_S
        )
        self.smooth = self.fitted(self.stamps)

    def seen(self, at_s: np.ndarray) -> np.ndarray:
        """Whether each instant lies outside the holes."""
        stretch = self._stretch(at_s)
        slack_s = 0.6 * self.period_s
        return (at_s >= self._from_s[stretch] - slack_s) & (at_s <= self._to_s[stretch] + slack_s)

    def longest_hole_s(self, from_s: float, to_s: float) -> float:
        """Before the first row and after the last, a hole lasts as long as is asked about."""
        begins_s, ends_s = np.append(from_s, self._to_s), np.append(self._from_s, to_s)
        longest_s = (ends_s - begins_s)[(begins_s < to_s) & (ends_s > from_s)].max(initial=0)
        return float(longest_s) if longest_s > self._hole_s else 0.0

    def at(self, at_s: np.ndarray) -> np.ndarray:
        return series.interpolate(at_s, self.stamps, self.positions)

    def fitted(self, at_s: np.ndarray, until_s: float = np.inf) -> Lines:
        stretch = self._stretch(at_s)
        to_s = np.minimum(self._to_s[stretch], until_s)
        return self._fitter.around(at_s, self._window_s, self._from_s[stretch], to_s)

    def heading(self, at_s: np.ndarray, from_s: float, to_s: float) -> np.ndarray:
        """A steadier velocity than `fitted` gives, from one stroke and the last of its approach."""
        return self._fitter.around(at_s, _HEADING_WINDOW_S, from_s - 0.15, to_s).slope

    def rows(self, from_s: float, to_s: float) -> slice:
        """The rows in [from_s, to_s], or the nearest one."""
        start = min(int(self.stamps.searchsorted(from_s)), len(self.stamps) - 1)
        return slice(start, max(int(self.stamps.searchsorted(to_s, "right")), start + 1))

    def usual_speed_m_s(self, at_s: np.ndarray) -> float:
        speeds = np.interp(at_s, self.stamps, lengths(self.smooth.slope))
        return max(quantile(speeds[speeds > _SLOWEST_M_S / 2], 0.4), _SLOWEST_M_S)

    def touch(self, at_s: float, approach_seen: bool = True, pushes: bool = False) -> Touch:
        """Position and velocity from the last centimetres up to at_s, or from the last corner.

        A marker that starts from rest against the box, or was hidden, has no approach; its first
        centimetres stand in for the velocity. So they do if it came round a corner, and `pushes`.
        """
        stop = self.rows(-np.inf, at_s + 1e-6).stop
        away_m = lengths(self.smooth.value - self.smooth.value[stop - 1])
        far = np.flatnonzero(away_m > _APPROACH_M)
        start = int(far[far < stop].max(initial=0)) if approach_seen else stop - 1
        start = stop - self._straight_rows(self.smooth.value[start:stop][::-1])
        # A wait before the approach would drag the line towards it.
        start += int(np.argmax(away_m[start:stop] < away_m[start] - 2 * self.noise_m))
        after = int(far[far >= stop].min(initial=len(away_m) - 1)) + 1
        after = stop - 1 + self._straight_rows(self.smooth.value[stop - 1 : after])
        recent = max(self.rows(at_s - self._window_s, at_s).start, start)
        starts, stops = np.array([start, stop - 1, min(recent, stop - 1)]), [stop, after, stop]
        lines = self._fitter.through(np.full(3, at_s), starts, np.array(stops))
        approached = away_m[start] > 0.003 + 4 * self.noise_m
        came, went = lines.slope[:2]
        is_corner = came @ went < _CORNER_COS * lengths(came) * lengths(went)
        if pushes and approached and after < len(away_m) and is_corner:
            return Touch(self.at(np.array([at_s]))[0], went)
        return Touch(lines.value[2], lines.slope[0 if approached else 1])

    def stroke_end(self, origin: np.ndarray, by_s: float, to_s: float) -> np.ndarray:
        """Where the marker stopped going on along the line from origin to where it was at by_s."""
        stretch = self._stretch(np.array(by_s))
        from_s = max(by_s - self._window_s / 2, self._from_s[stretch])
        points = self.positions[self.rows(from_s, min(to_s, self._to_s[stretch]))]
        through = self.smooth.value[self.rows(by_s, by_s).start]
        slack_m = self._slack_m
        along_m, aside_m = _along_and_aside(points - through, through - origin)
        # Three rows only: a longer average would round off the turn into the retreat.
        along_m[1:-1] = (along_m[:-2] + along_m[1:-1] + along_m[2:]) / 3
        along_m -= 3 * np.maximum(aside_m - slack_m - _STRAIGHT_RAD * np.abs(along_m), 0)
        turned_back = along_m < np.maximum.accumulate(along_m) - 3 * slack_m
        along_m[np.maximum.accumulate(turned_back)] = -np.inf
        last = int(along_m.argmax())
        # A retreat that veers off forwards shows as a corner on the way there.
        ahead_m, bulge_m = _along_and_aside(points[: last + 1] - origin, points[last] - origin)
        bulge_m[ahead_m < 0] = 0  # the approach, which may have come from anywhere
        if bulge_m.max() > 1.5 * slack_m:
            return points[bulge_m.argmax()]
        return points[along_m >= along_m[last] - self.noise_m / 2 - 1e-9].mean(0)

    def _straight_rows(self, points: np.ndarray) -> int:
        """How many of the points come before the first corner, which counts too."""
        while True:
            aside_m = off_chord_m(points, points[0], points[-1])
            if aside_m.max() <= self._slack_m:
                return len(points)
            points = points[: aside_m.argmax() + 1]

    def _stretch(self, at_s: np.ndarray) -> np.ndarray:
        return np.maximum(self._from_s.searchsorted(at_s + 0.6 * self.period_s) - 1, 0)


def _along_and_aside(vectors: np.ndarray, line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    direction = line / max(lengths(line), 1e-9)
    along = vectors @ direction
    return along, lengths(vectors - along[:, None] * direction)
