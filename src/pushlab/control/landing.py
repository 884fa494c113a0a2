"""Bringing a tool that starts high down to the table, and not onto anything."""

from __future__ import annotations

import numpy as np
import shapely

from pushlab.control.limiter import Limiter
from pushlab.control.tabletop import Tabletop
from pushlab.errors import PushlabError

CLEARANCE_M = 0.015  # beside the marker, for a rough scan and a rough calibration

_RINGS_M = np.arange(0, 0.4, 0.005)
_WAYS = np.exp(1j * np.linspace(0, 2 * np.pi, 24, endpoint=False)).view(float).reshape(-1, 2)


def landing_place(top: Tabletop, limiter: Limiter) -> np.ndarray:
    """The nearest free (x, y) in the area, to which the tool can go straight at its height.

    It passes over nothing that it is not over already, since obstacles have no known height.
    """
    tip, radius_m = top.tip, top.rig.marker_radius_m or 0.0
    things = [shapely.Polygon(each) for each in (top.outline_at(top.pose), *top.obstacles)]
    places = limiter.inside(tip + np.pad(np.kron(_RINGS_M[:, None], _WAYS), ((0, 0), (0, 1))))
    gaps_m = shapely.distance(shapely.points(places[:, :2]), shapely.GeometryCollection(things))
    start = shapely.Point(tip[:2])
    others = [each for each in things if each.distance(start) > radius_m]
    for place in places[gaps_m > radius_m + CLEARANCE_M, :2]:
        way = shapely.MultiPoint([tip[:2], place]).convex_hull  # a line, or a mere point
        if not any(each.distance(way) < radius_m for each in others):
            return place
    raise PushlabError("the marker has no free place to come down on; move it over bare table")
