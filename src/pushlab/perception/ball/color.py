"""The pixels of the marker's colour, and learning that colour from a picture."""

from __future__ import annotations

from itertools import product
from typing import Any

import cv2
import numpy as np

from pushlab.colors import DARKEST, HUES, Hsv, checked_range
from pushlab.errors import PushlabError

_VIVID = 90
_HUE_REACH = 9


def color_mask(bgr: np.ndarray, low: Hsv, high: Hsv) -> np.ndarray:
    """255 where a pixel is in the range. A first hue above the last wraps through red."""
    return _hsv_mask(cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV), low, high)


def _hsv_mask(hsv: np.ndarray, low: Hsv, high: Hsv) -> np.ndarray:
    if low[0] <= high[0]:
        return cv2.inRange(hsv, np.array(low), np.array(high))
    return _hsv_mask(hsv, low, (HUES, *high[1:])) | _hsv_mask(hsv, (0, *low[1:]), high)


# Learning a colour. A wider range survives more change of light, and takes in more of the scene.
_HUE_PERCENTILES = (5, 95)  # leaves out the blob's mixed pixels
_LEARNT_SATURATION, _LEARNT_VALUE = 0.62, 0.25  # the least, as shares of the blob's median
_BLOB_SATURATION = 0.7  # the share of a chosen pixel's saturation that its blob must have
_VERY_VIVID = 160  # a second threshold, which parts a marker from a duller thing of its hue
_MIN_BLOB_RADIUS_PX = 3  # any smaller blob looks round
_MIN_RADII_PER_HEIGHT = 6  # a blob that is larger beside the picture is not a marker
_MIN_ROUNDNESS = 0.68  # the share of its enclosing circle that a blob fills; a square fills 0.64


def learn_color(bgr: np.ndarray, pixel: Any = None) -> tuple[Hsv, Hsv]:
    """The range of the blob at pixel (u, v), or else of the most vivid round blob."""
    hsv = cv2.cvtColor(bgr, cv2.COLOR_BGR2HSV)
    colors = hsv[_roundest_blob(hsv) if pixel is None else _blob_at(hsv, pixel)].astype(int)
    turn = HUES // 2 - colors[len(colors) // 2, 0]  # keeps the hues clear of the scale's ends
    first, last = np.percentile((colors[:, 0] + turn) % HUES, _HUE_PERCENTILES).astype(int) - turn
    saturation, value = np.median(colors[:, 1:], axis=0)
    darkest = min(round(_LEARNT_VALUE * value), DARKEST)
    low = (first - _HUE_REACH) % HUES, round(_LEARNT_SATURATION * saturation), darkest
    return checked_range(low, ((last + _HUE_REACH) % HUES, 255, 255))


def _near_hue(hsv: np.ndarray, hue: int, saturation: int) -> np.ndarray:
    low = (hue - _HUE_REACH) % HUES, saturation, DARKEST
    return _hsv_mask(hsv, low, ((hue + _HUE_REACH) % HUES, 255, 255))


def _blob_at(hsv: np.ndarray, pixel: Any) -> np.ndarray:
    (height, width), (u, v) = hsv.shape[:2], pixel
    if not (0 <= u < width and 0 <= v < height):
        raise PushlabError(f"pixel ({u:g}, {v:g}) is outside the {width} x {height} picture")
    top, left = max(int(v) - 2, 0), max(int(u) - 2, 0)
    around = hsv[top : int(v) + 3, left : int(u) + 3].astype(int)
    chroma = around[..., 1] * around[..., 2]  # greatest beside a highlight, not on it
    row, column = np.unravel_index(chroma.argmax(), chroma.shape)
    hue, saturation, value = around[row, column].tolist()
    if saturation < _VIVID // 2 or value < DARKEST:
        raise PushlabError(f"pixel ({u:g}, {v:g}) is grey or dark; point at a vivid marker")
    _, blobs = cv2.connectedComponents(_near_hue(hsv, hue, round(_BLOB_SATURATION * saturation)))
    return blobs == blobs[top + row, left + column]


def _roundest_blob(hsv: np.ndarray) -> np.ndarray:
    """A marker is round, vivid, and most of what there is of its hue."""
    best_score, best = 0.0, np.zeros(hsv.shape[:2], bool)
    for hue, saturation in product(range(0, HUES, _HUE_REACH), (_VIVID, _VERY_VIVID)):
        mask = _near_hue(hsv, hue, saturation)
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        everywhere = cv2.countNonZero(mask)
        for outline in outlines:
            area, (_, radius_px) = cv2.contourArea(outline), cv2.minEnclosingCircle(outline)
            plausible = _MIN_BLOB_RADIUS_PX < radius_px < len(mask) / _MIN_RADII_PER_HEIGHT
            roundness = area / (np.pi * radius_px**2) if plausible else 0.0
            if roundness > _MIN_ROUNDNESS:
                blob = cv2.fillPoly(np.zeros_like(mask), [outline], (255,)) & mask
                score = roundness**2 * cv2.mean(hsv, blob)[1] * (area / everywhere) ** 0.25
                if score > best_score:
                    best_score, best = score, blob > 0
    if not best_score:
        raise PushlabError("no vivid round blob is in the picture; hold the marker in plain view")
    return best
