"""A shape as the marker meets it: an outline on the table, and a height."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Footprint:
    """A convex polygon round its centroid. Its edges are the *faces*, numbered as they come.

    A box's faces 0 to 3 look towards -x, -y, +x and +y.
    """

    vertices: np.ndarray  # (faces, 2), anticlockwise; face i runs from vertex i to the next
    height_m: float

    @cached_property
    def face_from_upright(self) -> np.ndarray:
        """(faces, 3, 3): each face's frame has x into the shape, y to the pusher's left, z up."""
        edges = np.roll(self.vertices, -1, axis=0) - self.vertices
        along_x, along_y = (edges / np.linalg.norm(edges, axis=1, keepdims=True)).T
        frames = np.tile(np.eye(3), (len(edges), 1, 1))
        frames[:, 0, :2] = np.column_stack([-along_y, along_x])
        frames[:, 1, :2] = np.column_stack([-along_x, -along_y])
        return frames + 0.0  # turns -0 into 0, whose angles differ

    @cached_property
    def inward(self) -> np.ndarray:
        """(faces,) inward normals as complex numbers, x + iy."""
        return self.face_from_upright[:, 0, 0] + 1j * self.face_from_upright[:, 0, 1]

    @cached_property
    def bearings_rad(self) -> np.ndarray:
        """(faces,) the way that each looks, from 0 to 2 pi."""
        return np.angle(-self.inward) % (2 * np.pi)

    @cached_property
    def depths_m(self) -> np.ndarray:
        """(faces,) from each face's line to the centroid."""
        return -np.einsum("fi,fi->f", self.face_from_upright[:, 0, :2], self.vertices)

    @cached_property
    def half_widths_m(self) -> np.ndarray:
        """(faces,) half the outline's width, as seen by a marker that comes square to each."""
        return np.ptp(self.face_from_upright[:, 1, :2] @ self.vertices.T, axis=1) / 2

    def beyond_faces_m(self, points: np.ndarray) -> np.ndarray:
        """Return (..., faces): how far (..., 3) points lie outside each face's line."""
        return -points @ self.face_from_upright[:, 0].T - self.depths_m

    def face_at(self, point: np.ndarray) -> int:
        return int(self.beyond_faces_m(point).argmax())
