"""One episode's rows, without the faults that trackers are known for."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from pushlab.data import Tracks
from pushlab.geometry import rotation_matrix
from pushlab.motion import repeats
from pushlab.motion.bursts import evenly_stamped
from pushlab.motion.episodes import Episode
from pushlab.motion.flips import fold_flips, mirrored
from pushlab.motion.rules import Rules
from pushlab.motion.upward import likely_up

MIN_ROWS = 3


class Mender:
    """Drops rows, but never so many that too few are left, and counts those of its episode."""

    def __init__(self, episode: Episode, rules: Rules) -> None:
        self.skipped: Counter[str] = Counter()
        self._episode, self._rules = episode, rules

    def mended(self, tracks: Tracks) -> Tracks:
        """Mend what each stream shows by itself."""
        poses, marker = evenly_stamped(tracks.object), evenly_stamped(tracks.marker)
        marker = marker[self.kept(marker, repeats.invented(marker), "repeated marker point")]
        poses = poses[self.kept(poses, repeats.invented(poses), "repeated pose")]
        rotations, _ = fold_flips(rotation_matrix(poses[:, 4:]), self._rules.shape)
        wrong = mirrored(
            poses[:, 0], rotations, likely_up(tracks, rotations, self._rules), self._rules.shape
        )
        poses = poses[self.kept(poses, wrong, "mirrored pose")]
        return replace(tracks, object=poses, marker=marker, wrench=evenly_stamped(tracks.wrench))

    def kept(self, rows: np.ndarray, wrong: np.ndarray, reason: str) -> np.ndarray:
        """Which of the rows stay."""
        if not wrong.any() or (~wrong).sum() < MIN_ROWS:
            return np.ones(len(rows), bool)
        stamps = rows[wrong, 0]
        if own := ((stamps >= self._episode.from_s) & (stamps < self._episode.to_s)).sum():
            self.skipped[reason] += int(own)
        return ~wrong
