"""Frames -> tracks: everything that the tracker nodes measure, in one object."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from pushlab.data import Frame, Rig, Tracks
from pushlab.geometry import pose_row
from pushlab.perception.marker import MarkerTracker, draw_marker
from pushlab.perception.nearby import nearby_points
from pushlab.perception.object_tracker import ObjectTracker
from pushlab.perception.scale_check import Measured
from pushlab.perception.table import TableTracker
from pushlab.settings import Settings


class FrameTracker:
    """With settings.box.tracked false, `box` is None and no object rows are made.

    Unless it `finds_marker`, it makes no marker rows either: they come from a robot or the like.
    """

    def __init__(self, settings: Settings, finds_marker: bool = True) -> None:
        self.finds_marker = finds_marker
        self.box = ObjectTracker(settings) if settings.box.tracked else None
        self.marker = MarkerTracker(settings)
        self.frames = 0
        self.box_misses: Counter[str] = Counter()  # by the tracker's status
        self.marker_misses: Counter[str] = Counter()
        self._table = TableTracker()
        self._frame_id = ""

    @property
    def rig(self) -> Rig:
        """The shape and sizes given, or measured so far."""
        return Rig(self.box.shape if self.box else None, self.marker.radius_m, self._frame_id)

    @property
    def measured(self) -> Measured:
        """The sizes and distances in the frame last given to update()."""
        radius_m, distance_m = self.marker.ball_m or (None, None)
        box = self.box.measured if self.box else Measured()
        return box._replace(ball_radius_m=radius_m, ball_distance_m=distance_m)

    def update(self, frame: Frame) -> Tracks:
        self.frames += 1
        self._frame_id = frame.camera.frame_id
        rows: dict[str, Any] = {}
        plane = self._track_box(frame, rows) if self.box else self._table.update(frame)
        if plane is not None:
            rows["table"] = [frame.depth_stamp_s, *plane]
        if self.finds_marker:
            self._track_marker(frame, plane, rows)
        return Tracks(**{name: np.array([row], float) for name, row in rows.items()})

    def draw(self, frame: Frame) -> np.ndarray:
        """The frame last given to update(), with the box and the marker drawn on it."""
        bgr = frame.color_bgr.copy()
        if self.box and self._box_seen.camera_from_box is not None:
            self.box.draw(bgr, frame.camera, self._box_seen.camera_from_box)
        return draw_marker(bgr, self._marker_seen) if self.finds_marker else bgr

    def _track_box(self, frame: Frame, rows: dict[str, Any]) -> np.ndarray | None:
        assert self.box is not None
        seen = self._box_seen = self.box.update(frame)
        if seen.camera_from_box is None:
            self.box_misses[seen.status] += 1
        else:
            rows["object"] = pose_row(seen.stamp_s, seen.camera_from_box)
        if seen.blind_axis is not None:
            rows["blind"] = [seen.stamp_s, *seen.blind_axis]
        return seen.plane

    def _track_marker(self, frame: Frame, plane: np.ndarray | None, rows: dict[str, Any]) -> None:
        seen = self._marker_seen = self.marker.update(frame)
        if seen.center is None:
            self.marker_misses[seen.status] += 1
            return
        rows["marker"] = [seen.stamp_s, *seen.center]
        if plane is not None:
            points = nearby_points(frame, seen.center, seen.radius_m, plane)
            rows["nearby"] = np.append(frame.depth_stamp_s, points)
