"""How far a fit may trust each part of a scan's surface.

The back of a thin part, such as a mug's wall or handle, is at first only where the fusing's band
ends. Its readings would draw the pose to that guess and be fused there, so the error would stay.
So a thin part counts by the readings that have fallen on it, and what was seen first holds the
frame. A thick part counts in full, but for its edges: a camera smears those outwards and a scan
rounds them, which would draw a block sideways when its ends are seen edge on.
"""

from __future__ import annotations

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.shape.field import Grid
from pushlab.perception.shape.lookup import (
    laplacians,
    nearest_values,
    normals_and_distances,
    places_of,
)
from pushlab.perception.shape.readings import grid_from_camera

THIN_VOXELS = 6  # a little over the bands of two sides
HALF_HITS = 4.0  # a voxel with so many counts half; a view from straight on gives about a half
LOW_WEIGHT = 0.15  # with less, a pusher beside the few readings that count would draw the pose
BEND_VOXELS, SHARP_VOXELS = 2, 1.5  # the Laplacian's reach, and its size at an edge

_f32 = np.float32


@kernel
def weights(
    grid: Grid,
    distances_m: np.ndarray,
    hits_grid: Grid,
    hits: np.ndarray,
    pose: np.ndarray,
    points: np.ndarray,
    least: float,
) -> np.ndarray:
    """(n,), for readings inside the field. Its grid is a part of that of the `hits`."""
    places = places_of(grid_from_camera(grid, pose), points)
    on_surface, is_thin = _surface_at(distances_m, grid[3], places)
    for k in range(3):
        on_surface[k] += _f32((grid[k] - hits_grid[k]) / grid[3])
    counts, bends_m = nearest_values(hits, on_surface), laplacians(distances_m, places, BEND_VOXELS)
    is_edge = np.abs(bends_m) >= _f32(SHARP_VOXELS * grid[3])
    trusted = np.empty(len(points), _f32)
    for n in range(len(points)):
        by_hits = max(counts[n] ** 2 / (counts[n] ** 2 + _f32(HALF_HITS**2)), _f32(least))
        trusted[n] = by_hits if is_thin[n] else _f32(LOW_WEIGHT if is_edge[n] else 1)
    return trusted


@kernel
def are_thin(
    grid: Grid, distances_m: np.ndarray, pose: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """(n,): whether the object is thin at each reading."""
    return _surface_at(distances_m, grid[3], places_of(grid_from_camera(grid, pose), points))[1]


@kernel
def _surface_at(
    distances_m: np.ndarray, voxel_m: float, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest places on the surface, and whether the object is thin there."""
    found = normals_and_distances(distances_m, voxel_m, places)
    on_surface, past = np.empty_like(places), np.empty_like(places)
    for k in range(3):
        for n in range(places.shape[1]):
            on_surface[k, n] = places[k, n] - found[3, n] / _f32(voxel_m) * found[k, n]
            past[k, n] = on_surface[k, n] - _f32(THIN_VOXELS) * found[k, n]
    return on_surface, nearest_values(distances_m, past) > 0
