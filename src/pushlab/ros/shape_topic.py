"""box/shape: the object's surface, as a marker that RViz draws in the frame `box`.

Its points are spliced in and out as one array. As Python objects they would cost several frames.
"""

from __future__ import annotations

import io
import time

import numpy as np
import rospy
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from pushlab.ros.camera_output import RawPublisher
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import Shape
from pushlab.shapes.surfaces import welded
from pushlab.storage.bag.records import U32

TOPIC, BOX_FRAME = "box/shape", "box"
TAN = (0.8, 0.65, 0.45, 0.85)

_TAKE_PERIOD_S = 5.0
_AFTER_POINTS = bytes(13)  # no colours, text or mesh resource, and a false


class ShapeOutput:
    def __init__(self) -> None:
        self._publisher = RawPublisher(
            TOPIC, Marker._type, Marker._md5sum, Marker._full_text, latch=True
        )

    def publish(self, shape: Shape, number: int = 0) -> None:
        """The `number` changes with the object, and not as its scan grows."""
        points = shape.mesh.corners.astype("<f8")
        opening = _before_points("scan" if shape.is_scan else "given", number)
        self._publisher.publish(
            opening + U32.pack(3 * len(points)) + points.tobytes() + _AFTER_POINTS
        )


class ScanInput:
    """The tracker's scan. Sampling takes a while to get to know each, so most are passed over."""

    def __init__(self, namespace: str) -> None:
        self.scan: Mesh | None = None
        self.number = 0
        self._newest: bytes | None = None
        self._taken_s = -np.inf
        topic = namespace + TOPIC
        rospy.Subscriber(topic, rospy.AnyMsg, self._receive, queue_size=1, buff_size=1 << 24)

    def update(self, at_once: bool = False) -> None:
        if self._newest is None:
            return
        raw, start = self._newest, len(_before_points("scan", 0))
        number = Marker().deserialize(raw[:start] + U32.pack(0) + _AFTER_POINTS).id
        if at_once or number != self.number or time.monotonic() > self._taken_s + _TAKE_PERIOD_S:
            self._newest = None if self._newest is raw else self._newest
            self._taken_s, self.number = time.monotonic(), number
            points = np.frombuffer(raw[start + U32.size : -len(_AFTER_POINTS)], "<f8").reshape(
                -1, 3
            )
            self.scan = Mesh(*welded(points, np.arange(len(points)).reshape(-1, 3)), is_scan=True)

    def _receive(self, message: rospy.AnyMsg) -> None:
        self._newest = message._buff


def _before_points(kind: str, number: int) -> bytes:
    marker = Marker(ns=kind, id=number, type=Marker.TRIANGLE_LIST, frame_locked=True)
    marker.header.frame_id, marker.pose.orientation.w = BOX_FRAME, 1.0
    marker.scale, marker.color = Vector3(1, 1, 1), ColorRGBA(*TAN)
    buffer = io.BytesIO()
    marker.serialize(buffer)
    return buffer.getvalue()[: -U32.size - len(_AFTER_POINTS)]
