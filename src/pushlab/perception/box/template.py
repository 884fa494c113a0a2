"""Finding the box in a colour image by how its print looked in the last one.

At speed the colour offset is so uncertain that a straight edge in the background can pass for the
outline. Print cannot be mistaken so, but would drift, so it only says where to look for the edges.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from pushlab.perception.box.color_offset import OffsetPrior
from pushlab.perception.box.fit import Box, ColorInstant, Fitter
from pushlab.perception.frame_arrays import FrameArrays

RADIUS_SHARE = 0.7  # of the middle half side, so that the template holds little but the box
RADIUS_SAMPLES = 12  # whatever its size in pixels
MAX_SEARCH_RAD = 0.06  # two frames' travel at some 50 degrees a second
MATCH_STD_RAD = 0.012  # any less, and the edges cannot mend an error in the last frame's offset
MIN_CORRELATION = 0.9  # with less, the print is partly hidden, or there is none
RIVAL_MARGIN = 0.05  # a place that correlates within this of the best is as likely,
MAX_RIVAL_SAMPLES = 4  # and must be nearer to it than this: a plain edge matches all along


class Template(NamedTuple):
    """A colour image, and where it shows the box. Places in it are right + down * 1j pixels."""

    color_bgr: np.ndarray
    camera_from_box: np.ndarray  # at the depth stamp
    color_instant: ColorInstant | None
    offset_px: complex

    def narrowed(
        self, offset: OffsetPrior, fitter: Fitter, box: Box, instant: ColorInstant | None
    ) -> OffsetPrior:
        """The prior for a new frame, moved to where the print is found, if that is clear."""
        arrays, radius_px = fitter.arrays, RADIUS_SHARE * sorted(box.half_m)[1] / fitter.m_per_px
        stride_px = max(round(radius_px / RADIUS_SAMPLES), 1)
        search_px = min(offset.search_std_px, MAX_SEARCH_RAD * arrays.fx)
        reach = MAX_RIVAL_SAMPLES + math.ceil(search_px / stride_px)
        last_px = _center_px(arrays, self.camera_from_box, self.color_instant) + self.offset_px
        expected_px = _center_px(arrays, box.camera_from_box, instant) + offset.mean_px
        shift = _clear_match(
            _square(arrays.color_bgr, expected_px, RADIUS_SAMPLES + reach, stride_px),
            _square(self.color_bgr, last_px, RADIUS_SAMPLES, stride_px),
        )
        if shift is None:
            return offset
        mean_px = offset.mean_px + stride_px * shift
        return offset._replace(mean_px=mean_px, max_search_std_px=MATCH_STD_RAD * arrays.fx)


def _center_px(
    arrays: FrameArrays, at_depth_stamp: np.ndarray, instant: ColorInstant | None
) -> complex:
    """Where the box's centre is at the colour's instant, before the colour offset."""
    fx, fy, cx, cy = arrays.intrinsics
    x, y, z = (instant.camera_from_box(at_depth_stamp) if instant else at_depth_stamp)[:3, 3]
    return complex(fx * x / z + cx, fy * y / z + cy)


def _clear_match(image: np.ndarray, template: np.ndarray) -> complex | None:
    """How far from a square image's middle the template lies, by normalised cross-correlation."""
    correlations = cv2.matchTemplate(image, template, cv2.TM_CCOEFF_NORMED)
    _, best, _, (column, row) = cv2.minMaxLoc(correlations)
    rivals = np.argwhere(correlations >= best - RIVAL_MARGIN)
    if best < MIN_CORRELATION or np.abs(rivals - (row, column)).max() >= MAX_RIVAL_SAMPLES:
        return None
    middle = len(correlations) // 2
    return complex(column - middle, row - middle)


def _square(color_bgr: np.ndarray, center_px: complex, radius: int, stride_px: int) -> np.ndarray:
    """Grey levels, at `radius` samples to each side of a place."""
    side = 2 * radius + 1
    pixels = cv2.getRectSubPix(color_bgr, (side * stride_px,) * 2, (center_px.real, center_px.imag))
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    return cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)
