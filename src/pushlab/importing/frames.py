"""Rows of Tracks from one frame into another."""

from __future__ import annotations

import numpy as np

from pushlab.errors import PushlabError
from pushlab.geometry import inverted, pose_matrix, quaternion
from pushlab.importing.transform_tree import TransformTree


def rows_in(target: str, frame: str, stream: str, rows: np.ndarray, tree: TransformTree) -> np.ndarray:
    """A stream's rows in a frame that is joined to theirs, less those that tf has no answer for."""
    if frame == target or stream == "wrench":  # force stays in the sensor's own axes
        return rows
    target_from_frame = tree.lookup(target, frame, rows[:, 0])
    known = np.isfinite(target_from_frame).all(axis=(1, 2))
    values = _moved(stream, rows[known, 1:], target_from_frame[known])
    return np.column_stack([rows[known, 0], values])


def frame_poses(target: str, frame: str, stamps_s: np.ndarray, tree: TransformTree) -> np.ndarray:
    """Rows of a frame's own poses in another."""
    origins = np.column_stack([stamps_s, np.tile(np.eye(7)[6], (len(stamps_s), 1))])
    return rows_in(target, frame, "object", origins, tree)


def check_joined(target: str, frame: str, what: str, tree: TransformTree) -> None:
    if not tree.are_joined(target, frame):
        known = f" (they hold {', '.join(tree.frames[:20])})" * bool(tree.frames)
        raise PushlabError(
            f"{what} is in frame {frame!r}, and no transform joins that to {target!r}; "
            f"record /tf and /tf_static too{known}"
        )


def _moved(stream: str, values: np.ndarray, target_from_frame: np.ndarray) -> np.ndarray:
    if stream == "object":
        poses = target_from_frame @ pose_matrix(values)
        return np.column_stack([poses[:, :3, 3], quaternion(poses[:, :3, :3])])
    if stream == "table":
        return np.einsum("ni,nij->nj", values, inverted(target_from_frame))
    points = values.reshape(len(values), values.shape[1] // 3, 3)
    turned = points @ target_from_frame[:, :3, :3].swapaxes(1, 2)
    return (turned + target_from_frame[:, None, :3, 3]).reshape(values.shape)
