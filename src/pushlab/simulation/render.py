"""Noise-free colour and depth from MuJoCo's renderer.

Software OpenGL pays by the pixel. So what stands still is drawn once for each camera pose, and
the box, marker and hand are drawn in a window that just holds them and laid over it by depth.
"""

from __future__ import annotations

from itertools import product
from typing import Tuple

import cv2
import numpy as np

from pushlab.data import Camera
from pushlab.errors import PushlabError
from pushlab.simulation.engine import RENDERING_FIX, load_mujoco
from pushlab.simulation.model import MOVING_GROUP, STILL_GROUP
from pushlab.simulation.physics import World

Window = Tuple[slice, slice]  # rows, columns

_NEAR_M, _FAR_M = 0.1, 10.0
_UNSEEN_MOVE = 3e-4  # of a position in metres, or of a quaternion: a fraction of a pixel
_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))


class Renderer:
    """Use it from the thread that made it, which holds the OpenGL context."""

    def __init__(self, world: World, camera: Camera) -> None:
        mujoco = self._mujoco = load_mujoco()
        self._world, self._camera = world, camera
        try:
            self._gl = mujoco.GLContext(camera.width, camera.height)
            self._gl.make_current()
            self._context = mujoco.MjrContext(world.model, mujoco.mjtFontScale.mjFONTSCALE_50)
        except (AttributeError, ImportError, RuntimeError, mujoco.FatalError) as error:
            raise PushlabError(f"MuJoCo has no OpenGL to render with; {RENDERING_FIX}") from error
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        self._scene = mujoco.MjvScene(world.model, maxgeom=100)
        self._options, self._view = mujoco.MjvOption(), mujoco.MjvCamera()
        self._moving = np.flatnonzero(world.model.geom_group == MOVING_GROUP)
        self._table_from_camera = np.zeros((4, 4))
        self._obstacle_poses = world.obstacle_poses.copy()  # as last drawn

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def color_bgr(self, table_from_camera: np.ndarray) -> np.ndarray:
        window = self._prepare(table_from_camera)
        bgr, depth_m = self._draw(MOVING_GROUP, window, with_color=True)
        image = self._still_bgr.copy()
        cv2.copyTo(bgr, (depth_m < self._still_m[window]).view(np.uint8), image[window])
        return image

    def depth_m(self, table_from_camera: np.ndarray) -> np.ndarray:
        window = self._prepare(table_from_camera)
        _, depth_m = self._draw(MOVING_GROUP, window, with_color=False)
        image = self._still_m.copy()
        np.minimum(image[window], depth_m, out=image[window])
        return image

    def _prepare(self, table_from_camera: np.ndarray) -> Window:
        self._gl.make_current()
        self._world.pose_geoms()
        poses = self._world.obstacle_poses
        knocked = np.abs(poses - self._obstacle_poses).max(initial=0) > _UNSEEN_MOVE
        if knocked or not np.array_equal(table_from_camera, self._table_from_camera):
            self._table_from_camera, self._obstacle_poses = table_from_camera, poses.copy()
            whole = slice(0, self._camera.height), slice(0, self._camera.width)
            self._still_bgr, self._still_m = self._draw(STILL_GROUP, whole, with_color=True)
        return self._moving_window()

    def _moving_window(self) -> Window:
        """The pixels that the bounding boxes of the moving things cover."""
        model, data, camera = self._world.model, self._world.data, self._camera
        bounds = model.geom_aabb[self._moving, None]
        corners = bounds[..., :3] + _CORNERS * bounds[..., 3:]
        turned = corners @ data.geom_xmat[self._moving].reshape(-1, 3, 3).transpose(0, 2, 1)
        in_table = (turned + data.geom_xpos[self._moving, None]).reshape(-1, 3)
        points = (in_table - self._table_from_camera[:3, 3]) @ self._table_from_camera[:3, :3]
        z = np.maximum(points[:, 2], 1e-3)
        return (
            _span(camera.fy * points[:, 1] / z + camera.cy, camera.height),
            _span(camera.fx * points[:, 0] / z + camera.cx, camera.width),
        )

    def _draw(self, group: int, window: Window, with_color: bool) -> tuple[np.ndarray, np.ndarray]:
        mujoco, world = self._mujoco, self._world
        self._options.geomgroup = np.arange(len(self._options.geomgroup)) == group
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            world.model, world.data, self._options, None, self._view, everything, self._scene
        )
        self._aim(window)
        height, width = (each.stop - each.start for each in window)
        viewport = mujoco.MjrRect(0, 0, width, height)
        rgb, buffer = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.float32)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(rgb if with_color else None, buffer, viewport, self._context)
        depth_m = _NEAR_M * _FAR_M / (_NEAR_M + (_FAR_M - _NEAR_M) * buffer[::-1])
        return cv2.cvtColor(cv2.flip(rgb, 0), cv2.COLOR_RGB2BGR) if with_color else rgb, depth_m

    def _aim(self, window: Window) -> None:
        """Give OpenGL the off-centre frustum that passes through the window's outer edges."""
        camera, pose, (rows, columns) = self._camera, self._table_from_camera, window
        across, down = _NEAR_M / camera.fx, _NEAR_M / camera.fy
        for eye in self._scene.camera:
            eye.pos, eye.forward, eye.up = pose[:3, 3], pose[:3, 2], -pose[:3, 1]
            eye.frustum_near, eye.frustum_far = _NEAR_M, _FAR_M
            eye.frustum_center = ((columns.start + columns.stop - 1) / 2 - camera.cx) * across
            eye.frustum_width = (columns.stop - columns.start) / 2 * across
            eye.frustum_top = (camera.cy - rows.start + 0.5) * down
            eye.frustum_bottom = (camera.cy - rows.stop + 0.5) * down


def _span(pixels: np.ndarray, size: int) -> slice:
    first = min(max(int(pixels.min()) - 1, 0), size - 2)
    return slice(first, min(max(int(pixels.max()) + 2, first + 2), size))
