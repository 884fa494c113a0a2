"""Moving a 4 x 4 pose by the steps that measure.py defines."""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.box.measure import UNKNOWNS


@kernel
def moved(pose: np.ndarray, step: np.ndarray, share: float) -> np.ndarray:
    """The pose after a share of a step's shift and turn."""
    x, y, z = share * step[3], share * step[4], share * step[5]
    angle = math.sqrt(x * x + y * y + z * z) + 1e-12
    x, y, z, sine, cosine = x / angle, y / angle, z / angle, math.sin(angle), math.cos(angle)
    result = pose.copy()
    for row in range(3):
        a, b, c = pose[row, 0], pose[row, 1], pose[row, 2]
        along = (1 - cosine) * (a * x + b * y + c * z)
        result[row, 0] = a * cosine + (b * z - c * y) * sine + along * x
        result[row, 1] = b * cosine + (c * x - a * z) * sine + along * y
        result[row, 2] = c * cosine + (a * y - b * x) * sine + along * z
        result[row, 3] += share * (a * step[0] + b * step[1] + c * step[2])
    return result


@kernel
def step_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The step that moves one pose to another less than half a turn away."""
    step, cosine = np.zeros(UNKNOWNS), -0.5
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        for row in range(3):
            step[axis] += start[row, axis] * (end[row, 3] - start[row, 3])
            step[3 + axis] += (start[row, j] * end[row, i] - start[row, i] * end[row, j]) / 2
            cosine += start[row, axis] * end[row, axis] / 2
    sine = math.sqrt(step[3] ** 2 + step[4] ** 2 + step[5] ** 2) + 1e-12
    for axis in range(3):
        step[3 + axis] *= math.atan2(sine, cosine) / sine
    return step


@kernel
def travel_m(step: np.ndarray, half_m: np.ndarray) -> float:
    """About how far a step moves a corner."""
    squared = 0.0
    for k in range(3):
        arm_squared = half_m[(k + 1) % 3] ** 2 + half_m[(k + 2) % 3] ** 2
        squared += step[k] ** 2 + step[3 + k] ** 2 * arm_squared + step[6 + k] ** 2
    return math.sqrt(squared)


@kernel
def at_same_height(
    pose: np.ndarray, plane: np.ndarray, last_pose: np.ndarray, last_plane: np.ndarray
) -> np.ndarray:
    """The pose, raised or lowered to stand over its plane as the last did over the last."""
    raised, rise_m = pose.copy(), last_plane[3] - plane[3]
    for k in range(3):
        rise_m += last_plane[k] * last_pose[k, 3] - plane[k] * pose[k, 3]
    for k in range(3):
        raised[k, 3] += rise_m * plane[k]
    return raised
