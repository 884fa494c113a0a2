"""Publishes the marker's centre from a robot or from motion capture: a topic or a tf frame."""

from __future__ import annotations

import time

import numpy as np
import rospy
from geometry_msgs.msg import PointStamped, PoseStamped
from std_msgs.msg import Float64

from pushlab.errors import PushlabError
from pushlab.importing.frames import unnamed_frame
from pushlab.importing.pose_filter import PoseFilter
from pushlab.importing.pose_messages import WirePose, decode_place
from pushlab.ros import messages
from pushlab.ros.bridge import Bridge
from pushlab.ros.node import run_node, text_param
from pushlab.settings import Settings

_SETTLE_S = 1.0  # in which every link of a tf tree is sent at least once


class MarkerBridge(Bridge):
    def __init__(self, settings: Settings) -> None:
        topic, frame = _source(settings)
        super().__init__("marker", PoseFilter.for_marker(settings), settings)
        self._unnamed, self._asked_s, self._judged_s = settings.bridge.frame_id, np.inf, 0.0
        rospy.Subscriber("box/pose", PoseStamped, self.note_partner, queue_size=1)
        self._points = rospy.Publisher(
            "marker/point", PointStamped, queue_size=1000, tcp_nodelay=True
        )
        self._radii = rospy.Publisher("marker/radius", Float64, queue_size=1, latch=True)
        self._radii.publish(settings.marker.radius_m)
        if topic:
            self.follow_topic(topic, "start its publisher, or choose another with marker_topic:=")
        else:
            partner = settings.table.frame_id or "the box's frame"
            self.follow_frame(frame, f"it must join {frame} to {partner}; see marker_frame:=")

    def decode(self, md5: str, raw: bytes) -> WirePose:
        return decode_place(md5, raw)

    def unnamed_frame(self) -> str:
        """By import's rule, once tf has had time to show what it joins."""
        likely = self._partner_frame or self._settings.table.frame_id
        if likely and not self._unnamed:
            tree, self._asked_s = self.tf.tree(), min(self._asked_s, time.monotonic())
            if time.monotonic() > self._asked_s + _SETTLE_S:
                self._unnamed = unnamed_frame(likely, tree)
                self.say_once(
                    f"the marker names no frame, so {self._unnamed!r} is used; "
                    "the setting bridge.frame_id sets it"
                )
        return self._unnamed

    def target_frame(self) -> str:
        if self._settings.table.frame_id:
            return self._settings.table.frame_id
        if time.monotonic() > self._judged_s + _SETTLE_S:
            self._judged_s = time.monotonic()
            if not self.tf.tree().is_fixed(self._partner_frame):
                raise PushlabError(
                    f"the box is measured in {self._partner_frame}, which moves; name a frame "
                    "that stands still with table_frame:=, such as the robot's base"
                )
        return self._partner_frame

    def publish(self, row: np.ndarray, frame_id: str) -> None:
        self._points.publish(messages.point_message(messages.header(row[0], frame_id), row[1:4]))


def _source(settings: Settings) -> tuple[str, str]:
    """The topic and the frame to follow, of which one is empty."""
    source = text_param("~marker") or "topic"
    if source not in ("topic", "tf"):
        raise PushlabError(f"unknown marker:={source}; choose color, topic or tf")
    argument = "marker_topic" if source == "topic" else "marker_frame"
    if (name := text_param(f"~{argument}")) is None:
        raise PushlabError(f"marker:={source} needs to know which; add {argument}:=NAME")
    if settings.marker.radius_m is None:
        raise PushlabError(f"marker:={source} does not measure the marker; add marker_radius:=R")
    if not settings.box.tracked:
        raise PushlabError(
            "tracker:=none needs the depth round a coloured marker; choose a tracker"
        )
    if source == text_param("~tracker") == "tf" and not settings.table.frame_id:
        raise PushlabError("with box and marker both on tf, name the pushes' frame: table_frame:=F")
    return (name, "") if source == "topic" else ("", name)


def main() -> int:
    return run_node("marker_bridge", MarkerBridge)
