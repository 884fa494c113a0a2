"""A mesh's convex hull, which is all that a table can feel of it."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull, cKDTree

# As chords of the unit sphere, which at these sizes are radians.
_ONE_PLANE = np.radians(3)  # facets of a rough, flat side
_ONE_SIDE = np.radians(15)  # a rounded side is taken to rest at steps of this
_SQUARE = np.radians(1.5)  # a side this near to an axis was meant to be square to it
_TOUCHING_M = 0.0005


class Hull:
    def __init__(self, points: np.ndarray) -> None:
        hull = ConvexHull(points)
        self.vertices = points[hull.vertices]
        self._inward, corners = -hull.equations[:, :3], points[hull.simplices]
        areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
        self._areas_m2 = np.linalg.norm(areas, axis=1)
        backwards = (areas * self._inward).sum(axis=1) > 0
        self.corners = np.where(backwards[:, None, None], corners[:, ::-1], corners)

    @cached_property
    def ups(self) -> np.ndarray:
        """(sides, 3) which way is up when it lies on each side, the largest first."""
        # Pooling the normals in small cells bounds the work for a finely cut surface.
        cells = np.unique(np.rint(self._inward * 3 / _ONE_PLANE), axis=0, return_inverse=True)[1]
        weighted = self._inward * self._areas_m2[:, None]
        pooled = np.column_stack([np.bincount(cells.ravel(), each) for each in weighted.T])
        pooled = pooled[pooled.any(axis=1)]
        tree = cKDTree(_units(pooled))
        planes = pooled + 0.0
        one, other = tree.query_pairs(_ONE_PLANE, output_type="ndarray").T
        np.add.at(planes, np.r_[one, other], pooled[np.r_[other, one]])
        left = _units(planes[np.argsort(-np.linalg.norm(planes, axis=1).round(12), kind="stable")])
        ups = []
        while len(left):
            square = np.rint(left[0]) + 0.0
            ups.append(square if np.linalg.norm(left[0] - square) < _SQUARE else left[0])
            left = left[np.linalg.norm(left - left[0], axis=1) > _ONE_SIDE]
        return np.array(ups)

    def steadiness_rad(self, up: np.ndarray, centroid: np.ndarray) -> float:
        """How far it may lean from lying with `up` up and fall back; zero if it cannot lie so."""
        from shapely import MultiPoint, Point

        heights_m = (self.vertices - centroid) @ up
        feet = self.vertices[heights_m < heights_m.min() + _TOUCHING_M] - centroid
        base = MultiPoint(feet @ np.linalg.svd(up[None])[2][1:].T).convex_hull
        if not (base.area and base.contains(Point(0, 0))):
            return 0.0
        return float(np.arctan2(base.exterior.distance(Point(0, 0)), -heights_m.min()))


def _units(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
