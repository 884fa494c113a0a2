"""Closing the sides of a scan that the camera has not seen.

The rule: a voxel that has not been seen is solid if the one above it is, where up is as the object
first rested. So each hidden side drops straight down to the table from the edge that hides it.
"""

from __future__ import annotations

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.shape.field import FAR_M
from pushlab.perception.shape.fusion import DISTANCE, MIN_WEIGHT, PASSED, WEIGHT, Index

_f32 = np.float32


@kernel
def closed(
    voxels: np.ndarray, low: Index, high: Index, voxel_m: float, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """The distances of the voxels from `low` to `high`, and how each was seen.

    The table is `floor` voxels above `low`. Distances are FAR_M but near the surface.
    """
    counts = high[0] - low[0], high[1] - low[1], high[2] - low[2]
    distances_m, seen = np.empty(counts, _f32), np.empty(counts, np.uint8)
    for i in range(counts[0]):
        for j in range(counts[1]):
            a, b, unseen_m = np.uint32(low[0] + i), np.uint32(low[1] + j), _f32(FAR_M)
            for k in range(counts[2] - 1, -1, -1):
                c = np.uint32(low[2] + k)
                d, weight = voxels[DISTANCE, a, b, c], voxels[WEIGHT, a, b, c]
                passed = voxels[PASSED, a, b, c]
                was_seen = weight + passed > MIN_WEIGHT
                was_read = weight > max(passed, MIN_WEIGHT)
                if was_seen:
                    unseen_m = _f32(-FAR_M) if was_read and d < 0 else _f32(FAR_M)
                if not (was_read or (weight > MIN_WEIGHT and d > 0)):
                    d = unseen_m  # seeing through a voxel does not say how far the surface is
                if unseen_m < 0 and k < floor + 1:
                    d = max(d, _f32((floor - k) * voxel_m))
                sight = np.uint8(was_seen) + np.uint8(was_read)
                distances_m[i, j, np.uint32(k)], seen[i, j, np.uint32(k)] = d, sight
    return _parted(distances_m, _f32(voxel_m)), seen


@kernel
def _parted(distances_m: np.ndarray, voxel_m: _f32) -> np.ndarray:
    """With a surface between all neighbours of opposite sign: half way, if neither knows where."""
    _, ny, nz = distances_m.shape
    flat, at_surface = distances_m.reshape(-1), np.zeros(distances_m.size, np.bool_)
    for apart in (1, nz, ny * nz):
        first, second = flat[:-apart], flat[apart:]
        for marks in (at_surface[:-apart], at_surface[apart:]):
            for n in range(len(marks)):
                marks[n] |= (first[n] < 0) != (second[n] < 0)
    for n in range(len(flat)):
        size_m = abs(flat[n])
        limit_m = voxel_m / _f32(2) if size_m == _f32(FAR_M) else voxel_m
        size_m = min(size_m, limit_m) if at_surface[n] else size_m
        flat[n] = -size_m if flat[n] < 0 else size_m
    return distances_m
