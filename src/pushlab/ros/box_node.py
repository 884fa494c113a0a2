"""Publishes the box's pose and the table's, from the built-in tracker."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np
import rospy
from geometry_msgs.msg import PointStamped, PoseStamped, Vector3
from std_srvs.srv import Trigger, TriggerResponse

from pushlab.data import Frame
from pushlab.geometry import pose_row
from pushlab.perception.box import tracker
from pushlab.ros import messages
from pushlab.ros.node import run_node
from pushlab.ros.tracker_node import TableOutput, TrackerNode
from pushlab.settings import Settings
from pushlab.sizes import Size

MARKER_FRESH_S = 0.1
LOGGED_CHANGE_M = 0.003  # a size that improves by less is published, but not logged again
_NOTHING_LOGGED_M = (0.0, 0.0, 0.0)


class BoxNode(TrackerNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("box", settings)
        self._tracker = tracker.BoxTracker(settings)
        self._pick = settings.box.pick
        self._camera_from_box: np.ndarray | None = None
        self._published_m: Size | None = None
        self._logged_m = _NOTHING_LOGGED_M
        self._poses = rospy.Publisher("box/pose", PoseStamped, queue_size=30, tcp_nodelay=True)
        self._sizes = rospy.Publisher("box/size", Vector3, queue_size=1, latch=True)
        self._table = TableOutput()
        self._marker: PointStamped | None = None
        rospy.Subscriber("marker/point", PointStamped, self._receive_marker, queue_size=1)
        rospy.Service("box/next", Trigger, self._next)
        tracker.warm_up()

    def track(self, frame: Frame) -> str:
        seen = self._tracker.update(frame)
        self._camera_from_box = seen.camera_from_box
        if seen.camera_from_box is not None:
            self._announce()
            head = self._camera.header(seen.stamp_s, frame)
            pose = pose_row(seen.stamp_s, seen.camera_from_box)[1:]
            self._poses.publish(messages.pose_message(head, pose))
            self._tf.sendTransform(messages.transform_message(head, "box", pose))
        if seen.plane is not None:
            self._table.publish(self._camera.header(frame.depth_stamp_s, frame), seen.plane)
        return seen.status

    def draw(self, frame: Frame) -> np.ndarray:
        bgr, size_m = frame.color_bgr.copy(), self._tracker.size_m
        if self._camera_from_box is not None and size_m is not None:
            tracker.draw_box(bgr, frame.camera, self._camera_from_box, size_m)
        self._draw_marker(bgr, frame)
        return bgr

    def _draw_marker(self, bgr: np.ndarray, frame: Frame) -> None:
        marker, camera = self._marker, frame.camera
        if marker and abs(marker.header.stamp.to_sec() - frame.color_stamp_s) < MARKER_FRESH_S:
            x, y, z = messages.xyz(marker.point)
            pixel = round(camera.cx + camera.fx * x / z), round(camera.cy + camera.fy * y / z)
            cv2.drawMarker(bgr, pixel, (255, 255, 255), cv2.MARKER_CROSS, 16)

    def _receive_marker(self, marker: PointStamped) -> None:
        self._marker = marker

    def _announce(self) -> None:
        size_m = self._tracker.size_m
        if size_m is None or size_m == self._published_m:
            return
        self._published_m = size_m
        self._sizes.publish(Vector3(*size_m))
        if math.dist(size_m, self._logged_m) > LOGGED_CHANGE_M:
            self._logged_m = size_m
            others = f"; for another: rosservice call {rospy.resolve_name('box/next')}"
            others *= len(self._tracker.candidates) > 1
            rospy.loginfo("box: %s%s", self._tracker.description, others)

    def _next(self, _request: Any) -> TriggerResponse:
        with self._lock:
            candidates = self._tracker.candidates
            self._pick = (self._pick + 1) % max(len(candidates), 1)
            self._tracker.choose(self._pick)
            self._published_m, self._logged_m = None, _NOTHING_LOGGED_M
        if len(candidates) < 2:
            return TriggerResponse(False, "no other box was seen; looking and measuring again")
        return TriggerResponse(True, f"now tracking {candidates[self._pick]}")


def main() -> int:
    return run_node("box_tracker", BoxNode)
