"""90% intervals: shaped by the physics of each stroke, and sized on pushes left out of the fit.

A stroke's standard deviations come from J diag(variances) J^T, where J is its Jacobian. An interval
spans as many of them as held 90% of the leave-one-out errors, so the errors need not be Gaussian.
This is the jackknife interval of Lei et al., "Distribution-free predictive inference for
regression" (2018), with locally weighted errors.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.effects import motion_covariance

COVERAGE = 0.9

_MIN_SIGMAS = 0.5  # a few lucky pushes must not shrink the intervals to nothing


@dataclass(frozen=True)
class Uncertainty:
    variances: np.ndarray  # (EFFECTS,): of what the correction leaves unexplained
    sigmas: np.ndarray  # half an interval's width in standard deviations: position, then yaw

    @classmethod
    def fit(
        cls,
        variances: np.ndarray,
        jacobian: np.ndarray,
        left_out_errors_m: np.ndarray,
        widening: float,
    ) -> Uncertainty:
        """Size the intervals on (n, 3) errors, and add `widening` as a share of them."""
        deviations_m = np.sqrt(np.einsum("nii->ni", motion_covariance(jacobian, variances)))
        x, y, yaw = (abs(left_out_errors_m) / deviations_m).T
        sigmas = np.maximum(
            [np.quantile([x, y], COVERAGE), np.quantile(yaw, COVERAGE)], _MIN_SIGMAS
        )
        return cls(variances, sigmas * (1 + widening))

    def margins_m(self, jacobian: np.ndarray, *directions: np.ndarray) -> np.ndarray:
        """Return (directions + 1, strokes) half-widths: along each direction, and then in yaw.

        A direction is (strokes,) unit complex numbers in the box's frame.
        """
        position_sigmas, yaw_sigmas = self.sigmas
        (xx, xy, _), (_, yy, _), (_, _, yaw) = motion_covariance(jacobian, self.variances).T
        along = [d.real**2 * xx + 2 * d.real * d.imag * xy + d.imag**2 * yy for d in directions]
        return np.vstack([position_sigmas * np.sqrt(along), yaw_sigmas * np.sqrt(yaw)])


def widened_m(
    margins_m: np.ndarray,
    novelty: np.ndarray,
    pushed_m: np.ndarray,
    speed_m_s: np.ndarray,
    constants: Constants,
) -> np.ndarray:
    """Widen (any, strokes) half-widths for what was not learnt, and what the physics leaves out."""
    coasting_m = np.nan_to_num(speed_m_s) ** 2 / (2 * constants.coasting_m_s2)
    unlearnt_m = (constants.novel_error_per_metre * pushed_m + coasting_m) * (pushed_m > 0)
    # The root makes intervals widen sooner than the correction fades.
    widening = 1 + constants.novel_widening * np.sqrt(novelty)
    return np.hypot(widening * margins_m, novelty * unlearnt_m)
