"""How far the marker and the object are from obstacles, and from the edge of the area."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.learning.outcome.polygons import Polygons, nearest_on_polygon

MARGIN_M = 0.012  # kept free round the object, besides what the model may be wrong by
MARKER_MARGIN_M = 0.0075  # and round the marker, for the errors of outlines and of the servo

_FAR_M = 0.05  # gaps beyond this are not measured exactly
# What is nearer than its margin already may come a little nearer, or it could never turn away.
_GIVE_SHARE, _GIVE_M = 0.3, 0.001
_BOTTOM_M, _ROUNDING_M = 0.004, 0.00005


class Pose(NamedTuple):
    place: complex
    yaw_rad: float


class Things(NamedTuple):
    """Outlines that stand on the table."""

    polygons: Polygons
    places: np.ndarray  # (things,) of each polygon's origin
    own_from_table: np.ndarray  # (things,) unit numbers
    reaches_m: np.ndarray  # (things,) from there to the furthest vertex


class Surroundings(NamedTuple):
    low: complex  # the area's corners; infinite if there is no area
    high: complex
    obstacles: Things


class Silhouette(NamedTuple):
    """What can collide: the object seen from above, in its own frame, and the marker."""

    probes: np.ndarray  # along the outline, with every corner among them
    spacing_m: float  # at most, between neighbours
    reach_m: float
    marker_radius_m: float


class Gaps(NamedTuple):
    """Of the object; negative where it overlaps."""

    edge_m: float
    obstacle_m: float


def inside(point: complex, around: Surroundings) -> complex:
    """The nearest point of the area."""
    low, high = around.low, around.high
    x, y = min(max(point.real, low.real), high.real), min(max(point.imag, low.imag), high.imag)
    return complex(x, y)


@inner_kernel
def length(vector: complex) -> float:
    """abs() guards against overflow, and is several times slower."""
    return math.sqrt(vector.real * vector.real + vector.imag * vector.imag)


@inner_kernel
def gap_to_things_m(point: complex, things: Things) -> float:
    """Never more than the distance to the nearest, and exact within _FAR_M."""
    least_m = math.inf
    for thing in range(len(things.places)):
        offset = point - things.places[thing]
        gap_m = length(offset) - things.reaches_m[thing]
        if gap_m < min(least_m, _FAR_M):
            own = offset * things.own_from_table[thing]
            gap_m = nearest_on_polygon(own, things.polygons, thing).distance_m
        least_m = min(least_m, gap_m)
    return least_m


@inner_kernel
def gap_to_edge_m(point: complex, around: Surroundings) -> float:
    from_low, to_high = point - around.low, around.high - point
    return min(from_low.real, from_low.imag, to_high.real, to_high.imag)


@kernel
def object_gaps(pose: Pose, silhouette: Silhouette, around: Surroundings) -> Gaps:
    """Up to _FAR_M. A probe with room to spare vouches for as many neighbours as fit in that."""
    edge_m = obstacle_m = _FAR_M
    middle_m = min(gap_to_edge_m(pose.place, around), gap_to_things_m(pose.place, around.obstacles))
    heading = cmath.rect(1.0, pose.yaw_rad)
    probe = 0 if middle_m - silhouette.reach_m < _FAR_M else len(silhouette.probes)
    while probe < len(silhouette.probes):
        point = pose.place + heading * silhouette.probes[probe]
        to_edge_m = gap_to_edge_m(point, around)
        to_obstacle_m = gap_to_things_m(point, around.obstacles)
        edge_m, obstacle_m = min(edge_m, to_edge_m), min(obstacle_m, to_obstacle_m)
        spare_m = min(to_edge_m - edge_m, to_obstacle_m - obstacle_m, silhouette.reach_m)
        probe += 1 + int(spare_m / silhouette.spacing_m)
    return Gaps(edge_m, obstacle_m)


@kernel
def least_gaps(now: Gaps, at_goal: Gaps, at_first: Gaps) -> Gaps:
    """The margins that can be asked of a stroke, given how tight its start and the goal are."""
    return Gaps(
        _least_m(min(now.edge_m, at_goal.edge_m), min(at_first.edge_m, at_goal.edge_m)),
        _least_m(
            min(now.obstacle_m, at_goal.obstacle_m), min(at_first.obstacle_m, at_goal.obstacle_m)
        ),
    )


@inner_kernel
def _least_m(now_m: float, first_m: float) -> float:
    """Each stroke may give up a little, but together they must not creep up to anything."""
    bottom_m = min(_given_m(first_m), _BOTTOM_M, now_m - _ROUNDING_M)
    return max(_given_m(now_m), bottom_m)


@inner_kernel
def _given_m(gap_m: float) -> float:
    return (1 - _GIVE_SHARE) * gap_m if gap_m > 0 else gap_m - _GIVE_M


@kernel
def marker_fits(point: complex, silhouette: Silhouette, around: Surroundings) -> bool:
    gap_m = gap_to_things_m(point, around.obstacles) - silhouette.marker_radius_m
    return gap_to_edge_m(point, around) >= 0 and gap_m >= MARKER_MARGIN_M


@kernel
def free_points(
    pose: Pose,
    marker: np.ndarray,
    motions: np.ndarray,
    doubts_m: np.ndarray,
    least: Gaps,
    silhouette: Silhouette,
    around: Surroundings,
) -> int:
    """How many points of a stroke come before the first at which something is too near.

    `marker` is (points,) and `motions` is (points, 3), both in the object's frame at `pose`.
    """
    heading = cmath.rect(1.0, pose.yaw_rad)
    for point in range(len(marker)):
        shift = complex(motions[point, 0], motions[point, 1])
        moved = Pose(pose.place + heading * shift, pose.yaw_rad + motions[point, 2])
        gaps, margin_m = object_gaps(moved, silhouette, around), MARGIN_M + doubts_m[point]
        if (
            gaps.edge_m < min(margin_m, least.edge_m)
            or gaps.obstacle_m < min(margin_m, least.obstacle_m)
            or not marker_fits(pose.place + heading * marker[point], silhouette, around)
        ):
            return point
    return len(marker)
