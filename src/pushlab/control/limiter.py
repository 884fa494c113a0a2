"""The last word on every target: inside the area, under the speed cap, and never a jump."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from pushlab.errors import PushlabError

MAX_STEP_PERIODS = 1.5  # after a stall, the target does not make up for lost time
EDGE_M = 0.001  # a tool that stopped on the area's edge may seem this far outside

_CAP_SHARE = 0.999  # rounding, in a change of frame or of a stamp, must not exceed the cap


class Limiter:
    """Places are (3,), in the table's frame. It trusts neither the wishes nor the pace of calls."""

    def __init__(self, area_m: Sequence[float] | None, speed_m_s: float, period_s: float) -> None:
        x0, y0, x1, y1 = area_m or (-np.inf, -np.inf, np.inf, np.inf)
        self._low, self._high = np.array([x0, y0, -np.inf]), np.array([x1, y1, np.inf])
        self._speed_m_s, self._period_s = _CAP_SHARE * speed_m_s, period_s
        self.target: np.ndarray | None = None  # the last that was sent
        self._sent_s = -np.inf

    def take_over(self, tip: np.ndarray, now_s: float) -> np.ndarray | None:
        """A goal's first target, which is where the tool is.

        None while that is still too far from the last goal's target for the time since.
        """
        start = self.start_of(tip)
        self._sent_s = min(self._sent_s, now_s)  # the clock may have jumped back
        way_m = 0.0 if self.target is None else np.linalg.norm(start - self.target)
        if way_m > self._speed_m_s * (now_s - self._sent_s):
            return None
        self.target, self._sent_s = start, now_s
        return start

    def towards(self, wish: np.ndarray | None, now_s: float) -> np.ndarray:
        """The next target. With no wish, or one that is no place, it holds still."""
        assert self.target is not None
        elapsed_s = np.clip(now_s - self._sent_s, 0, MAX_STEP_PERIODS * self._period_s)
        self._sent_s = now_s
        if wish is not None and np.isfinite(wish).all():
            way = self.inside(wish) - self.target
            share = self._speed_m_s * elapsed_s / max(float(np.linalg.norm(way)), 1e-12)
            self.target = self.inside(self.target + min(share, 1) * way)
        return self.target

    def start_of(self, tip: np.ndarray) -> np.ndarray:
        start = self.inside(tip)
        if np.linalg.norm(start - tip) > EDGE_M:
            raise PushlabError(
                f"the marker is outside the area, at x = {tip[0]:.3f} and y = {tip[1]:.3f} m; "
                "move it inside, and send the goal again"
            )
        return start

    def inside(self, places: np.ndarray) -> np.ndarray:
        return places.clip(self._low, self._high)
