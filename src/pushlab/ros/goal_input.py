"""Goals from the action push_to and from the topic goal, and the answers to them."""

from __future__ import annotations

import functools
import time
from collections import deque
from typing import Any

import actionlib
import numpy as np
import rospy
from geometry_msgs.msg import PoseStamped
from trainer.msg import PushToAction, PushToActionGoal, PushToFeedback, PushToResult

from pushlab.control.goals import checked_pose
from pushlab.control.supervisor import Outcome, Supervisor
from pushlab.counts import counted
from pushlab.errors import PushlabError
from pushlab.ros import messages
from pushlab.ros.tf_input import TfInput

ACTION = "push_to"
TF_WAIT_S = 1.0
FEEDBACK_PERIOD_S = 0.2


class GoalInput:
    """Callbacks only queue, so that a goal begins and ends between two steps."""

    def __init__(self, supervisor: Supervisor, tf: TfInput) -> None:
        self._supervisor, self._tf = supervisor, tf
        self._requests: deque[tuple[Any, bool]] = deque()  # a goal, and whether it is cancelled
        self._handle: Any = None
        self._fed_s = 0.0
        self._server = actionlib.ActionServer(
            ACTION,
            PushToAction,
            lambda handle: self._requests.append((handle, False)),
            lambda handle: self._requests.append((handle, True)),
            auto_start=False,
        )
        self._server.start()
        # Through the action, so that such a goal is cancelled and answered as any other.
        goals = rospy.Publisher(f"{ACTION}/goal", PushToActionGoal, queue_size=10)
        rospy.Subscriber("goal", PoseStamped, lambda pose: goals.publish(_action_goal(pose)))

    def take(self) -> list[str]:
        """Act on what has come. Return a line for each goal that this ends."""
        lines = []
        while self._requests:
            handle, is_cancelled = self._requests.popleft()
            if not is_cancelled:
                lines += self.stop("a new goal took its place") + self._begin(handle)
            elif self._handle and handle == self._handle:
                lines += self.stop("the goal was cancelled")
        return lines

    def stop(self, reason: str) -> list[str]:
        if not self._handle:
            return []
        self._supervisor.end(reason)
        return [self._answer(self._handle.set_canceled, Outcome(False, reason))]

    def close(self) -> None:
        """Answer a waiting client, and silence the server's timer, before the topics close."""
        self.stop("the pilot is shutting down")
        with self._server.lock:
            self._server.started = False

    def report(self) -> list[str]:
        """Send feedback, or the result. Return a line for a goal that has ended."""
        handle, outcome = self._handle, self._supervisor.outcome
        if handle and outcome:
            verdict = handle.set_succeeded if outcome.arrived else handle.set_aborted
            return [self._answer(verdict, outcome)]
        if handle and time.monotonic() > self._fed_s + FEEDBACK_PERIOD_S:
            self._fed_s = time.monotonic()
            handle.publish_feedback(PushToFeedback(self._supervisor.status, *self._progress()))
        return []

    def _begin(self, handle: Any) -> list[str]:
        goal = handle.get_goal().pose
        frame_id = goal.header.frame_id.strip().lstrip("/")
        try:
            pose = checked_pose(
                frame_id, messages.xyz_quat(goal.pose.position, goal.pose.orientation)
            )
            stamp_s, until_s = goal.header.stamp.to_sec(), time.monotonic() + TF_WAIT_S
            self._supervisor.begin(
                functools.partial(self._locate, frame_id, stamp_s, pose, until_s)
            )
        except PushlabError as error:
            handle.set_rejected(PushToResult(False, str(error), np.nan, np.nan, 0), str(error))
            return [f"goal refused: {error}"]
        self._handle = handle
        handle.set_accepted()
        return []

    def _locate(
        self, frame_id: str, stamp_s: float, frame_from_goal: np.ndarray, until_s: float
    ) -> np.ndarray | None:
        source = self._supervisor.top.rig.frame_id
        source_from_frame = self._tf.lookup(source, frame_id, stamp_s)
        if source_from_frame is not None:
            return source_from_frame @ frame_from_goal
        if time.monotonic() < until_s:
            return None
        raise PushlabError(
            f"tf does not place the goal's frame {frame_id!r} in {source!r} at the goal's stamp; "
            f"publish that transform, or give the goal in {source}"
        )

    def _answer(self, verdict: Any, outcome: Outcome) -> str:
        distance_m, angle_rad, pushes = self._progress()
        verdict(PushToResult(*outcome, distance_m, angle_rad, pushes), outcome.reason)
        self._handle = None
        if outcome.arrived:
            count = counted(pushes, "push")
            return f"arrived after {count}: {self._supervisor.guide.distance}"
        return f"stopped: {outcome.reason}"

    def _progress(self) -> tuple[float, float, int]:
        guide = self._supervisor.guide
        return (*guide.error, guide.pushes) if guide.goal is not None else (np.nan, np.nan, 0)


def _action_goal(pose: PoseStamped) -> PushToActionGoal:
    goal = PushToActionGoal()
    goal.goal_id.stamp, goal.goal.pose = rospy.Time.now(), pose
    goal.goal_id.id = f"{rospy.get_name()}-goal-{time.time_ns()}"
    return goal
