"""How well a frame bears out a fitted box, and the verdicts drawn from that."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Evidence(NamedTuple):
    support_px: float  # pixels read on its faces
    area_px: float  # of its faces, read or not
    see_through: float  # the share of the unhidden faces where the camera sees past the box
    near_miss: float  # the worst face's share of readings that lie just before it
    edges_right: int  # scan lines that found the outline in its place
    wrong_outline: float  # the share of the unhidden outline that lies elsewhere
    outline_px: float  # how far off the rest of it is, on average

    @staticmethod
    def of(face_px: np.ndarray, right: int = 0, wrong: int = 0, outline_px: float = 0) -> Evidence:
        """From the counts of solver.count_faces and solver.count_lines."""
        on, behind, before, area = face_px.tolist()
        return Evidence(
            sum(on),
            sum(area),
            sum(behind) / max(sum(behind) + sum(on), 1.0),
            max([missed / (missed + hit + 50) for missed, hit in zip(before, on)]),
            right,
            wrong / max(wrong + right, 1),
            outline_px,
        )

    @property
    def seen(self) -> float:
        return self.support_px / max(self.area_px, 1.0)

    @property
    def merit(self) -> float:
        """Ranks rival fits to the same object."""
        faults = 3 * self.see_through + self.wrong_outline + self.near_miss / 4
        return self.support_px * (1 - faults)

    @property
    def is_box(self) -> bool:
        """Whether this is enough to call something a box."""
        return (
            self.support_px > 120
            and self.seen > 0.15
            and self.see_through < 0.07
            and self.wrong_outline < 0.28
            and self.edges_right >= 6
        )

    @property
    def holds(self) -> bool:
        """Whether this is enough to go on following one."""
        return (
            self.support_px > 60
            and self.seen > 0.1
            and self.see_through < 0.12
            and self.wrong_outline < 0.35
        )

    def is_as_clean(self, usual: Evidence) -> bool:
        """Faults are judged against the last frame's, as every camera and box has its own."""
        return (
            self.see_through < usual.see_through + 0.02
            and self.wrong_outline < usual.wrong_outline + 0.15
            and self.near_miss < usual.near_miss + 0.2
        )

    def is_as_sharp(self, usual: Evidence) -> bool:
        return self.is_as_clean(usual) and self.outline_px < usual.outline_px + 0.4

    def is_as_good(self, usual: Evidence) -> bool:
        return self.is_as_clean(usual) and self.support_px > 0.85 * usual.support_px
