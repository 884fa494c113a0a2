"""Publishes the object's pose and shape and the table's pose, from the built-in tracker."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np
import rospy
from geometry_msgs.msg import PointStamped, PoseStamped, Vector3, Vector3Stamped
from std_srvs.srv import Trigger, TriggerResponse

from pushlab.data import Frame
from pushlab.geometry import pose_row
from pushlab.perception.object_tracker import ObjectTracker
from pushlab.perception.scale_check import Measured
from pushlab.perception.warm_up import warm_box, warm_shape
from pushlab.ros import messages
from pushlab.ros.node import path_param, run_node, text_param
from pushlab.ros.shape_topic import BOX_FRAME, ShapeOutput
from pushlab.ros.tracker_node import TableOutput, TrackerNode
from pushlab.settings import Settings
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import Shape
from pushlab.storage.recording.reader import default_folder
from pushlab.storage.recording.scans import latest_scan

MARKER_FRESH_S = 0.1
SCAN_PERIOD_S = 1.0
LOGGED_CHANGE_M = 0.003  # a size that improves by less is published, but not logged again
_NOTHING_LOGGED_M = (0.0, 0.0, 0.0)


class BoxNode(TrackerNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("box", settings)
        self._tracker = ObjectTracker(
            settings, _earlier_scan() if settings.box.is_scanned else None
        )
        self._is_box, self._objects = settings.box.is_box, 0
        self._pick = settings.box.pick
        self._camera_from_box: np.ndarray | None = None
        self._published: Shape | None = None
        self._announced_s = -math.inf
        self._logged_m = _NOTHING_LOGGED_M
        self._poses = rospy.Publisher("box/pose", PoseStamped, queue_size=30, tcp_nodelay=True)
        self._sizes = rospy.Publisher("box/size", Vector3, queue_size=1, latch=True)
        self._shapes = ShapeOutput()
        self._blind = rospy.Publisher(
            "box/blind_axis", Vector3Stamped, queue_size=30, tcp_nodelay=True
        )
        self._table = TableOutput()
        self._marker: PointStamped | None = None
        rospy.Subscriber("marker/point", PointStamped, self._receive_marker, queue_size=1)
        rospy.Service("box/next", Trigger, self._next)
        (warm_box if self._is_box else warm_shape)()

    def track(self, frame: Frame) -> str:
        seen = self._tracker.update(frame)
        self._camera_from_box = seen.camera_from_box
        if seen.camera_from_box is not None:
            self._announce(seen.stamp_s)
            head = self._camera.header(seen.stamp_s, frame)
            pose = pose_row(seen.stamp_s, seen.camera_from_box)[1:]
            if seen.blind_axis is not None:  # first, lest the pose be acted on without it
                self._blind.publish(head, Vector3(*seen.blind_axis))
            self._poses.publish(messages.pose_message(head, pose))
            self._tf.sendTransform(messages.transform_message(head, BOX_FRAME, pose))
        for note in self._tracker.notes():
            rospy.loginfo("box: %s", note)
        if seen.plane is not None:
            self._table.publish(self._camera.header(frame.depth_stamp_s, frame), seen.plane)
        return seen.status

    def measured(self) -> Measured:
        return self._tracker.measured

    def draw(self, frame: Frame) -> np.ndarray:
        bgr = frame.color_bgr.copy()
        if self._camera_from_box is not None:
            self._tracker.draw(bgr, frame.camera, self._camera_from_box)
        self._draw_marker(bgr, frame)
        return bgr

    def _draw_marker(self, bgr: np.ndarray, frame: Frame) -> None:
        marker, camera = self._marker, frame.camera
        if marker is None or marker.header.frame_id != camera.frame_id:  # a robot's is in its own
            return
        if (
            marker.point.z > 0
            and abs(marker.header.stamp.to_sec() - frame.color_stamp_s) < MARKER_FRESH_S
        ):
            x, y, z = messages.xyz(marker.point)
            pixel = round(camera.cx + camera.fx * x / z), round(camera.cy + camera.fy * y / z)
            cv2.drawMarker(bgr, pixel, (255, 255, 255), cv2.MARKER_CROSS, 16)

    def _receive_marker(self, marker: PointStamped) -> None:
        self._marker = marker

    def _announce(self, stamp_s: float) -> None:
        was_scan = self._published is not None and self._published.is_scan
        if was_scan and abs(stamp_s - self._announced_s) < SCAN_PERIOD_S:
            return
        shape, self._announced_s = self._tracker.shape, stamp_s
        if shape is None or shape is self._published or shape == self._published:
            return
        self._published, size_m = shape, shape.size_m
        self._sizes.publish(Vector3(*size_m))
        if not self._is_box:
            self._shapes.publish(shape, self._objects)
        if not was_scan and math.dist(size_m, self._logged_m) > LOGGED_CHANGE_M:
            self._logged_m = size_m
            others = f"; for another: rosservice call {rospy.resolve_name('box/next')}"
            others *= len(self._tracker.candidates) > 1
            rospy.loginfo("box: %s%s", self._tracker.description, others)

    def _next(self, _request: Any) -> TriggerResponse:
        with self._lock:
            candidates = self._tracker.candidates
            self._pick = (self._pick + 1) % max(len(candidates), 1)
            self._tracker.choose(self._pick)
            self._published, self._logged_m = None, _NOTHING_LOGGED_M
            self._objects += 1
        if len(candidates) < 2:
            return TriggerResponse(False, "no other box was seen; looking and measuring again")
        return TriggerResponse(True, f"now tracking {candidates[self._pick]}")


def _earlier_scan() -> Mesh | None:
    found = latest_scan(path_param("~output") or default_folder(text_param("~camera") == "sim"))
    if found:
        rospy.loginfo("box: going on from the scan in %s, if that object is in view", found[0])
    return found[1] if found else None


def main() -> int:
    return run_node("box_tracker", BoxNode)
