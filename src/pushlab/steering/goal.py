"""Where the object should be, and how near is near enough."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from pushlab import units
from pushlab.geometry import wrap_angle
from pushlab.steering.arguments import finite
from pushlab.steering.body import Body
from pushlab.steering.clearance import Pose


class Goal(NamedTuple):
    upright: np.ndarray  # x, y and yaw
    within_m: float
    within_rad: float
    has_heading: bool = True

    @classmethod
    def checked(cls, given: Any, within: tuple[float, float]) -> Goal:
        """An x and y alone are a place for the centroid, with any heading."""
        demand = "the goal must be three numbers: x and y in metres, and yaw in radians"
        values = finite(given, (-1,), demand)
        upright = finite(np.append(values, 0.0) if len(values) == 2 else values, (3,), demand)
        units.check_lengths(upright[None, :2], "the goal's coordinates", units.MAX_PLACE_M)
        units.check_angles(upright[2:], "the goal's yaw")
        return cls(upright, *within, has_heading=len(values) == 3)

    @property
    def given(self) -> tuple[float, ...]:
        return tuple(self.upright[: 3 if self.has_heading else 2].tolist())

    def turns(self, body: Body) -> bool:
        """Whether the heading counts."""
        return self.has_heading and not body.is_round

    def own(self, body: Body) -> Pose:
        pose = body.own(self.upright)
        return pose if self.has_heading else pose._replace(place=complex(*self.upright[:2]))

    def errors(self, upright: np.ndarray, body: Body) -> tuple[float, float]:
        """In metres and radians."""
        if not self.turns(body):
            return abs(body.own(upright).place - self.own(body).place), 0.0
        x, y, turn_rad = upright - self.upright
        return math.hypot(x, y), abs(float(wrap_angle(turn_rad)))

    def share(self, upright: np.ndarray, body: Body) -> float:
        """Of the tolerance that a pose uses; 1 at its limit."""
        error_m, error_rad = self.errors(upright, body)
        return max(error_m / self.within_m, error_rad / self.within_rad)
