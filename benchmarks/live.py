"""The launch files on a simulated rig, with the simulator and the recorder on the same cores. A
delay runs from a result's stamp to its arrival; the marker's point carries the colour stamp, so its
delay includes 12 ms of waiting for depth. The 720p frames are rendered first, and then published at
30 Hz.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Callable

import actionlib
import numpy as np
import rospy
from common import aimed, print_table
from geometry_msgs.msg import PointStamped, PoseStamped
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String
from trainer.msg import PushToAction, PushToGoal

from pushlab.camera.topics import KINECT_TOPICS
from pushlab.data import Camera
from pushlab.ros.camera_output import CameraOutput
from pushlab.ros.master import private_master, running
from pushlab.ros.messages import header, pose_message
from pushlab.settings import load_settings
from pushlab.simulation.arm import BASE_FRAME, work_area_m
from pushlab.simulation.rig import SimulatedRig
from pushlab.simulation.scene import Scene

WIDE_CAMERA = Camera(1280, 720, 920, 920, 639.5, 359.5)  # a RealSense's
HELD_HZ = 29.9
OUTPUTS = {
    "box pose": ("/pushlab/box/pose", PoseStamped),
    "marker point": ("/pushlab/marker/point", PointStamped),
}


def listen(stack: ExitStack, topic: str, kind: type) -> list[tuple[float, float]]:
    """A list that fills with (stamp, time received)."""
    heard: list[tuple[float, float]] = []
    subscriber = rospy.Subscriber(
        topic,
        kind,
        lambda m: heard.append((m.header.stamp.to_sec(), time.time())),
        tcp_nodelay=True,
    )
    stack.callback(subscriber.unregister)
    return heard


def collect(
    env: dict[str, str], label: str, wait: Callable[[subprocess.Popen], object], *arguments: str
) -> dict[str, np.ndarray]:
    """What was heard from 2 s after the first pose until 1 s before `wait` returned."""
    topics = {"camera": (KINECT_TOPICS["camera_info"], CameraInfo), **OUTPUTS}
    launch = ["roslaunch", "trainer", f"collect_{label}.launch", *arguments]
    with ExitStack() as stack:
        heard = {name: listen(stack, *topic) for name, topic in topics.items()}
        process = stack.enter_context(running(launch, env, stdout=subprocess.DEVNULL))
        for node in ("recorder", "box", "marker"):
            rospy.wait_for_message(f"/pushlab/{node}/status", String, 300)
        wait(process)
    rows = {name: np.array(each) for name, each in heard.items()}
    stamps_s = rows["camera"][:, 0]
    ends = stamps_s.searchsorted([rows["box pose"][0, 1] + 2, stamps_s[-1] - 1])
    start_s, end_s = stamps_s[ends] - 0.005  # between two frames' stamps
    return {n: r[(r[:, 0] >= start_s) & (r[:, 0] < end_s)] for n, r in rows.items()}


def rates(title: str, rows: dict[str, np.ndarray]) -> list[str]:
    frames = rows.pop("camera")
    rate_hz = (len(frames) - 1) / np.ptp(frames[:, 1])
    cells = [title, aimed(f"{rate_hz:.2f}", rate_hz >= HELD_HZ)]
    for heard in rows.values():
        median_ms, worst_ms = np.percentile(1000 * (heard[:, 1] - heard[:, 0]), [50, 99])
        cells += [f"{len(heard) / len(frames):.1%}", f"{median_ms:.1f}, {worst_ms:.1f}"]
    return cells


def simulated(env: dict[str, str], label: str, *arguments: str) -> dict[str, np.ndarray]:
    return collect(env, label, subprocess.Popen.wait, "camera:=sim", *arguments)


def wide(env: dict[str, str], folder: str, pushes: int) -> dict[str, np.ndarray]:
    with SimulatedRig(load_settings(), 12, WIDE_CAMERA) as rig:
        frames = [tick.frame for tick in rig.session("rotate", pushes)]

    def publish(_launch: subprocess.Popen) -> None:
        shift_s = time.time() - frames[0].depth_stamp_s
        for frame in frames:
            color_s, depth_s = frame.color_stamp_s + shift_s, frame.depth_stamp_s + shift_s
            time.sleep(max(depth_s - time.time(), 0))
            camera.publish(replace(frame, color_stamp_s=color_s, depth_stamp_s=depth_s))

    camera = CameraOutput()
    heard = collect(env, "rotate", publish, "start_driver:=false", f"output:={folder}")
    for each in camera.publishers.values():
        each.publisher.unregister()
    return heard


def velocity_accuracy(folder: str) -> float:
    result = Path(folder, "result.json")
    evaluate = ["rosrun", "trainer", "evaluate", folder, "--json", str(result)]
    subprocess.run(evaluate, stdout=subprocess.DEVNULL, check=True)
    return json.loads(result.read_text())["best"]["velocity_only"]["accuracy"]


def collecting(env: dict[str, str], folder: str, pushes: int) -> None:
    """The scanned T goes through the original's three commands, which are told nothing of it."""
    box = simulated(env, "rotate", f"pushes:={pushes // 3}", "seed:=12", f"output:={folder}/box")
    rows = [
        rates("a box", box),
        rates("a box at 720p", wide(env, f"{folder}/wide", pushes // 5 + 1)),
    ]
    for label in ("move", "rotate"):
        scan = "shape:=scan", f"pushes:={pushes}", "seed:=12", f"output:={folder}/scan"
        rows.append(rates(f"a scanned T, `{label}`", simulated(env, label, *scan)))
    print_table(
        "Collecting. Aim: 30 Hz. Delays are the median and the 99th percentile.",
        ["Object", "Hz", "Frames with a pose", "Delay, ms", "With a marker", "Delay, ms"],
        rows,
    )
    accuracy = velocity_accuracy(f"{folder}/scan")
    print(
        f"\nThe T's {2 * pushes} pushes give {aimed(f'{accuracy:.1%}', accuracy >= 0.99)} from "
        "velocities alone (aim: 99%)."
    )


def steering(env: dict[str, str], folder: str, goals: int) -> None:
    """Goals round the simulator's table, for a scanned T and an arm."""
    launch = ["roslaunch", "trainer", "steer.launch", "camera:=sim", "shape:=scan", "seed:=1"]
    topics = {
        "camera": (KINECT_TOPICS["camera_info"], CameraInfo),
        "box pose": OUTPUTS["box pose"],
        "target": ("/pushlab/steer/target", PoseStamped),
    }
    rng, spans_s, arrived = np.random.default_rng(0), [], 0
    middle = np.reshape(work_area_m(Scene.from_settings(load_settings(), arm=True)), (2, 2)).mean(0)
    with ExitStack() as stack:
        heard = {name: listen(stack, *topic) for name, topic in topics.items()}
        stack.enter_context(running([*launch, f"output:={folder}"], env, stdout=subprocess.DEVNULL))
        client = actionlib.SimpleActionClient("/pushlab/push_to", PushToAction)
        client.wait_for_server()
        for _ in range(goals):
            half_rad, first = rng.uniform(-1.5, 1.5), len(heard["target"])
            pose = (
                *(middle + rng.uniform(-0.1, 0.1, 2)),
                0,
                0,
                0,
                np.sin(half_rad),
                np.cos(half_rad),
            )
            client.send_goal_and_wait(PushToGoal(pose_message(header(0.0, BASE_FRAME), pose)))
            arrived += client.get_result().arrived
            times_s = [received_s for _, received_s in heard["target"][first:]]
            spans_s += [(times_s[0], times_s[-1])] if times_s else []
    table = []
    for name, rows in heard.items():
        at_s = np.array(rows)[:, 1]
        gaps_s = np.concatenate([np.diff(at_s[(a <= at_s) & (at_s <= b)]) for a, b in spans_s])
        rate_hz, intervals_ms = 1 / gaps_s.mean(), np.percentile(1000 * gaps_s, [99, 100])
        table.append([name, aimed(f"{rate_hz:.2f}", rate_hz >= HELD_HZ), *intervals_ms.astype(int)])
    print_table(
        f"Steering a scanned T, which reached {arrived} of {goals} goals. Aim: 30 Hz.",
        ["Topic", "Hz", "Interval, 99th percentile, ms", "Longest"],
        table,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    with private_master() as env, tempfile.TemporaryDirectory() as folder:
        os.environ.update(env)
        rospy.init_node("benchmark", argv=[], disable_signals=True)
        collecting(env, folder, 6 if quick else 24)
        steering(env, f"{folder}/steer", 2 if quick else 6)
        rospy.signal_shutdown("measured")


if __name__ == "__main__":
    main()
