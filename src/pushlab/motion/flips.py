"""A tracker may jump between poses in which the object looks the same. That is no motion."""

from __future__ import annotations

import numpy as np

from pushlab.shapes.shape import Shape

_MIN_FLIP_TRACE = 1 + 2 * np.cos(np.radians(30))  # a flip lands this near to a symmetry


def fold_flips(rotations: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Undo such jumps between consecutive (n, 3, 3) rotations, and mark where they were."""
    traces = np.einsum("nij,nij->n", rotations[:-1], rotations[1:])
    folded, flipped = rotations.copy(), np.zeros(len(rotations), bool)
    for row in np.flatnonzero(traces < _MIN_FLIP_TRACE) + 1:
        fits = np.einsum("ij,sji->s", folded[row - 1].T @ folded[row], shape.symmetries)
        if fits.max() >= _MIN_FLIP_TRACE:
            folded[row:] = folded[row:] @ shape.symmetries[fits.argmax()]
            flipped[row] = True
    return folded, flipped
