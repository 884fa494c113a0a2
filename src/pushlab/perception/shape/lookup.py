"""Reading a field at many places at once. Places are (3, n) float32, in voxels.

This is the tracker's innermost work. So each step is a plain loop of its own: the arithmetic is
then done eight at a time, and the fetches from the grid do not wait for each other.
"""

from __future__ import annotations

import numpy as np

from pushlab.jit import kernel

MIN_GRADIENT = 0.3  # a flatter field is midway between two surfaces, and gives no normal

_f32, _u32 = np.float32, np.uint32


@kernel
def places_of(to_grid: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Of (n, 3) points. `to_grid` is (3, 4)."""
    places, flat = np.empty((3, len(points)), _f32), points.reshape(-1)
    for axis in range(3):
        a, b, c = _f32(to_grid[axis, 0]), _f32(to_grid[axis, 1]), _f32(to_grid[axis, 2])
        shift, place = _f32(to_grid[axis, 3]), places[axis]
        for n in range(len(points)):
            place[n] = a * flat[3 * n] + b * flat[3 * n + 1] + c * flat[3 * n + 2] + shift
    return places


@kernel
def nearest_values(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(n,): each from the nearest voxel of a grid."""
    indices, flat = _indices(values.shape, places, 0.5, (0, 0)), values.reshape(-1)
    found = np.empty(len(indices), values.dtype)
    for n in range(len(indices)):
        found[n] = flat[indices[n]]
    return found


@kernel
def normals_and_distances(
    distances_m: np.ndarray, voxel_m: float, places: np.ndarray
) -> np.ndarray:
    """(4, n), by trilinear interpolation. All 0 outside the grid, and where it has no normal."""
    corners, found = _corners(distances_m, places), np.empty((4, places.shape[1]), _f32)
    nx, ny, nz = distances_m.shape
    last_x, last_y, last_z = _f32(nx - 1), _f32(ny - 1), _f32(nz - 1)
    side_m, least_m = _f32(voxel_m), _f32(MIN_GRADIENT * voxel_m)
    for n in range(places.shape[1]):
        x, y, z = places[0, n], places[1, n], places[2, n]
        is_inside = (min(x, y, z) > 0) & (x < last_x) & (y < last_y) & (z < last_z)
        x, y, z = x - np.floor(x), y - np.floor(y), z - np.floor(z)
        z00, z01 = corners[1, n] - corners[0, n], corners[3, n] - corners[2, n]
        z10, z11 = corners[5, n] - corners[4, n], corners[7, n] - corners[6, n]
        d00, d01 = corners[0, n] + z * z00, corners[2, n] + z * z01
        d10, d11 = corners[4, n] + z * z10, corners[6, n] + z * z11
        y0, y1, z0, z1 = d01 - d00, d11 - d10, z00 + y * (z01 - z00), z10 + y * (z11 - z10)
        d0, d1 = d00 + y * y0, d10 + y * y1
        gx, gy, gz = d1 - d0, y0 + x * (y1 - y0), z0 + x * (z1 - z0)
        length = np.sqrt(gx * gx + gy * gy + gz * gz)
        scale = _f32(is_inside & (length >= least_m)) / max(length, least_m)
        found[0, n], found[1, n], found[2, n] = gx * scale, gy * scale, gz * scale
        found[3, n] = (d0 + x * gx) * min(side_m, length) * scale
    return found


@kernel
def laplacians(values: np.ndarray, places: np.ndarray, reach: int) -> np.ndarray:
    """(n,): the six values `reach` voxels from the nearest one, less six times that one."""
    indices, flat = _indices(values.shape, places, 0.5, (reach, reach)), values.reshape(-1)
    sums, (_, ny, nz) = np.zeros(len(indices), _f32), values.shape
    if min(values.shape) > 2 * reach:
        for n, index in enumerate(indices):
            for offset in (_u32(reach), _u32(reach * nz), _u32(reach * ny * nz)):
                sums[n] += flat[index - offset] + flat[index + offset] - _f32(2) * flat[index]
    return sums


@kernel
def _corners(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(8, n): the values round each place, with z changing fastest."""
    indices, flat = _indices(values.shape, places, 0.0, (0, 1)), values.reshape(-1)
    along_y, along_x = _u32(values.shape[2]), _u32(values.shape[1] * values.shape[2])
    corners = np.empty((8, len(indices)), _f32)
    for n in range(len(indices)):
        for pair, offset in enumerate((_u32(0), along_y, along_x, _u32(along_x + along_y))):
            index = indices[n] + offset
            corners[2 * pair, n], corners[2 * pair + 1, n] = flat[index], flat[index + _u32(1)]
    return corners


@kernel
def _indices(
    counts: tuple[int, ...], places: np.ndarray, shift: float, room: tuple[int, int]
) -> np.ndarray:
    """Flat, of the voxels under the shifted places. Each has `room` before and after it."""
    indices = np.zeros(places.shape[1], _u32)
    for axis in range(3):
        count, place = _u32(counts[axis]), places[axis]
        first, last = _f32(room[0]), _f32(counts[axis] - 1 - room[1])
        for n in range(len(indices)):
            inside = min(last, max(first, place[n] + _f32(shift)))
            indices[n] = _u32(indices[n] * count) + _u32(np.int32(inside))
    return indices
