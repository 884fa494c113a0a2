"""Moving a pose, camera_from_box (4, 4), by a step, (11,), as layout.py defines it."""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.box.layout import HALF_SIZE, ROTATION, TRANSLATION, UNKNOWNS


@kernel
def moved(camera_from_box: np.ndarray, step: np.ndarray, share: float) -> np.ndarray:
    """The pose (R, t) after a share of a step, with the exponential by Rodrigues' formula:

    R <- R exp(share * rotation)        t <- t + R (share * translation)
    """
    x, y, z = share * step[ROTATION], share * step[ROTATION + 1], share * step[ROTATION + 2]
    angle = math.sqrt(x * x + y * y + z * z) + 1e-12
    x, y, z, sine, cosine = x / angle, y / angle, z / angle, math.sin(angle), math.cos(angle)
    tx, ty, tz = step[TRANSLATION], step[TRANSLATION + 1], step[TRANSLATION + 2]
    result = camera_from_box.copy()
    for row in range(3):
        a, b, c = camera_from_box[row, 0], camera_from_box[row, 1], camera_from_box[row, 2]
        along = (1 - cosine) * (a * x + b * y + c * z)
        result[row, 0] = a * cosine + (b * z - c * y) * sine + along * x
        result[row, 1] = b * cosine + (c * x - a * z) * sine + along * y
        result[row, 2] = c * cosine + (a * y - b * x) * sine + along * z
        result[row, 3] += share * (a * tx + b * ty + c * tz)
    return result


@kernel
def step_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The step that moves one pose to another less than half a turn away: the inverse of moved().

    translation = R0'(t1 - t0), and rotation = log(R0' R1). The skew part of R0' R1 is the axis
    times sin(angle), and its trace is 1 + 2 cos(angle).
    """
    step, cosine = np.zeros(UNKNOWNS), -0.5
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        for row in range(3):
            step[TRANSLATION + axis] += start[row, axis] * (end[row, 3] - start[row, 3])
            step[ROTATION + axis] += (start[row, j] * end[row, i] - start[row, i] * end[row, j]) / 2
            cosine += start[row, axis] * end[row, axis] / 2
    x, y, z = step[ROTATION], step[ROTATION + 1], step[ROTATION + 2]
    sine = math.sqrt(x**2 + y**2 + z**2) + 1e-12
    for axis in range(3):
        step[ROTATION + axis] *= math.atan2(sine, cosine) / sine
    return step


@kernel
def travel_m(step: np.ndarray, half_m: np.ndarray) -> float:
    """About how far a step moves a corner: the root sum of squares of what each unknown does."""
    squared = 0.0
    for k in range(3):
        arm_squared = half_m[(k + 1) % 3] ** 2 + half_m[(k + 2) % 3] ** 2
        turned_squared = step[ROTATION + k] ** 2 * arm_squared
        squared += step[TRANSLATION + k] ** 2 + turned_squared + step[HALF_SIZE + k] ** 2
    return math.sqrt(squared)


@kernel
def at_same_height(
    camera_from_box: np.ndarray,
    plane: np.ndarray,
    last_camera_from_box: np.ndarray,
    last_plane: np.ndarray,
) -> np.ndarray:
    """The pose, moved along its plane's normal to the height that the last had over the last.

    Planes are (nx, ny, nz, d), and the height of a point p is n . p + d.
    """
    raised, rise_m = camera_from_box.copy(), last_plane[3] - plane[3]
    for k in range(3):
        rise_m += last_plane[k] * last_camera_from_box[k, 3] - plane[k] * camera_from_box[k, 3]
    for k in range(3):
        raised[k, 3] += rise_m * plane[k]
    return raised
