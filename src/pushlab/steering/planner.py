"""Strokes to a goal: chosen some ahead, reached round whatever is in the way, and corrected."""

from __future__ import annotations

import copy
import math
from functools import cached_property
from typing import NamedTuple, Sequence

import numpy as np
from shapely.geometry import Polygon
from shapely.ops import polylabel

from pushlab import units
from pushlab.errors import Unreachable
from pushlab.steering import outlines, search
from pushlab.steering.body import Body, moved, on_table
from pushlab.steering.clearance import (
    MARGIN_M,
    MARKER_MARGIN_M,
    Gaps,
    Pose,
    Surroundings,
    free_points,
    inside,
    least_gaps,
    marker_fits,
    object_gaps,
)
from pushlab.steering.goal import Goal
from pushlab.steering.repertoire import Repertoire
from pushlab.steering.routes import LEAVING_SLOPE, Routes, is_open, routes
from pushlab.steering.search import Aim

MOST_STROKES = 4  # in a plan
NO_STROKE = "no stroke is free of the obstacles and the area's edge; give the marker more room"

_PER_METRE, _PER_FOLD_M = 4.0, 0.25  # see search.Aim; on the dear side, so that plans finish
_MOST_SEARCHES, _DEARER = 2, 4.0
_HANDY_CORNERS = 100
_MIDDLE_M = 0.0005  # how exactly the middle of an outline is found
_ESCAPES = np.outer((0.02, 0.05, 0.1), np.exp(2j * np.pi * np.arange(24) / 24)).ravel()
_HEADINGS_RAD = np.linspace(0, 2 * np.pi, 24, endpoint=False)  # tried for a goal that has none
_DOUBT_SHARE = 0.5  # a stroke is corrected as it is made
_YAW_ARM_GYRATIONS = (1.0, 2.0)  # whatever the tolerances, neither error may hide the other


class Plan(NamedTuple):
    """On the table. Only the first stroke is made; the rest is planned again after it."""

    approach: np.ndarray  # the marker's way to that stroke's start
    strokes: np.ndarray  # (strokes, 2) starts and ends
    poses: list[Pose]  # after each


class Planner:
    def __init__(
        self, body: Body, area: tuple[complex, complex], obstacles: Sequence[Polygon]
    ) -> None:
        self.body, self._obstacles = body, obstacles
        self._silhouette = body.silhouette
        self.around = Surroundings(*area, outlines.things_of(obstacles))
        self._marker_m = body.marker_radius_m + MARKER_MARGIN_M
        self._corners = outlines.corners_round(obstacles, self._marker_m)

    @cached_property
    def blind(self) -> Planner:
        """For a heading that is unseen: it leaves the object room to be turned any way.

        It turns about the middle of its round body, so its centroid is not where it seems either.
        """
        middle = polylabel(self.body.outline, _MIDDLE_M)
        planner, reach_m = copy.copy(self), self._silhouette.reach_m
        reach_m += 2 * math.hypot(middle.x, middle.y)
        count = int(2 * np.pi * reach_m / self._silhouette.spacing_m) + 1
        circle = reach_m * np.exp(2j * np.pi * np.arange(count) / count)
        planner._silhouette = self._silhouette._replace(probes=circle, reach_m=reach_m)
        return planner

    def aim(self, pose: Pose, wanted: Goal, share: float, stroke_m: float) -> Aim:
        """For a share of the goal's tolerance. Raises Unreachable if it plainly is."""
        goal = wanted.own(self.body)
        units.check_travel(np.array(abs(goal.place - pose.place)), "the way to the goal")
        near_m, yaw_arm_m = share * wanted.within_m, 0.0
        if wanted.turns(self.body):
            least_m, most_m = np.multiply(_YAW_ARM_GYRATIONS, self.body.gyration_m)
            yaw_arm_m = float(np.clip(wanted.within_m / wanted.within_rad, least_m, most_m))
            near_m = min(near_m, share * wanted.within_rad * yaw_arm_m)
        gaps = self._gaps_at_goal(goal, wanted.turns(self.body))
        prices = (stroke_m, _PER_METRE, _PER_FOLD_M, _DOUBT_SHARE)
        return Aim(
            goal, near_m, yaw_arm_m, *prices, gaps, self.gaps(pose), *self._detours(pose, goal)
        )

    def plan(
        self,
        pose: Pose,
        approaches: Routes,
        known: Repertoire,
        aim: Aim,
        most_strokes: int = MOST_STROKES,
    ) -> Plan | None:
        """None if no stroke can be made."""
        approaches_m = approaches.lengths_m[1 : 1 + len(self.body.ring)]
        for _ in range(_MOST_SEARCHES):
            chain, cost_m = search.best_chain(
                pose, approaches_m, most_strokes, known, aim, self._silhouette, self.around
            )
            if not chain or cost_m < self.remaining_m(pose, aim):
                break
            # The way is harder than was reckoned, so that idling looks cheaper than any progress.
            aim = aim._replace(
                per_metre=_DEARER * aim.per_metre, per_fold_m=_DEARER * aim.per_fold_m
            )
        return plan_of(chain, pose, approaches, known) if chain else None

    def approaches(self, pose: Pose, tip: complex) -> Routes:
        """From the marker to each place on the ring, which are the nodes from 1 on."""
        thing, ring = self.body.standing(pose), on_table(pose, self.body.ring)
        nodes = np.concatenate([[tip], ring, _handy(self._corners, tip, pose.place)])
        found = routes(nodes, self._marker_m, 0.0, LEAVING_SLOPE, thing, self.around)
        if np.isfinite(found.lengths_m[1 : 1 + len(ring)]).any():
            return found
        # The way is long, or the marker is wedged and must leave along the object or an edge.
        escapes = [inside(tip + each, self.around) for each in _ESCAPES]
        nodes = np.concatenate([[tip], ring, self._corners, np.array(escapes)])
        return routes(nodes, self._marker_m, 0.0, 0.0, thing, self.around)

    def landings(self, pose: Pose) -> Routes:
        """As `approaches`, for a marker that is lifted, and set down wherever there is room."""
        ring = on_table(pose, self.body.ring)
        fits = [marker_fits(each, self._silhouette, self.around) for each in ring]
        lengths_m = np.append(0.0, np.where(fits, 0.0, np.inf))
        return Routes(np.append(pose.place, ring), lengths_m, np.zeros(len(lengths_m), int))

    def is_open(self, way: np.ndarray, pose: Pose) -> bool:
        """Whether the marker would pass everything, if by less than it planned to."""
        radius_m = self.body.marker_radius_m + MARKER_MARGIN_M / 2
        return is_open(way, radius_m, self.body.standing(pose), self.around.obstacles)

    def remaining_m(self, pose: Pose, aim: Aim) -> float:
        return search.remaining_m(pose, 0.0, aim, self._silhouette, self.around)

    def gaps(self, pose: Pose) -> Gaps:
        return object_gaps(pose, self._silhouette, self.around)

    def least_gaps(self, pose: Pose, aim: Aim) -> Gaps:
        return least_gaps(self.gaps(pose), aim.gaps, aim.first_gaps)

    def free_points(
        self,
        pose: Pose,
        marker: np.ndarray,
        motions: np.ndarray,
        least: Gaps,
        slack_m: float = 0.0,
        doubts_m: np.ndarray | None = None,
    ) -> int:
        """See clearance.free_points. The marker may come `slack_m` nearer to things than usual."""
        silhouette = self._silhouette._replace(marker_radius_m=self.body.marker_radius_m - slack_m)
        doubts_m = np.zeros(len(marker)) if doubts_m is None else doubts_m
        return free_points(pose, marker, motions, doubts_m, least, silhouette, self.around)

    def _gaps_at_goal(self, goal: Pose, has_heading: bool) -> Gaps:
        turns_rad = [0.0] if has_heading else _HEADINGS_RAD
        poses = (Pose(goal.place, goal.yaw_rad + turn_rad) for turn_rad in turns_rad)
        goal = max(poses, key=lambda pose: min(self.gaps(pose)))
        outline = outlines.polygon_of(on_table(goal, self._silhouette.probes))
        if any(outline.intersects(each) for each in self._obstacles):
            raise Unreachable("at the goal the object would touch an obstacle; move either")
        if self.gaps(goal).edge_m < 0:
            raise Unreachable("at the goal the object would not be inside the area; move either")
        return self.gaps(goal)

    def _detours(self, pose: Pose, goal: Pose) -> tuple[Routes, float]:
        """Ways for a disc that leaves the object room to turn, or else for a smaller one."""
        narrowest_m = self.body.outline.exterior.distance(self.body.outline.centroid)
        widest_m = self._silhouette.reach_m + MARGIN_M
        for radius_m in np.linspace(widest_m, narrowest_m, 4):
            corners = outlines.corners_round(self._obstacles, radius_m)
            if radius_m > narrowest_m:
                corners = _handy(corners, pose.place, goal.place)
            nodes = np.append(goal.place, corners)
            found = routes(nodes, radius_m, radius_m, 0.0, outlines.NO_THINGS, self.around)
            if search.has_way(pose.place, found, radius_m, self.around.obstacles):
                return found, float(radius_m)
        raise Unreachable("the obstacles leave the object no way to the goal; move one")


def _handy(corners: np.ndarray, start: complex, end: complex) -> np.ndarray:
    """Those that lie least out of the way. A search takes time with the square of their number."""
    return corners[(abs(corners - start) + abs(corners - end)).argsort()[:_HANDY_CORNERS]]


def plan_of(
    chain: Sequence[tuple[int, int]], pose: Pose, approaches: Routes, known: Repertoire
) -> Plan:
    strokes, poses = [], [pose]
    for line, depth in chain:
        strokes.append(on_table(poses[-1], known.lines.marker[line, [0, depth + 1]]))
        poses.append(moved(poses[-1], known.motions[line, depth]))
    return Plan(approaches.to(1 + known.lines.places[chain[0][0]]), np.array(strokes), poses[1:])
