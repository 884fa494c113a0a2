"""scripts/demo steer: scan an unknown object, push it to a goal, and film that."""

from __future__ import annotations

import os
import shlex
import tempfile
from pathlib import Path
from typing import Any

import actionlib
import numpy as np
import rospy
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import Image
from std_msgs.msg import String
from trainer.msg import PushToAction, PushToGoal

from pushlab.counts import counted
from pushlab.data import Camera
from pushlab.geometry import inverted, pose_matrix, pose_row
from pushlab.reporting.animation import Shot, write_animation
from pushlab.ros import messages
from pushlab.ros.demo_launch import Launch, launched
from pushlab.ros.master import private_master
from pushlab.settings import load_settings
from pushlab.simulation.scene import Scene
from pushlab.storage.recording.reader import new_recording_path

SCENE = "simulation: {obstacles: 2}"
GOAL_M = (-0.1, 0.14, 0.0)  # on the table, from where the object starts

_GOAL_S = 240.0
_ENDING_S = 0.5  # is filmed after the result


def steer(folder: Path, launch_args: list[str], start_s: float) -> int:
    earlier = set(folder.glob("*.bag"))
    with private_master() as env, tempfile.NamedTemporaryFile("w", suffix=".yaml") as scene:
        print(SCENE, file=scene, flush=True)
        os.environ.pop("ROS_HOSTNAME", None)
        os.environ.update(env)
        rospy.init_node("demo", argv=[], disable_signals=True)
        arguments = {"camera": "sim", "shape": "scan", "config": scene.name, "output": folder}
        given = dict(word.split(":=", 1) for word in launch_args)
        if given.keys() & {"box", "cylinder"}:
            del arguments["shape"]
        words = [f"{name}:={value}" for name, value in {**arguments, **given}.items()]
        try:
            with launched(["steer.launch", *words], env, shown="steer: |saved ") as launch:
                result, shots = _push_to_goal(launch, start_s)
        finally:
            rospy.signal_shutdown("the demo is over")
    if shots:
        path = write_animation(new_recording_path(folder, "steer").with_suffix(".gif"), shots)
        print(f"wrote {path}")
    print(_verdict(result))
    for bag in set(folder.glob("free_*.bag")) - earlier:
        print(f"To see its pushes: pushlab show {shlex.quote(str(bag))} -o all.svg")
    return 0 if result.arrived else 1


def _push_to_goal(launch: Launch, start_s: float) -> tuple[Any, list[Shot]]:
    statuses, shots = [""], []
    rospy.Subscriber("/pushlab/steer/status", String, lambda status: statuses.append(status.data))
    client = actionlib.SimpleActionClient("/pushlab/push_to", PushToAction)
    launch.wait_until(lambda: statuses[-1].startswith("ready"), start_s)
    launch.wait_until(lambda: client.wait_for_server(rospy.Duration.from_sec(0.1)), start_s)
    camera = rospy.Subscriber(
        "/pushlab/steer/image",
        Image,
        lambda image: shots.append(_shot(image, statuses[-1])),
        buff_size=1 << 22,
    )
    client.send_goal(PushToGoal(_goal()))
    launch.wait_until(client.get_result, _GOAL_S)
    rospy.sleep(_ENDING_S)
    camera.unregister()
    return client.get_result(), shots


def _goal() -> PoseStamped:
    """In the camera's frame, with a heading to the right of its image."""
    scene = Scene.from_settings(load_settings())
    goal = inverted(scene.resting_camera()) @ pose_matrix([*(scene.middle() + GOAL_M), 0, 0, 0, 1])
    return messages.pose_message(messages.header(0.0, Camera.frame_id), pose_row(0.0, goal)[1:])


def _shot(image: Image, status: str) -> Shot:
    bgr = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
    return Shot.of(image.header.stamp.to_sec(), bgr, status.split(" | ")[-1])


def _verdict(result: Any) -> str:
    if not result.arrived:
        return f"The goal was not reached: {result.reason}."
    return (
        f"The goal was reached in {counted(result.pushes, 'push')}, "
        f"to {1000 * result.distance_m:.1f} mm "
        f"and {np.degrees(result.angle_rad):.1f} degrees as the camera measures it."
    )
