"""90% intervals: shaped by the physics of each stroke, and sized on pushes left out of the fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.effects import chance_covariance

COVERAGE = 0.9


@dataclass(frozen=True)
class Uncertainty:
    variances: np.ndarray  # one for each effect
    sigmas: np.ndarray  # half an interval's width in standard deviations: position, then yaw

    @classmethod
    def fit(
        cls, variances: np.ndarray, slopes: np.ndarray, unseen_errors: np.ndarray, pushes: int
    ) -> Uncertainty:
        spread = np.sqrt(np.einsum("nii->ni", chance_covariance(slopes, variances)))
        scores = abs(unseen_errors) / spread
        sigmas = [np.quantile(part, COVERAGE) for part in (scores[:, :2], scores[:, 2])]
        # The prior and the variances have seen the left-out pushes, which flatters few pushes most.
        return cls(variances, np.maximum(sigmas, 0.5) * (1 + 1.8 / np.sqrt(pushes)))

    def margins(self, slopes: np.ndarray, *directions: np.ndarray) -> np.ndarray:
        """Half-widths in metres: along each complex direction in the box's frame, then in yaw."""
        (xx, xy, _), (_, yy, _), (_, _, yaw) = chance_covariance(slopes, self.variances).T
        along = [d.real**2 * xx + 2 * d.real * d.imag * xy + d.imag**2 * yy for d in directions]
        return np.vstack([self.sigmas[0] * np.sqrt(along), self.sigmas[1] * np.sqrt(yaw)])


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
