"""A depth image as a scan takes it in: an image of small planes, (rows, columns, CHANNELS).

Each pixel has a point and a normal in the camera's frame, and the cosine between that and its ray,
which are zero unless the reading is the object's; the depth up to which its ray is clear; and that
up to which the rays round it are too.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.perception.frame_arrays import Intrinsics
from pushlab.perception.shape.readings import SAME_SURFACE_M, smoothed_m
from pushlab.perception.shape.view import View

Z, NORMAL, FACING, CLEAR_TO, ALL_CLEAR_TO, CHANNELS = 2, 3, 6, 7, 8, 9
VOID = 100.0  # how far a ray is clear if nothing is in the camera's range
VOID_PX = 6  # so far from any reading, a pixel looks past that range, and not at a rim
NEIGHBOR_PX = 2  # to each side


def surfels_of(view: View, own: np.ndarray) -> np.ndarray:
    """`own` marks the object's pixels."""
    lens, depth_m, _ = view.arrays
    reached = cv2.dilate((depth_m > 0).view(np.uint8), np.ones((2 * VOID_PX + 1,) * 2, np.uint8))
    return _surfels(depth_m, lens, view.above, own, reached)


@kernel
def bounds(surfels: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """(2, 3): the corners of the box in the body's frame that holds the points and the origin."""
    ends = np.zeros((2, 3))
    for v in range(surfels.shape[0]):
        for u in range(surfels.shape[1]):
            for k in range(3 if surfels[v, u, Z] else 0):
                place = 0.0
                for a in range(3):
                    place += pose[a, k] * (surfels[v, u, a] - pose[a, 3])
                ends[0, k], ends[1, k] = min(ends[0, k], place), max(ends[1, k], place)
    return ends


@kernel
def _surfels(
    depth_m: np.ndarray, lens: Intrinsics, above: np.ndarray, own: np.ndarray, reached: np.ndarray
) -> np.ndarray:
    fx, fy, cx, cy = lens
    (height, width), r = depth_m.shape, NEIGHBOR_PX
    image = np.zeros((height, width, CHANNELS), np.float32)
    for v in range(1, height - 1):
        for u in range(1, width - 1):
            image[v, u, CLEAR_TO] = depth_m[v, u] if reached[v, u] else VOID
            if own[v, u]:
                z = smoothed_m(depth_m, v, u)
                x, y = (u - cx) / fx * z, (v - cy) / fy * z
                if above[0] * x + above[1] * y + above[2] * z + above[3] > 0:
                    image[v, u, 0], image[v, u, 1], image[v, u, Z] = x, y, z
    for v in range(r, height - r):
        for u in range(r, width - r):
            across_m = min(image[v, u - r, CLEAR_TO], image[v, u + r, CLEAR_TO])
            down_m = min(image[v - r, u, CLEAR_TO], image[v + r, u, CLEAR_TO])
            image[v, u, ALL_CLEAR_TO] = min(across_m, down_m)
            if image[v, u, Z]:
                (ax, ay, az), (bx, by, bz) = (
                    _tangent(image, v, u, r, 0),
                    _tangent(image, v, u, 0, r),
                )
                normal = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
                length = math.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2) + 1e-30
                x, y, z = image[v, u, 0], image[v, u, 1], image[v, u, Z]
                along = normal[0] * x + normal[1] * y + normal[2] * z
                image[v, u, FACING] = -along / length / math.sqrt(x * x + y * y + z * z)
                for k in range(3):
                    image[v, u, NORMAL + k] = normal[k] / length
    return image


@inner_kernel
def _tangent(image: np.ndarray, v: int, u: int, dv: int, du: int) -> tuple[float, float, float]:
    """From one neighbour to the opposite one. The pixel itself stands in for a missing one."""
    z, reach_m = image[v, u, Z], NEIGHBOR_PX * SAME_SURFACE_M
    v0, u0 = (v - dv, u - du) if abs(image[v - dv, u - du, Z] - z) < reach_m else (v, u)
    v1, u1 = (v + dv, u + du) if abs(image[v + dv, u + du, Z] - z) < reach_m else (v, u)
    return (
        image[v1, u1, 0] - image[v0, u0, 0],
        image[v1, u1, 1] - image[v0, u0, 1],
        image[v1, u1, Z] - image[v0, u0, Z],
    )
