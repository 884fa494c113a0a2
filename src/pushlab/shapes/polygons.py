"""Simple polygons, as (n, 2) vertices that go anticlockwise. Those called corners are x + iy."""

from __future__ import annotations

import numpy as np

from pushlab.errors import PushlabError

_SAME_M = 1e-7  # far below what anyone measures, and above the rounding of a single float


def area_m2(vertices: np.ndarray) -> float:
    """Negative if they go clockwise."""
    return float(_cross(vertices, np.roll(vertices, -1, axis=0)).sum()) / 2


def centroid(vertices: np.ndarray) -> np.ndarray:
    following = np.roll(vertices, -1, axis=0)
    weights = _cross(vertices, following)
    return weights @ (vertices + following) / (3 * weights.sum())


def gyration_m(vertices: np.ndarray) -> float:
    """The RMS distance of the area from the origin."""
    following = np.roll(vertices, -1, axis=0)
    weights = _cross(vertices, following)
    squares_m2 = (vertices**2 + vertices * following + following**2).sum(axis=1)
    return float(weights @ squares_m2 / (6 * weights.sum())) ** 0.5


def tidied(vertices: np.ndarray) -> np.ndarray:
    """Anticlockwise, and without repeated points or those in the middle of a straight edge."""
    vertices = vertices[np.linalg.norm(vertices - np.roll(vertices, -1, axis=0), axis=1) > _SAME_M]
    before, after = (
        np.roll(vertices, 1, axis=0) - vertices,
        np.roll(vertices, -1, axis=0) - vertices,
    )
    sine = _cross(before, after) / np.linalg.norm(before, axis=1) / np.linalg.norm(after, axis=1)
    vertices = vertices[(np.abs(sine) > 1e-9) | ((before * after).sum(axis=1) > 0)]
    if len(vertices) < 3:
        raise PushlabError("an outline needs three or more points that are not in one line")
    return vertices if area_m2(vertices) > 0 else np.roll(vertices[::-1], 1, axis=0)


def along_outline(corners: np.ndarray, count: int) -> np.ndarray:
    """So many points, evenly spread round a polygon."""
    closed = np.append(corners, corners[0])
    travel_m = np.append(0, abs(np.diff(closed)).cumsum())
    return np.interp(np.arange(count) / count * travel_m[-1], travel_m, closed)


def thinned(corners: np.ndarray, count: int) -> np.ndarray:
    """Drop the corner that holds the least area, until so many are left (Visvalingam's method)."""
    while len(corners) > count:
        sides = np.diff(corners, prepend=corners[-1], append=corners[0])
        corners = np.delete(corners, abs((sides[:-1].conjugate() * sides[1:]).imag).argmin())
    return corners


def triangulated(vertices: np.ndarray) -> np.ndarray:
    """(n - 2, 3) anticlockwise triangles, by clipping ears all round, which keeps them plump."""
    left, triangles, at, misses = list(range(len(vertices))), [], 0, 0
    while len(left) > 3:
        ear = [left[(at + step) % len(left)] for step in (-1, 0, 1)]
        # Rounding may leave only slivers, of which none passes for an ear.
        if _is_ear(vertices[ear], vertices[left]) or misses > len(left):
            triangles.append(ear)
            left.remove(ear[1])
            misses = 0
        at, misses = (at + 1) % len(left), misses + 1
    return np.array([*triangles, left])


def _is_ear(corners: np.ndarray, others: np.ndarray) -> bool:
    edges = corners[[1, 2, 0]] - corners
    if _cross(edges[0], edges[1]) <= 0:
        return False
    within = (_cross(edges[:, None], others - corners[:, None]) >= -1e-15).all(axis=0)
    return within.sum() <= 3


def _cross(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]
