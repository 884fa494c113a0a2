"""The object's outline in the image, and how far from it the colour image shows the object.

A camera's depth can lie several pixels from its colour. Positions are reported where the colour
shows them, as the marker's and a box's are. Each pixel is scored by whether its colour is commoner
inside the outline or outside, and the outline is slid to where it holds the highest sum.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from pushlab.jit import kernel
from pushlab.perception.frame_arrays import Intrinsics
from pushlab.perception.shape.field import Field
from pushlab.perception.shape.readings import MIN_DEPTH_M
from pushlab.perception.shape.view import View

MAX_OFFSET_RAD = 0.02  # ten of a Kinect's pixels
BINS = 16  # of each of blue, green and red
HIDDEN_M = 0.015  # a reading this much before the object hides it, and its colour says nothing
# Sliding by a pixel costs about twice the outline's width. In such pixels:
SAME_FIT_PX = 0.5  # shifts that fit within this of the best are averaged
FALSE_OFFSET_PX = 1.2  # and print or a shadow can feign this much
PERIOD_M = 0.03  # of travel between measurements
JITTER_M, MAX_TRAVEL_M = 0.0005, 0.003  # in a frame: less is rest, and at more the colour may lag


class ColorOffset(NamedTuple):
    """Right + down * 1j, in radians. It changes only in motion, or a still object would creep."""

    used: complex = 0j
    measured: complex | None = None
    travel_m: float = 0.0  # since it was measured

    def after(self, view: View, field: Field, pose: np.ndarray, travel_m: float) -> ColorOffset:
        if self.measured is None:
            first = _measured(view, field, pose, FALSE_OFFSET_PX)
            return ColorOffset(first, first)
        if travel_m < JITTER_M:
            return self
        used = self.used + (self.measured - self.used) * min(travel_m / PERIOD_M, 1.0)
        # Once the colour has been clearly elsewhere, no offset is put down to lag or illusion.
        if self.travel_m + travel_m < PERIOD_M or (travel_m > MAX_TRAVEL_M and not used):
            return ColorOffset(used, self.measured, self.travel_m + travel_m)
        return ColorOffset(used, _measured(view, field, pose, 0 if used else FALSE_OFFSET_PX))

    def applied(self, pose: np.ndarray) -> np.ndarray:
        shifted = pose.copy()
        shifted[0, 3] += self.used.real * pose[2, 3]
        shifted[1, 3] += self.used.imag * pose[2, 3]
        return shifted


def silhouette_m(
    points: np.ndarray, voxel_m: float, pose: np.ndarray, lens: Intrinsics, size: tuple[int, ...]
) -> np.ndarray:
    """An image of about the depth of a surface whose points are a voxel apart; 0 off it."""
    gap_px = int(lens[0] * voxel_m / max(pose[2, 3], MIN_DEPTH_M))
    nearness = _nearness(points, pose, lens, np.zeros(size, np.float32))
    nearness = cv2.morphologyEx(nearness, cv2.MORPH_CLOSE, np.ones((2 * gap_px + 3,) * 2, np.uint8))
    return np.divide(1, nearness, out=nearness, where=nearness > 0)


def _measured(view: View, field: Field, pose: np.ndarray, least_px: float) -> complex:
    """0 unless the outline misfits the colour image by least_px where it is."""
    lens, depth_m, bgr = view.cropped(field, pose, 1.2 * MAX_OFFSET_RAD * pose[2, 3]).arrays
    reach_px = round(MAX_OFFSET_RAD * lens[0])
    if min(depth_m.shape) <= 3 * reach_px:
        return 0j
    own_m = silhouette_m(field.seen_surface, field.voxel_m, pose, lens, depth_m.shape)
    inside = (own_m > 0) & ((depth_m == 0) | (depth_m > own_m - HIDDEN_M))
    template = inside[reach_px:-reach_px, reach_px:-reach_px].astype(np.float32)
    sums = cv2.matchTemplate(_likeness(bgr, inside, own_m == 0), template, cv2.TM_CCORR)
    misfits_px = (sums.max() - sums) / (2 * math.sqrt(template.sum() + 1))
    if misfits_px[reach_px, reach_px] < least_px:
        return 0j
    down, across = np.argwhere(misfits_px < SAME_FIT_PX).mean(0) - reach_px
    return complex(across / lens[0], down / lens[1])


@kernel
def _likeness(bgr: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """For each pixel, from 1 if its colour is found only inside, to -1 if only outside."""
    bins, counts = np.empty(inside.shape, np.int32), np.zeros((2, BINS**3))
    for v in range(inside.shape[0]):
        for u in range(inside.shape[1]):
            index = 0
            for channel in range(3):
                index = index * BINS + bgr[v, u, channel] * BINS // 256
            bins[v, u] = index
            counts[0, index] += inside[v, u]
            counts[1, index] += outside[v, u]
    own, other = counts[0] / (counts[0].sum() + 1), counts[1] / (counts[1].sum() + 1)
    scores = ((own - other) / (own + other + 1e-9)).astype(np.float32)
    return scores[bins.ravel()].reshape(bins.shape)


@kernel
def _nearness(points: np.ndarray, m: np.ndarray, lens: Intrinsics, image: np.ndarray) -> np.ndarray:
    """Write the inverse depth of the nearest point that falls on each pixel."""
    fx, fy, cx, cy = lens
    for n in range(len(points)):
        a, b, c = points[n, 0], points[n, 1], points[n, 2]
        nearness = 1 / (m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3])
        u = cx + 0.5 + fx * (m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]) * nearness
        v = cy + 0.5 + fy * (m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]) * nearness
        if 0 <= u < image.shape[1] and 0 <= v < image.shape[0]:
            image[int(v), int(u)] = max(image[int(v), int(u)], nearness)
    return image
