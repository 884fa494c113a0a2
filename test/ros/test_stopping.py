"""However early or roughly the nodes are stopped, they leave nothing behind."""

import itertools
import re
import signal
import socket
from pathlib import Path

import pytest
import rospy
from geometry_msgs.msg import PoseStamped
from live import node, program, wait_until
from std_msgs.msg import String

from pushlab.ros import messages


def test_nodes_do_not_outlive_a_killed_launch(hear, ros_master):
    statuses = hear("/pushlab/marker/status", String)
    with program("roslaunch", "trainer", "camera.launch", "camera:=none") as launch:
        wait_until(lambda: statuses)
        launch.process.kill()
    wait_until(lambda: not any("/pushlab/marker/" in t for t, _ in rospy.get_published_topics()))


def test_a_missing_bag_leaves_no_traceback_and_no_simulated_time(ros_master):
    with program("roslaunch", "trainer", "camera.launch", "camera:=bag", "bag:=no.bag") as launch:
        launch.says("no.bag does not exist")
        launch.ends()
    assert not rospy.has_param("/use_sim_time")


def test_ctrl_c_while_the_nodes_load_leaves_no_traceback(ros_master):
    with program("roslaunch", "trainer", "camera.launch", "camera:=none") as launch:
        launch.says("box_tracker-2]: started with pid")
        pids = re.findall(r"_tracker-\d\]: started with pid \[(\d+)\]", launch.output())
        assert len(pids) == 2
        wait_until(lambda: all("numpy" in Path(f"/proc/{pid}/maps").read_text() for pid in pids))
        launch.process.send_signal(signal.SIGINT)
        assert launch.ends() == 0


def test_ctrl_c_while_a_node_joins_the_master_leaves_no_traceback(ros_master, monkeypatch):
    with socket.socket() as no_master:  # holds a port that never answers, so joining lasts
        no_master.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ROS_MASTER_URI", f"http://127.0.0.1:{no_master.getsockname()[1]}")
        with node("box_tracker") as tracker:
            tracker.says("master may not be running yet")
            tracker.process.send_signal(signal.SIGINT)
            tracker.ends()


@pytest.mark.parametrize("attempt", range(3))  # a signal may fall between two poses
def test_ctrl_c_in_a_flood_of_poses_leaves_no_traceback(hear, speak, attempt):
    poses, steps = hear("/pushlab/box/pose", PoseStamped), itertools.count(1)
    with node("blort_bridge", box="0.18 0.12 0.06", tracker="topic") as bridge:
        source = speak("/pushlab/pose", PoseStamped)

        def flood():
            for step in itertools.islice(steps, 1000):
                head = messages.header(0.01 * step, "cam")
                source.publish(messages.pose_message(head, (1e-4 * step, 0, 1, 0, 0, 0, 1)))

        wait_until(lambda: flood() or poses, bridge.output)
        bridge.process.send_signal(signal.SIGINT)
        wait_until(lambda: flood() or bridge.process.poll() is not None, bridge.output)
        assert bridge.ends() == 0
