"""The work for one goal: plan, approach, push, and again; and at last back off."""

from __future__ import annotations

import numpy as np

from pushlab.errors import Unreachable
from pushlab.steering.body import RUN_UP_M, Body
from pushlab.steering.clearance import Pose
from pushlab.steering.exploring import exploring_plan
from pushlab.steering.goal import Goal
from pushlab.steering.knowledge import Knowledge
from pushlab.steering.planner import NO_STROKE, Plan, Planner
from pushlab.steering.progress import SURE_SHARE, Progress
from pushlab.steering.routes import Routes
from pushlab.steering.search import Aim
from pushlab.steering.servo import Servo
from pushlab.steering.sightings import Sighting
from pushlab.steering.stroke import Stroke
from pushlab.steering.way import Way

_DISTURBED_M = 0.004  # an object that moves so far by itself spoils the plan
_ASTRAY_M = 0.015  # as does a marker so far from its way
_STROKE_S = 0.25  # what starting and stopping takes
_DONE_SHARE = 0.04  # of the way that will be left to the goal, a stroke may end short


class Errand:
    """`way` is what the marker should follow now, if anything."""

    def __init__(self, goal: Goal, knowledge: Knowledge, servo: Servo, now_s: float) -> None:
        self.goal, self._knowledge, self._servo = goal, knowledge, servo
        self._first_goal, self.arrived = goal, False
        self.way: Way | None = None
        self.plan: Plan | None = None
        self._stroke: Stroke | None = None
        self._planner: Planner | None = None  # the last that had a way to the goal
        self._aim: Aim
        self._progress = Progress(now_s, servo.speed_m_s)

    @property
    def is_pushing(self) -> bool:
        return bool(self._stroke and self._stroke.has_begun)

    def update(self, planner: Planner, before: Sighting, now: Sighting) -> None:
        """Raises Unreachable at once for a goal that is plainly so, and otherwise with patience."""
        pose = planner.body.own(now.upright)
        try:
            if planner is not self._planner:
                self._adopt(planner, pose)
            self._work(planner, pose, before, now)
        except Unreachable:
            self.drop_plan()
            if not self._planner or self._progress.is_long_blocked(now.time_s):
                raise
        else:
            self._progress.check(now.time_s)

    def takes_on(self, goal: Goal, body: Body) -> bool:
        """Go on to a goal that is within the tolerance of the first, as a tracked one jitters."""
        first = self._first_goal
        is_near = (
            goal.has_heading == first.has_heading
            and first.share(body.upright(goal.own(body)), body) <= 1
        )
        if is_near:
            self.goal = goal
        return is_near

    def drop_plan(self) -> None:
        self.way = self.plan = self._stroke = None

    def _adopt(self, planner: Planner, pose: Pose) -> None:
        """The obstacles or the shape have changed. The plan stands if its way is still open."""
        self._aim = planner.aim(pose, self.goal, SURE_SHARE, _STROKE_S * self._servo.speed_m_s)
        self._planner = planner
        if self.way and not self.is_pushing:
            corners = self.way.corners_ahead[: -1 if self._stroke else None]
            if not planner.is_open(np.append(self._servo.place, corners), pose):
                self.drop_plan()

    def _work(self, planner: Planner, pose: Pose, before: Sighting, now: Sighting) -> None:
        if self.way:
            self._follow(self.way, planner.body, before, now)
        if self._stroke and self._stroke.has_begun:
            self._push(self._stroke, planner, pose, now)
        if self.way or self.arrived:
            self.arrived = self.arrived and self.goal.share(now.upright, planner.body) <= 1
            self._knowledge.catch_up()
        else:
            self._think(planner, pose, now)
        if self.arrived:
            self._progress = Progress(now.time_s, self._servo.speed_m_s)

    def _follow(self, way: Way, body: Body, before: Sighting, now: Sighting) -> None:
        """See how far the marker has got, on its way to a stroke or away from the object."""
        way.advance(self._servo.place)
        stroke = self._stroke
        if self.is_pushing:
            return
        if way.miss_m > _ASTRAY_M:
            self.drop_plan()
        elif not stroke:
            if way.left_m < RUN_UP_M / 4:
                self.drop_plan()
        elif way.left_m <= abs(stroke.end - stroke.start):
            stroke.note(before)
        elif body.apart_m(stroke.planned_from, now.upright) > _DISTURBED_M:
            self.drop_plan()

    def _push(self, stroke: Stroke, planner: Planner, pose: Pose, now: Sighting) -> None:
        body, knowledge, servo = planner.body, self._knowledge, self._servo
        stroke.note(now)
        stroke.correct(planner, knowledge.learner.prior, pose, now.tip, servo.place)
        self.way = servo.way(np.array([servo.place, stroke.end]), body.safe_speed_m_s)
        if stroke.is_sunk(body, pose):
            self._count(planner, pose, now)
        elif stroke.is_over(servo, _DONE_SHARE * self.goal.errors(stroke.wanted, body)[0]):
            self._count(planner, pose, now)
            if stroke.was_seen:
                knowledge.learn(stroke.path(body.height_m), pose)

    def _count(self, planner: Planner, pose: Pose, now: Sighting) -> None:
        remaining_m = None if self._knowledge.to_explore else planner.remaining_m(pose, self._aim)
        share = self.goal.share(now.upright, planner.body)
        self._progress.after_stroke(remaining_m, share, now.time_s)
        self._knowledge.pushes += 1
        self.drop_plan()

    def _think(self, planner: Planner, pose: Pose, now: Sighting) -> None:
        body, approaches = planner.body, planner.approaches(pose, self._servo.place)
        is_there = self.goal.share(now.upright, body) <= self._progress.enough_share
        if is_there and not self._knowledge.to_explore:
            self.way = self._way_off(body, pose, approaches)
            if not self.way and now.is_reckoned and self.goal.turns(body):
                raise Unreachable(
                    "the object is at the goal's place, but its heading cannot be seen there and "
                    "may be off; mark the object, or move the camera"
                )
            # The smoothed pose trails an object that still moves.
            self.arrived = not self.way and self.goal.share(now.upright - now.smoothing, body) <= 1
            return
        self.plan = plan = self._planned(planner, pose, approaches)
        (start, end), wanted = plan.strokes[0], body.upright(plan.poses[0])
        least = planner.least_gaps(pose, self._aim)
        self._stroke = Stroke(start, end, now.upright, wanted, self._aim.yaw_arm_m, least)
        self.way = self._servo.way(np.append(plan.approach, end), body.safe_speed_m_s)

    def _planned(self, planner: Planner, pose: Pose, approaches: Routes) -> Plan:
        knowledge, plan = self._knowledge, None
        self._aim = self._aim._replace(goal=self.goal.own(planner.body))
        if knowledge.to_explore or self._progress.is_in_a_rut:
            knowledge.catch_up()
            plan = exploring_plan(planner, knowledge, pose, approaches, self._aim)
        plan = plan or planner.plan(pose, approaches, knowledge.repertoire, self._aim)
        if not plan:
            raise Unreachable(NO_STROKE)
        return plan

    def _way_off(self, body: Body, pose: Pose, approaches: Routes) -> Way | None:
        """None if the marker is clear of the object, or cannot get clear."""
        ways_m = approaches.lengths_m[1:]
        is_clear = body.gap_m(pose, self._servo.place) > RUN_UP_M / 2 or ways_m.min() < RUN_UP_M / 2
        if is_clear or np.isinf(ways_m).all():
            return None
        return self._servo.way(approaches.to(1 + int(ways_m.argmin())))
