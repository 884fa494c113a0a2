"""Turns that a measurement cannot see, such as a can's spin in depth.

Noise in the normals makes every turn look slightly measurable, and a fit that believes it spins
at random. So such turns are found, and taken out of the normal equations.

A turn's *slope* compares what it does to the residuals, once translation has made up for all it
can, with what a sideways shift of the same travel does. A turn of low slope is put to the test: it
is blind if the readings still lie on the surface after a large one, either way.
"""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from pushlab.geometry import transform_points
from pushlab.jit import kernel
from pushlab.perception.shape import depth_fit
from pushlab.perception.shape.field import Field

MAX_SLOPE = 0.45  # a rough scan of a can has less, and anything with a corner more
TRIAL_RAD, WIDE_TRIAL_RAD = 0.5, 1.3  # the wide one tells a mug from a lump
CENTERING_RAD, CENTERING_GATES_M = 0.8, (0.015, 0.008, 0.004, 0.003)
MAX_HANDLE_SHARE = 0.17  # of the readings see a wide turn: a mug has up to 0.1, a lump over 0.25
OFF_SURFACE_M = 0.004  # a reading that a trial turn takes this much further off has noticed it
MIN_NOTICED = 0.012  # of the readings; a mug's handle is more
FEW_APART, PLAINLY_NOTICED = 10, 0.04  # a quick trial takes one in so many, and needs this share
UPRIGHT_COSINE = 0.8  # an axis that is nearer to the table's up is taken for it
MIN_HANDLE_SHARE = 0.004  # of the whole surface
HANDLE_M, ROUNDNESS_POINTS = 0.008, 1500  # a handle juts out further than a rough scan does

Weigh = Callable[[np.ndarray, np.ndarray], Any]  # the weights of some readings, at a pose


def blind_steps(field: Field, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(k, 6): the steps, each of one radian, that these readings cannot see."""
    rows = depth_fit.rows_at(*field[:3], pose, points, True)
    equations, _, _ = depth_fit.equations_of(rows, OFF_SURFACE_M)
    steps = _gentle_steps(equations, field.radius_m)
    if not len(steps):
        return steps
    points = points[np.abs(rows[6]) < OFF_SURFACE_M / 2]
    return steps[[not _is_noticed(field, pose, points, step) for step in steps]]


def _is_noticed(field: Field, pose: np.ndarray, points: np.ndarray, step: np.ndarray) -> bool:
    """A few readings settle most cases."""
    for some, least in ((points[::FEW_APART].copy(), PLAINLY_NOTICED), (points, MIN_NOTICED)):
        if _trial(field, pose, some, step, TRIAL_RAD)[0].sum() > 2 * least * len(some):
            return True
    return False


def is_round(field: Field, step: np.ndarray) -> bool:
    """Whether a turn takes no part of the surface, such as a handle, out of the solid."""
    points = field.seen_surface[:: len(field.seen_surface) // ROUNDNESS_POINTS + 1]
    points = transform_points(turned(np.eye(4), step, TRIAL_RAD), points)
    places = np.rint((points - field.grid[:3]) / field.voxel_m).astype(int)
    places = places.clip(0, np.array(field.distances_m.shape) - 1)
    return bool((field.distances_m[tuple(places.T)] > HANDLE_M).mean() < MIN_HANDLE_SHARE)


def spin_step(
    field: Field, pose: np.ndarray, points: np.ndarray, up: np.ndarray, weigh: Weigh
) -> tuple[np.ndarray, float]:
    """The turn about the table's `up` that these readings see least, and the share that see it.

    If they are blind to a turn about another axis, as a lying can's, it is that.
    """
    steps = blind_steps(field, pose, points)
    axis = up @ pose[:3, :3]
    if len(steps) == 1 and abs(steps[0, 3:] @ axis) < UPRIGHT_COSINE:
        return steps[0], 0.0
    rows = depth_fit.rows_at(*field[:3], pose, points, True)
    points = points[np.abs(rows[6]) < OFF_SURFACE_M / 2]
    step = np.append(_making_up(depth_fit.equations_of(rows, OFF_SURFACE_M)[0]) @ axis, axis)
    step = _centered(field, pose, points, step, weigh)
    notices, is_known = _trial(field, pose, points, step, WIDE_TRIAL_RAD)
    return step, (notices.sum() + 1) / (is_known.sum() + 1)


def _centered(
    field: Field, pose: np.ndarray, points: np.ndarray, step: np.ndarray, weigh: Weigh
) -> np.ndarray:
    """The step with its axis where large turns keep the readings on the surface, by Gauss-Newton.

    Rough normals put it far off. Moving the axis of a turn R by c shifts the body by (R' - I) c.
    """
    axis, center = step[3:], np.cross(step[3:], step[:3])
    for gate_m in CENTERING_GATES_M:
        matrix, vector = 1e-3 * np.eye(3), np.zeros(3)
        for trial in all_turned(pose, step, np.array([-CENTERING_RAD, CENTERING_RAD])):
            rows = depth_fit.rows_at(*field[:3], trial, points, False)
            rows[7] *= weigh(trial, points)
            equations = depth_fit.equations_of(rows, gate_m)[0]
            shifts = trial[:3, :3].T @ pose[:3, :3] - np.eye(3)
            matrix += shifts.T @ equations[:3, :3] @ shifts
            vector += shifts.T @ equations[:3, 6]
        center = center + np.linalg.solve(matrix, vector)
        step = np.append(np.cross(center, axis), axis)
    return step


def _trial(
    field: Field, pose: np.ndarray, points: np.ndarray, step: np.ndarray, angle_rad: float
) -> tuple[np.ndarray, np.ndarray]:
    """Two (2, n): whether a turn each way takes a reading off the surface, and it is no guess."""
    trials = turned(pose, step, -angle_rad), turned(pose, step, angle_rad)
    rows = np.array([depth_fit.rows_at(*field[:3], each, points, False)[6:] for each in trials])
    is_known = rows[:, 1] > np.float32(depth_fit.GUESSED_WEIGHT)
    return (np.abs(rows[:, 0]) > OFF_SURFACE_M) & is_known, is_known


@kernel
def all_turned(pose: np.ndarray, step: np.ndarray, angles_rad: np.ndarray) -> np.ndarray:
    poses = np.empty((len(angles_rad), 4, 4))
    for n, angle_rad in enumerate(angles_rad):
        poses[n] = turned(pose, step, angle_rad)
    return poses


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
    making_up, mixed = _making_up(equations), equations[:3, 3:6].copy()
    _, axes = np.linalg.eigh(equations[3:, 3:6] + mixed.T @ making_up)
    steps = np.ascontiguousarray(np.vstack((making_up @ axes, axes)).T)
    return steps[_slopes(equations, steps, radius_m) < MAX_SLOPE]


@kernel
def _making_up(equations: np.ndarray) -> np.ndarray:
    """(3, 3): takes a rotation vector to the translation that best hides it."""
    return -np.linalg.inv(equations[:3, :3] + 1e-3 * np.eye(3)) @ equations[:3, 3:6].copy()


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
