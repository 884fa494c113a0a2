"""Finding the boxes that stand on a table, with no first pose."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.geometry import table_from_source
from pushlab.perception.box.color_offset import OffsetPrior
from pushlab.perception.box.drawing import corner_pixels
from pushlab.perception.box.evidence import Evidence
from pushlab.perception.box.fit import (
    COLOR_OFFSET_STD_PX,
    FIXED_HALF_STD_M,
    Box,
    Fit,
    Fitter,
    depth_noise_m,
    prior_stds,
)
from pushlab.perception.box.guesses import Block, find_blocks
from pushlab.perception.box.layout import OFFSET_DOWN, OFFSET_RIGHT
from pushlab.perception.box.patches import find_patches
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.table import Surface
from pushlab.shapes.cuboid import Cuboid
from pushlab.sizes import Size

# To be measured, a box needs one of these: a least visible share, and a most standard deviation of
# a half side in pixels. The more of it is hidden, the more surely its ends must show.
MEASURABLE = ((0.75, 4.0), (0.45, 1.4))
MIN_SIDE_M, MIN_HEIGHT_M = 0.012, 0.008  # of a box whose size is not given
FLAT_M = 0.016  # lower things, such as notebooks, are listed after the boxes
MAX_BULGE = 0.075  # cartons and real cameras give well under this, and cans well over
SAME_PLACE_M = 0.006  # two fits whose centres are this close are one box
CONTESTING_SCORE = 0.97  # a fit elsewhere with this share of the best score makes both ambiguous
BORDER_PX = 4  # a box with a corner this near the image's border may go on beyond it
TYPICAL_DISTANCE_M = 0.8  # sets the depth noise for the patches, before any box is known
MIN_NOISE_DISTANCE_M = 0.1  # keeps a pixel's size positive for a guess beside the camera

# How far a fitted half side may be from a given one, for the box to be listed at all.
LOOSE_HALF_M, LOOSE_HALF_SHARE = 0.003, 0.06

MAX_GUESS_SEE_THROUGH = 0.3  # a worse guess is not worth the time of a fit
MAX_JOINED_SEE_THROUGH = 0.02  # any more, and the gap in a joined block is between two boxes
FIRST_SEARCH_M, SECOND_SEARCH_M = 0.015, 0.008  # how far off a guess may be, and then its fit
FINE_FITS = 2  # the second measures from where the first has put the box

# Priors on a guess's error. A given size is fixed at first, so that the box moves into place
# instead of stretching, and is then let go by a few millimetres.
GUESS_STD_M, GUESS_STD_RAD, GIVEN_HALF_STD_M = 0.02, 0.2, 0.003
_FREE_SIZE_STDS = prior_stds(GUESS_STD_M, GUESS_STD_RAD, GUESS_STD_M)
_FIXED_SIZE_STDS = prior_stds(GUESS_STD_M, GUESS_STD_RAD, FIXED_HALF_STD_M)
_ROUGH_SIZE_STDS = prior_stds(GUESS_STD_M, GUESS_STD_RAD, GIVEN_HALF_STD_M)
_NO_OFFSET = OffsetPrior(0j, COLOR_OFFSET_STD_PX, 0j)


class BoxCandidate(NamedTuple):
    """A box standing on the table, with its z axis up."""

    box: Box
    table: Surface  # the part round the box
    evidence: Evidence
    color_offset_px: complex
    distance_m: float  # along the table, from below the camera to the nearest point of the box
    measured: bool  # False if a side's end is hidden, so that its length is a guess
    cut_off: bool  # by the image's border

    @property
    def camera_from_box(self) -> np.ndarray:
        return self.box.camera_from_box

    @property
    def size_m(self) -> Size:
        length, width, height = (2 * self.box.half_m).tolist()
        return length, width, height

    def has_size(self, size_m: Size) -> bool:
        """Whether it is of this size, as nearly as one frame of a real camera can tell."""
        return Cuboid(size_m).matches(Cuboid(self.size_m))

    def is_at(self, other: BoxCandidate) -> bool:
        return math.dist(self.camera_from_box[:3, 3], other.camera_from_box[:3, 3]) < SAME_PLACE_M

    def __str__(self) -> str:
        length, width, height = self.size_m
        sides = f"{max(length, width):.3f} x {min(length, width):.3f} x {height:.3f}"
        x, _, z = self.camera_from_box[:3, 3]
        return f"{sides} m box, {z:.2f} m ahead and {abs(x):.2f} m {'left' if x < 0 else 'right'}"


def find_boxes(arrays: FrameArrays, table: Surface, size_m: Size | None) -> list[BoxCandidate]:
    """Return the boxes on the table, frontmost first; given a size, only those about that size."""
    table_from_camera = table_from_source(table.plane)
    camera_from_table = np.linalg.inv(table_from_camera)
    found: list[BoxCandidate] = []
    noise_m = depth_noise_m(TYPICAL_DISTANCE_M, table.noise_m)
    for block in find_blocks(find_patches(arrays, table_from_camera, noise_m)):
        center, radius_m = block.bounding_sphere(camera_from_table)
        under = table.around(arrays, center, radius_m)
        if under:
            floor_m = (table.plane - under.plane) @ (*center, 1.0)
            fitter = _BlockFitter(arrays, under, camera_from_table, floor_m)
            found += fitter.measure(block) if size_m is None else fitter.match(block, size_m)
    return sorted(_distinct(found), key=lambda each: (_is_unlikely(each, size_m), each.distance_m))


def _is_unlikely(candidate: BoxCandidate, size_m: Size | None) -> bool:
    return not candidate.has_size(size_m) if size_m else candidate.size_m[2] < FLAT_M


class _BlockFitter(NamedTuple):
    """Fits boxes to one block."""

    arrays: FrameArrays
    table: Surface  # round the block
    camera_from_table: np.ndarray  # of the whole table
    floor_m: float  # the height of the table round the block, over the whole table's plane

    def measure(self, block: Block) -> list[BoxCandidate]:
        """The block as a box of any size, if it is one."""
        guess = block.as_seen(self.camera_from_table, self.floor_m)
        fit = self._fit(guess, _FREE_SIZE_STDS, _FREE_SIZE_STDS)
        if not fit or (block.joined and fit.evidence.see_through > MAX_JOINED_SEE_THROUGH):
            return []
        large = (2 * fit.box.half_m > (MIN_SIDE_M, MIN_SIDE_M, MIN_HEIGHT_M)).all()
        flat = large and self._fitter(fit.box).bulge(fit.box) < MAX_BULGE
        return [self._candidate(fit)] if flat else []

    def match(self, block: Block, size_m: Size) -> list[BoxCandidate]:
        """The boxes of about this size that the block is a part of."""
        found = []
        for guess in block.with_size(size_m, self.camera_from_table, self.floor_m):
            fit = self._fit(guess, _FIXED_SIZE_STDS, _ROUGH_SIZE_STDS)
            allowed_m = LOOSE_HALF_M + LOOSE_HALF_SHARE * guess.half_m
            if fit and (np.abs(fit.box.half_m - guess.half_m) < allowed_m).all():
                found.append(self._candidate(fit))
        return found

    def _fit(self, box: Box, first_stds: list[float], then_stds: list[float]) -> Fit | None:
        fitter = self._fitter(box)
        if fitter.see_through(box) > MAX_GUESS_SEE_THROUGH:
            return None
        box = fitter.coarse(box, first_stds, FIRST_SEARCH_M, self.table)
        box = fitter.coarse(box, then_stds, SECOND_SEARCH_M, self.table)
        for _ in range(FINE_FITS):
            fit = fitter.fine(box, then_stds, None, _NO_OFFSET, self.table)
            box = fit.box
            if not fit.evidence.is_enough_to_find:
                return None
        return fit

    def _fitter(self, box: Box) -> Fitter:
        distance_m = max(box.camera_from_box.item(2, 3), MIN_NOISE_DISTANCE_M)
        return Fitter(self.arrays, self.table.noise_m, distance_m)

    def _candidate(self, fit: Fit) -> BoxCandidate:
        camera_from_box, half_m = box = fit.box
        camera_in_box_m = -camera_from_box[:3, 3] @ camera_from_box[:3, :2]
        distance_m = float(np.linalg.norm(np.maximum(np.abs(camera_in_box_m) - half_m[:2], 0.0)))
        std_px, visible = self._fitter(box).size_std_px(box, self.table), fit.evidence.visible_share
        measured = any(visible > least and std_px < most_px for least, most_px in MEASURABLE)
        pixels = corner_pixels(self.arrays.intrinsics, camera_from_box, 2 * half_m)
        width_height = self.arrays.depth_m.shape[::-1]
        cut_off = bool(
            (pixels < BORDER_PX).any() or (pixels + (BORDER_PX + 1) > width_height).any()
        )
        offset_px = complex(fit.step[OFFSET_RIGHT], fit.step[OFFSET_DOWN])
        return BoxCandidate(box, self.table, fit.evidence, offset_px, distance_m, measured, cut_off)


def _distinct(candidates: list[BoxCandidate]) -> list[BoxCandidate]:
    """Of boxes that fill the same space, keep the best; or none, if it has a close rival."""
    kept = []
    candidates = sorted(candidates, key=lambda each: -each.evidence.score)
    while candidates:
        best, *others = candidates
        rivals = [each for each in others if overlap(best.box, each.box)]
        candidates = [each for each in others if not overlap(best.box, each.box)]
        if not any(_contests(rival, best) for rival in rivals):
            kept.append(best)
    return kept


def _contests(rival: BoxCandidate, best: BoxCandidate) -> bool:
    return not rival.is_at(best) and rival.evidence.score > CONTESTING_SCORE * best.evidence.score


def overlap(one: Box, other: Box) -> bool:
    """Whether the middle of either box lies within the other."""
    return _inside(one, other) or _inside(other, one)


def _inside(one: Box, other: Box) -> bool:
    apart_m = one.camera_from_box[:3, 3] - other.camera_from_box[:3, 3]
    return bool((np.abs(apart_m @ other.camera_from_box[:3, :3]) < other.half_m).all())
