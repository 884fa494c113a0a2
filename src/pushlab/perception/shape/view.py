"""One frame and its table, as the fits and the scan ask for them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.shape import depth_fit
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
        return depth_fit.window(field.corners, pose, margin_m, self.arrays.intrinsics, size)

    def readings(self, field: Field, pose: np.ndarray, reach_m: float, pixels: int) -> np.ndarray:
        """(n, 3) within reach of the surface, from about so many pixels round it."""
        top, bottom, left, right = window = self.window(field, pose, reach_m / 2)
        stride = 1 + (bottom - top) * (right - left) // pixels
        image = self.arrays.depth_m, self.arrays.intrinsics, window, stride, self.above
        return depth_fit.readings_near(field.grid, field.distances_m, pose, reach_m, *image)

    def evidence(self, field: Field, pose: np.ndarray) -> Evidence:
        return Evidence.of(field, pose, self.arrays, self.above, self.noise_m)
