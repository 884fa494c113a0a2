"""Rows of Tracks from one frame into another."""

from __future__ import annotations

import numpy as np

from pushlab.data import Tracks
from pushlab.geometry import inverted, pose_matrix, quaternion


def reframed_rows(stream: str, rows: np.ndarray, target_from_frame: np.ndarray) -> np.ndarray:
    """Apply one (4, 4) pose, or one for each row. Force stays in its sensor's own axes."""
    values, matrices = rows[:, 1:], np.broadcast_to(target_from_frame, (len(rows), 4, 4))
    if stream == "object":
        poses = matrices @ pose_matrix(values)
        values = np.column_stack([poses[:, :3, 3], quaternion(poses[:, :3, :3])])
    elif stream == "table":
        values = np.einsum("ni,nij->nj", values, inverted(matrices))
    elif stream == "blind":
        values = np.einsum("nij,nj->ni", matrices[:, :3, :3], values)
    elif stream != "wrench":
        points = values.reshape(len(rows), values.shape[1] // 3, 3)
        moved = points @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]
        values = moved.reshape(values.shape)
    return np.column_stack([rows[:, 0], values])


def reframed(tracks: Tracks, target_from_frame: np.ndarray) -> Tracks:
    streams = tracks.streams().items()
    return Tracks(**{name: reframed_rows(name, rows, target_from_frame) for name, rows in streams})
