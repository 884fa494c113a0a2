"""The tracks of a data set's pushes, read from its recordings when they are wanted."""

from __future__ import annotations

from typing import Iterator, Sequence

import numpy as np

from pushlab.data import Table, join_with_blanks, push_rows, select_rows
from pushlab.motion.push_tracks import push_tracks
from pushlab.storage.recording.streaming import trial_chunks
from pushlab.storage.sources import Part


def read_tracks(parts: Sequence[Part], pushes: Sequence[int] | np.ndarray) -> Table:
    """Of the pushes with these numbers in the data set. Those of CSV tables have no rows."""
    return join_with_blanks(table for part in parts for table in _tables(part, pushes))


def _tables(part: Part, pushes: Sequence[int] | np.ndarray) -> Iterator[Table]:
    recording = part.recording
    if recording is None or not part.pushes:
        return
    rows = push_rows(select_rows(part.pushes, np.isin(part.pushes["push"], pushes)))
    if not rows:
        return
    for number, (trial, chunks) in enumerate(zip(recording.trials, trial_chunks(recording))):
        if own := [row for row in rows if row.trial == number]:
            yield from push_tracks(chunks, own, trial.rig, recording.settings).values()
