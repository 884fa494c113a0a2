"""Whether a goal is still worth trying for."""

from __future__ import annotations

import math

from pushlab.errors import Unreachable

_MOST_FRUITLESS = 15  # strokes in a row; freeing the object from a corner takes several
_GAIN_SHARE = 0.02  # of the least that has ever remained
_MOST_IDLE_S = 60.0  # for a person to take up the marker, and bring it round
_IDLE_M = 2.0  # and the time that a slow marker needs for this way
_MOST_BLOCKED_S = 1.5  # a passing hand, or a glitch, is gone by then


class Progress:
    def __init__(self, now_s: float, speed_m_s: float) -> None:
        self.fruitless, self.has_pushed = 0, False
        self._least_m, self._stroked_s, self._planned_s = math.inf, now_s, now_s
        self._most_idle_s = max(_MOST_IDLE_S, _IDLE_M / speed_m_s)

    def after_stroke(self, remaining_m: float, now_s: float) -> None:
        self._stroked_s, self.fruitless, self.has_pushed = now_s, self.fruitless + 1, True
        if remaining_m < (1 - _GAIN_SHARE) * self._least_m or math.isinf(remaining_m):
            self._least_m, self.fruitless = remaining_m, 0

    def check(self, has_plan: bool, now_s: float) -> None:
        if has_plan:
            self._planned_s = now_s
        if now_s - self._planned_s > _MOST_BLOCKED_S:
            raise Unreachable(
                "no stroke is free of the obstacles and the area's edge; "
                "give the object and the marker more room"
            )
        if self.fruitless >= _MOST_FRUITLESS:
            raise Unreachable(
                f"{self.fruitless} pushes brought the object no nearer; check that it slides, "
                "that the marker has room round the goal, and that the tolerance is above the noise"
            )
        if now_s - self._stroked_s > self._most_idle_s:
            raise Unreachable(
                f"no push was made in {self._most_idle_s:.0f} s; check that the marker follows "
                "the target, and that the object lies still"
            )
