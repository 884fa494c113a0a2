"""The simulated rig: a person or an arm pushing a box in front of a Kinect, frame by frame."""

from __future__ import annotations

import itertools
import zlib
from dataclasses import replace
from typing import Any, Iterator, NamedTuple, Sequence

import cv2
import numpy as np

from pushlab.data import Camera, Frame, Rig
from pushlab.errors import PushlabError
from pushlab.geometry import inverted, pose_row, transform_points
from pushlab.labels import protocol
from pushlab.settings import Settings
from pushlab.simulation import hand
from pushlab.simulation.kinect import KinectSensor, swept_delay_s
from pushlab.simulation.model import STEP_S
from pushlab.simulation.physics import World
from pushlab.simulation.pushes import (
    UP,
    Stroke,
    centered_at,
    draw_push,
    draw_stick,
    low_heights_m,
    unit,
)
from pushlab.simulation.render import Renderer
from pushlab.simulation.scene import Scene

RATE_HZ = 30
START_S = 1000.0  # the first stamp; ROS takes a stamp of zero for none

_STEPS_PER_FRAME = round(1 / RATE_HZ / STEP_S)
_FORCE_OFFSET_N = np.array([0.3, -0.2, 0.5])
_FORCE_NOISE_N = 0.02
_SETTLED_BY_S = 3.65  # a box that is still rocking is waited for, within four seconds a push
_CLEAR_M = 0.09  # how far from the box the marker waits
_WAITING_STICK = unit(np.array([0.7, 0.0, 0.7]))


class Truth(NamedTuple):
    """What really was, in the camera's frame: at the colour stamp, unless the name says depth."""

    color_stamp_s: float
    depth_stamp_s: float
    camera_from_box: np.ndarray
    camera_from_box_at_depth: np.ndarray
    marker: np.ndarray
    marker_at_depth: np.ndarray
    plane: np.ndarray
    table_from_box: np.ndarray
    push: int  # counts from 0, and is -1 before the first
    touching: bool
    hit: bool = False  # the marker, its rod or the object touched an obstacle in this frame

    @property
    def table_from_camera(self) -> np.ndarray:
        return self.table_from_box @ inverted(self.camera_from_box)

    @property
    def marker_on_table(self) -> np.ndarray:
        return transform_points(self.table_from_camera, self.marker)


class Tick(NamedTuple):
    """One thirtieth of a second."""

    frame: Frame | None  # None when not rendering
    wrench: np.ndarray  # rows of Tracks.wrench: the force on the marker, in the camera's frame
    truth: Truth

    @property
    def images(self) -> Frame:
        """The frame, for callers that asked for rendering."""
        assert self.frame is not None
        return self.frame


class _Instant(NamedTuple):
    stamp_s: float
    table_from_camera: np.ndarray
    camera_from_box: np.ndarray
    marker: np.ndarray
    wrench: np.ndarray
    touching: bool
    hit: bool


class SimulatedRig:
    """Keyword arguments replace `simulation` settings. Iterate in one thread: it owns OpenGL."""

    def __init__(
        self, settings: Settings, seed: int = 0, camera: Camera | None = None, **changes: Any
    ) -> None:
        self.scene = Scene.from_settings(settings, **changes)
        self.camera = camera or Camera()
        self.rig = Rig(self.scene.shape, self.scene.marker_radius_m, self.camera.frame_id)
        self._rng = np.random.default_rng([seed, 0])
        self._sensor = KinectSensor(
            self.camera, np.random.default_rng([seed, 1]), self.scene.depth_erosion_px
        )
        self._tremor = hand.Tremor(0.0 if self.scene.arm else self.scene.tremor_m, self._rng)
        self._world = World(self.scene, self.camera)
        self._resting_camera = self.scene.resting_camera()
        self._renderer: Renderer | None = None
        self._steps, self._push = 0, -1
        self.place_box(*centered_at(self.scene, self.scene.middle(), yaw=0.5))

    def __enter__(self) -> SimulatedRig:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
            self._renderer = None

    def session(self, label: str, pushes: int | None, render: bool = True) -> Iterator[Tick]:
        """Push by a label's protocol, for ever if `pushes` is None. Each push opens with a cut."""
        wanted = protocol(label)
        # With the label in the seed, two labels recorded with one seed share no pushes.
        rng = np.random.default_rng([self._rng.integers(2**32), zlib.crc32(label.encode())])
        numbers = itertools.islice(itertools.count(), pushes)
        drawn = (draw_push(self.scene, wanted, rng) for _ in numbers)
        return (tick for push in drawn for tick in self._place_and_make(*push, render))

    def stroke(
        self,
        start_xy: Any,
        end_xy: Any,
        render: bool = True,
        height_m: float | None = None,
        speed_m_s: float = 0.05,
    ) -> Iterator[Tick]:
        """Come down at start_xy, push straight to end_xy and withdraw. Both are on the table."""
        height_m = height_m or float(np.mean(low_heights_m(self.scene)))
        start, end = np.array([*start_xy, height_m]), np.array([*end_xy, height_m])
        from_box = self._world.from_box(start)
        if np.linalg.norm(from_box) < self.scene.marker_radius_m / 2:
            raise PushlabError("the stroke starts inside the box; start it further back")
        outward = unit(from_box)
        stick = draw_stick(outward, unit(self._resting_camera[:3, 3] - start), self._rng)
        above = start + 0.02 * outward + (max(self.scene.size_m) + 0.02) * UP
        self._put_marker(above, stick)
        lead_in = [hand.reach(above, start + 0.01 * outward, 0.4)]
        lead_in.append(hand.reach(lead_in[0][-1], start, 0.15))
        yield from self._make(Stroke(start, end, speed_m_s, outward, stick), lead_in, render)

    def rest(self, seconds: float, render: bool = True) -> Iterator[Tick]:
        return self._follow(hand.hold(self._goal, seconds), render)

    def follow(self, target_xy: Any, height_m: float | None = None, render: bool = True) -> Tick:
        """One frame in which the marker is sent to a point, by default at its present height."""
        target = np.array([*target_xy, self._goal[2] if height_m is None else height_m])
        return self._tick(np.linspace(self._goal, target, _STEPS_PER_FRAME + 1)[1:], render)

    def put_marker(self, xy: Any, height_m: float | None = None) -> None:
        """At once, and by default at a height for sliding the object."""
        height_m = height_m or float(np.mean(low_heights_m(self.scene)))
        self._put_marker(np.array([*xy, height_m]), _WAITING_STICK)

    def move_mass(self, offset: Sequence[float]) -> None:
        """Change `mass_offset`, and leave everything where it is."""
        scene = replace(self.scene, mass_offset=tuple(offset))
        world = World(scene, self.camera)  # MuJoCo compiles a body's mass into much else
        world.carry_on_from(self._world)
        self.close()
        self.scene, self._world = scene, world

    @property
    def obstacles(self) -> list[np.ndarray]:
        """The (n, 2) outline of each, where it now stands."""
        return self._world.obstacle_outlines

    def place_obstacles(self, places: Sequence[Sequence[float]]) -> None:
        """Stand each of `simulation.obstacles` at an x, y and yaw."""
        self._world.place_obstacles(places)

    def place_box(self, x: float, y: float, yaw: float) -> None:
        """Stand the box on the table, with the marker waiting to its right."""
        self._world.place_box(x, y, yaw)
        beside = np.array(
            [x + np.hypot(*self.scene.footprint.vertices.T).max() + _CLEAR_M, y, 0.06]
        )
        self._put_marker(beside, _WAITING_STICK)

    def _put_marker(self, position: np.ndarray, stick: np.ndarray) -> None:
        self._goal = position
        self._world.place_marker(position + self._tremor.at(self._steps * STEP_S))
        self._world.point_stick(UP if self.scene.arm else stick)

    def _place_and_make(
        self, placement: tuple[float, float, float], stroke: Stroke, render: bool
    ) -> Iterator[Tick]:
        self._world.place_box(*placement)
        self._put_marker(stroke.start + _CLEAR_M * stroke.outward + 0.03 * UP, stroke.stick)
        lead_in = [hand.hold(self._goal, 0.3), hand.reach(self._goal, stroke.start, 0.4)]
        return self._make(stroke, lead_in, render)

    def _make(self, stroke: Stroke, lead_in: list[np.ndarray], render: bool) -> Iterator[Tick]:
        self._push += 1
        settled_by = self._steps + round(_SETTLED_BY_S / STEP_S)
        yield from self._follow(np.concatenate([*lead_in, hand.sweep(stroke)]), render)
        back = hand.way_back(stroke, self._world.from_box(stroke.end))
        away = self._clearest(stroke.end, back) + 0.02 * UP
        yield from self._follow(hand.reach(stroke.end, away, 0.36), render)
        while not self._world.box_at_rest and self._steps < settled_by:
            yield from self.rest(1 / RATE_HZ, render)
        yield from self.rest(0.3, render)

    def _clearest(self, start: np.ndarray, way: np.ndarray) -> np.ndarray:
        """How far to withdraw: out of a notch, the opposite wall may be nearer than _CLEAR_M."""
        points = start + np.outer(np.linspace(0, _CLEAR_M, 10), way)
        gaps_m = [np.linalg.norm(self._world.from_box(point)) for point in points]
        narrows = np.diff(gaps_m, append=-np.inf) < 0
        return points[narrows.argmax()]

    def _follow(self, path: np.ndarray, render: bool) -> Iterator[Tick]:
        """Take the marker along a path, which is padded to whole frames."""
        for first in range(0, len(path), _STEPS_PER_FRAME):
            steps = np.arange(first, first + _STEPS_PER_FRAME)
            yield self._tick(path.take(steps, axis=0, mode="clip"), render)

    def _tick(self, path: np.ndarray, render: bool) -> Tick:
        """The world moves on between the colour image and the depth image."""
        scene, time_s = self.scene, self._steps * STEP_S
        delay_s = swept_delay_s(scene.depth_delay_s, scene.depth_sweep_period_s, time_s)
        apart = round(abs(delay_s) / STEP_S)
        order = 1 if delay_s >= 0 else -1  # of colour and depth
        take_first, take_second = [self._color_bgr, self._depth_m][::order]
        first = self._advance(path[: _STEPS_PER_FRAME - apart])
        image = take_first(first) if render else None
        second = self._advance(path[-apart:]) if apart else first
        color, depth = [first, second][::order]
        frame = None
        if image is not None:
            bgr, depth_m = [image, take_second(second)][::order]
            frame = Frame(self.camera, bgr, color.stamp_s, depth_m, depth.stamp_s)
        wrench = [first.wrench, second.wrench] if apart else [first.wrench]
        return Tick(frame, np.array(wrench), _truth(color, depth, self._push))

    def _color_bgr(self, now: _Instant) -> np.ndarray:
        return self._sensor.color_bgr(self._open_renderer().color_bgr(now.table_from_camera))

    def _depth_m(self, now: _Instant) -> np.ndarray:
        perfect_m = self._open_renderer().depth_m(now.table_from_camera)
        return self._sensor.depth_m(perfect_m, now.marker, self.scene.marker_radius_m)

    def _open_renderer(self) -> Renderer:
        """At the first image, so that physics alone needs no OpenGL."""
        self._renderer = self._renderer or Renderer(self._world, self.camera)
        return self._renderer

    def _advance(self, path: np.ndarray) -> _Instant:
        self._steps += len(path)
        self._goal, time_s = path[-1], self._steps * STEP_S
        force_n = self._world.advance(self._reached(path) + self._tremor.at(time_s), len(path))
        table_from_camera = self._resting_camera @ self.scene.sway(time_s)
        camera_from_table = np.linalg.inv(table_from_camera)
        felt_n = camera_from_table[:3, :3] @ force_n
        felt_n += self._rng.normal(_FORCE_OFFSET_N, _FORCE_NOISE_N)
        return _Instant(
            START_S + time_s,
            table_from_camera,
            camera_from_table @ self._world.table_from_box,
            camera_from_table[:3] @ (*self._world.marker, 1.0),
            np.array([START_S + time_s, *felt_n, 0.0, 0.0, 0.0]),
            bool(np.abs(force_n).max() > 1e-4),
            self._world.hit,
        )

    def _reached(self, path: np.ndarray) -> np.ndarray:
        """A hand is where it means to be. An arm's servo closes a share of the way at each step."""
        if not (self.scene.arm and self.scene.arm_lag_s):
            return path[-1]
        place, share = self._world.marker, -np.expm1(-STEP_S / self.scene.arm_lag_s)
        for goal in path:
            place += share * (goal - place)
        return place


def _truth(color: _Instant, depth: _Instant, push: int) -> Truth:
    return Truth(
        color_stamp_s=color.stamp_s,
        depth_stamp_s=depth.stamp_s,
        camera_from_box=color.camera_from_box,
        camera_from_box_at_depth=depth.camera_from_box,
        marker=color.marker,
        marker_at_depth=depth.marker,
        plane=color.table_from_camera[2].copy(),
        table_from_box=color.table_from_camera @ color.camera_from_box,
        push=push,
        touching=color.touching,
        hit=color.hit or depth.hit,
    )


class BlortStandIn:
    """The true pose with Gaussian noise, stamped late as BLORT stamps it: when it is published."""

    def __init__(self, settings: Settings, seed: int = 0) -> None:
        self._scene = Scene.from_settings(settings)
        self._rng = np.random.default_rng([seed, 2])

    def measure(self, tick: Tick) -> np.ndarray:
        """Return a row of Tracks.object."""
        scene, pose = self._scene, tick.truth.camera_from_box.copy()
        turn, _ = cv2.Rodrigues(self._rng.normal(0, scene.blort_angle_noise_rad, 3))
        pose[:3, :3] = turn @ pose[:3, :3]
        pose[:3, 3] += self._rng.normal(0, scene.blort_position_noise_m, 3)
        return pose_row(tick.truth.color_stamp_s + scene.blort_latency_s, pose)
