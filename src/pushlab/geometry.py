"""Poses, planes and angles. Matrices are named a_from_b; quaternions are x, y, z, w.

Only NumPy is used here: every command imports this, and scipy.spatial takes 0.2 s to load.
"""

from __future__ import annotations

from typing import Any

import numpy as np


def rotation_matrix(quat_xyzw: Any) -> np.ndarray:
    """(..., 4) quaternions of any sign and length -> (..., 3, 3)."""
    quat = np.asarray(quat_xyzw, float)
    x, y, z, w = np.moveaxis(quat * np.sqrt(2 / (quat * quat).sum(-1, keepdims=True)), -1, 0)
    entries = (
        *(1 - y * y - z * z, x * y - z * w, x * z + y * w),
        *(x * y + z * w, 1 - x * x - z * z, y * z - x * w),
        *(x * z - y * w, y * z + x * w, 1 - x * x - y * y),
    )
    return np.stack(entries, -1).reshape((*quat.shape[:-1], 3, 3))


def quaternion(rotation: np.ndarray) -> np.ndarray:
    """(..., 3, 3) -> (..., 4) unit quaternions with w >= 0."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(rotation, (-2, -1), (0, 1))
    # This is 4 q q^T; its longest row is the best conditioned copy of q.
    outer = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    longest = np.einsum("ii...->i...", outer).argmax(0)
    quat = np.moveaxis(np.take_along_axis(outer, longest[None, None], 0)[0], 0, -1)
    return quat / np.copysign(np.linalg.norm(quat, axis=-1), quat[..., 3])[..., None]


def pose_matrix(xyz_quat: Any) -> np.ndarray:
    """(..., 7) positions and quaternions -> (..., 4, 4)."""
    pose = np.asarray(xyz_quat, float)
    matrix = np.zeros((*pose.shape[:-1], 4, 4))
    matrix[..., :3, :3] = rotation_matrix(pose[..., 3:])
    matrix[..., :3, 3] = pose[..., :3]
    matrix[..., 3, 3] = 1
    return matrix


def inverted(a_from_b: np.ndarray) -> np.ndarray:
    """b_from_a of (..., 4, 4) poses. np.linalg.inv would leave BLAS's threads spinning."""
    b_from_a = a_from_b.copy()
    b_from_a[..., :3, :3] = a_from_b[..., :3, :3].swapaxes(-1, -2)
    b_from_a[..., :3, 3:] = -b_from_a[..., :3, :3] @ a_from_b[..., :3, 3:]
    return b_from_a


def pose_row(stamp_s: float, matrix: np.ndarray) -> np.ndarray:
    """A row of Tracks.object: t, x, y, z, qx, qy, qz, qw."""
    return np.concatenate([[stamp_s], matrix[:3, 3], quaternion(matrix[:3, :3])])


def table_from_source(plane: Any) -> np.ndarray:
    """(..., 4) planes -> (..., 4, 4): z up, x the source's x projected, origin below its own."""
    plane = np.asarray(plane, float)
    plane = plane / np.linalg.norm(plane[..., :3], axis=-1, keepdims=True)
    up = plane[..., :3]
    # A camera on its side has x nearly vertical, where the projection would be all noise.
    along = np.where(np.abs(up[..., :1]) < 0.99, (1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
    x = along - (along * up).sum(axis=-1, keepdims=True) * up
    x /= np.linalg.norm(x, axis=-1, keepdims=True)
    matrix = np.zeros((*plane.shape[:-1], 4, 4))
    matrix[..., 0, :3], matrix[..., 1, :3], matrix[..., 2, :] = x, np.cross(up, x), plane
    matrix[..., 3, 3] = 1
    return matrix


def table_pose(plane: Any) -> np.ndarray:
    """(..., 4) planes -> (..., 7): the table's frame in the source's, as messages carry it."""
    matrix = inverted(table_from_source(plane))
    return np.concatenate([matrix[..., :3, 3], quaternion(matrix[..., :3, :3])], axis=-1)


def plane_of(xyz_quat: np.ndarray) -> np.ndarray:
    """(..., 7) poses on a table, with z up -> (..., 4) planes: the reverse of table_pose."""
    up = rotation_matrix(xyz_quat[..., 3:])[..., 2]
    return np.concatenate([up, -(up * xyz_quat[..., :3]).sum(axis=-1, keepdims=True)], axis=-1)


def unrotated(rotations: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Apply the inverse of each of (n, 3, 3) rotations to its one of (n, 3) vectors."""
    return np.einsum("nji,nj->ni", rotations, vectors)


def transform_points(a_from_b: np.ndarray, points_in_b: np.ndarray) -> np.ndarray:
    """Apply one 4 x 4 matrix to (..., 3) points."""
    return points_in_b @ a_from_b[:3, :3].T + a_from_b[:3, 3]


def wrap_angle(angle_rad: Any) -> Any:
    """The same angle in [-pi, pi)."""
    return (angle_rad + np.pi) % (2 * np.pi) - np.pi


def turns_rad(rotations: np.ndarray) -> np.ndarray:
    """The rotation vectors from each of (n, 3, 3) rotations to the next, in the fixed frame."""
    steps = (rotations[1:] @ rotations[:-1].transpose(0, 2, 1)).reshape(-1, 9)
    sine_axis = (steps[:, [7, 2, 3]] - steps[:, [5, 6, 1]]) / 2
    sine = np.sqrt(np.einsum("ni,ni->n", sine_axis, sine_axis))
    angle = np.arctan2(sine, (steps[:, ::4].sum(1) - 1) / 2)
    return sine_axis * (angle / np.maximum(sine, 1e-12))[:, None]


def mean_rotation(rotations: np.ndarray) -> np.ndarray:
    """The rotation nearest to the mean of (n, 3, 3) similar ones."""
    left, _, right = np.linalg.svd(rotations.sum(0))
    return left @ right
