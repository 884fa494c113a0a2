"""What the rest of Pushlab may ask of the pushed object's geometry."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from pushlab.shapes.footprint import Footprint
from pushlab.sizes import Size


class Stance(NamedTuple):
    """A shape as it rests on the table."""

    body_from_upright: np.ndarray  # (3, 3); the upright frame has z up and the body's origin
    shape: Shape  # in the upright frame


class Shape(ABC):
    """A rigid body in its own frame, the one whose poses are tracked. Points are (..., 3)."""

    size_m: Size  # of its bounding box

    @property
    @abstractmethod
    def gyration_m(self) -> float:
        """The RMS distance of its mass from its centre, which turns a rotation into a length."""

    @property
    @abstractmethod
    def symmetries(self) -> np.ndarray:
        """(n, 3, 3) rotations after which it looks the same, the identity included."""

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

    @abstractmethod
    def matches(self, other: Shape) -> bool:
        """Whether the two could be measurements of one object, whichever way their axes lie."""
