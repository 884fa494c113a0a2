"""Blobs of the marker's colour anywhere in the picture: the places worth a closer look."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from pushlab.data import Frame
from pushlab.perception.marker_color import Hsv, color_mask

MEASURABLE_RADIUS_M = (0.003, 0.04)

_SEARCH_WIDTH_PX = 320
_SMALLEST_RADIUS_PX = 2.0
_MOST_SEEDS = 6
_MOST_BLOBS = 200


class Seed(NamedTuple):
    """Where a ball may be, and how large it would look."""

    direction: np.ndarray
    angular_radii: tuple[float, ...]


def find_seeds(frame: Frame, low: Hsv, high: Hsv, radius_m: float | None) -> list[Seed]:
    """The likeliest first: round, and of the marker's size."""
    height, width = frame.depth_m.shape
    step = max(1, min(round(frame.camera.fx / 262), width // (_SEARCH_WIDTH_PX // 2)))
    small = cv2.resize(
        frame.color_bgr, (width // step, height // step), interpolation=cv2.INTER_NEAREST
    )
    outlines, _ = cv2.findContours(
        color_mask(small, low, high), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    scale = np.array([width / small.shape[1], height / small.shape[0]], np.float32)
    longest = sorted(outlines, key=len, reverse=True)[:_MOST_BLOBS]
    rated = [
        _rate(frame, each.astype(np.float32) * scale, step, radius_m)
        for each in longest
        if len(each) >= 4
    ]
    likeliest = sorted((each for each in rated if each), key=lambda each: -each[0])
    return [seed for _, seed in likeliest[:_MOST_SEEDS]]


def _rate(
    frame: Frame, outline: np.ndarray, step: int, radius_m: float | None
) -> tuple[float, Seed] | None:
    camera, ((u, v), reach_px) = frame.camera, cv2.minEnclosingCircle(outline)
    roundness = cv2.contourArea(outline) / (math.pi * reach_px**2)
    reach_px += step / 2
    if reach_px < _SMALLEST_RADIUS_PX or reach_px > camera.fx / 4:
        return None
    direction = np.array([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, 1.0])
    slant = math.hypot(*direction)
    seen, depth_m = reach_px / camera.fx / slant**2, _near_depth_m(frame.depth_m, u, v, reach_px)
    if not depth_m:
        return 0.5 * roundness, Seed(direction / slant, (0.85 * seen, seen))
    size_m = seen * depth_m * slant
    if radius_m and 0.6 * radius_m < size_m < 3 * radius_m:
        misfit = abs(math.log(size_m / radius_m))
        expected = radius_m / (depth_m * slant + radius_m)
        return 1 + roundness - misfit, Seed(
            direction / slant, (expected, min(seen, 1.4 * expected))
        )
    if MEASURABLE_RADIUS_M[0] < size_m < 1.2 * MEASURABLE_RADIUS_M[1]:
        return roundness, Seed(direction / slant, (0.85 * seen, seen))
    return None


def _near_depth_m(depth_m: np.ndarray, u: float, v: float, reach_px: float) -> float:
    half, column, row = math.ceil(0.6 * reach_px), round(u), round(v)
    window = depth_m[max(row - half, 0) : row + half + 1, max(column - half, 0) : column + half + 1]
    valid = np.sort(window[window > 0])
    return float(valid[len(valid) // 4]) if len(valid) else 0.0
