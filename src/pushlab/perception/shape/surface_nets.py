"""A closed mesh from a grid of signed distances, by surface nets (Gibson, 1998).

Each edge of the grid that the surface crosses gives a quadrilateral, which joins the four cells
round the edge. A cell's vertex is the mean of the crossings on its edges.
"""

from __future__ import annotations

import numpy as np

from pushlab.perception.shape.field import Grid

MIN_PART = 0.2  # of the largest part's volume; at first a cup's near and far walls are apart

_ROUND_AN_EDGE = ((-1, -1), (0, -1), (0, 0), (-1, 0))  # anticlockwise, along the next two axes


def surface_of(grid: Grid, distances_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and outward triangles of the solid, without its crumbs and hollows."""
    d = np.pad(distances_m, 1, constant_values=grid[3])
    solid = ~_large_parts(~_large_parts(d < 0))
    cells, crossings = zip(*(_quadrilaterals(d, solid, axis) for axis in range(3)))
    _, quads = np.unique(np.concatenate(cells).ravel(), return_inverse=True)
    places = np.repeat(np.concatenate(crossings), 4, axis=0)
    sums = np.column_stack([np.bincount(quads, along) for along in places.T])
    vertices = grid[:3] + (sums / np.bincount(quads)[:, None] - 1) * grid[3]
    return vertices, quads.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def _large_parts(mask: np.ndarray) -> np.ndarray:
    from scipy import ndimage  # slow to load, and a box never needs it

    labels, _ = ndimage.label(mask)
    sizes = np.bincount(labels.ravel())
    return mask & (sizes > MIN_PART * sizes[1:].max())[labels]


def _quadrilaterals(d: np.ndarray, solid: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """(n, 4) flat indices of cells, and (n, 3) crossings in voxels, for the edges along an axis."""
    along, first, second = np.roll(np.eye(3, dtype=int), -axis, axis=0)
    starts = np.argwhere(np.diff(solid, axis=axis))
    here, there = np.abs(d[tuple(starts.T)]), np.abs(d[tuple((starts + along).T)])
    crossings = starts + (here / (here + there + 1e-12))[:, None] * along
    corners = [starts + a * first + b * second for a, b in _ROUND_AN_EDGE]
    cells = np.column_stack([np.ravel_multi_index(each.T, d.shape) for each in corners])
    return np.where(solid[tuple(starts.T)][:, None], cells, cells[:, ::-1]), crossings
