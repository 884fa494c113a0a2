"""Footprints as the kernels take them, and a point's distance from one in constant time.

A grid holds the edge that is nearest to each cell, and a query walks from there along the outline
while it gets nearer. So the number of vertices costs nothing once the grid is built. A box needs
none of this: its distance has a closed form, which is faster still.

Points are complex numbers, x + iy.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.learning.outcome.pads import PADS, pads_within
from pushlab.shapes.polygons import thinned

RECTANGLE = -1  # in place of a polygon's number

_CELLS = 128  # along each side of the grid: about 2 mm each, for a block of 10 cm
_GRID_REACH = 1.6  # in distances of the furthest vertex; a point beyond starts from the rim
_MAX_FEET = 12  # a can on so many tips 3% sooner than on its rim
_TOUCH_M = 1e-5  # a marker this near has arrived
_LEAST_ADVANCE_M = 5e-4  # bounds the steps of one that glides along an edge

# An edge's columns. The corner is where it starts, and the bisector points out of that corner.
_CORNER, _ALONG, _LENGTH, _BISECTOR = range(4)


class Polygon(NamedTuple):
    """An outline round its centroid."""

    edges: np.ndarray  # (edges, 4) complex, anticlockwise
    grid: np.ndarray  # (_CELLS, _CELLS) numbers of edges
    cells_per_m: float
    feet: np.ndarray  # (feet,) the corners of its convex hull that it stands on, anticlockwise
    pads: np.ndarray  # (PADS,): see pads.py


class Polygons(NamedTuple):
    """Some Polygons, padded to one size and stacked."""

    edges: np.ndarray
    edge_counts: np.ndarray
    grids: np.ndarray
    cells_per_m: np.ndarray
    feet: np.ndarray
    foot_counts: np.ndarray
    pads: np.ndarray


class Nearest(NamedTuple):
    distance_m: float  # negative inside
    outward: complex


class FirstTouch(NamedTuple):
    """Where markers first touch the object as it stands, or else pass nearest. Each (paths,)."""

    travel_m: np.ndarray  # along the path; infinite for a miss
    marker: np.ndarray
    point: np.ndarray  # on the outline
    outward: np.ndarray


def polygon_of(corners: np.ndarray, hull: np.ndarray) -> Polygon:
    """Both are anticlockwise, round the centroid, and repeat no point."""
    sides = np.roll(corners, -1) - corners
    along = sides / abs(sides)
    edges = np.column_stack([corners, along, abs(sides), -1j * (along + np.roll(along, 1))])
    cells_per_m = float(_CELLS / (2 * _GRID_REACH * abs(corners).max()))
    grid = _nearest_edges(edges, cells_per_m)
    return Polygon(edges, grid, cells_per_m, thinned(hull, _MAX_FEET), pads_within(corners))


def stacked(polygons: Sequence[Polygon]) -> Polygons:
    edge_counts = np.array([len(each.edges) for each in polygons], np.int64)
    foot_counts = np.array([len(each.feet) for each in polygons], np.int64)
    edges = np.zeros((len(polygons), edge_counts.max(initial=0), 4), complex)
    feet = np.zeros((len(polygons), _MAX_FEET), complex)
    for number, each in enumerate(polygons):
        edges[number, : len(each.edges)], feet[number, : len(each.feet)] = each.edges, each.feet
    grids = np.array([each.grid for each in polygons], np.int32).reshape(-1, _CELLS, _CELLS)
    cells_per_m = np.array([each.cells_per_m for each in polygons], float)
    pads = np.array([each.pads for each in polygons], complex).reshape(-1, PADS)
    return Polygons(edges, edge_counts, grids, cells_per_m, feet, foot_counts, pads)


NO_POLYGONS = stacked([])


@kernel
def _nearest_edges(edges: np.ndarray, cells_per_m: float) -> np.ndarray:
    grid = np.zeros((_CELLS, _CELLS), np.int32)
    for row in range(_CELLS):
        for column in range(_CELLS):
            middle = complex(row + 0.5 - _CELLS / 2, column + 0.5 - _CELLS / 2) * (1 / cells_per_m)
            least = math.inf
            for edge in range(len(edges)):
                square = _square_to(
                    middle, edges[edge, _CORNER], edges[edge, _ALONG], edges[edge, _LENGTH].real
                )
                if square < least:
                    least, grid[row, column] = square, edge
    return grid


@inner_kernel
def _square_to(point: complex, corner: complex, along: complex, length_m: float) -> float:
    """The squared distance to one edge."""
    local = (point - corner) * along.conjugate()
    past_m = local.real - min(max(local.real, 0.0), length_m)
    return past_m * past_m + local.imag * local.imag


@inner_kernel
def nearest_on_polygon(point: complex, polygons: Polygons, number: int) -> Nearest:
    edges, count, scale = polygons.edges, polygons.edge_counts[number], polygons.cells_per_m[number]
    row = int(min(max(point.real * scale + _CELLS / 2, 0.0), _CELLS - 1.0))
    column = int(min(max(point.imag * scale + _CELLS / 2, 0.0), _CELLS - 1.0))
    best = polygons.grids[number, row, column]
    least = _square_to(
        point,
        edges[number, best, _CORNER],
        edges[number, best, _ALONG],
        edges[number, best, _LENGTH].real,
    )
    for way in (1, count - 1):
        while True:
            edge = best + way - (count if best + way >= count else 0)
            square = _square_to(
                point,
                edges[number, edge, _CORNER],
                edges[number, edge, _ALONG],
                edges[number, edge, _LENGTH].real,
            )
            if not square < least:
                break
            best, least = edge, square

    along = edges[number, best, _ALONG]
    local = (point - edges[number, best, _CORNER]) * along.conjugate()
    if 0 <= local.real <= edges[number, best, _LENGTH].real or least == 0:
        return Nearest(-local.imag, complex(along.imag, -along.real))
    corner = best if local.real < 0 else (best + 1 if best + 1 < count else 0)
    away = point - edges[number, corner, _CORNER]
    side = (away * edges[number, corner, _BISECTOR].conjugate()).real
    distance_m = math.copysign(math.sqrt(least), side)
    return Nearest(distance_m, away * (1 / distance_m))


@inner_kernel
def nearest_on_rectangle(point: complex, half_size: complex) -> Nearest:
    """As cuboid.rectangle_distance, with branches that spare most calls a root and a division."""
    beyond_x, beyond_y = abs(point.real) - half_size.real, abs(point.imag) - half_size.imag
    if beyond_x > 0 and beyond_y > 0:  # off a corner
        distance_m = math.sqrt(beyond_x * beyond_x + beyond_y * beyond_y)
        away = complex(math.copysign(beyond_x, point.real), math.copysign(beyond_y, point.imag))
        return Nearest(distance_m, away * (1 / distance_m))
    if beyond_x > beyond_y:
        return Nearest(beyond_x, complex(math.copysign(1, point.real), 0))
    return Nearest(beyond_y, complex(0, math.copysign(1, point.imag)))


@inner_kernel
def nearest(point: complex, half_size: complex, polygons: Polygons, number: int) -> Nearest:
    if number == RECTANGLE:
        return nearest_on_rectangle(point, half_size)
    return nearest_on_polygon(point, polygons, number)


@kernel
def signed_distances(
    points: np.ndarray, half_sizes: np.ndarray, polygons: Polygons, numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From each point's own footprint, negative inside; and the outward normals."""
    distances_m, outward = np.empty(len(points)), np.empty(len(points), np.complex128)
    for i in range(len(points)):
        distances_m[i], outward[i] = nearest(points[i], half_sizes[i], polygons, numbers[i])
    return distances_m, outward


@kernel
def first_touches(
    paths: np.ndarray,
    radii_m: np.ndarray,
    half_sizes: np.ndarray,
    polygons: Polygons,
    numbers: np.ndarray,
) -> FirstTouch:
    """Sphere tracing along (paths, points): a marker can go as far as its gap without touching."""
    travel_m, marker = np.full(len(paths), math.inf), np.empty(len(paths), np.complex128)
    for i, path in enumerate(paths):
        leg, behind_m, along_m, narrowest_m = 0, 0.0, 0.0, math.inf
        while leg < len(path) - 1:
            stroke = path[leg + 1] - path[leg]
            length_m = abs(stroke)
            here = path[leg] + stroke * (along_m / length_m if along_m else 0.0)
            gap_m = nearest(here, half_sizes[i], polygons, numbers[i]).distance_m - radii_m[i]
            if gap_m < narrowest_m:
                narrowest_m, marker[i] = gap_m, here
            if gap_m < _TOUCH_M:
                travel_m[i] = behind_m + along_m
                break
            if along_m < length_m:
                along_m = min(along_m + max(gap_m, _LEAST_ADVANCE_M), length_m)
            else:
                leg, behind_m, along_m = leg + 1, behind_m + length_m, 0.0
    distances_m, outward = signed_distances(marker, half_sizes, polygons, numbers)
    return FirstTouch(travel_m, marker, marker - distances_m * outward, outward)
