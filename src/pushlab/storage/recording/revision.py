"""Changing a recording's pushes: new numbers, new labels, or derived again from its tracks."""

from __future__ import annotations

import itertools
from typing import Iterable, Iterator, NamedTuple

import numpy as np

from pushlab.columns import PushRow
from pushlab.data import Push, Tracks, push_rows, row_count
from pushlab.motion.flags import flag_columns
from pushlab.motion.placement import row_flag
from pushlab.motion.recipes import Recipe
from pushlab.motion.rules import can_sample
from pushlab.motion.stream import PushStream
from pushlab.settings import Settings
from pushlab.storage.recording.reader import Recording
from pushlab.storage.recording.streaming import trial_chunks


def renumbered(push: Push, number: int) -> Push:
    count = row_count(push.samples)
    ids = {"push": np.full(count, number, np.int64)} if count else {}
    return Push(push.row._replace(push=number), {**push.samples, **ids})


def relabelled(push: Push, label: str) -> Push:
    count = row_count(push.samples) if label else 0
    samples = {**push.samples, **flag_columns(label, count)} if count else {}
    row = push.row._replace(label=label, samples=count)
    return Push(row._replace(flag=row_flag(row, label)), samples)


class Deriver:
    """Derives a recording's pushes again. Drops, and stored labels and numbers, follow by time."""

    def __init__(
        self, recording: Recording, stored: list[PushRow], settings: Settings, recipe: Recipe
    ) -> None:
        self._recording, self._settings, self._recipe = recording, settings, recipe
        self._stored = rows_by_trial(recording, stored)
        self._new_numbers = itertools.count(int(np.max(recording.pushes.get("push", -1))) + 1)

    def trial(self, number: int, chunks: Iterable[Tracks]) -> Iterator[tuple[Tracks, list[Push]]]:
        """Yield each chunk of a trial's tracks with the pushes that it finishes."""
        trial, label = self._recording.trials[number], self._recording.label
        if not can_sample(trial.rig, self._settings):
            yield from ((tracks, []) for tracks in chunks)
            return
        stream = PushStream(trial.rig, label or "free", self._settings, self._recipe)
        matcher = _Matcher(self._stored[number], trial.dropped_s)
        for tracks in chunks:
            yield tracks, self._as_before(matcher.matches(stream.add(tracks)), number)
        yield Tracks(), self._as_before(matcher.matches(stream.finish()), number)

    def _as_before(self, matches: Iterable[_Match], trial: int) -> list[Push]:
        pushes = []
        for push, earlier, is_first in matches:
            label = earlier.label if earlier else self._recording.label or ""
            number = earlier.push if earlier and is_first else next(self._new_numbers)
            push = Push(push.row._replace(trial=trial), push.samples)
            pushes.append(relabelled(renumbered(push, number), label))
        return pushes


def derived_pushes(recording: Recording, recipe: Recipe) -> Iterator[Push]:
    deriver = Deriver(recording, push_rows(recording.pushes), recording.settings, recipe)
    for number, chunks in enumerate(trial_chunks(recording)):
        for _, pushes in deriver.trial(number, chunks):
            yield from pushes


def rows_by_trial(recording: Recording, rows: Iterable[PushRow]) -> list[list[PushRow]]:
    by_trial: list[list[PushRow]] = [[] for _ in recording.trials]
    for row in rows:
        by_trial[row.trial].append(row)
    return by_trial


class _Match(NamedTuple):
    push: Push
    earlier: PushRow | None
    is_first: bool  # to match that row


class _Matcher:
    """Finds the stored push that a new one stands for."""

    def __init__(self, rows: list[PushRow], dropped_s: list[tuple[float, float]]) -> None:
        self._rows = rows
        self._spans_s = np.array([(row.t0, row.t1) for row in rows] + dropped_s).reshape(-1, 2)
        self._unused = np.ones(len(self._spans_s), bool)

    def matches(self, found: list[Push]) -> Iterator[_Match]:
        """Leave out those that were dropped."""
        starts_s, ends_s = self._spans_s.T
        for push in found:
            shared_s = np.minimum(ends_s, push.row.t1) - np.maximum(starts_s, push.row.t0)
            if not (shared_s >= 0).any():
                yield _Match(push, None, False)
                continue
            # After a looped bag several spans fit alike, and they are taken in turn.
            best = int(np.argmax(np.where(shared_s >= 0, shared_s + 1e-6 * self._unused, -1)))
            if best < len(self._rows):
                yield _Match(push, self._rows[best], bool(self._unused[best]))
            self._unused[best] = False
