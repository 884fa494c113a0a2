"""The prior for pushes high enough to make the box lean, so that it rocks back or falls."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pushlab.learning.outcome import rigid_body
from pushlab.learning.outcome.prior import yaw_as_length
from pushlab.learning.outcome.strokes import Strokes

FALLS = 0.95  # as rigid_body.LEAN; a box this near to its balance may go either way

_GUESS = np.array([0.4, 0.3, 0.5, 0.002, 0.015])  # rigid_body's material
_LOG_SPREAD = np.array([0.6, 0.6, 0.12, 1.0, 1.0])
_USUAL_FRICTION = 0.5
_STEADY_SHARE = 0.4  # of the height that tips a box; above it the load has shifted well forward
_LEAST_RADIUS_M = 0.001  # a contact normal needs the marker's centre outside the box
_MAX_PUSHES = 300
_EVALUATIONS = 80


@dataclass(frozen=True)
class Tipping:
    material: np.ndarray
    marker_radius_m: float

    @classmethod
    def fit(
        cls, strokes: Strokes, motions: np.ndarray, toppled: np.ndarray, marker_radius_m: float
    ) -> Tipping:
        """Search without derivatives, since a box either falls or does not."""
        high = np.flatnonzero(strokes.tip_height_m > _steady_height_m(strokes, _USUAL_FRICTION))
        if not len(high):
            return cls(_GUESS, marker_radius_m)
        from scipy.optimize import minimize  # slow to load, and a flat box never needs it

        rows = high[:_MAX_PUSHES]
        data = strokes.take(rows), motions[rows], toppled[rows], marker_radius_m
        # The cost is flat wherever no push tips the box, so the table's friction is scanned first.
        start = min(
            (np.eye(len(_GUESS))[0] * each for each in np.arange(-2, 2, 0.4)),
            key=lambda x: _cost(x, *data),
        )
        simplex = start + np.vstack([np.zeros(len(_GUESS)), np.diag([0.2, -0.5, -0.5, -0.8, 0.8])])
        options = {"initial_simplex": simplex, "maxfev": _EVALUATIONS}
        best = minimize(_cost, start, data, method="Nelder-Mead", options=options).x
        return cls(_material(best), marker_radius_m)

    def applies(self, strokes: Strokes) -> np.ndarray:
        return strokes.tip_height_m > self.steady_height_m(strokes)

    def simulate(self, strokes: Strokes) -> tuple[np.ndarray, np.ndarray]:
        """Return the motions and the lean."""
        results = _simulate(strokes, self.marker_radius_m, self.material)
        return results[:, :3], results[:, rigid_body.LEAN]

    def steady_height_m(self, strokes: Strokes) -> np.ndarray:
        """Below this height the planar prior holds."""
        return _steady_height_m(strokes, self.material[0])


def _steady_height_m(strokes: Strokes, table_friction: float) -> np.ndarray:
    return (
        _STEADY_SHARE * np.minimum(strokes.half_size.real, strokes.half_size.imag) / table_friction
    )


def _material(sigmas: np.ndarray) -> np.ndarray:
    return _GUESS * np.exp(_LOG_SPREAD * np.clip(sigmas, -4, 4))


def _simulate(strokes: Strokes, marker_radius_m: float, material: np.ndarray) -> np.ndarray:
    half = strokes.half_size
    box = half.real, half.imag, strokes.box_height_m / 2
    sizes = np.column_stack([*box, strokes.tip_height_m, strokes.speed_m_s])
    return rigid_body.simulate(
        strokes.start, strokes.end, sizes, max(marker_radius_m, _LEAST_RADIUS_M), material
    )


def _cost(
    sigmas: np.ndarray, strokes: Strokes, motions: np.ndarray, toppled: np.ndarray, radius_m: float
) -> float:
    """A heavy-tailed negative log likelihood, in which a wrong fall costs as much as a far miss."""
    results = _simulate(strokes, radius_m, _material(sigmas))
    error = np.linalg.norm((results[:, :3] - motions) * yaw_as_length(strokes), axis=1)
    error /= abs(strokes.half_size)
    error[toppled] = (results[toppled, rigid_body.LEAN] < FALLS).astype(float)
    return float(np.log1p((error / 0.04) ** 2).sum() + sigmas @ sigmas / 2)
