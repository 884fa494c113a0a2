"""Finding the boxes that stand on a table, with no first pose."""

from __future__ import annotations

from typing import Iterable, NamedTuple

import numpy as np

from pushlab.geometry import table_from_source
from pushlab.perception.box.candidate import CLOSE_SIDE, LOOSE_SIDE, BoxCandidate
from pushlab.perception.box.candidate_fit import (
    ANY_SIZE,
    KNOWN_SIZE,
    ROUGH_SIZE,
    CandidateFitter,
    Priors,
)
from pushlab.perception.box.erosion import Erosion
from pushlab.perception.box.fit import Box, depth_noise_m
from pushlab.perception.box.guesses import Block, find_blocks
from pushlab.perception.box.patches import find_patches
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.table import Surface
from pushlab.sizes import Size

MIN_SIDE_M, MIN_HEIGHT_M = 0.012, 0.008  # of a box whose size is not given
FLAT_M = 0.016  # lower things, such as notebooks, are listed after the boxes
CONTESTING_SCORE = 0.97  # a fit elsewhere with this share of the best score makes both ambiguous
TYPICAL_DISTANCE_M = 0.8  # sets the depth noise for the patches, before any box is known
MAX_JOINED_SEE_THROUGH = 0.02  # any more, and the gap in a joined block is between two boxes

# With a size. Where less of a box shows, the fit is ever more often a part of something else.
MIN_VISIBLE_TO_DIFFER, MIN_VISIBLE_TO_LEAD = 0.45, 0.33
SEEN_SIDE_ERROR_M = 0.022  # more than LOOSE_SIDE, as noise stretches a block


class Found(NamedTuple):
    boxes: list[BoxCandidate]  # frontmost first
    round_things: list[BoxCandidate]  # fits of no given size that were refused for their bulge


def find_boxes(
    arrays: FrameArrays, table: Surface, erosion: Erosion, size_m: Size | None, is_rough: bool
) -> Found:
    """Search the table for boxes; given a size, only for those about that size.

    A size `is_rough` until the camera has confirmed it, and then admits boxes that differ more.
    """
    table_from_camera = table_from_source(table.plane)
    camera_from_table = np.linalg.inv(table_from_camera)
    boxes: list[BoxCandidate] = []
    round_things: list[BoxCandidate] = []
    noise_m = depth_noise_m(TYPICAL_DISTANCE_M, table.noise_m)
    for block in find_blocks(find_patches(arrays, table_from_camera, noise_m)):
        center, radius_m = block.bounding_sphere(camera_from_table)
        under = table.around(arrays, center, radius_m)
        if under:
            floor_m = (table.plane - under.plane) @ (*center, 1.0)
            fitter = CandidateFitter(arrays, under, erosion)
            search = _BlockSearch(block, fitter, camera_from_table, floor_m)
            if size_m:
                boxes += search.match(size_m, is_rough)
            else:
                for each in search.measure():
                    (boxes if fitter.is_flat(each.box) else round_things).append(each)
    boxes = sorted(_distinct(boxes), key=lambda each: (_doubts(each, size_m), each.distance_m))
    return Found(boxes, round_things)


def _doubts(candidate: BoxCandidate, size_m: Size | None) -> tuple[bool, ...]:
    """Reasons why it may not be the box that is meant, the gravest first."""
    if size_m is None:
        return (candidate.size_m[2] < FLAT_M,)
    is_hidden = candidate.evidence.visible_share < MIN_VISIBLE_TO_LEAD
    return is_hidden, not candidate.is_within(CLOSE_SIDE, size_m)


class _BlockSearch(NamedTuple):
    """Fits boxes to one block."""

    block: Block
    fitter: CandidateFitter
    camera_from_table: np.ndarray  # of the whole table
    floor_m: float  # the height of the table round the block, over the whole table's plane

    def measure(self) -> list[BoxCandidate]:
        """The block as a box of any size, if one fits it."""
        return [each for each in self._fit([self._as_seen()], ANY_SIZE) if self._is_one_thing(each)]

    def match(self, size_m: Size, is_rough: bool) -> list[BoxCandidate]:
        """The boxes of about this size that the block is a part of."""
        where = self.camera_from_table, self.floor_m
        found = self._fit(self.block.with_size(size_m, *where), KNOWN_SIZE)
        if is_rough and not any(each.is_within(CLOSE_SIDE, size_m) for each in found):
            guesses = self.block.with_rough_size(size_m, SEEN_SIDE_ERROR_M, *where)
            found += self._fit(guesses, ROUGH_SIZE)
        return [each for each in found if self._is_about(each, size_m, is_rough)]

    def _as_seen(self) -> Box:
        return self.block.as_seen(self.camera_from_table, self.floor_m)

    def _fit(self, guesses: Iterable[Box], priors: Priors) -> list[BoxCandidate]:
        guesses = list(filter(self.fitter.is_worth_fitting, guesses))
        if not guesses:
            return []
        fitter = self.fitter.with_erosion_of(self._as_seen())
        return list(filter(None, (fitter.fit(guess, priors) for guess in guesses)))

    def _is_one_thing(self, found: BoxCandidate) -> bool:
        if self.block.joined and found.evidence.see_through > MAX_JOINED_SEE_THROUGH:
            return False
        return bool((2 * found.box.half_m > (MIN_SIDE_M, MIN_SIDE_M, MIN_HEIGHT_M)).all())

    def _is_about(self, found: BoxCandidate, size_m: Size, is_rough: bool) -> bool:
        """One that is not close to the size must plainly be a box."""
        if found.is_within(CLOSE_SIDE, size_m):
            return True
        is_near = found.is_within(LOOSE_SIDE, size_m) if is_rough else found.has_size(size_m)
        is_shown = found.evidence.visible_share > MIN_VISIBLE_TO_DIFFER
        return is_near and is_shown and self.fitter.is_flat(found.box)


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
