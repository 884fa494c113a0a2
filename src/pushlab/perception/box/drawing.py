"""Drawing a box on its camera's image."""

from __future__ import annotations

import itertools
from typing import Sequence

import cv2
import numpy as np

from pushlab.data import Camera
from pushlab.perception.frame_arrays import Intrinsics, intrinsics_of

_SIGNS = np.array(list(itertools.product((-1, 1), repeat=3)))
_EDGES = [(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]
_FRACTION_BITS = 4  # OpenCV draws between pixels when given fixed-point coordinates
_MIN_DEPTH_M = 0.01  # a corner behind the camera must still land on a finite pixel
_WIDTH_PER_THICKNESS_PX = 1000  # lines thicken with the image, to show when it is scaled down


def corner_pixels(
    intrinsics: Intrinsics, camera_from_box: np.ndarray, size_m: Sequence[float] | np.ndarray
) -> np.ndarray:
    """Return (8, 2): the column and row of each corner."""
    corners = (_SIGNS * size_m / 2) @ camera_from_box[:3, :3].T + camera_from_box[:3, 3]
    rays = corners[:, :2] / np.maximum(corners[:, 2:], _MIN_DEPTH_M)
    fx, fy, cx, cy = intrinsics
    return rays * (fx, fy) + (cx, cy)


def draw_box(
    bgr: np.ndarray,
    camera: Camera,
    camera_from_box: np.ndarray,
    size_m: Sequence[float],
    color_bgr: tuple[int, int, int] = (0, 255, 255),
) -> np.ndarray:
    """Draw the edges that face the camera into the image, and return it."""
    corners_px = corner_pixels(intrinsics_of(camera), camera_from_box, size_m)
    pixels = np.rint(corners_px * 2**_FRACTION_BITS).astype(np.int32)
    camera_in_box_m = -camera_from_box[:3, 3] @ camera_from_box[:3, :3]
    on_seen_face = _SIGNS * camera_in_box_m > np.divide(size_m, 2)
    lines = [pixels[[a, b]] for a, b in _EDGES if (on_seen_face[a] & on_seen_face[b]).any()]
    thickness = 1 + camera.width // _WIDTH_PER_THICKNESS_PX
    cv2.polylines(bgr, lines, False, color_bgr, thickness, cv2.LINE_AA, _FRACTION_BITS)
    return bgr
