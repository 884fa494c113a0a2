"""Recorded pushes beside their tracks, mended and cut as when their rows were made."""

from __future__ import annotations

from typing import Iterable, Iterator, Sequence

from pushlab.columns import PushRow
from pushlab.data import Rig, Tracks
from pushlab.motion.encounter import BoxEncounter, Encounter
from pushlab.motion.episodes import Episode
from pushlab.motion.rules import Rules
from pushlab.motion.stream import PushStream
from pushlab.settings import Settings


def encounters_of(
    chunks: Iterable[Tracks], rows: Sequence[PushRow], rig: Rig, settings: Settings
) -> Iterator[tuple[PushRow, Encounter]]:
    """For some pushes of one trial. After a looped bag, a row's stamps fit several encounters."""
    replay = _Replay(rows, rig, settings)
    for tracks in chunks:
        replay.add(tracks)
        yield from replay.take()
    replay.finish()
    yield from replay.take()


class _Replay(PushStream):
    """Derives no pushes, and passes over the episodes that hold none of the rows."""

    def __init__(self, rows: Sequence[PushRow], rig: Rig, settings: Settings) -> None:
        super().__init__(rig, None, settings)
        self._rows = rows
        self._found: list[tuple[PushRow, Encounter]] = []

    def take(self) -> list[tuple[PushRow, Encounter]]:
        found, self._found = self._found, []
        return found

    def _encounter(self, tracks: Tracks, episode: Episode, rules: Rules) -> None:
        rows = [row for row in self._rows if episode.from_s <= (row.t0 + row.t1) / 2 < episode.to_s]
        encounter = super()._encounter(tracks, episode, rules) if rows else None
        if isinstance(encounter, BoxEncounter):
            self._rod_height_m = encounter.rod_height_m
        if encounter:
            self._found += [(row, encounter) for row in rows]
