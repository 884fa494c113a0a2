"""One episode's rows, without the faults that trackers are known for."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pushlab.data import Tracks
from pushlab.motion import repeats
from pushlab.motion.bursts import evenly_stamped
from pushlab.motion.episodes import Episode
from pushlab.motion.flips import Rotations, mirrored
from pushlab.motion.rules import Rules
from pushlab.motion.upward import likely_up, table_frame

MIN_ROWS = 3


class Mended(NamedTuple):
    """An episode's tracks, and what all that follows needs of them."""

    tracks: Tracks
    rotations: Rotations
    table_from_source: np.ndarray


class Mender:
    """Drops rows, but never so many that too few are left, and counts those of its episode."""

    def __init__(self, episode: Episode, rules: Rules) -> None:
        self.skipped: Counter[str] = Counter()
        self._episode, self._rules = episode, rules

    def mended(self, tracks: Tracks) -> Mended:
        """Mend what each stream shows by itself."""
        poses, marker = evenly_stamped(tracks.object), evenly_stamped(tracks.marker)
        marker = marker[self.kept(marker, repeats.invented(marker), "repeated marker point")]
        poses = poses[self.kept(poses, repeats.invented(poses), "repeated pose")]
        tracks = replace(tracks, object=poses, marker=marker, wrench=evenly_stamped(tracks.wrench))
        mended = self._with_frames(tracks)
        rotations, rules = mended.rotations.folded, self._rules
        up = mended.table_from_source[2, :3] if len(tracks.table) else likely_up(rotations, rules)
        kept = self.kept(poses, mirrored(poses[:, 0], rotations, up, rules.shape), "mirrored pose")
        return mended if kept.all() else self._with_frames(replace(tracks, object=poses[kept]))

    def _with_frames(self, tracks: Tracks) -> Mended:
        rotations = Rotations.of(tracks.object, self._rules.shape)
        return Mended(tracks, rotations, table_frame(tracks, self._rules, rotations))

    def kept(self, rows: np.ndarray, wrong: np.ndarray, reason: str) -> np.ndarray:
        """Which of the rows stay."""
        if not wrong.any() or (~wrong).sum() < MIN_ROWS:
            return np.ones(len(rows), bool)
        stamps = rows[wrong, 0]
        if own := ((stamps >= self._episode.from_s) & (stamps < self._episode.to_s)).sum():
            self.skipped[reason] += int(own)
        return ~wrong
