"""What a Kinect v1 makes of a perfect picture. docs/simulation.md gives the model's sources."""

from __future__ import annotations

import cv2
import numpy as np

from pushlab.data import Camera
from pushlab.jit import kernel

_RANGE_M = (0.5, 4.0)
_PROJECTOR_BASELINE_M = 0.075
_COLOR_BASELINE_M = 0.025
_DISPARITY_STEPS_M = 8 * 586 * _PROJECTOR_BASELINE_M  # eighths of an infrared pixel, at 1 m
_MAX_TAN_TILT = 7.0  # 82 degrees: steeper surfaces return no pattern
_COLOR_SIGMA = 2.5
_MARKER_DROPOUT = 0.03  # the share of frames with no depth on the marker at all
_DELAY_RANGE_S = (-0.012, 0.021)
_OUTLINE_STEP_M = 0.015  # between neighbouring pixels; a smaller step is a slope


def swept_delay_s(first_s: float, period_s: float, time_s: float) -> float:
    """From colour to depth. Their rates differ a little, so it grows until they pair up anew."""
    if not period_s:
        return first_s
    least_s, most_s = _DELAY_RANGE_S
    span_s = most_s - least_s
    return least_s + (first_s - least_s + span_s * time_s / period_s) % span_s


class KinectSensor:
    """Noise comes from pools read at a fresh random offset, far cheaper than drawing it."""

    def __init__(self, camera: Camera, rng: np.random.Generator, erosion_px: int = 0) -> None:
        self._camera, self._rng, self._erosion_px = camera, rng, erosion_px
        pixels = camera.width * camera.height
        self._normal = rng.standard_normal(4 * pixels, np.float32)
        self._grain = np.rint(_COLOR_SIGMA * self._normal).astype(np.int8)

    def color_bgr(self, perfect_bgr: np.ndarray) -> np.ndarray:
        soft = cv2.GaussianBlur(perfect_bgr, (3, 3), 0)
        _add_grain(soft.reshape(-1), self._noise(self._grain, (soft.size,)))
        return soft

    def depth_m(self, perfect_m: np.ndarray, marker: np.ndarray, radius_m: float) -> np.ndarray:
        """Spoil a perfect depth image, in place. The marker's centre is in the camera's frame."""
        if self._erosion_px:
            _erode(perfect_m, self._erosion_px)
        self._punch_marker(perfect_m, marker, radius_m)
        noises = (self._noise(self._normal, perfect_m.shape) for _ in range(3))
        return _measure(perfect_m, self._camera.fx, *noises)

    def _noise(self, pool: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        size = int(np.prod(shape))
        start = self._rng.integers(len(pool) - size)
        return pool[start : start + size].reshape(shape)

    def _punch_marker(self, depth_m: np.ndarray, marker: np.ndarray, radius_m: float) -> None:
        """A ball hardly wider than the matching window loses patches, and now and then all."""
        camera, (x, y, z) = self._camera, marker
        if z < _RANGE_M[0]:
            return
        center = np.array([camera.fx * x / z + camera.cx, camera.fy * y / z + camera.cy])
        radius_px = camera.fx * radius_m / z
        patches = [(center + radius_px * self._rng.uniform(-0.7, 0.7, 2), 0.35) for _ in range(3)]
        if self._rng.random() < _MARKER_DROPOUT:
            patches.append((center, 1.3))
        for place, share in patches:
            u, v = np.rint(place).astype(int).tolist()
            cv2.circle(depth_m, (u, v), round(share * radius_px), (-float(z),), -1)


def _erode(depth_m: np.ndarray, erosion_px: int) -> None:
    """Make the near side of each step in depth unreadable, for so many pixels."""
    beyond_step = depth_m - cv2.erode(depth_m, _disc(1)) > _OUTLINE_STEP_M
    background_m = cv2.dilate(depth_m * beyond_step, _disc(erosion_px))
    foreground_m = cv2.erode(depth_m, _disc(erosion_px + 1))
    depth_m[background_m - depth_m > np.maximum(depth_m - foreground_m, _OUTLINE_STEP_M)] *= -1


def _disc(radius_px: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)


@kernel
def _add_grain(levels: np.ndarray, grain: np.ndarray) -> None:
    """cv2.add does the same, but several times slower when the types differ."""
    for index in range(len(levels)):
        levels[index] = min(max(np.int16(levels[index]) + grain[index], 0), 255)


@kernel
def _measure(
    perfect_m: np.ndarray, focal_px: float, across: np.ndarray, down: np.ndarray, along: np.ndarray
) -> np.ndarray:
    """A negative depth is a surface that casts shadows but cannot be read."""
    height, width = perfect_m.shape
    lit_m, steepness = np.empty_like(perfect_m), np.empty_like(perfect_m)
    for v in range(height):
        _tilt_row(perfect_m, v, np.float32(focal_px), steepness[v], lit_m[v])
        _shade_row(perfect_m[v], np.float32(focal_px), lit_m[v])
    measured_m = np.empty_like(perfect_m)
    for v in range(height):
        _blur_row(lit_m, v, steepness[v], across[v], down[v], measured_m[v])
        _quantise_row(measured_m[v], steepness[v], along[v])
    return measured_m


@kernel
def _tilt_row(
    depth_m: np.ndarray, v: int, focal_px: np.float32, steepness: np.ndarray, lit_m: np.ndarray
) -> None:
    """Write t / (pi/2 - t) for the tilt t, and the depths that are in range and not too steep."""
    above, row, below = depth_m[max(v - 1, 0)], depth_m[v], depth_m[min(v + 1, len(depth_m) - 1)]
    for u in range(1, len(row) - 1):
        z = row[u]
        # The smaller difference on each axis, so that an object's outline is not taken for a slope.
        across = min(abs(row[u - 1] - z), abs(row[u + 1] - z))
        down = min(abs(above[u] - z), abs(below[u] - z))
        tangent = np.sqrt(across * across + down * down) * focal_px / abs(z)
        readable = (z >= _RANGE_M[0]) & (z <= _RANGE_M[1]) & (tangent < _MAX_TAN_TILT)
        lit_m[u] = z if readable else np.float32(0)
        tangent = min(tangent, np.float32(_MAX_TAN_TILT))
        # Within 3% of the exact ratio, and unlike arctan it runs in SIMD lanes.
        bend = np.float32(2 / np.pi)
        steepness[u] = tangent * (bend + tangent) / (np.float32(1) + bend * tangent)
    lit_m[0] = lit_m[-1] = steepness[0] = steepness[-1] = 0


@kernel
def _shade_row(depth_m: np.ndarray, focal_px: np.float32, lit_m: np.ndarray) -> None:
    """Blank what the projector cannot light, and what the infrared camera cannot see."""
    width = len(depth_m)
    projector, infrared = np.float32(np.inf), np.float32(-np.inf)
    for u in range(width):
        column = np.float32(u) + np.float32(_COLOR_BASELINE_M) * focal_px / abs(depth_m[u])
        if column < infrared:
            lit_m[u] = 0
        infrared = max(infrared, column)
        back = width - 1 - u
        column = np.float32(back) - np.float32(_PROJECTOR_BASELINE_M) * focal_px / abs(
            depth_m[back]
        )
        if column > projector:
            lit_m[back] = 0
        projector = min(projector, column)


@kernel
def _blur_row(
    lit_m: np.ndarray,
    v: int,
    steepness: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    out_m: np.ndarray,
) -> None:
    """Lateral noise: each pixel reads a neighbour's depth."""
    height, width = lit_m.shape
    flat_m = lit_m.reshape(-1)
    for u in range(width):
        sigma_px = np.float32(0.8) + np.float32(0.035) * steepness[u]
        column = int(np.float32(u) + np.float32(0.5) + sigma_px * across[u])
        row = int(np.float32(v) + np.float32(0.5) + sigma_px * down[u])
        out_m[u] = flat_m[min(max(row, 0), height - 1) * width + min(max(column, 0), width - 1)]


@kernel
def _quantise_row(depth_m: np.ndarray, steepness: np.ndarray, along: np.ndarray) -> None:
    """Axial noise, then whole steps of disparity, then the driver's whole millimetres."""
    steps_m = np.float32(_DISPARITY_STEPS_M)
    for u in range(len(depth_m)):
        z = max(depth_m[u], np.float32(_RANGE_M[0]))
        sigma_m = np.float32(0.0012) + np.float32(0.0019) * (z - np.float32(0.4)) ** 2
        sigma_m += np.float32(0.0001) / np.sqrt(z) * steepness[u] ** 2
        z = steps_m / np.rint(steps_m / (z + sigma_m * along[u]))
        z = np.rint(z * np.float32(1000)) * np.float32(0.001)
        depth_m[u] = z if depth_m[u] > 0 else np.float32(0)
