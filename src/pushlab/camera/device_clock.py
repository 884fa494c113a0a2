"""A Kinect's 32-bit ticks -> host time, free of the jitter with which images arrive."""

from __future__ import annotations

TICKS_PER_S = 60_000_000
_WRAP = 2**32  # every 71.6 s
_MAX_DRIFT = 2e-4  # of one crystal against another, with room to spare
_MAX_DELAY_S = 0.5


class DeviceClock:
    """The quickest arrival so far ties the clocks together. Colour and depth share one."""

    def __init__(self) -> None:
        self._last: tuple[int, float] | None = None

    def stamp_s(self, ticks: int, arrived_s: float) -> float:
        stamp_s = arrived_s
        if self._last is not None:
            last_ticks, last_s = self._last
            step = (ticks - last_ticks + _WRAP // 2) % _WRAP - _WRAP // 2
            expected_s = last_s + step / TICKS_PER_S * (1 + _MAX_DRIFT)
            if 0 < arrived_s - expected_s < _MAX_DELAY_S:
                stamp_s = expected_s
        self._last = ticks, stamp_s
        return stamp_s
