"""Records the camera's messages as they arrive, to a bag that `pushlab track` reads."""

from __future__ import annotations

import queue
import shutil
import time
from collections import deque
from typing import Tuple

import rospy

from pushlab.camera.sensor_messages import INFO, TYPES_OF_ROLE
from pushlab.camera.topics import depth_info_topic
from pushlab.counts import counted
from pushlab.errors import PushlabError
from pushlab.ros.camera_input import subscribe_raw
from pushlab.ros.node import number_param, path_param, run_node, text_param
from pushlab.settings import Settings
from pushlab.storage.camera_bag import CameraBagWriter
from pushlab.storage.recording.reader import default_folder, new_recording_path

ROLES = ("color", "depth", "camera_info")
RESERVE_GB = 2.0  # left free for the recording itself
BACKLOG = 180  # messages: two seconds of a slow disk
ESTIMATE_AFTER_S = 2.0
SMALL_BACKLOG = 200_000  # minutes of a robot's tf, while the camera starts

_Item = Tuple[str, str, float, bytes]  # topic, type, time and message


class ImageRecorderNode:
    def __init__(self, _settings: Settings) -> None:
        if "points" in rospy.get_param("/pushlab/topics", {}):
            raise PushlabError("clouds are too large to record; use depth:=TOPIC, not points:=")
        simulated = text_param("~camera") == "sim"
        self._folder = (path_param("~output") or default_folder(simulated)) / "images"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._reserve_bytes = 1e9 * (number_param("~reserve_gb") or RESERVE_GB)
        self._path = new_recording_path(self._folder, "camera")
        self._writer = CameraBagWriter(self._path, simulated)
        self._queue: queue.Queue[_Item] = queue.Queue(BACKLOG)
        self._small: deque[_Item] = deque(maxlen=SMALL_BACKLOG)
        self._bytes = self._dropped = 0
        self._measuring_since_s: float | None = None
        for role in ROLES:
            subscribe_raw(rospy.resolve_name(role), self._receive_image, role)
        # For a robot's tool, and for depth that `track` must register.
        for topic in ("/tf", "/tf_static"):
            self._record_small(topic)

    def run(self) -> None:
        while not (rospy.is_shutdown() and self._queue.empty()):
            if self._spare_bytes() <= 0:
                raise PushlabError(
                    f"images are no longer recorded: under {self._reserve_bytes / 1e9:g} GB is "
                    f"free in {self._folder}; free some space. Pushes are still recorded"
                )
            try:
                topic, type_name, time_s, raw = self._queue.get(timeout=0.1)
            except queue.Empty:
                continue
            self._writer.write_raw(topic, type_name, time_s, raw)
            self._count(len(raw))
            while self._small:
                self._writer.write_raw(*self._small.popleft())

    def close(self) -> None:
        self._writer.close()
        if not self._bytes:
            self._path.unlink()
            return
        dropped = counted(self._dropped, "message")
        lost = f"; the disk was too slow for {dropped}" if self._dropped else ""
        print(f"saved {self._bytes / 1e6:.0f} MB of images in {self._path}{lost}", flush=True)

    def _record_depth_info(self) -> None:
        """A driver that sends images has advertised its topics."""
        infos = [name for name, kind in rospy.get_published_topics() if kind == INFO]
        if topic := depth_info_topic({role: rospy.resolve_name(role) for role in ROLES}, infos):
            self._record_small(topic)

    def _record_small(self, topic: str) -> None:
        """Such messages wait for the next image, and take no image's place in the queue."""
        rospy.Subscriber(topic, rospy.AnyMsg, lambda each: self._small.append(_item(topic, each)))

    def _receive_image(self, message: rospy.AnyMsg, role: str) -> None:
        if message._connection_header["type"] in TYPES_OF_ROLE[role]:
            try:
                self._queue.put_nowait(_item(rospy.resolve_name(role), message))
            except queue.Full:
                self._dropped += 1

    def _spare_bytes(self) -> float:
        return shutil.disk_usage(self._folder).free - self._reserve_bytes

    def _count(self, size: int) -> None:
        if not self._bytes:
            self._measuring_since_s = time.monotonic()
            self._record_depth_info()
        self._bytes += size
        elapsed_s = time.monotonic() - (self._measuring_since_s or float("inf"))
        if elapsed_s > ESTIMATE_AFTER_S:
            self._measuring_since_s, rate = None, self._bytes / elapsed_s
            room = f"there is room for {self._spare_bytes() / rate / 60:.0f} minutes"
            print(f"recording images to {self._path} at {rate / 1e6:.0f} MB/s; {room}", flush=True)


def _item(topic: str, message: rospy.AnyMsg) -> _Item:
    return topic, message._connection_header["type"], rospy.get_time(), message._buff


def main() -> int:
    return run_node("image_recorder", ImageRecorderNode)
