"""Drawing a tracked object on its camera's image."""

from __future__ import annotations

import cv2
import numpy as np

from pushlab.data import Camera
from pushlab.geometry import transform_points
from pushlab.perception.frame_arrays import intrinsics_of
from pushlab.perception.shape.field import Field
from pushlab.perception.shape.outline import silhouette_m
from pushlab.perception.shape.readings import MIN_DEPTH_M

_AXES_BGR = ((0, 0, 255), (0, 255, 0), (255, 0, 0))  # x red, y green and z blue, as in RViz
_WIDTH_PER_THICKNESS_PX = 1000  # lines thicken with the image, to show when it is scaled down


def draw_field(
    bgr: np.ndarray, camera: Camera, pose: np.ndarray, field: Field, color_bgr: tuple[int, int, int]
) -> None:
    """Its outline, and its axes, which show a turn that leaves the outline as it was."""
    lens, size = intrinsics_of(camera), bgr.shape[:2]
    mask = (silhouette_m(field.surface, field.voxel_m, pose, lens, size) > 0).view(np.uint8)
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    thickness = 1 + camera.width // _WIDTH_PER_THICKNESS_PX
    cv2.polylines(bgr, outlines, True, color_bgr, thickness, cv2.LINE_AA)
    origin, *ends = _pixels(camera, pose, np.eye(4, 3, -1) * field.radius_m / 2).tolist()
    for end, axis_bgr in zip(ends, _AXES_BGR):
        cv2.line(bgr, origin, end, axis_bgr, thickness, cv2.LINE_AA)


def _pixels(camera: Camera, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    in_camera = transform_points(pose, points)
    rays = in_camera[:, :2] / np.maximum(in_camera[:, 2:], MIN_DEPTH_M)
    return np.rint(rays * (camera.fx, camera.fy) + (camera.cx, camera.cy)).astype(int)
