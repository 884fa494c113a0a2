"""The size that the tracker works with, which frames refine even when the user gave one.

A box fitted with a side 4 mm too long has its centre 2 mm off, in a direction that changes as it
turns. The size that is reported stays as given or first measured.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import numpy as np

FIRST_SLACK_M = 0.001
DRIFT_M = 0.000003  # per frame, so that the size is never quite fixed
SAME_M = 0.0006  # a ruler beats the camera, so a given half side stands unless it is further off


class Sides(NamedTuple):
    half_m: np.ndarray
    slack_m: list[float]
    given_half_m: list[float]  # infinite if none was given

    @staticmethod
    def first(half_m: np.ndarray, given_size_m: Sequence[float] | None) -> Sides:
        given_half_m = [side_m / 2 for side_m in given_size_m or [math.inf] * 3]
        return Sides(half_m, [FIRST_SLACK_M] * 3, given_half_m)

    def checked(self, half_m: np.ndarray) -> Sides:
        """Open again each side that a fresh measurement disputes."""
        disputed = np.abs(half_m - self.half_m) > 2 * SAME_M
        return self._replace(slack_m=np.where(disputed, FIRST_SLACK_M, self.slack_m).tolist())

    def after(self, steps_m: list[float], variances: list[float]) -> Sides:
        slacks_m = [math.sqrt(variance + DRIFT_M**2) for variance in variances]
        halves_m = [
            given_m if abs(half_m + step_m - given_m) + slack_m < SAME_M else half_m + step_m
            for half_m, step_m, slack_m, given_m in zip(
                self.half_m.tolist(), steps_m, slacks_m, self.given_half_m
            )
        ]
        return Sides(np.array(halves_m), slacks_m, self.given_half_m)
