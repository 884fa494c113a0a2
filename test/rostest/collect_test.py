#!/usr/bin/env python3
"""A collect launch on the simulated rig, from pixels to the bag on disk."""

import unittest
from pathlib import Path

import numpy as np
import rospy
import rostest
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from trainer.msg import Sample
from visualization_msgs.msg import MarkerArray

from pushlab.geometry import pose_matrix
from pushlab.ros.messages import xyz_quat
from pushlab.storage.recording.reader import read_recording


def transform_matrix(message):
    return pose_matrix(xyz_quat(message.transform.translation, message.transform.rotation))


class Collect(unittest.TestCase):
    def test_pushes_are_published_shown_and_stored(self):
        samples, shown = [], set()
        rospy.Subscriber("/pushlab/recorder/sample", Sample, samples.append)
        rospy.Subscriber(
            "/pushlab/view", MarkerArray, lambda view: shown.update(m.ns for m in view.markers)
        )
        latest = {}
        for topic in ("/tf", "/tf_static"):
            rospy.Subscriber(
                topic,
                TFMessage,
                lambda tf: latest.update({t.child_frame_id: t for t in tf.transforms}),
            )
        while len({sample.push for sample in samples}) < 4:
            rospy.sleep(0.1)
        self.assertTrue(rospy.ServiceProxy("/pushlab/recorder/pause", Trigger)().success)
        rospy.sleep(0.5)

        label = rospy.get_param("/pushlab/recorder/label")
        self.assertEqual({sample.label for sample in samples}, {label})
        # Turn per metre travelled, since the hand's speed varies fivefold.
        twists = [sample.velocity for sample in samples]
        turn_rad_m = np.median(
            [abs(t.angular.z) / np.hypot(t.linear.x, t.linear.y) for t in twists]
        )
        self.assertEqual(turn_rad_m > 2, label == "rotate", turn_rad_m)
        self.assertLessEqual({"box", "marker", "zones", "contact", "velocity", "caption"}, shown)
        table, box = latest["table"], latest["box"]
        self.assertEqual(table.header.frame_id, box.header.frame_id)
        table_from_box = np.linalg.solve(transform_matrix(table), transform_matrix(box))
        self.assertAlmostEqual(table_from_box[2, 3], 0.03, delta=0.006)

        (path,) = Path(rospy.get_param("/pushlab/recorder/output")).glob("*.bag")
        recording = read_recording(path)
        self.assertEqual(recording.source, "simulated")
        frame = rospy.get_param("/pushlab/recorder/table_frame") or "camera_rgb_optical_frame"
        self.assertEqual(recording.rig.frame_id, frame)
        self.assertFalse(any(recording.pushes["misfit"]))
        published = [sample.contact.y for sample in samples]
        np.testing.assert_array_equal(recording.samples["y"][-len(published) :], published)


if __name__ == "__main__":
    rospy.init_node("collect_test")
    rostest.rosrun("trainer", "collect", Collect)
