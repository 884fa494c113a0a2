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

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.frame_arrays import Intrinsics
from pushlab.perception.shape.field import FAR_M, Grid

DISTANCE, WEIGHT, CLEAR = range(3)
BAND = 2.5  # voxels to each side of a reading that it speaks for; more would swell thin walls
MAX_WEIGHT = 25.0  # older views fade, so that a mistake is mended
MIN_WEIGHT = 0.2  # with less, a voxel counts as not seen
CLEAR_WEIGHT = 0.35  # of seeing through a voxel; low, since outlines are ragged
EMPTY_VIEWS, MAX_CLEAR = 3, 12  # a voxel seen through so often is empty, and the count's limit
SAME_SURFACE_M = 0.012  # neighbouring readings whose depths differ by more are not averaged
NORMAL_PX = 2  # to each side
MIN_FACING = 0.2  # a cosine; steeper readings are the sensor's smear between two surfaces

_f32 = np.float32


@kernel
def readings_image(depth_m: np.ndarray, own: np.ndarray, intrinsics: Intrinsics) -> np.ndarray:
    """`own` marks the object's pixels, whose depths are averaged with their neighbours'."""
    fx, fy, cx, cy = intrinsics
    height, width = depth_m.shape
    image = np.zeros((height, width, 7), _f32)
    for v in range(1, height - 1):
        for u in range(1, width - 1):
            z = image[v, u, 6] = depth_m[v, u]
            if own[v, u]:
                total, count = z, 1
                for dv, du in ((0, 1), (1, 1), (1, 0), (1, -1)):  # in pairs, which a slope cancels
                    one, other = depth_m[v + dv, u + du], depth_m[v - dv, u - du]
                    if max(abs(one - z), abs(other - z)) < SAME_SURFACE_M:
                        total, count = total + one + other, count + 2
                z = image[v, u, 2] = total / count
                image[v, u, 0], image[v, u, 1] = (u - cx) / fx * z, (v - cy) / fy * z
    for v in range(NORMAL_PX, height - NORMAL_PX):
        for u in range(NORMAL_PX, width - NORMAL_PX):
            if own[v, u]:
                _set_normal(image, v, u)
    return image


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
    pose: np.ndarray,
    image: np.ndarray,
    intrinsics: Intrinsics,
    margin_m: float,
    distances_m: np.ndarray,
    low: tuple[int, int, int],
) -> None:
    """Update the voxels from `low` on that the field's distances cover.

    A ray is clear up to margin_m before its reading.
    """
    fx, fy, cx, cy = intrinsics
    voxel_m, (height, width) = grid[3], image.shape[:2]
    band_m = BAND * voxel_m
    dx, dy, dz = pose[0, 2] * voxel_m, pose[1, 2] * voxel_m, pose[2, 2] * voxel_m
    for a in range(distances_m.shape[0]):
        for b in range(distances_m.shape[1]):
            i, j = low[0] + a, low[1] + b
            qx, qy, column = grid[0] + i * voxel_m, grid[1] + j * voxel_m, voxels[i, j]
            x0 = pose[0, 0] * qx + pose[0, 1] * qy + pose[0, 2] * grid[2] + pose[0, 3]
            y0 = pose[1, 0] * qx + pose[1, 1] * qy + pose[1, 2] * grid[2] + pose[1, 3]
            z0 = pose[2, 0] * qx + pose[2, 1] * qy + pose[2, 2] * grid[2] + pose[2, 3]
            for c in range(distances_m.shape[2]):
                k = low[2] + c
                if column[k, CLEAR] >= EMPTY_VIEWS and distances_m[a, b, c] > 2 * band_m:
                    continue
                x, y, z = x0 + k * dx, y0 + k * dy, z0 + k * dz
                u, v = cx + fx * x / z + 0.5, cy + fy * y / z + 0.5
                if not (z > 0 and 0 <= u < width and 0 <= v < height):
                    continue
                row, col = int(v), int(u)
                d, weight = _from_tangent_plane(image, row, col, x, y, z, band_m)
                if weight > 0 and d < 0 and not _is_under(image, row, col, intrinsics, x, y, z, d):
                    weight = 0.0
                if weight > 0:
                    column[k, CLEAR] = max(column[k, CLEAR] - (d < 0), 0)
                elif z < image[row, col, 6] - margin_m:
                    column[k, CLEAR] = min(column[k, CLEAR] + 1, MAX_CLEAR)
                    d, weight = max(column[k, DISTANCE], voxel_m), CLEAR_WEIGHT
                if weight > 0:
                    total = column[k, WEIGHT] + weight
                    column[k, DISTANCE] += (d - column[k, DISTANCE]) * weight / total
                    column[k, WEIGHT] = min(total, MAX_WEIGHT)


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
def _is_under(
    image: np.ndarray,
    v: int,
    u: int,
    intrinsics: Intrinsics,
    x: float,
    y: float,
    z: float,
    d: float,
) -> bool:
    """Whether the surface goes on to right over a point behind it. If not, it is in a shadow."""
    fx, fy, cx, cy = intrinsics
    x, y, z = x - d * image[v, u, 3], y - d * image[v, u, 4], z - d * image[v, u, 5]
    row = min(max(int(cy + fy * y / z + 0.5), 0), image.shape[0] - 1)
    column = min(max(int(cx + fx * x / z + 0.5), 0), image.shape[1] - 1)
    return abs(image[row, column, 2] - z) < SAME_SURFACE_M


@kernel
def closed(voxels: np.ndarray, voxel_m: float, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The distances, and which were seen. What is unseen is solid if the voxel above it is.

    So each hidden side drops straight down to `floor`, the table as the object first rested on it,
    in voxels. Distances are FAR_M but near the surface.
    """
    nx, ny, nz = voxels.shape[:3]
    distances_m, seen = np.empty((nx, ny, nz), _f32), np.empty((nx, ny, nz), np.bool_)
    for i in range(nx):
        for j in range(ny):
            solid, column = False, voxels[i, j]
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
