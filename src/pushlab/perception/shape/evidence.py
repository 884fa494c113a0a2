"""Whether a depth image bears out a pose.

Each sample of the surface is looked up in the image. The reading there is on it, or nearer (it is
hidden, which proves nothing), or further: the camera sees through where the object should be.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.frame_arrays import FrameArrays, Intrinsics
from pushlab.perception.shape.field import Field

TOLERANCE_M, TOLERANCE_STDS = 0.004, 2.5  # a reading within their sum is on the surface
MIN_FACING = 0.25  # the cosine below which a surface is too steep to be read
MAX_SLANT = 2.0  # the tolerance along a ray grows with the surface's slant, up to this factor
OUTLINE_PX = 2  # a sample is seen through only if the pixels this far round it are too
UNREAD_EXCUSE = 0.5  # a sample with no reading counts this much less: rims and black give none

MIN_VISIBLE = 0.12  # of the surface that faces the camera; with less, a hand could be the object
MAX_SEEN_THROUGH = 0.25  # more is no error of the shape or the sensor
LESS_VISIBLE, MORE_SEEN_THROUGH = 0.7, 0.05  # a sudden change as large as this casts doubt
USUAL_RATE = 0.2  # the weight of one frame in what is usual


class Evidence(NamedTuple):
    visible: float  # the share of the samples facing the camera that have a reading on them
    seen_through: float  # the share of those not hidden that have one behind them

    @staticmethod
    def of(
        field: Field, pose: np.ndarray, arrays: FrameArrays, above: np.ndarray, noise_m: float
    ) -> Evidence:
        """Readings under the plane `above` are the table's, and confirm nothing."""
        tolerance_m = TOLERANCE_M + TOLERANCE_STDS * noise_m
        image = arrays.depth_m, arrays.intrinsics
        return Evidence(*_look_up(field.samples, pose, *image, above, tolerance_m))

    @property
    def score(self) -> float:
        return self.visible - self.seen_through

    def is_worse_than(self, usual: Evidence | None) -> bool:
        if usual is None or not self.is_enough:
            return not self.is_enough
        return self.visible < LESS_VISIBLE * usual.visible or self.is_seen_past(usual)

    def is_seen_past(self, usual: Evidence) -> bool:
        return self.seen_through > usual.seen_through + MORE_SEEN_THROUGH

    def blended(self, usual: Evidence | None) -> Evidence:
        """What is usual, after this frame."""
        visible, seen_through = usual or self
        return Evidence(
            visible + USUAL_RATE * (self.visible - visible),
            seen_through + USUAL_RATE * (self.seen_through - seen_through),
        )

    @property
    def is_enough(self) -> bool:
        return self.visible > MIN_VISIBLE and self.seen_through < MAX_SEEN_THROUGH


@kernel
def _look_up(
    samples: np.ndarray,
    pose: np.ndarray,
    depth_m: np.ndarray,
    intrinsics: Intrinsics,
    above: np.ndarray,
    tolerance_m: float,
) -> tuple[float, float]:
    fx, fy, cx, cy = intrinsics
    (height, width), r = depth_m.shape, OUTLINE_PX
    facing, visible, through = 0.0, 0, 0
    for n in range(len(samples)):
        x, y, z = _rotated(pose, samples[n, 0], samples[n, 1], samples[n, 2])
        x, y, z = x + pose[0, 3], y + pose[1, 3], z + pose[2, 3]
        nx, ny, nz = _rotated(pose, samples[n, 3], samples[n, 4], samples[n, 5])
        cosine = -(nx * x + ny * y + nz * z) / math.sqrt(x * x + y * y + z * z)
        if cosine < MIN_FACING:
            continue
        facing += 1
        u, v = cx + fx * x / z + 0.5, cy + fy * y / z + 0.5
        if not (z > 0 and r <= u < width - r and r <= v < height - r):
            continue
        row, column = int(v), int(u)
        reading_m = depth_m[row, column]
        facing -= UNREAD_EXCUSE * (reading_m == 0)
        if abs(reading_m - z) < tolerance_m / max(cosine, 1 / MAX_SLANT):
            visible += (above[0] * x + above[1] * y + above[2] * z) * reading_m / z + above[3] > 0
        elif reading_m > z:
            across_m = min(depth_m[row, column - r], depth_m[row, column + r])
            down_m = min(depth_m[row - r, column], depth_m[row + r, column])
            through += min(across_m, down_m) > z + tolerance_m
    return visible / max(facing, 1), through / max(visible + through, 1)


@kernel
def _rotated(m: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z,
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z,
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z,
    )
