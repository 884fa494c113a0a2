"""Naming a box's axes: one cuboid has 24 poses, which differ in the order and sense of them."""

from __future__ import annotations

import numpy as np

from pushlab.perception.box.fit import Box
from pushlab.shapes.cuboid import AXIS_TURNS
from pushlab.sizes import Size

# Orders whose sides miss the size by this little more, in all, cannot be told apart: by a fresh
# look, and when the box has not left its place, so that a change of axes would be a glitch.
FRESH_M, UNMOVED_M = 0.005, 0.016


def ordered(box: Box, size_m: Size, like: np.ndarray, tolerance_m: float = FRESH_M) -> Box:
    """The same box with its axes in the order of `size_m`, and turned most like `like`, (3, 3).

    Of the rotations R that give the sides that order, it takes the one with most trace(like' R).
    """
    halves_m = box.half_m @ np.abs(AXIS_TURNS)
    misfit_m = np.abs(2 * halves_m - size_m).sum(axis=1)
    rotations = box.camera_from_box[:3, :3] @ AXIS_TURNS
    likeness = (rotations * like).sum(axis=(1, 2))
    best = np.argmax(np.where(misfit_m <= misfit_m.min() + tolerance_m, likeness, -np.inf))
    pose = box.camera_from_box.copy()
    pose[:3, :3] = rotations[best]
    return Box(pose, halves_m[best])
