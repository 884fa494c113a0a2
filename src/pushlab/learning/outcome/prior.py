"""The physical prior: fitting its parameters, and how its predictions depend on them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pushlab.learning.outcome import physics
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.strokes import Strokes

NAMES = tuple(physics.PARAMETERS)
TAIL_DEGREES = 4  # of the Student t that stands for the heavy tails of real pushes

_ITERATIONS = 8
_CAUTION = 4.0  # errors are correlated, so each push counts for less than three measurements


@dataclass(frozen=True)
class Prior:
    """Fitted physics. Parameters are in units of their spreads."""

    parameters: np.ndarray
    constants: Constants

    @classmethod
    def fit(cls, strokes: Strokes, motions: np.ndarray, constants: Constants) -> Prior:
        """Robust Gauss-Newton for the most probable parameters."""
        prior = cls(np.zeros(len(NAMES)), constants)
        scale = yaw_as_length(strokes, constants)
        for _ in range(_ITERATIONS):
            outputs, slopes = prior.linearize(strokes, len(NAMES), step=0.05)
            errors = (motions - outputs[:, :3]) * scale
            weights = _weights(errors, outputs[:, physics.PUSHED] / abs(strokes.half_size))
            design = (slopes * (scale * weights)[:, :, None]).reshape(-1, len(NAMES))
            curvature = design.T @ design + _CAUTION * np.eye(len(NAMES))
            pull = design.T @ (errors * weights).ravel() - _CAUTION * prior.parameters
            change = np.clip(0.8 * np.linalg.solve(curvature, pull), -1, 1)
            prior = cls(prior.parameters + change, constants)
        return prior

    def simulate(self, strokes: Strokes) -> np.ndarray:
        """Return (strokes, physics.OUTPUTS)."""
        return self._simulate(strokes, np.zeros((1, len(NAMES))))[:, 0]

    def _simulate(self, strokes: Strokes, changes: np.ndarray) -> np.ndarray:
        values = (self.parameters + changes) * self.constants.spreads
        rig = strokes.heading, strokes.half_size, strokes.marker_radius_m
        results = physics.simulate(strokes.start, strokes.end, *rig, values, self.constants)
        results[strokes.passes_over] = 0
        return results

    def linearize(self, strokes: Strokes, count: int, step: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the outputs, and the motion's slopes (strokes, 3, count) in the first few."""
        nudges = step * np.eye(count, len(NAMES))
        results = self._simulate(strokes, np.vstack([np.zeros(len(NAMES)), nudges, -nudges]))
        slopes = (results[:, 1 : count + 1, :3] - results[:, count + 1 :, :3]) / (2 * step)
        return results[:, 0], slopes.transpose(0, 2, 1)


def yaw_as_length(strokes: Strokes, constants: Constants) -> np.ndarray:
    """Return (strokes, 3) factors that turn a motion into metres moved by the box's outline."""
    scale = np.ones((len(strokes.start), 3))
    scale[:, 2] = constants.turn_arm * abs(strokes.half_size)
    return scale


def tail_factor(squared_sigmas: np.ndarray) -> np.ndarray:
    """How much wider than usual a push's noise seems, given its three errors."""
    return (TAIL_DEGREES + squared_sigmas) / (TAIL_DEGREES + 3)


def _weights(errors: np.ndarray, pushed_share: np.ndarray) -> np.ndarray:
    growth = 0.15 + np.maximum(pushed_share, 0)
    distance = np.linalg.norm(errors, axis=1)
    touched = pushed_share > 0
    typical = np.median((distance / growth)[touched]) if touched.any() else 1.0
    sigma = max(typical / 1.5, 1e-5) * growth
    return (1 / (sigma * np.sqrt(tail_factor((distance / sigma) ** 2))))[:, None]
