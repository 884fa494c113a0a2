"""Fitting a field to depth readings, by Gauss-Newton with Tukey's weights (Bylow et al., 2013).

A reading at q in the body's frame lies d(q) from the surface, whose normal there is n. After a
step (v, w) it lies at d - n.v - (q x n).w, so each gives the row J = [n, q x n] of J step = d.
Points are (n, 3) float32, in the camera's frame.
"""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.box.steps import moved
from pushlab.perception.frame_arrays import Intrinsics
from pushlab.perception.shape.field import Field, Grid

EDGE_WEIGHT = 0.1
WEIGHTS = (0.15, 0.4, 1.0)  # of a reading where the surface is guessed, outlined and read
MIN_GRADIENT = 0.3  # a flatter field is midway between two surfaces, and gives no normal
DAMPING = 0.002  # of a coarse fit, per reading: holds still what the readings leave free
SAME_SURFACE_M = 0.012  # neighbouring readings whose depths differ by more are not averaged
CLEAR_OF_TABLE_M = 0.002  # past the table's band, so that noise does not decide which are kept
BACK_FACING, WALL_M = (
    0.3,
    0.006,
)  # a reading on a surface turned so far away is tried so much nearer
MIN_DEPTH_M = 0.05  # nothing nearer can be projected

_f32 = np.float32


@kernel
def window(
    corners: np.ndarray,
    pose: np.ndarray,
    margin_m: float,
    intrinsics: Intrinsics,
    size: tuple[int, int],
) -> tuple[int, int, int, int]:
    """The top, bottom, left and right of the pixels round a body's corners, within the image."""
    fx, fy, cx, cy = intrinsics
    top, bottom, left, right = 1e6, -1e6, 1e6, -1e6
    for n in range(len(corners)):
        x, y, z = _transformed(pose, corners[n, 0], corners[n, 1], corners[n, 2])
        z = max(z, MIN_DEPTH_M)
        left = min(left, cx + fx * (x - margin_m) / z)
        right = max(right, cx + fx * (x + margin_m) / z)
        top = min(top, cy + fy * (y - margin_m) / z)
        bottom = max(bottom, cy + fy * (y + margin_m) / z)
    first_row, first_column = min(max(int(top), 0), size[0]), min(max(int(left), 0), size[1])
    last_row = min(max(int(bottom) + 1, first_row), size[0])
    return first_row, last_row, first_column, min(max(int(right) + 1, first_column), size[1])


@kernel
def readings_near(
    grid: Grid,
    distances_m: np.ndarray,
    pose: np.ndarray,
    reach_m: float,
    depth_m: np.ndarray,
    intrinsics: Intrinsics,
    pixels: tuple[int, int, int, int],
    stride: int,
    above: np.ndarray,
) -> np.ndarray:
    """Every stride-th reading of a window that is over the plane `above`, and near the surface."""
    fx, fy, cx, cy = intrinsics
    top, bottom = max(pixels[0], 1), min(pixels[1], depth_m.shape[0] - 1)
    left, right = max(pixels[2], 1), min(pixels[3], depth_m.shape[1] - 1)
    nx, ny, nz = distances_m.shape
    to_grid = _grid_from_camera(grid, pose)
    points, count = np.empty((max(bottom - top, 0) * (abs(right - left) // stride + 1), 3), _f32), 0
    shift = int(math.sqrt(stride) + 0.5)  # from row to row, which spreads the picks evenly
    for row in range(top, bottom):
        down = (row - cy) / fy
        for column in range(left + (row * shift - left) % stride, right, stride):
            across, z = (column - cx) / fx, depth_m[row, column]
            rise = above[0] * across + above[1] * down + above[2]
            if z <= 0 or rise * z + above[3] < 0:
                continue
            z = smoothed_m(depth_m, row, column)
            i, j, k = _transformed(to_grid, across * z, down * z, z)
            if 0 < i < nx - 1 and 0 < j < ny - 1 and 0 < k < nz - 1:
                points[count, 0], points[count, 1], points[count, 2] = across * z, down * z, z
                away_m = abs(distances_m[int(i + 0.5), int(j + 0.5), int(k + 0.5)])
                count += away_m < reach_m and rise * z + above[3] > CLEAR_OF_TABLE_M
    return points[:count]


@kernel
def smoothed_m(depth_m: np.ndarray, row: int, column: int) -> float:
    """A depth, averaged with its neighbours. They count in opposite pairs, which a slope cancels."""
    z = total = depth_m[np.uint32(row), np.uint32(column)]
    count = _f32(1)
    for down, across in ((0, 1), (1, 1), (1, 0), (1, -1)):
        one = depth_m[np.uint32(row + down), np.uint32(column + across)]
        other = depth_m[np.uint32(row - down), np.uint32(column - across)]
        is_same = _f32(max(abs(one - z), abs(other - z)) < _f32(SAME_SURFACE_M))
        total, count = total + is_same * (one + other), count + is_same + is_same
    return total / count


@kernel
def rows_at(
    grid: Grid,
    distances_m: np.ndarray,
    seen: np.ndarray,
    pose: np.ndarray,
    points: np.ndarray,
    wall_m: float,
) -> np.ndarray:
    """(8, n): each point's J, its distance d, and its weight, which is 0 outside the grid."""
    x0, y0, z0, voxel_m = _f32(grid[0]), _f32(grid[1]), _f32(grid[2]), _f32(grid[3])
    nx, ny, nz = distances_m.shape
    to_grid, rows = _grid_from_camera(grid, pose).astype(_f32), np.zeros((8, len(points)), _f32)
    for n in range(len(points)):
        i, j, k = _transformed(to_grid, points[n, 0], points[n, 1], points[n, 2])
        if not (0 < i < nx - 1 and 0 < j < ny - 1 and 0 < k < nz - 1):
            continue
        d, gx, gy, gz = _interpolated(distances_m, i, j, k)
        length = np.sqrt(gx * gx + gy * gy + gz * gz)
        a, b, c = (i - to_grid[0, 3]), (j - to_grid[1, 3]), (k - to_grid[2, 3])
        ra, rb, rc = a, b, c
        range_voxels = np.sqrt(a * a + b * b + c * c)
        if wall_m and a * gx + b * gy + c * gz > _f32(BACK_FACING) * length * range_voxels:
            share = _f32(wall_m) / voxel_m / range_voxels
            a, b, c = a * share, b * share, c * share
            if not (0 < i - a < nx - 1 and 0 < j - b < ny - 1 and 0 < k - c < nz - 1):
                continue
            d, gx, gy, gz = _interpolated(distances_m, i - a, j - b, k - c)
            d, length = d + a * gx + b * gy + c * gz, np.sqrt(gx * gx + gy * gy + gz * gz)
        if length > _f32(MIN_GRADIENT) * voxel_m:
            scale = _f32(1) / length
            gx, gy, gz = gx * scale, gy * scale, gz * scale
            x, y, z = x0 + i * voxel_m, y0 + j * voxel_m, z0 + k * voxel_m
            rows[0, n], rows[1, n], rows[2, n] = gx, gy, gz
            rows[3, n], rows[4, n], rows[5, n] = y * gz - z * gy, z * gx - x * gz, x * gy - y * gx
            rows[6, n] = d * min(voxel_m * scale, _f32(1))
            rows[7, n] = WEIGHTS[seen[int(i + 0.5), int(j + 0.5), int(k + 0.5)]]
            if wall_m:
                rows[7, n] *= min(
                    max(
                        -(ra * gx + rb * gy + rc * gz) / range_voxels / _f32(0.3), _f32(EDGE_WEIGHT)
                    ),
                    _f32(1),
                )
    return rows


@kernel
def equations_of(rows: np.ndarray, gate: float) -> tuple[np.ndarray, float, float]:
    """[H | g] for residuals of unit variance, the sum of the weights, and the weighted RMS."""
    residuals, weights = rows[6], np.empty(rows.shape[1], _f32)
    total, squares, scale = _f32(1e-9), _f32(0), _f32(1 / gate)
    for n in range(len(weights)):
        weights[n] = rows[7, n] * max(_f32(1) - (residuals[n] * scale) ** 2, _f32(0)) ** 2
        total += weights[n]
        squares += weights[n] * residuals[n] ** 2
    equations = np.empty((6, 7))
    for a in range(6):
        for b in range(a, 7):
            first, second, product = rows[a], rows[b], _f32(0)
            for n in range(len(weights)):
                product += weights[n] * first[n] * second[n]
            equations[a, b] = product
            if b < 6:
                equations[b, a] = product
    return equations, float(total), math.sqrt(squares / total)


@kernel
def solved(equations: np.ndarray) -> np.ndarray:
    """The step H^-1 g, by elimination: LAPACK takes longer to call than this takes to run."""
    m = equations.copy()
    for pivot in range(6):
        for row in range(6):
            if row != pivot:
                factor = m[row, pivot] / m[pivot, pivot]
                for column in range(pivot, 7):
                    m[row, column] -= factor * m[pivot, column]
    for row in range(6):
        m[row, 6] /= m[row, row]
    return m[:, 6].copy()


def coarse_fits(
    field: Field, poses: np.ndarray, points: np.ndarray, gates_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit from each of (m, 4, 4) poses, once a gate. Also the share of points that then fit."""
    return _coarse_fits(*field[:3], field.radius_m, poses, points, gates_m)


@kernel
def travel_m(start: np.ndarray, end: np.ndarray, radius_m: float) -> float:
    """About how far a body's surface moves between two poses."""
    squared = 0.0
    for row in range(3):
        squared += (end[row, 3] - start[row, 3]) ** 2
        for column in range(3):
            squared += ((end[row, column] - start[row, column]) * radius_m) ** 2 / 2
    return math.sqrt(squared)


@kernel
def _coarse_fits(
    grid: Grid,
    distances_m: np.ndarray,
    seen: np.ndarray,
    radius_m: float,
    poses: np.ndarray,
    points: np.ndarray,
    gates_m: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    fitted, shares = poses.copy(), np.zeros(len(poses))
    for n in range(len(poses)):
        for gate_m in gates_m:
            rows = rows_at(
                grid, distances_m, seen, fitted[n], points, WALL_M * (gate_m < 2 * WALL_M)
            )
            rows[7] = np.sqrt(rows[7])  # far from the fit, a guessed surface is a fair guide
            equations, total, _ = equations_of(rows, gate_m)
            for k in range(6):
                equations[k, k] += DAMPING * (total + 1) * (1.0 if k < 3 else radius_m**2)
            fitted[n], shares[n] = (
                moved(fitted[n], solved(equations), 1.0),
                total / (len(points) + 1),
            )
    return fitted, shares


@kernel
def _interpolated(d: np.ndarray, x: _f32, y: _f32, z: _f32) -> tuple[_f32, _f32, _f32, _f32]:
    """The trilinear value at a place in voxels, and its change per voxel along each axis."""
    i, j, k, one = np.uint32(x), np.uint32(y), np.uint32(z), np.uint32(1)
    x, y, z = x - _f32(i), y - _f32(j), z - _f32(k)
    d00, d01, d10, d11 = d[i, j, k], d[i, j + one, k], d[i + one, j, k], d[i + one, j + one, k]
    z00, z01 = d[i, j, k + one] - d00, d[i, j + one, k + one] - d01
    z10, z11 = d[i + one, j, k + one] - d10, d[i + one, j + one, k + one] - d11
    d00, d01, d10, d11 = d00 + z * z00, d01 + z * z01, d10 + z * z10, d11 + z * z11
    y0, y1, z0, z1 = d01 - d00, d11 - d10, z00 + y * (z01 - z00), z10 + y * (z11 - z10)
    d0, d1 = d00 + y * y0, d10 + y * y1
    return d0 + x * (d1 - d0), d1 - d0, y0 + x * (y1 - y0), z0 + x * (z1 - z0)


@kernel
def _grid_from_camera(grid: Grid, pose: np.ndarray) -> np.ndarray:
    """(3, 4): takes a point in the camera's frame to its place in voxels."""
    matrix = np.empty((3, 4))
    for row in range(3):
        matrix[row, 3] = -grid[row] / grid[3]
        for column in range(3):
            matrix[row, column] = pose[column, row] / grid[3]
            matrix[row, 3] -= matrix[row, column] * pose[column, 3]
    return matrix


@kernel
def _transformed(m: np.ndarray, x: _f32, y: _f32, z: _f32) -> tuple[_f32, _f32, _f32]:
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3],
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3],
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3],
    )
