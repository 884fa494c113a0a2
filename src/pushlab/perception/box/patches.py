"""Cutting what stands on the table into level and upright flat patches, by region growing.

A `grid` is (rows, columns, 3): every few pixels of depth as a point in the table's frame, whose z
is the height. `normals` has the same shape, and `labels`, (rows, columns), is each cell's patch.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.perception.frame_arrays import FrameArrays, Intrinsics

MAX_HEIGHT_M, MAX_DEPTH_M = 0.6, 3.0  # what is higher or further is taken for the room
CELLS_PER_RAD = 270  # a finer grid finds smaller faces, and costs time by the square
MIN_TOLERANCE_M, TOLERANCE_STDS = 0.001, 2.2  # added up; more loses low boxes, less admits table
MIN_CELLS = 12  # a smaller patch is taken for noise
MAX_PATCHES = 400  # bounds the time and memory on a frame of noise
RIM_CELLS = 3  # normals are wrong this near an edge
MAX_GAP_M, MAX_GAP_PER_CELL_M = 0.012, 0.01  # added up; cells further apart span a step in depth

# Normals are rounded if within about 29 degrees. Wider bounds take in more of round things.
MIN_UP_RATIO, MAX_LEVEL_RATIO = 1.8, 0.55  # of a normal's vertical part to its horizontal one
MIN_SEED_AGREEMENT = 3.8  # the sum of four cosines to neighbours, so a patch starts inside a face
MIN_GROWTH_COSINE = 0.87  # 30 degrees; wider runs round a corner, and narrower stops at noise
GROWTH_TOLERANCES = 1.3  # a patch's plane is still rough while it grows

_UNSEEN, _REJECTED = -1, -2  # labels of cells in no patch
_NORMAL, _CENTER, _PLANE_FIELDS = 0, 3, 6  # a patch's plane is its normal, then its centre


class Patch(NamedTuple):
    """A flat piece of surface, in the table's frame."""

    points: np.ndarray  # (n, 3)
    center: np.ndarray
    normal: np.ndarray  # straight up, or level
    top_m: float
    neighbors: list[int]

    @property
    def is_level(self) -> bool:
        return bool(self.normal[2])


def find_patches(arrays: FrameArrays, table_from_camera: np.ndarray, noise_m: float) -> list[Patch]:
    """Return the patches, on a grid of cells about 4 mm apart at one metre."""
    stride = max(1, round(arrays.fx / CELLS_PER_RAD))
    tolerance_m = MIN_TOLERANCE_M + TOLERANCE_STDS * noise_m
    grid = _raised_points(arrays.depth_m, arrays.intrinsics, table_from_camera, stride, tolerance_m)
    normals = _normals(_smoothed(grid))
    labels, planes = _grow_cores(grid, normals, tolerance_m)
    for _ in range(RIM_CELLS):
        labels = _grow_rims(grid, labels, planes, tolerance_m)
    points, starts, touching = _collect(grid, labels, len(planes))
    return [
        _patch(points[start:end], plane, np.flatnonzero(row).tolist())
        for start, end, plane, row in zip(starts, starts[1:], planes, touching)
    ]


def _patch(points: np.ndarray, plane: np.ndarray, neighbors: list[int]) -> Patch:
    normal, center = plane[_NORMAL : _NORMAL + 3], plane[_CENTER : _CENTER + 3]
    top_m = center[2] if normal[2] else points[:, 2].max()
    return Patch(points, center, normal, float(top_m), neighbors)


@kernel
def _raised_points(
    depth_m: np.ndarray,
    intrinsics: Intrinsics,
    table_from_camera: np.ndarray,
    stride: int,
    min_height_m: float,
) -> np.ndarray:
    """A grid of points in the table's frame; all zero where nothing stands on it."""
    fx, fy, cx, cy = intrinsics
    grid = np.zeros((depth_m.shape[0] // stride, depth_m.shape[1] // stride, 3), np.float32)
    for row in range(1, grid.shape[0] - 1):
        for column in range(1, grid.shape[1] - 1):
            z = depth_m[row * stride, column * stride]
            x, y = (column * stride - cx) / fx * z, (row * stride - cy) / fy * z
            height_m = _coordinate(table_from_camera, 2, x, y, z)
            if 0 < z < MAX_DEPTH_M and min_height_m < height_m < MAX_HEIGHT_M:
                for k in range(3):
                    grid[row, column, k] = _coordinate(table_from_camera, k, x, y, z)
    return grid


@inner_kernel
def _coordinate(transform: np.ndarray, k: int, x: float, y: float, z: float) -> float:
    """Coordinate k of a point after a (4, 4) transform."""
    return transform[k, 0] * x + transform[k, 1] * y + transform[k, 2] * z + transform[k, 3]


@inner_kernel
def _close(grid: np.ndarray, row: int, column: int, other_row: int, other_column: int) -> bool:
    """Whether another cell is filled and on the same side of any step in depth."""
    squared = 0.0
    for k in range(3):
        squared += (grid[row, column, k] - grid[other_row, other_column, k]) ** 2
    cells = max(abs(row - other_row), abs(column - other_column))
    max_gap_m = MAX_GAP_M + MAX_GAP_PER_CELL_M * cells
    return grid[other_row, other_column, 2] > 0 and squared < max_gap_m**2


@kernel
def _smoothed(grid: np.ndarray) -> np.ndarray:
    """Each cell as the mean of those in its 3 x 3 window that are not across a step in depth."""
    smooth = np.zeros(grid.shape, np.float32)
    for row in range(1, grid.shape[0] - 1):
        for column in range(1, grid.shape[1] - 1):
            if grid[row, column, 2] > 0:
                x = y = z = count = 0.0
                for r in range(row - 1, row + 2):
                    for c in range(column - 1, column + 2):
                        if _close(grid, row, column, r, c):
                            x, y, z = x + grid[r, c, 0], y + grid[r, c, 1], z + grid[r, c, 2]
                            count += 1
                smooth[row, column, 0], smooth[row, column, 1] = x / count, y / count
                smooth[row, column, 2] = z / count
    return smooth


@inner_kernel
def _tangent(
    grid: np.ndarray, row: int, column: int, down: int, right: int
) -> tuple[float, float, float]:
    """The difference across a cell; one-sided at a step in depth."""
    ahead = _close(grid, row, column, row + down, column + right)
    behind = _close(grid, row, column, row - down, column - right)
    r1, c1 = row + ahead * down, column + ahead * right
    r0, c0 = row - behind * down, column - behind * right
    return (
        grid[r1, c1, 0] - grid[r0, c0, 0],
        grid[r1, c1, 1] - grid[r0, c0, 1],
        grid[r1, c1, 2] - grid[r0, c0, 2],
    )


@kernel
def _normals(grid: np.ndarray) -> np.ndarray:
    """The cross product of two tangents, rounded to straight up or level; zero if neither."""
    normals = np.zeros(grid.shape, np.float32)
    for row in range(2, grid.shape[0] - 2):
        for column in range(2, grid.shape[1] - 2):
            if grid[row, column, 2] > 0:
                ax, ay, az = _tangent(grid, row, column, 2, 0)
                bx, by, bz = _tangent(grid, row, column, 0, 2)
                x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
                horizontal = math.sqrt(x * x + y * y)
                if z > MIN_UP_RATIO * horizontal:
                    normals[row, column, 2] = 1.0
                elif abs(z) < MAX_LEVEL_RATIO * horizontal:
                    normals[row, column, 0], normals[row, column, 1] = (
                        x / horizontal,
                        y / horizontal,
                    )
    return normals


@inner_kernel
def _height_m(grid: np.ndarray, row: int, column: int, plane: np.ndarray) -> float:
    """A cell's height over a patch's plane: normal . (cell - centre)."""
    height_m = 0.0
    for k in range(3):
        height_m += plane[_NORMAL + k] * (grid[row, column, k] - plane[_CENTER + k])
    return height_m


@kernel
def _grow_cores(
    grid: np.ndarray, normals: np.ndarray, tolerance_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """Grow a patch from each flat cell that is free. Returns the labels, and the planes, (n, 6)."""
    labels = np.full(grid.shape[:2], _UNSEEN, np.int32)
    planes, queue = np.zeros((MAX_PATCHES, _PLANE_FIELDS)), np.empty((labels.size, 2), np.int64)
    count = 0
    for row in range(3, grid.shape[0] - 3):
        for column in range(3, grid.shape[1] - 3):
            if labels[row, column] != _UNSEEN or grid[row, column, 2] == 0:
                continue
            agreement = 0.0
            for r, c in ((-2, 0), (2, 0), (0, -2), (0, 2)):
                for k in range(3):
                    agreement += normals[row, column, k] * normals[row + r, column + c, k]
            if agreement > MIN_SEED_AGREEMENT and count < MAX_PATCHES:
                queue[0, 0], queue[0, 1], labels[row, column] = row, column, count
                size = _flood(grid, normals, labels, queue, planes[count], tolerance_m)
                if size >= MIN_CELLS:
                    count += 1
                else:
                    for n in range(size):
                        labels[queue[n, 0], queue[n, 1]] = _REJECTED
    return labels, planes[:count]


@kernel
def _flood(
    grid: np.ndarray,
    normals: np.ndarray,
    labels: np.ndarray,
    queue: np.ndarray,
    plane: np.ndarray,
    tolerance_m: float,
) -> int:
    """Spread the label of the queue's first cell over its plane, fitted on the way.

    The search is breadth first, and the plane is the mean normal and mean point so far. Returns how
    many cells the patch has; they are left in `queue`, (cells, 2), as rows and columns.
    """
    done, size, sums = 0, 1, np.zeros(_PLANE_FIELDS)
    gate_m = GROWTH_TOLERANCES * tolerance_m
    while done < size:
        row, column = queue[done, 0], queue[done, 1]
        done += 1
        for k in range(3):
            sums[_NORMAL + k] += normals[row, column, k]
            sums[_CENTER + k] += grid[row, column, k]
        length = math.sqrt(sums[_NORMAL] ** 2 + sums[_NORMAL + 1] ** 2 + sums[_NORMAL + 2] ** 2)
        for k in range(3):
            plane[_NORMAL + k], plane[_CENTER + k] = (
                sums[_NORMAL + k] / length,
                sums[_CENTER + k] / done,
            )
        for r, c in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if labels[r, c] >= 0:
                continue
            cosine = 0.0
            for k in range(3):
                cosine += plane[_NORMAL + k] * normals[r, c, k]
            if cosine > MIN_GROWTH_COSINE and abs(_height_m(grid, r, c, plane)) < gate_m:
                queue[size, 0], queue[size, 1], labels[r, c] = r, c, labels[row, column]
                size += 1
    return size


@kernel
def _grow_rims(
    grid: np.ndarray, labels: np.ndarray, planes: np.ndarray, tolerance_m: float
) -> np.ndarray:
    """Give each free cell to the neighbouring patch on whose plane it lies best."""
    grown = labels.copy()
    for row in range(1, grid.shape[0] - 1):
        for column in range(1, grid.shape[1] - 1):
            if labels[row, column] >= 0 or grid[row, column, 2] == 0:
                continue
            best_m = tolerance_m
            for r, c in (
                (row - 1, column),
                (row + 1, column),
                (row, column - 1),
                (row, column + 1),
            ):
                if labels[r, c] >= 0 and _close(grid, row, column, r, c):
                    residual_m = abs(_height_m(grid, row, column, planes[labels[r, c]]))
                    if residual_m < best_m:
                        best_m, grown[row, column] = residual_m, labels[r, c]
    return grown


@kernel
def _collect(
    grid: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the points sorted by patch, where each patch starts, and which patches touch.

    For n patches the shapes are (points, 3), (n + 1,) and (n, n). It is a counting sort.
    """
    starts, touching = np.zeros(count + 2, np.int64), np.zeros((count, count), np.bool_)
    for label in labels.flat:
        if label >= 0:
            starts[label + 2] += 1
    for label in range(count):
        starts[label + 2] += starts[label + 1]
    points = np.empty((starts[count + 1], 3))
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            label = labels[row, column]
            if label < 0:
                continue
            for k in range(3):
                points[starts[label + 1], k] = grid[row, column, k]
            starts[label + 1] += 1
            for r, c in ((row + 2, column), (row, column + 2)):
                other = labels[r, c] if r < grid.shape[0] and c < grid.shape[1] else _UNSEEN
                if 0 <= other != label and _close(grid, row, column, r, c):
                    touching[label, other] = touching[other, label] = True
    return points, starts[: count + 1], touching
