"""Fitting the correction to the prior's errors, in time linear in the pushes.

correction.py gives the model. Under it, the errors of two pushes have the (3, 3) covariance

    K(x, x') = J(x) diag(sum over contexts c of variances[:, c] similarity_c(x, x')) J(x')^T
               + M(x) V M(x')^T,

where the diagonal V holds the variances of the maps' coefficients.

The method is the subset of regressors (Rasmussen and Williams, "Gaussian Processes for Machine
Learning", 2006, section 8.3.1). The correction is K(x, A) dual, for the anchors A, and

    (K(A, A) + sum of K(A, x) N(x)^-1 K(x, A)) dual = sum of K(A, x) N(x)^-1 error(x),

summed over the pushes x, whose noise has the covariance N(x). All is in metres: see yaw_as_length.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.contexts import Similarity, chunks
from pushlab.learning.outcome.correction import Correction
from pushlab.learning.outcome.covariances import add_fields, by_column
from pushlab.learning.outcome.effects import (
    EFFECT_OF_COLUMN,
    EFFECT_OF_LEARNABLE_COLUMN,
    Linearization,
    motion_covariance,
)
from pushlab.learning.outcome.maps import MAPS, NODES, grids_under, map_jacobians
from pushlab.learning.outcome.prior import tail_factor
from pushlab.learning.outcome.uncertainty import Uncertainty
from pushlab.learning.outcome.variances import Variances, fit_variances

MAX_ANCHORS = 320  # fitting the variances takes time cubic in these
_MAX_LEFT_OUT = 640  # pushes that size the intervals; so many place a 90% quantile to about 1%
_UNLEARNT_SHARE = 0.3  # of the fields; it only shapes the intervals, whose size is calibrated
_NOISE_DRAWS = 100  # for each push, to average the noise floor
# An anchor that misses the box, or repeats another, would make the normal equations singular.
_RELATIVE_JITTER, _ABSOLUTE_JITTER = 1e-10, 1e-14


class CorrectionFit(NamedTuple):
    correction: Correction
    uncertainty: Uncertainty
    noise_floor_m: np.ndarray  # (2,): the mean errors in position and yaw that noise alone makes


class _Pushes(NamedTuple):
    linearized: Linearization
    errors_m: np.ndarray  # (pushes, 3): the measured motion less the prior's
    noise: np.ndarray  # (pushes, 3, 3): N(x)

    def take(self, rows: slice) -> _Pushes:
        return _Pushes(self.linearized.take(rows), self.errors_m[rows], self.noise[rows])

    def residuals_m(self, correction: Correction) -> np.ndarray:
        return self.errors_m - correction.predict(self.linearized)


def fit_correction(
    linearized: Linearization, errors_m: np.ndarray, distinct: int, constants: Constants
) -> CorrectionFit:
    """Learn the prior's (pushes, 3) errors. The first pushes become the anchors, so shuffle them.

    Those after the first `distinct` look like earlier ones. They may be copies, which would pass
    for a lack of noise, so they come in only once the variances and the intervals are set.
    """
    first = slice(min(distinct, MAX_ANCHORS))
    grids = grids_under(linearized.readings.take(first))
    mapped = map_jacobians(linearized.readings.take(first), grids)
    variances, tail_factors = fit_variances(linearized.take(first), mapped, errors_m[first])
    pushes = _Pushes(linearized, errors_m, motion_covariance(linearized.jacobian, variances.noise))
    pushes.noise[first] *= tail_factors[:, None, None]
    anchors = pushes.take(first)
    equations = _NormalEquations(anchors.linearized, variances, grids)
    equations.add(anchors)
    correction = _refined(equations.solve(), equations, pushes.take(slice(first.stop, distinct)))

    checked = pushes.take(slice(min(distinct, _MAX_LEFT_OUT)))
    uncertainty = Uncertainty.fit(
        variances.noise + _UNLEARNT_SHARE * variances.fields.sum(axis=1),
        checked.linearized.jacobian,
        equations.left_out_errors_m(checked, correction),
        constants.few_pushes_widening / np.sqrt(distinct),
    )
    correction = _refined(correction, equations, pushes.take(slice(distinct, None)))
    return CorrectionFit(correction, uncertainty, _mean_errors_m(anchors.noise))


def _refined(correction: Correction, equations: _NormalEquations, pushes: _Pushes) -> Correction:
    """Add more pushes. Each one's noise is first scaled, in place, by how far out it seems."""
    if not len(pushes.errors_m):
        return correction
    residuals_m = pushes.residuals_m(correction)
    weighted = np.linalg.solve(pushes.noise, residuals_m[:, :, None])[:, :, 0]
    pushes.noise[:] *= tail_factor((weighted * residuals_m).sum(axis=1))[:, None, None]
    equations.add(pushes)
    return equations.solve()


def _mean_errors_m(covariances: np.ndarray) -> np.ndarray:
    """The mean distance, and the mean error in yaw, of Gaussians with (pushes, 3, 3) covariance."""
    draws = np.random.default_rng(0).standard_normal((len(covariances), 3, _NOISE_DRAWS))
    x, y, yaw = (np.linalg.cholesky(covariances) @ draws).transpose(1, 0, 2)
    return np.array([np.hypot(x, y).mean(), abs(yaw).mean()])


class _NormalEquations:
    """The equations for the (3 x anchors,) dual weights, summed over the pushes added so far."""

    def __init__(self, anchors: Linearization, variances: Variances, grids: np.ndarray) -> None:
        self._anchors, self._field_variances, self._grids = anchors, variances.fields, grids
        self._similarity, self._columns = Similarity(anchors.contexts), by_column(anchors.jacobian)
        # V M(A)^T turns dual weights into the maps' coefficients, at the nodes that anchors reach.
        to_maps = (
            _by_axis(map_jacobians(anchors.readings, grids)) * variances.maps.repeat(NODES)
        ).T
        self._used = to_maps.any(axis=1)
        self._to_maps = to_maps[self._used]
        self._size = 3 * len(anchors.jacobian)
        self._matrix = self._covariance(anchors).transpose(1, 0, 2).reshape(self._size, self._size)
        self._right_side = np.zeros(self._size)

    def add(self, pushes: _Pushes) -> None:
        for rows in chunks(len(pushes.errors_m)):
            chunk = pushes.take(rows)
            whiten = np.linalg.inv(np.linalg.cholesky(chunk.noise))
            design = (whiten @ self._covariance(chunk.linearized)).reshape(-1, self._size)
            self._matrix += design.T @ design
            self._right_side += design.T @ (whiten @ chunk.errors_m[:, :, None]).ravel()

    def solve(self) -> Correction:
        """The anchors' half of K(x, A) dual is multiplied out, to give Correction's weights."""
        jitter = _RELATIVE_JITTER * self._matrix.diagonal() + _ABSOLUTE_JITTER
        self._cholesky = cholesky(self._matrix + np.diag(jitter), lower=True)
        half_solved = solve_triangular(self._cholesky, self._right_side, lower=True)
        dual = solve_triangular(self._cholesky, half_solved, lower=True, trans="T")
        dual_by_column = np.einsum("nic,in->nc", self._anchors.jacobian, dual.reshape(3, -1))
        weights = self._field_variances[EFFECT_OF_COLUMN].T[:, None, :] * dual_by_column
        maps = np.zeros(MAPS * NODES)
        maps[self._used] = self._to_maps @ dual
        return Correction(self._anchors.contexts, weights, self._grids, maps.reshape(MAPS, NODES))

    def left_out_errors_m(self, pushes: _Pushes, correction: Correction) -> np.ndarray:
        """The (pushes, 3) errors that the last solution would make, had each push been left out.

        As in any linear regression they are (I - H)^-1 residual. A push's leverage H is
        K(x, A) matrix^-1 K(A, x) N(x)^-1.
        """
        covariance = self._covariance(pushes.linearized).reshape(-1, self._size)
        half_solved = solve_triangular(self._cholesky, covariance.T, lower=True).T
        half_solved = half_solved.reshape(-1, 3, self._size)
        leverage = half_solved @ half_solved.transpose(0, 2, 1) @ np.linalg.inv(pushes.noise)
        residuals_m = pushes.residuals_m(correction)
        return np.linalg.solve(np.eye(3) - leverage, residuals_m[:, :, None])[:, :, 0]

    def _covariance(self, linearized: Linearization) -> np.ndarray:
        """Return K(x, A) as (strokes, 3, 3 x anchors)."""
        count = len(linearized.jacobian)
        mapped = _by_axis(map_jacobians(linearized.readings, self._grids))[:, self._used]
        covariance = (mapped @ self._to_maps).reshape(3, count, 3, -1)
        fields = np.tensordot(self._field_variances, self._similarity(linearized.contexts), 1)
        columns = by_column(linearized.jacobian)
        add_fields(covariance, fields, columns, self._columns, EFFECT_OF_LEARNABLE_COLUMN)
        return covariance.reshape(3, count, self._size).transpose(1, 0, 2)


def _by_axis(map_jacobians: np.ndarray) -> np.ndarray:
    """Return M(x) as (3 x strokes, MAPS x NODES)."""
    return map_jacobians.transpose(2, 1, 0, 3).reshape(-1, MAPS * NODES)
