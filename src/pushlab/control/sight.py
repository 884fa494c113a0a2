"""Whether the object and the marker are being seen now, by a clock that is not the sensor's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pushlab.data import Tracks

UNSEEN_S = 0.3


class Sight:
    """A measurement is as old as its stamp says, and at least as old as its arrival."""

    def __init__(self) -> None:
        self._bodies = _Body("object"), _Body("marker")

    def timely(self, tracks: Tracks, now_s: float) -> Tracks:
        """The tracks without rows from the future, which would pass for fresh ever after."""
        poses, marker = (
            body.timely(rows, now_s)
            for body, rows in zip(self._bodies, (tracks.object, tracks.marker))
        )
        return replace(tracks, object=poses, marker=marker)

    def note(self, stamps_s: list[float], now_s: float) -> None:
        """Take the stamps of the latest pose and point that were fit to use."""
        for body, stamp_s in zip(self._bodies, stamps_s):
            if stamp_s != body.stamp_s:
                body.stamp_s, body.seen_s = stamp_s, min(stamp_s, now_s)

    def fault(self, now_s: float) -> str:
        """What is not seen, or ""."""
        return "; ".join(filter(None, (body.fault(now_s) for body in self._bodies)))


class _Body:
    def __init__(self, name: str) -> None:
        self._name = name
        self.stamp_s = self.seen_s = self._heard_s = -np.inf
        self._age_s = 0.0  # of the last row, when it arrived

    def timely(self, rows: np.ndarray, now_s: float) -> np.ndarray:
        if len(rows):
            self._heard_s, self._age_s = now_s, now_s - rows[-1, 0]
        return rows[rows[:, 0] < now_s + UNSEEN_S]

    def fault(self, now_s: float) -> str:
        if 0 <= now_s - self.seen_s < UNSEEN_S:
            return ""
        if now_s - self._heard_s < UNSEEN_S <= abs(self._age_s):
            way = "old" if self._age_s > 0 else "ahead"
            return (
                f"the {self._name}'s stamps are {abs(self._age_s):.1f} s {way}; "
                "synchronise the clocks, or free a core"
            )
        return f"the {self._name} is not seen"
