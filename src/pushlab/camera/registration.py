"""Whether depth really lines up with colour, judged by the pictures and not by their frame ids."""

from __future__ import annotations

import itertools
from typing import NamedTuple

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
_EROSIONS_PX = np.arange(-1, 6)  # how far inside its true outline a depth camera shows a thing
_CLEARLY_BETTER = 1.15
_CHANCE_FIT = 0.3  # speckle in the depth fits some part of the colour about this well


class _Edges(NamedTuple):
    """Pixels of the small depth image that are on the near side of a step."""

    axes: np.ndarray  # (n,): 0 if the step is across, and 1 if it is down
    pixels: np.ndarray  # (n, 2): column and row
    outward: np.ndarray  # (n, 2): unit vectors towards the far side


def has_depth_edges(frame: Frame) -> bool:
    """Whether there are enough to judge by."""
    return len(_depth_edges(frame).axes) >= _MIN_EDGES


def edge_agreement(frame: Frame) -> float:
    """From 0 to 1: how much of an edge the colour has where the depth has one."""
    edges = _depth_edges(frame)
    if not len(edges.axes):
        return 0.0
    return float(_scores(_contrast(frame), edges.axes, _uneroded(edges)).max())


def misregistration(frame: Frame) -> str | None:
    """Say so if moving depth's edges fits the colour's clearly better than leaving them."""
    edges = _depth_edges(frame)
    if len(edges.axes) < _MIN_EDGES:
        return None
    contrast, middle = _contrast(frame), np.divide(_small_size(frame), 2)
    scaled = middle + (edges.pixels - middle) * np.reshape(_SCALES, (-1, 1, 1))
    moved = _shifted(scaled, _SHIFTS_PX)
    scores = _scores(contrast, edges.axes, moved)
    slight_px = _SHIFTS_PX[np.abs(_SHIFTS_PX).max(axis=1) <= _TOLERANCE_PX]
    # Erosion and a slight shift are allowed each alone; together they would hide a real shift.
    innocent = _shifted(edges.pixels[None], slight_px), _uneroded(edges)
    in_place = max(_scores(contrast, edges.axes, each).max() for each in innocent)
    if scores.max() <= max(_CLEARLY_BETTER * in_place + 0.05, _CHANCE_FIT):
        return None
    best = moved[np.unravel_index(scores.argmax(), scores.shape)]
    off_px = np.linalg.norm(best - edges.pixels, axis=1).mean() * frame.camera.width / _WIDTH_PX
    return (
        f"depth looks unregistered: its edges lie about {off_px:.0f} pixels from the colour's; "
        f"{HOW_TO_REGISTER}, or set camera.trust_registration if it does line up"
    )


def _uneroded(edges: _Edges) -> np.ndarray:
    """(erosions, n, 2): where the true outline is, for each amount of erosion."""
    return np.rint(edges.pixels + _EROSIONS_PX[:, None, None] * edges.outward).astype(np.int32)


def _shifted(pixels: np.ndarray, shifts_px: np.ndarray) -> np.ndarray:
    """(k, n, 2) and (shifts, 2) -> (k, shifts, n, 2)."""
    return np.rint(pixels).astype(np.int32)[:, None] + shifts_px[:, None].astype(np.int32)


def _scores(contrast: np.ndarray, axes: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The mean contrast under each of (..., n, 2) placings of the edges."""
    _, height, width = contrast.shape
    u, v = pixels[..., 0].clip(0, width - 1), pixels[..., 1].clip(0, height - 1)
    return contrast.take((axes * height + v) * width + u).mean(axis=-1)


def _small_size(frame: Frame) -> tuple[int, int]:
    return _WIDTH_PX, max(_WIDTH_PX * frame.camera.height // frame.camera.width, 8)


def _depth_edges(frame: Frame) -> _Edges:
    depth_m = cv2.resize(frame.depth_m, _small_size(frame), interpolation=cv2.INTER_NEAREST)
    # Shadows belong to the background, so holes take the farthest reading near them.
    filled = np.where(depth_m > 0, depth_m, cv2.dilate(depth_m, np.ones((9, 9), np.uint8)))
    behind_m = np.array([cv2.dilate(filled, np.ones(s, np.uint8)) for s in ((1, 3), (3, 1))])
    found = np.array(np.nonzero((depth_m > 0) & (behind_m > 1.035 * depth_m)))
    axes, rows, columns = found[:, :: found.shape[1] // _MAX_EDGES + 1]
    slopes = [cv2.Sobel(filled, cv2.CV_32F, *order, ksize=5) for order in ((1, 0), (0, 1))]
    outward = np.column_stack([slope[rows, columns] for slope in slopes])
    outward /= np.maximum(np.linalg.norm(outward, axis=1, keepdims=True), 1e-9)
    return _Edges(axes, np.column_stack([columns, rows]), outward)


def _contrast(frame: Frame) -> np.ndarray:
    """(2, height, width), from 0 to 1: how much of an edge lies across and down each pixel."""
    bgr = cv2.resize(frame.color_bgr, _small_size(frame), interpolation=cv2.INTER_AREA)
    slopes = [np.abs(cv2.Sobel(bgr, cv2.CV_32F, *order)).max(axis=2) for order in ((1, 0), (0, 1))]
    return np.array([cv2.blur(np.minimum(slope / 120, 1), (3, 3)) for slope in slopes])
