"""A robot's arm beside the table, as its own driver and a hand-eye calibration report it."""

from __future__ import annotations

import numpy as np

from pushlab.geometry import inverted, pose_matrix, pose_row, transform_points
from pushlab.simulation.rig import Tick
from pushlab.simulation.scene import Scene

BASE_FRAME = "base_link"
TOOL_FRAME = "tool_tip"

_BASE_FROM_MIDDLE_M = (-0.45, 0.2, 0.0)  # bolted to the table, to the left of the work area
_BASE_YAW_RAD = -0.4
_POINTING_DOWN = (1.0, 0.0, 0.0, 0.0)
_AREA_HALF_M = 0.3


def work_area_m(scene: Scene) -> tuple[float, ...]:
    """x0, y0, x1 and y1 round what the camera looks at: in the arm's base, or else on the table."""
    middle = scene.middle()
    if scene.arm:
        middle = transform_points(ArmStandIn(scene).base_from_table, middle)
    return (*(middle[:2] - _AREA_HALF_M), *(middle[:2] + _AREA_HALF_M))


class ArmStandIn:
    """The arm knows where its tool is exactly, and where the camera is only as calibrated."""

    def __init__(self, scene: Scene) -> None:
        turn = (0.0, 0.0, np.sin(_BASE_YAW_RAD / 2), np.cos(_BASE_YAW_RAD / 2))
        table_from_base = pose_matrix([*(scene.middle() + _BASE_FROM_MIDDLE_M), *turn])
        self.base_from_table = inverted(table_from_base)
        self.base_from_camera = self.base_from_table @ scene.resting_camera()
        self.base_from_camera[:3, 3] += scene.calibration_error_m

    def tool(self, tick: Tick) -> np.ndarray:
        """The stamp, position and quaternion of the rod's rounded end, in the base's frame."""
        truth = tick.truth
        place = transform_points(self.base_from_table @ truth.table_from_camera, truth.marker)
        return np.array([truth.color_stamp_s, *place, *_POINTING_DOWN])

    def camera(self, stamp_s: float) -> np.ndarray:
        """The same for the camera."""
        return pose_row(stamp_s, self.base_from_camera)
