"""Building an object's shape from the frames in which it is tracked.

The scan's frame has z up as the object first rested, with the table at z = floor_m. A frame is
fused when it shows something new: a few in each place, and then one for every few degrees turned.
"""

from __future__ import annotations

import cv2
import numpy as np

from pushlab.geometry import inverted, transform_points
from pushlab.perception.shape import fusion
from pushlab.perception.shape.field import FAR_M, Field, Grid, grid_round
from pushlab.perception.shape.mesh_field import signed_distances_m
from pushlab.perception.shape.things import Thing
from pushlab.perception.shape.view import View

VOXELS, MIN_VOXEL_M = 60, 0.0022  # along its longest side; finer than a pixel would add nothing
ROOM_SHARE, MIN_ROOM_M = 0.4, 0.05  # round the first view, of its longest side: all it can grow
MARGIN_M = 0.016  # how far the field reaches past the surface, and so how fast the scan grows
STILL_REACH_M = 0.005  # until it moves, what touches it cannot be told from it and is left out
FIRST_VIEWS = 5  # fused one after another, to average the noise and find the empty space
VIEWS_A_PLACE, REST_FRAMES = 3, 8  # fused without its turning, and how many frames apart
NEW_VIEW_RAD, MIN_FRAMES_APART = 0.1, 4
CLEAR_M, CLEAR_STDS = 0.002, 2.5  # a ray is taken for clear until their sum before its reading
EARLIER_WEIGHT = 2.0  # of an earlier scan, whose guessed sides must yield to a few views
RIM_PX = 4  # a thing's pixels are widened by this, for what cutting out sticks took away


class Scan:
    def __init__(self, low: np.ndarray, high: np.ndarray) -> None:
        """Empty, for an object that is thought to fill a box, and to stand on its bottom."""
        longest_m = float((high - low).max())
        room_m = max(ROOM_SHARE * longest_m, MIN_ROOM_M)
        start = low - (room_m, room_m, MARGIN_M)
        self._grid, counts = grid_round(start, high + room_m, max(longest_m / VOXELS, MIN_VOXEL_M))
        self._voxels = np.zeros((*counts, 3), np.float32)
        self.floor_m, self.views = float(low[2]), 0
        self._low, self._high = self._next = self._bounds(low, high)
        self._first_eye = self._eye = np.zeros(3)
        self._has_moved, self._views_here, self._frames_since = False, 0, 0

    @staticmethod
    def begin(view: View, thing: Thing) -> tuple[Scan, Field | None]:
        pose = thing.camera_from_thing
        points = transform_points(inverted(pose), thing.points)
        scan = Scan(np.append(points.min(0)[:2], -thing.size_m[2] / 2), points.max(0))
        depth_m = np.zeros_like(view.arrays.depth_m)
        depth_m[tuple(thing.pixels.T)] = thing.points[:, 2]
        near_m = cv2.dilate(depth_m, np.ones((2 * RIM_PX + 1,) * 2, np.uint8))
        own = np.abs(view.arrays.depth_m - near_m) < 2 * fusion.SAME_SURFACE_M
        window = (0, depth_m.shape[0], 0, depth_m.shape[1])
        everywhere = np.zeros(scan._high - scan._low, np.float32)
        own &= scan._points(view, window)[1]
        return scan, scan._fuse(view, pose, window, own, everywhere)

    @staticmethod
    def resume(corners: np.ndarray) -> tuple[Scan, Field | None]:
        """From an earlier scan's triangles, (m, 3, 3)."""
        scan = Scan(corners.min((0, 1)), corners.max((0, 1)))
        distances_m = signed_distances_m(corners, scan._grid, scan._voxels.shape[:3])
        near = np.abs(distances_m) < FAR_M
        scan._voxels[near, fusion.DISTANCE] = distances_m[near]
        scan._voxels[near, fusion.WEIGHT] = EARLIER_WEIGHT
        return scan, scan._closed()

    def update(self, view: View, pose: np.ndarray, field: Field) -> Field | None:
        """The new field, if this frame was worth fusing."""
        eye = _eye(pose)
        self._frames_since += 1
        if _apart_rad(eye, self._eye) > NEW_VIEW_RAD and self._frames_since >= MIN_FRAMES_APART:
            self._views_here, self._eye = 0, eye
        elif self.views >= FIRST_VIEWS and (
            self._views_here >= VIEWS_A_PLACE or self._frames_since < REST_FRAMES
        ):
            return None
        self._has_moved |= self.views > 0 and _apart_rad(eye, self._first_eye) > NEW_VIEW_RAD / 2
        window = view.window(field, pose, MARGIN_M)
        own = self._own(view, pose, window, field)
        return self._fuse(view, pose, window, own, field.distances_m)

    def _own(self, view: View, pose: np.ndarray, window: tuple, field: Field) -> np.ndarray:
        """The pixels near the shape so far, but for those in space that is known to be empty."""
        points, own = self._points(view, window)
        places = (transform_points(inverted(pose), points[own]) - field.grid[:3]) / field.voxel_m
        voxels = np.rint(places).astype(int).clip(0, np.array(field.seen.shape) - 1)
        distances_m = field.distances_m[tuple(voxels.T)]
        clear = self._voxels[(*(voxels + self._low).T, fusion.CLEAR)] >= fusion.EMPTY_VIEWS
        reach_m = np.where(clear | (not self._has_moved), STILL_REACH_M, MARGIN_M * 0.8)
        own[own] = distances_m < reach_m
        return own

    @staticmethod
    def _points(view: View, window: tuple) -> tuple[np.ndarray, np.ndarray]:
        """A window's readings, (rows, columns, 3), and which are above the table."""
        top, bottom, left, right = window
        fx, fy, cx, cy = view.arrays.intrinsics
        z = view.arrays.depth_m[top:bottom, left:right]
        across = (np.arange(left, right, dtype=np.float32) - cx) / fx
        down = (np.arange(top, bottom, dtype=np.float32)[:, None] - cy) / fy
        points = cv2.merge([z * across, z * down, z])
        return points, (z > 0) & (cv2.transform(points, view.above[None]) > 0)

    def _fuse(
        self, view: View, pose: np.ndarray, window: tuple, own: np.ndarray, distances_m: np.ndarray
    ) -> Field | None:
        top, bottom, left, right = window
        fx, fy, cx, cy = view.arrays.intrinsics
        lens, depth_m = (fx, fy, cx - left, cy - top), view.arrays.depth_m[top:bottom, left:right]
        image = fusion.readings_image(depth_m.copy(), own, lens)
        margin_m, low = CLEAR_M + CLEAR_STDS * view.noise_m, tuple(self._low.tolist())
        fusion.fuse(self._voxels, self._grid, pose, image, lens, margin_m, distances_m, low)
        if not self.views:
            self._first_eye = self._eye = _eye(pose)
        self.views, self._views_here, self._frames_since = self.views + 1, self._views_here + 1, 0
        return self._closed()

    def _closed(self) -> Field | None:
        self._low, self._high = self._next
        part = self._voxels[tuple(map(slice, self._low, self._high))]
        x, y, z = (self._grid[:3] + self._low * self._grid[3]).tolist()
        grid: Grid = (x, y, z, self._grid[3])
        field = Field.of(grid, *fusion.closed(part, grid[3], (self.floor_m - z) / grid[3]))
        if field:
            self._next = self._bounds(field.corners[0], field.corners[-1])
        return field

    def _bounds(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first voxel, and one past the last, of the part of the grid that is worked on."""
        places = (np.array([low - MARGIN_M, high + MARGIN_M]) - self._grid[:3]) / self._grid[3]
        first, last = np.rint(places).astype(int).clip(0, np.array(self._voxels.shape[:3]) - 1)
        return first, last + 1


def _eye(pose: np.ndarray) -> np.ndarray:
    """The camera's place in the body's frame."""
    return -pose[:3, 3] @ pose[:3, :3]


def _apart_rad(eye: np.ndarray, other: np.ndarray) -> float:
    return float(np.linalg.norm(eye - other) / np.linalg.norm(eye))
