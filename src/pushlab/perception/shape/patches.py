"""Parting a mask into patches whose depths are unbroken."""

from __future__ import annotations

import numpy as np

from pushlab.jit import kernel

LINK_M, LINK_PIXELS = 0.008, 3  # neighbours join if their depths differ by less than the sum


@kernel
def patches(
    z: np.ndarray, mask: np.ndarray, pixel_rad: float, r: int
) -> tuple[np.ndarray, np.ndarray]:
    """Flood fill. Returns the mask's flat indices, patch by patch, and where each patch starts.

    Pixels up to `r` apart are neighbours, and one spans the angle pixel_rad.
    """
    height, width = z.shape
    left = mask.copy()
    order, starts = np.empty(z.size, np.int64), np.empty(z.size, np.int64)
    filled = visited = count = 0
    for seed in np.flatnonzero(mask):
        if not left[seed // width, seed % width]:
            continue
        left[seed // width, seed % width], order[filled], starts[count] = 0, seed, filled
        filled, count = filled + 1, count + 1
        while visited < filled:
            row, column = divmod(order[visited], width)
            visited += 1
            link_m = LINK_M + LINK_PIXELS * pixel_rad * z[row, column]
            for v in range(max(row - r, 0), min(row + r + 1, height)):
                for u in range(max(column - r, 0), min(column + r + 1, width)):
                    if left[v, u] and abs(z[v, u] - z[row, column]) < link_m:
                        left[v, u], order[filled] = 0, v * width + u
                        filled += 1
    return order[:filled], starts[:count]
