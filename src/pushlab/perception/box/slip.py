"""How far the colour image lies from the depth image, in pixels: right + down * 1j.

Registration is often a pixel or two off, and drivers that give both images one stamp did not take
them at one instant. Positions are reported where the colour image shows them, as the marker's are.
"""

from __future__ import annotations

import math
from typing import NamedTuple

BIAS_PX = 0.6  # print next to the edges can feign this much slip
MEMORY = 0.15  # the weight of one frame in what is learnt
OFFSET_VARIANCE = (0.05**2, 1.0**2)  # least and most, px squared
LAG_VARIANCE = (0.001**2, 0.017**2)  # least and most, s squared
BRISK_PX_S = 40.0
MAX_LAG_S = 0.035


def significant(slip_px: complex) -> complex:
    return slip_px * max(1 - (BIAS_PX / (abs(slip_px) + 1e-9)) ** 4, 0.0)


class Expected(NamedTuple):
    slip_px: complex
    slack_px: float
    velocity_px_s: complex  # of the box in the image

    @property
    def search_px(self) -> float:
        """How widely to look. At speed the slip is large and unsteady; at rest print misleads."""
        return self.slack_px * min(1 + abs(self.velocity_px_s) / BRISK_PX_S, 5.0)


class SlipModel(NamedTuple):
    """slip = offset + lag * velocity, with a scatter for each term, learnt as the frames come."""

    offset_px: complex = 0j
    lag_s: float = 0.0
    offset_variance: float = 0.5**2
    lag_variance: float = 0.012**2
    last: Expected = Expected(0j, 0.0, 0j)

    def expect(self, velocity_px_s: complex) -> Expected:
        slack_px = math.sqrt(self.offset_variance + self.lag_variance * abs(velocity_px_s) ** 2)
        return Expected(self.offset_px + self.lag_s * velocity_px_s, slack_px, velocity_px_s)

    def expect_stale(self, elapsed_s: float) -> Expected:
        """For a depth image sent again: the colour has gone on without it."""
        slip_px, slack_px, velocity_px_s = self.last
        travel_px = velocity_px_s * elapsed_s
        slack_px = math.hypot(slack_px, 0.5 * abs(travel_px))
        return Expected(slip_px + travel_px, slack_px, velocity_px_s)

    def after(self, expected: Expected, surprise_px: complex, variance: float) -> SlipModel:
        """The model after one more measurement of the slip, whose own variance is given."""
        slip_px, slack_px, velocity_px_s = expected
        still = self.offset_variance / slack_px**2  # the offset's share of the surprise
        excess = min((abs(surprise_px) ** 2 / 2 + variance) / slack_px**2, 10.0) - 1
        lag_s = (surprise_px * velocity_px_s.conjugate()).real * self.lag_variance / slack_px**2
        return SlipModel(
            self.offset_px + MEMORY * still * surprise_px,
            _clip(self.lag_s + MEMORY * lag_s, -MAX_LAG_S, MAX_LAG_S),
            _clip(self.offset_variance * (1 + MEMORY * still * excess), *OFFSET_VARIANCE),
            _clip(self.lag_variance * (1 + MEMORY * (1 - still) * excess), *LAG_VARIANCE),
            Expected(slip_px + surprise_px, slack_px, velocity_px_s),
        )


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
