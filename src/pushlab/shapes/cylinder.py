"""A can or a puck."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from pushlab.shapes.prism import Prism
from pushlab.shapes.shape import Shape, Stance

_FACES = 120  # they lie within 0.02 mm of a circle that is 0.1 m across
_LYING = np.array([[0.0, 0.0, 1.0], [0.0, -1.0, 0.0], [1.0, 0.0, 0.0]])  # swaps x and z


class Cylinder(Prism):
    """Its origin is at its centre, and its axis is z."""

    def __init__(self, diameter_m: float, height_m: float) -> None:
        self.diameter_m = float(diameter_m)
        bearings_rad = np.arange(_FACES) * 2 * np.pi / _FACES
        super().__init__(
            np.c_[np.cos(bearings_rad), np.sin(bearings_rad)] * diameter_m / 2, height_m
        )

    def __str__(self) -> str:
        return f"{self.diameter_m:.4g} x {self.height_m:.4g} m cylinder"

    @cached_property
    def centroid(self) -> np.ndarray:
        return np.zeros(3)

    @cached_property
    def centered(self) -> Shape:
        return self

    @property
    def symmetries(self) -> np.ndarray:
        return np.array([np.eye(3), self._upside_down.body_from_upright])

    @property
    def spin_axis(self) -> np.ndarray | None:
        return np.array([0.0, 0.0, 1.0])

    @cached_property
    def _upside_down(self) -> Stance:
        return Stance(np.diag([1.0, -1.0, -1.0]), self)

    def _on_edge(self, table_from_body: np.ndarray) -> Stance:
        """However far it has rolled, it is the same shape, with its axis as the upright x."""
        axis, up = _LYING[0], table_from_body[2] * (1, 1, 0)
        up /= np.linalg.norm(up)
        return Stance(np.column_stack([axis, np.cross(up, axis), up]), self._lying)

    @cached_property
    def _lying(self) -> Shape:
        return self.mesh.moved(_LYING)
