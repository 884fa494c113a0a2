"""How far a fit may trust each part of a scan's surface.

The back of a thin part, such as a mug's wall or handle, is at first only where the fusing's band
ends. Its readings would draw the pose to that guess and be fused there, so the error would stay.
So a thin part counts by the readings that have fallen on it, and what was seen first holds the
frame. A thick part counts in full, but for its edges.
"""

from __future__ import annotations

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.perception.shape.depth_fit import distance_and_normal
from pushlab.perception.shape.field import Grid
from pushlab.perception.shape.readings import grid_from_camera, transformed

THIN_VOXELS = 6  # a little over the bands of two sides
HALF_HITS = 4.0  # a voxel with so many counts half; a view from straight on gives about a half
UNREAD_WEIGHT, EDGE_WEIGHT = 0.01, 0.15  # enough to hold what nothing else sees
BEND_VOXELS, SHARP_VOXELS = 2, 1.5  # the Laplacian's reach, and its size at an edge

_f32 = np.float32


@kernel
def weights(
    grid: Grid,
    distances_m: np.ndarray,
    hits_grid: Grid,
    hits: np.ndarray,
    pose: np.ndarray,
    points: np.ndarray,
) -> np.ndarray:
    """(n,), for readings inside the field. Its grid is a part of that of the `hits`."""
    to_grid, voxel_m = grid_from_camera(grid, pose).astype(_f32), _f32(grid[3])
    i0, j0, k0 = [(grid[axis] - hits_grid[axis]) / voxel_m for axis in range(3)]
    found = np.ones(len(points), _f32)
    for n in range(len(points)):
        x, y, z = transformed(to_grid, points[n, 0], points[n, 1], points[n, 2])
        d, nx, ny, nz = distance_and_normal(distances_m, voxel_m, x, y, z)
        to_surface, past = d / voxel_m, d / voxel_m + THIN_VOXELS
        if _at(distances_m, x - past * nx, y - past * ny, z - past * nz) > 0:
            x, y, z = x - to_surface * nx, y - to_surface * ny, z - to_surface * nz
            squared = _at(hits, i0 + x, j0 + y, k0 + z) ** 2
            found[n] = max(squared / (squared + HALF_HITS**2), UNREAD_WEIGHT)
        elif _is_edge(distances_m, voxel_m, int(x + 0.5), int(y + 0.5), int(z + 0.5)):
            found[n] = EDGE_WEIGHT
    return found


@inner_kernel
def _is_edge(d: np.ndarray, voxel_m: _f32, i: int, j: int, k: int) -> bool:
    """A camera smears an edge outwards, and a scan rounds it.

    That would draw a block sideways when its ends are seen edge on.
    """
    r = BEND_VOXELS
    if not (r <= i < d.shape[0] - r and r <= j < d.shape[1] - r and r <= k < d.shape[2] - r):
        return True
    around_m = d[i - r, j, k] + d[i + r, j, k] + d[i, j - r, k] + d[i, j + r, k]
    laplacian_m = around_m + d[i, j, k - r] + d[i, j, k + r] - 6 * d[i, j, k]
    return abs(laplacian_m) >= SHARP_VOXELS * voxel_m


@inner_kernel
def _at(values: np.ndarray, x: float, y: float, z: float) -> float:
    """The nearest voxel's."""
    i = min(max(int(x + 0.5), 0), values.shape[0] - 1)
    j = min(max(int(y + 0.5), 0), values.shape[1] - 1)
    return values[i, j, min(max(int(z + 0.5), 0), values.shape[2] - 1)]
