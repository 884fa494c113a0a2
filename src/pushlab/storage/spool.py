"""Stamped rows that wait in a temporary file, so that a log of any length fits in memory."""

from __future__ import annotations

import tempfile
from typing import Iterable, Iterator, NamedTuple

import numpy as np

_IN_MEMORY_BYTES = 1 << 18
_SORTED_ROWS = 1 << 16  # at a time


class _Block(NamedTuple):
    position: int
    rows: int
    first_s: float  # its earliest and latest stamps
    last_s: float


class Spool:
    """Float rows whose first column is a stamp, in the order in which they were added."""

    def __init__(self, width: int, blocks: Iterable[np.ndarray] = ()) -> None:
        self.width, self.count = width, 0
        self.first_s, self.last_s = np.inf, -np.inf
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._blocks: list[_Block] = []
        for rows in blocks:
            self.append(rows)

    def __del__(self) -> None:
        self._file.close()

    def append(self, rows: np.ndarray) -> None:
        if not len(rows):
            return
        block = _Block(self._file.seek(0, 2), len(rows), rows[:, 0].min(), rows[:, 0].max())
        self._file.write(rows.astype(float, copy=False).tobytes())
        self._blocks.append(block)
        self.count += len(rows)
        self.first_s, self.last_s = min(self.first_s, block.first_s), max(self.last_s, block.last_s)

    def blocks(self) -> Iterator[np.ndarray]:
        return map(self._read, self._blocks)

    def sorted_blocks(self) -> Iterator[np.ndarray]:
        edges_s = np.linspace(self.first_s, self.last_s, self.count // _SORTED_ROWS + 2)
        return map(self.between, edges_s[:-1], [*edges_s[1:-1], np.inf])

    def between(self, from_s: float, to_s: float) -> np.ndarray:
        """The rows stamped in [from_s, to_s), sorted."""
        blocks = map(self._read, self._overlapping(from_s, to_s))
        return self._sorted(rows[(rows[:, 0] >= from_s) & (rows[:, 0] < to_s)] for rows in blocks)

    def around(self, from_s: float, to_s: float) -> np.ndarray:
        """Sorted rows that reach beyond both instants, as far as there are any."""
        from_s = max((each.last_s for each in self._blocks if each.last_s < from_s), default=from_s)
        to_s = min((each.first_s for each in self._blocks if each.first_s > to_s), default=to_s)
        return self._sorted(map(self._read, self._overlapping(from_s, to_s)))

    def _overlapping(self, from_s: float, to_s: float) -> list[_Block]:
        return [each for each in self._blocks if each.last_s >= from_s and each.first_s <= to_s]

    def _read(self, block: _Block) -> np.ndarray:
        self._file.seek(block.position)
        return np.frombuffer(self._file.read(8 * self.width * block.rows)).reshape(-1, self.width)

    def _sorted(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        rows = np.concatenate([np.empty((0, self.width)), *blocks])
        return rows[np.argsort(rows[:, 0], kind="stable")]
