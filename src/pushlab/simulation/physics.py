"""The object and the marker in MuJoCo. Everything here is in the table's frame."""

from __future__ import annotations

from itertools import zip_longest
from typing import Any

import numpy as np

from pushlab.data import Camera
from pushlab.geometry import quaternion
from pushlab.simulation import solid
from pushlab.simulation.engine import load_mujoco
from pushlab.simulation.model import ARM_MASS_KG, STEP_S, build_model
from pushlab.simulation.scene import Scene

_BOX, _MARKER = slice(0, 7), slice(7, 10)  # in qpos
_BOX_SPEED, _MARKER_SPEED = slice(0, 6), slice(6, 9)  # in qvel
_PAD_STEPS = 3  # in which a push goes half a millimetre at most
_FALLING_M_S = 0.3
_PARKED: Any = np.array([0.0, 0.0, 10.0]), np.array([0.0, 0.0, 1.0])


class World:
    """A free box, and a marker that goes where it is told."""

    def __init__(self, scene: Scene, camera: Camera) -> None:
        self._mujoco = load_mujoco()
        self._scene, self._shape = scene, scene.shape
        self.model = build_model(scene, camera)
        self.data = self._mujoco.MjData(self.model)
        self._pads = [] if scene.is_box else [self.model.geom(name) for name in solid.PADS]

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
        """Put its origin above x and y, with the yaw of its upright frame."""
        footprint, pose = self._scene.footprint, self.data.qpos[_BOX]
        pose[:3] = x, y, footprint.height_m / 2 - footprint.middle_m
        turn = np.array([np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)])
        standing = np.roll(quaternion(self._scene.stance.body_from_upright.T), 1)
        self._mujoco.mju_mulQuat(pose[3:], turn, standing)
        self.data.qvel[_BOX_SPEED] = 0

    def place_marker(self, position: np.ndarray) -> None:
        self.data.qpos[_MARKER] = position

    def point_stick(self, direction: np.ndarray) -> None:
        self._mujoco.mju_quatZ2Vec(self.data.mocap_quat[0], direction)

    def advance(self, marker_goal: np.ndarray, steps: int) -> np.ndarray:
        """Carry the marker straight to its goal, and return the mean force on it in newtons."""
        velocity = (marker_goal - self.data.qpos[_MARKER]) / (steps * STEP_S)
        self.data.qvel[_MARKER_SPEED] = velocity
        left = steps
        while left:
            batch = min(left, self._lay_pads(velocity)) if self._pads else left
            self._mujoco.mj_step(self.model, self.data, batch)
            left -= batch
        return ARM_MASS_KG * (self.data.qvel[_MARKER_SPEED] - velocity) / (steps * STEP_S)

    def _lay_pads(self, velocity: np.ndarray) -> int:
        """Return for how many steps they will do."""
        scene, pose = self._scene, self.table_from_box
        tip = (self.marker - pose[:3, 3]) @ pose[:3, :3]
        rod = pose[2, :3] * max(scene.size_m[2] - self.marker[2], 0.0) * scene.arm
        found = solid.touches(self._shape.mesh, tip, rod, scene.marker_radius_m)
        for pad, (point, outward) in zip_longest(self._pads, found, fillvalue=_PARKED):
            pad.pos[:] = point - solid.PAD_HALF_M * outward
            self._mujoco.mju_quatZ2Vec(pad.quat, outward)
        point, outward = found[0]
        free_m = max((tip - point) @ outward - scene.marker_radius_m, 0) / 2
        return max(_PAD_STEPS, int(free_m / (STEP_S * (np.linalg.norm(velocity) + _FALLING_M_S))))

    def pose_geoms(self) -> None:
        """Bring the hand to the marker, and what is drawn up to date: a step leaves it behind."""
        self.data.mocap_pos[0] = self.data.qpos[_MARKER]
        self._mujoco.mj_kinematics(self.model, self.data)
        self._mujoco.mj_camlight(self.model, self.data)
