#!/usr/bin/env python3
"""A collect launch on the simulated rig, from pixels to the bag on disk."""

import unittest
from pathlib import Path

import numpy as np
import rospy
import rostest
import tf2_ros
from std_srvs.srv import Trigger
from trainer.msg import Sample
from visualization_msgs.msg import MarkerArray

from pushlab.storage.recording.reader import read_recording


class Collect(unittest.TestCase):
    def test_pushes_are_published_shown_and_stored(self):
        samples, shown = [], set()
        rospy.Subscriber("/pushlab/recorder/sample", Sample, samples.append)
        rospy.Subscriber(
            "/pushlab/view", MarkerArray, lambda view: shown.update(m.ns for m in view.markers)
        )
        tf = tf2_ros.TransformListener(tf2_ros.Buffer()).buffer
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
        box = tf.lookup_transform("table", "box", rospy.Time()).transform.translation
        self.assertAlmostEqual(box.z, 0.03, delta=0.006)

        (path,) = Path(rospy.get_param("/pushlab/recorder/output")).glob("*.bag")
        recording = read_recording(path)
        self.assertEqual(recording.source, "simulated")
        published = [sample.contact.y for sample in samples]
        np.testing.assert_array_equal(recording.samples["y"][-len(published) :], published)


if __name__ == "__main__":
    rospy.init_node("collect_test")
    rostest.rosrun("trainer", "collect", Collect)
