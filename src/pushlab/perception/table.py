"""Finding and following the table's plane (nx, ny, nz, d): n is up and n.p + d the height of p."""

from __future__ import annotations

import math
from typing import NamedTuple, Tuple

import numpy as np

from pushlab.data import Frame
from pushlab.jit import kernel
from pushlab.perception.frame_arrays import FrameArrays, Intrinsics

SAMPLES = 2200
TRIALS = 120
MAX_PLANES = 4
MIN_SHARE = 0.04  # of the samples; a plane with less is not a table
MIN_SAMPLES = 60
MIN_CAMERA_HEIGHT_M = 0.03
CATCH_M = 0.03  # how far above or below its last place a plane is picked up again
MIN_GATE_M, MAX_GATE_M = 0.003, 0.015
STEADINESS = 5.0  # a chi-squared of three degrees of freedom that is still only noise
RING_M = 0.1  # how much table round an object stands for the table under it

Shell = Tuple[float, float, float, float, float]  # a centre, and the least and most distance
_EVERYWHERE = (0.0, 0.0, 1.0, 0.0, 100.0)


class Surface(NamedTuple):
    """A plane, and how well the camera shows it."""

    plane: np.ndarray
    noise_m: float = 0.0  # of single readings, across the plane
    warp_m: float = 0.0  # how far from flat it looks, noise aside
    share: float = 0.0  # of the samples that lay on it

    def refitted(self, arrays: FrameArrays) -> Surface | None:
        """The same surface in this frame, or None if it is not there."""
        return self._fitted(_sample(arrays.depth_m, arrays.intrinsics, _EVERYWHERE))

    def around(self, arrays: FrameArrays, center: np.ndarray, radius_m: float) -> Surface | None:
        """The same from a ring round an object, since depth cameras bend planes."""
        x, y, z = center.tolist()
        return self._fitted(
            _sample(arrays.depth_m, arrays.intrinsics, (x, y, z, radius_m, radius_m + RING_M))
        )

    def _fitted(self, samples: np.ndarray) -> Surface | None:
        plane, noise_m, warp_m, count = _refit(samples, self.plane, _level_m(samples, self.plane))
        if count < max(MIN_SAMPLES, MIN_SHARE * samples.shape[1]):
            return None
        return Surface(plane, noise_m, warp_m, count / samples.shape[1])


def find_table(frame: Frame) -> np.ndarray | None:
    """Return the plane most like a table, or None when there is no large one."""
    return TableTracker().update(frame)


def find_surfaces(arrays: FrameArrays) -> list[Surface]:
    """Return the large planes in view, the one most like a table first."""
    samples = _sample(arrays.depth_m, arrays.intrinsics, _EVERYWHERE)
    total = samples.shape[1]
    enough = max(MIN_SAMPLES, MIN_SHARE * total)
    random = np.random.default_rng(0)
    scored: list[tuple[float, Surface]] = []
    while len(scored) < MAX_PLANES and samples.shape[1] >= enough:
        points = np.vstack([samples[:2], np.ones(samples.shape[1])]) / samples[2]
        # People aim at the table and stand it nearer than the floor and the walls.
        worth = np.exp(-4.0 * (samples[0] ** 2 + samples[1] ** 2)) * np.minimum(samples[2], 1.5)
        plane, noise_m, warp_m, count = _refit(samples, _best_trial(points, worth, random), 0.0)
        on_plane = np.abs(plane[:3] @ points + plane[3]) < max(3 * noise_m, 0.005)
        if on_plane.sum() < enough:
            break
        if plane[3] > MIN_CAMERA_HEIGHT_M:
            surface = Surface(plane, noise_m, warp_m, count / total)
            scored.append((worth[on_plane].sum() * _uprightness(plane), surface))
        samples = np.ascontiguousarray(samples[:, ~on_plane])
    return [surface for _, surface in sorted(scored, key=lambda pair: -pair[0])]


class TableTracker:
    """Follows the table from frame to frame, and looks for it afresh only when it is lost."""

    def __init__(self) -> None:
        self._surface: Surface | None = None

    def update(self, frame: Frame) -> np.ndarray | None:
        arrays, last = FrameArrays.of(frame), self._surface
        self._surface = last.refitted(arrays) if last else None
        # Any plane cuts a band out of a new scene, so a sudden drop in support is a loss too.
        if not (last and self._surface and self._surface.share > 0.5 * last.share):
            self._surface = next(iter(find_surfaces(arrays)), None)
        return self._surface.plane if self._surface else None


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
    return planes[np.argmax(np.maximum(0.006 - np.abs(heights_m), 0) @ worth.astype(np.float32))]


def _uprightness(plane: np.ndarray) -> float:
    """A table faces the top of the image, or the lens; a wall seen from above faces the bottom."""
    return float(np.interp(-plane[1], [-0.15, 0.0, 0.5], [0.05, 0.2, 1.0]))


@kernel
def _sample(depth_m: np.ndarray, intrinsics: Intrinsics, shell: Shell) -> np.ndarray:
    """Return rows x/z, y/z and 1/z of a grid of readings: those that lie within the shell."""
    fx, fy, cx, cy = intrinsics
    x0, y0, z0, inner_m, outer_m = shell
    height, width = depth_m.shape
    left, right = max(cx + fx * (x0 - outer_m) / z0, 0), min(cx + fx * (x0 + outer_m) / z0, width)
    top, bottom = max(cy + fy * (y0 - outer_m) / z0, 0), min(cy + fy * (y0 + outer_m) / z0, height)
    columns, rows = max(int(right) - int(left), 0), max(int(bottom) - int(top), 0)
    step = max(1, int(math.sqrt(columns * rows / 2 / SAMPLES) + 0.5))
    found = np.empty((3, (columns // step + 1) * (rows // step + 1)))
    size = 0
    for row in range(int(top) + step // 2, int(bottom), 2 * step):  # rows cost cache misses
        for column in range(int(left) + step // 2, int(right), step):
            x, y, z = (column - cx) / fx, (row - cy) / fy, depth_m[row, column]
            squared = (x * z - x0) ** 2 + (y * z - y0) ** 2 + (z - z0) ** 2
            found[0, size], found[1, size], found[2, size] = x, y, 1.0 / z
            size += (0.05 < z < 6.0) & (inner_m**2 <= squared < outer_m**2)
    return found[:, :size].copy()


@kernel
def _level_m(samples: np.ndarray, plane: np.ndarray) -> float:
    """The height over the plane, within reach, at which most samples lie; low ones are favoured."""
    bins = 10
    counts = np.zeros(2 * bins + 1)
    for i in range(samples.shape[1]):
        along = plane[0] * samples[0, i] + plane[1] * samples[1, i] + plane[2]
        place = (along / samples[2, i] + plane[3]) * bins / CATCH_M
        if abs(place) < bins:
            counts[int(place + bins + 0.5)] += 1
    best, level_m = 0.0, 0.0
    for n in range(1, 2 * bins):
        score = (counts[n - 1] + 1.5 * counts[n] + counts[n + 1]) * (1.5 - abs(n - bins) / bins)
        if score > best:
            best, level_m = score, (n - bins) * CATCH_M / bins
    return level_m


@kernel
def _refit(
    samples: np.ndarray, plane: np.ndarray, level_m: float
) -> tuple[np.ndarray, float, float, int]:
    """Return the plane, its noise, its warp and its support, under a gate that closes to the noise.

    The fit is of 1/z, which is linear in the pixel and, as disparity, equally noisy everywhere.
    """
    distance_m, gate_m, noise_m, warp_m, count = plane[3] - level_m, 0.01, 0.0, 0.0, 0
    a, b, c = -plane[0] / distance_m, -plane[1] / distance_m, -plane[2] / distance_m
    heights_m, weights = np.empty(samples.shape[1]), np.empty(samples.shape[1])
    for _ in range(6):
        s = sx = sy = sxx = sxy = syy = sr = sxr = syr = 0.0
        count = 0
        for i in range(samples.shape[1]):
            x, y = samples[0, i], samples[1, i]
            residual = samples[2, i] - (a * x + b * y + c)
            heights_m[i] = residual * distance_m / samples[2, i]
            w = weights[i] = max(1.0 - (heights_m[i] / gate_m) ** 2, 0.0) ** 2
            s, sx, sy, sr = s + w, sx + w * x, sy + w * y, sr + w * residual
            sxx, sxy, syy = sxx + w * x * x, sxy + w * x * y, syy + w * y * y
            sxr, syr = sxr + w * x * residual, syr + w * y * residual
            count += w > 0.0
        xx, xy, yy = sxx - sx * sx / s, sxy - sx * sy / s, syy - sy * sy / s
        xr, yr, determinant = sxr - sx * sr / s, syr - sy * sr / s, xx * yy - xy * xy
        if not determinant > 1e-9:
            return plane, noise_m, warp_m, 0
        da, db = (xr * yy - yr * xy) / determinant, (yr * xx - xr * xy) / determinant
        a, b, c = a + da, b + db, c + (sr - da * sx - db * sy) / s
        distance_m = 1.0 / math.sqrt(a * a + b * b + c * c)
        noise_m, warp_m = _roughness(heights_m, weights)
        gate_m = min(max(0.55 * gate_m, 3.2 * noise_m, MIN_GATE_M), MAX_GATE_M)
    # Move only by what noise cannot explain, so that a still camera's plane averages out.
    da, db, dc = a + plane[0] / plane[3], b + plane[1] / plane[3], c + plane[2] / plane[3]
    moved = da * da * xx + 2 * da * db * xy + db * db * yy + (da * sx + db * sy + dc * s) ** 2 / s
    noise = noise_m * (a * sx / s + b * sy / s + c) / distance_m
    kept = min(STEADINESS * noise**2 / (moved + 1e-30), 0.9)
    a, b, c = a - kept * da, b - kept * db, c - kept * dc
    distance_m, fitted = 1.0 / math.sqrt(a * a + b * b + c * c), np.empty(4)
    fitted[0], fitted[1], fitted[2] = -a * distance_m, -b * distance_m, -c * distance_m
    fitted[3] = distance_m
    return fitted, noise_m, warp_m, count


@kernel
def _roughness(heights_m: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Split the scatter into noise, and warp: the part that nearby samples share.

    A notebook on the table is then warp, and does not hold the gate open as noise would.
    """
    total, apart, shared, later_m, later = 1e-9, 0.0, 0.0, heights_m[3:], weights[3:]
    for i in range(len(later)):
        w = weights[i] * later[i]
        total += w
        apart += w * (heights_m[i] - later_m[i]) ** 2
        shared += w * heights_m[i] * later_m[i]
    chance = 2.5 * apart / 2 / math.sqrt(total)  # what noise alone may seem to share
    return 1.2 * math.sqrt(apart / total / 2), math.sqrt(max((shared - chance) / total, 0.0))
