"""Fitting a closed contour to the marker's touches, by robust Gauss-Newton.

A marker that seems inside always pulls the contour in, and one far outside is taken not to have
touched. The marker's constant error in the table's frame is solved for too, or it would blur all.

A *curve* is an active contour (Kass, Witkin and Terzopoulos, "Snakes", 1988): many vertices, and a
penalty on the change of curvature. A *polygon* has a few vertices, which are free.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry import Polygon
from shapely.geometry.polygon import orient

from pushlab.learning.outcome.strokes import planar
from pushlab.learning.outcome.touches import Touches
from pushlab.shapes.polygons import along_outline

_CURVE_VERTICES = 96
_CURVE_ROUNDS, _POLYGON_ROUNDS = 20, 8
_USUAL_NOISE_M, _LEAST_NOISE_M = 0.001, 0.0003
_FIRST_SCALE_M, _COOLING = 0.008, 0.75  # the loss starts wide, and narrows by this in each round
_OUTSIDE_SIGMAS, _INSIDE_SIGMAS = 2.5, 4.0  # at which a touch counts for half
_MEDIAN_SIGMAS = 0.675
_STIFFNESS = 0.5
_CORNER_RAD = 0.01  # a greater change in the turn from one vertex to the next costs little more
_OFFSET_M = 0.002  # the marker's usual error
_MAX_STEP_M = 0.005
_BEHIND_COS = 0.3  # an edge that the object slid towards was not touched, however thin its arm


class Contour(NamedTuple):
    vertices: np.ndarray  # complex, anticlockwise
    offset: complex = 0j  # the true marker less the measured one, in the table's frame
    freedom: float = 0.0  # how many numbers the touches decided


class _Nearest(NamedTuple):
    """On a contour, for each touch."""

    edge: np.ndarray
    share: np.ndarray  # of the way along it
    outward: np.ndarray
    gap_m: np.ndarray  # to the marker's surface


def fitted_curve(first: Contour, touches: Touches, radius_m: float) -> Contour:
    curve, scale_m = first, _FIRST_SCALE_M
    for _ in range(_CURVE_ROUNDS):
        vertices = curve.vertices
        normals = -1j * np.exp(1j * np.angle(np.roll(vertices, -1) - np.roll(vertices, 1)))
        nearest = _nearest(curve, touches, radius_m)
        scale_m = max(_COOLING * scale_m, _noise_m(nearest, touches))
        curve = _stepped(curve, np.diag(normals), nearest, touches, scale_m, _bending(vertices))
        curve = curve._replace(vertices=untangled(area_of(curve.vertices)))
    return curve


def fitted_polygon(
    first: Contour, moves: np.ndarray, touches: Touches, radius_m: float, noise_m: float
) -> Contour:
    """`moves` is (vertices, unknowns): how a metre of each unknown shifts each vertex."""
    polygon, count = first, moves.shape[1]
    unbent = np.zeros((count, count)), np.zeros(count)
    for scale_m in np.geomspace(max(_MAX_STEP_M, noise_m), noise_m, _POLYGON_ROUNDS):
        nearest = _nearest(polygon, touches, radius_m)
        polygon = _stepped(polygon, moves, nearest, touches, scale_m, unbent)
    return polygon._replace(freedom=count)


def gaps_m(contour: Contour, touches: Touches, radius_m: float) -> np.ndarray:
    return _nearest(contour, touches, radius_m).gap_m


def noise_m(contour: Contour, touches: Touches, radius_m: float) -> float:
    """A touch's error, allowing for how closely a contour can follow few of them."""
    unspent = max(1 - contour.freedom / len(touches.points), 0.25)
    return _noise_m(_nearest(contour, touches, radius_m), touches) / unspent**0.5


def misfit(contour: Contour, touches: Touches, radius_m: float, noise_m: float) -> float:
    """The negative log likelihood; infinite for a contour that crosses itself."""
    area = area_of(contour.vertices)
    if not (area.is_valid and area.exterior.is_ccw):
        return np.inf
    sigmas = gaps_m(contour, touches, radius_m) / noise_m
    inside = _INSIDE_SIGMAS**2 * np.log1p((sigmas / _INSIDE_SIGMAS) ** 2)
    return float(np.where(sigmas > 0, np.minimum(sigmas, _OUTSIDE_SIGMAS) ** 2, inside).sum()) / 2


def area_of(vertices: np.ndarray) -> Polygon:
    return Polygon(np.column_stack([vertices.real, vertices.imag]))


def untangled(area: Polygon) -> np.ndarray:
    """Evenly spaced vertices round the largest loop."""
    if not area.is_valid and not (mended := area.buffer(0)).is_empty:
        area = mended
    area = max(shapely.get_parts(area), key=shapely.area)
    return along_outline(planar(np.array(orient(area).exterior.coords)[:-1]), _CURVE_VERTICES)


def _nearest(contour: Contour, touches: Touches, radius_m: float) -> _Nearest:
    points = touches.points + contour.offset * touches.from_table
    edges = np.roll(contour.vertices, -1) - contour.vertices
    outward = -1j * edges / abs(edges)
    local = (points[:, None] - contour.vertices) * (1 / edges)
    past = local.real - local.real.clip(0, 1)
    behind = (touches.slides[:, None] * outward.conjugate()).real > _BEHIND_COS
    edge = ((past**2 + local.imag**2) * abs(edges) ** 2 + behind).argmin(axis=1)
    local = local[np.arange(len(edge)), edge]
    share = local.real.clip(0, 1)
    inside = shapely.contains_xy(area_of(contour.vertices), points.real, points.imag)
    away = (local - share) * edges[edge] * np.where(inside, -1, 1)
    outward = np.where(away != 0, np.exp(1j * np.angle(away)), outward[edge])
    return _Nearest(edge, share, outward, np.where(inside, -abs(away), abs(away)) - radius_m)


def _noise_m(nearest: _Nearest, touches: Touches) -> float:
    touched = touches.pressing(nearest.outward) | (nearest.gap_m < 0)
    median_m = np.median(abs(nearest.gap_m[touched])) if touched.any() else 0.0
    return max(float(median_m) / _MEDIAN_SIGMAS, _LEAST_NOISE_M)


def _stepped(
    contour: Contour,
    moves: np.ndarray,
    nearest: _Nearest,
    touches: Touches,
    scale_m: float,
    bending: tuple[np.ndarray, np.ndarray],
) -> Contour:
    """One step in the unknowns of `moves`, and in the offset's x and y."""
    share, inward = nearest.share[:, None], nearest.outward.conjugate()
    shifts = (1 - share) * moves[nearest.edge] + share * moves[(nearest.edge + 1) % len(moves)]
    by_offset = -np.outer(touches.from_table, (1, 1j))
    design = (np.hstack([shifts, by_offset]) * inward[:, None]).real
    weighted = design.T * _weights(nearest, touches, scale_m) / _USUAL_NOISE_M**2
    of_touches = weighted @ design

    hessian = of_touches + np.diag(
        np.array([_MAX_STEP_M] * moves.shape[1] + [_OFFSET_M] * 2) ** -2.0
    )
    hessian[:-2, :-2] += bending[0]
    offset = np.array([contour.offset.real, contour.offset.imag])
    inverse = np.linalg.inv(hessian)
    step = inverse @ (weighted @ nearest.gap_m + np.append(bending[1], -offset / _OFFSET_M**2))
    step = step.clip(-_MAX_STEP_M, _MAX_STEP_M)
    freedom = float((inverse * of_touches)[:-2].sum())
    return Contour(contour.vertices + moves @ step[:-2], complex(*offset + step[-2:]), freedom)


def _weights(nearest: _Nearest, touches: Touches, scale_m: float) -> np.ndarray:
    sigmas = nearest.gap_m / scale_m
    outside = touches.pressing(nearest.outward) / (1 + (sigmas / _OUTSIDE_SIGMAS) ** 4)
    return np.where(sigmas > 0, outside, 1 / (1 + (sigmas / _INSIDE_SIGMAS) ** 2))


def _bending(vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The penalty's Hessian and descent. A shift u outwards adds -u'' / spacing to the turns."""
    edges, same = np.roll(vertices, -1) - vertices, np.eye(len(vertices))
    difference = np.roll(same, 1, axis=1) - same
    changes_rad = difference @ np.angle(edges / np.roll(edges, 1))
    per_shift = difference @ difference.T @ difference / abs(edges).mean()
    weighted = per_shift.T * _STIFFNESS / (_CORNER_RAD**2 + changes_rad**2)
    return weighted @ per_shift, -weighted @ changes_rad
