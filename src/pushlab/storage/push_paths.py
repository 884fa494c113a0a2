"""The paths of a recording's bent pushes, read from its tracks when they are first wanted."""

from __future__ import annotations

from collections import defaultdict
from typing import Iterator, Sequence

from pushlab.columns import PushRow
from pushlab.data import PushPath, push_rows
from pushlab.motion.paths import bent_paths, may_be_bent
from pushlab.storage.recording.streaming import trial_blocks, trial_chunks
from pushlab.storage.sources import Part
from pushlab.storage.spool import Spool


def read_paths(parts: Sequence[Part]) -> dict[int, PushPath]:
    """By the pushes' numbers in the data set."""
    return {row.push: path for part in parts for row, path in _paths(part)}


def _paths(part: Part) -> Iterator[tuple[PushRow, PushPath]]:
    recording = part.recording
    if recording is None or not part.pushes:
        return
    rows: dict[int, list[PushRow]] = defaultdict(list)
    for row in push_rows(part.pushes):
        rows[row.trial].append(row)
    markers = (Spool(4, streams["marker"]) for streams in trial_blocks(recording, ["marker"]))
    suspects = [
        [row for row in rows[number] if may_be_bent(row, marker.between)]
        for number, marker in enumerate(markers)
    ]
    if any(suspects):
        for trial, own, chunks in zip(recording.trials, suspects, trial_chunks(recording)):
            if own:
                yield from bent_paths(chunks, own, trial.rig, recording.settings).items()
