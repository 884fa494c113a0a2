"""What RViz shows while pushing."""

from __future__ import annotations

from typing import Any, Iterator

import numpy as np
import rospy
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from pushlab.data import Rig
from pushlab.geometry import pose_row, transform_points
from pushlab.labels import protocol
from pushlab.motion.live import LiveState
from pushlab.ros import messages
from pushlab.shapes.footprint import Footprint

_ARROW_S = 1.5  # an arrow is as long as the way covered in this time
_ARROW_M_PER_RAD_S = 0.12
_TEXT_M = 0.022
_TAN, _GREEN, _RED = (0.8, 0.65, 0.45, 0.85), (0.1, 0.85, 0.3, 1.0), (1.0, 0.25, 0.2, 1.0)
_BLUE, _AMBER, _WHITE = (0.25, 0.6, 1.0, 1.0), (1.0, 0.75, 0.1, 1.0), (1.0, 1.0, 1.0, 1.0)


class RvizView:
    def __init__(self, label: str) -> None:
        self._protocol = protocol(label)
        self._publisher = rospy.Publisher("view", MarkerArray, queue_size=1)

    def show(self, state: LiveState, rig: Rig, alert: str) -> None:
        if self._publisher.get_num_connections():
            markers = list(self._markers(state, rig, alert))
            for number, marker in enumerate(markers):
                marker.id, marker.header.frame_id = number, rig.frame_id
            self._publisher.publish(MarkerArray([Marker(action=Marker.DELETEALL), *markers]))

    def _markers(self, state: LiveState, rig: Rig, alert: str) -> Iterator[Marker]:
        if state.marker_in_source is not None:
            diameter_m = 2 * (rig.marker_radius_m or 0.005)
            yield _marker("marker", Marker.SPHERE, _at(state.marker_in_source), diameter_m, _GREEN)
        box, shape = state.source_from_box, state.shape
        if box is None or shape is None:
            return
        size_m = shape.size_m
        yield _marker("box", Marker.CUBE, box, size_m, _TAN)
        if state.touching and state.contact_in_source is not None:
            yield _marker("contact", Marker.SPHERE, _at(state.contact_in_source), 0.014, _RED)
        else:
            yield from self._zones(box, shape.footprint)
        if state.sample:
            yield from _arrows(state.sample, state.source_from_table, box, size_m[2] / 2)
        if alert or state.offset is not None:
            yield self._caption(
                state, alert, transform_points(box, np.array([0, 0, size_m[2] / 2 + 0.1]))
            )

    def _zones(self, source_from_box: np.ndarray, footprint: Footprint) -> Iterator[Marker]:
        """The label's band on each side face, either side of its middle."""
        offset, height = np.array(self._protocol.offset), 2 * np.array(self._protocol.height) - 1
        for face, face_from_box in enumerate(footprint.face_from_upright):
            half_m = np.array(
                [footprint.depths_m[face], footprint.half_widths_m[face], footprint.height_m / 2]
            )
            extent_m = half_m * [0, np.ptp(offset), np.ptp(height)] + [0.002, 0, 0]
            for side in (-1, 1):
                box_from_zone = _at(
                    face_from_box.T @ (half_m * [-1, side * offset.mean(), height.mean()])
                )
                box_from_zone[:3, :3] = face_from_box.T
                yield _marker(
                    "zones", Marker.CUBE, source_from_box @ box_from_zone, extent_m, _BLUE
                )

    def _caption(self, state: LiveState, alert: str, above_box: np.ndarray) -> Marker:
        low, high = self._protocol.offset
        on_target = not alert and low <= abs(state.offset or 0.0) <= high
        color = _RED if alert else _GREEN if on_target else _WHITE
        caption = _marker("caption", Marker.TEXT_VIEW_FACING, _at(above_box), _TEXT_M, color)
        offset = f"offset {state.offset or 0.0:+.2f}\naim for {low:g} to {high:g}"
        caption.text = alert.replace("; ", "\n").replace(", ", "\n") or offset
        return caption


def _arrows(
    sample: dict[str, Any], source_from_table: np.ndarray, source_from_box: np.ndarray, top_m: float
) -> Iterator[Marker]:
    start = transform_points(source_from_box, np.array([0, 0, top_m + 0.005]))
    for name, scale, color in (("v", _ARROW_S, _BLUE), ("w", _ARROW_M_PER_RAD_S, _AMBER)):
        vector = source_from_table[:3, :3] @ [sample[name + axis] for axis in "xyz"]
        arrow = _marker("velocity", Marker.ARROW, np.eye(4), (0.006, 0.014, 0.0), color)
        arrow.points = [Point(*start), Point(*(start + scale * vector))]
        yield arrow


def _at(position: np.ndarray) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, 3] = position
    return pose


def _marker(name: str, kind: int, pose: np.ndarray, size_m: Any, rgba: tuple[float, ...]) -> Marker:
    return Marker(
        ns=name,
        type=kind,
        pose=messages.pose_message(None, pose_row(0.0, pose)[1:]).pose,
        scale=Vector3(*np.broadcast_to(size_m, 3)),
        color=ColorRGBA(*rgba),
        lifetime=rospy.Duration(1),
    )
