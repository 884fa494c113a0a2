"""A box that a search has found, and how it compares with a size or another box."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.perception.box.erosion import Erosion
from pushlab.perception.box.evidence import Evidence
from pushlab.perception.box.fit import Box
from pushlab.perception.table import Surface
from pushlab.shapes.cuboid import Cuboid
from pushlab.sizes import Size

SAME_PLACE_M = 0.006  # two fits whose centres are this close are one box

# How far a fitted side may be from a given one: a length plus a share of it.
CLOSE_SIDE = (0.005, 0.025)  # for the box to be listed among the first
LOOSE_SIDE = (0.016, 0.03)  # to be listed at all: people measure wrongly, or quote a catalogue


class BoxCandidate(NamedTuple):
    """A box standing on the table, with its z axis up."""

    box: Box
    table: Surface  # the part round the box
    evidence: Evidence
    color_offset_px: complex
    erosion: Erosion
    distance_m: float  # along the table, from below the camera to the nearest point of the box
    measured: bool  # False if a side's end is hidden, so that its length is a guess
    cut_off: bool  # by the image's border

    @property
    def camera_from_box(self) -> np.ndarray:
        return self.box.camera_from_box

    @property
    def size_m(self) -> Size:
        length, width, height = (2 * self.box.half_m).tolist()
        return length, width, height

    @property
    def long_side_first_m(self) -> Size:
        length, width, height = (round(side_m, 4) for side_m in self.size_m)
        return max(length, width), min(length, width), height

    @property
    def place(self) -> str:
        x, _, z = self.camera_from_box[:3, 3]
        return f"{z:.2f} m ahead and {abs(x):.2f} m {'left' if x < 0 else 'right'}"

    def has_size(self, size_m: Size) -> bool:
        """Whether it is of this size, as nearly as one frame of a real camera can tell."""
        return Cuboid(size_m).matches(Cuboid(self.size_m))

    def is_within(self, bounds: tuple[float, float], size_m: Size) -> bool:
        (length_m, share), sides = bounds, zip(sorted(self.size_m), sorted(size_m))
        return all(abs(own_m - side_m) < length_m + share * side_m for own_m, side_m in sides)

    def is_at(self, other: BoxCandidate) -> bool:
        return math.dist(self.camera_from_box[:3, 3], other.camera_from_box[:3, 3]) < SAME_PLACE_M

    def __str__(self) -> str:
        return f"{sides_text(self.long_side_first_m)} box, {self.place}"


def sides_text(size_m: Size) -> str:
    return " x ".join(f"{side_m:.3f}" for side_m in size_m) + " m"
