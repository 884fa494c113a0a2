"""Learning an object's outline from where the marker touched it.

A smooth curve is fitted first. It rounds off corners, so polygons
of a few sides are tried too, and a box. The one that explains the touches most cheaply wins.
"""

from __future__ import annotations

from typing import Iterator

import numpy as np
import shapely
from scipy.spatial import Delaunay

from pushlab import sizes
from pushlab.columns import RADIUS
from pushlab.data import Table, select_rows
from pushlab.errors import PushlabError
from pushlab.learning.outcome import contour
from pushlab.learning.outcome.contour import Contour
from pushlab.learning.outcome.touches import (
    UNSEEN_OUTLINE,
    Touches,
    starts_and_ends,
    widest_gap_rad,
)
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.polygons import thinned
from pushlab.shapes.prism import Prism
from pushlab.shapes.shape import Shape

_MAX_PUSHES = 400
_MIN_PER_AXIS = 3  # touches along the way that most went, and across it
_ACROSS_COS = np.cos(np.radians(50))
# The loosest keeps slivers along the edges, and the strictest drops those that bridge a slot.
_AHEAD_COSINES = (-0.3, 0.0, 0.2, 0.4)
_FIRST_NOISE_M = 0.004
_JOINING_M = 0.001  # of triangles that meet at a corner
_TOUCHING_SIGMAS = 1.5
_MAX_SIDES = 12
_PRICE = 1.5  # of each number that is fitted, in log likelihood: between Akaike's and Schwarz's
_BOX_CORNERS = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])


def learnt_shape(pushes: Table) -> Shape:
    """From finished pushes that state the marker's radius."""
    pushes = select_rows(pushes, slice(None, None, len(pushes[RADIUS]) // _MAX_PUSHES + 1))
    (starts, ends), radius_m = starts_and_ends(pushes), float(np.median(pushes[RADIUS]))
    _check_two_ways(ends)
    touches = _all_round(ends)
    curve = _curve(touches, radius_m)
    touching_m = _TOUCHING_SIGMAS * contour.noise_m(curve, touches, radius_m)
    if np.median(abs(contour.gaps_m(curve, starts, radius_m))) < touching_m:
        touches = _all_round(_joined(starts, ends))  # these strokes start at the touch
        curve = _curve(touches, radius_m)

    noise_m = contour.noise_m(curve, touches, radius_m)
    box = _box(curve, touches, radius_m, noise_m)
    best = min(
        (curve, box, *_polygons(curve, touches, radius_m, noise_m)),
        key=lambda each: contour.misfit(each, touches, radius_m, noise_m) + _PRICE * each.freedom,
    )
    outline = np.column_stack([best.vertices.real, best.vertices.imag])
    length, width = np.ptp(outline, axis=0).round(4).tolist()
    if min(length, width) < sizes.BOX_SIDE_M[0]:
        raise PushlabError(UNSEEN_OUTLINE)
    height_m = _height_m(pushes, np.nanmax([min(length, width), *pushes.get("tip_z0", ())]))
    return Cuboid((length, width, height_m)) if best is box else Prism(outline, height_m)


def _curve(touches: Touches, radius_m: float) -> Contour:
    """Start from the triangles between the touches that lie ahead of their corners' markers."""
    points = touches.points + radius_m * touches.slides
    if contour.area_of(points).convex_hull.area < sizes.BOX_SIDE_M[0] ** 2:
        raise PushlabError(UNSEEN_OUTLINE)
    triangles = Delaunay(np.column_stack([points.real, points.imag])).simplices
    corners = points[triangles]
    to_middle = corners.mean(axis=1, keepdims=True) - corners
    ahead = np.cos(np.angle(to_middle * touches.slides[triangles].conjugate())).mean(axis=1)
    areas = shapely.polygons(np.stack([corners.real, corners.imag], axis=-1))
    solids = (shapely.union_all(areas[ahead >= min(cos, ahead.max())]) for cos in _AHEAD_COSINES)
    first = min(
        (Contour(contour.untangled(solid.buffer(_JOINING_M))) for solid in solids),
        key=lambda each: contour.misfit(each, touches, radius_m, _FIRST_NOISE_M),
    )
    return contour.fitted_curve(first, touches, radius_m)


def _box(curve: Contour, touches: Touches, radius_m: float, noise_m: float) -> Contour:
    """Round the origin and along the axes, as a box's poses are given."""
    moves = np.column_stack([_BOX_CORNERS.real, 1j * _BOX_CORNERS.imag])
    half_m = np.ptp(curve.vertices.real) / 2, np.ptp(curve.vertices.imag) / 2
    first = Contour(moves @ half_m, curve.offset)
    return contour.fitted_polygon(first, moves, touches, radius_m, noise_m)


def _polygons(
    curve: Contour, touches: Touches, radius_m: float, noise_m: float
) -> Iterator[Contour]:
    """Each starts from the one before, less a corner."""
    polygon = curve
    for sides in range(_MAX_SIDES, 2, -1):
        moves = np.hstack([np.eye(sides), 1j * np.eye(sides)])
        first = polygon._replace(vertices=thinned(polygon.vertices, sides))
        polygon = contour.fitted_polygon(first, moves, touches, radius_m, noise_m)
        yield polygon


def _height_m(pushes: Table, guess_m: float) -> float:
    stated_m = pushes.get("height", np.empty(0))
    stated_m = stated_m[np.isfinite(stated_m)]
    return sizes.side_m(
        round(float(np.median(stated_m) if len(stated_m) else guess_m), 4), "the height"
    )


def _check_two_ways(ends: Touches) -> None:
    main_axis = np.exp(0.5j * np.angle(np.sum(ends.slides**2)))
    across = abs((ends.slides * main_axis.conjugate()).real) < _ACROSS_COS
    if min(across.sum(), (~across).sum()) < _MIN_PER_AXIS:
        raise PushlabError(UNSEEN_OUTLINE)


def _all_round(touches: Touches) -> Touches:
    """If one half was never pushed, it is taken to be like the other, opposite the origin."""
    if widest_gap_rad(touches.slides) < np.pi:
        return touches
    return _joined(touches, Touches(*(-each for each in touches)))


def _joined(*parts: Touches) -> Touches:
    return Touches(*map(np.concatenate, zip(*parts)))
