"""Any shape at all, as triangles: a model from a file, or a scan."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pushlab.shapes.footprint import Footprint
from pushlab.shapes.shape import Shape, Stance, upright_axes

if TYPE_CHECKING:
    from pushlab.shapes.hull import Hull
    from pushlab.shapes.symmetry import Symmetry
    from pushlab.shapes.triangle_tree import TriangleTree

_STEADY_RAD = np.radians(4)


class Mesh(Shape):
    """It may have holes, and parts that overlap. All that is costly is worked out when asked."""

    def __init__(self, vertices: Any, triangles: Any, is_scan: bool = False) -> None:
        """(n, 3) vertices, and (m, 3) indices of them that go anticlockwise, seen from outside."""
        self.vertices = np.array(vertices, float)
        self.triangles = np.array(triangles, np.int64)
        self.is_scan = is_scan
        length_m, width_m, height_m = np.ptp(self.vertices, axis=0).tolist()
        self.size_m = length_m, width_m, height_m
        self._stances: dict[int, Stance] = {}

    def __str__(self) -> str:
        sides = " x ".join(f"{side_m:.3g}" for side_m in self.size_m)
        return f"{sides} m {'scan' if self.is_scan else 'mesh'}"

    def __repr__(self) -> str:
        return f"<{self}>"

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Mesh)
            and np.array_equal(self.vertices, other.vertices)
            and np.array_equal(self.triangles, other.triangles)
        )

    def __hash__(self) -> int:
        return hash(self.size_m)

    def moved(self, new_from_old: np.ndarray, shift_m: Any = 0.0) -> Mesh:
        """The same surface in another frame, given a (3, 3) rotation and then a shift."""
        return Mesh(self.vertices @ new_from_old.T + shift_m, self.triangles, self.is_scan)

    @property
    def mesh(self) -> Mesh:
        return self

    @cached_property
    def corners(self) -> np.ndarray:
        """(m, 3, 3) each triangle's vertices."""
        return self.vertices[self.triangles]

    @cached_property
    def areas(self) -> np.ndarray:
        """(m, 3) each triangle's outward normal times its area."""
        first, second, third = self.corners.transpose(1, 0, 2)
        return np.cross(second - first, third - first) / 2

    @cached_property
    def hull(self) -> Hull:
        from pushlab.shapes.hull import Hull

        return Hull(self.vertices)

    @cached_property
    def tree(self) -> TriangleTree:
        from pushlab.shapes.triangle_tree import TriangleTree

        return TriangleTree(self.corners)

    @property
    def centroid(self) -> np.ndarray:
        return self._mass[0]

    @property
    def covariance_m2(self) -> np.ndarray:
        """(3, 3) of its mass, about the centroid."""
        return self._mass[1]

    @cached_property
    def _mass(self) -> tuple[np.ndarray, np.ndarray]:
        from pushlab.shapes.surfaces import closed, solid_moments

        corners = closed(self.vertices, self.triangles)
        return (
            solid_moments(corners)
            or solid_moments(self.hull.corners)
            or (self.vertices.mean(axis=0), np.cov(self.vertices.T))
        )

    @cached_property
    def centered(self) -> Shape:
        return self.moved(np.eye(3), -self.centroid)

    @property
    def gyration_m(self) -> float:
        return float(np.trace(self.covariance_m2)) ** 0.5

    @property
    def symmetries(self) -> np.ndarray:
        return self._symmetry.rotations

    @property
    def spin_axis(self) -> np.ndarray | None:
        return self._symmetry.spin_axis

    @cached_property
    def _symmetry(self) -> Symmetry:
        from pushlab.shapes.symmetry import symmetry_of

        return symmetry_of(self)

    @cached_property
    def footprint(self) -> Footprint:
        from pushlab.shapes.silhouette import silhouette

        middle_m = float(self.vertices[:, 2].min()) + self.size_m[2] / 2
        return Footprint(silhouette(self), self.size_m[2], middle_m, self.centroid[:2])

    @cached_property
    def steady_ups(self) -> np.ndarray:
        """The steadiest first. A ball has none, and then any will do."""
        leans_rad = np.array([self.hull.steadiness_rad(up, self.centroid) for up in self.hull.ups])
        order = np.argsort(-leans_rad.round(6), kind="stable")
        return self.hull.ups[order[: (leans_rad > _STEADY_RAD).sum() or None]]

    def resting(self, table_from_body: np.ndarray) -> Stance:
        """On the side of its hull that looks most nearly down."""
        side = int((self.hull.ups @ table_from_body[2]).argmax())
        if side not in self._stances:
            body_from_upright = upright_axes(self.hull.ups[side])
            stands = np.array_equal(body_from_upright, np.eye(3))
            upright = self if stands else self.moved(body_from_upright.T)
            self._stances[side] = Stance(body_from_upright, upright)
        return self._stances[side]

    def distance_m(self, points: np.ndarray) -> np.ndarray:
        distance_m = np.linalg.norm(points - self.tree.nearest(points)[0], axis=-1)
        return np.where(self.tree.contains(points), -distance_m, distance_m)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        return self.tree.nearest(points, walls_only=self.tree.contains(points))[0]

    def reach_m(self, directions: np.ndarray) -> np.ndarray:
        return (directions @ self.hull.vertices.T).max(axis=-1)

    def ray_cast(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return self.tree.ray_cast(origins, directions)[0]
