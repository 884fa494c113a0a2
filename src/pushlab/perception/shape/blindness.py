"""Turns that a measurement cannot see, such as a can's spin in depth.

Noise in the normals makes every turn look slightly measurable, and a fit that believes it spins
at random. So such turns are found, and taken out of the normal equations.

A turn's *slope* compares what it does to the residuals, once translation has made up for all it
can, with what a sideways shift of the same travel does. It is 0 for a can and near 1 for a cross.
"""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import kernel

MIN_SHAPE_SLOPE = 0.1  # below a mug's, with its handle in view, and above a scanned can's
MIN_COLOR_SLOPE = 0.3  # the stair steps of a plain can's rim give less


@kernel
def blind_steps(samples: np.ndarray, radius_m: float) -> np.ndarray:
    """(k, 6): the steps, each of one radian, that slide (n, 6) points and normals along themselves."""
    information, row = np.zeros((6, 6)), np.empty(6)
    for n in range(len(samples)):
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            row[k] = samples[n, 3 + k]
            row[3 + k] = samples[n, i] * samples[n, 3 + j] - samples[n, j] * samples[n, 3 + i]
        for a in range(6):
            for b in range(6):
                information[a, b] += row[a] * row[b]
    shifts, mixed = information[:3, :3] + 1e-3 * np.eye(3), information[:3, 3:].copy()
    making_up = -np.linalg.inv(shifts) @ mixed
    _, axes = np.linalg.eigh(information[3:, 3:] + mixed.T @ making_up)
    steps = np.ascontiguousarray(np.vstack((making_up @ axes, axes)).T)
    blind = np.array([slope(information, step, radius_m) < MIN_SHAPE_SLOPE for step in steps])
    return steps[blind]


@kernel
def slope(information: np.ndarray, step: np.ndarray, radius_m: float) -> float:
    """Of a step of one radian, given H or [H | g]."""
    turned, sideways = 0.0, 1e-12
    for a in range(6):
        for b in range(6):
            turned += step[a] * information[a, b] * step[b]
            if a < 3 and b < 3:
                sideways += ((a == b) - step[3 + a] * step[3 + b]) * information[a, b]
    return math.sqrt(max(turned, 0.0) / sideways) / radius_m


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
