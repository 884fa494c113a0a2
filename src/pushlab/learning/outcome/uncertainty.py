"""90% intervals: shaped by the physics of each stroke, and sized on pushes left out of the fit.

A stroke's standard deviations come from J diag(variances) J^T, where J is its Jacobian. An interval
spans as many of them as held 90% of the leave-one-out errors, so the errors need not be Gaussian.
This is the jackknife interval of Lei et al., "Distribution-free predictive inference for
regression" (2018), with locally weighted errors.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

import numpy as np

from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.effects import motion_covariance, offset_covariance

COVERAGE = 0.9

_MIN_SIGMAS = 0.5  # a few lucky pushes must not shrink the intervals to nothing
# Half an interval, in RMS distances between two scans. It is more than a Gaussian's 1.6, as their
# ripples also tilt the normal.
_MISFITS = 3.5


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
        sigmas = self.sigmas.repeat([len(directions), 1])[:, None]
        return sigmas * _deviations_m(motion_covariance(jacobian, self.variances), directions)


def misfit_margins_m(
    jacobian: np.ndarray, misfit_m: np.ndarray, constants: Constants, *directions: np.ndarray
) -> np.ndarray:
    """As margins_m, for another scan's errors, which none of the pushes that were learnt shows.

    An outline that is off moves the touch, as a marker that is off would.
    """
    return _deviations_m(offset_covariance(jacobian, _MISFITS * misfit_m, constants), directions)


def _deviations_m(covariance: np.ndarray, directions: Sequence[np.ndarray]) -> np.ndarray:
    (xx, xy, _), (_, yy, _), (_, _, yaw) = covariance.T
    along = [d.real**2 * xx + 2 * d.real * d.imag * xy + d.imag**2 * yy for d in directions]
    return np.sqrt(np.maximum([*along, yaw], 0))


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
