"""How far the colour image lies from the depth image, in pixels right and down.

Registration is often a pixel or two off, and drivers that give both images one stamp did not take
them at one instant. Positions are reported where the colour image shows them, as the marker's are.
"""

from __future__ import annotations

import math
from typing import NamedTuple

MIN_SCATTER_PX = 0.05
MIN_LAG_SCATTER = 0.03  # frames
MEMORY = 0.15  # the weight of one frame in the scatters


class Expected(NamedTuple):
    slip_px: complex  # right + down * 1j
    slack_px: float
    travel_px: complex  # of the box since the last frame


class SlipModel(NamedTuple):
    """slip = offset + lag * travel, with a scatter for each term, learnt as the frames come."""

    offset_px: complex = 0j
    lag: float = 0.0
    offset_variance: float = 0.25
    lag_variance: float = 0.1
    last_px: complex = 0j

    def expect(self, travel_px: complex) -> Expected:
        variance = self.offset_variance + self.lag_variance * abs(travel_px) ** 2
        return Expected(self.offset_px + self.lag * travel_px, math.sqrt(variance), travel_px)

    def expect_stale(self, travel_px: complex) -> Expected:
        """For a depth image sent again: the colour has gone on without it."""
        slack_px = math.hypot(self.expect(travel_px).slack_px, 0.3 * abs(travel_px))
        return Expected(self.last_px + travel_px, slack_px, travel_px)

    def after(self, expected: Expected, surprise_px: complex, variance: float) -> SlipModel:
        """The model after one more measurement of the slip, whose own variance is given."""
        total, travel_px = expected.slack_px**2, expected.travel_px
        still = self.offset_variance / total
        excess = min((abs(surprise_px) ** 2 / 2 + variance) / total, 10.0) - 1
        lag_change = (surprise_px * travel_px.conjugate()).real * self.lag_variance / total
        return SlipModel(
            self.offset_px + 0.1 * still * surprise_px,
            min(max(self.lag + 0.1 * lag_change, -1.0), 1.0),
            min(max(self.offset_variance * (1 + MEMORY * still * excess), MIN_SCATTER_PX**2), 4.0),
            min(
                max(self.lag_variance * (1 + MEMORY * (1 - still) * excess), MIN_LAG_SCATTER**2),
                0.25,
            ),
            expected.slip_px + surprise_px,
        )
