"""Twins of the chosen box, which must not be taken for it while they stand where they stood."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pushlab.perception.box.candidate import LOOSE_SIDE, BoxCandidate
from pushlab.perception.box.fit import Fitter
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.shapes.cuboid import same_sides

GONE_SEE_THROUGH = 0.5  # with so much of its place seen empty, a box has left; hidden, it has not
SAME_TURN_COSINE = 0.995  # 6 degrees, between an axis of one fit and the nearest of another


@dataclass
class Bystanders:
    twins: list[BoxCandidate]

    @staticmethod
    def beside(chosen: BoxCandidate, found: list[BoxCandidate]) -> Bystanders:
        """One that could not be measured may be a twin too."""
        others = [each for each in found if each is not chosen]
        return Bystanders(
            [
                each
                for each in others
                if not each.measured or each.is_within(LOOSE_SIDE, chosen.size_m)
            ]
        )

    def __contains__(self, found: BoxCandidate) -> bool:
        return any(found.is_at(twin) and _lie_alike(found, twin) for twin in self.twins)

    def forget_moved(self, arrays: FrameArrays) -> None:
        self.twins = [twin for twin in self.twins if not _has_left(twin, arrays)]


def _lie_alike(one: BoxCandidate, other: BoxCandidate) -> bool:
    """Whether their axes are parallel, with sides of the same length along each."""
    cosines = np.abs(one.camera_from_box[:3, :3].T @ other.camera_from_box[:3, :3])
    sides_m = np.take(other.size_m, cosines.argmax(axis=1)).tolist()
    return cosines.max(axis=1).min() > SAME_TURN_COSINE and same_sides(one.size_m, sides_m)


def _has_left(twin: BoxCandidate, arrays: FrameArrays) -> bool:
    fitter = Fitter(arrays, twin.table, twin.camera_from_box.item(2, 3), twin.erosion)
    return fitter.see_through(twin.box) > GONE_SEE_THROUGH
