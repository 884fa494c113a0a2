"""Building an object's shape from the frames in which it is tracked.

The scan's frame has z up as the object first rested, with the table at z = floor_m. A frame is
fused when it shows something new: a few in each place, and one for every few degrees turned.
"""

from __future__ import annotations

from functools import partial

import cv2
import numpy as np

from pushlab.geometry import inverted, transform_points
from pushlab.perception.shape import fusion, trust
from pushlab.perception.shape.closing import closed
from pushlab.perception.shape.depth_fit import apart_rad, eye_of, travel_m
from pushlab.perception.shape.field import FAR_M, Field, grid_round
from pushlab.perception.shape.fusion import Index
from pushlab.perception.shape.mesh_field import signed_distances_m
from pushlab.perception.shape.ownership import own_pixels
from pushlab.perception.shape.surfels import bounds, surfels_of
from pushlab.perception.shape.things import Thing
from pushlab.perception.shape.vessel import other_views
from pushlab.perception.shape.view import View

VOXELS, MIN_VOXEL_M = 56, 0.0025  # along its longest side; finer than a pixel would add nothing
ROOM_SHARE, MIN_ROOM_M = 0.5, 0.05  # round the first view, of its longest side: all it can grow
MARGIN_M = 0.012  # how far the field reaches past the surface
LOOK_M = 0.03  # how far round the shape the readings are looked at
STILL_M = 0.0012  # nearer than this to the last fused pose, it is that: noise must not add up
FIRST_VIEWS = 5  # fused one after another, to average the noise and find the empty space
VIEWS_A_PLACE, REST_FRAMES = 3, 8  # fused without its turning, and how many frames apart
NEW_VIEW_RAD, MIN_FRAMES_APART = 0.1, 4  # closer views add little, and fusing is slow
STALE_SHARE = 0.02  # with more of it seen through, it holds something that has since left
CLEAR_M, CLEAR_STDS = 0.002, 2.5  # a ray is taken for clear until their sum before its reading
EARLIER_WEIGHT = 2.0  # of an earlier scan, whose guessed sides must yield to a few views
REOPENED_WEIGHT = 0.3  # still read, but a wall that was guessed bare yields to a handle's roots
APART_M = 0.02  # readings further apart than this are not of one surface
MAX_STRAY_SHARE = 0.05  # of a thing's readings; its outline is ragged
RIM_PX = 6  # a thing's pixels are widened by this, for what cutting out sticks took away


class Scan:
    def __init__(self, low: np.ndarray, high: np.ndarray) -> None:
        """Empty, for an object that is thought to fill a box, and to stand on its bottom."""
        longest_m = float((high - low).max())
        room_m = max(ROOM_SHARE * longest_m, MIN_ROOM_M)
        start = low - (room_m, room_m, MARGIN_M)
        self._grid, counts = grid_round(start, high + room_m, max(longest_m / VOXELS, MIN_VOXEL_M))
        self._voxels = np.zeros((fusion.CHANNELS, *counts), np.float32)
        self.floor_m, self._views = float(low[2]), 0
        self.covered_readings = 0  # of the first view, while a part may have been hidden from it
        self._first: tuple[View, np.ndarray, float] | None = None  # that view, pose and height
        self._pose, self._eye = np.eye(4), np.zeros(3)
        self._views_here = self._frames_since = 0
        self._is_vessel = False

    @staticmethod
    def begin(view: View, thing: Thing, pose: np.ndarray) -> tuple[Scan, Field | None]:
        """From a first view, in a frame whose z is the table's up."""
        points = transform_points(inverted(pose), thing.points)
        floor_m = -(view.table.plane @ pose[:, 3])
        scan = Scan(np.append(points.min(0)[:2], floor_m), points.max(0))
        scan.covered_readings = len(points) if thing.is_covered(view) else 0
        scan._first = view, pose, thing.size_m[2]
        near_m = np.zeros_like(view.arrays.depth_m)
        near_m[tuple(thing.pixels.T)] = thing.points[:, 2]
        near_m = cv2.dilate(near_m, np.ones((2 * RIM_PX + 1,) * 2, np.uint8))
        own = (near_m > 0) & (np.abs(view.arrays.depth_m - near_m) < 2 * fusion.SAME_SURFACE_M)
        return scan, scan._fuse(view, pose, own, None)

    @staticmethod
    def resume(corners: np.ndarray) -> tuple[Scan, Field | None]:
        """From an earlier scan's triangles, (m, 3, 3)."""
        scan = Scan(corners.min((0, 1)), corners.max((0, 1)))
        distances_m = signed_distances_m(corners, scan._grid, scan._voxels.shape[1:])
        near = np.abs(distances_m) < FAR_M
        scan._voxels[fusion.DISTANCE, near] = distances_m[near]
        scan._voxels[fusion.WEIGHT, near] = scan._voxels[fusion.HITS, near] = EARLIER_WEIGHT
        return scan, scan._closed(scan._part(corners.reshape(-1, 3), MARGIN_M))

    def could_be(self, thing: Thing, pose: np.ndarray) -> bool:
        """Whether the first view allows it to be the object, with more of it showing.

        The object fills no space that was seen empty. Nor is it what stood over it then, in plain
        view and apart from it: that was the hand.
        """
        if self._first is None:
            return False
        view, first_pose, height_m = self._first
        points = transform_points(first_pose @ inverted(pose), thing.points)
        past_m = view.depths_at_m(points) - points[:, 2]
        is_over = points @ view.table.plane[:3] + view.table.plane[3] > height_m + APART_M
        return bool((past_m > np.where(is_over, -APART_M, APART_M)).mean() < MAX_STRAY_SHARE)

    def update(
        self, view: View, pose: np.ndarray, field: Field, seen_through: float
    ) -> Field | None:
        """The new field, if this frame was worth fusing."""
        if not self._is_due(eye_of(pose), seen_through):
            return None
        if travel_m(self._pose, pose, field.radius_m) < STILL_M:
            pose = self._pose
        view = view.cropped(field, pose, LOOK_M)
        own, is_touched = own_pixels(view, field, pose, self._grid, self._voxels)
        if is_touched and self._is_vessel and self._views >= FIRST_VIEWS:
            self._frames_since = 0  # a pusher can pass for its handle, and little is left to learn
            return None
        return self._fuse(view, pose, own, field)

    def weights(
        self, field: Field, pose: np.ndarray, points: np.ndarray, least: float = trust.LOW_WEIGHT
    ) -> np.ndarray:
        return trust.weights(*field[:2], self._grid, self._voxels[fusion.HITS], pose, points, least)

    def reopen(self) -> None:
        """Forget which space was seen empty, and fuse the next views as if they were the first."""
        self._voxels[fusion.CLEAR], self._views = 0, 0
        self._voxels[fusion.WEIGHT].clip(0, REOPENED_WEIGHT, out=self._voxels[fusion.WEIGHT])

    def _is_due(self, eye: np.ndarray, seen_through: float) -> bool:
        self._frames_since += 1
        if apart_rad(eye, self._eye) > NEW_VIEW_RAD and self._frames_since >= MIN_FRAMES_APART:
            self._views_here, self._eye = 0, eye
            return True
        if seen_through > STALE_SHARE:
            self._views_here = 0
        is_wanted = self._views_here < VIEWS_A_PLACE
        return self._views < FIRST_VIEWS or (is_wanted and self._frames_since >= REST_FRAMES)

    def _fuse(
        self, view: View, pose: np.ndarray, own: np.ndarray, field: Field | None
    ) -> Field | None:
        surfels = surfels_of(view, own)
        held = np.vstack([bounds(surfels, pose), *([field.corners] if field else [])])
        # The first views reach further, to find the empty space before a hand enters it.
        part = self._part(held, LOOK_M if self._views < fusion.EMPTY_VIEWS else MARGIN_M)
        margin_m = CLEAR_M + CLEAR_STDS * view.noise_m
        lens = view.arrays.intrinsics
        fusion.fuse(self._voxels, self._grid, *part, pose, surfels, lens, margin_m, 1)
        fusion.count_hits(self._voxels, self._grid, pose, surfels, lens)
        self._pose = pose
        if not self._views:
            self._eye = eye_of(pose)
        self._views, self._views_here, self._frames_since = self._views + 1, self._views_here + 1, 0
        if 1 < self._views < FIRST_VIEWS:
            return None  # closing is slow, and these change little
        part = self._part(held, MARGIN_M)
        field = self._closed(part)
        if field and self._views == FIRST_VIEWS and not self._is_vessel:
            return self._as_vessel(view, surfels, field, part) or field
        return field

    def _as_vessel(
        self, view: View, surfels: np.ndarray, field: Field, part: tuple[Index, Index]
    ) -> Field | None:
        up, lens = view.table.plane[:3], view.arrays.intrinsics
        weigh = partial(self.weights, field, least=0.0)  # the guessed backs would shift its axis
        others = other_views(field, self._pose, up, surfels, weigh)
        for pose, wall in others:
            fusion.fuse(self._voxels, self._grid, *part, pose, wall, lens, 0.0, FIRST_VIEWS)
        self._is_vessel = bool(others)
        return self._closed(part) if others else None

    def _closed(self, part: tuple[Index, Index]) -> Field | None:
        voxel_m = self._grid[3]
        x, y, z = (start + index * voxel_m for start, index in zip(self._grid, part[0]))
        floor = (self.floor_m - z) / voxel_m
        return Field.of((x, y, z, voxel_m), *closed(self._voxels, *part, voxel_m, floor))

    def _part(self, points: np.ndarray, margin_m: float) -> tuple[Index, Index]:
        """The first voxel, and one past the last, of the part of the grid round some points."""
        ends = np.array([points.min(0) - margin_m, points.max(0) + margin_m])
        ends[0, 2] = self.floor_m - 2 * self._grid[3]
        places = np.rint((ends - self._grid[:3]) / self._grid[3]).astype(int)
        first, last = places.clip(0, np.array(self._voxels.shape[1:]) - 1)
        return tuple(first.tolist()), tuple((last + 1).tolist())
