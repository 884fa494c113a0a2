"""Whether depth really lines up with colour, judged by the pictures and not by their frame ids."""

from __future__ import annotations

import itertools

import cv2
import numpy as np

from pushlab.camera.topics import HOW_TO_REGISTER
from pushlab.data import Frame

_WIDTH_PX = 320
_MIN_EDGES, _MAX_EDGES = 60, 200
# An unregistered depth camera has another focal length, and stands to one side.
_SCALES = (0.83, 0.87, 0.9, 0.93, 0.965, 1.0, 1.04, 1.08, 1.12, 1.2, 1.3, 1.4, 1.5)
_SHIFTS_PX = np.array(list(itertools.product(range(-20, 21, 2), range(-8, 9, 2))))
_TOLERANCE_PX = 3
_CLEARLY_BETTER = 1.15


def has_depth_edges(frame: Frame) -> bool:
    """Whether there are enough to judge by."""
    return len(_depth_edges(frame)[0]) >= _MIN_EDGES


def edge_agreement(frame: Frame) -> float:
    """From 0 to 1: how much of an edge the colour has where the depth has one."""
    axes, rows, columns = _depth_edges(frame)
    return float(_contrast(frame)[axes, rows, columns].mean()) if len(axes) else 0.0


def misregistration(frame: Frame) -> str | None:
    """Say so if moving depth's edges fits the colour's clearly better than leaving them."""
    axes, rows, columns = _depth_edges(frame)
    if len(axes) < _MIN_EDGES:
        return None
    size, contrast = _small_size(frame), _contrast(frame)
    edges, middle = np.column_stack([columns, rows]), np.divide(size, 2)
    scaled = middle + (edges - middle) * np.reshape(_SCALES, (-1, 1, 1))
    moved = np.rint(scaled).astype(np.int32)[:, None] + _SHIFTS_PX[:, None].astype(np.int32)
    u, v = moved[..., 0].clip(0, size[0] - 1), moved[..., 1].clip(0, size[1] - 1)
    scores = contrast.take((axes * size[1] + v) * size[0] + u).mean(axis=-1)
    in_place = scores[_SCALES.index(1.0), np.abs(_SHIFTS_PX).max(axis=1) <= _TOLERANCE_PX].max()
    if scores.max() <= _CLEARLY_BETTER * in_place + 0.05:
        return None
    best = moved[np.unravel_index(scores.argmax(), scores.shape)]
    off_px = np.linalg.norm(best - edges, axis=1).mean() * frame.camera.width / _WIDTH_PX
    return (
        f"depth looks unregistered: its edges lie about {off_px:.0f} pixels from the colour's; "
        f"{HOW_TO_REGISTER}, or set camera.trust_registration if it does line up"
    )


def _small_size(frame: Frame) -> tuple[int, int]:
    return _WIDTH_PX, max(_WIDTH_PX * frame.camera.height // frame.camera.width, 8)


def _depth_edges(frame: Frame) -> np.ndarray:
    """Rows of axis (0 across, 1 down), row and column of pixels on the near side of a step."""
    depth_m = cv2.resize(frame.depth_m, _small_size(frame), interpolation=cv2.INTER_NEAREST)
    found = []
    for shape in ((1, 3), (3, 1)):
        # Shadows belong to the background, so holes take the farthest reading near them.
        filled = np.where(depth_m > 0, depth_m, cv2.dilate(depth_m, np.ones((9, 9), np.uint8)))
        behind_m = cv2.dilate(filled, np.ones(shape, np.uint8))
        found.append((depth_m > 0) & (behind_m > 1.035 * depth_m))
    edges = np.array(np.nonzero(found))
    return edges[:, :: edges.shape[1] // _MAX_EDGES + 1]


def _contrast(frame: Frame) -> np.ndarray:
    """(2, height, width), from 0 to 1: how much of an edge lies across and down each pixel."""
    bgr = cv2.resize(frame.color_bgr, _small_size(frame), interpolation=cv2.INTER_AREA)
    slopes = [np.abs(cv2.Sobel(bgr, cv2.CV_32F, *order)).max(axis=2) for order in ((1, 0), (0, 1))]
    return np.array([cv2.blur(np.minimum(slope / 120, 1), (3, 3)) for slope in slopes])
