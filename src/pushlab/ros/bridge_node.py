"""Publishes the box's pose from BLORT, any pose topic or a tf frame."""

from __future__ import annotations

import numpy as np
import rospy
from geometry_msgs.msg import PointStamped, PoseStamped

from pushlab.data import Camera
from pushlab.errors import PushlabError
from pushlab.importing.pose_filter import PoseFilter
from pushlab.importing.pose_messages import WirePose, decode_pose
from pushlab.ros import messages
from pushlab.ros.bridge import Bridge
from pushlab.ros.node import marker_param, run_node, text_param
from pushlab.ros.shape_topic import BOX_FRAME, ShapeOutput
from pushlab.ros.tf_output import TfOutput
from pushlab.settings import Settings


class BoxBridge(Bridge):
    def __init__(self, settings: Settings) -> None:
        tracker, name = text_param("~tracker") or "blort", text_param("~object") or ""
        if tracker not in ("blort", "topic", "tf"):
            raise PushlabError(
                f"unknown tracker:={tracker}; choose builtin, blort, topic, tf or none"
            )
        shape = settings.rig.shape
        if shape is None:
            raise PushlabError(
                'an outside tracker does not measure the object; add box:="L W H", '
                'shape:=FILE or cylinder:="D H"'
            )
        if tracker == "tf" and not name:
            raise PushlabError("tracker:=tf needs the box's frame; add object:=FRAME")
        super().__init__("box", PoseFilter.for_box(settings, name, tracker == "blort"), settings)
        self._is_blort, self._marker_is_colored = tracker == "blort", marker_param() == "color"
        rospy.Subscriber("marker/point", PointStamped, self.note_partner, queue_size=1)
        self._poses = rospy.Publisher("box/pose", PoseStamped, queue_size=1000, tcp_nodelay=True)
        self._broadcaster = TfOutput()
        if not settings.box.is_box:
            self._shape = ShapeOutput()
            self._shape.publish(shape)
        if tracker == "tf":
            partner = settings.table.frame_id or "the marker's frame"
            self.follow_frame(name, f"it must join {name} to {partner}, or choose tracker:=builtin")
        else:
            fix = "start the tracker, or choose another with pose_topic:=TOPIC or tracker:=builtin"
            self.follow_topic("pose", fix)

    def decode(self, md5: str, raw: bytes) -> WirePose:
        return decode_pose(md5, raw)

    def unnamed_frame(self) -> str:
        if self._settings.bridge.frame_id:
            return self._settings.bridge.frame_id
        if self._marker_is_colored:  # and so is seen by the same camera
            return self._partner_frame or Camera.frame_id
        guess = Camera.frame_id if self._is_blort else self.target_frame()
        self.say_once(f"the box names no frame, so {guess!r} is used; bridge.frame_id sets it")
        return guess

    def target_frame(self) -> str:
        return self._settings.table.frame_id or self._partner_frame or Camera.frame_id

    def publish(self, row: np.ndarray, frame_id: str) -> None:
        head = messages.header(row[0], frame_id)
        self._poses.publish(messages.pose_message(head, row[1:]))
        # A frame has one parent, so leave ours alone if it is the one being followed.
        if self._frame != BOX_FRAME:
            self._broadcaster.sendTransform(messages.transform_message(head, BOX_FRAME, row[1:]))


def main() -> int:
    return run_node("blort_bridge", BoxBridge)
