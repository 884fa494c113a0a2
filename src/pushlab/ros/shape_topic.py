"""box/shape: the object's surface, as a marker that RViz draws in the frame `box`.

Its points are spliced in and out as one array. As Python objects they would cost several frames.
"""

from __future__ import annotations

import io
from typing import Callable

import numpy as np
import rospy
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from pushlab.ros.camera_output import RawPublisher
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import Shape
from pushlab.storage.bag.records import U32

TOPIC, BOX_FRAME = "box/shape", "box"
TAN = (0.8, 0.65, 0.45, 0.85)

_AFTER_POINTS = bytes(13)  # no colours, text or mesh resource, and a false


class ShapeOutput:
    def __init__(self) -> None:
        self._publisher = RawPublisher(
            TOPIC, Marker._type, Marker._md5sum, Marker._full_text, latch=True
        )

    def publish(self, shape: Shape) -> None:
        points = shape.mesh.corners.astype("<f8")
        opening = _before_points("scan" if shape.is_scan else "given")
        self._publisher.publish(
            opening + U32.pack(3 * len(points)) + points.tobytes() + _AFTER_POINTS
        )


def follow_scan(namespace: str, receive: Callable[[Callable[[], Shape]], None]) -> None:
    """Hand over each scan as a function that makes it, since only the newest may be needed."""
    opening = _before_points("scan")

    def heard(message: rospy.AnyMsg) -> None:
        raw = message._buff
        if raw.startswith(opening):
            receive(lambda: _scan(raw[len(opening) + U32.size : -len(_AFTER_POINTS)]))

    rospy.Subscriber(namespace + TOPIC, rospy.AnyMsg, heard, queue_size=1, buff_size=1 << 24)


def _scan(raw_points: bytes) -> Mesh:
    from pushlab.shapes.surfaces import welded

    points = np.frombuffer(raw_points, "<f8").reshape(-1, 3)
    return Mesh(*welded(points, np.arange(len(points)).reshape(-1, 3)), is_scan=True)


def _before_points(kind: str) -> bytes:
    marker = Marker(ns=kind, type=Marker.TRIANGLE_LIST, frame_locked=True)
    marker.header.frame_id, marker.pose.orientation.w = BOX_FRAME, 1.0
    marker.scale, marker.color = Vector3(1, 1, 1), ColorRGBA(*TAN)
    buffer = io.BytesIO()
    marker.serialize(buffer)
    return buffer.getvalue()[: -U32.size - len(_AFTER_POINTS)]
