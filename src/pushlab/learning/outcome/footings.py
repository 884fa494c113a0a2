"""Each push's footprint, in the frame that the model thinks in.

That *own frame* has its origin at the centroid, so nothing depends on where a mesh happens to have
its origin. Two scans of one object have different axes too, so it is turned until the footprint
lies on the model's: what was learnt about one end of the object then stays with that end. A table
holds only a silhouette, which lacks the sloping sides, so the model's mesh is put in its place.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from pushlab.learning.outcome import polygons
from pushlab.learning.outcome.polygons import RECTANGLE, Polygon, Polygons
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.overlay import overlay
from pushlab.shapes.prism import Silhouette
from pushlab.shapes.shape import Shape

_SIMPLIFIED_M = 2e-5  # far below a tracker's error, and it turns no normal by more than 2°


class Footing(NamedTuple):
    """One footprint. The fields are those of Strokes, which has them for each push."""

    half_size: complex
    half_depth_m: float
    box_height_m: float
    origin: complex = 0j
    upright_from_own: complex = 1 + 0j
    foreign: bool = False
    misfit_m: float = 0.0
    polygon: Polygon | None = None  # None for a box


@functools.lru_cache(maxsize=64)
def footing_of(shape: Shape, usual: Shape) -> Footing:
    """Both shapes are upright. `usual` is the model's."""
    if isinstance(shape, Cuboid) and isinstance(usual, Cuboid):
        half_size = complex(*shape.half_size_m[:2])
        return Footing(half_size, min(half_size.real, half_size.imag), shape.size_m[2])
    laid = overlay(shape.footprint, usual.footprint)
    if laid is None:
        return _turned_footing(shape, 1 + 0j)._replace(foreign=True)
    if not _stands_for(shape, usual):
        return _turned_footing(shape, laid.turn)._replace(misfit_m=laid.misfit_m)
    footing = footing_of(usual, usual)
    return footing._replace(
        origin=footing.origin + laid.shift,
        upright_from_own=laid.turn.conjugate(),
        misfit_m=laid.misfit_m,
    )


def _stands_for(shape: Shape, usual: Shape) -> bool:
    """Whether it is a table's silhouette of the model's mesh, which then supplies the rest."""
    if not (isinstance(shape, Silhouette) and isinstance(usual, Mesh)):
        return False
    laid = overlay(shape.footprint, usual.footprint)
    return bool(laid and laid.is_one_object)


def _turned_footing(shape: Shape, turn: complex) -> Footing:
    centroid = complex(*shape.footprint.centroid)
    corners = (shape.footprint.vertices @ np.array([1, 1j]) - centroid) * turn
    polygon = _polygon(corners)
    outward = -1j * (np.roll(polygon.feet, -1) - polygon.feet)
    return Footing(
        half_size=_equivalent_half_size(corners),
        half_depth_m=float(((polygon.feet * outward.conjugate()).real / abs(outward)).min()),
        box_height_m=shape.footprint.height_m,
        origin=-centroid * turn,
        upright_from_own=turn.conjugate(),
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
    solid = usual if _stands_for(meeting.shape, usual) else meeting.shape
    if not (meeting.height_m and footing.polygon and isinstance(solid, Mesh)):
        return footing
    from pushlab.learning.outcome.sections import touched_outline  # it loads shapely

    outline = touched_outline(solid, meeting.height_m, meeting.radius_m)
    if outline is None:
        return footing
    frame = footing_of(solid, usual)
    corners = outline @ np.array([1, 1j]) * frame.upright_from_own.conjugate() + frame.origin
    base = footing.polygon
    return footing._replace(polygon=_polygon(corners)._replace(feet=base.feet, pads=base.pads))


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
