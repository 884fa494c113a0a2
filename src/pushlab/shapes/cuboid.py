"""The box as a shape, and the geometry of boxes that kernels and trackers share."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Sequence

import numpy as np

from pushlab.shapes.footprint import Footprint
from pushlab.shapes.shape import Shape, Stance
from pushlab.sizes import Size

if TYPE_CHECKING:
    from pushlab.shapes.mesh import Mesh

# Two measurements of one side differ by at most a length plus a share of it. Wider bounds take in
# other boxes, and narrower ones refuse the right box: a Kinect's views of one carton differ by up
# to 7 mm in 70, and 13 mm in 235.
_SAME_SIDE_M, _SAME_SIDE_SHARE = 0.006, 0.04
_SYMMETRY_SHARE = 0.05  # a tracker may take one side for another that is this near to it

_AXES = np.vstack([np.eye(3), -np.eye(3)])
_SIGNED_ORDERS = [
    np.eye(3)[:, order] * signs
    for order in itertools.permutations(range(3))
    for signs in itertools.product((1, -1), repeat=3)
]
# The 24 rotations that lay a box's axes along its axes.
AXIS_TURNS = np.array([turn for turn in _SIGNED_ORDERS if np.linalg.det(turn) > 0])


@dataclass(frozen=True)
class Cuboid(Shape):
    """A box with its origin at its centre."""

    size_m: Size

    def __str__(self) -> str:
        return " x ".join(f"{side_m:.4g}" for side_m in self.size_m) + " m"

    @cached_property
    def half_size_m(self) -> np.ndarray:
        return np.array(self.size_m, float) / 2

    @cached_property
    def mesh(self) -> Mesh:
        from pushlab.shapes.prism import extruded

        return extruded(self.footprint)

    @property
    def centroid(self) -> np.ndarray:
        return np.zeros(3)

    @property
    def centered(self) -> Shape:
        return self

    @property
    def gyration_m(self) -> float:
        return float(np.linalg.norm(self.half_size_m)) / 3**0.5

    @cached_property
    def symmetries(self) -> np.ndarray:
        alike = np.isclose(self.size_m @ np.abs(AXIS_TURNS), self.size_m, _SYMMETRY_SHARE)
        return AXIS_TURNS[alike.all(axis=1)]

    @cached_property
    def footprint(self) -> Footprint:
        corners = np.array([(-1, 1), (-1, -1), (1, -1), (1, 1)]) * self.half_size_m[:2]
        return Footprint(corners, self.size_m[2])

    @property
    def steady_ups(self) -> np.ndarray:
        return _AXES

    def resting(self, table_from_body: np.ndarray) -> Stance:
        """The upright x is the first of the two axes that lie level."""
        vertical = int(np.abs(table_from_body[2]).argmax())
        return _stance(self, vertical, bool(table_from_body[2, vertical] > 0))

    def distance_m(self, points: np.ndarray) -> np.ndarray:
        beyond_m = np.abs(points) - self.half_size_m
        outside_m = np.sqrt((np.maximum(beyond_m, 0) ** 2).sum(axis=-1))
        return outside_m + np.minimum(beyond_m.max(axis=-1), 0)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        (x, y, z), (half_x, half_y, half_z) = np.moveaxis(points, -1, 0), self.half_size_m
        level_m, outward_x, outward_y = rectangle_distance(x, y, half_x, half_y)
        level_m = np.where(np.abs(z) < half_z, level_m, np.maximum(level_m, 0))
        nearest = x - level_m * outward_x, y - level_m * outward_y, np.clip(z, -half_z, half_z)
        return np.stack(nearest, axis=-1)

    def reach_m(self, directions: np.ndarray) -> np.ndarray:
        return np.abs(directions) @ self.half_size_m

    def ray_cast(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return box_entry(origins, directions, self.half_size_m)

    def matches(self, other: Shape) -> bool:
        if not isinstance(other, Cuboid):
            return super().matches(other)
        return same_sides(sorted(self.size_m), sorted(other.size_m))


def same_sides(one_m: Sequence[float], other_m: Sequence[float]) -> bool:
    """Whether the two could be measurements of the same sides, in the same order."""
    return all(
        abs(one - other) <= _SAME_SIDE_M + _SAME_SIDE_SHARE * (one + other) / 2
        for one, other in zip(one_m, other_m)
    )


def cuboid_of(size_m: Size | None) -> Cuboid | None:
    return None if size_m is None else Cuboid(size_m)


def rectangle_distance(x: Any, y: Any, half_x: Any, half_y: Any) -> tuple[Any, Any, Any]:
    """A point's signed distance from a centred rectangle, and the outward normal's x and y.

    The nearest point of the outline is the point less distance times normal.
    """
    beyond_x, beyond_y = np.abs(x) - half_x, np.abs(y) - half_y
    out_x, out_y = np.maximum(beyond_x, 0.0), np.maximum(beyond_y, 0.0)
    outside_m = np.sqrt(out_x * out_x + out_y * out_y)
    inside = outside_m == 0
    scale = 1 / (outside_m + inside)
    outward_x = np.copysign((out_x + (inside & (beyond_x > beyond_y))) * scale, x)
    outward_y = np.copysign((out_y + (inside & (beyond_x <= beyond_y))) * scale, y)
    return outside_m + np.minimum(np.maximum(beyond_x, beyond_y), 0.0), outward_x, outward_y


def box_crossings(
    origins: np.ndarray, directions: np.ndarray, half_size_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The slab method: where lines have entered every pair of faces, and have left any.

    The last axis is x and y, with or without z. A line that leaves before it enters is a miss.
    """
    directions = np.where(directions == 0, 1e-12, directions)
    middle, reach = -origins / directions, half_size_m / np.abs(directions)
    return (middle - reach).max(axis=-1), (middle + reach).min(axis=-1)


def box_entry(origins: np.ndarray, directions: np.ndarray, half_size_m: np.ndarray) -> np.ndarray:
    """As box_crossings, for rays: where each enters; infinite if it misses or starts inside."""
    enters, leaves = box_crossings(origins, directions, half_size_m)
    return np.where((enters <= leaves) & (enters >= 0), enters, np.inf)


@lru_cache(maxsize=32)  # it is asked for at every live frame
def _stance(box: Cuboid, vertical: int, points_up: bool) -> Stance:
    first, second = (axis for axis in range(3) if axis != vertical)
    sign, body_from_upright = 1.0 if points_up else -1.0, np.zeros((3, 3))
    body_from_upright[first, 0], body_from_upright[vertical, 2] = 1, sign
    body_from_upright[second, 1] = -sign if vertical == 1 else sign
    size_m = box.size_m
    return Stance(body_from_upright, Cuboid((size_m[first], size_m[second], size_m[vertical])))
