"""Pair colour with depth by stamp, one to one, as soon as the second of a pair arrives.

message_filters' ApproximateTimeSynchronizer needs ROS, and bags must pair as live topics do.
"""

from __future__ import annotations

import statistics
from collections import Counter, deque
from typing import Generic, TypeVar

Item = TypeVar("Item")

MAX_GAP_S = 0.04  # 4 mm of a brisk push
_MAX_WAIT_S = 1.0
_MAX_WAITING = 64
_JUMP_BACK_S = 0.2
# In frame periods. The nearest image is within half of one; the overlap keeps jitter from
# switching partners, and favours the order in which depth does not have to wait.
_DEPTH_LEAD, _DEPTH_LAG = 0.5, 0.63


class _Stream(Generic[Item]):
    def __init__(self, name: str) -> None:
        self.name = name
        self.waiting: deque[tuple[float, Item]] = deque()
        self.intervals_s: deque[float] = deque(maxlen=7)
        self.last_s: float | None = None

    @property
    def period_s(self) -> float:
        return statistics.median_low(self.intervals_s or [1 / 30])


class Pairer(Generic[Item]):
    """Memory is bounded, and a jump back in time starts afresh."""

    def __init__(self) -> None:
        self._color: _Stream[Item] = _Stream("colour")
        self._depth: _Stream[Item] = _Stream("depth")
        self._offsets_s: deque[float] = deque(maxlen=30)
        self.skipped: Counter[str] = Counter()

    @property
    def offset_s(self) -> float | None:
        """How far depth's stamps are ahead of those of colour arriving at the same time."""
        return statistics.median(self._offsets_s) if self._offsets_s else None

    def add(self, is_color: bool, stamp_s: float, item: Item) -> list[tuple[Item, Item]]:
        """Return the (colour, depth) pairs that this image completes."""
        own, other = (self._color, self._depth) if is_color else (self._depth, self._color)
        if own.last_s is not None:
            if stamp_s > own.last_s:
                own.intervals_s.append(stamp_s - own.last_s)
            elif stamp_s > own.last_s - _JUMP_BACK_S:
                self.skipped[f"{own.name} with a repeated or older stamp"] += 1
                return []
            else:
                own.waiting.clear()
                other.waiting = deque(w for w in other.waiting if w[0] < stamp_s + _JUMP_BACK_S)
        own.last_s = stamp_s
        own.waiting.append((stamp_s, item))
        while stamp_s - own.waiting[0][0] > _MAX_WAIT_S or len(own.waiting) > _MAX_WAITING:
            self._drop(own)
        if other.last_s is not None and not is_color:
            self._offsets_s.append(stamp_s - other.last_s)
        return self._pairs()

    def _pairs(self) -> list[tuple[Item, Item]]:
        color, depth, pairs = self._color.waiting, self._depth.waiting, []
        while color and depth:
            period_s = min(self._color.period_s, self._depth.period_s)
            lag_s = depth[0][0] - color[0][0]
            if lag_s > min(_DEPTH_LAG * period_s, MAX_GAP_S):
                self._drop(self._color)
            elif -lag_s > min(_DEPTH_LEAD * period_s, MAX_GAP_S):
                self._drop(self._depth)
            else:
                pairs.append((color.popleft()[1], depth.popleft()[1]))
        return pairs

    def _drop(self, stream: _Stream[Item]) -> None:
        stream.waiting.popleft()
        self.skipped[f"{stream.name} without a partner"] += 1
