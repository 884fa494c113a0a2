"""A mesh's signed distances on a grid.

Voxels near a triangle get their exact distance from it. A voxel is inside if rays along at least
two of the three axes wind round it, so a mesh with a hole, or of overlapping parts, still serves.
"""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.shape.field import FAR_M, Grid

EXACT_VOXELS = 3  # how far from the surface distances are exact: past the depth's noise
_OFF_GRID = (1.3e-4, 2.9e-4)  # voxels; keeps rays off the edges that two triangles share


def signed_distances_m(corners: np.ndarray, grid: Grid, counts: tuple[int, ...]) -> np.ndarray:
    """`corners` is (m, 3, 3), of triangles wound outwards. Far voxels get plus or minus FAR_M."""
    in_voxels = (corners - grid[:3]) / grid[3]
    voxels = _distances(in_voxels, np.full(counts, np.inf, np.float32))
    votes = np.zeros(counts, np.int8)
    for shift in range(3):
        order = np.roll(np.arange(3), shift)
        entries = np.zeros(np.take(counts, order), np.int16)
        _count_entries(np.ascontiguousarray(in_voxels[..., order]), entries)
        votes += (entries.cumsum(2, dtype=np.int16) > 0).transpose(np.argsort(order))
    sizes_m = np.where(voxels <= EXACT_VOXELS, voxels * grid[3], FAR_M)
    return np.where(votes >= 2, -sizes_m, sizes_m).astype(np.float32)


@kernel
def _count_entries(corners: np.ndarray, entries: np.ndarray) -> None:
    """For rays along z, add 1 at the first voxel past each entry, and -1 past each exit."""
    nx, ny, nz = entries.shape
    for n in range(len(corners)):
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = corners[n, 0], corners[n, 1], corners[n, 2]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        for i in range(max(int(min(ax, bx, cx)), 0), min(int(max(ax, bx, cx)) + 2, nx)):
            for j in range(max(int(min(ay, by, cy)), 0), min(int(max(ay, by, cy)) + 2, ny)):
                x, y = i + _OFF_GRID[0] - ax, j + _OFF_GRID[1] - ay
                b = (x * (cy - ay) - y * (cx - ax)) / area
                c = (y * (bx - ax) - x * (by - ay)) / area
                if b >= 0 and c >= 0 and b + c <= 1:
                    k = max(math.ceil(az + b * (bz - az) + c * (cz - az)), 0)
                    if k < nz:
                        entries[i, j, k] += 1 if area < 0 else -1


@kernel
def _distances(corners: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """Lower each voxel near a triangle to its distance from it. All lengths are in voxels."""
    for n in range(len(corners)):
        triangle = corners[n]
        normal = np.cross(triangle[1] - triangle[0], triangle[2] - triangle[0])
        normal /= math.sqrt((normal**2).sum()) + 1e-30
        level = (normal * triangle[0]).sum()
        for i in _span(triangle[:, 0], nearest.shape[0]):
            for j in _span(triangle[:, 1], nearest.shape[1]):
                for k in _span(triangle[:, 2], nearest.shape[2]):
                    height = abs(normal[0] * i + normal[1] * j + normal[2] * k - level)
                    if height < min(nearest[i, j, k], EXACT_VOXELS):
                        distance = _to_triangle(triangle, normal, height, i, j, k)
                        nearest[i, j, k] = min(nearest[i, j, k], distance)
    return nearest


@kernel
def _span(places: np.ndarray, count: int) -> range:
    low, high = min(places[0], places[1], places[2]), max(places[0], places[1], places[2])
    return range(max(int(low) + 1 - EXACT_VOXELS, 0), min(int(high) + 1 + EXACT_VOXELS, count))


@kernel
def _to_triangle(t: np.ndarray, n: np.ndarray, height: float, i: int, j: int, k: int) -> float:
    """The height over its plane if the voxel is over the triangle, and else to the nearest edge."""
    least, over = np.inf, True
    for a in range(3):
        b = (a + 1) % 3
        ex, ey, ez = t[b, 0] - t[a, 0], t[b, 1] - t[a, 1], t[b, 2] - t[a, 2]
        x, y, z = i - t[a, 0], j - t[a, 1], k - t[a, 2]
        over &= n[0] * (ey * z - ez * y) + n[1] * (ez * x - ex * z) + n[2] * (ex * y - ey * x) > 0
        along = (x * ex + y * ey + z * ez) / (ex * ex + ey * ey + ez * ez + 1e-30)
        along = min(max(along, 0.0), 1.0)
        least = min(least, (x - along * ex) ** 2 + (y - along * ey) ** 2 + (z - along * ez) ** 2)
    return height if over else math.sqrt(least)
