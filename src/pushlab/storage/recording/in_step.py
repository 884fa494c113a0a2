"""Streams that were read one by one, put together again as they would have arrived."""

from __future__ import annotations

from typing import Callable, Iterator

import numpy as np

from pushlab.data import Tracks
from pushlab.motion.buffer import JUMP_S

Blocks = Iterator[np.ndarray]  # one stream's rows


def in_step(
    streams: dict[str, Blocks], count_jumps: Callable[[], dict[str, int]]
) -> Iterator[Tracks]:
    """Yield every row, in each stream's own order, in chunks that end at one stamp.

    Where a stream's clock jumps back, it waits for the others that have a jump to come. Knowing
    those takes a pass over the streams, so `count_jumps` is called only if there is any.
    """
    cursors = {name: _Cursor(blocks) for name, blocks in streams.items()}
    held = []
    while active := {name: each for name, each in cursors.items() if each.top_up()}:
        totals = count_jumps() if any(each.sees_jump for each in active.values()) else {}
        looping = {name: each for name, each in active.items() if each.jumps < totals.get(name, 0)}
        chunk, at_jump = _next_chunk(active, looping)
        held.append(chunk)
        # A run's end, the jump and what follows go together: that shows a stray stamp for one.
        if not at_jump or len(held) == 3:
            yield Tracks.join(held)
            held = []
    if held:
        yield Tracks.join(held)


def _next_chunk(active: dict[str, _Cursor], looping: dict[str, _Cursor]) -> tuple[Tracks, bool]:
    """Return it, and whether it ends or starts a run. `looping` have a jump to come."""
    ends_s = [each.last_but_one_s() for each in looping.values() if each.ahead]
    if looping and not ends_s:
        return Tracks(**{name: each.jump() for name, each in looping.items()}), True
    until_s = min(each.reach_s() for each in active.values())
    if looping and all(each.sees_jump for each in looping.values()) and max(ends_s) <= until_s:
        # A stream that does not jump stops here too, as its later rows are for the next run.
        limits_s = {name: np.inf if name in looping else max(ends_s) for name in active}
        return Tracks(**{name: each.take(limits_s[name]) for name, each in active.items()}), True
    return Tracks(**{name: each.take(until_s) for name, each in active.items()}), False


def jumps_in(blocks: Blocks) -> int:
    cursor = _Cursor(blocks)
    while cursor.top_up():
        if cursor.ahead:
            cursor.take(np.inf)
        else:
            cursor.jump()
    return cursor.jumps


class _Cursor:
    """One stream's next rows. Those `ahead` are in the present run of its clock."""

    def __init__(self, blocks: Blocks) -> None:
        self.jumps = 0
        self._blocks = blocks
        self._rows = next(blocks, np.empty((0, 1)))
        self._enough = len(self._rows)
        self._peak_s = -np.inf  # of the rows taken in this run
        self._peaks_s: np.ndarray  # the latest stamp so far, for each row ahead
        self._find_peaks()

    @property
    def ahead(self) -> int:
        return len(self._peaks_s)

    @property
    def sees_jump(self) -> bool:
        return self.ahead < len(self._rows)

    def top_up(self) -> bool:
        """Return whether any row is left."""
        if len(self._rows) < self._enough and (more := next(self._blocks, None)) is not None:
            self._rows = np.concatenate([self._rows, more])
            self._find_peaks()
        return bool(len(self._rows))

    def reach_s(self) -> float:
        """Up to which stamp the present run is in hand."""
        return np.inf if self.sees_jump else self._peaks_s[-1]

    def last_but_one_s(self) -> float:
        """Where the run ends, since its last stamp may be a lone one from the far future."""
        return self._peaks_s[-2] if self.ahead > 1 else self._peak_s

    def take(self, until_s: float) -> np.ndarray:
        count = self._peaks_s.searchsorted(until_s, "right")
        self._peak_s = self._peaks_s[count - 1] if count else self._peak_s
        taken, self._rows = self._rows[:count], self._rows[count:]
        self._peaks_s = self._peaks_s[count:]
        return taken

    def jump(self) -> np.ndarray:
        """Start the next run, and take its first row."""
        self.jumps, self._peak_s = self.jumps + 1, -np.inf
        self._find_peaks()
        return self.take(self._rows[0, 0])

    def _find_peaks(self) -> None:
        stamps_s = self._rows[:, 0]
        peaks_s = np.maximum(np.maximum.accumulate(stamps_s), self._peak_s)
        jumps = np.flatnonzero(stamps_s < peaks_s - JUMP_S)
        self._peaks_s = peaks_s[: jumps[0]] if len(jumps) else peaks_s
