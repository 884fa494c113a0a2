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
from pushlab.labels import Protocol, protocol
from pushlab.motion.live import LiveState
from pushlab.ros import messages
from pushlab.ros.shape_topic import TAN
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.footprint import Footprint
from pushlab.shapes.spots import spots_round

_ARROW_S = 1.5  # an arrow is as long as the way covered in this time
_ARROW_M_PER_RAD_S = 0.12
_TEXT_M = 0.022
_LINE_M = 0.002
_GREEN, _RED = (0.1, 0.85, 0.3, 1.0), (1.0, 0.25, 0.2, 1.0)
_BLUE, _AMBER, _WHITE = (0.25, 0.6, 1.0, 1.0), (1.0, 0.75, 0.1, 1.0), (1.0, 1.0, 1.0, 1.0)


class RvizView:
    def __init__(self, label: str) -> None:
        self._protocol = protocol(label)
        self._publisher = rospy.Publisher("view", MarkerArray, queue_size=1)

    @property
    def is_watched(self) -> bool:
        return self._publisher.get_num_connections() > 0

    def show(self, state: LiveState, rig: Rig, alert: str) -> None:
        if self.is_watched:
            markers = list(self._markers(state, rig, alert))
            for number, marker in enumerate(markers):
                marker.id, marker.header.frame_id = number, rig.frame_id
            self._publisher.publish(MarkerArray([Marker(action=Marker.DELETEALL), *markers]))

    def _markers(self, state: LiveState, rig: Rig, alert: str) -> Iterator[Marker]:
        if state.marker_in_source is not None:
            diameter_m = 2 * (rig.marker_radius_m or 0.005)
            yield marker_of(
                "marker", Marker.SPHERE, _at(state.marker_in_source), diameter_m, _GREEN
            )
        box, shape = state.source_from_box, state.shape
        if box is None or shape is None:
            return
        is_box, footprint = isinstance(shape, Cuboid), shape.footprint
        top = np.array([*footprint.centroid, footprint.middle_m + footprint.height_m / 2])
        if is_box:
            yield marker_of("box", Marker.CUBE, box, shape.size_m, TAN)
        else:  # its surface is on box/shape, which is too large to send at every frame
            yield _lines("box", box, _outline(footprint), TAN)
        if state.touching and state.contact_in_source is not None:
            yield marker_of("contact", Marker.SPHERE, _at(state.contact_in_source), 0.014, _RED)
        elif is_box:
            yield from self._zones(box, footprint)
        else:
            yield _lines("zones", box, _zone_strokes(footprint, self._protocol), _BLUE)
        if state.sample:
            yield from _arrows(state.sample, state.source_from_table, box, top)
        if alert or state.offset is not None:
            yield self._caption(state, alert, transform_points(box, top + (0, 0, 0.1)))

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
                yield marker_of(
                    "zones", Marker.CUBE, source_from_box @ box_from_zone, extent_m, _BLUE
                )

    def _caption(self, state: LiveState, alert: str, above_box: np.ndarray) -> Marker:
        low, high = self._protocol.offset
        on_target = not alert and low <= abs(state.offset or 0.0) <= high
        color = _RED if alert else _GREEN if on_target else _WHITE
        caption = marker_of("caption", Marker.TEXT_VIEW_FACING, _at(above_box), _TEXT_M, color)
        offset = f"offset {state.offset or 0.0:+.2f}\naim for {low:g} to {high:g}"
        caption.text = alert.replace("; ", "\n").replace(", ", "\n") or offset
        return caption


def _arrows(
    sample: dict[str, Any],
    source_from_table: np.ndarray,
    source_from_box: np.ndarray,
    top: np.ndarray,
) -> Iterator[Marker]:
    start = transform_points(source_from_box, top + (0, 0, 0.005))
    for name, scale, color in (("v", _ARROW_S, _BLUE), ("w", _ARROW_M_PER_RAD_S, _AMBER)):
        vector = source_from_table[:3, :3] @ [sample[name + axis] for axis in "xyz"]
        arrow = marker_of("velocity", Marker.ARROW, np.eye(4), (0.006, 0.014, 0.0), color)
        arrow.points = [Point(*start), Point(*(start + scale * vector))]
        yield arrow


def _outline(footprint: Footprint) -> np.ndarray:
    """The ends of each face, on the table."""
    ends = np.roll(footprint.vertices.repeat(2, axis=0), -1, axis=0)
    return np.c_[ends, np.full(len(ends), footprint.middle_m - footprint.height_m / 2)]


def _zone_strokes(footprint: Footprint, wanted: Protocol) -> np.ndarray:
    """The ends of upright lines, side by side wherever a touch would be in the label's band."""
    spots = spots_round(footprint, _LINE_M)
    places = spots.places[spots.are_within(wanted.offset)]
    heights_m = footprint.middle_m + (np.array(wanted.height) - 0.5) * footprint.height_m
    return np.c_[places.repeat(2, axis=0), np.tile(heights_m, len(places))]


def _lines(name: str, pose: np.ndarray, ends: np.ndarray, rgba: tuple[float, ...]) -> Marker:
    marker = marker_of(name, Marker.LINE_LIST, pose, (_LINE_M, 0.0, 0.0), rgba)
    marker.points = [Point(*end) for end in ends.tolist()]
    return marker


def _at(position: np.ndarray) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, 3] = position
    return pose


def marker_of(
    name: str, kind: int, pose: np.ndarray, size_m: Any, rgba: tuple[float, ...]
) -> Marker:
    return Marker(
        ns=name,
        type=kind,
        pose=messages.pose_message(None, pose_row(0.0, pose)[1:]).pose,
        scale=Vector3(*np.broadcast_to(size_m, 3)),
        color=ColorRGBA(*rgba),
        lifetime=rospy.Duration(1),
    )
