"""A small ray tracer, so that a test can put anything anywhere: in the air, or behind a hand."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pushlab.data import Camera, Frame
from pushlab.geometry import inverted, transform_points
from pushlab.perception.shape.tracker import ShapeTracker
from pushlab.settings import load_settings

CAMERA = Camera(320, 240, 450.0, 450.0, 159.5, 119.5)
DISTANCE_M, NOISE_M = 0.8, 0.001


class Item(NamedTuple):
    shape: object
    table_from_shape: np.ndarray
    color_bgr: tuple
    printed: bool


class Stage:
    """A camera that looks down at the table's origin at 45 degrees, along y."""

    def __init__(self, folder):
        self.camera_from_table = np.eye(4)
        self.camera_from_table[:3, :3] = Rotation.from_euler("x", 135, degrees=True).as_matrix()
        self.camera_from_table[2, 3] = DISTANCE_M
        rows, columns = np.indices((CAMERA.height, CAMERA.width))
        across, down = (columns - CAMERA.cx) / CAMERA.fx, (rows - CAMERA.cy) / CAMERA.fy
        self._rays = np.dstack([across, down, np.ones_like(down)])
        self._folder, self._rng, self._frames = folder, np.random.default_rng(0), 0

    def tracker(self, shape=None, earlier=None, pick=0):
        path = "scan"
        if shape:
            path, mesh = self._folder / "shape.obj", shape.mesh
            lines = [f"v {x} {y} {z}" for x, y, z in mesh.vertices]
            path.write_text("\n".join(lines + [f"f {a} {b} {c}" for a, b, c in mesh.triangles + 1]))
        settings = load_settings(None, {"box.shape": str(path), "box.pick": pick})
        return ShapeTracker(settings, earlier)

    @staticmethod
    def put(shape, x=0.0, y=0.0, yaw=0.0, roll=0.0, lift=0.0, bgr=(40, 60, 200), printed=False):
        """Angles are in degrees. Its lowest point is `lift` above the table."""
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("xz", [roll, yaw], degrees=True).as_matrix()
        pose[:3, 3] = x, y, lift - (shape.mesh.vertices @ pose[2, :3]).min()
        return Item(shape, pose, bgr, printed)

    def pose(self, item):
        return self.camera_from_table @ item.table_from_shape

    def frame(self, *items):
        up = self.camera_from_table[:3, 2]
        depth_m = (up @ self.camera_from_table[:3, 3]) / (self._rays @ up)
        bgr = np.full((*depth_m.shape, 3), 150.0)
        for item in items:
            self._draw(item, depth_m, bgr)
        self._frames += 1
        stamp_s = 1 + self._frames / 30
        depth_m += self._rng.normal(0, NOISE_M, depth_m.shape)
        return Frame(CAMERA, bgr.astype(np.uint8), stamp_s, depth_m.astype(np.float32), stamp_s)

    def _draw(self, item, depth_m, bgr):
        corners = transform_points(self.pose(item), item.shape.mesh.vertices)
        ends, rays = corners[:, :2] / corners[:, 2:], self._rays[..., :2]
        window = ((rays >= ends.min(0)) & (rays <= ends.max(0))).all(-1)
        shape_from_camera = inverted(self.pose(item))
        eye, ways = shape_from_camera[:3, 3], self._rays[window] @ shape_from_camera[:3, :3].T
        hits_m = item.shape.mesh.ray_cast(np.tile(eye, (len(ways), 1)), ways)
        nearer = hits_m < depth_m[window]
        window[window] = nearer
        depth_m[window], bgr[window] = hits_m[nearer], item.color_bgr
        if item.printed:
            waves = np.random.default_rng(1).normal(0, 130, (3, 3))
            points = eye + hits_m[nearer, None] * ways[nearer]
            bgr[window] = 128 + 100 * np.tanh(3 * np.sin(points @ waves + (0, 1, 2)))


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)
