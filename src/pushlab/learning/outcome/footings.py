"""Each push's footprint, in the frame that the model thinks in.

That *own frame* has its origin at the centroid, so nothing depends on where a mesh happens to have
its origin. Two scans of one object have different axes too, so it is turned until the footprint
lies on the model's: what was learnt about one end of the object then stays with that end.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from pushlab.learning.outcome import polygons
from pushlab.learning.outcome.polygons import NO_POLYGONS, RECTANGLE, Polygon, Polygons
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.shape import Shape

_SIMPLIFIED_M = 2e-5  # far below a tracker's error, and it turns no normal by more than 2°
_PROBES = 96  # points along an outline, to compare it with another
_TURNS = np.exp(1j * np.radians(sorted(range(-179, 181), key=abs)))  # the smallest first
_AS_GOOD_SHARE = 1.2  # a symmetric outline fits in several turns, and takes the smallest
_ALIKE_SHARE = 0.08  # of the half-diagonal: the RMS distance between two scans of one footprint


class Footing(NamedTuple):
    """One footprint. The fields are those of Strokes, which has them for each push."""

    half_size: complex
    half_depth_m: float
    box_height_m: float
    origin: complex = 0j
    upright_from_own: complex = 1 + 0j
    foreign: bool = False
    polygon: Polygon | None = None  # None for a box


@functools.lru_cache(maxsize=64)
def footing_of(shape: Shape, usual: Shape) -> Footing:
    """Both shapes are upright. `usual` is the model's."""
    height_m = shape.footprint.height_m
    if isinstance(shape, Cuboid):
        half_size = complex(*shape.half_size_m[:2])
        foreign = not isinstance(usual, Cuboid) and _best_turn(_corners(shape), usual, 1)[1]
        return Footing(half_size, min(half_size.real, half_size.imag), height_m, foreign=foreign)
    centroid = complex(*shape.footprint.centroid)
    corners = _corners(shape) - centroid
    turn, foreign = (1 + 0j, False) if shape is usual else _best_turn(corners, usual)
    polygon = _polygon(corners * turn)
    outward = -1j * (np.roll(polygon.feet, -1) - polygon.feet)
    return Footing(
        half_size=_equivalent_half_size(corners * turn),
        half_depth_m=float(((polygon.feet * outward.conjugate()).real / abs(outward)).min()),
        box_height_m=height_m,
        origin=-centroid * turn,
        upright_from_own=turn.conjugate(),
        foreign=foreign,
        polygon=polygon,
    )


class Meeting(NamedTuple):
    """An upright shape and, for a mesh, the ball that meets it. A height of 0 is the silhouette."""

    shape: Shape
    height_m: float = 0.0
    radius_m: float = 0.0


@functools.lru_cache(maxsize=256)
def _met(meeting: Meeting, usual: Shape) -> Footing:
    footing = footing_of(meeting.shape, usual)
    if not (meeting.height_m and footing.polygon):
        return footing
    from pushlab.learning.outcome.sections import touched_outline  # it loads shapely

    outline = touched_outline(meeting.shape.mesh, meeting.height_m, meeting.radius_m)
    if outline is None:
        return footing
    corners = outline @ np.array([1, 1j]) * footing.upright_from_own.conjugate() + footing.origin
    return footing._replace(polygon=_polygon(corners)._replace(feet=footing.polygon.feet))


@functools.lru_cache(maxsize=8)
def columns_of(
    meetings: tuple[Meeting, ...], usual: Shape
) -> tuple[dict[str, np.ndarray], Polygons]:
    """Each field of the footings as an array, with `polygon` numbering the Polygons."""
    footings = [_met(meeting, usual) for meeting in meetings]
    *fields, outlines = zip(*footings)
    columns = dict(zip(Footing._fields, map(np.array, fields)))
    has_polygon = np.array([each is not None for each in outlines])
    columns["polygon"] = np.where(has_polygon, has_polygon.cumsum() - 1, RECTANGLE)
    return columns, polygons.stacked([each for each in outlines if each is not None])


def along_outline(corners: np.ndarray, count: int) -> np.ndarray:
    """So many points, evenly spread round a polygon."""
    closed = np.append(corners, corners[0])
    travel_m = np.append(0, abs(np.diff(closed)).cumsum())
    return np.interp(np.arange(count) / count * travel_m[-1], travel_m, closed)


def _corners(shape: Shape) -> np.ndarray:
    return shape.footprint.vertices @ np.array([1, 1j])


def _polygon(corners: np.ndarray) -> Polygon:
    from shapely.geometry import Polygon as Area
    from shapely.geometry.polygon import orient

    area = Area(np.column_stack([corners.real, corners.imag])).simplify(_SIMPLIFIED_M)
    rings = (np.array(orient(each).exterior.coords)[:-1] for each in (area, area.convex_hull))
    return polygons.polygon_of(*(ring @ np.array([1, 1j]) for ring in rings))


def _equivalent_half_size(corners: np.ndarray) -> complex:
    """Of the rectangle with the same mean x^2 and y^2, summed over triangles from the centroid."""
    following = np.roll(corners, -1)
    areas = (corners.conjugate() * following).imag
    ends = (corners.real, following.real), (corners.imag, following.imag)
    return complex(
        *(np.sqrt(np.average(a * a + a * b + b * b, weights=areas) / 2) for a, b in ends)
    )


def _best_turn(corners: np.ndarray, usual: Shape, turns: int = len(_TURNS)) -> tuple[complex, bool]:
    """The turn that lays an outline on the usual one, and whether there is none."""
    footing = footing_of(usual, usual)
    probes = np.outer(_TURNS[:turns], along_outline(corners, _PROBES))
    misfits_m = np.sqrt((_distances_m(probes.ravel(), footing).reshape(turns, -1) ** 2).mean(1))
    if misfits_m.min() > _ALIKE_SHARE * abs(footing.half_size):
        return 1 + 0j, True
    good = misfits_m <= _AS_GOOD_SHARE * misfits_m.min() + _SIMPLIFIED_M
    return complex(_TURNS[good.argmax()]), False


def _distances_m(points: np.ndarray, footing: Footing) -> np.ndarray:
    outlines = NO_POLYGONS if footing.polygon is None else polygons.stacked([footing.polygon])
    numbers = np.full(len(points), RECTANGLE if footing.polygon is None else 0)
    half_sizes = np.full(len(points), footing.half_size)
    return polygons.signed_distances(points, half_sizes, outlines, numbers)[0]
