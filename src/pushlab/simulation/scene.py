"""What stands on the simulated table, from checked settings.

MuJoCo's world is the table frame of the camera at rest: z up, the origin below the camera.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from math import cos, sin
from typing import Any

import cv2
import numpy as np

from pushlab.colors import HUES, middle_hue
from pushlab.geometry import table_from_source
from pushlab.setting_sections import SimulationSettings, read_by
from pushlab.setting_values import count
from pushlab.settings import Settings

_SWAY_RAD_S = np.array([1.3, 0.9, 1.7])


@dataclass(frozen=True)
class Scene(SimulationSettings):
    """The `simulation` settings, with the box and marker that the user named in their place."""

    marker_hue: int = read_by(count(HUES))

    @staticmethod
    def from_settings(settings: Settings, **changes: Any) -> Scene:
        given = {"box_size_m": settings.box.size_m, "marker_radius_m": settings.marker.radius_m}
        given = {key: value for key, value in given.items() if value is not None}
        hue = middle_hue(*settings.marker.hsv_range())
        return Scene(**{**asdict(settings.simulation), **given, **changes}, marker_hue=hue)

    def resting_camera(self) -> np.ndarray:
        """table_from_camera, for a camera that does not sway."""
        elevation, roll = self.camera_elevation_rad, self.camera_roll_rad
        up = (cos(elevation) * sin(roll), -cos(elevation) * cos(roll), -sin(elevation))
        return table_from_source(np.array([*up, self.camera_distance_m * sin(elevation)]))

    def middle(self) -> np.ndarray:
        """The point of the table that the camera looks at."""
        return (self.resting_camera() @ (0.0, 0.0, self.camera_distance_m, 1.0))[:3]

    def sway(self, time_s: float) -> np.ndarray:
        """How a hand has moved the camera from rest, in the resting camera's frame."""
        moved = np.eye(4)
        if self.camera_sway_m:
            moved[:3, 3] = self.camera_sway_m * np.sin(_SWAY_RAD_S * time_s)
            turn = 0.5 * self.camera_sway_m * np.sin(1.2 * _SWAY_RAD_S[::-1] * time_s)
            moved[:3, :3] = cv2.Rodrigues(turn / self.camera_distance_m)[0]
        return moved
