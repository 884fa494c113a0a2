"""From a rough guess at a box on the table to a fitted candidate."""

from __future__ import annotations

import itertools
from typing import List, NamedTuple, Tuple

import cv2
import numpy as np

from pushlab.perception.box import layout
from pushlab.perception.box.candidate import BoxCandidate
from pushlab.perception.box.color_offset import OffsetPrior
from pushlab.perception.box.drawing import corner_pixels
from pushlab.perception.box.erosion import Erosion
from pushlab.perception.box.fit import (
    COLOR_OFFSET_STD_PX,
    FIXED_HALF_STD_M,
    Box,
    Fit,
    Fitter,
    prior_stds,
)
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.table import Surface

# To be measured, a box needs one of these: a least visible share, and a most standard deviation of
# a half side in pixels. The more of it is hidden, the more surely its ends must show.
MEASURABLE = ((0.75, 4.0), (0.45, 1.4))
MAX_BULGE = 0.075  # cartons and real cameras give well under this, and cans well over
BORDER_PX = 4  # a box with a corner this near the image's border may go on beyond it
MIN_NOISE_DISTANCE_M = 0.1  # keeps a pixel's size positive for a guess beside the camera

MAX_GUESS_SEE_THROUGH = 0.3  # a worse guess is not worth the time of a fit
FIRST_SEARCH_M, SECOND_SEARCH_M = 0.015, 0.008  # how far off a guess may be, and then its fit
FINE_FITS = 2  # the second measures from where the first has put the box
FACE_TRIALS_PX = (-4, 4)  # other places for an eroded face, just beyond the fine fit's reach

# Priors on a guess's error, at first and then. A known size is fixed at first, so that the box
# moves into place instead of stretching, and is then let go by a few millimetres.
GUESS_STD_M, GUESS_STD_RAD, GIVEN_HALF_STD_M = 0.02, 0.2, 0.003
_FREE, _FIXED, _ROUGH = (
    prior_stds(GUESS_STD_M, GUESS_STD_RAD, half_m)
    for half_m in (GUESS_STD_M, FIXED_HALF_STD_M, GIVEN_HALF_STD_M)
)
Priors = Tuple[List[float], List[float]]
ANY_SIZE, KNOWN_SIZE, ROUGH_SIZE = (_FREE, _FREE), (_FIXED, _ROUGH), (_ROUGH, _ROUGH)
_NO_OFFSET = OffsetPrior(0j, COLOR_OFFSET_STD_PX, 0j)


class CandidateFitter(NamedTuple):
    """Fits boxes at one place of one frame."""

    arrays: FrameArrays
    table: Surface  # round that place
    erosion: Erosion

    def is_worth_fitting(self, box: Box) -> bool:
        return self._fitter(box).see_through(box) <= MAX_GUESS_SEE_THROUGH

    def with_erosion_of(self, box: Box) -> CandidateFitter:
        return self._replace(erosion=self._fitter(box).erosion(box))

    def fit(self, box: Box, priors: Priors) -> BoxCandidate | None:
        fitter, (first_stds, stds) = self._fitter(box), priors
        box = fitter.coarse(box, first_stds, FIRST_SEARCH_M, self.table)
        box = fitter.coarse(box, stds, SECOND_SEARCH_M, self.table)
        fit = self._fit_fine(fitter, box, stds)
        if fit and self.erosion.widths_px.any():
            level_axes = np.abs(self.table.plane[:3] @ box.camera_from_box[:3, :3]).argsort()[:2]
            for face in itertools.product(level_axes, (-1, 1)):
                fit = self._with_best_face(fitter, fit, stds, *face)
        return self._candidate(fit) if fit else None

    def is_flat(self, box: Box) -> bool:
        return self._fitter(box).bulge(box) < MAX_BULGE

    def _with_best_face(
        self, fitter: Fitter, fit: Fit, stds: list[float], axis: int, sign: int
    ) -> Fit:
        """Erosion leaves a side's end vague, so the fit may have taken print for it. Try others."""
        fits, step = [fit], np.zeros(layout.UNKNOWNS)
        for outwards_px in FACE_TRIALS_PX:
            step[layout.HALF_SIZE + axis] = half_m = outwards_px * fitter.m_per_px / 2
            step[layout.TRANSLATION + axis] = sign * half_m
            fits.append(self._fit_fine(fitter, fit.box.after(step), stds) or fit)
        return max(fits, key=lambda each: fitter.color_support(each.box, each.color_offset_px))

    def _fit_fine(self, fitter: Fitter, box: Box, stds: list[float]) -> Fit | None:
        for _ in range(FINE_FITS):
            fit = fitter.fine(box, stds, None, _NO_OFFSET, self.table)
            box = fit.box
            if not fit.evidence.is_enough_to_find:
                return None
        return fit

    def _fitter(self, box: Box) -> Fitter:
        distance_m = max(box.camera_from_box.item(2, 3), MIN_NOISE_DISTANCE_M)
        return Fitter(self.arrays, self.table, distance_m, self.erosion)

    def _candidate(self, fit: Fit) -> BoxCandidate:
        camera_from_box, half_m = box = fit.box
        camera_in_box_m = -camera_from_box[:3, 3] @ camera_from_box[:3, :2]
        distance_m = float(np.linalg.norm(np.maximum(np.abs(camera_in_box_m) - half_m[:2], 0.0)))
        pixels = corner_pixels(self.arrays.intrinsics, camera_from_box, 2 * half_m)
        width_height = self.arrays.depth_m.shape[::-1]
        cut_off = bool(
            (pixels < BORDER_PX).any() or (pixels + (BORDER_PX + 1) > width_height).any()
        )
        visible = fit.evidence.visible_share / self._uneroded_share(pixels)
        std_px = self._fitter(box).size_std_px(box, self.table)
        measured = any(visible > least and std_px < most_px for least, most_px in MEASURABLE)
        seen = box, self.table, fit.evidence, fit.color_offset_px, self.erosion
        return BoxCandidate(*seen, distance_m, measured, cut_off)

    def _uneroded_share(self, corners_px: np.ndarray) -> float:
        """About how much of a box with these corners the camera could read if nothing hid it."""
        outline = cv2.convexHull(corners_px.astype(np.float32))
        rim_px = cv2.arcLength(outline, True) * self.erosion.widths_px.mean()
        return float(1 / (1 + rim_px / (cv2.contourArea(outline) + 1)))
