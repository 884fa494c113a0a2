"""The size that the tracker works with, which frames refine even when the user gave one.

A box fitted with a side 4 mm too long has its centre 2 mm off, in a direction that changes as it
turns. This size follows the present view; reported_size.py combines the views.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import numpy as np

FIRST_STD_M = 0.001  # of a half side that only one frame has measured
RULER_STD_M = 0.0002  # of a given one that the frame bears out
PROCESS_STD_M = 0.000003  # added in each frame, so that the size is never quite fixed
AGREEMENT_M = 0.0006  # a ruler beats the camera, so a given half side is kept unless further off
DISPUTE_M = 2 * AGREEMENT_M  # two measurements may each be that far off


class SizeEstimate(NamedTuple):
    """A Kalman filter on each half side: one fit's result is the next one's prior."""

    half_m: np.ndarray
    std_m: list[float]
    given_half_m: list[float]  # infinite if none was given

    @staticmethod
    def first(half_m: np.ndarray, given_size_m: Sequence[float] | None) -> SizeEstimate:
        given_half_m = [side_m / 2 for side_m in given_size_m or [math.inf] * 3]
        agrees = np.abs(half_m - given_half_m) < AGREEMENT_M
        stds_m = np.where(agrees, RULER_STD_M, FIRST_STD_M).tolist()
        return SizeEstimate(half_m, stds_m, given_half_m)

    def checked_against(self, half_m: np.ndarray) -> SizeEstimate:
        """Adopt each side that a fresh measurement disputes, and make it uncertain again."""
        disputed = np.abs(half_m - self.half_m) > DISPUTE_M
        stds_m = np.where(disputed, FIRST_STD_M, self.std_m).tolist()
        return self._replace(half_m=np.where(disputed, half_m, self.half_m), std_m=stds_m)

    def after(self, steps_m: list[float], variances: list[float]) -> SizeEstimate:
        """The estimate after a fit, from its step and variance for each half side."""
        stds_m = [math.sqrt(variance + PROCESS_STD_M**2) for variance in variances]
        halves_m = [
            given_m if abs(half_m + step_m - given_m) + std_m < AGREEMENT_M else half_m + step_m
            for half_m, step_m, std_m, given_m in zip(
                self.half_m.tolist(), steps_m, stds_m, self.given_half_m
            )
        ]
        return SizeEstimate(np.array(halves_m), stds_m, self.given_half_m)
