"""Drawing a box on its camera's image."""

from __future__ import annotations

import itertools
from typing import Sequence

import cv2
import numpy as np

from pushlab.data import Camera
from pushlab.perception.view import Lens, lens_of

_SIGNS = np.array(list(itertools.product((-1, 1), repeat=3)))
_EDGES = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
_SHIFT = 4  # OpenCV draws between pixels when given fixed-point coordinates


def corner_pixels(
    lens: Lens, camera_from_box: np.ndarray, size_m: Sequence[float] | np.ndarray
) -> np.ndarray:
    """Return (8, 2): the column and row of each corner."""
    corners = (_SIGNS * size_m / 2) @ camera_from_box[:3, :3].T + camera_from_box[:3, 3]
    rays = corners[:, :2] / np.maximum(corners[:, 2:], 0.01)
    return rays * lens[:2] + lens[2:]


def draw_box(
    bgr: np.ndarray,
    camera: Camera,
    camera_from_box: np.ndarray,
    size_m: Sequence[float],
    color_bgr: tuple[int, int, int] = (0, 255, 255),
) -> np.ndarray:
    """Draw the edges that face the camera into the image, and return it."""
    pixels = np.rint(corner_pixels(lens_of(camera), camera_from_box, size_m) * 2**_SHIFT).astype(
        np.int32
    )
    eye_m = -camera_from_box[:3, 3] @ camera_from_box[:3, :3]
    on_seen_face = _SIGNS * eye_m > np.divide(size_m, 2)
    lines = [pixels[[a, b]] for a, b in _EDGES if (on_seen_face[a] & on_seen_face[b]).any()]
    cv2.polylines(bgr, lines, False, color_bgr, 1 + camera.width // 1000, cv2.LINE_AA, _SHIFT)
    return bgr
