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
    is_scan = False  # a scan is rough, and only guesses at a side that was never seen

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

    @property
    def steady_ups(self) -> np.ndarray:
        """(n, 3) which way is up on each side that it can stand on."""
        return self.mesh.steady_ups

    def level_cos(self, ups: np.ndarray) -> np.ndarray:
        """With each of (..., 3) directions up, the cosine of its lean from standing on a side."""
        return (ups @ self.steady_ups.T).max(axis=-1)

    def standing(self, up: np.ndarray) -> Stance:
        """As `resting`, given only the table's up in its own frame, as a push's row has it."""
        return self.resting(upright_axes(up).T)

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


def upright_axes(up_in_body: np.ndarray) -> np.ndarray:
    """(3, 3) body_from_upright. As for a box, x is the first of the two most level axes."""
    first = np.eye(3)[1 if np.abs(up_in_body).argmax() == 0 else 0]
    x = first - (first @ up_in_body) * up_in_body
    x /= np.linalg.norm(x)
    return np.column_stack([x, np.cross(up_in_body, x), up_in_body]) + 0.0
