"""The depth points round the marker: what is being pushed, with no model of it."""

from __future__ import annotations

import numpy as np

from pushlab.data import NEARBY_POINTS, Frame

REACH_M = 0.08

_GRID = 32  # pixels read along each side of the patch, so the cost is the same at any resolution
_ABOVE_TABLE_M = 0.008
_MARKER_MARGIN_M = 0.004


def nearby_points(
    frame: Frame, marker_center: np.ndarray, marker_radius_m: float, plane: np.ndarray | None
) -> np.ndarray:
    """Points within REACH_M of the marker that are neither it nor the table, spread evenly.

    Returns (NEARBY_POINTS, 3) in the camera's frame, padded with NaN.
    """
    points = _patch(frame, marker_center)
    offsets = points - marker_center
    distance_m2 = np.einsum("ij,ij->i", offsets, offsets)
    keep = (distance_m2 < REACH_M**2) & (distance_m2 > (marker_radius_m + _MARKER_MARGIN_M) ** 2)
    if plane is not None:
        keep &= points @ plane[:3] + plane[3] > _ABOVE_TABLE_M
    kept = np.flatnonzero(keep)
    if len(kept) > NEARBY_POINTS:
        kept = kept[np.arange(NEARBY_POINTS) * len(kept) // NEARBY_POINTS]
    nearby = np.full((NEARBY_POINTS, 3), np.nan)
    nearby[: len(kept)] = points[kept]
    return nearby


def _patch(frame: Frame, center: np.ndarray) -> np.ndarray:
    """Back-project a grid of pixels that covers the sphere of reach."""
    camera, (x, y, z) = frame.camera, center
    z = max(z, REACH_M)
    across = np.linspace(-REACH_M, REACH_M, _GRID)
    columns = np.rint(camera.cx + camera.fx * (x + across) / z).astype(int)
    rows = np.rint(camera.cy + camera.fy * (y + across) / z).astype(int)
    columns = columns[(columns >= 0) & (columns < camera.width)]
    rows = rows[(rows >= 0) & (rows < camera.height), None]
    points = np.empty((len(rows), len(columns), 3))
    depth_m = points[..., 2] = frame.depth_m[rows, columns]
    points[..., 0] = depth_m * ((columns - camera.cx) / camera.fx)
    points[..., 1] = depth_m * ((rows - camera.cy) / camera.fy)
    return points.reshape(-1, 3)
