"""Finding the boxes that stand on a table, with no first pose."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.geometry import table_from_source
from pushlab.perception.box.drawing import corner_pixels
from pushlab.perception.box.evidence import Evidence
from pushlab.perception.box.fit import SLIP_SLACK_PX, Box, Fit, Fitter, depth_noise_m, slack
from pushlab.perception.box.guesses import Block, find_blocks
from pushlab.perception.box.patches import find_patches
from pushlab.perception.box.slip import Expected
from pushlab.perception.table import Surface
from pushlab.perception.view import View
from pushlab.sizes import Size

# To be measured, a box must be at least so much in view with at most so much doubt (px) on a side.
MEASURABLE = ((0.75, 4.0), (0.45, 1.4))
MIN_SIDE_M, MIN_HEIGHT_M = 0.012, 0.008  # of a box whose size is not given
FLAT_M = 0.016  # lower things, such as notebooks, are listed after the boxes
MAX_BULGE = 0.075  # cartons and real cameras give well under this, and cans well over
SAME_PLACE_M = 0.006

_NO_SLIP = Expected(0j, SLIP_SLACK_PX, 0j)
_FREE_SIZE = slack(0.02, 0.2, 0.02)
_FIXED_SIZE = slack(0.02, 0.2, 1e-6)
_ROUGH_SIZE = slack(0.02, 0.2, 0.003)


class Candidate(NamedTuple):
    """A box standing on the table, with its z axis up."""

    box: Box
    table: Surface  # the part round the box
    evidence: Evidence
    slip_px: complex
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

    def measures(self, size_m: Size) -> bool:
        """Whether it is of this size, as nearly as one frame of a real camera can tell."""
        pairs = zip(sorted(self.size_m), sorted(size_m))
        return all(abs(seen_m - side_m) < 0.005 + 0.025 * side_m for seen_m, side_m in pairs)

    def stands_at(self, other: Candidate) -> bool:
        return math.dist(self.camera_from_box[:3, 3], other.camera_from_box[:3, 3]) < SAME_PLACE_M

    def __str__(self) -> str:
        length, width, height = self.size_m
        sides = f"{max(length, width):.3f} x {min(length, width):.3f} x {height:.3f}"
        x, _, z = self.camera_from_box[:3, 3]
        return f"{sides} m box, {z:.2f} m ahead and {abs(x):.2f} m {'left' if x < 0 else 'right'}"


def find_boxes(view: View, table: Surface, size_m: Size | None) -> list[Candidate]:
    """Return the boxes on the table, frontmost first; given a size, only those about that size."""
    table_from_camera = table_from_source(table.plane)
    camera_from_table = np.linalg.inv(table_from_camera)
    found: list[Candidate] = []
    for block in find_blocks(
        find_patches(view, table_from_camera, depth_noise_m(0.8, table.noise_m))
    ):
        center, radius_m = block.ball(camera_from_table)
        under = table.around(view, center, radius_m)
        if under:
            floor_m = (table.plane - under.plane) @ (*center, 1.0)
            search = _Search(view, under, camera_from_table, floor_m)
            found += search.measure(block) if size_m is None else search.match(block, size_m)
    return sorted(_distinct(found), key=lambda each: (_is_unlikely(each, size_m), each.distance_m))


def _is_unlikely(candidate: Candidate, size_m: Size | None) -> bool:
    return not candidate.measures(size_m) if size_m else candidate.size_m[2] < FLAT_M


class _Search(NamedTuple):
    view: View
    table: Surface  # round the block
    camera_from_table: np.ndarray  # of the whole table
    floor_m: float  # the height of the one over the other

    def measure(self, block: Block) -> list[Candidate]:
        """The block as a box of any size, if it is one."""
        fit = self._fit(block.as_seen(self.camera_from_table, self.floor_m), _FREE_SIZE, _FREE_SIZE)
        if not fit or (block.joined and fit.evidence.see_through > 0.02):
            return []
        large = (2 * fit.box.half_m > (MIN_SIDE_M, MIN_SIDE_M, MIN_HEIGHT_M)).all()
        flat = large and self._fitter(fit.box).bulge(fit.box) < MAX_BULGE
        return [self._candidate(fit)] if flat else []

    def match(self, block: Block, size_m: Size) -> list[Candidate]:
        """The boxes of about this size that the block is a part of."""
        found = []
        for guess in block.with_size(size_m, self.camera_from_table, self.floor_m):
            fit = self._fit(guess, _FIXED_SIZE, _ROUGH_SIZE)
            if fit and (np.abs(fit.box.half_m - guess.half_m) < 0.003 + 0.06 * guess.half_m).all():
                found.append(self._candidate(fit))
        return found

    def _fit(self, box: Box, first_slack: list[float], then_slack: list[float]) -> Fit | None:
        fitter = self._fitter(box)
        if fitter.see_through(box) > 0.3:
            return None
        box = fitter.approach(box, first_slack, 0.015, self.table)
        box = fitter.approach(box, then_slack, 0.008, self.table)
        for _ in range(2):
            fit = fitter.settle(box, then_slack, None, _NO_SLIP, self.table)
            box = fit.box
            if not fit.evidence.is_box:
                return None
        return fit

    def _fitter(self, box: Box) -> Fitter:
        return Fitter(self.view, self.table.noise_m, max(box.camera_from_box.item(2, 3), 0.1))

    def _candidate(self, fit: Fit) -> Candidate:
        pose, half_m = box = fit.box
        eye_m = -pose[:3, 3] @ pose[:3, :2]
        distance_m = float(np.linalg.norm(np.maximum(np.abs(eye_m) - half_m[:2], 0.0)))
        doubt_px = self._fitter(box).size_doubt_px(box, self.table)
        measured = any(fit.evidence.seen > seen and doubt_px < most for seen, most in MEASURABLE)
        pixels = corner_pixels(self.view.lens, pose, 2 * half_m)
        cut_off = bool((pixels < 4).any() or (pixels + 5 > self.view.depth_m.shape[::-1]).any())
        slip_px = complex(*fit.step[9:])
        return Candidate(box, self.table, fit.evidence, slip_px, distance_m, measured, cut_off)


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    """Of boxes that fill the same space, keep the best; or none, if it has a close rival."""
    kept = []
    candidates = sorted(candidates, key=lambda each: -each.evidence.merit)
    while candidates:
        best, *others = candidates
        rivals = [each for each in others if overlap(best.box, each.box)]
        candidates = [each for each in others if not overlap(best.box, each.box)]
        if not any(_contests(rival, best) for rival in rivals):
            kept.append(best)
    return kept


def _contests(rival: Candidate, best: Candidate) -> bool:
    return not rival.stands_at(best) and rival.evidence.merit > 0.97 * best.evidence.merit


def overlap(one: Box, other: Box) -> bool:
    """Whether the middle of either box lies within the other."""
    return _inside(one, other) or _inside(other, one)


def _inside(one: Box, other: Box) -> bool:
    apart_m = one.camera_from_box[:3, 3] - other.camera_from_box[:3, 3]
    return bool((np.abs(apart_m @ other.camera_from_box[:3, :3]) < other.half_m).all())
