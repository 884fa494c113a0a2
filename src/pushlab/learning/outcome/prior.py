"""The planar prior: fitting its parameters, and how its predictions depend on them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pushlab.learning.outcome import physics, quartic
from pushlab.learning.outcome.calibration import calibration
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.parameters import CENTER, NAMES, as_records
from pushlab.learning.outcome.physics import Sliding
from pushlab.learning.outcome.strokes import Strokes

TAIL_DEGREES = 4  # of the Student t that stands for the heavy tails of real pushes

_ITERATIONS = 8
_DIFFERENCE_STEP = 0.05  # in spreads: short, for the gradient at the current parameters
_PRIOR_WEIGHT = 4.0  # errors are correlated, so each push counts for less than three measurements
_CENTER_WEIGHT = 0.25  # but nothing that can be seen says where a load lies
# Where a contact changes from sticking to slipping, a whole Gauss-Newton step overshoots.
_STEP_SHARE, _MAX_STEP_SPREADS = 0.8, 1.0

_RESTING_NOISE = 0.15  # an untouched box is measured as badly as if pushed so many half-diagonals
_MEDIAN_SIGMAS = 1.5  # the median length of a standard normal vector in three dimensions
_MIN_NOISE_M = 1e-5  # pushes without noise must not weigh infinitely


@dataclass(frozen=True)
class Prior:
    parameters: np.ndarray  # in spreads: NAMES, and then the quartic's terms unless it is of a box
    constants: Constants
    precision: np.ndarray | None = None  # (parameters, parameters); None if no push has told
    noise_m: float = 0.0  # the median of their errors, each over its noise_growth

    @classmethod
    def fit(cls, strokes: Strokes, motions: np.ndarray, constants: Constants) -> Prior:
        """The most probable parameters, given (pushes, 3) measured motions."""
        guess = np.zeros(len(NAMES))
        if len(strokes.polygons.edges):
            guess = np.append(calibration(strokes, motions), np.zeros(quartic.TERMS))
        prior = before = cls(guess, constants)
        for _ in range(_ITERATIONS):
            prior = prior.refined(strokes, motions, before)
        return prior

    def refined(
        self, strokes: Strokes, motions: np.ndarray, before: Prior, least_noise_m: float = 0.0
    ) -> Prior:
        """One step towards the most probable parameters p, given what was known `before`.

        It is Gauss-Newton on |W errors|^2 + (p - before)' precision (p - before), with the weights
        W set anew in each step so that the loss is a Student t's.
        """
        count, scale = len(self.parameters), yaw_as_length(strokes, self.constants)
        sliding, jacobian = self.linearize(strokes, count, _DIFFERENCE_STEP)
        errors_m = (motions - sliding.motions) * scale
        growth, touched = noise_growth(strokes, sliding), sliding.pushed_m > 0
        misses_m = np.linalg.norm(errors_m, axis=1) / growth
        noise_m = max(float(np.median(misses_m[touched])) if touched.any() else 1.0, least_noise_m)
        weights = _robust_weights(misses_m, noise_m) / growth[:, None]
        design = (jacobian * (scale * weights)[:, :, None]).reshape(-1, count)
        precision = design.T @ design + before.known_precision
        descent = design.T @ (errors_m * weights).ravel() - before.known_precision @ (
            self.parameters - before.parameters
        )
        step = _STEP_SHARE * np.linalg.solve(precision, descent)
        step = step.clip(-_MAX_STEP_SPREADS, _MAX_STEP_SPREADS)
        return Prior(self.parameters + step, self.constants, precision, noise_m)

    @property
    def sigma_m(self) -> float:
        """The standard deviation along each axis that gives `noise_m`."""
        return self.noise_m / _MEDIAN_SIGMAS

    @property
    def known_precision(self) -> np.ndarray:
        if self.precision is None:
            weights = np.full(len(self.parameters), _PRIOR_WEIGHT)
            weights[CENTER] = _CENTER_WEIGHT
            return np.diag(weights)
        return self.precision

    def simulate(self, strokes: Strokes) -> Sliding:
        """Return (strokes, 3) motions and (strokes,) lengths pushed."""
        return _first_set(self._simulate(strokes, self.parameters[None]))

    def trace(self, strokes: Strokes) -> Sliding:
        """As simulate, at every point of the paths: (strokes, points, 3) and (strokes, points)."""
        sliding = self._simulate(strokes, self.parameters[None], kept=strokes.path.shape[1])
        return Sliding(sliding.motions[:, 0], sliding.pushed_m[:, 0])

    def linearize(self, strokes: Strokes, count: int, step: float) -> tuple[Sliding, np.ndarray]:
        """As simulate, with the motions' Jacobian (strokes, 3, count) in the first parameters.

        It is per spread, by central differences of `step` spreads each way.
        """
        changes = step * np.eye(count, len(self.parameters))
        sets = np.vstack([self.parameters, self.parameters + changes, self.parameters - changes])
        sliding = self._simulate(strokes, sets)
        raised, lowered = sliding.motions[:, 1 : count + 1, 0], sliding.motions[:, count + 1 :, 0]
        return _first_set(sliding), ((raised - lowered) / (2 * step)).transpose(0, 2, 1)

    def _simulate(self, strokes: Strokes, sets: np.ndarray, kept: int = 1) -> Sliding:
        """Simulate once for each of the (sets, parameters)."""
        named = as_records(sets[:, : len(NAMES)] * self.constants.spreads)
        quartics = quartic.tensors(sets[:, len(NAMES) :] * self.constants.quartic_spread)
        sliding = physics.simulate(strokes, named, quartics, self.constants, kept)
        over = strokes.passes_over
        sliding.motions[over], sliding.pushed_m[over] = 0, 0
        return sliding


def yaw_as_length(strokes: Strokes, constants: Constants) -> np.ndarray:
    """Return (strokes, 3) factors that turn a motion into metres moved by the box's outline."""
    scale = np.ones((len(strokes.path), 3))
    scale[:, 2] = constants.yaw_arm * abs(strokes.half_size)
    return scale


def tail_factor(squared_sigmas: np.ndarray) -> np.ndarray:
    """How many times the usual variance a push's noise seems to have.

    `squared_sigmas` is the squared Mahalanobis length of its three errors. The factor is one over
    the push's weight in the EM fit of a Student t (Lange, Little and Taylor, 1989).
    """
    return (TAIL_DEGREES + squared_sigmas) / (TAIL_DEGREES + 3)


def _first_set(sliding: Sliding) -> Sliding:
    return Sliding(sliding.motions[:, 0, -1], sliding.pushed_m[:, 0, -1])


def noise_growth(strokes: Strokes, sliding: Sliding) -> np.ndarray:
    """A push's noise grows with the length pushed."""
    return _RESTING_NOISE + np.maximum(sliding.pushed_m / abs(strokes.half_size), 0)


def _robust_weights(misses_m: np.ndarray, median_m: float) -> np.ndarray:
    """Return (pushes, 1): one over each push's noise."""
    sigma_m = max(median_m / _MEDIAN_SIGMAS, _MIN_NOISE_M)
    return (1 / (sigma_m * np.sqrt(tail_factor((misses_m / sigma_m) ** 2))))[:, None]
