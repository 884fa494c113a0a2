"""How the box moves during one episode: its velocities, and when it is at rest."""

from __future__ import annotations

import numpy as np

from pushlab.geometry import turns_rad
from pushlab.motion import series
from pushlab.motion.rules import Rules
from pushlab.motion.series import LineFitter, Lines, lengths, quantile

_LONGEST_WINDOW_S = 0.7
_NOISE_MULTIPLE = 2.0  # of the whole velocity's RMS error: about five sigmas of one component
_LEAST_TRAVEL_M = 0.001
_MOST_WANDER_M = 0.002  # more is a hand, still putting the box down


class BoxMotion:
    """Poses in the table's frame, free of symmetry flips, with stamps from the episode's start.

    A pose's `state` is its position and its accumulated turn times the radius of gyration. That
    makes all six numbers lengths, so one line fit gives both velocities, and one norm says how
    far the box's surface moved. No quaternion's sign or angle's wrap is left in it.
    """

    def __init__(
        self,
        stamps: np.ndarray,
        positions: np.ndarray,
        rotations: np.ndarray,
        rules: Rules,
        speed_m_s: float,
        first_touch: int,
    ) -> None:
        self.stamps, self.positions, self.rotations = stamps, positions, rotations
        self.radius_m = rules.shape.gyration_m
        self.state = np.concatenate([positions, self.radius_m * _turned_rad(rotations)], 1)
        steps_s = stamps[1:] - stamps[:-1]
        self.period_s = quantile(steps_s)
        self.noise_m = series.noise_of(stamps, self.state)
        self.window_s = rules.sampling.window_s or series.suited_window_s(
            self.period_s, self.noise_m, speed_m_s, _LONGEST_WINDOW_S
        )
        # Rows may come in clumps, as when most of a tag's poses were dropped.
        self.window_s = max(self.window_s, 3 * quantile(steps_s, 0.7))
        self.holes = steps_s > series.hole_s(self.period_s, rules.sampling.max_gap_s)
        breaks = self.holes | series.jumps(steps_s / self.period_s, self.state, self.noise_m)
        # Rows [start, stop) round each row are unbroken, and no velocity looks beyond them.
        edges = np.concatenate([[0], np.flatnonzero(breaks) + 1, [len(stamps)]])
        stretch = np.concatenate([[0], breaks.cumsum()])
        self.start, self.stop = edges[stretch], edges[stretch + 1]
        self._fitter = LineFitter(stamps, self.state)
        self._min_speed_m_s = rules.sampling.min_speed_m_s
        self.centered = self.fitted(np.arange(len(stamps)), 0, len(stamps))
        self.known = self.is_sound(self.centered)
        least_m = _LEAST_TRAVEL_M + 1.5 * self.noise_m + 5 * self._wander_m(first_touch)
        self.moving = self._travelling(self.known & self.is_moving(self.centered), least_m)

    def fitted(self, rows: np.ndarray, start: int, stop: int) -> Lines:
        """Lines through the state at some rows, from windows that stay within [start, stop)."""
        from_s = self.stamps[np.maximum(self.start[rows], start)]
        to_s = self.stamps[np.minimum(self.stop[rows], stop) - 1]
        return self._fitter.around(self.stamps[rows], self.window_s, from_s, to_s)

    def differences(self, rows: np.ndarray) -> Lines:
        """Lines through each row and the one before it."""
        start = np.maximum(rows - 1, self.start[rows])
        return self._fitter.through(self.stamps[rows], start, rows + 1)

    def is_sound(self, lines: Lines) -> np.ndarray:
        """Whether a window has enough rows, far enough apart: stamps come in bursts."""
        return (lines.rows >= 3) & (lines.spread_s > 0.25 * min(self.window_s, series.MIN_WINDOW_S))

    def is_moving(self, lines: Lines) -> np.ndarray:
        speed_m_s = lengths(lines.slope)
        above_noise = speed_m_s * lines.spread_s > _NOISE_MULTIPLE * self.noise_m
        return above_noise & (speed_m_s > self._min_speed_m_s)

    def sharpened(self, start: int, stop: int) -> tuple[int, int]:
        """The last row at rest before moving rows [start, stop), and the first after them.

        A window sees motion before it begins and after it ends, so fit the corners themselves.
        """
        reach = int(self.window_s / self.period_s) + 1
        middle = (start + stop) // 2
        low = max(start - reach, self.start[start])
        rows = slice(low, min(start + reach, self.stop[start], max(middle, start + 2) + 1))
        onset = low + series.knee(self.stamps[rows], self.state[rows])
        high = min(stop + reach, self.stop[stop - 1])
        rows = slice(max(stop - reach, self.start[stop - 1], min(middle, stop - 3), onset), high)
        return onset, high - 1 - series.knee(-self.stamps[rows][::-1], self.state[rows][::-1])

    def _wander_m(self, first_touch: int) -> float:
        """A tracker that filters has errors that last, and that look like slow motion."""
        untouched = self.state[self.start[first_touch] : first_touch]
        if len(untouched) < 8:
            return 0.0
        scatter_m = quantile(lengths(untouched - untouched.mean(0)), 0.65)
        return min(max(scatter_m**2 - 2 * self.noise_m**2, 0) ** 0.5, _MOST_WANDER_M)

    def _travelling(self, moving: np.ndarray, least_m: float) -> np.ndarray:
        """Join runs that noise split, and drop those that took the box nowhere."""
        for start, stop in series.runs(~moving):
            if start and stop < self.stop[start - 1]:
                moving[start:stop] = self.stamps[stop] - self.stamps[start] < self.window_s / 2
        for start, stop in series.runs(moving):
            path = self.centered.value[start:stop]
            # One step more, for a run that is only a frame or two long.
            step_m = lengths(self.centered.slope[start]) * self.period_s
            moving[start:stop] = lengths(path - path[0]).max() + step_m > least_m
        return moving


def _turned_rad(rotations: np.ndarray) -> np.ndarray:
    """The running sum of the rotation vectors from each pose to the next, in the fixed frame."""
    return np.concatenate([np.zeros((1, 3)), turns_rad(rotations).cumsum(0)])
