"""steer/target: the pose that a Cartesian servo should give the tool now."""

from __future__ import annotations

import numpy as np
import rospy
from geometry_msgs.msg import PoseStamped

from pushlab.control.tabletop import Tabletop
from pushlab.geometry import pose_row, rotation_matrix, transform_points
from pushlab.importing.pose_messages import POINT_STAMPED, decode_place
from pushlab.ros import messages
from pushlab.ros.node import marker_param, text_param
from pushlab.ros.track_input import TrackInput
from pushlab.settings import Settings

TOPIC = "steer/target"

_POINTING_DOWN = np.diag([1.0, -1.0, -1.0])  # in the table's frame


class TargetOutput:
    """It is a pose of the frame that the arm reports, turned as that was when the goal began."""

    def __init__(self, settings: Settings, tracks: TrackInput) -> None:
        self._input, self._source = tracks, marker_param()
        self._origin_to_center_m = np.array(settings.marker.origin_to_center_m)
        self._frame = (text_param("~marker_frame") or "").lstrip("/")
        self._reported: rospy.AnyMsg | None = None
        self._rotation, self._offset_m = np.eye(3), np.zeros(3)
        self._publisher = rospy.Publisher(TOPIC, PoseStamped, queue_size=1, tcp_nodelay=True)
        if self._source == "topic" and (topic := text_param("~marker_topic")):
            rospy.Subscriber(topic, rospy.AnyMsg, self._receive, queue_size=1)

    def keep_orientation(self, top: Tabletop) -> bool:
        """Take the tool's present one for the targets that follow. False if it is not known yet."""
        self._rotation = top.source_from_table[:3, :3] @ _POINTING_DOWN
        if self._source == "color":
            return True
        frame_id, own = (self._frame, np.eye(3)) if self._source == "tf" else self._last_report()
        if (source_from_frame := self._input.tf.lookup(top.rig.frame_id, frame_id)) is None:
            return False
        rotation = source_from_frame[:3, :3] @ (np.eye(3) if own is None else own)
        self._rotation = self._rotation if own is None else rotation
        self._offset_m = rotation @ self._origin_to_center_m
        return True

    def publish(self, target: np.ndarray, stamp_s: float, top: Tabletop) -> None:
        pose = np.eye(4)
        pose[:3, :3] = self._rotation
        pose[:3, 3] = transform_points(top.source_from_table, target) - self._offset_m
        head = messages.header(stamp_s, top.rig.frame_id)
        self._publisher.publish(messages.pose_message(head, pose_row(0.0, pose)[1:]))

    def _last_report(self) -> tuple[str, np.ndarray | None]:
        """The frame of the topic's last message, and its rotation unless it is only a point."""
        if (message := self._reported) is None:
            return "", None
        md5 = message._connection_header["md5sum"]
        pose = decode_place(md5, message._buff)
        quat = np.array(pose.xyz_quat[3:])
        is_turned = md5 != POINT_STAMPED and 0 < np.linalg.norm(quat) < np.inf
        return pose.frame or self._input.marker_frame, rotation_matrix(quat) if is_turned else None

    def _receive(self, message: rospy.AnyMsg) -> None:
        self._reported = message
