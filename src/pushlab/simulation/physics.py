"""The object, the marker and the obstacles in MuJoCo. Everything here is in the table's frame."""

from __future__ import annotations

from itertools import zip_longest
from typing import Any, Sequence

import numpy as np

from pushlab.data import Camera
from pushlab.errors import PushlabError
from pushlab.geometry import quaternion, rotation_matrix
from pushlab.simulation import solid
from pushlab.simulation.engine import load_mujoco
from pushlab.simulation.model import ARM_MASS_KG, STEP_S, build_model
from pushlab.simulation.obstacles import draw_obstacles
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
        self.hit = False  # whether an obstacle was touched in the last advance
        self._obstacles = draw_obstacles(scene)
        self._obstacle_geoms = [self.model.geom(each.name).id for each in self._obstacles]
        self.place_obstacles([each.first_place for each in self._obstacles])

    def carry_on_from(self, other: World) -> None:
        for name in ("qpos", "qvel", "mocap_quat"):
            getattr(self.data, name)[:] = getattr(other.data, name)

    @property
    def obstacle_poses(self) -> np.ndarray:
        """(n, 7) a view of each one's position, and quaternion with w first."""
        return self.data.qpos[_MARKER.stop :].reshape(-1, 7)

    @property
    def obstacle_outlines(self) -> list[np.ndarray]:
        return [
            (each.shape.footprint.vertices @ rotation_matrix(np.roll(pose[3:], -1))[:2, :2].T)
            + pose[:2]
            for each, pose in zip(self._obstacles, self.obstacle_poses)
        ]

    def place_obstacles(self, places: Sequence[Sequence[float]]) -> None:
        if len(places) != len(self._obstacles):
            raise PushlabError(
                f"simulation.obstacles is {len(self._obstacles)}; give an x, y and yaw for each"
            )
        for each, pose, (x, y, yaw) in zip(self._obstacles, self.obstacle_poses, places):
            pose[:] = x, y, each.shape.size_m[2] / 2, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)
        self.data.qvel[_MARKER_SPEED.stop :] = 0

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
        left, self.hit = steps, False
        while left:
            batch = min(left, self._lay_pads(velocity)) if self._pads else left
            batch = min(batch, _PAD_STEPS) if self._obstacles else batch  # to notice a knock
            self._mujoco.mj_step(self.model, self.data, batch)
            self.hit = self.hit or (bool(self._obstacles) and self._touches_obstacle())
            left -= batch
        return ARM_MASS_KG * (self.data.qvel[_MARKER_SPEED] - velocity) / (steps * STEP_S)

    def _touches_obstacle(self) -> bool:
        table, obstacles = self.model.geom("table").id, set(self._obstacle_geoms)
        pairs = self.data.contact.geom.tolist()
        return any(table not in pair and not obstacles.isdisjoint(pair) for pair in pairs)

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
