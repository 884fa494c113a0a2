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
from pushlab.perception.shape.field import GUESSED, Field, Grid
from pushlab.perception.shape.lookup import nearest_values, normals_and_distances, places_of
from pushlab.perception.shape.readings import grid_from_camera

GUESSED_WEIGHT = 0.04  # of a reading where a scan's surface is a guess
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
    to_grid, voxel_m = grid_from_camera(grid, pose), _f32(grid[3])
    places, eye = places_of(to_grid, points), to_grid[:, 3].astype(_f32)
    found, rows = (
        normals_and_distances(distances_m, grid[3], places),
        np.empty((8, len(points)), _f32),
    )
    facings = _facings(found, places, eye) if is_close else np.ones(len(points), _f32)
    behind = np.flatnonzero(facings < _f32(-FACING))
    if len(behind):
        _measure_from_front(distances_m, grid[3], places, eye, behind, found, facings)
    sights = nearest_values(seen, places)
    for k in range(3):
        i, j = (k + 1) % 3, (k + 2) % 3
        start_i, start_j = _f32(grid[i]), _f32(grid[j])
        for n in range(len(points)):
            q_i, q_j = start_i + voxel_m * places[i, n], start_j + voxel_m * places[j, n]
            rows[k, n], rows[3 + k, n] = found[k, n], q_i * found[j, n] - q_j * found[i, n]
    for n in range(len(points)):
        has_normal = (found[0, n] != 0) | (found[1, n] != 0) | (found[2, n] != 0)
        weight = min(max(facings[n] / _f32(FACING), _f32(EDGE_ON_WEIGHT)), _f32(1))
        by_sight = _f32(GUESSED_WEIGHT) if sights[n] == GUESSED else _f32(1)
        rows[6, n], rows[7, n] = found[3, n], weight * by_sight * _f32(has_normal)
    return rows


@kernel
def _facings(normals: np.ndarray, places: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """(n,): the cosine between each normal and the way from its place to the camera."""
    facings, (x, y, z) = np.empty(places.shape[1], _f32), eye
    for n in range(len(facings)):
        a, b, c = x - places[0, n], y - places[1, n], z - places[2, n]
        along = a * normals[0, n] + b * normals[1, n] + c * normals[2, n]
        facings[n] = along / np.sqrt(a * a + b * b + c * c)
    return facings


@kernel
def _measure_from_front(
    distances_m: np.ndarray,
    voxel_m: float,
    places: np.ndarray,
    eye: np.ndarray,
    behind: np.ndarray,
    found: np.ndarray,
    facings: np.ndarray,
) -> None:
    """Look up the places `behind` again from WALL_M nearer to the camera, and write that in."""
    nearer = np.empty((3, len(behind)), _f32)
    for m, n in enumerate(behind):
        a, b, c = eye[0] - places[0, n], eye[1] - places[1, n], eye[2] - places[2, n]
        share = WALL_M / voxel_m / math.sqrt(a * a + b * b + c * c)
        for k in range(3):
            nearer[k, m] = places[k, n] + share * (eye[k] - places[k, n])
    again = normals_and_distances(distances_m, voxel_m, nearer)
    for m, facing in enumerate(_facings(again, nearer, eye)):
        for k in range(4):
            found[k, behind[m]] = again[k, m]
        found[3, behind[m]] -= WALL_M * facing
        facings[behind[m]] = facing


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
