"""Turns that a measurement cannot see, such as a can's spin in depth.

Noise in the normals makes every turn look slightly measurable, and a fit that believes it spins
at random. So such turns are found, and taken out of the normal equations.

A turn's *slope* compares what it does to the residuals, once translation has made up for all it
can, with what a sideways shift of the same travel does. A turn of low slope is put to the test: it
is blind if the readings still lie on the surface after a large one, either way.
"""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.shape import depth_fit
from pushlab.perception.shape.field import GUESSED, Field

MAX_SLOPE = 0.45  # a rough scan of a can has less, and anything with a corner more
TRIAL_RAD = 0.5
OFF_SURFACE_M = 0.004  # a reading that a trial turn takes this much further off has noticed it
MIN_NOTICED = 0.012  # of the readings; a mug's handle is more


def blind_steps(
    field: Field, pose: np.ndarray, points: np.ndarray, in_view: bool = True
) -> np.ndarray:
    """(k, 6): the steps, each of one radian, that these readings cannot see.

    `in_view` is false for points from all round the object.
    """
    rows = depth_fit.rows_at(*field[:3], pose, points, in_view)
    equations, _, _ = depth_fit.equations_of(rows, OFF_SURFACE_M)
    steps = _gentle_steps(equations, field.radius_m)
    if not len(steps):
        return steps
    points = points[np.abs(rows[6]) < OFF_SURFACE_M / 2]
    return steps[[not _is_noticed(field, pose, points, step) for step in steps]]


def _is_noticed(field: Field, pose: np.ndarray, points: np.ndarray, step: np.ndarray) -> bool:
    noticed = 0
    for angle_rad in (-TRIAL_RAD, TRIAL_RAD):
        rows = depth_fit.rows_at(*field[:3], turned(pose, step, angle_rad), points, False)
        noticed += np.count_nonzero(
            (np.abs(rows[6]) > OFF_SURFACE_M) & (rows[7] > np.float32(depth_fit.WEIGHTS[GUESSED]))
        )
    return noticed > 2 * MIN_NOTICED * len(points)


@kernel
def turned(pose: np.ndarray, step: np.ndarray, angle_rad: float) -> np.ndarray:
    """The pose after a turn of any size about a step's axis, by Rodrigues' formula."""
    x, y, z = step[3:]
    cross, turn = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), np.eye(4)
    rotation = np.eye(3) + math.sin(angle_rad) * cross + (1 - math.cos(angle_rad)) * cross @ cross
    on_axis = cross @ step[:3]
    turn[:3, :3], turn[:3, 3] = rotation, on_axis - rotation @ on_axis
    return pose @ turn


@kernel
def _gentle_steps(equations: np.ndarray, radius_m: float) -> np.ndarray:
    """The principal turns, each with the translation that best hides it, that have a low slope."""
    shifts, mixed = equations[:3, :3] + 1e-3 * np.eye(3), equations[:3, 3:6].copy()
    making_up = -np.linalg.inv(shifts) @ mixed
    _, axes = np.linalg.eigh(equations[3:, 3:6] + mixed.T @ making_up)
    steps = np.ascontiguousarray(np.vstack((making_up @ axes, axes)).T)
    return steps[_slopes(equations, steps, radius_m) < MAX_SLOPE]


@kernel
def _slopes(equations: np.ndarray, steps: np.ndarray, radius_m: float) -> np.ndarray:
    turning, sideways = np.zeros(len(steps)), np.full(len(steps), 1e-12)
    for n, step in enumerate(steps):
        for a in range(6):
            for b in range(6):
                turning[n] += step[a] * equations[a, b] * step[b]
                if a < 3 and b < 3:
                    sideways[n] += ((a == b) - step[3 + a] * step[3 + b]) * equations[a, b]
    return np.sqrt(np.abs(turning / sideways)) / radius_m


@kernel
def without(equations: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """[H | g] with nothing to say about these steps: H becomes P'HP, and g becomes P'g.

    P takes from any step the multiple of a blind one that has the same turn about its axis.
    """
    left = equations.copy()
    for step in steps:
        for b in range(7):
            along = (step * left[:, b]).sum()
            for a in range(3, 6):
                left[a, b] -= step[a] * along
        for a in range(6):
            along = (step * left[a, :6]).sum()
            for b in range(3, 6):
                left[a, b] -= step[b] * along
    return left
