"""Live cameras whose depth is unregistered, or whose units or intrinsics are wrong."""

import contextlib
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import rospy
from box_scenes import Studio, Thing, pose
from geometry_msgs.msg import PoseStamped
from live import program, wait_until
from live_camera import CAPTURE, at_30_hz
from std_msgs.msg import String
from two_lenses import BOX, CAMERA_FROM_BOX, LINKS, TOPICS, packets, tf_packet, views

from pushlab.camera import sensor_messages
from pushlab.message_types import describe
from pushlab.ros import messages
from pushlab.ros.camera_output import RawPublisher

LAUNCH = ["roslaunch", "trainer", "camera.launch", "camera:=none"]
LAUNCH += [f"{role}:={topic}" for role, topic in TOPICS.items()]


@pytest.fixture
def send(ros_master):
    """send({topic: packet}) publishes, on topics that last until the test ends."""
    outputs = {}

    def publish(by_topic):
        for topic, packet in by_topic.items():
            if topic not in outputs:
                definition, md5 = describe(packet.type)
                outputs[topic] = RawPublisher(topic, packet.type, md5, definition, queue_size=5)
            outputs[topic].publish(sensor_messages.serialize(packet))

    yield publish
    for output in outputs.values():
        output.publisher.unregister()
    with contextlib.suppress(KeyError):
        rospy.delete_param("/pushlab")


def test_depth_is_registered_as_soon_as_its_transform_comes(send, hear, ros_master):
    pair = views()
    statuses, poses = hear("/pushlab/box/status", String), hear("/pushlab/box/pose", PoseStamped)
    with at_30_hz(lambda stamp_s: send(packets(*pair, stamp_s))), program(*LAUNCH):
        wait_until(lambda: statuses and "provide a transform" in statuses[-1].data)
        assert not poses
        send({"/tf_static": tf_packet(LINKS)})
        wait_until(lambda: len(poses) > 5)
        command = [sys.executable, "-m", "pushlab", "check", "--seconds", "2"]
        assert "from its calibration" in subprocess.run(command, env=ros_master, **CAPTURE).stdout
    position = messages.xyz(poses[-1].pose.position)
    np.testing.assert_allclose(position, CAMERA_FROM_BOX[:3, 3], atol=0.0015)


def test_stale_intrinsics_give_no_pose_and_a_wrong_unit_ends_the_launch(send, hear):
    ball = Thing(pose(-0.1, 0, 0.05), (0.024,) * 3, (40, 220, 40), round_axes=3)
    frame = Studio().frame(BOX, ball)
    shown = [replace(frame, camera=replace(frame.camera, fx=262.5, fy=262.5, cx=159.5, cy=119.5))]
    statuses, poses = hear("/pushlab/box/status", String), hear("/pushlab/box/pose", PoseStamped)

    def publish(stamp_s):
        send(packets(shown[-1], shown[-1], stamp_s, units_per_m=4000))

    with at_30_hz(publish), program(*LAUNCH) as launch:
        wait_until(lambda: statuses and "as for 320 x 240 images" in statuses[-1].data)
        assert not poses
        shown.append(frame)
        launch.ends()
        assert "camera.depth_scale, such as 0.25" in launch.output()
