"""The bridge, on a real master, without BLORT's messages installed."""

import itertools
import math
import time

import numpy as np
import pytest
import rospy
import tf2_ros
from foreign_bags import POSE_KINDS, packed
from geometry_msgs.msg import PointStamped, PoseStamped
from live import node, wait_until
from std_msgs.msg import String

from pushlab.importing import pose_messages
from pushlab.ros import messages
from pushlab.ros.camera_output import RawPublisher

BOX = "0.18 0.12 0.06"
POSE = (0.1, -0.2, 0.9, 0.0, 0.6, 0.0, 0.8)


def pose_of(message):
    return messages.xyz_quat(message.pose.position, message.pose.orientation)


def repeat_until(condition, action):
    for step in itertools.count():
        action(step)
        time.sleep(0.03)
        assert step < 5000
        if condition():
            return


def test_every_layout_works_and_a_wrong_one_is_named_once(hear, speak):
    poses = hear("/pushlab/box/pose", PoseStamped)
    with node("blort_bridge", box=BOX) as bridge:
        bridge.says("nothing publishes /pushlab/pose")
        wrong = speak("/pushlab/pose", String)
        for _ in range(5):
            wrong.publish("hello")
        bridge.says("carries std_msgs/String")
        wrong.unregister()
        for number, (kind, md5) in enumerate(POSE_KINDS):
            sender = RawPublisher("/pushlab/pose", kind.replace("/msg", ""), md5)
            row = np.array([50.0, number, *POSE[1:]])

            def send(step, sender=sender, kind=kind, md5=md5, row=row):
                sender.publish(packed((kind, md5), row + 1e-9 * step * np.eye(8)[2], frame="/cam"))

            repeat_until(lambda n=number: poses and poses[-1].pose.position.x == n, send)
            sender.publisher.unregister()
            np.testing.assert_allclose(pose_of(poses[-1]), row[1:], atol=1e-5)
            stamped = md5 != pose_messages.POSE
            assert poses[-1].header.frame_id == ("cam" if stamped else "camera_rgb_optical_frame")
            expected_s = 50.0 if stamped else time.time()
            assert poses[-1].header.stamp.to_sec() == pytest.approx(expected_s, abs=10)
        assert bridge.output().count("carries") == 1


def test_a_pose_without_a_frame_is_in_the_camera_s(hear, speak):
    poses = hear("/pushlab/box/pose", PoseStamped)
    with node("blort_bridge", box=BOX, tracker="topic"):
        marker = speak("/pushlab/marker/point", PointStamped)
        sender = speak("/pushlab/pose", PoseStamped)

        def send(_step):
            marker.publish(messages.point_message(messages.header(1.0, "eye"), POSE[:3]))
            sender.publish(messages.pose_message(messages.header(1.0, "0"), POSE))

        repeat_until(lambda: poses and poses[-1].header.frame_id == "eye", send)


def test_invented_poses_are_dropped_and_the_status_follows(hear, speak):
    poses, statuses = hear("/pushlab/box/pose", PoseStamped), hear("/pushlab/box/status", String)
    with node("blort_bridge", box=BOX):
        blort = speak("/pushlab/pose", PoseStamped)

        def send(stamp_s, x):
            blort.publish(messages.pose_message(messages.header(stamp_s, "cam"), (x, *POSE[1:])))

        repeat_until(lambda: poses and statuses, lambda step: send(1.0, step))
        send(2.0, -1.0)
        send(3.0, math.nan)
        for stamp_s in range(4, 14):
            send(stamp_s, -1.0)
        wait_until(lambda: poses[-1].header.stamp.secs > 1 and statuses[-1].data == "lost")
        said = len(statuses)
        send(20.0, -1.08)
        wait_until(lambda: poses[-1].header.stamp.secs == 20 and len(statuses) > said)
        assert [p.header.stamp.secs for p in poses if p.header.stamp.secs > 1] == [2, 20]
        assert statuses[said].data == "tracking"


def test_a_tf_frame_is_followed_through_the_tree(hear):
    poses, tf = hear("/pushlab/box/pose", PoseStamped), tf2_ros.TransformBroadcaster()

    def send(step):
        head = messages.header(10.0 + step, "world")
        camera = messages.transform_message(head, "camera_rgb_optical_frame", (0.0, 0.0, -1.0))
        tf.sendTransform([camera, messages.transform_message(head, "crate", POSE)])

    with node("blort_bridge", box=BOX, tracker="tf", object="crate"):
        repeat_until(lambda: len(poses) > 3, send)
    np.testing.assert_allclose(pose_of(poses[-1]), np.add(POSE, np.eye(7)[2]), atol=1e-9)
    assert np.all(np.diff([pose.header.stamp.secs for pose in poses]) > 0)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [({}, "add box:="), ({"box": BOX, "tracker": "blrot"}, "unknown tracker:=blrot")],
)
def test_a_bad_start_names_its_cause(ros_master, parameters, cause):
    with node("blort_bridge", **parameters) as bridge:
        assert bridge.ends() == 1
        assert cause in bridge.output()


def test_simulated_time_without_a_clock_is_named(ros_master):
    rospy.set_param("/use_sim_time", True)
    try:
        with node("blort_bridge", box=BOX) as bridge:
            bridge.says("nothing publishes /clock")
    finally:
        rospy.delete_param("/use_sim_time")
