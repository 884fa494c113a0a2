"""A shape as the marker meets it: an outline on the table, and a height."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pushlab.shapes import polygons

# A corner is part of a curve if it is this blunt, and one of its faces is this short.
_CURVE_TURN_RAD, _CURVE_FACE_M = np.radians(25), 0.015
_CHORD_ENDS_M = np.linspace(-0.01, 0.01, 11) + [[-0.005], [0.005]]  # longer than a scan's ripples
_BLOCK_PAIRS = 1 << 16  # of points and faces at a time, which then stay in the cache


class Nearest(NamedTuple):
    """For (..., 2) points, what the outline has nearest to each."""

    point: np.ndarray  # (..., 2)
    outward: np.ndarray  # (..., 2) unit normals; round a corner they fan out
    distance_m: np.ndarray  # negative inside
    face: np.ndarray


@dataclass(frozen=True, eq=False)
class Footprint:
    """A simple polygon in the upright frame, whose origin is the body's and may lie anywhere.

    Its edges are the *faces*, numbered as they come. A box's faces 0 to 3 look towards -x, -y,
    +x and +y. Points and directions may have a z, which is passed over.
    """

    vertices: np.ndarray  # (faces, 2), anticlockwise; face i runs from vertex i to the next
    height_m: float
    middle_m: float = 0.0  # the z of half its height
    mass_center: np.ndarray | None = None  # (2,), for a body that is not equally thick all over

    @cached_property
    def centroid(self) -> np.ndarray:
        """(2,) the point of the table under the body's centre of mass."""
        return polygons.centroid(self.vertices) if self.mass_center is None else self.mass_center

    @cached_property
    def gyration_m(self) -> float:
        """The RMS distance of its area from the centroid."""
        return polygons.gyration_m(self.vertices - self.centroid)

    @cached_property
    def edges(self) -> np.ndarray:
        """(faces, 2) from the start of each face to its end."""
        return np.roll(self.vertices, -1, axis=0) - self.vertices

    @cached_property
    def _corners(self) -> np.ndarray:
        return _complex(self.vertices)

    @cached_property
    def _sides(self) -> np.ndarray:
        return _complex(self.edges)

    @cached_property
    def lengths_m(self) -> np.ndarray:
        return np.linalg.norm(self.edges, axis=1)

    @cached_property
    def inward(self) -> np.ndarray:
        """(faces,) inward normals as complex numbers, x + iy."""
        along_x, along_y = (self.edges / self.lengths_m[:, None]).T
        return (0.0 - along_y) + 1j * (along_x + 0.0)  # turns -0 into 0, whose angles differ

    @cached_property
    def face_from_upright(self) -> np.ndarray:
        """(faces, 3, 3): each face's frame has x into the shape, y to the pusher's left, z up."""
        return touch_from_upright(self.inward)

    @cached_property
    def bearings_rad(self) -> np.ndarray:
        """(faces,) the way that each looks, from 0 to 2 pi."""
        return np.angle(-self.inward) % (2 * np.pi)

    @cached_property
    def turns_rad(self) -> np.ndarray:
        """(faces,) the turn at the start of each, which is negative at a concave corner."""
        return np.angle(self.inward / np.roll(self.inward, 1))

    @cached_property
    def depths_m(self) -> np.ndarray:
        """(faces,) from each face's line to the origin."""
        return -np.einsum("fi,fi->f", self.face_from_upright[:, 0, :2], self.vertices)

    @cached_property
    def half_widths_m(self) -> np.ndarray:
        """(faces,) half the outline's width, as seen by a marker that comes square to each."""
        return np.ptp(self.face_from_upright[:, 1, :2] @ self.vertices.T, axis=1) / 2

    def offset(self, points: np.ndarray, inward: np.ndarray | complex) -> np.ndarray:
        """The moment arm of each normal about the centroid, over the half-width across it.

        It is positive for a touch to the pusher's left of the centroid.
        """
        arm_m = (_complex(points[..., :2] - self.centroid) / inward).imag
        across_m = np.multiply.outer(np.conj(inward), self._corners).imag
        return 2 * arm_m / np.ptp(across_m, axis=-1)

    def inward_at(self, points: np.ndarray, faces: np.ndarray | int) -> np.ndarray:
        """The normal of a face beside each point, which on a curve turns along the face."""
        share = np.sum((points[..., :2] - self.vertices[faces]) * self.edges[faces], axis=-1)
        share = np.clip(share / self.lengths_m[faces] ** 2, 0, 1)
        at_start_rad, at_end_rad = self._bends_rad[:, faces]
        return self.inward[faces] * np.exp(1j * ((1 - share) * at_start_rad + share * at_end_rad))

    def prevailing_inward(self, point: np.ndarray, face: int) -> complex:
        """For a rough outline: the median normal of short chords on either side of a point."""
        starts_m = self.lengths_m.cumsum() - self.lengths_m
        along_m = (point[:2] - self.vertices[face]) @ self.edges[face] / self.lengths_m[face]
        at_m = starts_m[face] + np.clip(along_m, 0, self.lengths_m[face]) + _CHORD_ENDS_M
        ends = np.interp(at_m, starts_m, self._corners, period=self.lengths_m.sum())
        chords = ends[1] - ends[0]
        return 1j * np.exp(
            1j * (np.angle(chords.sum()) + np.median(np.angle(chords / chords.sum())))
        )

    @cached_property
    def _bends_rad(self) -> np.ndarray:
        """(2, faces) from each face's normal to the curve's at its ends: an arc's, or zero."""
        own_m = np.where(
            self.lengths_m < _CURVE_FACE_M, self.lengths_m, 0
        )  # a long one is straight
        before_m = np.roll(own_m, 1)
        turns_rad = np.where(abs(self.turns_rad) < _CURVE_TURN_RAD, self.turns_rad, 0)
        rad_per_m = turns_rad / np.maximum(own_m + before_m, 1e-12)
        return np.array([-rad_per_m, np.roll(rad_per_m, -1)]) * own_m

    def nearest(self, points: np.ndarray) -> Nearest:
        places = _complex(points).ravel()
        step = _BLOCK_PAIRS // len(self.vertices) + 1
        blocks = (places[first : first + step] for first in range(0, len(places) or 1, step))
        face = np.concatenate([self._nearest_faces(block) for block in blocks])
        start, edge = self._corners[face], self._sides[face]
        share = ((places - start) / edge).real.clip(0, 1)
        away = places - (start + share * edge)
        # What is nearest to a corner is outside a convex one and inside a concave one.
        corner_rad = self.turns_rad[(face + (share == 1)) % len(self.vertices)]
        at_corner = (share % 1 == 0) & (abs(corner_rad) > 1e-9) & (abs(away) > 1e-12)
        inside = np.where(at_corner, corner_rad < 0, (away / self.inward[face]).real > 0)
        distance_m = np.where(inside, -1, 1) * abs(away)
        outward = np.where(at_corner, away / np.where(at_corner, distance_m, 1), -self.inward[face])
        found = _pairs(places - away), _pairs(outward), distance_m, face
        return Nearest(*(each.reshape(points.shape[:-1] + each.shape[1:]) for each in found))

    def _nearest_faces(self, places: np.ndarray) -> np.ndarray:
        in_face = (places[:, None] - self._corners) * self.inward.conj()
        beside_m = np.maximum(np.maximum(in_face.imag, -in_face.imag - self.lengths_m), 0)
        return (in_face.real**2 + beside_m**2).argmin(axis=1)

    def distance_m(self, points: np.ndarray) -> np.ndarray:
        """From each point to the outline, negative inside."""
        return self.nearest(points).distance_m

    def ray_cast(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """The multiple of each direction at which a ray first enters; infinite if it never does."""
        in_face = (_complex(origins)[..., None] - self._corners) * self.inward.conj()
        heading = _complex(directions)[..., None] * self.inward.conj()
        entering = (heading.real > 0) & (in_face.real <= 0)
        along = -in_face.real / np.where(entering, heading.real, 1)
        from_start_m = -(in_face.imag + along * heading.imag)
        hits = entering & (from_start_m >= -1e-12) & (from_start_m <= self.lengths_m + 1e-12)
        return np.where(hits, along, np.inf).min(axis=-1)

    def face_at(self, point: np.ndarray, came_from: np.ndarray | None = None) -> int:
        """The face nearest to a point. At a convex corner, it is the one that was come at."""
        count, face = len(self.vertices), int(self.nearest(point).face)
        before, after = (face - 1) % count, (face + 1) % count
        beside = [each for each, at in ((before, face), (after, after)) if self.turns_rad[at] > 0]
        faces = np.sort([face, *beside])
        place = _complex((point if came_from is None else came_from)[:2] - self.vertices[faces])
        return int(faces[(place * self.inward[faces].conj()).real.argmin()])


def touch_from_upright(inward: np.ndarray | complex) -> np.ndarray:
    """(..., 3, 3) frames with x along each inward normal, y to the pusher's left and z up."""
    frames = np.tile(np.eye(3), (*np.shape(inward), 1, 1))
    frames[..., 0, :2], frames[..., 1, :2] = _pairs(inward), _pairs(1j * inward)
    return frames + 0.0


def _complex(points: np.ndarray) -> np.ndarray:
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def _pairs(places: np.ndarray | complex) -> np.ndarray:
    return np.array(places, complex, order="C")[..., None].view(float)
