"""Picking the depth readings round an object. Points are (n, 3) float32, in the camera's frame."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.perception.frame_arrays import Intrinsics
from pushlab.perception.shape.field import Grid
from pushlab.perception.shape.lookup import nearest_values, places_of

SAME_SURFACE_M = 0.012  # neighbouring readings whose depths differ by more are not averaged
CLEAR_OF_TABLE_M = 0.002  # past the table's band, so that noise does not decide which are kept
CONTACT_M, CELLS = 0.008, 96  # the side of a cell of the image, and how many span an object
MIN_FOREIGN = 3  # readings in nine cells; fewer are strays
MIN_DEPTH_M = 0.05  # nothing nearer can be projected

_f32 = np.float32


@kernel
def window(
    corners: np.ndarray,
    pose: np.ndarray,
    margin_m: float,
    intrinsics: Intrinsics,
    size: tuple[int, ...],
) -> tuple[int, int, int, int]:
    """The top, bottom, left and right of the pixels round a body's corners, within the image."""
    fx, fy, cx, cy = intrinsics
    top, bottom, left, right = 1e6, -1e6, 1e6, -1e6
    for n in range(len(corners)):
        x, y, z = transformed(pose, corners[n, 0], corners[n, 1], corners[n, 2])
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
    picks = _picks_over(above, depth_m, intrinsics, pixels, stride)
    points = np.empty((len(picks), 3), _f32)
    for n in range(len(picks)):
        row, column = picks[n, 0], picks[n, 1]
        z = smoothed_m(depth_m, row, column)
        points[n, 0], points[n, 1], points[n, 2] = (column - cx) / fx * z, (row - cy) / fy * z, z
    places = places_of(grid_from_camera(grid, pose), points)
    away_m, count = nearest_values(distances_m, places), 0
    nx, ny, nz = distances_m.shape
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        i, j, k = places[0, n], places[1, n], places[2, n]
        is_inside = (min(i, j, k) > 0) & (i < nx - 1) & (j < ny - 1) & (k < nz - 1)
        is_clear = above[0] * x + above[1] * y + above[2] * z + above[3] > CLEAR_OF_TABLE_M
        points[count, 0], points[count, 1], points[count, 2] = x, y, z
        count += is_inside & is_clear & (abs(away_m[n]) < reach_m)
    return points[:count]


@kernel
def _picks_over(
    plane: np.ndarray,
    depth_m: np.ndarray,
    intrinsics: Intrinsics,
    pixels: tuple[int, int, int, int],
    stride: int,
) -> np.ndarray:
    """(n, 2) rows and columns. With no branch on the depth, the rows are fetched side by side."""
    fx, fy, cx, cy = intrinsics
    top, bottom = max(pixels[0], 1), min(pixels[1], depth_m.shape[0] - 1)
    left, right = max(pixels[2], 1), min(pixels[3], depth_m.shape[1] - 1)
    most = max(bottom - top, 0) * (abs(right - left) // stride + 1)
    picks, count = np.empty((most, 2), np.int32), 0
    shift = int(math.sqrt(stride) + 0.5)  # from row to row, which spreads the picks evenly
    for row in range(top, bottom):
        at_center, slope, height_m = plane[1] * (row - cy) / fy + plane[2], plane[0] / fx, plane[3]
        for column in range(left + (row * shift - left) % stride, right, stride):
            z = depth_m[np.uint32(row), np.uint32(column)]
            picks[np.uint32(count), 0], picks[np.uint32(count), 1] = row, column
            count += (z > 0) & ((at_center + slope * (column - cx)) * z + height_m >= 0)
    return picks[:count]


@kernel
def untouched(
    grid: Grid, distances_m: np.ndarray, pose: np.ndarray, points: np.ndarray, reach_m: float
) -> np.ndarray:
    """Of readings up to CONTACT_M past reach_m, those within reach_m and not beside the rest.

    The near side of a rod passes for the wall that it touches, and would draw the object to it.
    """
    to_grid, cell = grid_from_camera(grid, pose), CONTACT_M / max(pose[2, 3], MIN_DEPTH_M)
    first_u, first_v = pose[0, 3] / pose[2, 3], pose[1, 3] / pose[2, 3]
    foreign, cells = np.zeros((CELLS, CELLS), np.int16), np.zeros((len(points), 2), np.int32)
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        u = min(max(int((x / z - first_u) / cell + CELLS / 2), 1), CELLS - 2)
        v = min(max(int((y / z - first_v) / cell + CELLS / 2), 1), CELLS - 2)
        i, j, k = transformed(to_grid, x, y, z)
        away_m = distances_m[int(i + 0.5), int(j + 0.5), int(k + 0.5)]
        if away_m > reach_m:
            foreign[v - 1 : v + 2, u - 1 : u + 2] += 1
        elif away_m > -reach_m:
            cells[n, 0], cells[n, 1] = v, u
    kept, count = np.empty_like(points), 0
    for n in range(len(points)):
        for axis in range(3):
            kept[count, axis] = points[n, axis]
        count += cells[n, 0] > 0 and foreign[cells[n, 0], cells[n, 1]] < MIN_FOREIGN
    return kept[:count]


@inner_kernel
def smoothed_m(depth_m: np.ndarray, row: int, column: int) -> float:
    """A depth, averaged with its neighbours. They count in opposite pairs, to cancel a slope."""
    z = total = depth_m[np.uint32(row), np.uint32(column)]
    count = _f32(1)
    for down, across in ((0, 1), (1, 1), (1, 0), (1, -1)):
        one = depth_m[np.uint32(row + down), np.uint32(column + across)]
        other = depth_m[np.uint32(row - down), np.uint32(column - across)]
        is_same = _f32(max(abs(one - z), abs(other - z)) < _f32(SAME_SURFACE_M))
        total, count = total + is_same * (one + other), count + is_same + is_same
    return total / count


@kernel
def grid_from_camera(grid: Grid, pose: np.ndarray) -> np.ndarray:
    """(3, 4): takes a point in the camera's frame to its place in voxels."""
    matrix = np.empty((3, 4))
    for row in range(3):
        matrix[row, 3] = -grid[row] / grid[3]
        for column in range(3):
            matrix[row, column] = pose[column, row] / grid[3]
            matrix[row, 3] -= matrix[row, column] * pose[column, 3]
    return matrix


@inner_kernel
def transformed(m: np.ndarray, x: Any, y: Any, z: Any) -> tuple[Any, Any, Any]:
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3],
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3],
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3],
    )
