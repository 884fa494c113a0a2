"""The planar prior: fitting its parameters, and how its predictions depend on them."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pushlab.learning.outcome import physics, quartic
from pushlab.learning.outcome.calibration import calibration
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.parameters import ANISOTROPY, CENTER, NAMES, as_records
from pushlab.learning.outcome.physics import Sliding, Trials
from pushlab.learning.outcome.strokes import Strokes

TAIL_DEGREES = 4  # of the Student t that stands for the heavy tails of real pushes

_ITERATIONS = 8
_DIFFERENCE_STEP = 0.05  # in spreads: short, for the gradient at the current parameters
_DRAG_STEP = 0.15  # as a share of the whole friction
_PRIOR_WEIGHT = 4.0  # errors are correlated, so each push counts for less than three measurements
_CENTER_WEIGHT = 0.25  # but nothing that can be seen says where a load lies
# An uneven table passes for anisotropy, or for another limit surface. Where a correction follows,
# which can tell them apart, these are held closer.
_ANISOTROPY_WEIGHT, _SURFACE_WEIGHT = 16.0, 10.0
_SURFACE = slice(NAMES.index("bulge"), None)  # with the quartic's terms
# Where a contact changes from sticking to slipping, a whole Gauss-Newton step overshoots.
_STEP_SHARE, _MAX_STEP_SPREADS = 0.8, 1.0

_RESTING_NOISE = 0.15  # an untouched box is measured as badly as if pushed so many half-diagonals
_MEDIAN_SIGMAS = 1.5  # the median length of a standard normal vector in three dimensions
_MIN_NOISE_M = 1e-5  # pushes without noise must not weigh infinitely


class Sensitivity(NamedTuple):
    """How some strokes' motions depend on the physics. Each is (strokes, 3, columns)."""

    parameters: np.ndarray  # per spread of each that varies from push to push
    skew: np.ndarray  # one column: the mean change of raising and lowering each, summed over them
    drag: np.ndarray  # per unit of each part of a drag: see physics.Trials


@dataclass(frozen=True)
class Prior:
    parameters: np.ndarray  # in spreads: NAMES, and then the quartic's terms unless it is of a box
    constants: Constants
    precision: np.ndarray | None = None  # (parameters, parameters); None if no push has told
    noise_m: float = 0.0  # the median of their errors, each over its noise_growth

    @classmethod
    def fit(cls, strokes: Strokes, motions: np.ndarray, constants: Constants) -> Prior:
        """The most probable parameters, given (pushes, 3) measured motions."""
        guess, weights = np.zeros(len(NAMES)), np.full(len(NAMES), _PRIOR_WEIGHT)
        if len(strokes.polygons.edges):
            pads = strokes.pads / strokes.gyration_m[:, None]
            terms = quartic.terms_of(pads[0]) if len(pads) else np.zeros(quartic.TERMS)
            guess = np.append(calibration(strokes, motions), terms / constants.quartic_spread)
            weights = np.full(len(guess), _PRIOR_WEIGHT)
            weights[_SURFACE] = _SURFACE_WEIGHT
        weights[ANISOTROPY] = _ANISOTROPY_WEIGHT
        precision = np.diag(weights)
        precision[CENTER, CENTER] = _center_precision(strokes)
        prior = before = cls(guess, constants, precision)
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
        return _first_trial(self._simulate(strokes, self._own_trial))

    def trace(self, strokes: Strokes) -> Sliding:
        """As simulate, at every point of the paths: (strokes, points, 3) and (strokes, points)."""
        sliding = self._simulate(strokes, self._own_trial, kept=strokes.path.shape[1])
        return Sliding(sliding.motions[:, 0], sliding.pushed_m[:, 0])

    def linearize(self, strokes: Strokes, count: int, step: float) -> tuple[Sliding, np.ndarray]:
        """As simulate, with the motions' Jacobian (strokes, 3, count) in the first parameters.

        It is per spread, by central differences of `step` spreads each way.
        """
        changes = step * np.eye(count, len(self.parameters))
        sliding = self._simulate(strokes, self._trials(0 * changes[0], changes, -changes))
        raised, lowered = sliding.motions[:, 1 : count + 1, 0], sliding.motions[:, count + 1 :, 0]
        return _first_trial(sliding), ((raised - lowered) / (2 * step)).transpose(0, 2, 1)

    def sensitivity(self, strokes: Strokes) -> tuple[Sliding, Sensitivity]:
        """As simulate, with all that the correction needs."""
        count, step = len(self.constants.deviations), self.constants.jacobian_step
        sliding = self._simulate(strokes, self._varied_trials)
        changes = (sliding.motions[:, 2:, 0] - sliding.motions[:, 1:2, 0]).transpose(0, 2, 1)
        raised, lowered, dragged = changes[..., :count], changes[..., count:-3], changes[..., -3:]
        skew = (raised + lowered).sum(axis=2, keepdims=True) / 2
        parameters = (raised - lowered) / (2 * step)
        return _first_trial(sliding), Sensitivity(parameters, skew, dragged / _DRAG_STEP)

    @functools.cached_property
    def _own_trial(self) -> Trials:
        return self._trials(np.zeros_like(self.parameters))

    @functools.cached_property
    def _varied_trials(self) -> Trials:
        """Its own; and in longer steps its own, each deviation both ways, and the three drags."""
        constants, width = self.constants, len(self.parameters)
        changes = constants.jacobian_step * np.eye(len(constants.deviations), width)
        trials = self._trials(np.zeros((2, width)), changes, -changes, np.zeros((3, width)))
        trials.drags[-3:] = _DRAG_STEP * np.eye(3)
        trials.steps_per_gyration[1:] = constants.varied_steps_per_gyration
        return trials

    def _trials(self, *changes: np.ndarray) -> Trials:
        """One for each row of changes to the parameters."""
        sets, constants = self.parameters + np.vstack(changes), self.constants
        return Trials(
            parameters=as_records(sets[:, : len(NAMES)] * constants.spreads),
            quartics=quartic.tensors(sets[:, len(NAMES) :] * constants.quartic_spread),
            drags=np.zeros((len(sets), 3)),
            steps_per_gyration=np.full(len(sets), constants.steps_per_gyration, float),
        )

    def _simulate(self, strokes: Strokes, trials: Trials, kept: int = 1) -> Sliding:
        sliding = physics.simulate(strokes, trials, self.constants, kept)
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


def _center_precision(strokes: Strokes) -> np.ndarray:
    """Return (2, 2) for the centre of friction, before any push.

    Pushes on one face cannot tell how far behind it the centre lies from the limit radius and the
    marker's friction, so small errors would move it far. That way it is held as any parameter is.
    """
    side = strokes.first_touch().outward.sum() / max(len(strokes.path), 1)
    depth = abs(side) * np.array([side.real, side.imag])  # of length 1 for one face, 0 all round
    return _CENTER_WEIGHT * np.eye(2) + _PRIOR_WEIGHT * np.outer(depth, depth)


def _first_trial(sliding: Sliding) -> Sliding:
    return Sliding(sliding.motions[:, 0, -1], sliding.pushed_m[:, 0, -1])


def noise_growth(strokes: Strokes, sliding: Sliding) -> np.ndarray:
    """A push's noise grows with the length pushed."""
    return _RESTING_NOISE + np.maximum(sliding.pushed_m / abs(strokes.half_size), 0)


def _robust_weights(misses_m: np.ndarray, median_m: float) -> np.ndarray:
    """Return (pushes, 1): one over each push's noise."""
    sigma_m = max(median_m / _MEDIAN_SIGMAS, _MIN_NOISE_M)
    return (1 / (sigma_m * np.sqrt(tail_factor((misses_m / sigma_m) ** 2))))[:, None]
