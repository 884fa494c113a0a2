"""What stands on the simulated table, from checked settings.

MuJoCo's world is the table frame of the camera at rest: z up, the origin below the camera.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import cos, sin
from typing import Any

import cv2
import numpy as np

from pushlab.data import Size
from pushlab.errors import PushlabError
from pushlab.geometry import table_from_source
from pushlab.perception.ball.color import hsv_range, middle_hue
from pushlab.settings import Settings
from pushlab.sizes import box_size_m, marker_radius_m

_LIMITS = {
    "box_mass_kg": (0.005, 10.0),
    "table_friction": (0.05, 2.0),
    "marker_friction": (0.0, 2.0),
    "tremor_m": (0.0, 0.003),
    "hand_scale": (0.0, 3.0),
    "clutter": (0, 30),
    "scene_seed": (0, 2**32),
    "camera_distance_m": (0.55, 3.0),
    "camera_elevation_rad": (0.2, 1.5),
    "camera_roll_rad": (-0.8, 0.8),
    "camera_sway_m": (0.0, 0.2),
    "depth_delay_s": (0.0, 0.03),
    "blort_position_noise_m": (0.0, 0.05),
    "blort_angle_noise_rad": (0.0, 0.35),
    "blort_latency_s": (0.0, 2.0),
}
_BOX_SIDE_M = (0.01, 0.5)
_MARKER_RADIUS_M = (0.002, 0.05)
_SWAY_RAD_S = np.array([1.3, 0.9, 1.7])


@dataclass(frozen=True)
class Scene:
    """The `simulation` settings, with the box and marker that the user named in their place."""

    box_size_m: Size
    marker_radius_m: float
    marker_hue: int
    box_mass_kg: float
    table_friction: float
    marker_friction: float
    tremor_m: float
    hand_scale: float
    clutter: int
    scene_seed: int
    camera_distance_m: float
    camera_elevation_rad: float
    camera_roll_rad: float
    camera_sway_m: float
    depth_delay_s: float
    blort_position_noise_m: float
    blort_angle_noise_rad: float
    blort_latency_s: float

    @staticmethod
    def from_settings(settings: Settings, **changes: Any) -> Scene:
        box, marker = settings["box"], settings["marker"]
        given = {"box_size_m": box["size_m"], "marker_radius_m": marker["radius_m"]}
        values = {**settings["simulation"], **{k: v for k, v in given.items() if v is not None}}
        values.update(changes)
        values["box_size_m"] = box_size_m(values["box_size_m"])
        for side_m in values["box_size_m"]:
            _check("a side of the simulated box", side_m, *_BOX_SIDE_M)
        radius_m = marker_radius_m(values["marker_radius_m"])
        _check("the simulated marker's radius", radius_m, *_MARKER_RADIUS_M)
        for key, (low, high) in _LIMITS.items():
            _check(f"setting simulation.{key}", values[key], low, high)
        return Scene(marker_hue=middle_hue(*hsv_range(marker)), **values)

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


def _check(name: str, value: Any, low: float, high: float) -> None:
    if not low <= value <= high:
        raise PushlabError(f"{name} must be {low:g} to {high:g} in SI units, not {value:g}")
