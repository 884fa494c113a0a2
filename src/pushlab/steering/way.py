"""A way for the marker, and how fast it may take each part."""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import kernel
from pushlab.steering.clearance import length

_SPACING_M = 0.002
_BEND_M = 0.01  # a corner is rounded over this much on either side
_LOOK_AHEAD_M = 0.02  # beyond the last step's reach; further on, the way may pass close by again


class Way:
    """`braking_m_s2` also bounds the acceleration in bends. The way ends at rest."""

    def __init__(
        self, corners: np.ndarray, speeds_m_s: np.ndarray, braking_m_s2: float, period_s: float
    ) -> None:
        """`speeds_m_s` is the most on each leg."""
        self.corners, self._period_s = corners, period_s
        self._corners_m = np.append(0, abs(np.diff(corners)).cumsum())
        self._along_m = np.linspace(
            0, self._corners_m[-1], 2 + int(self._corners_m[-1] / _SPACING_M)
        )
        self._points = np.interp(self._along_m, self._corners_m, corners)
        legs = self._corners_m[1:-1].searchsorted(self._along_m)
        self._times_s = _times_s(self._points, speeds_m_s[legs], braking_m_s2)
        self._reach_m = speeds_m_s.max() * period_s + _LOOK_AHEAD_M
        self._done_m = self.miss_m = 0.0  # the second is how far beside it the marker is

    @property
    def left_m(self) -> float:
        return float(self._corners_m[-1] - self._done_m)

    @property
    def corners_ahead(self) -> np.ndarray:
        return self.corners[1 + self._corners_m[1:-1].searchsorted(self._done_m, "right") :]

    def advance(self, place: complex) -> None:
        """To where the marker is nearest."""
        first, last = self._along_m.searchsorted(
            [self._done_m, self._done_m + self._reach_m], "right"
        )
        first = min(first, len(self._points) - 1) - 1
        starts, legs = self._points[first:last][:-1], np.diff(self._points[first:last])
        shares = (((place - starts) * legs.conjugate()).real / (abs(legs) ** 2 + 1e-30)).clip(0, 1)
        misses_m = abs(starts + shares * legs - place)
        leg = misses_m.argmin()
        along_m = self._along_m[first + leg] + shares[leg] * self._along_m[1]
        self._done_m, self.miss_m = max(self._done_m, float(along_m)), float(misses_m[leg])

    def coming(self, steps: int) -> np.ndarray:
        """Where the marker should be after each of the next steps."""
        now_s = np.interp(self._done_m, self._along_m, self._times_s)
        return np.interp(
            now_s + self._period_s * np.arange(1, steps + 1), self._times_s, self._points
        )


@kernel
def _times_s(points: np.ndarray, most_m_s: np.ndarray, braking_m_s2: float) -> np.ndarray:
    """When each of some evenly spaced points is reached."""
    last, spacing_m = len(points) - 1, max(length(points[1] - points[0]), 1e-9)
    speeds_m_s, wide = np.zeros(last + 1), int(_BEND_M / _SPACING_M)
    for point in range(last - 1, -1, -1):
        before = points[point] - points[max(point - wide, 0)]
        turn = (points[min(point + wide, last)] - points[point]) * before.conjugate()
        radius_m = _BEND_M / max(abs(math.atan2(turn.imag, turn.real)), 1e-9)
        stopping_m2_s2 = speeds_m_s[point + 1] ** 2 + 2 * braking_m_s2 * spacing_m
        limit_m_s = math.sqrt(min(stopping_m2_s2, braking_m_s2 * radius_m))
        speeds_m_s[point] = min(most_m_s[point], limit_m_s)
    times_s = np.zeros(last + 1)
    times_s[1:] = np.cumsum(2 * spacing_m / (speeds_m_s[1:] + speeds_m_s[:-1]))
    return times_s
