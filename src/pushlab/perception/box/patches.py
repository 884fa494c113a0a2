"""Cutting what stands on the table into level and upright flat patches."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.frame_arrays import FrameArrays, Intrinsics

MAX_HEIGHT_M = 0.6
MAX_DEPTH_M = 3.0
MIN_CELLS = 12
MAX_PATCHES = 400
RIM_CELLS = 3  # normals are wrong this near an edge
_UNSEEN, _REJECTED = -1, -2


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
    step = max(1, round(arrays.fx / 270))
    tolerance_m = 0.001 + 2.2 * noise_m
    grid = _raised_points(arrays.depth_m, arrays.intrinsics, table_from_camera, step, tolerance_m)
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
    top_m = plane[5] if plane[2] else points[:, 2].max()
    return Patch(points, plane[3:], plane[:3], float(top_m), neighbors)


@kernel
def _raised_points(
    depth_m: np.ndarray, intrinsics: Intrinsics, pose: np.ndarray, step: int, min_height_m: float
) -> np.ndarray:
    """A grid of points in the table's frame; all zero where nothing stands on it."""
    fx, fy, cx, cy = intrinsics
    grid = np.zeros((depth_m.shape[0] // step, depth_m.shape[1] // step, 3), np.float32)
    for row in range(1, grid.shape[0] - 1):
        for column in range(1, grid.shape[1] - 1):
            z = depth_m[row * step, column * step]
            x, y = (column * step - cx) / fx * z, (row * step - cy) / fy * z
            height_m = pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z + pose[2, 3]
            if 0 < z < MAX_DEPTH_M and min_height_m < height_m < MAX_HEIGHT_M:
                for k in range(3):
                    grid[row, column, k] = (
                        pose[k, 0] * x + pose[k, 1] * y + pose[k, 2] * z + pose[k, 3]
                    )
    return grid


@kernel
def _close(grid: np.ndarray, row: int, column: int, other_row: int, other_column: int) -> bool:
    """Whether another cell is filled and on the same side of any step in depth."""
    squared = 0.0
    for k in range(3):
        squared += (grid[row, column, k] - grid[other_row, other_column, k]) ** 2
    cells = max(abs(row - other_row), abs(column - other_column))
    return grid[other_row, other_column, 2] > 0 and squared < (0.012 + 0.01 * cells) ** 2


@kernel
def _smoothed(grid: np.ndarray) -> np.ndarray:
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


@kernel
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
    """Normals rounded to straight up or level; zero where they are neither."""
    normals = np.zeros(grid.shape, np.float32)
    for row in range(2, grid.shape[0] - 2):
        for column in range(2, grid.shape[1] - 2):
            if grid[row, column, 2] > 0:
                ax, ay, az = _tangent(grid, row, column, 2, 0)
                bx, by, bz = _tangent(grid, row, column, 0, 2)
                x, y, z = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
                level = math.sqrt(x * x + y * y)
                if z > 1.8 * level:
                    normals[row, column, 2] = 1.0
                elif abs(z) < 0.55 * level:
                    normals[row, column, 0], normals[row, column, 1] = x / level, y / level
    return normals


@kernel
def _height_m(grid: np.ndarray, row: int, column: int, plane: np.ndarray) -> float:
    """A cell's height over a plane, which is a normal followed by a point."""
    height_m = 0.0
    for k in range(3):
        height_m += plane[k] * (grid[row, column, k] - plane[3 + k])
    return height_m


@kernel
def _grow_cores(
    grid: np.ndarray, normals: np.ndarray, tolerance_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """Label the patches' cells, and return their planes."""
    labels = np.full(grid.shape[:2], _UNSEEN, np.int32)
    planes, queue = np.zeros((MAX_PATCHES, 6)), np.empty((labels.size, 2), np.int64)
    count = 0
    for row in range(3, grid.shape[0] - 3):
        for column in range(3, grid.shape[1] - 3):
            if labels[row, column] != _UNSEEN or grid[row, column, 2] == 0:
                continue
            agreement = 0.0
            for r, c in ((-2, 0), (2, 0), (0, -2), (0, 2)):
                for k in range(3):
                    agreement += normals[row, column, k] * normals[row + r, column + c, k]
            if agreement > 3.8 and count < MAX_PATCHES:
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
    """Spread the label of the queue's first cell over its plane, fitted on the way."""
    done, size, sums = 0, 1, np.zeros(6)
    while done < size:
        row, column = queue[done, 0], queue[done, 1]
        done += 1
        for k in range(3):
            sums[k] += normals[row, column, k]
            sums[3 + k] += grid[row, column, k]
        length = math.sqrt(sums[0] ** 2 + sums[1] ** 2 + sums[2] ** 2)
        for k in range(3):
            plane[k], plane[3 + k] = sums[k] / length, sums[3 + k] / done
        for r, c in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if labels[r, c] >= 0:
                continue
            cosine = 0.0
            for k in range(3):
                cosine += plane[k] * normals[r, c, k]
            if cosine > 0.87 and abs(_height_m(grid, r, c, plane)) < 1.3 * tolerance_m:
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
                    miss_m = abs(_height_m(grid, row, column, planes[labels[r, c]]))
                    if miss_m < best_m:
                        best_m, grown[row, column] = miss_m, labels[r, c]
    return grown


@kernel
def _collect(
    grid: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the points sorted by patch, where each patch starts, and which patches touch."""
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
