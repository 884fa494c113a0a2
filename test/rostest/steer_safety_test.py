#!/usr/bin/env python3
"""Each rule that guards an arm, against stand-ins for motion capture and a Cartesian servo."""

import contextlib
import threading
import time
import unittest

import actionlib
import numpy as np
import rospy
import rostest
from actionlib_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String
from trainer.msg import PushToAction, PushToGoal

from pushlab.ros import messages
from pushlab.ros.tf_output import TfOutput

AREA, SPEED_M_S, UNSEEN_S, TABLE_M = np.array([0.2, -0.3, 0.8, 0.3]), 0.1, 0.3, 0.7
BOX = (0.5, 0.0, TABLE_M + 0.03, 0, 0, 0, 1)
TOOL_TURN = (0.96, 0.28, 0.0, 0.0)
HIGH = (0.22, 0.28, TABLE_M + 0.5)
GOAL = (0.4, 0.1, 0, 0, 0, 0, 1)


def pose(values, frame="world", age_s=0.0):
    return messages.pose_message(messages.header(rospy.get_time() - age_s, frame), values)


def wait_until(condition):
    while not condition():  # rostest's time limit ends a wait in vain
        time.sleep(0.01)


class Lab:
    """The box never moves, and the tool is wherever it was last sent."""

    def __init__(self):
        self.tool, self.targets, self.status = np.array(HIGH), [], ""
        self.ages_s = {"box": 0.0, "tool": 0.0}  # None hides it
        self.stamps_s = {}
        self.periods_s = [0.01]
        topics = {"box": "/mocap/box", "tool": "/arm/tool"}
        self._poses = {
            name: rospy.Publisher(topic, PoseStamped, queue_size=100, tcp_nodelay=True)
            for name, topic in topics.items()
        }
        for space in ("pushlab", "unbounded"):
            rospy.Subscriber(f"/{space}/steer/target", PoseStamped, self._follow, tcp_nodelay=True)
        rospy.Subscriber("/pushlab/steer/status", String, self._note)
        threading.Thread(target=self._report, daemon=True).start()

    def _note(self, status):
        self.status = status.data

    def _follow(self, target):
        row = messages.xyz_quat(target.pose.position, target.pose.orientation)
        self.targets.append([target.header.stamp.to_sec(), *row])
        self.tool = row[:3]

    def _report(self):
        with contextlib.suppress(rospy.ROSException):  # publishing races with the shutdown
            self._keep_reporting()

    def _keep_reporting(self):
        rng = np.random.default_rng(0)
        while not rospy.is_shutdown():
            for name, values in (("box", BOX), ("tool", (*self.tool, *TOOL_TURN))):
                if (age_s := self.ages_s[name]) is not None:
                    self._poses[name].publish(pose(values, age_s=age_s))
                    self.stamps_s[name] = rospy.get_time()
            time.sleep(rng.choice(self.periods_s))

    def since(self, stamp_s):
        return np.reshape([row for row in self.targets if row[0] > stamp_s], (-1, 8))

    def moves(self, length_m=0.005):
        start = self.tool
        wait_until(lambda: np.linalg.norm(self.tool - start) > length_m)


class SteerSafety(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.lab, cls.tf = Lab(), TfOutput(static=True)
        shelf = (1.0, 0.0, 2.0, 0, 0, 1, 0)  # turned by half a circle
        cls.tf.sendTransform(
            messages.transform_message(messages.header(0, "world"), "shelf", shelf)
        )
        cls.client = actionlib.SimpleActionClient("/pushlab/push_to", PushToAction)
        cls.client.wait_for_server()
        cls.goals = rospy.Publisher("/pushlab/goal", PoseStamped, queue_size=1)

    def setUp(self):
        self.lab.ages_s, self.lab.periods_s = {"box": 0.0, "tool": 0.0}, [0.01]
        self.put_tool(HIGH)
        self.start_s = rospy.get_time()

    def tearDown(self):
        """The area and the cap hold in every test."""
        self.client.cancel_all_goals()
        wait_until(lambda: self.lab.status.startswith(("ready", "waiting")))
        targets = np.reshape(self.lab.targets, (-1, 8))
        self.assertTrue(((AREA[:2] <= targets[:, 1:3]) & (targets[:, 1:3] <= AREA[2:])).all())
        self.assertTrue((targets[:, 3] > TABLE_M + 0.01).all())
        steps = np.diff(targets, axis=0)
        self.assertTrue((np.linalg.norm(steps[:, 1:4], axis=1) <= SPEED_M_S * steps[:, 0]).all())
        np.testing.assert_allclose(np.abs(targets[:, 4:] @ TOOL_TURN), 1)

    def put_tool(self, place):
        time.sleep(0.2)
        self.lab.tool = np.array(place)
        time.sleep(0.3)
        wait_until(lambda: self.lab.status.startswith("ready"))

    def refusal(self, goal, client=None):
        client = client or self.client
        state = client.send_goal_and_wait(PushToGoal(goal))
        self.assertIn(state, (GoalStatus.REJECTED, GoalStatus.ABORTED))
        self.assertFalse(len(self.lab.since(self.start_s)))
        return client.get_result().reason

    def assert_holds_still(self, after_s):
        wait_until(lambda: len(self.lab.since(after_s)) > 5)
        before = np.array([row for row in self.lab.targets if row[0] <= after_s][-1])
        self.assertTrue((self.lab.since(after_s)[:, 1:4] == before[1:4]).all())

    def test_nothing_is_sent_without_a_goal_nor_after_it_is_cancelled(self):
        time.sleep(0.5)
        self.assertFalse(len(self.lab.since(self.start_s)))
        self.client.send_goal(PushToGoal(pose(GOAL)))
        self.lab.moves()
        self.client.cancel_goal()
        self.client.wait_for_result()
        ended_s = rospy.get_time()
        self.assertEqual(self.client.get_state(), GoalStatus.PREEMPTED)
        time.sleep(0.5)
        self.assertFalse(len(self.lab.since(ended_s)))

    def test_an_arm_without_an_area_takes_no_goal(self):
        client = actionlib.SimpleActionClient("/unbounded/push_to", PushToAction)
        client.wait_for_server()
        self.assertIn("area:=", self.refusal(pose(GOAL), client))

    def test_a_tool_or_a_goal_outside_the_area_moves_nothing_out_of_it(self):
        self.put_tool((0.15, 0.0, TABLE_M + 0.02))
        self.assertIn("outside the area", self.refusal(pose(GOAL)))
        self.put_tool(HIGH)
        self.assertIn("area", self.refusal(pose((0.9, *GOAL[1:]))))

    def test_the_first_target_is_the_tools_pose_and_bursts_and_new_goals_keep_the_cap(self):
        low = (0.22, 0.28, TABLE_M + 0.06)
        self.put_tool(low)
        self.lab.periods_s = [0.001] * 9 + [0.2]
        self.client.send_goal(PushToGoal(pose(GOAL)))
        self.lab.moves(0.06)
        np.testing.assert_allclose(self.lab.since(self.start_s)[0, 1:4], low)
        self.goals.publish(pose((0.6, -0.1, *GOAL[2:])))
        self.client.wait_for_result()
        self.assertIn("a new goal", self.client.get_result().reason)
        self.lab.moves(0.02)

    def test_the_target_holds_while_the_object_or_the_marker_is_unseen_or_stale(self):
        self.client.send_goal(PushToGoal(pose(GOAL)))
        for name, age_s in (("box", None), ("tool", None), ("box", 0.5), ("tool", 5.0)):
            self.lab.moves()
            self.lab.ages_s[name] = age_s
            time.sleep(0.03)  # for a report that was on its way
            self.assert_holds_still(rospy.get_time() + UNSEEN_S - 0.02)
            wait_until(lambda: self.lab.status.startswith("holding still"))
            self.lab.ages_s[name] = 0.0
        self.lab.moves()

    def test_a_goal_in_another_frame_is_transformed_or_refused(self):
        self.assertIn("no frame", self.refusal(pose(GOAL, frame="")))
        self.assertIn("'attic'", self.refusal(pose(GOAL, frame="attic")))
        self.assertIn("not finite", self.refusal(pose((np.nan, *GOAL[1:]))))
        self.assertIn("zeros", self.refusal(pose((*GOAL[:3], 0, 0, 0, 0))))
        self.put_tool((0.3, 0.0, TABLE_M + 0.02))
        where_it_is = pose((0.5, 0.0, -1.27, 0, 0, 1, 0), frame="shelf")
        state = self.client.send_goal_and_wait(PushToGoal(where_it_is))
        self.assertEqual((state, self.client.get_result().pushes), (GoalStatus.SUCCEEDED, 0))


if __name__ == "__main__":
    rospy.init_node("steer_safety_test")
    rostest.rosrun("trainer", "steer_safety", SteerSafety)
