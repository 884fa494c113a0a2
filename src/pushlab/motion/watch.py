"""Checks on rows as they arrive: the unusable are dropped, and trouble is put into words."""

from __future__ import annotations

from collections import Counter, deque

import numpy as np

from pushlab.data import Tracks
from pushlab.motion.series import lengths

_CLOCKS = ("object", "marker")
_LOST_S = 0.8
_CLOCKS_APART_S = 2.0
_LARGEST = 1e12  # beyond any stamp or length, and small enough to square
_WHAT = {
    "object": "box pose",
    "marker": "marker point",
    "wrench": "force reading",
    "table": "table plane",
    "nearby": "depth patch",
    "blind": "blind axis",
}


class InputWatch:
    def __init__(self) -> None:
        self.skipped: Counter[str] = Counter()
        self.notices: deque[str] = deque(maxlen=100)  # bounded, as nobody need read them
        self._said: set[str] = set()
        self.restart()

    def say_once(self, subject: str, notice: str) -> None:
        if notice and subject not in self._said:
            self._said.add(subject)
            self.notices.append(notice)

    def restart(self) -> None:
        self._latest_s: dict[str, float] = {}
        self._box_lost = self._clocks_apart = False

    def usable(self, tracks: Tracks) -> dict[str, np.ndarray]:
        """The streams that have rows, without those rows that measure nothing."""
        streams = {}
        for name, rows in tracks.streams().items():
            if not len(rows):
                continue
            sound = _is_sound(name, rows)
            if not sound.all():
                self.skipped[f"invalid {_WHAT[name]}"] += int((~sound).sum())
                rows = rows[sound]
            if len(rows):
                streams[name] = rows
        return streams

    def follow(self, streams: dict[str, np.ndarray]) -> None:
        """Notice a box that is lost or found again, and streams on different clocks."""
        stamps = {name: rows[:, 0] for name, rows in streams.items() if name in _CLOCKS}
        before_s = {**{name: each[0] for name, each in stamps.items()}, **self._latest_s}
        self._latest_s.update({name: each[-1] for name, each in stamps.items()})
        if len(before_s) == 2:
            self._compare_clocks(stamps, before_s)
        if "object" in stamps:
            self._note_holes(stamps["object"], before_s["object"])
        elif len(before_s) == 2 and not (self._box_lost or self._clocks_apart):
            self._box_lost = self._latest_s["marker"] > self._latest_s["object"] + _LOST_S
            if self._box_lost:
                self.notices.append("box lost: no samples until it is tracked again")

    def _note_holes(self, stamps: np.ndarray, before_s: float) -> None:
        hole_s = max(stamps[0] - before_s, (stamps[1:] - stamps[:-1]).max(initial=0))
        if hole_s > _LOST_S:
            self.notices.append(f"tracking the box again; it had no pose for {hole_s:.1f} s")
        self._box_lost = False

    def _compare_clocks(self, stamps: dict[str, np.ndarray], before_s: dict[str, float]) -> None:
        for name, other in (_CLOCKS, _CLOCKS[::-1]):
            # A stream that has just jumped back is behind only until the other follows.
            if name not in stamps or stamps[name][-1] < before_s[name] or self._clocks_apart:
                continue
            behind_s = before_s[other] - stamps[name][-1]
            if behind_s > _CLOCKS_APART_S:
                self._clocks_apart = True
                self.notices.append(
                    f"each {_WHAT[name]} is stamped {behind_s:.1f} s before the {_WHAT[other]}, so "
                    "none can be joined; put both on one clock (for a bag, set use_sim_time and "
                    "play it with --clock)"
                )


def _is_sound(name: str, rows: np.ndarray) -> np.ndarray:
    if name == "nearby":  # padded with NaN by design
        return np.isfinite(rows[:, 0])
    sound = (np.abs(rows) < _LARGEST).all(1)
    if name in ("object", "table"):
        sound &= lengths(rows[:, 4:] if name == "object" else rows[:, 1:4]) > 1e-6
    return sound
