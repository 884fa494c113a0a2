"""Fitting the correction to the prior's errors, in time linear in the pushes."""

from __future__ import annotations

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from pushlab.learning.outcome.correction import Correction, chunks
from pushlab.learning.outcome.effects import (
    EFFECT_OF_COLUMN,
    Effects,
    Similarity,
    chance_covariance,
)
from pushlab.learning.outcome.prior import tail_factor
from pushlab.learning.outcome.uncertainty import Uncertainty
from pushlab.learning.outcome.variances import Variances, fit_variances

MAX_ANCHORS = 320
_MAX_CHECKED = 640
_UNLEARNT_SHARE = 0.3  # of the fields; it only shapes the intervals, whose size is calibrated


def fit_correction(
    effects: Effects, errors: np.ndarray, distinct: int
) -> tuple[Correction, Uncertainty, np.ndarray]:
    """Also returns the noise floor. The first pushes become the anchors, so shuffle them.

    Those after the first `distinct` look like earlier ones. They may be copies, which would pass
    for a lack of noise, so they come in only once the variances and the intervals are set.
    """
    first = slice(min(distinct, MAX_ANCHORS))
    variances, tails = fit_variances(effects.take(first), errors[first])
    solver = _Solver(effects.take(first), variances)
    noise = chance_covariance(effects.slopes, variances.chance)
    noise[first] *= tails[:, None, None]
    solver.add(effects.take(first), errors[first], noise[first])

    def refined(correction: Correction, rows: slice) -> Correction:
        if not len(errors[rows]):
            return correction
        left = errors[rows] - correction.predict(effects.take(rows))
        sigmas = np.linalg.solve(noise[rows], left[:, :, None])[:, :, 0]
        noise[rows] *= tail_factor((sigmas * left).sum(axis=1))[:, None, None]
        solver.add(effects.take(rows), errors[rows], noise[rows])
        return solver.solve()

    correction = refined(solver.solve(), slice(first.stop, distinct))
    checked = slice(min(distinct, _MAX_CHECKED))
    left = errors[checked] - correction.predict(effects.take(checked))
    unseen = solver.left_out(effects.take(checked), left, noise[checked])
    spread = variances.chance + _UNLEARNT_SHARE * variances.fields.sum(axis=1)
    uncertainty = Uncertainty.fit(spread, effects.slopes[checked], unseen, distinct)
    return refined(correction, slice(distinct, None)), uncertainty, _mean_errors(noise[first])


def _mean_errors(covariances: np.ndarray) -> np.ndarray:
    """The mean distance, and the mean error in yaw, of Gaussian noise."""
    normal = np.random.default_rng(0).standard_normal((len(covariances), 3, 100))
    x, y, yaw = (np.linalg.cholesky(covariances) @ normal).transpose(1, 0, 2)
    return np.array([np.hypot(x, y).mean(), abs(yaw).mean()])


class _Solver:
    """Normal equations for the anchors' dual weights."""

    def __init__(self, anchors: Effects, variances: Variances) -> None:
        self._anchors, self._fields = anchors, variances.fields
        self._similarity = Similarity(anchors.contexts)
        self._normal = self._covariance(anchors).reshape(3 * len(anchors.slopes), -1)
        self._pull = np.zeros(len(self._normal))

    def add(self, effects: Effects, errors: np.ndarray, noise: np.ndarray) -> None:
        for rows in chunks(len(errors)):
            whiten = np.linalg.inv(np.linalg.cholesky(noise[rows]))
            design = (whiten @ self._covariance(effects.take(rows))).reshape(-1, len(self._pull))
            self._normal += design.T @ design
            self._pull += design.T @ (whiten @ errors[rows, :, None]).ravel()

    def solve(self) -> Correction:
        # An anchor that misses the box, or repeats another, would make the matrix singular.
        jitter = 1e-10 * self._normal.diagonal() + 1e-14
        self._lower = cholesky(self._normal + np.diag(jitter), lower=True)
        half = solve_triangular(self._lower, self._pull, lower=True)
        dual = solve_triangular(self._lower, half, lower=True, trans="T").reshape(-1, 3)
        loads = np.einsum("nic,ni->nc", self._anchors.slopes, dual)
        weights = self._fields[EFFECT_OF_COLUMN].T[:, None, :] * loads
        return Correction(self._anchors.contexts, weights)

    def left_out(self, effects: Effects, errors: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The errors that pushes in the last solution would have had, had each been left out."""
        covariance = self._covariance(effects).reshape(-1, len(self._pull))
        half = solve_triangular(self._lower, covariance.T, lower=True).T.reshape(len(errors), 3, -1)
        leverage = half @ half.transpose(0, 2, 1) @ np.linalg.inv(noise)
        return np.linalg.solve(np.eye(3) - leverage, errors[:, :, None])[:, :, 0]

    def _covariance(self, effects: Effects) -> np.ndarray:
        """Return (strokes, 3, 3 x anchors)."""
        mixed = np.tensordot(self._fields, self._similarity(effects.contexts), 1)
        mixed = np.ascontiguousarray(mixed.transpose(1, 0, 2))[:, EFFECT_OF_COLUMN]
        anchors = np.ascontiguousarray(self._anchors.slopes.transpose(1, 2, 0))
        by_axis = [effects.slopes @ (mixed * axis) for axis in anchors]
        return np.stack(by_axis, axis=3).reshape(len(mixed), 3, -1)
