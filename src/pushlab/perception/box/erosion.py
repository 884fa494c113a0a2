"""Erosion: how many pixels of depth the camera loses inside the box's outline.

Where a face ends in a hole, depth cannot tell where in the hole the edge lies: at its start if the
hole is a shadow, and further out if it is erosion. The colour image can, so its edges vote. Cameras
lose more on some sides than on others, so each of a scan line's four directions has its own figure.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

DIRECTIONS = 4  # right, left, down and up in the image
WIDTHS_PX = np.arange(-2.0, 14.0)  # those voted on; below 0, depth reaches past the outline
MIN_EROSION_PX = 3  # less is within the blur of any depth edge, and the colour search covers it
VOTES_KEPT = 0.8  # of the earlier frames' at each new one, so that a background's edge is forgotten
SHARED_VOTES = 0.25  # of all directions' count in each, which settles one that has few of its own
MIN_LEAD = 2.0  # over no erosion, per root of the lines; print and shadows seldom give so much
NEARLY_BEST = 0.9  # of the best lead. Every width beyond a hole's own gets the same votes

_IS_EROSION = WIDTHS_PX >= MIN_EROSION_PX


class Erosion(NamedTuple):
    widths_px: np.ndarray = np.zeros(DIRECTIONS)  # square to the edge
    votes: np.ndarray = np.zeros((DIRECTIONS, len(WIDTHS_PX)))
    lines: np.ndarray = np.zeros(DIRECTIONS)  # how many have voted

    def after(self, votes: np.ndarray, lines: np.ndarray, scale: float) -> Erosion:
        """With one more frame's edges.vote_erosion, whose widths were `scale` times WIDTHS_PX."""
        votes, lines = VOTES_KEPT * self.votes + votes, VOTES_KEPT * self.lines + lines
        shared = votes + SHARED_VOTES * votes.sum(axis=0)
        leads = shared[:, _IS_EROSION] - shared[:, ~_IS_EROSION].max(axis=1, keepdims=True)
        best = leads.max(axis=1)
        widths_px = WIDTHS_PX[_IS_EROSION][(leads >= NEARLY_BEST * best[:, None]).argmax(axis=1)]
        is_clear = best > MIN_LEAD * np.sqrt(lines + SHARED_VOTES * lines.sum())
        return Erosion(scale * widths_px * is_clear, votes, lines)
