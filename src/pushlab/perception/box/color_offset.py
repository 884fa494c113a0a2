"""The colour offset: how far the colour image lies from the depth image, right + down * 1j pixels.

Registration is often a pixel or two off, and drivers that give both images one stamp did not take
them at one instant. Positions are reported where the colour image shows them, as the marker's are.
"""

from __future__ import annotations

import math
from typing import NamedTuple

FALSE_OFFSET_PX = 0.6  # print next to the edges can feign this much
LEARNING_RATE = 0.15  # the weight of one frame; more follows noise, and less is slow to adapt
MAX_LAG_S = 0.035  # about one frame at 30 Hz
MAX_SURPRISE = 10.0  # in variances; keeps one bad frame from inflating the model's

# The floors keep the model able to learn, and the ceilings keep the search away from print.
CONSTANT_VARIANCE_RANGE_PX2 = (0.05**2, 1.0**2)
LAG_VARIANCE_RANGE_S2 = (0.001**2, 0.017**2)
FIRST_CONSTANT_STD_PX, FIRST_LAG_STD_S = 0.5, 0.012  # wide, as the camera is not known yet

SEARCH_GROWTH_PX_S = 40.0  # each such speed widens the search by one standard deviation,
MAX_SEARCH_STDS = 5.0  # up to this many
BEND_SHARE = 0.5  # of a change in velocity, by which a straight path misses the true one
STALE_TRAVEL_STD = 0.5  # as a share of the travel, which is only extrapolated


def significant(offset_px: complex) -> complex:
    """Shrink an offset to 0 if print could have feigned it, and leave a large one as it is."""
    return offset_px * max(1 - (FALSE_OFFSET_PX / (abs(offset_px) + 1e-9)) ** 4, 0.0)


class OffsetPrior(NamedTuple):
    """What is expected of the colour offset in one frame."""

    mean_px: complex
    std_px: float  # of each of its two components
    velocity_px_s: complex  # of the box in the image
    path_share: float = 0.0  # of a surprise: what is put down to the box's path, not to the camera
    max_search_std_px: float = math.inf

    @property
    def search_std_px(self) -> float:
        """How widely to look. At speed the offset is large and unsteady; at rest print misleads."""
        stds = min(1 + abs(self.velocity_px_s) / SEARCH_GROWTH_PX_S, MAX_SEARCH_STDS)
        return min(stds * self.std_px, self.max_search_std_px)


class OffsetModel(NamedTuple):
    """offset = constant + lag * velocity, with a variance for each term, learnt as frames come."""

    constant_px: complex = 0j
    lag_s: float = 0.0
    constant_variance: float = FIRST_CONSTANT_STD_PX**2
    lag_variance: float = FIRST_LAG_STD_S**2
    last: OffsetPrior = OffsetPrior(0j, 0.0, 0j)  # centred on the last measured offset

    def prior(self, velocity_px_s: complex, apart_s: float) -> OffsetPrior:
        """For a box on a path, seen at stamps so far apart. A change of velocity bends the path."""
        variance = self._variance(velocity_px_s)
        path_variance = (BEND_SHARE * abs(velocity_px_s - self.last.velocity_px_s) * apart_s) ** 2
        share = path_variance / (path_variance + variance)
        return OffsetPrior(self._mean_px(velocity_px_s), math.sqrt(variance), velocity_px_s, share)

    def prior_without_path(self, travel_std_px: float) -> OffsetPrior:
        """At a start or a jump, where the box's travel between the stamps looks like an offset."""
        variance = self.constant_variance + travel_std_px**2
        return OffsetPrior(self.constant_px, math.sqrt(variance), 0j, travel_std_px**2 / variance)

    def prior_for_stale_depth(self, elapsed_s: float) -> OffsetPrior:
        """For a depth image sent again: the colour has gone on without it."""
        mean_px, std_px, velocity_px_s = self.last[:3]
        travel_px = velocity_px_s * elapsed_s
        std_px = math.hypot(std_px, STALE_TRAVEL_STD * abs(travel_px))
        return OffsetPrior(mean_px + travel_px, std_px, velocity_px_s)

    def after(self, offset_px: complex, variance: float, velocity_px_s: complex) -> OffsetModel:
        """The model after a fit has measured the offset, with this variance.

        As in a Kalman update, the two terms share the innovation by their parts of the prior's
        variance. Their variances grow if it was larger than the prior expected, and shrink if
        smaller. Every change is scaled by LEARNING_RATE.
        """
        innovation_px = offset_px - self._mean_px(velocity_px_s)
        std_px = math.sqrt(self._variance(velocity_px_s))
        constant_share = self.constant_variance / std_px**2
        along_velocity = (innovation_px * velocity_px_s.conjugate()).real
        lag_change_s = along_velocity * self.lag_variance / std_px**2
        excess = min((abs(innovation_px) ** 2 / 2 + variance) / std_px**2, MAX_SURPRISE) - 1
        constant_variance = self.constant_variance * (1 + LEARNING_RATE * constant_share * excess)
        lag_variance = self.lag_variance * (1 + LEARNING_RATE * (1 - constant_share) * excess)
        return OffsetModel(
            self.constant_px + LEARNING_RATE * constant_share * innovation_px,
            _clip(self.lag_s + LEARNING_RATE * lag_change_s, -MAX_LAG_S, MAX_LAG_S),
            _clip(constant_variance, *CONSTANT_VARIANCE_RANGE_PX2),
            _clip(lag_variance, *LAG_VARIANCE_RANGE_S2),
            OffsetPrior(offset_px, std_px, velocity_px_s),
        )

    def _mean_px(self, velocity_px_s: complex) -> complex:
        return self.constant_px + self.lag_s * velocity_px_s

    def _variance(self, velocity_px_s: complex) -> float:
        return self.constant_variance + self.lag_variance * abs(velocity_px_s) ** 2


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
