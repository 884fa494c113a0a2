"""A small virtual camera aimed at the marker.

Away from the optical axis a ball's image is an ellipse, and not centred on the ball. In this view
it is a circle, and of much the same size whatever the real camera, so the work is constant.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from pushlab.data import Camera
from pushlab.perception.ball.depth import depth_to_range

_LARGEST_RADIUS_PX = 10.0  # a larger ball is shrunk to this, which bounds the work
_WIDTH_IN_RADII = 2.6  # each way from the middle: the ball, and room to search for it
_MARGIN_PX = 5  # so that the rays across a small ball's outline stay inside the patch


class CloseUp:
    """Looks along `direction` at a ball of about `angular_radius`, its half-angle's tangent."""

    def __init__(self, camera: Camera, direction: np.ndarray, angular_radius: float) -> None:
        self.focal_px = min(camera.fx, _LARGEST_RADIUS_PX / angular_radius)
        self._half_px = math.ceil(_WIDTH_IN_RADII * angular_radius * self.focal_px) + _MARGIN_PX
        self._direction, self._camera_from_close_up = direction, _aimed(direction)
        self._intrinsics = np.array(
            [[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1.0]]
        )
        step, corner = 1 / self.focal_px, -self._half_px / self.focal_px
        self._ray_from_pixel = np.array([[step, 0, corner], [0, step, corner], [0, 0, 1.0]])

    def color_bgr(self, image: np.ndarray) -> np.ndarray:
        return self._cut(image, self._camera_from_close_up, cv2.INTER_LINEAR)

    def range_m(self, depth_m: np.ndarray, turned: np.ndarray) -> np.ndarray:
        """Distances along the rays, after following a ball whose direction changed by `turned`."""
        camera_from_close_up = _aimed(self._direction + turned)
        patch = self._cut(depth_m, camera_from_close_up, cv2.INTER_NEAREST)
        depth_to_range(patch, camera_from_close_up[2], self.focal_px)
        return patch

    def direction(self, u: float, v: float) -> np.ndarray:
        """The unit vector through a pixel of the view, in the real camera's frame."""
        ray = self._camera_from_close_up @ (u - self._half_px, v - self._half_px, self.focal_px)
        return ray / math.hypot(*ray)

    def _cut(
        self, image: np.ndarray, camera_from_close_up: np.ndarray, sampling: int
    ) -> np.ndarray:
        homography = self._intrinsics @ camera_from_close_up @ self._ray_from_pixel
        size = (2 * self._half_px + 1,) * 2
        return cv2.warpPerspective(image, homography, size, flags=sampling | cv2.WARP_INVERSE_MAP)


def _aimed(direction: np.ndarray) -> np.ndarray:
    """The smallest rotation that takes z to a direction."""
    x, y, z = (direction / math.hypot(*direction)).tolist()
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]])
