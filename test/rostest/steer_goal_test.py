#!/usr/bin/env python3
"""steer.launch on the simulated rig: from pixels to a goal, a recording and a saved model."""

import unittest
from pathlib import Path

import actionlib
import numpy as np
import rospy
import rostest
from actionlib_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path as PathMessage
from std_srvs.srv import Trigger
from trainer.msg import PushToAction, PushToGoal, Sample
from visualization_msgs.msg import MarkerArray

from pushlab import load_model
from pushlab.geometry import inverted, pose_matrix, pose_row
from pushlab.ros import messages
from pushlab.storage.recording.reader import read_recording

MOVE = pose_matrix([0.05, 0.02, 0, 0, 0, np.sin(0.2), np.cos(0.2)])


def box_pose():
    message = rospy.wait_for_message("/pushlab/box/pose", PoseStamped)
    pose = pose_matrix(messages.xyz_quat(message.pose.position, message.pose.orientation))
    return message.header, pose


class SteerGoal(unittest.TestCase):
    def test_a_goal_in_the_cameras_frame_is_reached_shown_and_learnt_from(self):
        plans, samples, feedback, shown = [], [], [], set()
        rospy.Subscriber("/pushlab/steer/plan", PathMessage, plans.append)
        rospy.Subscriber("/pushlab/recorder/sample", Sample, samples.append)
        rospy.Subscriber(
            "/pushlab/steer/view",
            MarkerArray,
            lambda view: shown.update(m.ns for m in view.markers),
        )
        client = actionlib.SimpleActionClient("/pushlab/push_to", PushToAction)
        client.wait_for_server()
        head, start = box_pose()
        goal = messages.pose_message(head, pose_row(0.0, start @ MOVE)[1:])
        client.send_goal(PushToGoal(goal), feedback_cb=feedback.append)
        client.wait_for_result()

        result = client.get_result()
        self.assertEqual(client.get_state(), GoalStatus.SUCCEEDED, result.reason)
        miss = inverted(start @ MOVE) @ box_pose()[1]
        self.assertLess(np.linalg.norm(miss[:3, 3]), 0.007)
        self.assertGreater(miss[0, 0], np.cos(0.06))
        self.assertGreater(np.nanmax([each.distance_m for each in feedback]), 0.04)
        self.assertEqual({plan.header.frame_id for plan in plans}, {"base_link"})
        self.assertGreater(max(len(plan.poses) for plan in plans), 1)
        self.assertLessEqual({"area", "goal", "heading", "plan", "guide", "status"}, shown)

        save = rospy.ServiceProxy("/pushlab/steer/save_model", Trigger)
        first, second = save().message, save().message
        self.assertNotEqual(first, second)
        self.assertEqual(load_model(first).frame_id, "base_link")

        while not samples:
            rospy.sleep(0.1)
        rospy.ServiceProxy("/pushlab/recorder/pause", Trigger)()
        (path,) = Path(first).parent.glob("*.bag")
        pushes = read_recording(path).pushes
        self.assertGreaterEqual(len(pushes["misfit"]), 1)
        self.assertFalse(any(pushes["misfit"]))


if __name__ == "__main__":
    rospy.init_node("steer_goal_test")
    rostest.rosrun("trainer", "steer_goal", SteerGoal)
