"""Where a stroke can meet a shape that is no box, so that it is what its label asks for."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pushlab.labels import Band
from pushlab.shapes.footprint import Footprint

_SPACING_M = 0.002
_CORNER_M, _CORNER_RAD = 0.003, 0.4  # a person aims this clear of a corner that is this sharp
_WAY_IN_M = np.linspace(0.004, 0.12, 20)
_NEAREST_SHARE = 0.1


class Spots(NamedTuple):
    """Places of the marker's centre at first touch, in the upright frame."""

    places: np.ndarray  # (n, 2)
    inward: np.ndarray  # (n,) complex
    faces: np.ndarray
    offsets: np.ndarray

    def where(self, chosen: np.ndarray) -> Spots:
        return Spots(*(each[chosen] for each in self))

    def are_within(self, band: Band) -> np.ndarray:
        return (abs(self.offsets) >= band[0]) & (abs(self.offsets) <= band[1])

    def within(self, band: Band) -> Spots:
        """Those whose offset is in a band, or if the shape has none, those that come nearest."""
        misses = np.maximum(band[0] - abs(self.offsets), abs(self.offsets) - band[1]).clip(0)
        return self.where(misses <= (np.quantile(misses, _NEAREST_SHARE) if misses.all() else 0))


@lru_cache(maxsize=4)  # RViz asks at every frame
def spots_round(footprint: Footprint, radius_m: float) -> Spots:
    """All round the outline, wherever the marker can come square-on."""
    ends_m = footprint.lengths_m.cumsum()
    along_m = np.arange(_SPACING_M / 2, ends_m[-1], _SPACING_M)
    faces = ends_m.searchsorted(along_m)
    shares = 1 - (ends_m[faces] - along_m) / footprint.lengths_m[faces]
    points = footprint.vertices[faces] + shares[:, None] * footprint.edges[faces]
    inward = footprint.inward_at(points, faces)
    places = points - radius_m * np.c_[inward.real, inward.imag]
    corners = footprint.vertices[footprint.turns_rad > _CORNER_RAD]
    to_corner_m = np.linalg.norm(points[:, None] - corners, axis=2).min(axis=1, initial=np.inf)
    spots = Spots(places, inward, faces, footprint.offset(places, inward))
    good = can_come(footprint, spots, inward, radius_m) & (to_corner_m > _CORNER_M)
    return spots.where(good) if good.any() else spots


def can_come(
    footprint: Footprint, spots: Spots, heading: np.ndarray, radius_m: float
) -> np.ndarray:
    """Whether a marker on each heading touches nothing else on its way in."""
    way = spots.places[:, None] - _WAY_IN_M[:, None] * np.c_[heading.real, heading.imag][:, None]
    from_face_m = np.outer((heading / spots.inward).real, _WAY_IN_M)
    needed_m = radius_m + np.minimum(_CORNER_M, 0.7 * from_face_m)
    return (footprint.distance_m(way) >= needed_m).all(axis=1)
