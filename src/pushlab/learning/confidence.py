"""How far to trust a motion model's answer: is the motion like any class, and how clear is which?

Only NumPy is used, as in scorers.py.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pushlab.data import Table
from pushlab.learning.spaces import TURN_ARM_M, VELOCITIES, stack, twist_angles

_INNER_SHARE = 0.95  # of a class's samples set its range, so that a few glitches do not
# Beyond that range by this much in turn, tilt and rise, a motion is unknown. How much a push turns
# a box varies with the face, and a tracker is least sure of height; toppling tilts by over 14°.
_MARGINS_RAD = np.radians([12.0, 7.0, 20.0])
_MARGIN_SHARE = 0.25  # of the range, where that is more
_SHARPNESSES = np.geomspace(1e-3, 1e2, 101)


@dataclass(frozen=True)
class Envelope:
    """The directions of twist that each class showed. They do not depend on speed or heading."""

    low_rad: np.ndarray  # (classes, 3), as twist_angles gives them
    high_rad: np.ndarray
    margins_rad: np.ndarray
    turn_arm_m: np.ndarray  # a scalar

    @classmethod
    def fit(cls, samples: Table, kinds: np.ndarray) -> Envelope:
        angles = twist_angles(stack(samples, VELOCITIES))
        shares = (1 - _INNER_SHARE) / 2, (1 + _INNER_SHARE) / 2
        ranges = [np.quantile(angles[kinds == kind], shares, axis=0) for kind in np.unique(kinds)]
        low, high = np.swapaxes(ranges, 0, 1)
        margins = np.maximum(_MARGINS_RAD, _MARGIN_SHARE * (high - low))
        return cls(low, high, margins, np.array(TURN_ARM_M))

    def familiarity(self, samples: Table) -> np.ndarray:
        """1 within some class's range, a half at its margin, and towards 0 beyond."""
        twists = stack(samples, VELOCITIES)
        angles = twist_angles(twists, float(self.turn_arm_m))[:, None]
        excess = np.maximum(self.low_rad - angles, angles - self.high_rad) / self.margins_rad
        nearest = np.nan_to_num(excess.max(axis=2).min(axis=1)).clip(0, 5)
        return np.where(twists.any(axis=1), 0.5**nearest**4, 0.0)  # rest is no class's motion


def chances(support: np.ndarray, sharpness: float) -> np.ndarray:
    """The softmax of (samples, classes) scores."""
    weights = np.exp(sharpness * (support - support.max(axis=1, keepdims=True)))
    return weights / weights.sum(axis=1, keepdims=True)


def fitted_sharpness(support: np.ndarray, kinds: np.ndarray, trials: int) -> float:
    """Temperature scaling of out-of-fold scores.

    As in Platt's method the targets stop short of 1, since few `trials` prove no certainty.
    """
    doubt, classes = 1 / (trials + 2), support.shape[1]
    targets = np.where(kinds[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))
    fits = [(targets * np.log(chances(support, each) + 1e-12)).sum() for each in _SHARPNESSES]
    return float(_SHARPNESSES[np.argmax(fits)])
