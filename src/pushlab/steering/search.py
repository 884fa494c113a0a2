"""A beam search over chains of strokes.

A chain costs the marker's travel, in metres, and an estimate of the travel that would remain. The
estimate counts what the chain misses the goal by, and what the model may be wrong by. So a stroke
that is long or doubtful is taken early, where later ones can mend it.
"""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.steering.clearance import (
    MARGIN_M,
    Gaps,
    Pose,
    Silhouette,
    Surroundings,
    Things,
    free_points,
    least_gaps,
    length,
    marker_fits,
    object_gaps,
)
from pushlab.steering.repertoire import Repertoire
from pushlab.steering.routes import Routes, is_free

_WIDTH = 64  # chains that are kept at each length
_SCREENED = 2000  # and that are looked at for those, since many may collide
_OVER_EDGE = 10.0  # metres of travel that it is worth to gain one of a missing margin
_CRAMPED, _ROOM_M = 5.0, 0.015  # and of the room that the marker needs to get behind the object
_INHERITED_SHARE = 0.1  # of a stroke's variance is left after the next, which is planned afresh


class Aim(NamedTuple):
    """A goal, and how the way to it is priced."""

    goal: Pose
    near_m: float  # a miss that is small enough
    yaw_arm_m: float  # makes a turn a length; 0 if any heading will do
    stroke_m: float  # the cost of starting and stopping
    per_metre: float  # what remains costs so much for each metre of the miss,
    per_fold_m: float  # and so much each time that it is e times too large
    doubt_share: float
    gaps: Gaps  # at the goal
    first_gaps: Gaps  # where the object set out
    detours: Routes  # from the goal, for the centroid
    detour_radius_m: float


class Chains(NamedTuple):
    """Each field is (chains,)."""

    places: np.ndarray  # where the object ends
    yaws_rad: np.ndarray
    variances_m2: np.ndarray
    travel_m: np.ndarray
    costs_m: np.ndarray  # that, and the estimate of the rest
    parents: np.ndarray  # among the chains that are one stroke shorter
    lines: np.ndarray  # of the last stroke
    depths: np.ndarray

    def take(self, rows: np.ndarray) -> Chains:
        return Chains(*(column[rows] for column in self))


def best_chain(
    pose: Pose,
    approaches_m: np.ndarray,
    most_strokes: int,
    known: Repertoire,
    aim: Aim,
    silhouette: Silhouette,
    around: Surroundings,
) -> tuple[list[tuple[int, int]], float]:
    """Each stroke's line and depth, and the cost. `approaches_m` is to each place on the ring."""
    zero, first = np.zeros(1), np.zeros(1, np.int64)
    chains = Chains(zero + pose.place, zero + pose.yaw_rad, zero, zero, zero, first, first, first)
    approaches_m, levels = approaches_m[None], []
    for _ in range(most_strokes):
        costs_m, depths = _screen(chains, approaches_m, known, aim, silhouette, around)
        order = _least(costs_m.ravel(), _SCREENED)
        chains = _extend(chains, order, depths, approaches_m, known, aim, silhouette, around)
        if not len(chains.places):
            break
        chains = chains.take(_least(chains.costs_m, _WIDTH))
        approaches_m = known.lines.between_m[known.exits[chains.lines, chains.depths]]
        levels.append(chains)
    if not levels:
        return [], math.inf
    least_m = [float(each.costs_m[0]) for each in levels]
    row, strokes = 0, []
    for chains in levels[int(np.argmin(least_m)) :: -1]:
        strokes.append((int(chains.lines[row]), int(chains.depths[row])))
        row = chains.parents[row]
    return strokes[::-1], min(least_m)


def _least(costs_m: np.ndarray, count: int) -> np.ndarray:
    """The places of the least finite costs, in order."""
    rows = costs_m.argpartition(count)[:count] if len(costs_m) > count else np.arange(len(costs_m))
    rows = rows[np.isfinite(costs_m[rows])]
    return rows[costs_m[rows].argsort()]


@kernel
def _screen(
    chains: Chains,
    approaches_m: np.ndarray,
    known: Repertoire,
    aim: Aim,
    silhouette: Silhouette,
    around: Surroundings,
) -> tuple[np.ndarray, np.ndarray]:
    """Return (chains, lines) costs and depths: each line's best stroke, were nothing in its way."""
    lines, motions = known.lines, known.motions
    costs_m = np.full((len(chains.places), len(motions)), math.inf)
    depths = np.zeros(costs_m.shape, np.int64)
    for chain, place in enumerate(chains.places):
        heading = cmath.rect(1.0, chains.yaws_rad[chain])
        wanted = _way_to_goal(place, aim, around.obstacles) * heading.conjugate()
        turn_rad = _wrapped(aim.goal.yaw_rad - chains.yaws_rad[chain])
        for line in np.flatnonzero(known.counts):
            if not marker_fits(place + heading * lines.marker[line, 0], silhouette, around):
                continue
            least_m2, best = math.inf, 0
            for depth in range(known.counts[line]):
                x, y = motions[line, depth, 0] - wanted.real, motions[line, depth, 1] - wanted.imag
                left_rad = abs(motions[line, depth, 2] - turn_rad)
                arc_m = aim.yaw_arm_m * min(left_rad, 2 * math.pi - left_rad)
                doubt_m = aim.doubt_share * known.doubts_m[line, depth]
                miss_m2 = x * x + y * y + arc_m * arc_m + doubt_m * doubt_m
                if miss_m2 < least_m2:
                    least_m2, best = miss_m2, depth
            stroke_m = length(lines.marker[line, best + 1] - lines.marker[line, 0])
            travel_m = chains.travel_m[chain] + approaches_m[chain, lines.places[line]] + stroke_m
            miss_m2 = least_m2 + _INHERITED_SHARE * chains.variances_m2[chain]
            costs_m[chain, line], depths[chain, line] = travel_m + _rest_m(miss_m2, aim), best
    return costs_m, depths


@kernel
def _extend(
    chains: Chains,
    order: np.ndarray,
    depths: np.ndarray,
    approaches_m: np.ndarray,
    known: Repertoire,
    aim: Aim,
    silhouette: Silhouette,
    around: Surroundings,
) -> Chains:
    """Add the screened strokes in order, each as far as it is free, until enough are whole."""
    count = len(order)
    places, numbers = np.empty(count, np.complex128), np.empty((3, count), np.int64)
    yaws_rad, variances_m2, travel_m, costs_m = np.empty((4, count))
    made = whole = 0
    for chain, line in zip(order // depths.shape[1], order % depths.shape[1]):
        pose = Pose(chains.places[chain], chains.yaws_rad[chain])
        least = least_gaps(object_gaps(pose, silhouette, around), aim.gaps, aim.first_gaps)
        marker, motions = known.lines.marker[line], known.motions[line]
        wanted = depths[chain, line]
        ends, doubts_m = marker[1 : wanted + 2], known.doubts_m[line]
        depth = free_points(pose, ends, motions, doubts_m, least, silhouette, around) - 1
        if depth < 0:
            continue
        shift = complex(motions[depth, 0], motions[depth, 1]) * cmath.rect(1.0, pose.yaw_rad)
        end = Pose(pose.place + shift, pose.yaw_rad + motions[depth, 2])
        places[made], yaws_rad[made] = end
        inherited_m2 = _INHERITED_SHARE * chains.variances_m2[chain]
        variances_m2[made] = inherited_m2 + (aim.doubt_share * doubts_m[depth]) ** 2
        approach_m = approaches_m[chain, known.lines.places[line]]
        stroke_m = aim.stroke_m + length(marker[depth + 1] - marker[0])
        travel_m[made] = chains.travel_m[chain] + approach_m + stroke_m
        costs_m[made] = travel_m[made] + remaining_m(
            end, variances_m2[made], aim, silhouette, around
        )
        numbers[0, made], numbers[1, made], numbers[2, made] = chain, line, depth
        made, whole = made + 1, whole + (depth == wanted)
        if whole == _WIDTH:
            break
    return Chains(
        places[:made],
        yaws_rad[:made],
        variances_m2[:made],
        travel_m[:made],
        costs_m[:made],
        numbers[0, :made],
        numbers[1, :made],
        numbers[2, :made],
    )


@kernel
def remaining_m(
    pose: Pose, variance_m2: float, aim: Aim, silhouette: Silhouette, around: Surroundings
) -> float:
    """The estimate of the marker's travel from a pose to the goal."""
    way_m = length(_way_to_goal(pose.place, aim, around.obstacles))
    arc_m = aim.yaw_arm_m * _wrapped(aim.goal.yaw_rad - pose.yaw_rad)
    gaps, room_m = object_gaps(pose, silhouette, around), silhouette.marker_radius_m + _ROOM_M
    over_m = max(min(MARGIN_M, aim.gaps.edge_m) - gaps.edge_m, 0.0)
    cramped_m = max(min(room_m, aim.gaps.edge_m) - gaps.edge_m, 0.0)
    hindrance_m = _OVER_EDGE * over_m + _CRAMPED * cramped_m
    return _rest_m(way_m**2 + arc_m**2 + variance_m2, aim) + hindrance_m


@inner_kernel
def _rest_m(miss_m2: float, aim: Aim) -> float:
    folds = 0.5 * math.log(1 + miss_m2 / aim.near_m**2)
    return aim.per_metre * math.sqrt(miss_m2) + aim.per_fold_m * folds


@kernel
def has_way(place: complex, detours: Routes, radius_m: float, obstacles: Things) -> bool:
    return _first_node(place, detours, radius_m, obstacles) >= 0


@inner_kernel
def _way_to_goal(place: complex, aim: Aim, obstacles: Things) -> complex:
    """It points along the first leg of the shortest detour, and is as long as the whole of it."""
    node = _first_node(place, aim.detours, aim.detour_radius_m, obstacles)
    if node <= 0:
        return aim.goal.place - place
    leg = aim.detours.nodes[node] - place
    return leg * (1 + aim.detours.lengths_m[node] / length(leg))


@inner_kernel
def _first_node(place: complex, detours: Routes, radius_m: float, obstacles: Things) -> int:
    """Of the shortest detour: 0 for the goal itself, and -1 if there is none."""
    best, least_m = -1, math.inf
    for node in range(len(detours.nodes)):
        point = detours.nodes[node]
        through_m = length(point - place) + detours.lengths_m[node]
        if through_m < least_m and is_free(place, point, radius_m, 0.0, obstacles, obstacles):
            best, least_m = node, through_m
    return best


@inner_kernel
def _wrapped(angle_rad: float) -> float:
    return (angle_rad + math.pi) % (2 * math.pi) - math.pi
