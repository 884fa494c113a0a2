"""A recording's tracks and samples a block at a time, so that its length costs no memory."""

from __future__ import annotations

import functools
import itertools
from typing import Iterable, Iterator

import numpy as np

from pushlab.data import Push, Table, Tracks, join_tables, push_rows, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.storage.bag.reader import BagReader
from pushlab.storage.recording.in_step import Blocks, in_step, jumps_in
from pushlab.storage.recording.layout import SAMPLES_TOPIC
from pushlab.storage.recording.reader import BLOCK_ROWS, Recording, naming_damage
from pushlab.storage.recording.sample_codec import decode_samples
from pushlab.storage.recording.track_codec import TRACK_TOPICS, decode_track


def trial_chunks(recording: Recording) -> Iterator[Iterator[Tracks]]:
    """For each trial, its tracks in chunks whose streams are in step. Read them in turn."""

    @functools.lru_cache(maxsize=None)
    def jumps_by_trial() -> list[dict[str, int]]:
        trials = trial_blocks(recording, TRACK_TOPICS)
        return [{name: jumps_in(blocks) for name, blocks in each.items()} for each in trials]

    def jumps(number: int) -> dict[str, int]:
        return jumps_by_trial()[number]

    for number, streams in enumerate(trial_blocks(recording, TRACK_TOPICS)):
        yield in_step(streams, functools.partial(jumps, number))


def trial_blocks(recording: Recording, streams: Iterable[str]) -> Iterator[dict[str, Blocks]]:
    """For each trial, the rows of some streams. A trial's can be read until the next is asked."""
    with BagReader(recording.path) as bag:
        readers = {stream: _TrackReader(bag, stream) for stream in streams}
        for rows in recording.trial_rows():
            yield {stream: reader.blocks(rows[stream]) for stream, reader in readers.items()}


class _TrackReader:
    def __init__(self, bag: BagReader, stream: str) -> None:
        self._path, self._stream = bag.path, stream
        self._messages = bag.raw_messages(TRACK_TOPICS[stream][0])
        self._position = 0

    def blocks(self, rows: range) -> Blocks:
        while self._position < rows.start:
            self._take(rows.start)
        while self._position < rows.stop and (messages := self._take(rows.stop)):
            with naming_damage(self._path):
                block = decode_track(self._stream, messages)
            yield block

    def _take(self, stop: int) -> list[bytes]:
        count = min(stop - self._position, BLOCK_ROWS)
        self._position += count
        return list(itertools.islice(self._messages, count))


def sample_blocks(recording: Recording, pushes: np.ndarray) -> Iterator[Table]:
    """The samples of the pushes with these numbers. Their columns may differ between blocks."""
    with BagReader(recording.path) as bag:
        messages = bag.raw_messages(SAMPLES_TOPIC)
        while block := list(itertools.islice(messages, BLOCK_ROWS)):
            with naming_damage(recording.path):
                tables = list(decode_samples(block))
            for table in tables:
                if (wanted := np.isin(table["push"], pushes)).any():
                    yield select_rows(table, wanted)


def stored_pushes(recording: Recording) -> Iterator[Push]:
    """Each push with its samples."""
    blocks = sample_blocks(recording, recording.pushes.get("push", np.empty(0)))
    pieces = itertools.chain.from_iterable(map(_cut_by_push, blocks))
    by_push = (join_tables(own) for _, own in itertools.groupby(pieces, lambda t: t["push"][0]))
    for row in push_rows(recording.pushes):
        samples = next(by_push, {}) if row.samples else {}
        if row_count(samples) != row.samples or (samples and samples["push"][0] != row.push):
            raise PushlabError(
                f"{recording.path} is a damaged recording (the samples of push {row.push} are out "
                "of order); make them again with 'pushlab edit --derive'"
            )
        yield Push(row, samples)


def _cut_by_push(samples: Table) -> Iterator[Table]:
    starts = np.flatnonzero(np.diff(samples["push"], prepend=-1))
    return (select_rows(samples, slice(*span)) for span in zip(starts, [*starts[1:], None]))
