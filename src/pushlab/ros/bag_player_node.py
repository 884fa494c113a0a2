"""Plays a camera bag on the Kinect's topics, with /clock, once the other nodes are listening.

`rosbag play` would need the topics' names, and would start while the trackers are still loading.
"""

from __future__ import annotations

import contextlib
import io
import itertools
import time
from typing import Any, Iterator

import rosgraph
import rospy
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from pushlab.camera.sensor_messages import CAMERA_TYPES, TYPES_OF_ROLE
from pushlab.camera.topics import KINECT_TOPICS
from pushlab.data import Frame
from pushlab.errors import PushlabError
from pushlab.importing.pose_messages import TF_MESSAGE
from pushlab.ros.camera_output import CameraOutput, RawPublisher
from pushlab.ros.node import number_param, path_param, run_node, text_param
from pushlab.settings import Settings
from pushlab.storage.bag.base import Message
from pushlab.storage.camera_bag import CameraBag

CLOCK_TICK_S = 0.01
TRACKER_WAIT_S = 600.0  # the first start compiles their kernels
OTHERS_WAIT_S = 20.0
SETTLE_S = 0.7  # for connections to open before the first message, and drain after the last
MAX_SKEW_S = 1.0


class BagPlayerNode:
    def __init__(self, settings: Settings) -> None:
        path = path_param("~bag")
        if path is None:
            raise PushlabError("camera:=bag needs the file; add bag:=FILE")
        given = {role: text_param(f"~{role}") for role in TYPES_OF_ROLE}
        self._bag = CameraBag(path, settings, {role: name for role, name in given.items() if name})
        self._rate = number_param("~rate") or 1.0
        self._clock = rospy.Publisher("/clock", Clock, queue_size=10, tcp_nodelay=True)
        self._camera = CameraOutput()
        ours = (rospy.get_namespace(), "/clock", "/rosout", "/diagnostics")
        self._relays = {
            name: RawPublisher(name, topic.type, topic.md5)
            for name, topic in self._bag.reader.topics.items()
            if topic.md5 and topic.type not in CAMERA_TYPES and not name.startswith(ours)
        }
        self._static: dict[str, Any] = {}  # transforms by their child frame

    def run(self) -> None:
        timeline = self._bag.timeline(self._relays)
        opening = self._read_to_first_frame(timeline)
        self._wait_for_listeners(opening[0][0])
        rospy.loginfo("playing %s", self._bag.describe())
        self._start = opening[0][0], time.monotonic()
        for time_s, item in itertools.chain(opening, timeline):
            self._advance_to(time_s)
            if rospy.is_shutdown():
                return
            if isinstance(item, Frame):
                self._camera.publish(item)
            else:
                self._relay(item)
        self._advance_to(self._bag_time_s() + SETTLE_S * self._rate)
        rospy.loginfo("the bag has ended%s", "".join(f"; {n}" for n in self._bag.notes()))

    def close(self) -> None:
        self._bag.reader.close()

    def _relay(self, message: Message) -> None:
        raw = message.raw
        if message.topic == "/tf_static" and message.md5 == TF_MESSAGE:
            # A latch holds one message, so each must repeat what the earlier publishers sent.
            transforms = TFMessage().deserialize(raw).transforms
            self._static.update((each.child_frame_id.lstrip("/"), each) for each in transforms)
            TFMessage(list(self._static.values())).serialize(buffer := io.BytesIO())
            raw = buffer.getvalue()
        self._relays[message.topic].publish(raw)

    def _read_to_first_frame(
        self, timeline: Iterator[tuple[float, Any]]
    ) -> list[tuple[float, Any]]:
        """A bag that is of no use fails here, before any waiting."""
        opening = [next(timeline)]
        while not isinstance(opening[-1][1], Frame):
            opening.append(next(timeline))
        # A repacked bag's record times can be years from its stamps; the clock follows the stamps.
        skew_s = opening[-1][1].depth_stamp_s - opening[-1][0]
        self._skew_s = skew_s if abs(skew_s) > MAX_SKEW_S else 0.0
        return opening

    def _bag_time_s(self) -> float:
        bag_s, wall_s = self._start
        return bag_s + (time.monotonic() - wall_s) * self._rate

    def _advance_to(self, time_s: float) -> None:
        while not rospy.is_shutdown() and (now_s := self._bag_time_s()) < time_s:
            self._tick(now_s)
            time.sleep(min((time_s - now_s) / self._rate, CLOCK_TICK_S))
        # After a stall, go on at the bag's pace: a burst would make the trackers drop frames.
        if self._bag_time_s() - time_s > 0.05 * self._rate:
            self._start = time_s, time.monotonic()
        self._tick(time_s)

    def _tick(self, time_s: float) -> None:
        self._clock.publish(rospy.Time.from_sec(max(time_s + self._skew_s, 0.0)))

    def _wait_for_listeners(self, start_s: float) -> None:
        trackers = {rospy.resolve_name(name) for name in (text_param("~trackers") or "").split()}
        stages = ((TRACKER_WAIT_S, lambda: trackers <= _nodes()[1]), (OTHERS_WAIT_S, _all_listen))
        for limit_s, ready in (*stages, (SETTLE_S, lambda: False)):
            deadline_s = time.monotonic() + limit_s
            while not rospy.is_shutdown() and time.monotonic() < deadline_s and not ready():
                self._tick(start_s)
                time.sleep(0.1)


def _nodes() -> tuple[set[str], set[str], set[str]]:
    """The other nodes in our namespace; those taking images; those taking anything but time."""
    published, subscribed, _ = rosgraph.Master(rospy.get_name()).getSystemState()
    known = {node for _, nodes in published for node in nodes} - {rospy.get_name()}
    return (
        {node for node in known if node.startswith(rospy.get_namespace())},
        set(dict(subscribed).get(KINECT_TOPICS["depth"], ())),
        {node for topic, nodes in subscribed if topic != "/clock" for node in nodes},
    )


def _all_listen() -> bool:
    ours, _, listening = _nodes()
    return ours <= listening


def main() -> int:
    try:
        return run_node("bag_player", BagPlayerNode)
    finally:
        # A master that outlives the launch must not keep later nodes waiting for a clock.
        with contextlib.suppress(KeyError, OSError):
            rospy.delete_param("/use_sim_time")
