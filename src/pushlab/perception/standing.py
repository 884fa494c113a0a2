"""What stands on the table in one depth image, other than the object and whatever pushes it.

Unlike a thing to be scanned, it need not be wholly in view, nor of any particular size.
"""

from __future__ import annotations

from typing import Iterator, NamedTuple

import cv2
import numpy as np

from pushlab.geometry import inverted
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.table import Surface
from pushlab.shapes.footprint import Footprint

COLUMNS = 320  # about; the image is thinned to this width
REACH_M = 0.7  # from the object; further off, the camera bends the table too much
MIN_HEIGHT_M, TABLE_BAND_STDS = 0.006, 3.0  # lower readings are the table's own, or paper
MIN_BANDS = 1.8  # and a patch less than this many times as high is a bend in the table
MAX_HEIGHT_M = 0.3  # what is higher overhangs the work
MIN_READINGS = 12
STEP_SHARE = 0.02  # of their depth: neighbours that differ by more are on different things
MARGIN_M = 0.012  # round the object and the marker, for noise and for their movement
UNSCANNED_M = 0.05  # so much of a scanned object may have only just turned into view
MAX_GAP_M = 0.02  # a patch whose lowest reading is higher may be held in the air
MAX_OVERHANG_M = 0.06  # the side of a bowl is seen at least this far down
MAX_BARE_SHARE = 0.4  # of a patch's readings may hang over table that is in view
GRIP_SLOPE = 0.4  # a stick and its hand rise from the marker at least this steeply

_NEIGHBORS = np.ones((2, 2), np.uint8)


class Others(NamedTuple):
    """What is no obstacle, in the table's frame."""

    footprint: Footprint  # of the object, where it stands
    is_scan: bool
    tip: np.ndarray  # (3,)
    marker_radius_m: float


class TableView:
    """A depth image as places on the table, and heights above the plane that the camera sees."""

    def __init__(self, arrays: FrameArrays, table: Surface, table_from_camera: np.ndarray) -> None:
        self._stride = stride = max(round(arrays.depth_m.shape[1] / COLUMNS), 1)
        self._intrinsics = fx, fy, cx, cy = arrays.intrinsics
        self._depth_m = z = arrays.depth_m[::stride, ::stride].copy()
        self._table_from_camera = np.vstack([table_from_camera[:2], table.plane, np.eye(4)[3]])
        rows, columns = (stride * np.arange(count, dtype=np.float32) for count in z.shape)
        in_camera = cv2.merge([z * ((columns - cx) / fx), z * ((rows[:, None] - cy) / fy), z])
        self._points = cv2.transform(in_camera, self._table_from_camera[:3])
        self._band_m = max(MIN_HEIGHT_M, TABLE_BAND_STDS * (table.noise_m + table.warp_m))
        self.camera_xy = table_from_camera[:2, 3]

    def is_bare(self, places: np.ndarray) -> np.ndarray:
        """For (n, 2) places, whether the camera sees the table there, or sees past it.

        The foot of a wall passes for table, so the table must also show a little further on.
        """
        away = places - self.camera_xy
        foot_share = self._band_m / self._table_from_camera[2, 3]
        further = foot_share + MIN_HEIGHT_M / np.hypot(*away.T)[:, None].clip(min=MAX_GAP_M)
        return self._shows_table(places) & self._shows_table(places + further * away)

    def _shows_table(self, places: np.ndarray) -> np.ndarray:
        camera_from_table, (fx, fy, cx, cy) = inverted(self._table_from_camera), self._intrinsics
        x, y, z = (places @ camera_from_table[:3, :2].T + camera_from_table[:3, 3]).T
        pixels = np.array([fy * y, fx * x]) / np.maximum(z, 1e-3) + [[cy], [cx]]
        pixels = np.rint(pixels / self._stride)
        rows, columns = within = pixels.clip(0, np.c_[self._depth_m.shape].T - 1).astype(int)
        is_read = (within == pixels).all(axis=0) & (self._depth_m[rows, columns] > 0)
        return is_read & (self._points[rows, columns, 2] < self._band_m)

    def standing(self, others: Others) -> Iterator[np.ndarray]:
        """The (n, 3) readings of each patch that is an obstacle, or a part of one."""
        for pixels, from_object_m in self._patches(others.footprint):
            points = self._points.reshape(-1, 3)[pixels]
            low = points[points[:, 2] < MAX_HEIGHT_M]
            if len(low) < MIN_READINGS or np.quantile(low[:, 2], 0.9) < MIN_BANDS * self._band_m:
                continue
            if _has_marker(points, others) or _is_unscanned(points, from_object_m, others):
                continue
            if not self._is_held(pixels, points, others):
                yield low

    def _patches(self, footprint: Footprint) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each one's flat pixel numbers, and their distances from the object's outline."""
        z, points = self._depth_m, self._points.reshape(-1, 3)
        nearest = cv2.erode(np.where(z > 0, z, np.inf), _NEIGHBORS)
        is_smooth = (z > 0) & (cv2.dilate(z, _NEIGHBORS) - nearest < STEP_SHARE * z)
        pixels = np.flatnonzero(is_smooth & (self._points[..., 2] > self._band_m))
        pixels = pixels[np.hypot(*(points[pixels, :2] - footprint.centroid).T) < REACH_M]
        from_object_m = _distances_m(points[pixels, :2], footprint)
        is_other = (from_object_m > MARGIN_M) | (points[pixels, 2] > footprint.height_m + MARGIN_M)
        pixels, from_object_m = pixels[is_other], from_object_m[is_other]
        mask = np.zeros(z.shape, np.uint8)
        mask.flat[pixels] = 1
        labels = cv2.connectedComponents(mask, connectivity=4)[1].flat[pixels]
        for label in np.flatnonzero(np.bincount(labels) >= MIN_READINGS):
            yield pixels[labels == label], from_object_m[labels == label]

    def _is_held(self, pixels: np.ndarray, points: np.ndarray, others: Others) -> bool:
        """Whether it is a hand or an arm. It takes two signs, since a bowl has table under it, a
        bottle may stand by the marker, and from above nothing shows its foot."""
        rows, columns = np.divmod(pixels, self._depth_m.shape[1])
        height, width = self._depth_m.shape
        is_cut = min(rows.min(), columns.min(), height - rows.max(), width - columns.max()) <= 1
        from_tip = points - others.tip
        is_grip = np.median(from_tip[:, 2] - GRIP_SLOPE * np.hypot(*from_tip[:, :2].T)) > 0
        hangs = self.is_bare(points[:, :2]).mean() > MAX_BARE_SHARE
        gap_m = points[:, 2].min()
        if gap_m < MAX_GAP_M:
            return bool(hangs and is_grip)
        return bool(is_cut or is_grip or (hangs and gap_m > MAX_OVERHANG_M))


def _distances_m(places: np.ndarray, footprint: Footprint) -> np.ndarray:
    """To the outline, from an image of it: a scan has too many faces to ask each."""
    cell_m, reach_m = MARGIN_M / 6, 2 * UNSCANNED_M
    corner = footprint.vertices.min(axis=0) - reach_m
    size = ((footprint.vertices.max(axis=0) + reach_m - corner) / cell_m).astype(int)
    outside = np.ones(size[::-1], np.uint8)
    cv2.fillPoly(outside, [np.rint((footprint.vertices - corner) / cell_m).astype(np.int32)], (0,))
    columns, rows = np.rint((places - corner) / cell_m).clip(0, size - 1).astype(int).T
    return cell_m * cv2.distanceTransform(outside, cv2.DIST_L2, 3)[rows, columns]


def _has_marker(points: np.ndarray, others: Others) -> bool:
    """Whether a patch takes in the marker, or the rod above it."""
    from_tip, reach_m = points - others.tip, others.marker_radius_m + MARGIN_M
    return bool(((np.hypot(*from_tip[:, :2].T) < reach_m) & (from_tip[:, 2] > -reach_m)).any())


def _is_unscanned(points: np.ndarray, from_object_m: np.ndarray, others: Others) -> bool:
    adjoins = from_object_m.min() < 1.5 * MARGIN_M and from_object_m.max() < UNSCANNED_M
    is_as_low = points[:, 2].max() < others.footprint.height_m + MAX_GAP_M
    return bool(others.is_scan and adjoins and is_as_low)
