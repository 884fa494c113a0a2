"""Whether a goal is still worth trying for, and how near to it."""

from __future__ import annotations

import math

from pushlab.errors import Unreachable

SURE_SHARE = 0.4  # of the tolerance is aimed for, which leaves the rest for the tracker's error

_MOST_FINISHING = 3  # strokes that may be spent on that, once the object is within the tolerance
_MOST_FRUITLESS = 15  # strokes in a row; freeing the object from a corner takes several
_RUT = 5  # every so many of those, something else is tried
_GAIN_SHARE = 0.02  # of the least that has ever remained
_SETBACK_M, _MOST_SETBACKS = 0.5, 5  # after a knock, progress counts from where that left it
_MOST_IDLE_S = 60.0  # for a person to take up the marker, and bring it round
_IDLE_M = 2.0  # or the time that a slow marker needs for this way
_MOST_BLOCKED_S = 1.5  # a passing hand, or a glitch, is gone by then


class Progress:
    def __init__(self, now_s: float, speed_m_s: float) -> None:
        self._strokes = self._fruitless = self._finishing = self._setbacks = 0
        self._least_m, self._stroked_s, self._free_s = math.inf, now_s, now_s
        self._most_idle_s = max(_MOST_IDLE_S, _IDLE_M / speed_m_s)

    @property
    def enough_share(self) -> float:
        """Of the tolerance. An object that starts within it is left alone."""
        return SURE_SHARE if self._strokes and self._finishing <= _MOST_FINISHING else 1.0

    @property
    def is_in_a_rut(self) -> bool:
        return self._fruitless % _RUT == _RUT - 1

    def after_stroke(self, remaining_m: float | None, share: float, now_s: float) -> None:
        """`remaining_m` is None if the stroke was not meant to get nearer."""
        self._stroked_s = now_s
        self._strokes += 1
        if remaining_m is None:
            return
        self._finishing += share <= 1
        self._fruitless += 1
        is_setback = remaining_m > self._least_m + _SETBACK_M and self._setbacks < _MOST_SETBACKS
        self._setbacks += is_setback
        if is_setback or remaining_m < (1 - _GAIN_SHARE) * self._least_m:
            self._least_m, self._fruitless = remaining_m, 0

    def is_long_blocked(self, now_s: float) -> bool:
        return now_s - self._free_s > _MOST_BLOCKED_S

    def check(self, now_s: float) -> None:
        """For a step at which nothing blocks the way."""
        self._free_s = now_s
        if self._fruitless >= _MOST_FRUITLESS:
            raise Unreachable(
                f"{self._fruitless} pushes brought the object no nearer; check that it slides, "
                "that the marker has room round the goal, and that the tolerance is above the noise"
            )
        if now_s - self._stroked_s > self._most_idle_s:
            raise Unreachable(
                f"no push was made in {self._most_idle_s:.0f} s; check that the marker follows "
                "the target, and that the object lies still"
            )
