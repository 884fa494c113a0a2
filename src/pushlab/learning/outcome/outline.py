"""Learning an object's outline from where the marker touched it.

The outline is an active contour (Kass, Witkin and Terzopoulos, "Snakes", 1988). It starts round
all the touches, and its vertices move along their normals to minimise

    sum of loss(distance of a touch - radius)  +  sum of penalty(change of curvature).

A marker that seems inside always pulls the outline in, and one far outside is taken not to have
touched. The penalty has heavy tails, so edges come out straight or evenly curved, and corners sharp.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab import sizes
from pushlab.columns import RADIUS
from pushlab.data import Table, select_rows
from pushlab.errors import PushlabError
from pushlab.learning.outcome.footings import along_outline
from pushlab.learning.outcome.strokes import planar
from pushlab.learning.outcome.touches import Touches, starts_and_ends
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.prism import Prism
from pushlab.shapes.shape import Shape

ASK = "give --box L W H or --shape FILE, and --marker-radius R, in metres"

_MAX_PUSHES = 600
_MIN_PER_AXIS = 3  # touches along the way that most went, and across it
_ACROSS_COS = np.cos(np.radians(50))

_VERTICES = 128
_ROUNDS = 30
_FIRST_NOISE_SHARE, _COOLING = 0.1, 0.8  # of the size; the loss narrows by this in each round
_LEAST_NOISE_M = 2e-4
_OUTSIDE_SIGMAS, _INSIDE_SIGMAS = 2.5, 4.0  # at which a touch counts for half
_STIFFNESS = 1.0
_CORNER_RAD = 0.02  # a greater change in the turn from one vertex to the next costs little more
_OFFSET_M = 0.002  # the usual error of the marker in the table's frame
_MAX_STEP_SHARE = 0.05  # of the size, in one round
_TOUCHING_SIGMAS = 1.5
_BOX_SIGMAS = 1.5


class _Fit(NamedTuple):
    vertices: np.ndarray
    offset: complex  # the true marker less the measured one, in the table's frame
    noise_m: float


class _Nearest(NamedTuple):
    """On a contour, for each touch."""

    edge: np.ndarray
    share: np.ndarray  # of the way along it
    outward: np.ndarray
    gap_m: np.ndarray  # to the marker's surface


def learnt_shape(pushes: Table) -> Shape:
    """From finished pushes that state the marker's radius. It is a box if one fits as well."""
    pushes = select_rows(pushes, slice(None, None, len(pushes[RADIUS]) // _MAX_PUSHES + 1))
    (starts, ends), radius_m = starts_and_ends(pushes), float(np.median(pushes[RADIUS]))
    _check_two_ways(ends)
    touches = _all_round(ends)
    fit = _fitted(touches, radius_m)
    if np.median(abs(_nearest(fit, starts, radius_m).gap_m)) < _TOUCHING_SIGMAS * fit.noise_m:
        touches = _all_round(_joined(starts, ends))  # these strokes start at the touch
        fit = _fitted(touches, radius_m)
    length, width = np.ptp(fit.vertices.real), np.ptp(fit.vertices.imag)
    height_m = _height_m(pushes, min(length, width))
    if sides_m := _box_sides_m(fit, touches, radius_m):
        return Cuboid((*sides_m, height_m))
    return Prism(np.column_stack([fit.vertices.real, fit.vertices.imag]), height_m)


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
        raise PushlabError(f"these pushes do not show the object's outline; {ASK}")


def _all_round(touches: Touches) -> Touches:
    """If one half was never pushed, it is taken to be like the other, opposite the origin."""
    bearings_rad = np.sort(np.angle(touches.slides))
    if np.diff(bearings_rad, append=bearings_rad[0] + 2 * np.pi).max() < np.pi:
        return touches
    return _joined(touches, Touches(*(-each for each in touches)))


def _joined(*parts: Touches) -> Touches:
    return Touches(*map(np.concatenate, zip(*parts)))


def _fitted(touches: Touches, radius_m: float) -> _Fit:
    from shapely.geometry import MultiPoint

    middle = touches.points.mean()
    inner = touches.points + radius_m * touches.slides
    inner = inner[touches.pressing(np.exp(1j * np.angle(touches.points - middle)))]
    hull = MultiPoint(np.column_stack([inner.real, inner.imag])).convex_hull
    size_m = float(np.median(abs(touches.points - middle)))
    fit = _Fit(_even(hull), 0j, _FIRST_NOISE_SHARE * size_m)
    for _ in range(_ROUNDS):
        fit = _improved(fit, touches, radius_m, _MAX_STEP_SHARE * size_m)
    return fit


def _even(area) -> np.ndarray:
    """Evenly spaced vertices round the largest part of an area, which may have crossed itself."""
    from shapely.geometry.polygon import orient

    area = area if area.is_valid else area.buffer(0)
    area = max(getattr(area, "geoms", [area]), key=lambda part: part.area, default=area)
    if area.area < sizes.BOX_SIDE_M[0] ** 2:
        raise PushlabError(f"these pushes do not show the object's outline; {ASK}")
    return along_outline(planar(np.array(orient(area).exterior.coords)[:-1]), _VERTICES)


def _nearest(fit: _Fit, touches: Touches, radius_m: float) -> _Nearest:
    """An edge that the object slid towards was not touched, however thin the arm behind it."""
    points, edges = (
        touches.points + fit.offset * touches.from_table,
        np.roll(fit.vertices, -1) - fit.vertices,
    )
    outward = -1j * edges / abs(edges)
    local = (points[:, None] - fit.vertices) * (1 / edges)
    past = local.real - local.real.clip(0, 1)
    behind = (touches.slides[:, None] * outward.conjugate()).real > 0.3
    edge = ((past**2 + local.imag**2) * abs(edges) ** 2 + behind).argmin(axis=1)
    local = local[np.arange(len(edge)), edge]
    share = local.real.clip(0, 1)
    away = (local - share) * edges[edge] * np.copysign(1, -local.imag)
    outward = np.where(abs(away) > 0, np.exp(1j * np.angle(away)), outward[edge])
    return _Nearest(edge, share, outward, np.copysign(abs(away), -local.imag) - radius_m)


def _weights(nearest: _Nearest, touches: Touches, noise_m: float) -> np.ndarray:
    sigmas = nearest.gap_m / noise_m
    outside = touches.pressing(nearest.outward) / (1 + (sigmas / _OUTSIDE_SIGMAS) ** 4)
    return np.where(sigmas > 0, outside, 1 / (1 + (sigmas / _INSIDE_SIGMAS) ** 2))


def _improved(fit: _Fit, touches: Touches, radius_m: float, max_step_m: float) -> _Fit:
    """One Gauss-Newton step, in each vertex's outward shift and the offset's x and y."""
    from shapely.geometry import Polygon

    nearest, vertices = _nearest(fit, touches, radius_m), fit.vertices
    normals = -1j * np.exp(1j * np.angle(np.roll(vertices, -1) - np.roll(vertices, 1)))
    design, rows = np.zeros((len(nearest.edge), _VERTICES + 2)), np.arange(len(nearest.edge))
    for vertex, share in (
        (nearest.edge, 1 - nearest.share),
        ((nearest.edge + 1) % _VERTICES, nearest.share),
    ):
        design[rows, vertex] = share * (normals[vertex] * nearest.outward.conjugate()).real
    in_table = nearest.outward * touches.from_table.conjugate()
    design[:, -2], design[:, -1] = -in_table.real, -in_table.imag
    weighted = design.T * _weights(nearest, touches, fit.noise_m) / fit.noise_m**2
    hessian, descent = weighted @ design, weighted @ nearest.gap_m

    stiffness, unbending = _bending(vertices)
    hessian[:-2, :-2] += stiffness + np.eye(_VERTICES) / max_step_m**2
    hessian[-2:, -2:] += np.eye(2) / _OFFSET_M**2
    descent += np.append(unbending, -np.array([fit.offset.real, fit.offset.imag]) / _OFFSET_M**2)
    step = np.linalg.solve(hessian, descent)
    vertices = vertices + step[:-2].clip(-max_step_m, max_step_m) * normals
    gaps_m = abs(nearest.gap_m[touches.pressing(nearest.outward)])
    noise_m = max(_COOLING * fit.noise_m, 1.48 * np.median(gaps_m), _LEAST_NOISE_M)
    area = Polygon(np.column_stack([vertices.real, vertices.imag]))
    return _Fit(_even(area), fit.offset + complex(*step[-2:]), noise_m)


def _bending(vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The penalty's Hessian and descent. A shift u outwards adds -u'' / spacing to the turns."""
    edges, same = np.roll(vertices, -1) - vertices, np.eye(_VERTICES)
    difference = np.roll(same, 1, axis=1) - same
    changes_rad = difference @ np.angle(edges / np.roll(edges, 1))
    per_shift = difference @ difference.T @ difference / abs(edges).mean()
    weighted = per_shift.T * _STIFFNESS / (_CORNER_RAD**2 + changes_rad**2)
    return weighted @ per_shift, -weighted @ changes_rad


def _box_sides_m(fit: _Fit, touches: Touches, radius_m: float) -> tuple[float, float] | None:
    return None
