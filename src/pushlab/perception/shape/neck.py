"""Telling a pusher that touches a thing from a part of the thing.

A stick or a rod is a thin neck that rises from beside the object to a hand or a wrist. A bottle's
neck ends in the air, and a glass's stem stands on the middle of its foot.
"""

from __future__ import annotations

import numpy as np

from pushlab.geometry import table_from_source, transform_points
from pushlab.perception.shape.view import View

LAYER_M, MIN_LAYERS = 0.01, 4  # a neck is so many layers high
MAX_WIDTH_M = 0.04  # of a layer of it, with the camera's smear
MIN_ASIDE_M = 0.025  # from the middle of what is under it
HOLDER_REACH_M, MIN_HOLDER_READINGS = 0.1, 20  # round its top; a wrist can hide much of a rod
STRIDE = 4  # pixels


def has_pusher(view: View, points: np.ndarray) -> bool:
    """`points` are a thing's, (n, 3), in the camera's frame."""
    table_from_camera = table_from_source(view.table.plane)
    on_table = transform_points(table_from_camera, points)
    layers = (on_table[:, 2] / LAYER_M).astype(int)
    first, end = _neck(on_table[:, :2], layers)
    if end - first < MIN_LAYERS:
        return False
    body, over = on_table[layers < first, :2], np.flatnonzero(layers >= first)
    over = over[np.argsort(on_table[over, 2])]
    aside_m = np.linalg.norm(on_table[over[0], :2] - (body.min(0) + body.max(0)) / 2)
    top = points[over[min(np.searchsorted(layers[over], end), len(over) - 1)]]
    return bool(aside_m > MIN_ASIDE_M) and _is_held(view, top)


def _neck(places: np.ndarray, layers: np.ndarray) -> tuple[int, int]:
    """The first layer, and one past the last, of the longest run of thin ones over a wide one."""
    wide = [
        layer
        for layer in np.unique(layers)
        if np.ptp(places[layers == layer], axis=0).max() > MAX_WIDTH_M
    ]
    runs = zip(np.add(wide, 1), [*wide[1:], layers.max() + 1])
    return max(runs, key=lambda run: run[1] - run[0], default=(0, 0))


def _is_held(view: View, top: np.ndarray) -> bool:
    offsets = view.points_round(top, HOLDER_REACH_M, STRIDE).reshape(-1, 3) - top
    is_over = offsets @ view.table.plane[:3] > LAYER_M
    is_near = np.linalg.norm(offsets, axis=1) < HOLDER_REACH_M
    return bool((is_over & is_near).sum() > MIN_HOLDER_READINGS)
