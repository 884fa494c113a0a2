"""Which readings near a scan are the object's, and not a hand's, a stick's or a rod's.

Readings on the shape so far are its own. The rest form patches in the image, and each patch is
judged whole. It is foreign if it lies in space that the camera has seen through, since a rigid
object never enters that, or if it runs out of the view, as whatever is held must.
Otherwise it is the object's, if it joins the shape so far.
"""

from __future__ import annotations

import cv2
import numpy as np

from pushlab.jit import kernel
from pushlab.perception.frame_arrays import Intrinsics
from pushlab.perception.shape.field import Field, Grid
from pushlab.perception.shape.fusion import CLEAR, EMPTY_VIEWS
from pushlab.perception.shape.patches import LINK_M, patches
from pushlab.perception.shape.view import View

ON_SURFACE_M, ON_SURFACE_STDS = 0.002, 2.0  # a reading within their sum is on the shape
MAX_EMPTY_SHARE = 0.25  # of a patch that is the object's: its outline is ragged
MIN_PATCH_PX = 12  # fewer are stray readings, and not a thing that could touch it
CONTACT_PX = 4  # readings this near to a foreign patch may be its tip

_NONE, _ON, _UNKNOWN, _EMPTY = range(4)  # where a reading lies


def own_pixels(
    view: View, field: Field, pose: np.ndarray, grid: Grid, voxels: np.ndarray
) -> tuple[np.ndarray, bool]:
    """A mask of the view, which is cropped round the object, and whether anything touches it.

    `voxels` are the scan's.
    """
    lens, depth_m, _ = view.arrays
    reach_m = ON_SURFACE_M + ON_SURFACE_STDS * view.noise_m
    kinds = _kinds(
        depth_m, lens, view.above, pose, field.grid, field.distances_m, reach_m, grid, voxels
    )
    order, starts = patches(depth_m, (kinds > _ON).view(np.uint8), 1 / lens[0], 1)
    own, foreign = _judged(kinds, depth_m, order, starts)
    near_foreign = cv2.dilate(foreign, np.ones((2 * CONTACT_PX + 1,) * 2, np.uint8))
    return own > near_foreign, bool((own & near_foreign).any())


@kernel
def _kinds(
    depth_m: np.ndarray,
    lens: Intrinsics,
    above: np.ndarray,
    pose: np.ndarray,
    field_grid: Grid,
    distances_m: np.ndarray,
    reach_m: float,
    grid: Grid,
    voxels: np.ndarray,
) -> np.ndarray:
    fx, fy, cx, cy = lens
    kinds = np.full(depth_m.shape, _NONE, np.uint8)
    for v in range(depth_m.shape[0]):
        for u in range(depth_m.shape[1]):
            z = depth_m[v, u]
            x, y = (u - cx) / fx * z, (v - cy) / fy * z
            if z <= 0 or above[0] * x + above[1] * y + above[2] * z + above[3] <= 0:
                continue
            x, y, z = x - pose[0, 3], y - pose[1, 3], z - pose[2, 3]
            point = (
                pose[0, 0] * x + pose[1, 0] * y + pose[2, 0] * z,
                pose[0, 1] * x + pose[1, 1] * y + pose[2, 1] * z,
                pose[0, 2] * x + pose[1, 2] * y + pose[2, 2] * z,
            )
            i, j, k = _voxel_of(point, field_grid, distances_m.shape)
            if i >= 0 and distances_m[i, j, k] < reach_m:
                kinds[v, u] = _ON
            else:
                i, j, k = _voxel_of(point, grid, voxels.shape[1:])
                kinds[v, u] = _EMPTY if i < 0 or voxels[CLEAR, i, j, k] >= EMPTY_VIEWS else _UNKNOWN
    return kinds


@kernel
def _voxel_of(point: tuple[float, ...], grid: Grid, shape: tuple[int, ...]) -> tuple[int, int, int]:
    """The nearest voxel, or -1s outside the grid."""
    i, j = (point[0] - grid[0]) / grid[3] + 0.5, (point[1] - grid[1]) / grid[3] + 0.5
    k = (point[2] - grid[2]) / grid[3] + 0.5
    if 0 <= i < shape[0] and 0 <= j < shape[1] and 0 <= k < shape[2]:
        return int(i), int(j), int(k)
    return -1, -1, -1


@kernel
def _judged(
    kinds: np.ndarray, depth_m: np.ndarray, order: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the readings that are the object's, and of those in foreign patches."""
    height, width = kinds.shape
    own, foreign = (kinds == _ON).astype(np.uint8), np.zeros(kinds.shape, np.uint8)
    for n in range(len(starts)):
        patch = order[starts[n] : starts[n + 1] if n + 1 < len(starts) else len(order)]
        empty, leaves, joins = 0, False, False
        for v, u in zip(patch // width, patch % width):
            empty += kinds[v, u] == _EMPTY
            if not (0 < v < height - 1 and 0 < u < width - 1):
                leaves = True
                continue
            for near in ((v - 1, u), (v + 1, u), (v, u - 1), (v, u + 1)):
                joins |= kinds[near] == _ON and abs(depth_m[near] - depth_m[v, u]) < LINK_M
        if leaves or empty > MAX_EMPTY_SHARE * len(patch):
            foreign.reshape(-1)[patch] = len(patch) >= MIN_PATCH_PX
        else:
            own.reshape(-1)[patch] = joins
    return own, foreign
