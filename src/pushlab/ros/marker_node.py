"""Publishes the marker's centre, and the depth points round it."""

from __future__ import annotations

from typing import Any

import numpy as np
import rospy
from dynamic_reconfigure.server import Server
from geometry_msgs.msg import PointStamped, PoseStamped, Vector3
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float64
from std_srvs.srv import Trigger, TriggerResponse
from trainer.cfg import MarkerConfig

from pushlab.data import Frame
from pushlab.errors import PushlabError
from pushlab.geometry import plane_of
from pushlab.guidance.scene_check import SLIDERS, color_settings
from pushlab.perception.marker import MarkerObservation, MarkerTracker, draw_marker, learn_color
from pushlab.perception.nearby import nearby_points
from pushlab.perception.scale_check import Measured
from pushlab.perception.table import TableTracker
from pushlab.perception.warm_up import warm_marker
from pushlab.ros import messages
from pushlab.ros.node import run_node
from pushlab.ros.tracker_node import TableOutput, TrackerNode
from pushlab.settings import Settings
from pushlab.sizes import Size


class MarkerNode(TrackerNode):
    def __init__(self, settings: Settings) -> None:
        super().__init__("marker", settings)
        self._tracker = MarkerTracker(settings)
        self._frame: Frame | None = None
        self._plane: np.ndarray | None = None
        self._radius_m: float | None = None
        self._box_size_m: Size | None = None  # the two sizes together show a wrong depth unit
        self._points = rospy.Publisher(
            "marker/point", PointStamped, queue_size=30, tcp_nodelay=True
        )
        self._nearby = rospy.Publisher(
            "marker/nearby", PointCloud2, queue_size=30, tcp_nodelay=True
        )
        self._radii = rospy.Publisher("marker/radius", Float64, queue_size=1, latch=True)
        self._table = (TableTracker(), TableOutput()) if rospy.get_param("~find_table", 0) else None
        if self._table is None:
            rospy.Subscriber("table/pose", PoseStamped, self._receive_table, queue_size=1)
        if self._table is None and settings.box.is_box:
            rospy.Subscriber("box/size", Vector3, self._receive_box_size, queue_size=1)
        self._sliders: Server | None = None
        self._sliders = Server(MarkerConfig, self._reconfigure)
        rospy.Service("marker/learn_color", Trigger, self._learn_color)
        warm_marker()

    def track(self, frame: Frame) -> str:
        self._frame = frame
        seen = self._seen = self._tracker.update(frame)
        if self._tracker.radius_m != self._radius_m:
            self._radius_m = self._tracker.radius_m
            self._radii.publish(self._radius_m)
        if seen.center is not None:
            head = self._camera.header(seen.stamp_s, frame)
            self._points.publish(messages.point_message(head, seen.center))
            self._tf.sendTransform(messages.transform_message(head, "marker", seen.center))
        self._publish_surroundings(frame, seen)
        return seen.status

    def draw(self, frame: Frame) -> np.ndarray:
        return draw_marker(frame.color_bgr.copy(), self._seen)

    def measured(self) -> Measured:
        return Measured(self._box_size_m, None, *(self._tracker.ball_m or (None, None)))

    def _publish_surroundings(self, frame: Frame, seen: MarkerObservation) -> None:
        head = self._camera.header(frame.depth_stamp_s, frame)
        if self._table is not None:
            finder, output = self._table
            self._plane = finder.update(frame)
            if self._plane is not None:
                output.publish(head, self._plane)
        if seen.center is not None and self._plane is not None:
            points = nearby_points(frame, seen.center, seen.radius_m, self._plane)
            self._nearby.publish(messages.nearby_message(head, points))

    def _receive_box_size(self, size: Vector3) -> None:
        self._box_size_m = size.x, size.y, size.z

    def _receive_table(self, table: PoseStamped) -> None:
        pose = messages.xyz_quat(table.pose.position, table.pose.orientation)
        self._plane = plane_of(pose)

    def _reconfigure(self, config: Any, _level: int) -> Any:
        """The first call brings an earlier run's values, which must not replace the settings."""
        with self._lock:
            if self._sliders is not None:
                values = [config[name] for name in SLIDERS]
                try:
                    self._tracker.set_hsv(values[:3], values[3:])
                except PushlabError as error:
                    rospy.logwarn("%s", error)
            low, high = self._tracker.hsv_range
        config.update(zip(SLIDERS, (*low, *high)))
        return config

    def _learn_color(self, _request: Any) -> TriggerResponse:
        if self._frame is None or self._sliders is None:
            return TriggerResponse(False, "there is no picture yet; 'pushlab check' says why")
        try:
            low, high = learn_color(self._frame.color_bgr)
        except PushlabError as error:
            return TriggerResponse(False, str(error))
        self._sliders.update_configuration(dict(zip(SLIDERS, (*low, *high))))
        return TriggerResponse(True, color_settings(low, high))


def main() -> int:
    return run_node("marker_tracker", MarkerNode)
