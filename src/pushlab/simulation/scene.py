"""What stands on the simulated table, from checked settings.

MuJoCo's world is the table frame of the camera at rest: z up, the origin below the camera.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from math import cos, sin
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pushlab.colors import HUES, middle_hue
from pushlab.errors import PushlabError
from pushlab.geometry import table_from_source
from pushlab.setting_sections import SIMULATED_SIDE_M, BoxSettings, SimulationSettings, read_by
from pushlab.setting_values import count
from pushlab.settings import Settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.files import load_shape
from pushlab.shapes.footprint import Footprint
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import Shape, Stance
from pushlab.shapes.spots import Spots, spots_round
from pushlab.simulation import objects
from pushlab.sizes import Size

_SWAY_RAD_S = np.array([1.3, 0.9, 1.7])
_LEVEL_COS = np.cos(np.radians(5))


@dataclass(frozen=True)
class Scene(SimulationSettings):
    """The `simulation` settings, with the object and marker that the user named in their place."""

    shape: Shape = read_by(lambda shape, _: shape)  # type: ignore[assignment]
    marker_hue: int = read_by(count(HUES))

    @staticmethod
    def from_settings(settings: Settings, **changes: Any) -> Scene:
        """Among the changes, `shape` may be a Shape."""
        given = {"box_size_m": settings.box.size_m, "marker_radius_m": settings.marker.radius_m}
        given = {key: value for key, value in given.items() if value is not None}
        values = {**asdict(settings.simulation), **given, **changes}
        if not isinstance(values["shape"], Shape):
            values["shape"] = _shape_on_table(SimulationSettings(**values), settings.box)
        if max(values["shape"].size_m) > SIMULATED_SIDE_M[1]:
            raise PushlabError(
                f"a {values['shape']} is too large for the simulated table; "
                f"give one of at most {SIMULATED_SIDE_M[1]:g} m"
            )
        return Scene(**values, marker_hue=middle_hue(*settings.marker.hsv_range()))

    @property
    def is_box(self) -> bool:
        return isinstance(self.shape, Cuboid)

    @cached_property
    def stance(self) -> Stance:
        """With its z up if it can stand so, and otherwise on its steadiest side."""
        if not isinstance(self.shape, Mesh):
            return Stance(np.eye(3), self.shape)
        ups = self.shape.steady_ups
        return self.shape.standing(ups[np.argmax(ups[:, 2] > _LEVEL_COS)])

    @property
    def footprint(self) -> Footprint:
        return self.stance.shape.footprint

    @property
    def size_m(self) -> Size:
        """Of the object as it stands."""
        return self.stance.shape.size_m

    @property
    def mass_center(self) -> np.ndarray:
        """(3,) in the body's frame."""
        shift_m = np.multiply((*self.mass_offset, 0.0), self.size_m)
        return self.shape.mesh.centroid + self.stance.body_from_upright @ shift_m

    @cached_property
    def spots(self) -> Spots:
        return spots_round(self.footprint, self.marker_radius_m)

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


def _shape_on_table(simulation: SimulationSettings, box: BoxSettings) -> Shape:
    if simulation.shape in objects.KINDS:
        return objects.varied_shape(simulation.scene_seed, simulation.shape)
    if simulation.shape:
        if not Path(simulation.shape).suffix:
            raise PushlabError(
                f"setting simulation.shape must be a file, or one of {', '.join(objects.KINDS)}"
            )
        return load_shape(simulation.shape, simulation.height_m)
    if box.is_box:
        return Cuboid(simulation.box_size_m)
    return box.given_shape() or objects.tee()
