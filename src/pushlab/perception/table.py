"""Finding and following the table's plane (nx, ny, nz, d): n is up and n.p + d the height of p."""

from __future__ import annotations

import math

import numpy as np

from pushlab.data import Frame
from pushlab.jit import kernel
from pushlab.perception.view import Lens, View

SAMPLES = 2500
TRIALS = 120
MAX_PLANES = 4
MIN_SHARE = 0.04  # of the samples; a plane with less is not a table
MIN_SAMPLES = 60
CATCH_M = 0.015  # how far from its last place a plane is picked up again
MIN_CAMERA_HEIGHT_M = 0.03


def find_table(frame: Frame) -> np.ndarray | None:
    """Return the plane most like a table, or None when there is no large one."""
    return next(iter(find_planes(View.of(frame))), None)


def find_planes(view: View) -> list[np.ndarray]:
    """Return the large planes in view, the one most like a table first."""
    samples = _sample(view.depth_m, view.lens, 0.0, 0.0, math.inf, SAMPLES)
    enough = max(MIN_SAMPLES, MIN_SHARE * samples.shape[1])
    random = np.random.default_rng(0)
    scored = []
    while len(scored) < MAX_PLANES and samples.shape[1] >= enough:
        points = np.vstack([samples[:2], np.ones(samples.shape[1])]) / samples[2]
        # People aim at the table and stand it nearer than the floor and the walls.
        worth = np.exp(-4.0 * (samples[0] ** 2 + samples[1] ** 2)) * np.minimum(samples[2], 1.5)
        plane, noise_m, _ = _refit(samples, _best_trial(points, worth, random), 0.01)
        on_plane = np.abs(plane[:3] @ points + plane[3]) < max(3 * noise_m, 0.005)
        if on_plane.sum() < enough:
            break
        if plane[3] > MIN_CAMERA_HEIGHT_M:
            scored.append((worth[on_plane].sum() * _uprightness(plane), plane))
        samples = np.ascontiguousarray(samples[:, ~on_plane])
    return [plane for _, plane in sorted(scored, key=lambda pair: -pair[0])]


class TableTracker:
    """Follows the table from frame to frame, and looks for it afresh only when it is lost."""

    def __init__(self) -> None:
        self.plane: np.ndarray | None = None
        self.noise_m = 0.0  # of single readings, across the plane
        self._support = 0.0

    def update(self, frame: Frame) -> np.ndarray | None:
        view = View.of(frame)
        if not self.follow(view):
            self.adopt(view, next(iter(find_planes(view)), None))
        return self.plane

    def adopt(self, view: View, plane: np.ndarray | None) -> None:
        """Start again from this plane."""
        self.plane, self._support = plane, 0.0
        if not self.follow(view):
            self.plane = None

    def follow(self, view: View, center: np.ndarray | None = None, reach_m: float = 0.0) -> bool:
        """Refit the plane; False if it is not there, and the last one is kept.

        Given a centre, only the table within reach of it is used: depth cameras bend planes.
        """
        if self.plane is None:
            return False
        window = (0.0, 0.0, math.inf)
        if center is not None:
            window = (center[0] / center[2], center[1] / center[2], reach_m / center[2])
        samples = _sample(view.depth_m, view.lens, *window, SAMPLES)
        plane, noise_m, count = _refit(samples, self.plane, CATCH_M)
        share = count / max(samples.shape[1], 1)
        # Any plane cuts a band out of a new scene, so a sudden drop in support is a loss too.
        if count < MIN_SAMPLES or share < max(MIN_SHARE, 0.35 * self._support):
            return False
        self.plane, self.noise_m, self._support = plane, noise_m, share
        return True


def _best_trial(points: np.ndarray, worth: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """RANSAC, with triples drawn from nearby rows so that they often share a surface."""
    count = points.shape[1]
    picks = random.integers(count, size=TRIALS) + random.integers(count // 6, size=(3, TRIALS))
    first, second, third = points.T[picks % count]
    normals = np.cross(second - first, third - first)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    planes = np.column_stack([normals, -(normals * first).sum(axis=1)])
    planes *= np.sign(planes[:, 3:])
    planes[planes[:, 3] < MIN_CAMERA_HEIGHT_M] = (0.0, 0.0, -1.0, 1e3)
    heights_m = planes[:, :3].astype(np.float32) @ points.astype(np.float32)
    heights_m += planes[:, 3:].astype(np.float32)
    return planes[np.argmax((np.abs(heights_m) < 0.006) @ worth.astype(np.float32))]


def _uprightness(plane: np.ndarray) -> float:
    """A table faces the top of the image, or the lens; a wall seen from above faces the bottom."""
    return float(np.interp(-plane[1], [-0.15, 0.0, 0.5], [0.05, 0.2, 1.0]))


@kernel
def _sample(
    depth_m: np.ndarray, lens: Lens, x: float, y: float, reach: float, count: int
) -> np.ndarray:
    """Return rows x/z, y/z and 1/z of about `count` readings round the ray (x, y, 1)."""
    fx, fy, cx, cy = lens
    height, width = depth_m.shape
    left, right = int(max(cx + fx * (x - reach), 0.0)), int(min(cx + fx * (x + reach), width))
    top, bottom = int(max(cy + fy * (y - reach), 0.0)), int(min(cy + fy * (y + reach), height))
    columns, rows = max(right - left, 0), max(bottom - top, 0)
    step = max(1, int(math.sqrt(columns * rows / count) + 0.5))
    found = np.empty((3, (columns // step + 1) * (rows // step + 1)))
    size = 0
    for row in range(top + step // 2, bottom, step):
        for column in range(left + step // 2, right, step):
            z = depth_m[row, column]
            if 0.05 < z < 6.0:
                found[0, size], found[1, size] = (column - cx) / fx, (row - cy) / fy
                found[2, size] = 1.0 / z
                size += 1
    return found[:, :size].copy()


@kernel
def _refit(samples: np.ndarray, plane: np.ndarray, gate_m: float) -> tuple[np.ndarray, float, int]:
    """Return the plane, its noise and its support, by Tukey's weights under a closing gate.

    The fit is of 1/z, which is linear in the pixel and, as disparity, equally noisy everywhere.
    """
    a, b, c = -plane[0] / plane[3], -plane[1] / plane[3], -plane[2] / plane[3]
    distance_m, noise_m, count = plane[3], gate_m, 0
    for _ in range(6):
        s = sx = sy = sxx = sxy = syy = sr = sxr = syr = shh = 0.0
        count = 0
        for i in range(samples.shape[1]):
            x, y = samples[0, i], samples[1, i]
            residual = samples[2, i] - (a * x + b * y + c)
            height_m = residual * distance_m / samples[2, i]
            w = max(1.0 - (height_m / gate_m) ** 2, 0.0) ** 2
            s, sx, sy, sr = s + w, sx + w * x, sy + w * y, sr + w * residual
            sxx, sxy, syy = sxx + w * x * x, sxy + w * x * y, syy + w * y * y
            sxr, syr, shh = sxr + w * x * residual, syr + w * y * residual, shh + w * height_m**2
            count += w > 0.0
        xx, xy, yy = sxx - sx * sx / s, sxy - sx * sy / s, syy - sy * sy / s
        xr, yr, determinant = sxr - sx * sr / s, syr - sy * sr / s, xx * yy - xy * xy
        if not determinant > 1e-9:
            return plane, noise_m, 0
        da, db = (xr * yy - yr * xy) / determinant, (yr * xx - xr * xy) / determinant
        a, b, c = a + da, b + db, c + (sr - da * sx - db * sy) / s
        distance_m = 1.0 / math.sqrt(a * a + b * b + c * c)
        noise_m = 1.2 * math.sqrt(shh / s)
        gate_m = min(max(3.2 * noise_m, 0.002), CATCH_M)
    fitted = np.empty(4)
    fitted[0], fitted[1], fitted[2] = -a * distance_m, -b * distance_m, -c * distance_m
    fitted[3] = distance_m
    return fitted, noise_m, count
