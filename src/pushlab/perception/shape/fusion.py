"""Adding a depth image to a scan's voxels, and closing what has not been seen.

Each voxel keeps a weighted mean of its distance from the tangent plane of the reading on its ray
(Curless and Levoy, 1996), and counts how often the camera has seen through it. A reading in a
place that has been seen through is not the object's, which keeps hands and sticks out.

Voxels are (nx, ny, nz, 3): a distance, its weight, and that count. Readings are an image,
(rows, columns, 7): a point and its normal in the camera's frame, and the depth up to which the
pixel's ray is clear. The normal is zero unless the reading is the object's.
"""

from __future__ import annotations

import math
from typing import Tuple

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.frame_arrays import Intrinsics
from pushlab.perception.shape.depth_fit import SAME_SURFACE_M, smoothed_m
from pushlab.perception.shape.field import FAR_M, Grid

DISTANCE, WEIGHT, CLEAR = range(3)
BAND = 2.5  # voxels to each side of a reading that it speaks for; more would swell thin walls
MAX_WEIGHT = 25.0  # older views fade, so that a mistake is mended
MIN_WEIGHT = 0.2  # with less, a voxel counts as not seen
CLEAR_WEIGHT = 0.35  # of seeing through a voxel; low, since outlines are ragged
EMPTY_VIEWS = 3  # a voxel that was seen through so often can never be solid
SETTLED_VIEWS = 5  # and after so many, with no reading near it, it is passed over to save time
OUTSIDE = 0.8  # voxels; one nearer the surface is not counted as seen through
NORMAL_PX = 2  # to each side
MIN_FACING = 0.2  # a cosine; steeper readings are the sensor's smear between two surfaces

Index = Tuple[int, ...]

_CLEAR_TO, _ALL_CLEAR_TO, _VOID = 6, 7, 100.0  # the image's last channel, and its value where nothing is in range
_f32 = np.float32


@kernel
def readings_image(
    depth_m: np.ndarray, lens: Intrinsics, above: np.ndarray, own: np.ndarray, reached: np.ndarray
) -> np.ndarray:
    """`own` marks the object's pixels, whose depths are averaged with their neighbours'."""
    fx, fy, cx, cy = lens
    height, width = depth_m.shape
    image = np.zeros((height, width, 8), _f32)
    for v in range(1, height - 1):
        for u in range(1, width - 1):
            image[v, u, _CLEAR_TO] = depth_m[v, u] if reached[v, u] else _VOID
            if own[v, u]:
                z = smoothed_m(depth_m, v, u)
                x, y = (u - cx) / fx * z, (v - cy) / fy * z
                if above[0] * x + above[1] * y + above[2] * z + above[3] > 0:
                    image[v, u, 0], image[v, u, 1], image[v, u, 2] = x, y, z
    for v in range(NORMAL_PX, height - NORMAL_PX):
        for u in range(NORMAL_PX, width - NORMAL_PX):
            across_m = min(image[v, u - NORMAL_PX, _CLEAR_TO], image[v, u + NORMAL_PX, _CLEAR_TO])
            down_m = min(image[v - NORMAL_PX, u, _CLEAR_TO], image[v + NORMAL_PX, u, _CLEAR_TO])
            image[v, u, _ALL_CLEAR_TO] = min(across_m, down_m)
            if image[v, u, 2]:
                _set_normal(image, v, u)
    return image


@kernel
def bounds(image: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """(2, 3): the least and greatest place in the body's frame of the object's readings, and 0."""
    ends = np.zeros((2, 3))
    for v in range(image.shape[0]):
        for u in range(image.shape[1]):
            for k in range(3 if image[v, u, 2] else 0):
                place = 0.0
                for a in range(3):
                    place += pose[a, k] * (image[v, u, a] - pose[a, 3])
                ends[0, k], ends[1, k] = min(ends[0, k], place), max(ends[1, k], place)
    return ends


@kernel
def _set_normal(image: np.ndarray, v: int, u: int) -> None:
    ax, ay, az = _tangent(image, v, u, NORMAL_PX, 0)
    bx, by, bz = _tangent(image, v, u, 0, NORMAL_PX)
    nx, ny, nz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
    length = math.sqrt(nx * nx + ny * ny + nz * nz)
    if length > 0:
        image[v, u, 3], image[v, u, 4], image[v, u, 5] = nx / length, ny / length, nz / length


@kernel
def _tangent(image: np.ndarray, v: int, u: int, dv: int, du: int) -> tuple[_f32, _f32, _f32]:
    """From the neighbour on one side to that on the other; the pixel stands in for a missing one."""
    z, reach_m = image[v, u, 2], NORMAL_PX * SAME_SURFACE_M
    v0, u0 = (v - dv, u - du) if abs(image[v - dv, u - du, 2] - z) < reach_m else (v, u)
    v1, u1 = (v + dv, u + du) if abs(image[v + dv, u + du, 2] - z) < reach_m else (v, u)
    return (
        image[v1, u1, 0] - image[v0, u0, 0],
        image[v1, u1, 1] - image[v0, u0, 1],
        image[v1, u1, 2] - image[v0, u0, 2],
    )


@kernel
def fuse(
    voxels: np.ndarray,
    grid: Grid,
    low: Index,
    high: Index,
    pose: np.ndarray,
    image: np.ndarray,
    lens: Intrinsics,
    margin_m: float,
) -> None:
    """Update the voxels from `low` to `high`. A ray is clear up to margin_m before its reading."""
    fx, fy, cx, cy = lens
    voxel_m, (height, width) = grid[3], image.shape[:2]
    dx, dy, dz = pose[0, 2] * voxel_m, pose[1, 2] * voxel_m, pose[2, 2] * voxel_m
    for i in range(low[0], high[0]):
        for j in range(low[1], high[1]):
            qx, qy, solid = grid[0] + i * voxel_m, grid[1] + j * voxel_m, False
            x0 = pose[0, 0] * qx + pose[0, 1] * qy + pose[0, 2] * grid[2] + pose[0, 3]
            y0 = pose[1, 0] * qx + pose[1, 1] * qy + pose[1, 2] * grid[2] + pose[1, 3]
            z0 = pose[2, 0] * qx + pose[2, 1] * qy + pose[2, 2] * grid[2] + pose[2, 3]
            for k in range(high[2] - 1, low[2] - 1, -1):
                old_m, old_weight = voxels[i, j, k, DISTANCE], voxels[i, j, k, WEIGHT]
                solid = old_m < 0 if old_weight else solid
                if voxels[i, j, k, CLEAR] >= SETTLED_VIEWS:
                    continue
                x, y, z = x0 + k * dx, y0 + k * dy, z0 + k * dz
                u, v = cx + fx * x / z + 0.5, cy + fy * y / z + 0.5
                if not (z > 0 and 0 <= u < width and 0 <= v < height):
                    continue
                row, column = int(v), int(u)
                d, weight = _from_tangent_plane(image, row, column, x, y, z, BAND * voxel_m)
                if weight and d < 0:
                    d *= _under_surface(image, row, column, lens, x, y, z, d)
                    if not d:
                        continue
                if weight:
                    voxels[i, j, k, CLEAR] = min(voxels[i, j, k, CLEAR], EMPTY_VIEWS)
                    if voxels[i, j, k, CLEAR] == EMPTY_VIEWS:
                        d = max(d, voxel_m / 2)
                elif z < image[row, column, _CLEAR_TO] - margin_m:
                    if image[row, column, _CLEAR_TO] == _VOID and solid and not old_weight:
                        continue  # a black side gives no readings either
                    if z < image[row, column, _ALL_CLEAR_TO] - margin_m:
                        voxels[i, j, k, CLEAR] += not old_weight or old_m > OUTSIDE * voxel_m
                    d, weight = max(old_m, voxel_m), CLEAR_WEIGHT
                else:
                    continue
                voxels[i, j, k, DISTANCE] += (d - old_m) * weight / (old_weight + weight)
                voxels[i, j, k, WEIGHT] = min(old_weight + weight, MAX_WEIGHT)


@kernel
def _from_tangent_plane(
    image: np.ndarray, v: int, u: int, x: float, y: float, z: float, band_m: float
) -> tuple[float, float]:
    """A point's distance from a reading's plane, and a weight that is 0 if it says nothing."""
    if abs(image[v, u, 2] - z) > 3 * band_m:
        return 0.0, 0.0
    nx, ny, nz = image[v, u, 3], image[v, u, 4], image[v, u, 5]
    d = nx * (x - image[v, u, 0]) + ny * (y - image[v, u, 1]) + nz * (z - image[v, u, 2])
    facing = -(nx * x + ny * y + nz * z) / math.sqrt(x * x + y * y + z * z)
    return d, facing * (facing > MIN_FACING) * (abs(d) < band_m)


@kernel
def _under_surface(
    image: np.ndarray,
    v: int,
    u: int,
    intrinsics: Intrinsics,
    x: float,
    y: float,
    z: float,
    d: float,
) -> int:
    """1 if the surface goes on to right over a point behind it, and 0 if that place is hidden.

    If it ends before, -1: the point is in the shadow past an edge, and so outside.
    """
    fx, fy, cx, cy = intrinsics
    x, y, z = x - d * image[v, u, 3], y - d * image[v, u, 4], z - d * image[v, u, 5]
    row = min(max(int(cy + fy * y / z + 0.5), 0), image.shape[0] - 1)
    column = min(max(int(cx + fx * x / z + 0.5), 0), image.shape[1] - 1)
    if abs(image[row, column, 2] - z) < SAME_SURFACE_M:
        return 1
    return 0 if 0 < image[row, column, _CLEAR_TO] < z + SAME_SURFACE_M else -1


@kernel
def closed(voxels: np.ndarray, low: Index, high: Index, voxel_m: float, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The distances, and which were seen. What is unseen is solid if the voxel above it is.

    So each hidden side drops straight down to `floor`, the table as the object first rested on it,
    in voxels. Distances are FAR_M but near the surface.
    """
    nx, ny, nz = high[0] - low[0], high[1] - low[1], high[2] - low[2]
    distances_m, seen = np.empty((nx, ny, nz), _f32), np.empty((nx, ny, nz), np.bool_)
    for i in range(nx):
        for j in range(ny):
            solid, column = False, voxels[low[0] + i, low[1] + j, low[2] : high[2]]
            for k in range(nz - 1, -1, -1):
                d, known = column[k, DISTANCE], column[k, WEIGHT] > MIN_WEIGHT
                if known:
                    solid = d < 0
                if not known or (column[k, CLEAR] >= EMPTY_VIEWS and d >= voxel_m):
                    d = -FAR_M if solid else FAR_M
                if solid and k < floor + 1:
                    d = max(d, (floor - k) * voxel_m)
                distances_m[i, j, k], seen[i, j, k] = d, known
    _part(distances_m, _f32(voxel_m))
    return distances_m, seen


@kernel
def _part(distances_m: np.ndarray, voxel_m: _f32) -> None:
    """Put a surface between neighbours of opposite sign, if one has no distance or too great."""
    nx, ny, nz = distances_m.shape
    flat = distances_m.reshape(-1)
    for apart in (1, nz, ny * nz):
        first, second = flat[:-apart], flat[apart:]
        for n in range(len(first)):
            if (first[n] < 0) != (second[n] < 0):
                for side in (first, second):
                    if abs(side[n]) > voxel_m:
                        size = voxel_m / 2 if abs(side[n]) == FAR_M else voxel_m
                        side[n] = math.copysign(size, side[n])
