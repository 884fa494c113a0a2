"""Shortest ways for a disc among things: Dijkstra's search on a visibility graph.

An edge is tested only when it would shorten a way, by sphere tracing.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.steering.clearance import Surroundings, Things, gap_to_edge_m, gap_to_things_m, length

LEAVING_SLOPE = 0.4  # what starts too near a thing must leave it at 24° or more, not graze it
_LEAST_ADVANCE_M = 0.002
_ROUNDING_M = 1e-6


class Routes(NamedTuple):
    """From the first node to each of the others."""

    nodes: np.ndarray
    lengths_m: np.ndarray  # infinite where there is no way
    previous: np.ndarray

    def to(self, node: int) -> np.ndarray:
        way = [node]
        while way[-1]:
            way.append(self.previous[way[-1]])
        return self.nodes[way[::-1]]


@kernel
def routes(
    nodes: np.ndarray,
    radius_m: float,
    inset_m: float,
    slope: float,
    more: Things,
    around: Surroundings,
) -> Routes:
    """Keep `radius_m` from the obstacles and `more` things, and `inset_m` from the area's edge."""
    lengths_m, previous = np.full(len(nodes), math.inf), np.zeros(len(nodes), np.int64)
    unvisited = np.zeros(len(nodes), np.bool_)
    for node, point in enumerate(nodes):
        has_room = _gap_m(point, more, around.obstacles) >= radius_m
        unvisited[node] = has_room and gap_to_edge_m(point, around) >= inset_m
    lengths_m[0], nearest = 0.0, 0
    while nearest >= 0:
        here, unvisited[nearest], nearest = nearest, False, -1
        for node in range(len(nodes)):
            if not unvisited[node]:
                continue
            through_m = lengths_m[here] + length(nodes[node] - nodes[here])
            if through_m < lengths_m[node] - _ROUNDING_M and is_free(
                nodes[here], nodes[node], radius_m, slope, more, around.obstacles
            ):
                lengths_m[node], previous[node] = through_m, here
            if lengths_m[node] < (lengths_m[nearest] if nearest >= 0 else math.inf):
                nearest = node
    return Routes(nodes, lengths_m, previous)


@kernel
def all_ways_m(nodes: np.ndarray, radius_m: float, things: Things) -> np.ndarray:
    """Return (nodes, nodes) lengths, by the method of Floyd and Warshall."""
    ways_m = np.zeros((len(nodes), len(nodes)))
    for start in range(len(nodes)):
        for end in range(start):
            free = is_free(nodes[start], nodes[end], radius_m, 0.0, things, things)
            leg_m = length(nodes[end] - nodes[start]) if free else math.inf
            ways_m[start, end] = ways_m[end, start] = leg_m
    for via in range(len(nodes)):
        for start in range(len(nodes)):
            for end in range(len(nodes)):
                ways_m[start, end] = min(ways_m[start, end], ways_m[start, via] + ways_m[via, end])
    return ways_m


@kernel
def is_open(way: np.ndarray, radius_m: float, more: Things, obstacles: Things) -> bool:
    for leg in range(len(way) - 1):
        if not is_free(way[leg], way[leg + 1], radius_m, 0.0, more, obstacles):
            return False
    return True


@inner_kernel
def is_free(
    start: complex, end: complex, radius_m: float, slope: float, more: Things, obstacles: Things
) -> bool:
    """If the start is too near already, the gap must grow by `slope` for each metre."""
    leg_m, along_m = length(end - start), 0.0
    first_m = gap_m = _gap_m(start, more, obstacles)
    while True:
        along_m += max(gap_m - radius_m, _LEAST_ADVANCE_M)
        if along_m >= leg_m:
            return True
        gap_m = _gap_m(start + (end - start) * (along_m / leg_m), more, obstacles)
        if gap_m < min(radius_m, first_m + slope * along_m):
            return False


@inner_kernel
def _gap_m(point: complex, more: Things, obstacles: Things) -> float:
    return min(gap_to_things_m(point, more), gap_to_things_m(point, obstacles))
