"""The live chain with the simulator: rates, delays, what a scanned T teaches, and steering."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import actionlib
import numpy as np
import rospy
from geometry_msgs.msg import PointStamped, PoseStamped
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String
from trainer.msg import PushToAction, PushToGoal

from pushlab.camera.topics import KINECT_TOPICS
from pushlab.ros.master import private_master, running
from pushlab.ros.messages import header, pose_message
from pushlab.settings import load_settings
from pushlab.simulation.arm import BASE_FRAME, work_area_m
from pushlab.simulation.scene import Scene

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
    env: dict[str, str], label: str, folder: str, seconds: float | None, *arguments: str
) -> dict[str, np.ndarray]:
    """What was heard in so many seconds of a launch or, with None, until it ends."""
    topics = {"camera": (KINECT_TOPICS["camera_info"], CameraInfo), **OUTPUTS}
    launch = ["roslaunch", "trainer", f"collect_{label}.launch", "camera:=sim", f"output:={folder}"]
    with ExitStack() as stack:
        heard = {name: listen(stack, *topic) for name, topic in topics.items()}
        process = stack.enter_context(
            running([*launch, *arguments], env, stdout=subprocess.DEVNULL)
        )
        rospy.wait_for_message("/pushlab/recorder/status", String, 300)
        rospy.wait_for_message(*OUTPUTS["box pose"], 300)
        start_s = time.time() + 2
        if seconds:
            time.sleep(seconds + 3)
        else:
            process.wait()
    rows = {name: np.array(each) for name, each in heard.items()}
    end_s = start_s + seconds if seconds else rows["camera"][-1, 0] - 1
    return {n: r[(r[:, 0] >= start_s) & (r[:, 0] < end_s)] for n, r in rows.items()}


def print_rates(title: str, rows: dict[str, np.ndarray]) -> None:
    frames = rows.pop("camera")
    rate_hz = (len(frames) - 1) / np.ptp(frames[:, 1])
    print(f"{title}: {len(frames)} simulated frames at {rate_hz:.2f} Hz.\n")
    print("| Output | Frames answered | Its stamp to arrival, median | 99th percentile |")
    print("|---|---|---|---|")
    for name, heard in rows.items():
        median_ms, worst_ms = np.percentile(1000 * (heard[:, 1] - heard[:, 0]), [50, 99])
        print(
            f"| {name} | {len(heard) / len(frames):.1%} | {median_ms:.1f} ms | {worst_ms:.1f} ms |"
        )
    print(flush=True)


def scanned_tee(env: dict[str, str], folder: str, pushes: int, seed: int) -> None:
    """The original's three commands, on an object of which they are told nothing."""
    for label in ("move", "rotate"):
        arguments = "shape:=scan", f"pushes:={pushes}", f"seed:={seed}"
        print_rates(f"A scanned T, {label}", collect(env, label, folder, None, *arguments))
    result = Path(folder, "result.json")
    evaluate = ["rosrun", "trainer", "evaluate", folder, "--json", str(result)]
    subprocess.run(evaluate, env=env, stdout=subprocess.DEVNULL, check=True)
    found = json.loads(result.read_text())
    best = found["best"]["velocity_only"]
    print(
        f"From velocities alone, on {found['pushes']['test']} pushes: "
        f"{best['accuracy']:.1%} (space {best['space']}, {best['learner']})."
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
    print(f"Steering a scanned T: {arrived} of {goals} goals reached.\n")
    print(
        "| Topic | Rate while steering | Interval, 99th percentile | Longest |\n|---|---|---|---|"
    )
    for name, rows in heard.items():
        at_s = np.array(rows)[:, 1]
        gaps_s = np.concatenate([np.diff(at_s[(a <= at_s) & (at_s <= b)]) for a, b in spans_s])
        worst_ms, longest_ms = np.percentile(1000 * gaps_s, [99, 100])
        print(f"| {name} | {1 / gaps_s.mean():.2f} Hz | {worst_ms:.0f} ms | {longest_ms:.0f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", choices=("box", "scan", "steer"))
    parser.add_argument("--seed", type=int, default=12, help="of the pushes on the T")
    args = parser.parse_args()
    with private_master() as env, tempfile.TemporaryDirectory() as folder:
        os.environ.update(env)
        rospy.init_node("benchmark", argv=[], disable_signals=True)
        if args.only in (None, "box"):
            print_rates("A box", collect(env, "rotate", f"{folder}/box", 10 if args.quick else 40))
        if args.only in (None, "scan"):
            scanned_tee(env, f"{folder}/scan", 6 if args.quick else 30, args.seed)
        if args.only in (None, "steer"):
            steering(env, f"{folder}/steer", 2 if args.quick else 6)
        rospy.signal_shutdown("measured")


if __name__ == "__main__":
    main()
