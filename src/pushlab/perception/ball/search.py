"""Blobs of the marker's colour anywhere in the picture: the places worth a closer look."""

from __future__ import annotations

import math
from heapq import nlargest
from typing import NamedTuple

import cv2
import numpy as np

from pushlab.data import Frame
from pushlab.perception.ball.color import Hsv, color_mask
from pushlab.perception.ball.depth import in_front_mask, near_depth_m, shares_behind

_SEARCH_FOCAL_PX = 262  # the picture is shrunk to about this
_USUAL_RADIUS_M = 0.015  # until the marker's is known
# Lenient bounds on a blob, since the closer look decides. Tighter ones lose a half-hidden ball.
_FAR_TOO_SMALL_M, _FAR_TOO_LARGE_M = 0.003, 0.12
_LARGEST_RADIUS_RAD = 0.25
_LEAST_ROUNDNESS = 0.25  # the share of its enclosing circle that it fills
_LEAST_CLEAR = 0.1  # the share of its surroundings that lie behind it on both sides
_LEAST_RADII, _MOST_RADII = 0.6, 3  # a blob in this range, in the marker's radii, is tried first
_MOST_SLOPE = 0.2  # of the surface round a flat marker
_MOST_SEEDS, _MOST_BLOBS = 4, 100  # bound the time on a picture full of the marker's colour
_INSCRIBED_SHARE = 0.85  # a ragged blob's enclosing circle is too large, so this is tried too
_MOST_GROWTH = 1.4  # over the expected radius; a blob any larger has merged with something
_CENTER_BEHIND_RADII = 0.55  # about how far a ball's centre is behind the depth read on it


class Seed(NamedTuple):
    """Where a ball may be, and how large it would look."""

    direction: np.ndarray
    angular_radii: tuple[float, ...]
    may_be_flat: bool = False


def find_seeds(
    frame: Frame, low: Hsv, high: Hsv, radius_m: float | None, flat_too: bool
) -> list[Seed]:
    """The likeliest first: round, of the marker's size, and clear of what is behind them.

    With flat_too, the only blob of its colour need not stand clear if it faces the camera.
    """
    height, width = frame.depth_m.shape
    step = max(round(frame.camera.fx / _SEARCH_FOCAL_PX), 1)
    whole = frame.color_bgr[: height - height % step, : width - width % step]
    small = cv2.resize(whole, (width // step, height // step), interpolation=cv2.INTER_NEAREST)
    mask = color_mask(small, low, high)
    # In front of its own colour the ball is no blob at all, but for its depth.
    in_front = in_front_mask(
        mask, frame.depth_m, step, frame.camera.fx, radius_m or _USUAL_RADIUS_M
    )
    in_front = cv2.morphologyEx(in_front, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    blobs = _outlines(mask)
    alone = flat_too and len(blobs) == 1
    # An orange ball at a cardboard box shares its hue, but is more vivid.
    vivid = color_mask(small, (low[0], (low[1] + high[1]) // 2, low[2]), high)
    outlines = (*blobs, *_outlines(in_front), *_outlines(vivid))
    scored = filter(None, (_scored_seed(frame, each, step, radius_m, alone) for each in outlines))
    return [seed for _, seed in nlargest(_MOST_SEEDS, scored, key=lambda each: each[0])]


def _outlines(mask: np.ndarray) -> list[np.ndarray]:
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    return nlargest(_MOST_BLOBS, (each for each in outlines if len(each) >= 4), key=len)


def _scored_seed(
    frame: Frame, outline: np.ndarray, step: int, radius_m: float | None, alone: bool
) -> tuple[float, Seed] | None:
    camera, ((u, v), reach_px) = frame.camera, cv2.minEnclosingCircle(outline)
    roundness = cv2.contourArea(outline) / (math.pi * reach_px**2)
    u, v, reach_px = u * step, v * step, (reach_px + 0.5) * step
    if roundness < _LEAST_ROUNDNESS or reach_px > _LARGEST_RADIUS_RAD * camera.fx:
        return None
    ray = (u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, 1.0
    slant, depth_m = math.hypot(*ray), near_depth_m(frame.depth_m, u, v, reach_px)
    angular_radius = reach_px / camera.fx / slant**2
    size_m, score, radii = (
        angular_radius * depth_m * slant,
        roundness,
        (_INSCRIBED_SHARE * angular_radius, angular_radius),
    )
    flat = alone and _faces_camera(frame, u, v, reach_px)
    if depth_m:
        center_m = depth_m + _CENTER_BEHIND_RADII * size_m
        _, clear = shares_behind(frame.depth_m, u, v, reach_px, center_m, size_m)
        if (clear < _LEAST_CLEAR and not flat) or not _FAR_TOO_SMALL_M < size_m < _FAR_TOO_LARGE_M:
            return None
        score += clear
    if radius_m and _LEAST_RADII * radius_m < size_m < _MOST_RADII * radius_m:
        expected = radius_m / (depth_m * slant + radius_m)
        score, radii = score + 1, (expected, min(angular_radius, _MOST_GROWTH * expected))
    return score, Seed(np.array(ray) / slant, radii, flat)


def _faces_camera(frame: Frame, u: float, v: float, radius_px: float) -> bool:
    """On a slant, a round blob is no disc but a small ball that reads as its background."""
    reach_px = 2 * radius_px
    around = ((reach_px, 0), (-reach_px, 0), (0, reach_px), (0, -reach_px))
    depths_m = [near_depth_m(frame.depth_m, u + du, v + dv, radius_px) for du, dv in around]
    width_m = 2 * reach_px * min(depths_m) / frame.camera.fx
    return max(depths_m) - min(depths_m) < _MOST_SLOPE * width_m
