"""The prior for pushes high enough to make the box lean, so that it rocks back or falls."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pushlab.learning.outcome import rigid_body
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.prior import yaw_as_length
from pushlab.learning.outcome.strokes import Strokes

_GUESS = np.array([0.4, 0.3, 0.5, 0.002, 0.015])  # rigid_body's material
_LOG_SPREAD = np.array([0.6, 0.6, 0.12, 1.0, 1.0])
_USUAL_FRICTION = 0.5
_MAX_PUSHES = 300
_EVALUATIONS = 80


@dataclass(frozen=True)
class Tipping:
    material: np.ndarray
    constants: Constants

    @classmethod
    def fit(
        cls, strokes: Strokes, motions: np.ndarray, toppled: np.ndarray, constants: Constants
    ) -> Tipping:
        """Search without derivatives, since a box either falls or does not."""
        steady_m = _steady_height_m(strokes, _USUAL_FRICTION, constants)
        high = np.flatnonzero(strokes.tip_height_m > steady_m)
        if not len(high):
            return cls(_GUESS, constants)
        from scipy.optimize import minimize  # slow to load, and a flat box never needs it

        rows = high[:_MAX_PUSHES]
        data = strokes.take(rows), motions[rows], toppled[rows], constants
        # The cost is flat wherever no push tips the box, so the table's friction is scanned first.
        start = min(
            (np.eye(len(_GUESS))[0] * each for each in np.arange(-2, 2, 0.4)),
            key=lambda x: _cost(x, *data),
        )
        simplex = start + np.vstack([np.zeros(len(_GUESS)), np.diag([0.2, -0.5, -0.5, -0.8, 0.8])])
        options = {"initial_simplex": simplex, "maxfev": _EVALUATIONS}
        best = minimize(_cost, start, data, method="Nelder-Mead", options=options).x
        return cls(_material(best), constants)

    def applies(self, strokes: Strokes) -> np.ndarray:
        return strokes.tip_height_m > self.steady_height_m(strokes)

    def simulate(self, strokes: Strokes) -> tuple[np.ndarray, np.ndarray]:
        """Return the motions and the lean."""
        results = _simulate(strokes, self.material, self.constants)
        return results[:, :3], results[:, rigid_body.LEAN]

    def steady_height_m(self, strokes: Strokes) -> np.ndarray:
        """Below this height the planar prior holds."""
        return _steady_height_m(strokes, self.material[0], self.constants)

    def sliding_height_m(self, strokes: Strokes) -> np.ndarray:
        """Each stroke's height, lowered to a steady one as far as the marker clears the table."""
        lowest_m = np.maximum(self.steady_height_m(strokes), strokes.marker_radius_m)
        return np.minimum(strokes.tip_height_m, lowest_m)


def _steady_height_m(strokes: Strokes, table_friction: float, constants: Constants) -> np.ndarray:
    half_depth_m = np.minimum(strokes.half_size.real, strokes.half_size.imag)
    return constants.steady_share * half_depth_m / table_friction


def _material(sigmas: np.ndarray) -> np.ndarray:
    return _GUESS * np.exp(_LOG_SPREAD * np.clip(sigmas, -4, 4))


def _simulate(strokes: Strokes, material: np.ndarray, constants: Constants) -> np.ndarray:
    slowest_m_s, fastest_m_s = constants.speeds_m_s
    speed_m_s = np.nan_to_num(strokes.speed_m_s, nan=constants.usual_speed_m_s)
    radius_m = np.maximum(strokes.marker_radius_m, constants.min_radius_m)
    box = strokes.half_size.real, strokes.half_size.imag, strokes.box_height_m / 2
    marker = strokes.tip_height_m, speed_m_s.clip(slowest_m_s, fastest_m_s), radius_m
    sizes = np.column_stack([*box, *marker])
    return rigid_body.simulate(strokes.start, strokes.end, sizes, material, constants)


def _cost(
    sigmas: np.ndarray,
    strokes: Strokes,
    motions: np.ndarray,
    toppled: np.ndarray,
    constants: Constants,
) -> float:
    """A heavy-tailed negative log likelihood, in which a wrong fall costs as much as a far miss."""
    results = _simulate(strokes, _material(sigmas), constants)
    error = np.linalg.norm((results[:, :3] - motions) * yaw_as_length(strokes, constants), axis=1)
    error /= abs(strokes.half_size)
    error[toppled] = (results[toppled, rigid_body.LEAN] < constants.falling_lean).astype(float)
    return float(np.log1p((error / 0.04) ** 2).sum() + sigmas @ sigmas / 2)
