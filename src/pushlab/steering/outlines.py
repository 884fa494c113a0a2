"""From shapely's polygons to what the kernels take."""

from __future__ import annotations

from typing import Sequence

import numpy as np
import shapely
from shapely.geometry import Polygon
from shapely.geometry.polygon import orient

from pushlab.learning.outcome import polygons
from pushlab.learning.outcome.strokes import planar
from pushlab.steering.clearance import Things

_ARC_FACES = 3  # to a quarter circle, which then lies within 4% of its radius


def polygon_of(corners: np.ndarray) -> Polygon:
    return Polygon(np.column_stack([corners.real, corners.imag]))


def corners_of(polygon: Polygon) -> np.ndarray:
    """Anticlockwise, and repeating none."""
    return planar(shapely.get_coordinates(orient(polygon).exterior)[:-1])


def things_of(outlines: Sequence[Polygon]) -> Things:
    places = np.array([complex(*each.centroid.coords[0]) for each in outlines], complex)
    rings = [corners_of(each.simplify(0)) - place for each, place in zip(outlines, places)]
    return Things(
        polygons.stacked([polygons.polygon_of(ring, ring[:3]) for ring in rings]),  # none can tip
        places,
        np.ones(len(places), complex),
        np.array([abs(ring).max() for ring in rings], float),
    )


NO_THINGS = things_of([])


def corners_round(outlines: Sequence[Polygon], distance_m: float) -> np.ndarray:
    """Where a shortest way that keeps this far from the outlines may bend."""
    reach_m = distance_m / np.cos(np.pi / 4 / _ARC_FACES) ** 2  # so that the chords keep it too
    grown = (each.buffer(1.1 * reach_m, _ARC_FACES).simplify(0.05 * reach_m) for each in outlines)
    return np.concatenate([np.empty(0, complex), *map(corners_of, grown)])
