"""An object as the tracker knows it: a grid of signed distances, and samples of its surface.

One lookup gives a reading's distance from the surface and the normal there, with no search for
neighbours. A given shape and a scan are both held so. The body's origin is near its middle.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple, Tuple

import numpy as np

from pushlab.jit import inner_kernel, kernel

FAR_M = 1.0  # the distance of a voxel that no surface has reached yet
SAMPLES = 400  # about; enough that a handle has a dozen
# Of a voxel. A shape of round sizes has its faces on the voxels' centres, so the layer that gives
# the surface must not begin or end just there, where rounding would drop a whole face.
SKIN = 0.0137

GUESSED, OUTLINED, READ = range(3)  # how a voxel is known; all of a given shape's count as read

Grid = Tuple[float, float, float, float]  # the centre of voxel (0, 0, 0), and a voxel's side, m

_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


class Field(NamedTuple):
    grid: Grid
    distances_m: np.ndarray  # (nx, ny, nz) float32, negative inside
    seen: np.ndarray  # (nx, ny, nz) uint8: GUESSED, OUTLINED or READ
    surface: np.ndarray  # (n, 3) points, about a voxel apart
    seen_surface: np.ndarray  # those that are no guess
    samples: np.ndarray  # (SAMPLES, 6): some of these, with outward normals
    corners: np.ndarray  # (8, 3) of the surface's bounding box
    radius_m: float  # the RMS distance of the surface from the origin
    reach_m: float  # and the largest

    @staticmethod
    def of(grid: Grid, distances_m: np.ndarray, seen: np.ndarray) -> Field | None:
        """From distances that are right near the surface and FAR_M elsewhere. None if empty."""
        _spread(distances_m, np.float32(grid[3]))
        found, was_seen = _crossings(grid, distances_m, seen)
        if not was_seen.any():
            return None
        surface, samples = found[:, :3].copy(), found[was_seen]
        # The golden ratio picks evenly, where a fixed stride would beat against the grid.
        shares = np.sort(np.arange(min(SAMPLES, len(samples))) * (math.sqrt(5) - 1) / 2 % 1)
        samples = samples[(shares * len(samples)).astype(int)]
        axes = surface.T.copy()
        low, high, squares = axes.min(1), axes.max(1), (axes**2).sum(0)
        corners = low + _CORNERS * (high - low)
        radii_m = math.sqrt(squares.mean()), math.sqrt(squares.max())
        return Field(
            grid, distances_m, seen, surface, surface[was_seen], samples, corners, *radii_m
        )

    @property
    def voxel_m(self) -> float:
        return self.grid[3]


def grid_round(low: np.ndarray, high: np.ndarray, voxel_m: float) -> tuple[Grid, tuple[int, ...]]:
    """A grid that holds a box, and its number of voxels along each axis."""
    x, y, z = low.tolist()
    return (x, y, z, voxel_m), tuple(int(side / voxel_m) + 2 for side in high - low)


@kernel
def _spread(distances_m: np.ndarray, voxel_m: np.float32) -> None:
    """Fill in the far voxels with the distance along the grid's lines, axis by axis.

    That exceeds the straight distance, but by the length of its own gradient, which fits divide by.
    """
    nx, ny, nz = distances_m.shape
    sizes = np.abs(distances_m)
    _sweep(sizes.reshape((1, nx, ny * nz)), voxel_m)
    _sweep(sizes, voxel_m)
    _sweep(sizes.transpose((0, 2, 1)), voxel_m)
    signed, unsigned = distances_m.reshape(-1), sizes.reshape(-1)
    for n in range(len(signed)):
        signed[n] = -unsigned[n] if signed[n] < 0 else unsigned[n]


@inner_kernel
def _sweep(sizes: np.ndarray, step: np.float32) -> None:
    """Lower each value to its neighbours' along the middle axis plus a step, there and back."""
    count = sizes.shape[1]
    for a in range(sizes.shape[0]):
        for n in range(1, 2 * count - 1):
            b = np.uint32(n if n < count else 2 * count - 2 - n)
            last = np.uint32(n - 1 if n < count else 2 * count - 1 - n)
            for c in range(sizes.shape[2]):
                sizes[a, b, c] = min(sizes[a, b, c], sizes[a, last, c] + step)


@kernel
def _crossings(grid: Grid, d: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 6) surface points and normals from the voxels just inside it, and which were seen."""
    x0, y0, z0, voxel_m = grid
    nx, ny, nz = d.shape
    r, count, most = 1, 0, 8 * (nx * ny + ny * nz + nz * nx)
    found, was_seen = np.empty((most, 6)), np.empty(most, np.bool_)
    for i in range(r, nx - r):
        for j in range(r, ny - r):
            for k in range(r, nz - r):
                depth_m = -d[i, j, k]
                if not SKIN < depth_m / voxel_m <= 1 + SKIN or count == most:
                    continue
                gx, gy = d[i + r, j, k] - d[i - r, j, k], d[i, j + r, k] - d[i, j - r, k]
                gz = d[i, j, k + r] - d[i, j, k - r]
                length = math.sqrt(gx * gx + gy * gy + gz * gz) + 1e-12
                gx, gy, gz = gx / length, gy / length, gz / length
                found[count, 0] = x0 + i * voxel_m + depth_m * gx
                found[count, 1] = y0 + j * voxel_m + depth_m * gy
                found[count, 2] = z0 + k * voxel_m + depth_m * gz
                found[count, 3], found[count, 4], found[count, 5] = gx, gy, gz
                was_seen[count] = seen[i, j, k] == READ
                count += 1
    return found[:count], was_seen[:count]
