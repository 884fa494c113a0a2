"""One trial of someone else's, read to its end and waiting on disk."""

from __future__ import annotations

import functools
import hashlib
from typing import Iterator, NamedTuple

import numpy as np

from pushlab.data import Tracks
from pushlab.motion.buffer import JUMP_S
from pushlab.storage.recording.in_step import in_step, jumps_in
from pushlab.storage.spool import Spool


class Log(NamedTuple):
    streams: dict[str, Spool]  # by their names in Tracks
    frame_id: str

    def chunks(self) -> Iterator[Tracks]:
        """The rows as they would have arrived live."""
        jumps = functools.lru_cache(lambda: {n: jumps_in(b) for n, b in self._blocks().items()})
        return in_step(self._blocks(), jumps)

    def digest(self) -> bytes:
        digest = hashlib.sha256()
        for name in ("object", "marker"):
            for rows in self.streams[name].blocks() if name in self.streams else ():
                digest.update(rows.tobytes())
        return digest.digest()

    def _blocks(self) -> dict[str, Iterator[np.ndarray]]:
        return {name: _in_time_order(rows) for name, rows in self.streams.items()}


def _in_time_order(spool: Spool) -> Iterator[np.ndarray]:
    """Sampling takes a long step back for a loop. Sort rows that are merely out of order."""
    first_s, previous_s, peak_s = np.nan, -np.inf, -np.inf
    behind = again = back_steps = 0
    for rows in spool.blocks():
        stamps = rows[:, 0]
        first_s = stamps[0] if np.isnan(first_s) else first_s
        peaks_s = np.maximum(np.maximum.accumulate(stamps), peak_s)
        late = stamps < peaks_s - JUMP_S
        behind += late.sum()
        again += (late & (stamps >= first_s)).sum()
        back_steps += (np.diff(stamps, prepend=previous_s) < 0).sum()
        previous_s, peak_s = stamps[-1], peaks_s[-1]
    runs_again = again >= 3 and back_steps < spool.count / 4
    return spool.sorted_blocks() if behind and not runs_again else spool.blocks()
