"""From the poses that a tracker reports to the one that is acted on."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.learning.outcome.prior import Prior
from pushlab.steering.body import Body, in_own
from pushlab.steering.clearance import Pose

_SMOOTHING_S = 0.15
_MOVED_M = 0.006  # more than a tracker's noise: the object has moved, and is not smoothed


class Sighting(NamedTuple):
    """What one step was told."""

    time_s: float
    upright: np.ndarray  # the object's x, y and yaw
    tip: complex
    is_reckoned: bool = False  # the yaw was not seen, and comes from the model
    smoothing: np.ndarray = np.zeros(3)  # what that added to the reported pose


def smoothed(before: Sighting, now: Sighting, body: Body) -> Sighting:
    """For an object that nothing pushes."""
    if body.apart_m(before.upright, now.upright) > _MOVED_M:
        return now
    change = now.upright - before.upright
    change[2] = math.remainder(change[2], math.tau)
    stale = math.exp((before.time_s - now.time_s) / _SMOOTHING_S)
    return now._replace(upright=now.upright - stale * change, smoothing=-stale * change)


def reckoned(before: Sighting, now: Sighting, body: Body, prior: Prior) -> Sighting:
    """With the turn that the marker should have caused, as when a plain mug hides its handle.

    Only as much of it is believed as of the shift that should have come with it.
    """
    last, centroid = body.own(before.upright), body.own(now.upright).place
    path = in_own(last, np.array([[before.tip, now.tip]]))
    x, y, turn_rad = prior.simulate(body.strokes(path, last)).motions[0]
    share = min(abs(centroid - last.place) / max(math.hypot(x, y), 1e-9), 1)
    upright = body.upright(Pose(centroid, last.yaw_rad + share * turn_rad))
    return now._replace(upright=upright, is_reckoned=True)
