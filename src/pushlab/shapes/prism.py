"""An outline with a height, such as a T block."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from pushlab.shapes import polygons
from pushlab.shapes.footprint import Footprint
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import Shape, Stance

_UPSIDE_DOWN = np.diag([1.0, -1.0, -1.0])
_FLAT_COS = np.cos(np.pi / 4)  # tilted further, it is nearer to lying on an edge


class Prism(Shape):
    """Its frame has the outline's x and y, and z = 0 at half its height."""

    def __init__(self, outline: Any, height_m: float) -> None:
        """`outline` is the (n, 2) vertices of a simple polygon, either way round."""
        self.outline, self.height_m = polygons.tidied(np.array(outline, float)), float(height_m)
        length_m, width_m = np.ptp(self.outline, axis=0).tolist()
        self.size_m = length_m, width_m, self.height_m

    def __str__(self) -> str:
        sides = " x ".join(f"{side_m:.4g}" for side_m in self.size_m)
        return f"{sides} m outline of {len(self.outline)} points"

    def __repr__(self) -> str:
        return f"<{self}>"

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Prism)
            and self.height_m == other.height_m
            and np.array_equal(self.outline, other.outline)
        )

    def __hash__(self) -> int:
        return hash(self.size_m)

    @cached_property
    def mesh(self) -> Mesh:
        return extruded(self.footprint)

    @cached_property
    def centroid(self) -> np.ndarray:
        return np.append(self.footprint.centroid, 0.0)

    @cached_property
    def centered(self) -> Shape:
        return Prism(self.outline - self.centroid[:2], self.height_m)

    @property
    def gyration_m(self) -> float:
        return (self.footprint.gyration_m**2 + self.height_m**2 / 12) ** 0.5

    @property
    def symmetries(self) -> np.ndarray:
        return self.mesh.symmetries

    @property
    def spin_axis(self) -> np.ndarray | None:
        return self.mesh.spin_axis

    @cached_property
    def footprint(self) -> Footprint:
        return Footprint(self.outline, self.height_m)

    def resting(self, table_from_body: np.ndarray) -> Stance:
        if abs(table_from_body[2, 2]) < _FLAT_COS:
            return self.mesh.resting(table_from_body)
        return Stance(np.eye(3), self) if table_from_body[2, 2] > 0 else self._upside_down

    @cached_property
    def _upside_down(self) -> Stance:
        return Stance(_UPSIDE_DOWN, Prism(self.outline * (1, -1), self.height_m))

    def distance_m(self, points: np.ndarray) -> np.ndarray:
        level_m = self.footprint.distance_m(points)
        above_m = np.abs(points[..., 2]) - self.height_m / 2
        outside_m = np.hypot(np.maximum(level_m, 0), np.maximum(above_m, 0))
        return outside_m + np.minimum(np.maximum(level_m, above_m), 0)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        side, z, half_m = self.footprint.nearest(points), points[..., 2:], self.height_m / 2
        on_cap = (side.distance_m[..., None] < 0) & (np.abs(z) >= half_m)
        level = np.where(on_cap, points[..., :2], side.point)
        return np.concatenate([level, z.clip(-half_m, half_m)], axis=-1)

    def reach_m(self, directions: np.ndarray) -> np.ndarray:
        level_m = (directions[..., :2] @ self.outline.T).max(axis=-1)
        return level_m + np.abs(directions[..., 2]) * self.height_m / 2

    def ray_cast(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return self.mesh.ray_cast(origins, directions)


class Silhouette(Prism):
    """All that a table holds of a shape as it stood. Its walls need not have been upright."""

    def __init__(self, outline: Any, height_m: float, is_scan: bool) -> None:
        super().__init__(outline, height_m)
        self.is_scan = is_scan

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Silhouette) and super().__eq__(other)

    __hash__ = Prism.__hash__


def extruded(footprint: Footprint) -> Mesh:
    outline, count = footprint.vertices, len(footprint.vertices)
    levels_m = footprint.middle_m + np.array([-0.5, 0.5]) * footprint.height_m
    vertices = np.column_stack([np.tile(outline, (2, 1)), levels_m.repeat(count)])
    cap, start = polygons.triangulated(outline), np.arange(count)
    end = np.roll(start, -1)
    walls = np.c_[start, end, end + count], np.c_[start, end + count, start + count]
    return Mesh(vertices, np.concatenate([cap[:, ::-1], cap + count, *walls]))
