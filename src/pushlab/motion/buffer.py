"""The recent past of each stream in time order, and what happens when time jumps back."""

from __future__ import annotations

import numpy as np

from pushlab.data import Tracks

JUMP_S = 1.0  # a longer step back is a new run of the clock; a shorter one is sorted

_LONG_AGO_S = -1e15
_UNMATCHED_S = 10.0


class _Stream:
    """One stream's rows from the present run of the clock, and those of later runs, queued."""

    def __init__(self, empty: np.ndarray) -> None:
        self._sorted = empty
        self.clear()

    def clear(self) -> None:
        self._sorted = self._sorted[:0].copy()
        self._arrived: list[np.ndarray] = []
        self.queued: list[list[np.ndarray]] = []
        self.latest_s = -np.inf  # in the present run
        self._peak_s = -np.inf  # in the newest run

    def add(self, rows: np.ndarray) -> None:
        peaks_s = np.maximum(np.maximum.accumulate(rows[:, 0]), self._peak_s)
        while len(jumps := np.flatnonzero(rows[:, 0] < peaks_s - JUMP_S)):
            self._extend(rows[: jumps[0]], peaks_s[jumps[0]])
            self.queued.append([])
            rows = rows[jumps[0] :]
            peaks_s = np.maximum.accumulate(rows[:, 0])
        self._extend(rows, peaks_s[-1])

    def _extend(self, rows: np.ndarray, peak_s: float) -> None:
        (self.queued[-1] if self.queued else self._arrived).append(rows)
        self._peak_s = peak_s
        if not self.queued:
            self.latest_s = peak_s

    def rows(self) -> np.ndarray:
        if self._arrived:
            parts = [part for part in (self._sorted, *self._arrived) if len(part)]
            rows = parts[0] if len(parts) == 1 else np.concatenate([self._sorted, *self._arrived])
            self._sorted, self._arrived = _in_order(rows), []
        return self._sorted

    def inherit(self, rows: np.ndarray) -> None:
        """Let rows from an earlier run hold from before any stamp of this one."""
        self._arrived.append(np.insert(rows[:, 1:], 0, _LONG_AGO_S, axis=1))

    def forget(self, before_s: float, keep: int = 0) -> None:
        rows = self.rows()
        # A copy, so that a few rows do not keep a caller's whole recording alive.
        self._sorted = rows[max(rows[:, 0].searchsorted(before_s) - keep, 0) :].copy()

    def forget_unmatched(self, now_s: float) -> None:
        """Bound a stream that runs on while box and marker are silent, or on a later clock."""
        rows = self.rows()
        if len(rows) and rows[-1, 0] > now_s + _UNMATCHED_S:
            stamps = rows[:, 0]
            self._sorted = rows[(stamps < now_s + JUMP_S) | (stamps > stamps[-1] - _UNMATCHED_S)]

    def merge_run(self) -> None:
        self._arrived += self.queued.pop(0)

    def next_run(self, carry_from_s: float) -> None:
        self.forget(np.inf if self.queued else carry_from_s)
        self._arrived = self.queued.pop(0) if self.queued else []
        rows = self.rows()
        self.latest_s = rows[-1, 0] if len(rows) else -np.inf
        if not self.queued:
            self._peak_s = self.latest_s


class TrackBuffer:
    """Takes rows in any chunks and in nearly any order, and gives them back sorted."""

    def __init__(self) -> None:
        self._streams = {name: _Stream(rows) for name, rows in Tracks().streams().items()}
        self._clocks = [self._streams["object"], self._streams["marker"]]

    def add(self, streams: dict[str, np.ndarray]) -> None:
        for name, rows in streams.items():
            if len(rows):
                self._streams[name].add(rows)
        if not self.has_jumped():
            for stream in self._streams.values():
                while stream.queued and _has_waited(stream):
                    stream.merge_run()  # force or depth alone jumped, which ends no push

    def tracks(self) -> Tracks:
        return Tracks(**{name: stream.rows() for name, stream in self._streams.items()})

    def now_s(self) -> float:
        return max(clock.latest_s for clock in self._clocks)

    def forget(self, before_s: float) -> None:
        for name, stream in self._streams.items():
            stream.forget(before_s, keep=name == "table")
            stream.forget_unmatched(self.now_s())

    def has_jumped(self) -> bool:
        return any(clock.queued for clock in self._clocks)

    def run_is_over(self) -> bool:
        """Whether every stream has jumped too, or the others have had time to."""
        active = [each for each in self._streams.values() if each.latest_s > -np.inf]
        return self.has_jumped() and (
            all(each.queued for each in active) or any(map(_has_waited, self._clocks))
        )

    def next_run(self) -> None:
        """Drop the present run. A stream that did not jump keeps the rows that nothing matched."""
        jumped = [clock.rows() for clock in self._clocks if clock.queued]
        # The last row but one, since the last may be a lone stamp from the far future.
        carry_from_s = max((rows[-2:][0, 0] for rows in jumped if len(rows)), default=np.inf)
        plane = self.tracks().table[-1:]
        for stream in self._streams.values():
            stream.next_run(carry_from_s)
        self._streams["table"].inherit(plane)

    def clear(self) -> None:
        plane = self.tracks().table[-1:]
        for stream in self._streams.values():
            stream.clear()
        self._streams["table"].inherit(plane)


def _has_waited(stream: _Stream) -> bool:
    if len(stream.queued) != 1:
        return len(stream.queued) > 1
    parts = stream.queued[0]
    return len(parts) > 1000 or parts[-1][-1, 0] - parts[0][0, 0] > JUMP_S


def _in_order(rows: np.ndarray) -> np.ndarray:
    """Sort by stamp, keeping one row of each: the same one in whatever order they came."""
    if (rows[1:, 0] > rows[:-1, 0]).all():
        return rows
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    return rows[np.append(True, rows[1:, 0] > rows[:-1, 0])]
