"""Checks on other people's numbers, which catch the wrong unit before it becomes a wrong result."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from pushlab.errors import PushlabError
from pushlab.sizes import BOX_SIDE_M
from pushlab.storage.bag_records import MAX_STAMP_S


def check_lengths(vectors: np.ndarray, what: str, path: Path) -> None:
    """Lengths on the scale of a box, or speeds on the scale of a hand."""
    typical = np.median(np.abs(vectors).max(axis=1))
    if typical > BOX_SIDE_M[1]:
        raise PushlabError(
            f"{path}: {what} of about {typical:.4g} look like millimetres or centimetres; "
            "convert them to metres"
        )


def check_angles(angles_rad: np.ndarray, path: Path) -> None:
    """Two full turns allow for yaw that is unwrapped."""
    largest = np.abs(angles_rad).max()
    if largest > 4 * np.pi:
        raise PushlabError(
            f"{path}: a yaw of {largest:.4g} looks like degrees; convert to radians within a turn"
        )


def check_stamps(stamps_s: np.ndarray, path: Path) -> None:
    step_s = np.median(np.diff(np.unique(stamps_s))) if np.ptp(stamps_s) else 0.5
    if step_s >= 1 or np.abs(stamps_s).max() >= MAX_STAMP_S:
        raise PushlabError(
            f"{path}: stamps such as {stamps_s[-1]:.6g}, {step_s:.4g} apart, do not look like "
            "seconds; convert them"
        )
    if len(np.unique(stamps_s)) < len(stamps_s) / 4:
        raise PushlabError(f"{path}: most stamps repeat; save the file with all their digits")
