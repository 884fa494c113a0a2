"""Measuring motion by the object's print and creases, against a key frame.

A key holds the surface points where the image is steepest, each with its level in the channel that
is steepest there: red print on purple has no edge in grey. At the right pose a later image shows
the same levels, but for the light. This is direct image alignment (Lucas and Kanade).

Whatever stays put while the object turns makes the turn look smaller, and that adds up from key to
key. So the change in shading is solved for with the pose, highlights are left out, and a point
counts less as it curves out of sight or its edge changes in steepness.
"""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.perception.frame_arrays import Intrinsics
from pushlab.perception.shape import depth_fit
from pushlab.perception.shape.blindness import turned
from pushlab.perception.shape.field import Field
from pushlab.perception.shape.view import View

MAX_POINTS, MIN_POINTS = 200, 12  # more cost time, and fewer match by chance
MIN_GRADIENT = 9.0  # levels a pixel; noise and the shading of a curved side give less
HIGHLIGHT = 250  # a level
HIDDEN_M = 0.012  # a reading this much nearer hides a point
MIN_FACING = 0.3  # a cosine; on steeper surfaces a small error in the shape moves a point far
NOISE_PX, MIN_NOISE_PX, GATE_PX = 0.35, 0.15, 2.7  # of one point, across its edge
TRIAL_RAD, MISS_PX, MIN_NOTICED = 0.2, 1.0, 0.2  # a turn is seen if this share then miss by so much
STILL_NOTICED = 0.14  # or this share, if it was seen until now: a lost turn is found only roughly

OTHER_EDGE = 0.6  # an edge whose steepness has changed by this share is another, such as an outline
MOST_BLURRED = 0.5  # of their steepness is left to edges in motion; with less there are none
GAIN_STD = 0.3  # of the change in a surface's brightness since the key

# The columns of a point, after its x, y, z in the body's frame. Its normal takes three.
LEVEL, GRADIENT, CHANNEL, NORMAL, COLUMNS = 3, 4, 5, 6, 9
GAINS = 4  # shading multiplies a level by 1 + (a, b, c, d) . (normal, 1), as on any matt surface


def steep_points(
    view: View, field: Field, pose: np.ndarray, by_color: np.ndarray, readings: np.ndarray
) -> np.ndarray:
    """(n, COLUMNS) from these readings. Empty if too few."""
    lens, _, bgr = view.arrays
    readings = _steep(readings, bgr, lens)
    readings = readings[:: len(readings) // MAX_POINTS + 1].copy()
    rows = depth_fit.rows_at(*field[:3], pose, readings, True)
    points = _on_surface(readings, rows, pose, by_color, bgr, lens)
    return points if len(points) >= MIN_POINTS else points[:0]


def equations(view: View, points: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, float]:
    """[H | g] of the step from a pose, and the share of the points in view that match.

    Small residuals mean less noise, so print counts for more than an outline that rolls.
    """
    rows, in_view = _rows(points, pose, *view.arrays)
    _take_out_shading(rows)
    unscaled, matches, rms_px = depth_fit.equations_of(rows, GATE_PX)
    noise_px = min(max(rms_px, MIN_NOISE_PX), NOISE_PX)
    return unscaled / noise_px**2, matches / max(in_view, MIN_POINTS)


def unhidden(view: View, points: np.ndarray, pose: np.ndarray) -> int:
    """How many of the points are in view."""
    return _rows(points, pose, *view.arrays)[0].shape[1]


def notices(
    view: View, points: np.ndarray, pose: np.ndarray, step: np.ndarray, was_seen: bool
) -> bool:
    """Whether a turn spoils the match, in the frame that gave the points."""
    share = STILL_NOTICED if was_seen else MIN_NOTICED
    for angle_rad in (-TRIAL_RAD, TRIAL_RAD):
        misses_px = _rows(points, turned(pose, step, angle_rad), *view.arrays)[0][6]
        if (np.abs(misses_px) > MISS_PX).sum() < max(share * len(misses_px), MIN_POINTS):
            return False
    return True


@kernel
def _steep(points: np.ndarray, bgr: np.ndarray, intrinsics: Intrinsics) -> np.ndarray:
    """The readings where the image is steep, away from highlights."""
    fx, fy, cx, cy = intrinsics
    kept = np.zeros(len(points), np.bool_)
    for n in range(len(points)):
        x, y, z = points[n]
        u, v = int(cx + fx * x / z + 0.5), int(cy + fy * y / z + 0.5)
        kept[n] = _is_inside(bgr, u, v) and _steepest_channel(bgr, v, u) >= 0
    return points[kept]


@inner_kernel
def _steepest_channel(bgr: np.ndarray, row: int, column: int) -> int:
    """-1 if none is steep."""
    steepest, most = -1, (2 * MIN_GRADIENT) ** 2
    for channel in range(3):
        left, right = _level(bgr, row, column - 1, channel), _level(bgr, row, column + 1, channel)
        above, below = _level(bgr, row - 1, column, channel), _level(bgr, row + 1, column, channel)
        squared = (right - left) ** 2 + (below - above) ** 2
        if squared > most and max(left, right, above, below) < HIGHLIGHT:
            steepest, most = channel, squared
    return steepest


@kernel
def _on_surface(
    readings: np.ndarray,
    rows: np.ndarray,
    pose: np.ndarray,
    by_color: np.ndarray,
    bgr: np.ndarray,
    intrinsics: Intrinsics,
) -> np.ndarray:
    """Slide each reading along its ray to the surface, which rids it of the depth's noise."""
    points, count, ray = np.empty((len(readings), COLUMNS)), 0, np.empty(3)
    for n in range(len(readings)):
        range_m = math.sqrt(readings[n, 0] ** 2 + readings[n, 1] ** 2 + readings[n, 2] ** 2)
        point, facing = points[count], 0.0
        for k in range(3):
            ray[k] = point[k] = 0.0
            for a in range(3):
                ray[k] += pose[a, k] * readings[n, a] / range_m
                point[k] += pose[a, k] * (readings[n, a] - pose[a, 3])
            facing -= ray[k] * rows[k, n]
        if facing > MIN_FACING:
            for k in range(3):
                point[k] += ray[k] * rows[6, n] / facing
                point[NORMAL + k] = rows[k, n]
            u, v, _ = _projected(point, by_color, intrinsics)
            if _is_inside(bgr, u, v):
                point[CHANNEL] = channel = _steepest_channel(bgr, int(v + 0.5), int(u + 0.5))
                point[LEVEL], across, down = _interpolated(bgr, u, v, max(channel, 0))
                point[GRADIENT] = math.hypot(across, down)
                count += channel >= 0 and point[GRADIENT] > MIN_GRADIENT
    return points[:count]


@kernel
def _rows(
    points: np.ndarray,
    pose: np.ndarray,
    intrinsics: Intrinsics,
    depth_m: np.ndarray,
    bgr: np.ndarray,
) -> tuple[np.ndarray, float]:
    """(8 + GAINS, n): as depth_fit.rows_at's but in pixels, for the points that are in view.

    If a is the level's gradient with respect to the point q, then J = [a, q x a]. The last rows are
    the Jacobian of the shading's gains. Also the sum of the weights if every point matched.
    """
    fx, fy, cx, cy = intrinsics
    rows, gradients = np.empty((8 + GAINS, len(points)), np.float32), np.empty(len(points))
    steepening, count = np.empty(len(points)), 0
    for point in points:
        u, v, z = _projected(point, pose, intrinsics)
        if not _is_inside(bgr, u, v) or 0 < depth_m[int(v + 0.5), int(u + 0.5)] < z - HIDDEN_M:
            continue
        facing = _facing(point, pose, (u - cx) / fx, (v - cy) / fy)
        if facing < MIN_FACING:
            continue
        level, across, down = _interpolated(bgr, u, v, int(point[CHANNEL]))
        gx, gy, gz = across * fx, down * fy, -across * (u - cx) - down * (v - cy)
        for k in range(3):
            rows[k, count] = (
                (pose[0, k] * gx + pose[1, k] * gy + pose[2, k] * gz) / z / point[GRADIENT]
            )
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            rows[3 + k, count] = point[i] * rows[j, count] - point[j] * rows[i, count]
        rows[6, count], gradients[count] = point[LEVEL] - level, point[GRADIENT]
        steepening[count] = math.sqrt(across * across + down * down) / point[GRADIENT]
        rows[7, count] = min(facing / MIN_FACING - 1, 1)
        for k in range(GAINS):
            rows[8 + k, count] = (
                (point[NORMAL + k] if k < 3 else 1) * point[LEVEL] / point[GRADIENT]
            )
        count += 1
    rows = rows[:, :count].copy()
    in_view = float(rows[7].sum())
    if count:
        rows[6] = (rows[6] - np.median(rows[6])) / gradients[:count]
        usual = max(np.median(steepening[:count]), MOST_BLURRED)  # motion blurs all edges
        rows[7] *= np.maximum(1 - ((steepening[:count] / usual - 1) / OTHER_EDGE) ** 2, 0) ** 2
    return rows, in_view


@kernel
def _take_out_shading(rows: np.ndarray) -> None:
    """Subtract from J and the residuals all that the gains explain.

    What is left gives the step that solving for step and gains together would.
    """
    normal, products = np.eye(GAINS) * (NOISE_PX / GAIN_STD) ** 2, np.zeros((GAINS, 7))
    for n in range(rows.shape[1]):
        match = max(1 - (rows[6, n] / GATE_PX) ** 2, 0) ** 2
        for a in range(GAINS):
            weighted = match * rows[7, n] * rows[8 + a, n]
            for b in range(GAINS):
                normal[a, b] += weighted * rows[8 + b, n]
            for b in range(7):
                products[a, b] += weighted * rows[b, n]
    gains = np.linalg.solve(normal, products).astype(np.float32)
    for a in range(GAINS):
        for b in range(7):
            for n in range(rows.shape[1]):
                rows[b, n] -= gains[a, b] * rows[8 + a, n]


@inner_kernel
def _facing(point: np.ndarray, m: np.ndarray, across: float, down: float) -> float:
    """The cosine between a point's normal and the way back along the ray (across, down, 1)."""
    along = 0.0
    for k in range(3):
        along -= point[NORMAL + k] * (m[0, k] * across + m[1, k] * down + m[2, k])
    return along / math.sqrt(across * across + down * down + 1)


@inner_kernel
def _projected(
    point: np.ndarray, m: np.ndarray, intrinsics: Intrinsics
) -> tuple[float, float, float]:
    fx, fy, cx, cy = intrinsics
    x = m[0, 0] * point[0] + m[0, 1] * point[1] + m[0, 2] * point[2] + m[0, 3]
    y = m[1, 0] * point[0] + m[1, 1] * point[1] + m[1, 2] * point[2] + m[1, 3]
    z = m[2, 0] * point[0] + m[2, 1] * point[1] + m[2, 2] * point[2] + m[2, 3]
    return cx + fx * x / z, cy + fy * y / z, z


@inner_kernel
def _is_inside(bgr: np.ndarray, u: float, v: float) -> bool:
    return 1 <= u < bgr.shape[1] - 2 and 1 <= v < bgr.shape[0] - 2


@inner_kernel
def _interpolated(bgr: np.ndarray, u: float, v: float, channel: int) -> tuple[float, float, float]:
    """A level and its gradient, from a quadratic B-spline over the nearest nine pixels."""
    column, row = int(u + 0.5), int(v + 0.5)
    x, y = u - column, v - row
    weights_x, slopes_x = ((0.5 - x) ** 2 / 2, 0.75 - x * x, (0.5 + x) ** 2 / 2), _slopes(x)
    weights_y, slopes_y = ((0.5 - y) ** 2 / 2, 0.75 - y * y, (0.5 + y) ** 2 / 2), _slopes(y)
    mean = across = down = 0.0
    for j in range(3):
        for i in range(3):
            level = _level(bgr, row + j - 1, column + i - 1, channel)
            mean += weights_x[i] * weights_y[j] * level
            across += slopes_x[i] * weights_y[j] * level
            down += weights_x[i] * slopes_y[j] * level
    return mean, across, down


@kernel
def _slopes(x: float) -> tuple[float, float, float]:
    return x - 0.5, -2 * x, x + 0.5


@inner_kernel
def _level(bgr: np.ndarray, row: int, column: int, channel: int) -> float:
    return float(bgr[np.uint32(row), np.uint32(column), np.uint32(channel)])
