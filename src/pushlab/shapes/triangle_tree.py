"""Nearest points and rays on many triangles, through a hierarchy of bounding boxes.

The tree is complete and implicit: node i has the children 2i and 2i + 1, and each leaf holds a
run of the sorted triangles.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pushlab.jit import kernel
from pushlab.vectors import Vector, add, cross, dot

_LEAF_TRIANGLES = 4
_MOST_DEPTH = 64
_WALL_COS = 0.7  # a triangle whose normal has less z is a side, not a top or a bottom
# Spread out, so that few leave by one hole, and askew, so that none runs along a model's edges.
_PROBES = np.array(
    [
        (0.13, 0.09, 0.99),
        (0.97, 0.21, 0.11),
        (-0.23, 0.95, -0.19),
        (-0.93, -0.31, 0.17),
        (0.29, -0.91, -0.27),
    ]
)


class TriangleTree:
    def __init__(self, corners: np.ndarray) -> None:
        leaves = 1 << int(np.ceil(np.log2(max(len(corners) / _LEAF_TRIANGLES, 1))))
        self._order = _sorted_by_halves(corners.mean(axis=1), leaves)
        corners = np.ascontiguousarray(corners[self._order])
        starts = np.arange(leaves + 1) * len(corners) // leaves
        boxes = np.zeros((2 * leaves, 2, 3))
        boxes[leaves:, 0] = np.minimum.reduceat(corners.min(axis=1), starts[:-1])
        boxes[leaves:, 1] = np.maximum.reduceat(corners.max(axis=1), starts[:-1])
        while leaves := leaves // 2:
            children = boxes[2 * leaves : 4 * leaves].reshape(leaves, 4, 3)
            boxes[leaves : 2 * leaves] = np.stack([children.min(1), children.max(1)], axis=1)
        self._arrays = boxes, starts, corners

    def nearest(self, points: np.ndarray, walls_only: Any = False) -> tuple[np.ndarray, np.ndarray]:
        """For (..., 3) points, the nearest point of the surface and the index of its triangle."""
        walls_only = np.array(np.broadcast_to(walls_only, points.shape[:-1])).ravel()
        found, triangles = _nearest_points(*self._arrays, _rows(points), walls_only)
        return found.reshape(points.shape), self._order[triangles].reshape(points.shape[:-1])

    def ray_cast(
        self, origins: np.ndarray, directions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where each ray first enters, infinite for a miss, and the index of that triangle."""
        origins, directions = np.broadcast_arrays(origins, directions)
        along, triangles = _entries(*self._arrays, _rows(origins), _rows(directions))
        return along.reshape(origins.shape[:-1]), self._order[triangles].reshape(origins.shape[:-1])

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Whether most rays from each point leave more often than they enter.

        That holds in parts that overlap and beside holes, where the nearest normal misleads.
        """
        return _are_inside(*self._arrays, _rows(points), _PROBES).reshape(points.shape[:-1])


def _rows(vectors: np.ndarray) -> np.ndarray:
    return np.array(vectors, float, order="C").reshape(-1, 3)


def _sorted_by_halves(centers: np.ndarray, leaves: int) -> np.ndarray:
    """Level by level, sort each node's triangles along its longest axis."""
    order, nodes = np.arange(len(centers)), 1
    while nodes < leaves:
        starts, points = np.arange(nodes + 1) * len(order) // nodes, centers[order]
        spans = np.maximum.reduceat(points, starts[:-1]) - np.minimum.reduceat(points, starts[:-1])
        node = np.arange(nodes).repeat(np.diff(starts))
        order = order[np.lexsort((points[np.arange(len(order)), spans.argmax(1)[node]], node))]
        nodes *= 2
    return order


@kernel
def _vector(row: np.ndarray) -> Vector:
    return Vector(row[0], row[1], row[2])


@kernel
def _corner(corners: np.ndarray, triangle: int, corner: int, origin: Vector) -> Vector:
    x, y, z = (
        corners[triangle, corner, 0],
        corners[triangle, corner, 1],
        corners[triangle, corner, 2],
    )
    return Vector(x - origin.x, y - origin.y, z - origin.z)


@kernel
def _to_triangle(a: Vector, b: Vector, c: Vector, normal: Vector) -> Vector:
    """A triangle's nearest point to the origin: its plane's, or one of an edge that faces it."""
    best, best_m2 = add(Vector(0.0, 0.0, 0.0), dot(a, normal) / dot(normal, normal), normal), np.inf
    for start, end in ((a, b), (b, c), (c, a)):
        if dot(cross(start, end), normal) <= 0:
            edge = add(end, -1.0, start)
            point = add(start, min(max(-dot(start, edge) / dot(edge, edge), 0.0), 1.0), edge)
            if dot(point, point) < best_m2:
                best, best_m2 = point, dot(point, point)
    return best


@kernel
def _to_box_m2(boxes: np.ndarray, node: int, point: Vector) -> float:
    total_m2 = 0.0
    for axis in range(3):
        total_m2 += (
            max(boxes[node, 0, axis] - point[axis], point[axis] - boxes[node, 1, axis], 0) ** 2
        )
    return total_m2


@kernel
def _nearest_points(
    boxes: np.ndarray,
    starts: np.ndarray,
    corners: np.ndarray,
    points: np.ndarray,
    walls: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    found, triangles = points.copy(), np.zeros(len(points), np.int64)
    stack, leaves = np.empty(_MOST_DEPTH, np.int64), len(starts) - 1
    for row in range(len(points)):
        point, best, best_m2 = _vector(points[row]), Vector(0.0, 0.0, 0.0), np.inf
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            node = stack[depth]
            if not _to_box_m2(boxes, node, point) < best_m2:
                continue
            if node < leaves:  # the nearer child goes on top
                swap = _to_box_m2(boxes, 2 * node, point) < _to_box_m2(boxes, 2 * node + 1, point)
                stack[depth], stack[depth + 1] = 2 * node + swap, 2 * node + 1 - swap
                depth += 2
                continue
            for each in range(starts[node - leaves], starts[node - leaves + 1]):
                a, b = _corner(corners, each, 0, point), _corner(corners, each, 1, point)
                c = _corner(corners, each, 2, point)
                normal = cross(add(b, -1.0, a), add(c, -1.0, a))
                if walls[row] and normal.z**2 > _WALL_COS**2 * dot(normal, normal):
                    continue
                step = _to_triangle(a, b, c, normal)
                if dot(step, step) < best_m2:
                    best, best_m2, triangles[row] = step, dot(step, step), each
        found[row, 0], found[row, 1], found[row, 2] = add(point, 1.0, best)
    return found, triangles


@kernel
def _meets_box(boxes: np.ndarray, node: int, origin: Vector, inverse: Vector) -> bool:
    enters, leaves = 0.0, np.inf
    for axis in range(3):
        low = (boxes[node, 0, axis] - 1e-9 - origin[axis]) * inverse[axis]
        high = (boxes[node, 1, axis] + 1e-9 - origin[axis]) * inverse[axis]
        enters, leaves = max(enters, min(low, high)), min(leaves, max(low, high))
    return enters <= leaves


@kernel
def _trace(
    boxes: np.ndarray,
    starts: np.ndarray,
    corners: np.ndarray,
    origin: Vector,
    way: Vector,
    stack: np.ndarray,
) -> tuple[float, int, int]:
    """A ray's first entry and its triangle, and how many more times it leaves than enters."""
    inverse = Vector(1 / (way.x + 1e-30), 1 / (way.y + 1e-30), 1 / (way.z + 1e-30))
    entry, triangle, exits, leaves = np.inf, 0, 0, len(starts) - 1
    stack[0], depth = 1, 1
    while depth:
        depth -= 1
        node = stack[depth]
        if not _meets_box(boxes, node, origin, inverse):
            continue
        if node < leaves:
            stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
            depth += 2
            continue
        for each in range(starts[node - leaves], starts[node - leaves + 1]):
            a, b = _corner(corners, each, 0, origin), _corner(corners, each, 1, origin)
            c = _corner(corners, each, 2, origin)
            # The ray passes all three edges on one hand: their triple products share a sign.
            u, v, w = dot(way, cross(b, c)), dot(way, cross(c, a)), dot(way, cross(a, b))
            along = dot(a, cross(b, c)) / (u + v + w)
            if (min(u, v, w) >= 0 or max(u, v, w) <= 0) and 0 <= along < np.inf:
                exits += 1 if u + v + w > 0 else -1
                if u + v + w < 0 and along < entry:
                    entry, triangle = along, each
    return entry, triangle, exits


@kernel
def _entries(
    boxes: np.ndarray,
    starts: np.ndarray,
    corners: np.ndarray,
    origins: np.ndarray,
    ways: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    along, triangles = np.empty(len(origins)), np.empty(len(origins), np.int64)
    stack = np.empty(_MOST_DEPTH, np.int64)
    for row in range(len(origins)):
        origin, way = _vector(origins[row]), _vector(ways[row])
        along[row], triangles[row], _ = _trace(boxes, starts, corners, origin, way, stack)
    return along, triangles


@kernel
def _are_inside(
    boxes: np.ndarray, starts: np.ndarray, corners: np.ndarray, points: np.ndarray, ways: np.ndarray
) -> np.ndarray:
    inside, stack = np.zeros(len(points), np.bool_), np.empty(_MOST_DEPTH, np.int64)
    for row in range(len(points)):
        point, votes = _vector(points[row]), 0
        if _to_box_m2(boxes, 1, point) == 0:
            for way in ways:
                votes += _trace(boxes, starts, corners, point, _vector(way), stack)[2] > 0
        inside[row] = 2 * votes > len(ways)
    return inside
