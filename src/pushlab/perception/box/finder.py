"""Finding the boxes that stand on a table, with no first pose."""

from __future__ import annotations

from typing import Iterable, NamedTuple

import numpy as np

from pushlab.geometry import table_from_source
from pushlab.perception.box.fit import Box, Evidence, Fit, Fitter, depth_noise_m
from pushlab.perception.box.guesses import Block, find_blocks
from pushlab.perception.box.patches import find_patches
from pushlab.perception.view import View

MIN_SUPPORT_PX = 120
MAX_SIZE_DOUBT_M = 0.003

_FREE_SIZE = np.repeat([0.02, 0.2, 0.02], 3)
_FIXED_SIZE = np.repeat([0.02, 0.2, 1e-6], 3)
_ROUGH_SIZE = np.repeat([0.02, 0.2, 0.003], 3)


class Candidate(NamedTuple):
    """A box standing on the table, with its z axis up."""

    box: Box
    evidence: Evidence
    distance_m: float  # along the table, from below the camera to the nearest point of the box
    measured: bool  # False if a side's end is hidden, so that its length is a guess

    @property
    def camera_from_box(self) -> np.ndarray:
        return self.box.camera_from_box

    @property
    def size_m(self) -> tuple[float, float, float]:
        length, width, height = (2 * self.box.half_m).tolist()
        return length, width, height

    def __str__(self) -> str:
        length, width, height = self.size_m
        sides = f"{max(length, width):.3f} x {min(length, width):.3f} x {height:.3f}"
        x, _, z = self.camera_from_box[:3, 3]
        return f"{sides} m box, {z:.2f} m ahead and {abs(x):.2f} m {'left' if x < 0 else 'right'}"


def find_boxes(
    view: View, plane: np.ndarray, table_noise_m: float, size_m: np.ndarray | None
) -> list[Candidate]:
    """Return the boxes on the plane, frontmost first; given a size, only those about that size."""
    table_from_camera = table_from_source(plane)
    patches = find_patches(view, table_from_camera, depth_noise_m(0.8, table_noise_m))
    search = _Search(view, plane, table_noise_m, np.linalg.inv(table_from_camera))
    found: list[Candidate] = []
    for block in find_blocks(patches):
        found += search.measure(block) if size_m is None else search.match(block, size_m)
    return sorted(_distinct(found), key=lambda candidate: candidate.distance_m)


class _Search(NamedTuple):
    view: View
    plane: np.ndarray
    table_noise_m: float
    camera_from_table: np.ndarray

    def measure(self, block: Block) -> list[Candidate]:
        """The block as a box of any size, if it is one."""
        fit = self._fit(block.as_seen(self.camera_from_table), _FREE_SIZE, _FREE_SIZE)
        if not fit or (block.joined and fit.evidence.see_through > 0.02):
            return []
        return [self._candidate(fit)]

    def match(self, block: Block, size_m: np.ndarray) -> list[Candidate]:
        """The boxes of about this size that the block is a part of."""
        found = []
        for guess in block.with_size(size_m, self.camera_from_table):
            fit = self._fit(guess, _FIXED_SIZE, _ROUGH_SIZE)
            if fit and (np.abs(fit.box.half_m - guess.half_m) < 0.003 + 0.06 * guess.half_m).all():
                found.append(self._candidate(fit))
        return found

    def _fit(self, box: Box, first_slack: np.ndarray, slack: np.ndarray) -> Fit | None:
        fitter = Fitter(self.view, self.table_noise_m, max(box.camera_from_box[2, 3], 0.1))
        if fitter.see_through(box) > 0.3:
            return None
        box = fitter.approach(box, first_slack, 0.015, self.plane)
        box = fitter.approach(box, slack, 0.008, self.plane)
        for _ in range(2):
            fit = fitter.settle(box, slack, None, self.plane)
            box = fit.box
            if not _is_box(fit.evidence):
                return None
        return fit

    def _candidate(self, fit: Fit) -> Candidate:
        pose, half_m = box = fit.box
        eye_m = -pose[:3, 3] @ pose[:3, :2]
        distance_m = float(np.linalg.norm(np.maximum(np.abs(eye_m) - half_m[:2], 0.0)))
        doubt_m = np.sqrt(np.linalg.inv(fit.normal[:, :9]).diagonal()[6:].max())
        return Candidate(box, fit.evidence, distance_m, bool(doubt_m < MAX_SIZE_DOUBT_M))


def _is_box(evidence: Evidence) -> bool:
    return (
        evidence.support_px > max(MIN_SUPPORT_PX, 0.3 * evidence.area_px)
        and evidence.see_through < 0.07
        and evidence.wrong_outline < 0.2
        and evidence.edges_right >= 12
    )


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Of boxes that fill the same space, keep the one that the frame bears out best."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=_merit, reverse=True):
        if not any(_inside(candidate.box, k.box) or _inside(k.box, candidate.box) for k in kept):
            kept.append(candidate)
    return kept


def _merit(candidate: Candidate) -> float:
    evidence = candidate.evidence
    seen = evidence.support_px / evidence.area_px
    return evidence.support_px * (1 - 3 * evidence.see_through - evidence.wrong_outline + seen / 4)


def _inside(one: Box, other: Box) -> bool:
    apart_m = one.camera_from_box[:3, 3] - other.camera_from_box[:3, 3]
    return bool((np.abs(apart_m @ other.camera_from_box[:3, :2]) < other.half_m[:2]).all())
