"""From the poses that a tracker reports to the one that is acted on."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.learning.outcome.prior import Prior
from pushlab.steering.body import Body, in_own

_SMOOTHING_S = 0.15
_MOVED_M = 0.006  # more than a tracker's noise: the object has moved, and is not smoothed


class Sighting(NamedTuple):
    """What one step was told."""

    time_s: float
    upright: np.ndarray  # the object's x, y and yaw
    tip: complex
    is_reckoned: bool = False  # the yaw was not seen, and comes from the model


def smoothed(before: Sighting, now: Sighting, body: Body) -> Sighting:
    """For an object that nothing pushes."""
    if body.apart_m(before.upright, now.upright) > _MOVED_M:
        return now
    change = now.upright - before.upright
    change[2] = math.remainder(change[2], math.tau)
    stale = math.exp((before.time_s - now.time_s) / _SMOOTHING_S)
    return now._replace(upright=now.upright - stale * change)


def reckoned(before: Sighting, now: Sighting, body: Body, prior: Prior) -> Sighting:
    """With the turn that the marker should have caused, as when a plain mug hides its handle.

    Only as much of it is believed as of the shift that should have come with it.
    """
    pose, yaw_rad = body.own(before.upright), before.upright[2]
    path = in_own(pose, np.array([[before.tip, now.tip]]))
    x, y, turn_rad = prior.simulate(body.strokes(path, pose)).motions[0]
    if not body.is_round and (expected_m := math.hypot(x, y)):
        yaw_rad += turn_rad * min(math.dist(before.upright[:2], now.upright[:2]) / expected_m, 1)
    return now._replace(upright=np.append(now.upright[:2], yaw_rad), is_reckoned=True)
