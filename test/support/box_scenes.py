"""A small ray caster for the box tracker's tests, which shares nothing with the simulator."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pushlab.data import Camera, Frame
from pushlab.perception.box.tracker import BoxTracker
from pushlab.settings import load_settings

VGA = Camera()
SIZE = (0.18, 0.12, 0.06)


def pose(x=0.0, y=0.0, z=0.0, yaw=0.0):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("z", yaw).as_matrix(), (x, y, z)
    return matrix


def looking(distance=0.9, elevation=0.8, roll=0.0):
    """table_from_camera for a camera on the -y side that looks at the table's origin."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("XZ", [-np.pi / 2 - elevation, roll]).as_matrix()
    matrix[:3, 3] = -distance * matrix[:3, 2]
    return matrix


@dataclass
class Thing:
    table_from_thing: np.ndarray
    size: tuple
    bgr: tuple = (60, 90, 200)
    round_axes: int = 0  # 2 is an upright cylinder and 3 an ellipsoid


def standing(size, x=0.0, y=0.0, yaw=0.0, **looks):
    return Thing(pose(x, y, size[2] / 2, yaw), size, **looks)


def tipped(thing, angle):
    """A standing box turned about its bottom edge on the +x side."""
    turn, edge = np.eye(4), pose(thing.size[0] / 2, 0, -thing.size[2] / 2)
    turn[:3, :3] = Rotation.from_euler("y", angle).as_matrix()
    return Thing(thing.table_from_thing @ edge @ turn @ np.linalg.inv(edge), thing.size)


def hand(x, y, z):
    return Thing(pose(x, y, z), (0.07, 0.2, 0.05), (130, 160, 215), round_axes=3)


TABLE = Thing(pose(z=-0.02), (1.2, 0.9, 0.04), (170, 190, 200))
FLOOR = Thing(pose(z=-0.8), (9.0, 9.0, 0.1), (90, 90, 90))


def _hits(thing, eye, rays):
    """Distances along (3, n) rays to a thing, and a shade for each."""
    turn, half = thing.table_from_thing[:3, :3], np.array(thing.size)[:, None] / 2
    start = (turn.T @ (eye - thing.table_from_thing[:3, 3])[:, None] / half).astype(np.float32)
    along = (turn.T / half).astype(np.float32) @ rays + 1e-9
    enter, leave = (-np.sign(along) - start) / along, (np.sign(along) - start) / along
    if thing.round_axes:
        s, d = start[: thing.round_axes], along[: thing.round_axes]
        a, b = (d * d).sum(0), (s * d).sum(0)
        room = b * b - a * ((s * s).sum() - 1)
        root = np.where(room > 0, np.sqrt(np.abs(room)), -1)
        enter[0], leave[0] = (-b - root) / a, (-b + root) / a
    near = enter.max(0)
    spot = (start + near * along) * half.astype(np.float32)
    shade = 0.6 + 0.15 * (near == enter[1]) + 0.4 * (near == enter[2])
    shade *= 0.9 + 0.1 * np.sin(90 * spot[0] + 70 * spot[2]) * np.sin(110 * spot[1])
    return np.where((near > 0) & (near < leave.min(0)), near, np.inf), shade


def _window(thing, table_from_camera, camera):
    """The rows and columns that a thing may cover."""
    to_camera = np.linalg.inv(table_from_camera) @ thing.table_from_thing
    corners = (np.indices((2, 2, 2)).reshape(3, 8).T - 0.5) * thing.size
    x, y, z = (corners @ to_camera[:3, :3].T + to_camera[:3, 3]).T
    if z.min() < 0.05:
        return slice(None), slice(None)
    spans = (y / z * camera.fy + camera.cy, x / z * camera.fx + camera.cx)
    return tuple(slice(max(int(span.min()), 0), max(int(span.max()) + 2, 0)) for span in spans)


class Studio:
    """Renders things on a table, with a Kinect's noise along the ray and no shadows."""

    def __init__(self, table_from_camera=None, camera=VGA, seed=0, noise=1.0, room=(FLOOR, TABLE)):
        self.camera, self._rng, self._noise, self._room = (
            camera,
            np.random.default_rng(seed),
            noise,
            room,
        )
        self.frames = 0
        self.aim(looking() if table_from_camera is None else table_from_camera)

    def aim(self, table_from_camera):
        camera, self.table_from_camera = self.camera, table_from_camera
        rows, columns = np.indices((camera.height, camera.width))
        rays = [(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, rows * 0 + 1]
        self._rays = np.tensordot(table_from_camera[:3, :3], rays, 1).astype(np.float32)
        blank = np.full(rows.shape, np.inf, np.float32), np.zeros((*rows.shape, 3), np.uint8)
        self._empty = self._draw(self._room, blank)

    def truth(self, thing):
        return np.linalg.inv(self.table_from_camera) @ thing.table_from_thing

    def frame(self, *things, for_color=None, color_later_s=0.0):
        """The next frame at 30 Hz; `for_color` are the things as the colour image sees them."""
        depth, bgr = self._draw(things, self._empty)
        if for_color:
            _, bgr = self._draw(for_color, self._empty)
        depth = np.where(depth < 5, depth, np.float32(0))
        sigma = self._noise * (0.0012 + 0.0019 * (depth - 0.4) ** 2) * (depth > 0)
        depth = np.round(depth + sigma * self._rng.standard_normal(depth.shape, np.float32), 3)
        self.frames += 1
        stamp_s = 100 + self.frames / 30
        bgr = cv2.GaussianBlur(bgr, (3, 3), 0.6)
        return Frame(self.camera, bgr, stamp_s + color_later_s, depth, stamp_s)

    def _draw(self, things, behind):
        depth, bgr = (image.copy() for image in behind)
        for thing in things:
            rows, columns = _window(thing, self.table_from_camera, self.camera)
            rays = self._rays[:, rows, columns]
            hits = _hits(thing, self.table_from_camera[:3, 3], rays.reshape(3, -1))
            near, shade = (each.reshape(rays.shape[1:]) for each in hits)
            front = near < depth[rows, columns]
            depth[rows, columns][front] = near[front]
            bgr[rows, columns][front] = shade[front, None] * thing.bgr
        return depth, bgr


def errors(measured, true):
    """Millimetres and degrees, allowing for the half turns that leave a box as it was."""
    turn = true[:3, :3].T @ measured[:3, :3]
    flips = [np.diag(signs) for signs in ((1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1))]
    angle = Rotation.from_matrix(turn @ np.array(flips)).magnitude().min()
    return 1e3 * np.linalg.norm(measured[:3, 3] - true[:3, 3]), np.degrees(angle)


def tracker_for(size=SIZE, pick=0):
    return BoxTracker(load_settings(None, {"box.size_m": size and list(size), "box.pick": pick}))


def assert_sees(tracker, studio, box, *others, mm=1.0, degrees=0.6):
    seen = tracker.update(studio.frame(box, *others))
    assert seen.status == "tracking"
    position_mm, angle_degrees = errors(seen.camera_from_box, studio.truth(box))
    assert position_mm < mm and angle_degrees < degrees
    return seen
