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
from pushlab.perception.shape.field import Field, Grid
from pushlab.perception.shape.readings import grid_from_camera, transformed

WEIGHTS = (0.04, 1.0, 1.0)  # of a reading where the surface is guessed, outlined and read
MIN_GRADIENT = 0.3  # a flatter field is midway between two surfaces, and gives no normal
FACING = 0.3  # a cosine; a surface turned further from the camera is hardly read, and counts less
EDGE_ON_WEIGHT = 0.1  # down to this
WALL_M = 0.006  # about the thickest wall that noise or motion takes a reading through
DAMPING = 0.002  # of a coarse fit, per reading: holds still what the readings leave free

_f32 = np.float32


@kernel
def rows_at(
    grid: Grid,
    distances_m: np.ndarray,
    seen: np.ndarray,
    pose: np.ndarray,
    points: np.ndarray,
    is_close: bool,
) -> np.ndarray:
    """(8, n): each point's J, its distance d, and its weight, which is 0 outside the grid.

    If the pose is close, a reading must be of a surface that faces the camera. One that is nearest
    to the back of a thin wall is then measured from the wall's front.
    """
    x0, y0, z0, voxel_m = _f32(grid[0]), _f32(grid[1]), _f32(grid[2]), _f32(grid[3])
    to_grid, rows = grid_from_camera(grid, pose).astype(_f32), np.zeros((8, len(points)), _f32)
    for n in range(len(points)):
        i, j, k = transformed(to_grid, points[n, 0], points[n, 1], points[n, 2])
        d, nx, ny, nz = distance_and_normal(distances_m, voxel_m, i, j, k)
        a, b, c = _unit(to_grid[0, 3] - i, to_grid[1, 3] - j, to_grid[2, 3] - k)  # to the camera
        if is_close and a * nx + b * ny + c * nz < -FACING:
            back = _f32(WALL_M) / voxel_m
            d, nx, ny, nz = distance_and_normal(
                distances_m, voxel_m, i + back * a, j + back * b, k + back * c
            )
            d -= _f32(WALL_M) * (a * nx + b * ny + c * nz)
        if nx == ny == nz == 0:
            continue
        x, y, z = x0 + i * voxel_m, y0 + j * voxel_m, z0 + k * voxel_m
        rows[0, n], rows[1, n], rows[2, n], rows[6, n] = nx, ny, nz, d
        rows[3, n], rows[4, n], rows[5, n] = y * nz - z * ny, z * nx - x * nz, x * ny - y * nx
        facing = (a * nx + b * ny + c * nz) / FACING if is_close else 1.0
        sight = seen[int(i + 0.5), int(j + 0.5), int(k + 0.5)]
        rows[7, n] = WEIGHTS[sight] * min(max(facing, EDGE_ON_WEIGHT), 1.0)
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


def eye_of(pose: np.ndarray) -> np.ndarray:
    """The camera's place in the body's frame."""
    return -pose[:3, 3] @ pose[:3, :3]


def apart_rad(eye: np.ndarray, other: np.ndarray) -> float:
    return math.dist(eye, other) / math.hypot(*eye)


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
            rows = rows_at(grid, distances_m, seen, fitted[n], points, gate_m < 2 * WALL_M)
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
def distance_and_normal(d: np.ndarray, voxel_m: _f32, x: _f32, y: _f32, z: _f32) -> tuple:
    """By trilinear interpolation, at a place in voxels. All 0 where the field has no normal."""
    nothing = _f32(0), _f32(0), _f32(0), _f32(0)
    if not (0 < x < d.shape[0] - 1 and 0 < y < d.shape[1] - 1 and 0 < z < d.shape[2] - 1):
        return nothing
    i, j, k, one = np.uint32(x), np.uint32(y), np.uint32(z), np.uint32(1)
    x, y, z = x - _f32(i), y - _f32(j), z - _f32(k)
    d00, d01, d10, d11 = d[i, j, k], d[i, j + one, k], d[i + one, j, k], d[i + one, j + one, k]
    z00, z01 = d[i, j, k + one] - d00, d[i, j + one, k + one] - d01
    z10, z11 = d[i + one, j, k + one] - d10, d[i + one, j + one, k + one] - d11
    d00, d01, d10, d11 = d00 + z * z00, d01 + z * z01, d10 + z * z10, d11 + z * z11
    y0, y1, z0, z1 = d01 - d00, d11 - d10, z00 + y * (z01 - z00), z10 + y * (z11 - z10)
    d0, d1 = d00 + y * y0, d10 + y * y1
    gx, gy, gz = d1 - d0, y0 + x * (y1 - y0), z0 + x * (z1 - z0)
    length = np.sqrt(gx * gx + gy * gy + gz * gz)
    if length < _f32(MIN_GRADIENT) * voxel_m:
        return nothing
    return (d0 + x * gx) * min(voxel_m / length, _f32(1)), gx / length, gy / length, gz / length


@kernel
def _unit(x: _f32, y: _f32, z: _f32) -> tuple:
    scale = _f32(1) / np.sqrt(x * x + y * y + z * z)
    return x * scale, y * scale, z * scale
