"""What a push did, in a word, and the chance of each word."""

from __future__ import annotations

from math import radians

import numpy as np

from pushlab.data import Table, row_count
from pushlab.learning.outcome.strokes import Strokes, motions_of, planar

RESULTS = ("still", "straight", "left", "right", "toppled")
MOVED_M = 0.005
TURNED_RAD = radians(5)  # left is anticlockwise, seen from above
TOPPLED_RAD = radians(45)
UNTURNED_THRESHOLDS = "toppled past 45°, else straight past 5 mm, else still"
THRESHOLDS = "toppled past 45°, else left or right past 5°, else straight past 5 mm, else still"

_LOGISTIC_90 = np.log(19)  # half the width of a standard logistic's 90% interval


def standing(pushes: Table) -> np.ndarray:
    """Whether each finished push left the box upright. One without a `tilt` did."""
    return ~(pushes.get("tilt", np.zeros(row_count(pushes))) > TOPPLED_RAD)


def measured_results(
    pushes: Table, strokes: Strokes | None = None, turns: bool = True
) -> np.ndarray:
    """The word for each finished push. Without `strokes`, its poses must be the centroid's.

    Without `turns`, it goes neither left nor right.
    """
    motions = motions_of(pushes) if strokes is None else strokes.own_motions(motions_of(pushes))
    turn, moved = motions[:, 2] * turns, abs(planar(motions)) >= MOVED_M
    tests = [~standing(pushes), turn >= TURNED_RAD, turn <= -TURNED_RAD, moved]
    return np.select(tests, ["toppled", "left", "right", "straight"], "still")


def chances(
    motions: np.ndarray,
    travel_margin_m: np.ndarray,
    yaw_margin_rad: np.ndarray,
    fall_logit: np.ndarray,
) -> np.ndarray:
    """Return (RESULTS, strokes), given the centroids' motions and their 90% intervals' half-widths.

    The turn and the travel are taken for independent logistic variables with those intervals, and
    a result's chance is that of passing its threshold. `fall_logit` is the log odds of toppling.
    """
    turn_rad = motions[:, 2]
    falls = _logistic(fall_logit)
    left = _logistic((turn_rad - TURNED_RAD) / yaw_margin_rad * _LOGISTIC_90)
    right = _logistic((-turn_rad - TURNED_RAD) / yaw_margin_rad * _LOGISTIC_90)
    moves = _logistic((abs(planar(motions)) - MOVED_M) / travel_margin_m * _LOGISTIC_90)
    unturned = np.maximum(1 - left - right, 0)
    still, straight = unturned * (1 - moves), unturned * moves
    return np.vstack([np.array([still, straight, left, right]) * (1 - falls), falls])


def _logistic(x: np.ndarray) -> np.ndarray:
    """1 / (1 + exp(-x)), in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(x / 2)
