"""The tracker that the settings call for: the box's, or the one for any shape."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from pushlab.data import Camera, Frame
from pushlab.perception.box import tracker as box_tracker
from pushlab.perception.scale_check import Measured
from pushlab.perception.shape import tracker as shape_tracker
from pushlab.perception.shape.tracker import ShapeObservation
from pushlab.settings import Settings
from pushlab.shapes.cuboid import cuboid_of
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import Shape

USE_SCAN = "if what stands there is no box, use --shape scan or shape:=scan"

_LOOK_PERIOD = 15  # frames without a box, between looks for anything else


class ObjectTracker:
    def __init__(self, settings: Settings, earlier: Mesh | None = None) -> None:
        """A scan goes on from an `earlier` one, if that object is in view."""
        self._tracker = (
            box_tracker.BoxTracker(settings)
            if settings.box.is_box
            else shape_tracker.ShapeTracker(settings, earlier)
        )
        self._boxless_frames, self._something_stands = 0, False
        self.measured = Measured()  # in the last frame, for judging the depth's unit

    @property
    def shape(self) -> Shape | None:
        """As given, or as measured or scanned so far. A scan takes milliseconds to build."""
        if isinstance(self._tracker, box_tracker.BoxTracker):
            return cuboid_of(self._tracker.size_m)
        return self._tracker.shape

    @property
    def description(self) -> str:
        return self._tracker.description

    @property
    def candidates(self) -> Sequence[object]:
        return self._tracker.candidates

    def notes(self) -> list[str]:
        """One-line messages for the user, each returned once."""
        if isinstance(self._tracker, box_tracker.BoxTracker):
            return []
        notes, self._tracker.notes = self._tracker.notes, []
        return notes

    def choose(self, index: int) -> None:
        self._tracker.choose(index)

    def update(self, frame: Frame) -> ShapeObservation:
        seen = ShapeObservation(*self._tracker.update(frame))
        self.measured = self._measured(seen.camera_from_box)
        if not seen.status.startswith("no box") or self.candidates:
            self._boxless_frames = 0
            return seen
        if self._boxless_frames % _LOOK_PERIOD == 0:
            self._something_stands = shape_tracker.something_stands(frame)
        self._boxless_frames += 1
        return (
            seen._replace(status=f"{seen.status}; {USE_SCAN}") if self._something_stands else seen
        )

    def _measured(self, camera_from_box: np.ndarray | None) -> Measured:
        if camera_from_box is None:
            return Measured()
        size_m = self._tracker.size_m if isinstance(self._tracker, box_tracker.BoxTracker) else None
        return Measured(size_m, camera_from_box.item(2, 3))

    def draw(self, bgr: np.ndarray, camera: Camera, camera_from_box: np.ndarray) -> None:
        if isinstance(self._tracker, shape_tracker.ShapeTracker):
            self._tracker.draw(bgr, camera, camera_from_box)
        elif self._tracker.size_m:
            box_tracker.draw_box(bgr, camera, camera_from_box, self._tracker.size_m)
