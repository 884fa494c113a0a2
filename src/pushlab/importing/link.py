"""One transform of a tf tree, over time."""

from __future__ import annotations

from typing import Iterator, Union

import numpy as np

from pushlab.motion.buffer import JUMP_S
from pushlab.motion.series import lengths, quantile
from pushlab.storage.spool import Spool

_HOLD_S = 0.05  # how far a moving transform's first and last values reach
_MAX_GAP_S = 0.5
_KEPT_S = 10.0


class RecentRows:
    """What a Spool is for a bag, for a live stream: its last few seconds."""

    def __init__(self) -> None:
        self._rows = np.empty((0, 8))
        self.last_s = -np.inf

    def append(self, rows: np.ndarray) -> None:
        rows = np.concatenate([self._rows, rows])
        newest_s = rows[-1, 0]  # later stamps than this are from before the clock jumped back
        rows = rows[(rows[:, 0] > newest_s - _KEPT_S) & (rows[:, 0] < newest_s + JUMP_S)]
        self._rows = rows[np.argsort(rows[:, 0], kind="stable")]
        self.last_s = self._rows[-1, 0]

    def blocks(self) -> Iterator[np.ndarray]:
        yield self._rows

    def around(self, from_s: float, to_s: float) -> np.ndarray:
        start, stop = self._rows[:, 0].searchsorted([from_s - JUMP_S, to_s + JUMP_S])
        return self._rows[max(start - 2, 0) : stop + 2]


RowStore = Union[Spool, RecentRows]


class Link:
    """A child frame's poses in its parent. One that never changes holds for all time."""

    def __init__(self, child: str, parent: str, rows: RowStore) -> None:
        self.child, self.parent, self.rows = child, parent, rows
        self.count = 0
        self.is_sent = False  # again and again on /tf, and not once on /tf_static
        self.moves = False
        self._first_pose = np.empty(0)

    def add(self, rows: np.ndarray, is_static: bool) -> None:
        if is_static:
            self._first_pose = rows[-1, 1:]
            self.count = max(self.count, 1)
            return
        if not self.is_sent:
            self._first_pose, self.is_sent = rows[0, 1:].copy(), True
        self.moves = self.moves or bool((rows[:, 1:] != self._first_pose).any())
        self.count += len(rows)
        self.rows.append(rows)

    def at(self, stamps_s: np.ndarray) -> np.ndarray:
        """Positions and quaternions, NaN in a hole; a single one if it does not move."""
        if not (self.moves and len(stamps_s)):
            return self._first_pose
        rows = self.rows.around(stamps_s.min(), stamps_s.max())
        rows = rows[np.append(True, np.diff(rows[:, 0]) > 0)]
        after = rows[:, 0].searchsorted(stamps_s).clip(max=len(rows) - 1)
        early, late = rows[np.maximum(after - 1, 0)], rows[after]
        span_s = late[:, 0] - early[:, 0]
        shares = ((stamps_s - early[:, 0]) / np.maximum(span_s, 1e-9)).clip(0, 1)
        poses = _blended(early[:, 1:], late[:, 1:], shares[:, None])
        near = np.minimum(np.abs(stamps_s - early[:, 0]), np.abs(stamps_s - late[:, 0])) <= _HOLD_S
        longest_s = max(_MAX_GAP_S, 2 * quantile(np.diff(rows[:, 0])))
        spanned = (early[:, 0] <= stamps_s) & (stamps_s <= late[:, 0]) & (span_s <= longest_s)
        poses[~(near | spanned)] = np.nan
        return poses


def _blended(early: np.ndarray, late: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Positions along a line, and quaternions along the shorter arc, but not of unit length."""
    start, end = (each[:, 3:] / lengths(each[:, 3:])[:, None] for each in (early, late))
    cosine = (start * end).sum(1, keepdims=True)
    arc = np.maximum(np.arccos(np.abs(cosine).clip(max=1)), 1e-6)
    quats = start * np.sin(arc * (1 - shares)) + end * np.copysign(np.sin(arc * shares), cosine)
    # Weighted so, a row asked for at its own stamp comes back exactly, and repeats stay repeats.
    positions = np.where(shares < 1, early[:, :3] + (late - early)[:, :3] * shares, late[:, :3])
    return np.hstack([positions, quats])
