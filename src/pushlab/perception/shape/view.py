"""One frame and its table, as the fits and the scan ask for them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.shape import readings
from pushlab.perception.shape.evidence import Evidence
from pushlab.perception.shape.field import Field
from pushlab.perception.table import Surface

MIN_TABLE_BAND_M, TABLE_BAND_STDS = 0.003, 3.0  # readings this near the table are taken for it
MIN_NOISE_M = 0.001  # a table that looks smoother has been filtered, and objects will not be


class View(NamedTuple):
    arrays: FrameArrays
    table: Surface
    above: np.ndarray  # the table's plane, raised clear of the table's own readings
    noise_m: float

    @staticmethod
    def of(arrays: FrameArrays, table: Surface) -> View:
        above = table.plane.copy()
        above[3] -= max(MIN_TABLE_BAND_M, TABLE_BAND_STDS * (table.noise_m + table.warp_m))
        return View(arrays, table, above, max(table.noise_m, MIN_NOISE_M))

    def window(self, field: Field, pose: np.ndarray, margin_m: float) -> tuple[int, int, int, int]:
        size = self.arrays.depth_m.shape
        return readings.window(field.corners, pose, margin_m, self.arrays.intrinsics, size)

    def cropped(self, field: Field, pose: np.ndarray, margin_m: float) -> View:
        """Only the part of the images round the object."""
        top, bottom, left, right = self.window(field, pose, margin_m)
        (fx, fy, cx, cy), depth_m, color_bgr = self.arrays
        depth_m, color_bgr = (each[top:bottom, left:right].copy() for each in (depth_m, color_bgr))
        depth_m.flags.writeable = color_bgr.flags.writeable = False
        return self._replace(arrays=FrameArrays((fx, fy, cx - left, cy - top), depth_m, color_bgr))

    def readings(self, field: Field, pose: np.ndarray, reach_m: float, pixels: int) -> np.ndarray:
        """(n, 3) within reach of the surface, from about so many pixels round it."""
        top, bottom, left, right = window = self.window(field, pose, reach_m / 2)
        stride = 1 + (bottom - top) * (right - left) // pixels
        image = self.arrays.depth_m, self.arrays.intrinsics, window, stride, self.above
        return readings.readings_near(field.grid, field.distances_m, pose, reach_m, *image)

    def points_round(self, center: np.ndarray, radius_m: float, stride: int) -> np.ndarray:
        """(rows, columns, 3): an image of the points at every stride-th pixel round a place."""
        (fx, fy, cx, cy), depth_m, _ = self.arrays
        lens, size = self.arrays.intrinsics, depth_m.shape
        top, bottom, left, right = readings.window(
            center[None].astype(float), np.eye(4), radius_m, lens, size
        )
        rows, columns = np.ogrid[top:bottom:stride, left:right:stride]
        z = depth_m[top:bottom:stride, left:right:stride]
        return np.dstack([(columns - cx) / fx * z, (rows - cy) / fy * z, z]).astype(np.float32)

    def depths_at_m(self, points: np.ndarray) -> np.ndarray:
        """For each of (n, 3) points, the reading in its direction, or 0."""
        lens, depth_m = np.array(self.arrays.intrinsics), self.arrays.depth_m
        pixels = np.rint(points[:, :2] / points[:, 2:] * lens[:2] + lens[2:])
        columns, rows = pixels.clip(0, np.array(depth_m.shape[::-1]) - 1).astype(int).T
        return depth_m[rows, columns]

    def evidence(self, field: Field, pose: np.ndarray) -> Evidence:
        return Evidence.of(field, pose, self.arrays, self.above, self.noise_m)
