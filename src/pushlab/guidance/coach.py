"""What the person pushing should hear about right now."""

from __future__ import annotations

import numpy as np

from pushlab.geometry import inverted, transform_points
from pushlab.motion.live import LiveState

HIDDEN = "the marker is hidden behind the box; push a face that the camera can see"

_COAST_S = 0.25  # a marker vanishes about this long before its centre is behind the box
_REMEMBER_S = 3.0


class Coach:
    """Remembers where the marker was heading, to tell hidden from taken away."""

    def __init__(self) -> None:
        self._seen: LiveState | None = None

    def alert(self, state: LiveState, camera_in_source: np.ndarray | None) -> str:
        """One line, or "" when all is well. With no camera watching it, a marker cannot hide."""
        if state.marker_in_source is not None:
            # The last sighting lingers for a while, and its velocity fades.
            if not self._seen or (state.marker_in_source != self._seen.marker_in_source).any():
                self._seen = state
            return state.flag
        seen = self._seen
        if (
            seen is None
            or camera_in_source is None
            or not 0 <= state.stamp_s - seen.stamp_s < _REMEMBER_S
        ):
            return ""
        velocity = seen.source_from_table[:3, :3] @ np.asarray(seen.marker_velocity_in_table)
        ahead = seen.marker_in_source + np.outer([0.0, _COAST_S], velocity)
        hidden = any(_is_behind_box(point, camera_in_source, state) for point in ahead)
        return HIDDEN if hidden else ""


def _is_behind_box(point: np.ndarray, camera: np.ndarray, state: LiveState) -> bool:
    """Whether the sight line from the camera to a point enters the box first."""
    if state.source_from_box is None or state.shape is None:
        return False
    eye, target = transform_points(inverted(state.source_from_box), np.array([camera, point]))
    return bool(state.shape.ray_cast(eye, target - eye) < 1)
