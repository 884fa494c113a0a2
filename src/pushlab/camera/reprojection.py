"""Registering depth: moving each reading to the pixel at which the colour camera sees it."""

from __future__ import annotations

import math

import numpy as np

from pushlab.data import Camera
from pushlab.jit import kernel

# Noise moves neighbouring readings apart by a fraction of a pixel, which would leave cracks.
_OVERLAP_PX = 0.1
_NEAREST_M = 0.01
_MAX_REACH_PX = 8.0  # bounds the work that a senseless calibration can ask for


def register(
    depth_m: np.ndarray, depth_camera: Camera, color_camera: Camera, color_from_depth: np.ndarray
) -> np.ndarray:
    """Return z in the colour camera's frame and pixels, with 0 where depth saw nothing.

    A reading z at pixel (u, v) goes to K_color (R K_depth^-1 (u, v, 1) z + t). It covers as many
    pixels there as its own pixel does, and where two meet the nearer hides the farther.
    """
    rotation, translation_m = color_from_depth[:3, :3], color_from_depth[:3, 3]
    to_pixels = camera_matrix(color_camera)
    homography = to_pixels @ rotation @ np.linalg.inv(camera_matrix(depth_camera))
    registered_m = np.full((color_camera.height, color_camera.width), np.inf, np.float32)
    _splat(depth_m, homography, to_pixels @ translation_m, registered_m)
    registered_m[registered_m == np.inf] = 0
    return registered_m


def camera_matrix(camera: Camera) -> np.ndarray:
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1.0]])


@kernel
def _splat(depth_m: np.ndarray, h: np.ndarray, shift: np.ndarray, out_m: np.ndarray) -> None:
    """h (3, 3) and shift (3,) take (column, row, 1) z to the colour camera's (u, v, 1) z."""
    height, width = out_m.shape
    for row in range(depth_m.shape[0]):
        for column in range(depth_m.shape[1]):
            own_z = depth_m[row, column]
            z = (h[2, 0] * column + h[2, 1] * row + h[2, 2]) * own_z + shift[2]
            if own_z <= 0 or z < _NEAREST_M:
                continue
            u = ((h[0, 0] * column + h[0, 1] * row + h[0, 2]) * own_z + shift[0]) / z
            v = ((h[1, 0] * column + h[1, 1] * row + h[1, 2]) * own_z + shift[1]) / z
            if not (-1 < u < width and -1 < v < height):
                continue
            # Half of the reading's own pixel, through the derivatives of u and v.
            across = abs(h[0, 0] - u * h[2, 0]) * own_z / z / 2
            down = abs(h[1, 1] - v * h[2, 1]) * own_z / z / 2
            across = min(across + _OVERLAP_PX, _MAX_REACH_PX)
            down = min(down + _OVERLAP_PX, _MAX_REACH_PX)
            left, right = max(math.ceil(u - across), 0), min(math.floor(u + across) + 1, width)
            for y in range(max(math.ceil(v - down), 0), min(math.floor(v + down) + 1, height)):
                for x in range(left, right):
                    out_m[y, x] = min(out_m[y, x], np.float32(z))
