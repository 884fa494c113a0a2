"""What the box's and the marker's bridges share: following a topic or a tf frame."""

from __future__ import annotations

import abc
import functools
import time
from typing import Any

import numpy as np
import rospy
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String

from pushlab.errors import PushlabError
from pushlab.importing.frames import Reframer, measured_poses
from pushlab.importing.pose_filter import PoseFilter
from pushlab.importing.pose_messages import WirePose
from pushlab.motion.buffer import JUMP_S
from pushlab.ros.node import quiet_at_shutdown
from pushlab.ros.tf_input import TfInput
from pushlab.ros.watchdog import Watchdog
from pushlab.settings import Settings

LOST_AFTER_S = 0.5
TICK_S = 1 / 60


class Bridge(abc.ABC):
    """A subclass calls follow_topic or follow_frame when it is ready to publish."""

    def __init__(self, body: str, keep: PoseFilter, settings: Settings) -> None:
        self._filter, self._settings = keep, settings
        self._stream = "object" if body == "box" else "marker"
        self._reframer = Reframer(self._stream)
        self._frame = ""  # the one that is followed
        self._partner_frame = ""  # in which the other body, or the table, is measured
        self._heard: dict[str, tuple[float, float]] = {}
        self._accepted_s = -LOST_AFTER_S
        self._said: set[str] = set()
        self._state = ""
        self._status = rospy.Publisher(f"{body}/status", String, queue_size=10, latch=True)
        rospy.Subscriber("table/pose", PoseStamped, self.note_partner, queue_size=1)

    @abc.abstractmethod
    def decode(self, md5: str, raw: bytes) -> WirePose: ...

    @abc.abstractmethod
    def publish(self, row: np.ndarray, frame_id: str) -> None: ...

    @abc.abstractmethod
    def unnamed_frame(self) -> str:
        """The frame of a pose that names none, or "" while that is not known."""

    @abc.abstractmethod
    def target_frame(self) -> str:
        """The frame in which to look up the one that is followed, or "" likewise."""

    def follow_topic(self, topic: str, fix: str) -> None:
        self._watchdog = Watchdog({"pose": (rospy.resolve_name(topic), fix)})
        rospy.Subscriber(topic, rospy.AnyMsg, self._receive, queue_size=1000, tcp_nodelay=True)

    def follow_frame(self, frame: str, fix: str) -> None:
        self._frame = frame.lstrip("/")
        self._watchdog = Watchdog({"pose": ("/tf", fix)})

    def note_partner(self, seen: Any) -> None:
        self._partner_frame = seen.header.frame_id.lstrip("/")

    def run(self) -> None:
        while not rospy.is_shutdown():
            if self._frame:
                self._poll_frame()
            self._report()
            time.sleep(TICK_S)

    @functools.cached_property
    def tf(self) -> TfInput:
        return TfInput()

    def say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            rospy.logwarn("%s", text)

    def _receive(self, message: rospy.AnyMsg) -> None:
        about = message._connection_header
        try:
            pose = self.decode(about["md5sum"], message._buff)
        except PushlabError as error:
            self.say_once(f"{about['topic']} carries {about['type']}: {error}")
            return
        self._heard["pose"] = time.monotonic(), pose.stamp_s or 0.0
        if frame_id := pose.frame or self.unnamed_frame():
            with quiet_at_shutdown():
                self._forward(self._filter.accept([pose], [rospy.get_time()]).rows, frame_id)

    def _poll_frame(self) -> None:
        tree, target = self.tf.tree(), self.target_frame()
        if not tree.are_joined(target, self._frame):
            return
        if (link := tree.measured_link(self._frame, target)) is None:
            return
        until_s = min(link.rows.last_s, tree.known_until_s(target, self._frame))
        from_s = self._heard.get("pose", (0.0, np.inf))[1]
        if until_s < from_s - JUMP_S:  # the first poll, or the clock jumped back
            from_s = np.nextafter(until_s, -np.inf)
        stamps_s = link.rows.around(from_s, until_s)[:, 0]
        if len(stamps_s := stamps_s[(stamps_s > from_s) & (stamps_s <= until_s)]):
            self._heard["pose"] = time.monotonic(), stamps_s[-1]
            poses, parent = measured_poses(self._frame, link, target, stamps_s, tree)
            rows = self._filter.accept_rows(poses).rows
            rows = rows if self._stream == "object" else rows[:, :4]
            self._forward(self._reframer.rows_in(target, parent, rows, tree), target)
        elif "pose" not in self._heard:
            self._heard["pose"] = time.monotonic(), until_s

    def _forward(self, rows: np.ndarray, frame_id: str) -> None:
        for row in rows:
            self._accepted_s = time.monotonic()
            self.publish(row, frame_id)

    def _report(self) -> None:
        self._watchdog.check(self._heard)
        state = "tracking" if time.monotonic() - self._accepted_s < LOST_AFTER_S else "lost"
        if state != self._state:
            self._state = state
            self._status.publish(state)
        for reason in list(self._filter.skipped):
            self.say_once(f"dropping poses: {reason}")
