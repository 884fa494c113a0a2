"""A tracker may jump between poses that look the same to it. That is no motion."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.geometry import rotation_matrix, turns_rad
from pushlab.motion.series import lengths, quantile, runs
from pushlab.shapes.shape import Shape

_MIN_FLIP_TRACE = 1 + 2 * np.cos(np.radians(30))  # a flip lands this near to a symmetry
_LEAST_JUMP_RAD = 0.05
_JUMP_MULTIPLE = 6  # of a quiet step, which noise alone never reaches
_UNDONE_SHARE = 0.5
_NEIGHBOURS, _ABRUPT_SHARE = 3, 0.3
_SPINS = 1440  # steps round a can's axis, each far less than any tracker's noise


class Rotations(NamedTuple):
    """Of some poses, in their own frame."""

    measured: np.ndarray  # (n, 3, 3)
    folded: np.ndarray  # the same without flips
    flipped: np.ndarray  # (n,) a flip came just before

    @staticmethod
    def of(poses: np.ndarray, shape: Shape) -> Rotations:
        measured = rotation_matrix(poses[:, 4:])
        return Rotations(measured, *fold_flips(measured, shape))


def fold_flips(rotations: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Undo jumps to a symmetry between consecutive (n, 3, 3) rotations, and mark them."""
    folded, flipped = rotations.copy(), np.zeros(len(rotations), bool)
    if shape.is_scan:  # its tracker has only ever had the one frame
        return folded, flipped
    traces = np.einsum("nij,nij->n", rotations[:-1], rotations[1:])
    for row in np.flatnonzero(traces < _MIN_FLIP_TRACE) + 1:
        symmetries = _all_symmetries(shape)
        fits = np.einsum("ij,sji->s", folded[row - 1].T @ folded[row], symmetries)
        if fits.max() >= _MIN_FLIP_TRACE:
            folded[row:] = folded[row:] @ symmetries[fits.argmax()]
            flipped[row] = True
    return folded, flipped


def _all_symmetries(shape: Shape) -> np.ndarray:
    if shape.spin_axis is None:
        return shape.symmetries
    halves_rad = np.linspace(0, np.pi, _SPINS, endpoint=False)[:, None]
    spins = rotation_matrix(np.hstack([np.sin(halves_rad) * shape.spin_axis, np.cos(halves_rad)]))
    return (shape.symmetries[:, None] @ spins).reshape(-1, 3, 3)


def mirrored(
    stamps: np.ndarray, rotations: np.ndarray, up: np.ndarray | None, shape: Shape
) -> np.ndarray:
    """Mark the poses in which a flat tag was read as its mirror image about the line of sight.

    The rotation then jumps between two branches, by the same turn each way. The true branch is the
    one in which the box is level or, if `up` is not known, the commoner.
    """
    wrong = np.zeros(len(rotations), bool)
    turns = turns_rad(rotations)
    angles = lengths(turns)
    jumps = np.flatnonzero(angles > max(_LEAST_JUMP_RAD, _JUMP_MULTIPLE * quantile(angles, 0.3)))
    if not len(jumps):
        return wrong
    undone = lengths(turns[jumps[1:]] + turns[jumps[:-1]]) < _UNDONE_SHARE * angles[jumps[1:]]
    edges = np.concatenate([[0], jumps + 1, [len(rotations)]])
    chains = runs(undone)  # the first and last of jumps that undo each other
    lone = (k for k, step in enumerate(jumps) if not undone[max(k - 1, 0) : k + 1].any())
    chains += [[k, k] for k in lone if _is_abrupt(stamps, angles, jumps[k])]
    for first, last in chains:
        rows = np.arange(edges[first], edges[last + 2])
        odd = (edges.searchsorted(rows, "right") - first) % 2 == 1
        wrong[rows] |= _wrong_branch(rotations[rows], odd, up, shape)
    return wrong


def _is_abrupt(stamps: np.ndarray, angles: np.ndarray, step: int) -> bool:
    """Whether a turn is too quick beside its neighbours for a fall, or a turn across a hole."""
    near = slice(max(step - _NEIGHBOURS, 0), step + _NEIGHBOURS + 1)
    steps_s = np.diff(stamps)[near]
    others_rad = np.delete(angles[near], step - near.start).max(initial=0)
    in_step = stamps[step + 1] - stamps[step] < 2 * quantile(steps_s)
    return bool(in_step and others_rad < _ABRUPT_SHARE * angles[step])


def _wrong_branch(
    rotations: np.ndarray, odd: np.ndarray, up: np.ndarray | None, shape: Shape
) -> np.ndarray:
    if up is None:
        return odd if odd.mean() < 0.5 else ~odd
    tilts_rad = np.arccos(shape.level_cos(up @ rotations).clip(max=1))
    more_rad = quantile(tilts_rad[odd]) - quantile(tilts_rad[~odd])
    # Two level branches are a box that was turned round and back, as when a scene is set up anew.
    wrong = (odd == (more_rad > 0)) & (abs(more_rad) > _LEAST_JUMP_RAD / 2)
    # Nor is it a mirror image if the box was level at times, and really tipped.
    return wrong & (quantile(tilts_rad[wrong], 0.1) > quantile(tilts_rad[wrong]) / 2)
