"""The box as a shape: distances to it, its faces and its symmetries."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from pushlab.motion.series import lengths

# Side faces 0 to 3 are -x, -y, +x and +y. Each matrix turns its face to -x, about z.
FACE_FROM_UPRIGHT = np.array(
    [[[c, s, 0], [-s, c, 0], [0, 0, 1]] for c, s in ((1, 0), (0, 1), (-1, 0), (0, -1))], float
)

_SAME_SIDE_SHARE = 0.05
_MIN_FLIP_TRACE = 1 + 2 * np.cos(np.radians(30))  # a flip lands this near to a symmetry


def into_box(rotations: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Apply the inverse of each rotation to its vector."""
    return np.einsum("nji,nj->ni", rotations, vectors)


def distance_m(points_in_box: np.ndarray, half_size_m: np.ndarray) -> np.ndarray:
    """Distance to the surface, negative inside."""
    excess = np.abs(points_in_box) - half_size_m
    return lengths(np.maximum(excess, 0)) + np.minimum(excess.max(-1), 0)


def surface_points(points: np.ndarray, half_size_m: np.ndarray) -> np.ndarray:
    """The nearest points on an upright box. One that noise put inside leaves through a side."""
    nearest = np.clip(points, -half_size_m, half_size_m)
    excess = np.abs(points) - half_size_m
    inside = np.flatnonzero(excess.max(1) < 0)
    side = excess[inside, :2].argmax(1)
    nearest[inside, side] = np.copysign(half_size_m[side], points[inside, side])
    return nearest


def body_from_upright(table_from_body: np.ndarray) -> np.ndarray:
    """Rename the box's axes so that z is up and x is the first of the other two."""
    vertical = int(np.abs(table_from_body[2]).argmax())
    sign = 1.0 if table_from_body[2, vertical] > 0 else -1.0
    first, second = (axis for axis in range(3) if axis != vertical)
    matrix = np.zeros((3, 3))
    matrix[first, 0], matrix[vertical, 2] = 1, sign
    matrix[second, 1] = -sign if vertical == 1 else sign
    return matrix


def nearest_face(point: np.ndarray, half_size_m: np.ndarray, lean_m: np.ndarray) -> int:
    """The side face that a point is at. At a corner, the one that lean_m points into."""
    outside_m = FACE_FROM_UPRIGHT[:, 0] @ (lean_m - point) - half_size_m[[0, 1, 0, 1]]
    return int(outside_m.argmax())


def fold_flips(rotations: np.ndarray, half_size_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Undo turns between consecutive poses that leave the box looking the same; say where."""
    traces = np.einsum("nij,nij->n", rotations[:-1], rotations[1:])
    folded, flipped = rotations.copy(), np.zeros(len(rotations), bool)
    for row in np.flatnonzero(traces < _MIN_FLIP_TRACE) + 1:
        symmetries = _symmetries(tuple(half_size_m))
        fits = np.einsum("ij,sji->s", folded[row - 1].T @ folded[row], symmetries)
        if fits.max() >= _MIN_FLIP_TRACE:
            folded[row:] = folded[row:] @ symmetries[fits.argmax()]
            flipped[row] = True
    return folded, flipped


@functools.lru_cache(maxsize=8)
def _symmetries(half_size_m: tuple[float, ...]) -> np.ndarray:
    size = np.array(half_size_m)
    turns = [
        np.eye(3)[list(order)] * signs
        for order in itertools.permutations(range(3))
        if np.allclose(size[list(order)], size, rtol=_SAME_SIDE_SHARE)
        for signs in itertools.product((1, -1), repeat=3)
    ]
    return np.array([turn for turn in turns if np.linalg.det(turn) > 0])
