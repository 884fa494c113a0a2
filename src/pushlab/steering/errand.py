"""The work for one goal: plan, approach, push, and again; and at last back off."""

from __future__ import annotations

import math

import numpy as np

from pushlab.steering.body import RUN_UP_M
from pushlab.steering.clearance import Pose
from pushlab.steering.exploring import exploring_plan
from pushlab.steering.goal import Goal
from pushlab.steering.knowledge import Knowledge
from pushlab.steering.planner import Plan, Planner
from pushlab.steering.progress import Progress
from pushlab.steering.search import Aim
from pushlab.steering.servo import Servo
from pushlab.steering.stroke import Sighting, Stroke
from pushlab.steering.way import Way

_SURE_SHARE = 0.6  # of the tolerance is aimed for, which leaves the rest for the tracker's error
_FINISHING_STROKES = 3  # that may be spent on that, once the object is within the tolerance
_DISTURBED_M = 0.004  # an object that moves so far by itself spoils the plan
_ASTRAY_M = 0.015  # as does a marker so far from its way
_DONE_SHARE, _DONE_M = (
    0.04,
    0.0003,
)  # a stroke's end is that near: of the goal's distance, or this
_STALLED_S, _STALLED_M = 1.0, 0.001
_SUNK_M = 0.02  # a marker that seems so far inside the object is not moving it
_STROKE_S = 0.25  # what starting and stopping takes
_SHAKING_STROKES = 5  # after so many in vain, an exploring one tries something else


class Errand:
    """`way` is what the marker should follow now, if anything."""

    def __init__(self, goal: Goal, knowledge: Knowledge, servo: Servo, now_s: float) -> None:
        self.goal, self._knowledge, self._servo = goal, knowledge, servo
        self.arrived = self.is_pushing = False
        self.way: Way | None = None
        self.plan: Plan | None = None
        self._stroke: Stroke | None = None
        self._planner: Planner | None = None
        self._progress, self._finishing = Progress(now_s, servo.speed_m_s), 0

    def update(self, planner: Planner, before: Sighting, now: Sighting) -> None:
        pose = planner.body.own(now.upright)
        if planner is not self._planner:
            self._adopt(planner, pose)
        if self.way:
            self.way.advance(self._servo.place)
        if self._stroke and not self.is_pushing:
            self._approach(planner, self._stroke, before, now)
        if self._stroke and self.is_pushing:
            self._push(planner, self._stroke, pose, now)
        elif self.way and not self._stroke and self.way.left_m < RUN_UP_M / 4:
            self.way, self.arrived = None, self._is_there(planner, now)
        self.arrived &= self.goal.share(now.upright, planner.body) <= 1
        if self.way or self.arrived:
            self._knowledge.catch_up()
        else:
            self._think(planner, pose, now)
        if self.arrived:
            self._progress, self._finishing = Progress(now.time_s, self._servo.speed_m_s), 0
        self._progress.check(bool(self.way) or self.arrived, now.time_s)

    def drop_plan(self) -> None:
        self.way = self.plan = self._stroke = None
        self.is_pushing = False

    def _adopt(self, planner: Planner, pose: Pose) -> None:
        """The obstacles or the shape have changed. The plan stands if its way is still open."""
        stroke_m = _STROKE_S * self._servo.speed_m_s
        self._aim: Aim = planner.aim(pose, self.goal, _SURE_SHARE, stroke_m)
        if self._stroke and self._planner:
            self._stroke.wanted = planner.body.own(self._planner.body.upright(self._stroke.wanted))
        self._planner = planner
        if self.way and not self.is_pushing:
            corners = self.way.corners_ahead[: -1 if self._stroke else None]
            if not planner.is_open(np.append(self._servo.place, corners), pose):
                self.drop_plan()

    def _think(self, planner: Planner, pose: Pose, now: Sighting) -> None:
        knowledge, approaches = self._knowledge, planner.approaches(pose, self._servo.place)
        if self._is_there(planner, now):
            ways_m = approaches.lengths_m[1:]
            is_touching = planner.body.gap_m(pose, self._servo.place) < RUN_UP_M / 2
            if is_touching and np.isfinite(ways_m).any():
                self.way = self._servo.way(approaches.to(1 + int(ways_m.argmin())))
            self.arrived = not self.way
            return
        if (
            knowledge.to_explore
            or self._progress.fruitless % _SHAKING_STROKES == _SHAKING_STROKES - 1
        ):
            knowledge.catch_up()
            self.plan = exploring_plan(planner, knowledge, pose, approaches, self._aim)
        self.plan = self.plan or planner.plan(pose, approaches, knowledge.repertoire, self._aim)
        if self.plan:
            (start, end), least = self.plan.strokes[0], planner.least_gaps(pose, self._aim)
            self._stroke = Stroke(start, end, self.plan.poses[0], self._aim.yaw_arm_m, least)
            self._planned_from = now.upright
            self.way = self._servo.way(
                np.append(self.plan.approach, end), planner.body.safe_speed_m_s
            )

    def _approach(self, planner: Planner, stroke: Stroke, before: Sighting, now: Sighting) -> None:
        assert self.way
        moved_m = planner.body.apart_m(self._planned_from, now.upright)
        if self.way.left_m <= abs(stroke.end - stroke.start) and self.way.miss_m < _ASTRAY_M:
            self.is_pushing, self._done_s, self._advanced = True, math.inf, now
            stroke.note(before)
        elif moved_m > _DISTURBED_M or self.way.miss_m > _ASTRAY_M:
            self.drop_plan()

    def _push(self, planner: Planner, stroke: Stroke, pose: Pose, now: Sighting) -> None:
        body, marker = planner.body, self._servo.place
        stroke.note(now)
        stroke.correct(planner, self._knowledge.learner.prior, pose, now.tip, marker)
        self.way = self._servo.way(np.array([marker, stroke.end]), body.safe_speed_m_s)
        to_go_m = (
            body.apart_m(body.upright(stroke.wanted), self.goal.upright) * self.goal.has_heading
        )
        if stroke.left_m(marker) < max(_DONE_SHARE * to_go_m, _DONE_M):
            self._done_s = min(self._done_s, now.time_s + self._servo.unseen_s)
        if abs(now.tip - self._advanced.tip) > _STALLED_M:
            self._advanced = now
        is_sunk = body.gap_m(pose, now.tip) < -_SUNK_M
        is_stalled = now.time_s - self._advanced.time_s > _STALLED_S
        if now.time_s >= self._done_s or is_stalled or is_sunk:
            self._finish(planner, pose, now)
            if not is_sunk:
                self._knowledge.learn(stroke.path(body.height_m), pose)

    def _finish(self, planner: Planner, pose: Pose, now: Sighting) -> None:
        is_exploring = self._knowledge.to_explore > 0
        remaining_m = math.inf if is_exploring else planner.remaining_m(pose, self._aim)
        self._progress.after_stroke(remaining_m, now.time_s)
        self._finishing += self.goal.share(now.upright, planner.body) <= 1
        self._knowledge.pushes += 1
        self.drop_plan()

    def _is_there(self, planner: Planner, now: Sighting) -> bool:
        """An object that starts within the tolerance is left alone."""
        share = (
            _SURE_SHARE
            if self._progress.has_pushed and self._finishing <= _FINISHING_STROKES
            else 1
        )
        return (
            not self._knowledge.to_explore and self.goal.share(now.upright, planner.body) <= share
        )
