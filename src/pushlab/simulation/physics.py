"""The box and the marker in MuJoCo. Everything here is in the table's frame."""

from __future__ import annotations

import numpy as np

from pushlab.data import Camera
from pushlab.simulation.engine import load_mujoco
from pushlab.simulation.model import ARM_MASS_KG, STEP_S, build_model
from pushlab.simulation.scene import Scene

_BOX, _MARKER = slice(0, 7), slice(7, 10)  # in qpos
_BOX_SPEED, _MARKER_SPEED = slice(0, 6), slice(6, 9)  # in qvel


class World:
    """A free box, and a marker that goes where it is told."""

    def __init__(self, scene: Scene, camera: Camera) -> None:
        self._mujoco = load_mujoco()
        self._shape = scene.shape
        self.model = build_model(scene, camera)
        self.data = self._mujoco.MjData(self.model)

    @property
    def marker(self) -> np.ndarray:
        return self.data.qpos[_MARKER].copy()

    @property
    def table_from_box(self) -> np.ndarray:
        pose, rotation = np.eye(4), np.empty(9)
        self._mujoco.mju_quat2Mat(rotation, self.data.qpos[3:7])
        pose[:3, :3], pose[:3, 3] = rotation.reshape(3, 3), self.data.qpos[:3]
        return pose

    @property
    def box_at_rest(self) -> bool:
        return bool(np.abs(self.data.qvel[_BOX_SPEED]).max() < 0.005)

    def from_box(self, point: np.ndarray) -> np.ndarray:
        """The vector to a point from the box's nearest point; zero inside the box."""
        pose = self.table_from_box
        in_box = (point - pose[:3, 3]) @ pose[:3, :3]
        outside = self._shape.distance_m(in_box) > 0
        return pose[:3, :3] @ (in_box - self._shape.nearest(in_box)) * outside

    def place_box(self, x: float, y: float, yaw: float) -> None:
        z = self._shape.footprint.height_m / 2
        self.data.qpos[_BOX] = x, y, z, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)
        self.data.qvel[_BOX_SPEED] = 0

    def place_marker(self, position: np.ndarray) -> None:
        self.data.qpos[_MARKER] = position

    def point_stick(self, direction: np.ndarray) -> None:
        self._mujoco.mju_quatZ2Vec(self.data.mocap_quat[0], direction)

    def advance(self, marker_goal: np.ndarray, steps: int) -> np.ndarray:
        """Carry the marker straight to its goal, and return the mean force on it in newtons."""
        velocity = (marker_goal - self.data.qpos[_MARKER]) / (steps * STEP_S)
        self.data.qvel[_MARKER_SPEED] = velocity
        self._mujoco.mj_step(self.model, self.data, steps)
        return ARM_MASS_KG * (self.data.qvel[_MARKER_SPEED] - velocity) / (steps * STEP_S)

    def pose_geoms(self) -> None:
        """Bring the hand to the marker, and what is drawn up to date: a step leaves it behind."""
        self.data.mocap_pos[0] = self.data.qpos[_MARKER]
        self._mujoco.mj_kinematics(self.model, self.data)
        self._mujoco.mj_camlight(self.model, self.data)
