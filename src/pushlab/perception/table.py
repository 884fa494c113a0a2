"""Finding and following the table's plane (nx, ny, nz, d): n is up and n.p + d the height of p.

Planes are in the camera's frame. `samples` are depth readings, (3, n), with the rows x/z, y/z and
1/z. On a plane, 1/z = a x/z + b y/z + c, where (a, b, c) = -n / d.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Tuple

import numpy as np

from pushlab.data import Frame
from pushlab.jit import kernel
from pushlab.perception.frame_arrays import FrameArrays, Intrinsics

SAMPLES = 2200  # about; more steady the plane, and cost time in every frame
MIN_DEPTH_M, MAX_DEPTH_M = 0.05, 6.0  # readings outside these are not used
MIN_SHARE = 0.04  # of the samples; a plane with less is not a table
MIN_SAMPLES = 60  # with fewer, a plane fits anything
MIN_CAMERA_HEIGHT_M = 0.03  # a plane through the camera is seen edge on, and fits any row of pixels
RING_M = 0.1  # how much table round an object represents the table under it
MIN_SHARE_KEPT = 0.5  # of the last frame's inliers; with less, the table is searched for afresh

# Finding planes.
RANSAC_TRIALS = 120  # more find smaller planes, and cost time
RANSAC_GATE_M = 0.006  # wider merges a table with what lies on it, and narrower loses it in noise
RANSAC_BANDS = 6  # a triple is drawn from one such part of the samples
MAX_PLANES = 4  # enough to get past a floor and two walls
CENTER_PREFERENCE = 4.0  # a sample's weight falls as exp(-this * tan(angle off the axis)^2)
MAX_NEARNESS = 1.5  # per metre; it grows with 1/z up to this, so that a near hand cannot win
REMOVAL_STDS, MIN_REMOVAL_M = 3, 0.005  # a found plane's band, cut out so it is not found again
UPWARD, UPRIGHTNESS = (-0.15, 0.0, 0.5), (0.05, 0.2, 1.0)  # -ny, and the score's factor there

# Picking a plane up again.
SEARCH_M = 0.03  # how far above or below its last place
SEARCH_BINS = 10  # to each side; a bin must be well within the first gate
OWN_BIN_WEIGHT = 1.5  # beside its neighbours' 1: smooths the histogram, but keeps its peak
UNMOVED_WEIGHT = 1.5  # falls by 1 over the search, so that a box's top is not taken for the table

# Refitting it.
REFIT_ITERATIONS = 6
FIRST_GATE_M = 0.01  # wide enough for a plane that has tilted a little
GATE_SHRINK = 0.55  # the most in one iteration; faster can close on a plane that has not arrived
GATE_STDS = 3.2  # where the gate ends, within the bounds below
MIN_GATE_M, MAX_GATE_M = 0.003, 0.015  # narrower loses a bent table, and wider takes in objects
MIN_DETERMINANT = 1e-9  # below this the inliers lie along a line
NOISE_CHI_SQUARED = 5.0  # a chi-squared of three degrees of freedom that is still only noise
MAX_DAMPING = 0.9  # so that even a small change is followed in the end
NEIGHBOR_SAMPLES = 3  # samples this far apart are taken to share their warp, but not their noise
TRIMMED_NOISE_GAIN = 1.2  # makes up for the scatter that Tukey's weights trim away
CHANCE_STDS = 2.5  # a covariance within this many standard errors is not counted as warp

_X, _Y, _INVERSE_Z = range(3)  # the rows of samples
_NO_PLANE = (0.0, 0.0, -1.0, 1e3)  # so far off that it has no inliers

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
        plane, noise_m, warp_m, count = _refit(
            samples, self.plane, _likeliest_height_m(samples, self.plane)
        )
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
        points = (
            np.vstack([samples[_X], samples[_Y], np.ones(samples.shape[1])]) / samples[_INVERSE_Z]
        )
        # People aim at the table and stand it nearer than the floor and the walls.
        central = np.exp(-CENTER_PREFERENCE * (samples[_X] ** 2 + samples[_Y] ** 2))
        weights = central * np.minimum(samples[_INVERSE_Z], MAX_NEARNESS)
        plane, noise_m, warp_m, count = _refit(samples, _ransac(points, weights, random), 0.0)
        on_plane = np.abs(plane[:3] @ points + plane[3]) < max(
            REMOVAL_STDS * noise_m, MIN_REMOVAL_M
        )
        if on_plane.sum() < enough:
            break
        if plane[3] > MIN_CAMERA_HEIGHT_M:
            surface = Surface(plane, noise_m, warp_m, count / total)
            scored.append((weights[on_plane].sum() * _uprightness(plane), surface))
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
        if not (last and self._surface and self._surface.share > MIN_SHARE_KEPT * last.share):
            self._surface = next(iter(find_surfaces(arrays)), None)
        return self._surface.plane if self._surface else None


def _ransac(points: np.ndarray, weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The best plane, (4,), through three of the points, (3, n): RANSAC (Fischler and Bolles).

    A plane scores sum(weight * max(gate - |height|, 0)). Triples are drawn from nearby rows, so
    that they often share a surface.
    """
    count = points.shape[1]
    starts = random.integers(count, size=RANSAC_TRIALS)
    picks = starts + random.integers(count // RANSAC_BANDS, size=(3, RANSAC_TRIALS))
    first, second, third = points.T[picks % count]
    normals = np.cross(second - first, third - first)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    planes = np.column_stack([normals, -(normals * first).sum(axis=1)])
    planes *= np.sign(planes[:, 3:])
    planes[planes[:, 3] < MIN_CAMERA_HEIGHT_M] = _NO_PLANE
    heights_m = planes[:, :3].astype(np.float32) @ points.astype(np.float32)
    heights_m += planes[:, 3:].astype(np.float32)
    scores = np.maximum(RANSAC_GATE_M - np.abs(heights_m), 0) @ weights.astype(np.float32)
    return planes[np.argmax(scores)]


def _uprightness(plane: np.ndarray) -> float:
    """A table faces the top of the image, or the lens; a wall seen from above faces the bottom."""
    return float(np.interp(-plane[1], UPWARD, UPRIGHTNESS))


@kernel
def _sample(depth_m: np.ndarray, intrinsics: Intrinsics, shell: Shell) -> np.ndarray:
    """Return the samples, (3, n), from a grid of readings: those that lie within the shell."""
    fx, fy, cx, cy = intrinsics
    x0, y0, z0, inner_m, outer_m = shell
    height, width = depth_m.shape
    left, right = max(cx + fx * (x0 - outer_m) / z0, 0), min(cx + fx * (x0 + outer_m) / z0, width)
    top, bottom = max(cy + fy * (y0 - outer_m) / z0, 0), min(cy + fy * (y0 + outer_m) / z0, height)
    columns, rows = max(int(right) - int(left), 0), max(int(bottom) - int(top), 0)
    stride = max(1, int(math.sqrt(columns * rows / 2 / SAMPLES) + 0.5))
    found = np.empty((3, (columns // stride + 1) * (rows // stride + 1)))
    size = 0
    for row in range(int(top) + stride // 2, int(bottom), 2 * stride):  # rows cost cache misses
        for column in range(int(left) + stride // 2, int(right), stride):
            x, y, z = (column - cx) / fx, (row - cy) / fy, depth_m[row, column]
            squared = (x * z - x0) ** 2 + (y * z - y0) ** 2 + (z - z0) ** 2
            found[_X, size], found[_Y, size], found[_INVERSE_Z, size] = x, y, 1.0 / z
            size += (MIN_DEPTH_M < z < MAX_DEPTH_M) & (inner_m**2 <= squared < outer_m**2)
    return found[:, :size].copy()


@kernel
def _likeliest_height_m(samples: np.ndarray, plane: np.ndarray) -> float:
    """The peak of the histogram of the samples' heights over the plane, favouring those near 0."""
    bins = SEARCH_BINS
    counts = np.zeros(2 * bins + 1)
    for i in range(samples.shape[1]):
        along = plane[0] * samples[_X, i] + plane[1] * samples[_Y, i] + plane[2]
        place = (along / samples[_INVERSE_Z, i] + plane[3]) * bins / SEARCH_M
        if abs(place) < bins:
            counts[int(place + bins + 0.5)] += 1
    best, height_m = 0.0, 0.0
    for n in range(1, 2 * bins):
        smoothed = counts[n - 1] + OWN_BIN_WEIGHT * counts[n] + counts[n + 1]
        score = smoothed * (UNMOVED_WEIGHT - abs(n - bins) / bins)
        if score > best:
            best, height_m = score, (n - bins) * SEARCH_M / bins
    return height_m


@kernel
def _refit(
    samples: np.ndarray, plane: np.ndarray, height_m: float
) -> tuple[np.ndarray, float, float, int]:
    """Return the plane, its noise, its warp and how many inliers it has, starting `height_m` up.

    The fit is of 1/z, which is linear in the pixel and, as disparity, equally noisy everywhere.
    It is iteratively reweighted least squares for the residual r = 1/z - (a x + b y + c), with
    Tukey's weights w on the heights, under a gate that closes to the noise. Below, s is sum(w),
    sxr is sum(w x r) and so on, and xx, xr and the like are those sums about the weighted mean.

    At the end the change from `plane` is damped by NOISE_CHI_SQUARED over its own chi-squared.
    """
    distance_m, gate_m, noise_m, warp_m, count = plane[3] - height_m, FIRST_GATE_M, 0.0, 0.0, 0
    a, b, c = -plane[0] / distance_m, -plane[1] / distance_m, -plane[2] / distance_m
    heights_m, weights = np.empty(samples.shape[1]), np.empty(samples.shape[1])
    for _ in range(REFIT_ITERATIONS):
        s = sx = sy = sxx = sxy = syy = sr = sxr = syr = 0.0
        count = 0
        for i in range(samples.shape[1]):
            x, y = samples[_X, i], samples[_Y, i]
            residual = samples[_INVERSE_Z, i] - (a * x + b * y + c)
            heights_m[i] = residual * distance_m / samples[_INVERSE_Z, i]
            w = weights[i] = max(1.0 - (heights_m[i] / gate_m) ** 2, 0.0) ** 2
            s, sx, sy, sr = s + w, sx + w * x, sy + w * y, sr + w * residual
            sxx, sxy, syy = sxx + w * x * x, sxy + w * x * y, syy + w * y * y
            sxr, syr = sxr + w * x * residual, syr + w * y * residual
            count += w > 0.0
        xx, xy, yy = sxx - sx * sx / s, sxy - sx * sy / s, syy - sy * sy / s
        xr, yr, determinant = sxr - sx * sr / s, syr - sy * sr / s, xx * yy - xy * xy
        if not determinant > MIN_DETERMINANT:
            return plane, noise_m, warp_m, 0
        da, db = (xr * yy - yr * xy) / determinant, (yr * xx - xr * xy) / determinant
        a, b, c = a + da, b + db, c + (sr - da * sx - db * sy) / s
        distance_m = 1.0 / math.sqrt(a * a + b * b + c * c)
        noise_m, warp_m = _noise_and_warp(heights_m, weights)
        gate_m = min(max(GATE_SHRINK * gate_m, GATE_STDS * noise_m, MIN_GATE_M), MAX_GATE_M)
    # Move only by what noise cannot explain, so that a still camera's plane averages out.
    da, db, dc = a + plane[0] / plane[3], b + plane[1] / plane[3], c + plane[2] / plane[3]
    moved = da * da * xx + 2 * da * db * xy + db * db * yy + (da * sx + db * sy + dc * s) ** 2 / s
    noise = noise_m * (a * sx / s + b * sy / s + c) / distance_m
    damping = min(NOISE_CHI_SQUARED * noise**2 / (moved + 1e-30), MAX_DAMPING)
    a, b, c = a - damping * da, b - damping * db, c - damping * dc
    distance_m, fitted = 1.0 / math.sqrt(a * a + b * b + c * c), np.empty(4)
    fitted[0], fitted[1], fitted[2] = -a * distance_m, -b * distance_m, -c * distance_m
    fitted[3] = distance_m
    return fitted, noise_m, warp_m, count


@kernel
def _noise_and_warp(heights_m: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Split the scatter into noise, and warp: the part that nearby samples share.

    A notebook on the table is then warp, and does not hold the gate open as noise would.
    For heights h and h' of nearby samples, noise^2 = mean((h - h')^2) / 2 and warp^2 = mean(h h').
    Both arrays are (n,), in the order of the samples.
    """
    total, apart, shared = 1e-9, 0.0, 0.0
    later_m, later = heights_m[NEIGHBOR_SAMPLES:], weights[NEIGHBOR_SAMPLES:]
    for i in range(len(later)):
        w = weights[i] * later[i]
        total += w
        apart += w * (heights_m[i] - later_m[i]) ** 2
        shared += w * heights_m[i] * later_m[i]
    chance = CHANCE_STDS * apart / 2 / math.sqrt(total)  # what noise alone may seem to share
    noise_m = TRIMMED_NOISE_GAIN * math.sqrt(apart / total / 2)
    return noise_m, math.sqrt(max((shared - chance) / total, 0.0))
