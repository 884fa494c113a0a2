"""The live chain with the simulator running: rates, and the delay from image stamp to pose."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
import time

import numpy as np
import rospy
from geometry_msgs.msg import PointStamped, PoseStamped
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String

from pushlab.camera.topics import KINECT_TOPICS
from pushlab.ros.master import private_master, running

OUTPUTS = {
    "box pose": ("/pushlab/box/pose", PoseStamped),
    "marker point": ("/pushlab/marker/point", PointStamped),
}


def listen(topic: str, kind: type) -> list[tuple[float, float]]:
    """A list that fills with (stamp, time received)."""
    heard: list[tuple[float, float]] = []
    rospy.Subscriber(
        topic,
        kind,
        lambda m: heard.append((m.header.stamp.to_sec(), time.time())),
        tcp_nodelay=True,
    )
    return heard


def measure(seconds: float) -> dict[str, np.ndarray]:
    with private_master() as env, tempfile.TemporaryDirectory() as folder:
        os.environ.update(env)
        rospy.init_node("benchmark", argv=[], disable_signals=True)
        topics = {"camera": (KINECT_TOPICS["camera_info"], CameraInfo), **OUTPUTS}
        heard = {name: listen(*topic) for name, topic in topics.items()}
        launch = [
            "roslaunch",
            "trainer",
            "collect_rotate.launch",
            "camera:=sim",
            f"output:={folder}",
        ]
        with running(launch, env, stdout=subprocess.DEVNULL):
            rospy.wait_for_message("/pushlab/recorder/status", String, 300)
            rospy.wait_for_message(*OUTPUTS["box pose"], 300)
            start_s = time.time() + 2
            time.sleep(seconds + 3)
        rospy.signal_shutdown("measured")
    rows = {name: np.array(each) for name, each in heard.items()}
    return {n: r[(r[:, 0] >= start_s) & (r[:, 0] < start_s + seconds)] for n, r in rows.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    rows = measure(10 if parser.parse_args().quick else 40)
    frames = rows.pop("camera")
    rate_hz = (len(frames) - 1) / np.ptp(frames[:, 1])
    print(f"Simulated camera: {len(frames)} frames at {rate_hz:.2f} Hz.\n")
    print("| Output | Frames answered | Its stamp to arrival, median | 99th percentile |")
    print("|---|---|---|---|")
    for name, heard in rows.items():
        median_ms, worst_ms = np.percentile(1000 * (heard[:, 1] - heard[:, 0]), [50, 99])
        print(
            f"| {name} | {len(heard) / len(frames):.1%} | {median_ms:.1f} ms | {worst_ms:.1f} ms |"
        )


if __name__ == "__main__":
    main()
