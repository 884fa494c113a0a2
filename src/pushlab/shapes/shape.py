"""What the rest of Pushlab may ask of the pushed object's geometry."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pushlab.shapes.footprint import Footprint
from pushlab.sizes import Size

if TYPE_CHECKING:
    from pushlab.shapes.mesh import Mesh


class Stance(NamedTuple):
    """A shape as it rests on the table."""

    body_from_upright: np.ndarray  # (3, 3); the upright frame has z up and the body's origin
    shape: Shape  # in the upright frame


class Shape(ABC):
    """A rigid body in its own frame, the one whose poses are tracked. Points are (..., 3)."""

    size_m: Size  # of its bounding box

    @property
    @abstractmethod
    def mesh(self) -> Mesh:
        """Its surface, wound outwards."""

    @property
    @abstractmethod
    def centroid(self) -> np.ndarray:
        """(3,) its centre of mass, were it solid and even. The origin may lie anywhere."""

    @property
    @abstractmethod
    def centered(self) -> Shape:
        """The same shape along the same axes, with its origin at its centroid."""

    @property
    @abstractmethod
    def gyration_m(self) -> float:
        """The RMS distance of its mass from its centroid, which turns a rotation into a length."""

    @property
    @abstractmethod
    def symmetries(self) -> np.ndarray:
        """(n, 3, 3) rotations about its centroid that leave its form, the identity included.

        With a `spin_axis`, each stands for itself and any turn about that.
        """

    @property
    def spin_axis(self) -> np.ndarray | None:
        """(3,) the axis through its centroid about which any turn leaves its form, as a can's."""
        return None

    @property
    @abstractmethod
    def footprint(self) -> Footprint:
        """Its outline and height when its z is up; see `resting`."""

    @abstractmethod
    def resting(self, table_from_body: np.ndarray) -> Stance:
        """How it stands, given its (3, 3) rotation on a table whose z is up."""

    @abstractmethod
    def distance_m(self, points: np.ndarray) -> np.ndarray:
        """From each point to the surface, negative inside."""

    @abstractmethod
    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The nearest points of the surface. With z up, one inside leaves through a side."""

    @abstractmethod
    def reach_m(self, directions: np.ndarray) -> np.ndarray:
        """How far it extends from its origin along each unit direction: its support function."""

    @abstractmethod
    def ray_cast(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """The multiple of each direction at which a ray enters it; infinite for a miss."""

    def matches(self, other: Shape) -> bool:
        """Whether the two could be measurements of one object, whichever way their axes lie."""
        return self.aligned_to(other) is not None

    def aligned_to(self, other: Shape) -> np.ndarray | None:
        """(4, 4) other_from_own, which lays this shape on the other; None if they do not match."""
        if self == other:
            return np.eye(4)
        from pushlab.shapes.alignment import aligned

        return aligned(self.mesh, other.mesh)
