"""Adding a depth image to a scan's voxels.

Each voxel keeps a weighted mean of its distance from the tangent plane of the reading on its ray
(Curless and Levoy, 1996). Rays that pass it by only vote that it is outside: outlines are ragged,
so as distances they would eat into the shape. One that the camera has plainly seen through is
empty for good, since a rigid object never enters it.

Voxels are (CHANNELS, nx, ny, nz): a distance, its weight, the lead of the votes that it is outside
over the readings, a count of the views that plainly saw through, and the area of the readings that
fell in it, in voxel faces.
"""

from __future__ import annotations

from typing import Any, Tuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.perception.frame_arrays import Intrinsics
from pushlab.perception.shape.field import Grid
from pushlab.perception.shape.readings import SAME_SURFACE_M, grid_from_camera, transformed
from pushlab.perception.shape.surfels import ALL_CLEAR_TO, CLEAR_TO, FACING, NORMAL, VOID, Z

DISTANCE, WEIGHT, PASSED, CLEAR, HITS, CHANNELS = range(6)
BAND = 2.5  # voxels to each side of a reading that it speaks for; more would swell thin walls
MAX_WEIGHT = 25.0  # older views fade, so that a mistake is mended
CLEAR_WEIGHT = 0.55  # of seeing through a voxel; below a reading's, since outlines are ragged
MAX_PASSED = 1.0  # so that a few readings outvote any number of outlines
MIN_WEIGHT = 0.2  # with less, a voxel counts as not seen
FIRM_WEIGHT = 3.0  # with less, its readings may be an edge's smear, and votes wear them away
LEFT_SHARE = 0.75  # of its weight is forgotten each time that a solid voxel is plainly seen through
EDGE_SHARE = 0.55  # of the band; a vote from deeper would bore a hole down through a guessed side
FAR_SIDE_SHARE = 0.2  # of its weight is left to a distance that is a voxel deeper than its rival
EMPTY_VIEWS = 2  # that saw through a voxel and all round it
OUTSIDE = 0.8  # voxels; one nearer to the surface than this is never taken for empty
MIN_FACING = 0.2  # a cosine; steeper readings are the sensor's smear between two surfaces

Index = Tuple[int, ...]

_f32 = np.float32


@kernel
def fuse(
    voxels: np.ndarray,
    grid: Grid,
    low: Index,
    high: Index,
    pose: np.ndarray,
    surfels: np.ndarray,
    lens: Intrinsics,
    margin_m: float,
    views: int,
) -> None:
    """Update the voxels from `low` to `high`. The readings count as those of so many views.

    A ray is clear up to margin_m before its reading.
    """
    voxel_m, band_m, count = grid[3], BAND * grid[3], high[2] - low[2]
    places, pixels = np.empty((3, count), _f32), np.empty(count, np.uint32)
    flat = surfels.reshape(-1, surfels.shape[2])
    for i in range(low[0], high[0]):
        for j in range(low[1], high[1]):
            _project_column(grid, (i, j, low[2]), pose, lens, surfels.shape, places, pixels)
            solid = False
            for n in range(count - 1, -1, -1):
                k, pixel, z = np.uint32(low[2] + n), pixels[n], places[2, n]
                if voxels[CLEAR, i, j, k] >= EMPTY_VIEWS:
                    solid = False
                    continue
                old_weight, passed = voxels[WEIGHT, i, j, k], voxels[PASSED, i, j, k]
                if old_weight or passed:
                    solid = voxels[DISTANCE, i, j, k] < 0 and old_weight > passed
                d, weight, is_read = 0.0, 0.0, False
                if abs(flat[pixel, Z] - z) < 3 * band_m:
                    point = places[0, n], places[1, n], z
                    d, weight, is_read = _from_surface(surfels, flat[pixel], lens, point, band_m)
                if is_read:  # far behind a surface, a thin wall may have ended
                    weight *= views * min((band_m + d) / (band_m - voxel_m), 1.0)
                    _read(voxels, i, j, k, d, weight, voxel_m)
                elif weight:
                    _pass_by(voxels, i, j, k, weight, weight if old_weight < FIRM_WEIGHT else 0.0)
                elif z < flat[pixel, CLEAR_TO] - margin_m:
                    if flat[pixel, CLEAR_TO] == VOID and solid and not old_weight:
                        continue  # a black side gives no readings either
                    _see_through(voxels, i, j, k, z < flat[pixel, ALL_CLEAR_TO] - margin_m, voxel_m)


@kernel
def count_hits(
    voxels: np.ndarray, grid: Grid, pose: np.ndarray, surfels: np.ndarray, lens: Intrinsics
) -> None:
    to_grid, (_, nx, ny, nz) = grid_from_camera(grid, pose), voxels.shape
    for v in range(surfels.shape[0]):
        for u in range(surfels.shape[1]):
            z = surfels[v, u, Z]
            if z:
                i, j, k = transformed(to_grid, surfels[v, u, 0], surfels[v, u, 1], z)
                if 0 < i < nx - 1 and 0 < j < ny - 1 and 0 < k < nz - 1:
                    area = (z / lens[0] / grid[3]) ** 2
                    voxels[HITS, int(i + 0.5), int(j + 0.5), int(k + 0.5)] += area


@inner_kernel
def _read(
    voxels: np.ndarray, i: int, j: int, k: Any, distance_m: float, weight: float, voxel_m: float
) -> None:
    """In a thin wall, the nearer side gives the distance. A mean of both would swell the wall."""
    old_m, old_weight = voxels[DISTANCE, i, j, k], voxels[WEIGHT, i, j, k]
    if old_weight and min(old_m, distance_m) < min(max(old_m, distance_m), 0) - voxel_m:
        if old_m < distance_m:
            old_weight *= FAR_SIDE_SHARE
        else:
            weight *= FAR_SIDE_SHARE
    total = old_weight + weight
    voxels[DISTANCE, i, j, k] += (distance_m - old_m) * weight / (total + 1e-9)
    voxels[WEIGHT, i, j, k] = min(total, MAX_WEIGHT)
    voxels[PASSED, i, j, k] = max(voxels[PASSED, i, j, k] - weight, 0.0)


@inner_kernel
def _pass_by(voxels: np.ndarray, i: int, j: int, k: Any, weight: float, forgotten: float) -> None:
    voxels[PASSED, i, j, k] = min(voxels[PASSED, i, j, k] + weight, MAX_PASSED)
    voxels[WEIGHT, i, j, k] = max(voxels[WEIGHT, i, j, k] - forgotten, 0.0)


@inner_kernel
def _see_through(
    voxels: np.ndarray, i: int, j: int, k: Any, is_plain: bool, voxel_m: float
) -> None:
    """It is plain if the rays all round go through too. Then whatever was here has left."""
    distance_m, weight = voxels[DISTANCE, i, j, k], voxels[WEIGHT, i, j, k]
    voxels[CLEAR, i, j, k] += is_plain and (weight < MIN_WEIGHT or distance_m > OUTSIDE * voxel_m)
    _pass_by(voxels, i, j, k, CLEAR_WEIGHT, LEFT_SHARE * weight * (is_plain and distance_m < 0))


@inner_kernel
def _project_column(
    grid: Grid,
    first: Index,
    pose: np.ndarray,
    lens: Intrinsics,
    size: Index,
    places: np.ndarray,
    pixels: np.ndarray,
) -> None:
    """Write where voxels from `first` up are: (3, n) in the camera's frame, and as flat pixels.

    Those outside the image land on its border, which is blank.
    """
    for a in range(3):
        start, step = pose[a, 3], _f32(pose[a, 2] * grid[3])
        for b in range(3):
            start += pose[a, b] * (grid[b] + first[b] * grid[3])
        for n in range(len(pixels)):
            places[a, n] = _f32(start) + _f32(n) * step
    fx, fy, cx, cy = _f32(lens[0]), _f32(lens[1]), _f32(lens[2] + 0.5), _f32(lens[3] + 0.5)
    for n in range(len(pixels)):
        row = min(max(cy + fy * places[1, n] / places[2, n], _f32(0)), _f32(size[0] - 1))
        column = min(max(cx + fx * places[0, n] / places[2, n], _f32(0)), _f32(size[1] - 1))
        pixels[n] = np.int32(np.floor(row) * _f32(size[1]) + np.floor(column))


@inner_kernel
def _from_surface(
    surfels: np.ndarray, surfel: np.ndarray, lens: Intrinsics, point: tuple, band_m: float
) -> tuple[float, float, bool]:
    """A point's distance from a surfel's plane, and a weight that is 0 if the surfel says nothing.

    A point behind the plane is inside only if the surface goes on to right over it. Otherwise it
    is in the shadow past an edge.
    """
    (x, y, z), (fx, fy, cx, cy) = point, lens
    nx, ny, nz = surfel[NORMAL], surfel[NORMAL + 1], surfel[NORMAL + 2]
    d = nx * (x - surfel[0]) + ny * (y - surfel[1]) + nz * (z - surfel[2])
    facing = surfel[FACING]
    if abs(d) > band_m or facing < MIN_FACING:
        return 0.0, 0.0, False
    if d > 0:
        return d, facing, True
    x, y, z = x - d * nx, y - d * ny, z - d * nz
    row = min(max(int(cy + fy * y / z + 0.5), 0), surfels.shape[0] - 1)
    column = min(max(int(cx + fx * x / z + 0.5), 0), surfels.shape[1] - 1)
    if abs(surfels[row, column, Z] - z) < SAME_SURFACE_M:
        return d, facing, True
    is_hidden = 0 < surfels[row, column, CLEAR_TO] < z + SAME_SURFACE_M
    return -d, 0.0 if is_hidden or d < -EDGE_SHARE * band_m else facing, False
