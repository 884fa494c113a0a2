"""`pushlab track` beside a script that only decodes the same bag: rosbags reads it, and OpenCV
turns each image into colour or metres, on as many threads as `track` has for that. Each is a whole
process, start-up included, with Python's bytecode and numba's kernels cached, and keeps its best of
two runs. The simulated bags repeat one rendered session of 640 x 480 frames, either raw, or as JPEG
and PNG. `track` must also load numba, which dominates a short bag, and follow the box and the
marker from frame to frame on one thread, which dominates when raw images leave nothing to decode.
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from common import aimed, print_table, timed_command

from pushlab.camera import sensor_messages
from pushlab.camera.reprojection import register
from pushlab.camera.topics import KINECT_TOPICS
from pushlab.data import Camera
from pushlab.process import core_count
from pushlab.settings import load_settings
from pushlab.simulation.rig import SimulatedRig
from pushlab.storage.camera_bag import MOST_DECODING_THREADS, CameraBagWriter

REGISTRATIONS = 50
AIM = 1.3
JUST_DECODE = """
import sys, cv2, numpy as np
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from rosbags.rosbag1 import Reader
from rosbags.typesys import Stores, get_typestore

def decode(image):
    if hasattr(image, "format"):
        pixels = cv2.imdecode(image.data[12 * ("Depth" in image.format):], cv2.IMREAD_UNCHANGED)
    else:
        pixels = image.data.view(np.uint16 if image.encoding == "16UC1" else np.uint8)
    return pixels * np.float32(0.001) if pixels.dtype == np.uint16 else pixels

store, ahead = get_typestore(Stores.ROS1_NOETIC), deque()
with Reader(sys.argv[1]) as bag, ThreadPoolExecutor(int(sys.argv[2])) as pool:
    for connection, _, raw in bag.messages([c for c in bag.connections if "Image" in c.msgtype]):
        ahead.append(pool.submit(decode, store.deserialize_ros1(raw, connection.msgtype)))
        if len(ahead) > 16:
            ahead.popleft().result()
"""
# Both programs get the same memory allocator and garbage collector.
TUNED = "from pushlab.process import tune_process; tune_process()"
# A child's ru_maxrss starts from its parent's, so the child reports its own peak.
TRACK = """
import sys
from pushlab.cli.main import main
assert main(["track", sys.argv[1], "-o", sys.argv[2], "--label", "move"]) == 0
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def compressed(role, packet):
    """As image_transport does by default: JPEG at quality 80, and PNG after a 12-byte header."""
    image = packet.message
    if role == "color":
        pixels = image.data.reshape(image.height, image.width, 3)
        data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].ravel()
        suffix, form = "/compressed", "bgr8; jpeg compressed bgr8"
    else:
        png = cv2.imencode(".png", image.data.view(np.uint16).reshape(image.height, -1))[1]
        data = np.append(np.zeros(12, np.uint8), png)
        suffix, form = "/compressedDepth", "16UC1; compressedDepth png"
    head = sensor_messages.COMPRESSED, packet.stamp_s, packet.frame_id
    return KINECT_TOPICS[role] + suffix, sensor_messages.build(*head, format=form, data=data)


def render(pushes):
    """{transport: [the (topic, packet) pairs of each frame]}"""
    session = {"raw": [], "compressed": []}
    with SimulatedRig(load_settings(), 0) as rig:
        for tick in rig.session("move", pushes):
            packets = sensor_messages.frame_packets(tick.frame).items()
            raw = [(KINECT_TOPICS[role], packet) for role, packet in packets]
            small = [compressed(*each) for each in packets if each[0] != "camera_info"]
            session["raw"].append(raw)
            session["compressed"].append([raw[0], *small])
    return session


def write(path, session, frames):
    with CameraBagWriter(path) as bag:
        for index, messages in zip(range(frames), itertools.cycle(session)):
            for topic, packet in messages:
                stamp_s = 1000 + index / 30 + packet.stamp_s - messages[0][1].stamp_s
                fields = {k: v for k, v in vars(packet.message).items() if k != "header"}
                again = sensor_messages.build(packet.type, stamp_s, packet.frame_id, **fields)
                bag.write_raw(topic, packet.type, stamp_s, sensor_messages.serialize(again))
    return path


def compared(name, frames, bag, folder, runs):
    recording, decodings, trackings = folder / "recording.bag", [], []
    python, threads = (sys.executable, "-c"), core_count(MOST_DECODING_THREADS)
    for _ in range(runs):
        decodings.append(timed_command(*python, TUNED + JUST_DECODE, bag, threads))
        trackings.append(timed_command(*python, TRACK, bag, recording))
        recording.unlink()
    decoding_s, (track_s, _, out) = min(decodings).seconds, min(trackings)
    ratio = aimed(f"{track_s / decoding_s:.2f}", track_s <= AIM * decoding_s)
    figures = f"{frames / track_s:.0f}", f"{int(out.split()[-1]) / 1024:.0f}"
    return [name, f"{frames:,}", f"{decoding_s:.2f}", f"{track_s:.2f}", ratio, *figures]


def report_registration():
    pairs = {
        "Kinect v1": (Camera(fx=580, fy=580), Camera()),
        "RealSense D435": (Camera(fx=390, fy=390), Camera(fx=613, fy=613)),
        "RealSense D435, 720p": (
            Camera(1280, 720, 640, 640, 639.5, 359.5),
            Camera(1280, 720, 920, 920, 639.5, 359.5),
        ),
    }
    color_from_depth, random = np.eye(4), np.random.default_rng(0)
    color_from_depth[0, 3] = 0.025
    rows = []
    for name, (depth, color) in pairs.items():
        depth_m = random.normal(0.9, 0.002, (depth.height, depth.width)).astype(np.float32)
        register(depth_m, depth, color, color_from_depth)
        start_s = time.process_time()
        for _ in range(REGISTRATIONS):
            register(depth_m, depth, color, color_from_depth)
        rows.append([name, f"{1000 * (time.process_time() - start_s) / REGISTRATIONS:.1f}"])
    caption = "Registering made-up depth, for a camera whose driver does not:"
    print_table(caption, ["Camera", "CPU ms a frame"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    cases = [("compressed", 300), ("compressed", 5400), ("raw", 1800)]
    cases, runs = ([("compressed", 100), ("raw", 100)], 1) if quick else (cases, 2)
    session, rows = render(1 if quick else 3), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compared("warm-up", 60, write(folder / "warm.bag", session["compressed"], 60), folder, 1)
        if os.environ.get("PUSHLAB_DATA"):
            real = Path(os.environ["PUSHLAB_DATA"]) / "rgbd/cube.bag"
            rows.append(compared("real cube, compressed", 99, real, folder, runs))
        for transport, frames in cases:
            bag = write(folder / "camera.bag", session[transport], frames)
            rows.append(compared(f"simulated, {transport}", frames, bag, folder, runs))
            bag.unlink()
    header = ["Bag", "Frames", "Decoding, s", "track, s", "Ratio", "Frames a second", "Peak MB"]
    print_table(f"The aim is a ratio of {AIM} or less.", header, rows)
    report_registration()


if __name__ == "__main__":
    main()
