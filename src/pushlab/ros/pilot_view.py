"""steer/plan, and what RViz shows of the goal, the obstacles and the marker's way."""

from __future__ import annotations

import time
from typing import Iterator, Sequence

import numpy as np
import rospy
from geometry_msgs.msg import Point
from nav_msgs.msg import Path
from sensor_msgs.msg import Image
from visualization_msgs.msg import Marker, MarkerArray

from pushlab.control import drawing
from pushlab.control.supervisor import Supervisor
from pushlab.data import Frame
from pushlab.geometry import inverted, transform_points
from pushlab.ros import messages
from pushlab.ros.view import marker_of

PERIOD_S = 0.1

_LINE_M = 0.003
_ARROW_M = (0.005, 0.014, 0.016)  # the shaft's width, and the head's width and length
_GHOST_ALPHA = 0.35
_TEXT_M, _TEXT_ABOVE_M = 0.016, 0.3


class PilotView:
    def __init__(self, supervisor: Supervisor, area_m: Sequence[float] | None) -> None:
        self._supervisor, self._top, self._area_m = supervisor, supervisor.top, area_m
        self._plans = rospy.Publisher("steer/plan", Path, queue_size=1)
        self._markers = rospy.Publisher("steer/view", MarkerArray, queue_size=1)
        self._images = rospy.Publisher("steer/image", Image, queue_size=1)
        self._shown_s = self._drawn_s = 0.0
        self._has_plan = False

    @property
    def wants_frame(self) -> bool:
        return self._images.get_num_connections() and time.monotonic() > self._drawn_s + PERIOD_S

    def show(self, status: str) -> None:
        if not self._top.is_ready or time.monotonic() < self._shown_s + PERIOD_S:
            return
        self._shown_s = time.monotonic()
        self._publish_plan()
        if self._markers.get_num_connections():
            markers = list(self._all_markers(status))
            for number, marker in enumerate(markers):
                marker.id, marker.header.frame_id = number, self._top.rig.frame_id
            self._markers.publish(MarkerArray([Marker(action=Marker.DELETEALL), *markers]))

    def draw(self, frame: Frame, source_from_camera: np.ndarray) -> None:
        self._drawn_s = time.monotonic()
        camera_from_table = inverted(self._top.table_from_source @ source_from_camera)
        bgr = drawing.drawn(frame, camera_from_table, self._lines())
        head = messages.header(frame.color_stamp_s, frame.camera.frame_id)
        height, width, _ = bgr.shape
        self._images.publish(Image(head, height, width, "bgr8", 0, 3 * width, bgr.tobytes()))

    def _lines(self) -> Iterator[drawing.Line]:
        return drawing.lines(self._supervisor, self._area_m)

    def _publish_plan(self) -> None:
        """An empty one follows the last, so that none stays on show."""
        had_plan, self._has_plan = self._has_plan, self._supervisor.is_under_way
        if had_plan or self._has_plan:
            path = self._supervisor.guide.path if self._has_plan else np.empty((0, 3))
            head = messages.header(self._supervisor.stamp_s, self._top.rig.frame_id)
            places = transform_points(self._top.source_from_table, path).tolist()
            poses = [messages.pose_message(head, [*place, 0, 0, 0, 1]) for place in places]
            self._plans.publish(Path(head, poses))

    def _all_markers(self, status: str) -> Iterator[Marker]:
        table = self._top.source_from_table
        for name, points, rgb, is_arrow in self._lines():
            kind = Marker.ARROW if is_arrow else Marker.LINE_STRIP
            size_m = _ARROW_M if is_arrow else (_LINE_M, 0.0, 0.0)
            yield _through(marker_of(name, kind, table, size_m, (*rgb, 1.0)), points)
        if (goal := self._supervisor.guide.goal) is not None:
            ghost = marker_of("goal", Marker.TRIANGLE_LIST, table, 1.0, (*drawing.GREEN, 1.0))
            ghost.color.a = _GHOST_ALPHA
            yield _through(ghost, _walls(self._top.outline_at(goal), self._top.footprint.height_m))
        above = table.copy()
        above[:3, 3] = transform_points(table, np.array([*self._top.pose[:2], _TEXT_ABOVE_M]))
        caption = marker_of("status", Marker.TEXT_VIEW_FACING, above, _TEXT_M, (1.0,) * 4)
        caption.text = status.replace("; ", "\n").replace(": ", "\n")
        yield caption


def _through(marker: Marker, points: np.ndarray) -> Marker:
    marker.points = [Point(*each) for each in points.tolist()]
    return marker


def _walls(outline: np.ndarray, height_m: float) -> np.ndarray:
    """The corners of two triangles for each face."""
    ends = outline, np.roll(outline, -1, axis=0)
    order = [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)]
    corners = [np.c_[ends[end], np.full(len(outline), level * height_m)] for end, level in order]
    return np.stack(corners, axis=1).reshape(-1, 3)
