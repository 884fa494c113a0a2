"""How far to trust a motion model's answer: is the motion like any class, and how clear is which?

Only NumPy is used, as in scorers.py.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pushlab.columns import VELOCITIES
from pushlab.data import Table
from pushlab.learning.spaces import TURN_ARM_M, stack, twist_angles
from pushlab.rigs import stated_sides_m

_INNER_SHARE = 0.95  # of a class's samples set its range, so that a few glitches do not
# Beyond that range by this much in turn, tilt and rise, a motion is unknown. How much a push turns
# a box varies with the face, and a tracker is least sure of height; toppling tilts by over 14°.
_MARGINS_RAD = np.radians([12.0, 7.0, 20.0])
_MARGIN_SHARE = 0.25  # of the range, where that is more
# How a box turns, and where its edge lies, go with its size. A rough measurement must still fit.
_SIDE_SHARE, _SIDE_M = 0.2, 0.015
_SHARPNESSES = np.geomspace(1e-3, 1e2, 101)


@dataclass(frozen=True)
class Envelope:
    """The boxes that were pushed, and the directions of twist that each class showed on them."""

    low_rad: np.ndarray  # (classes, 3), as twist_angles gives them
    high_rad: np.ndarray
    margins_rad: np.ndarray
    turn_arm_m: np.ndarray  # a scalar
    least_sides_m: np.ndarray  # (boxes, 3), as _sides_m gives them; none if no sample stated any
    most_sides_m: np.ndarray

    @classmethod
    def fit(cls, samples: Table, kinds: np.ndarray) -> Envelope:
        angles = twist_angles(stack(samples, VELOCITIES))
        shares = (1 - _INNER_SHARE) / 2, (1 + _INNER_SHARE) / 2
        ranges = [np.quantile(angles[kinds == kind], shares, axis=0) for kind in np.unique(kinds)]
        low, high = np.swapaxes(ranges, 0, 1)
        margins = np.maximum(_MARGINS_RAD, _MARGIN_SHARE * (high - low))
        sides_m = _sides_m(samples)
        boxes_m = np.unique(sides_m[~np.isnan(sides_m[:, 0])].round(3), axis=0)
        slack_m = np.maximum(_SIDE_SHARE * boxes_m, _SIDE_M)
        return cls(low, high, margins, np.array(TURN_ARM_M), boxes_m - slack_m, boxes_m + slack_m)

    def other_box(self, samples: Table) -> np.ndarray:
        """Mark the samples that state a box unlike all those that were pushed."""
        sides_m = _sides_m(samples)[:, None]
        least_m, most_m = self.least_sides_m.reshape(-1, 3), self.most_sides_m.reshape(-1, 3)
        return ((sides_m < least_m) | (sides_m > most_m)).any(axis=2).all(axis=1) & bool(
            len(most_m)
        )

    def familiarity(self, samples: Table) -> np.ndarray:
        """1 within some class's range, a half at its margin, and towards 0 beyond."""
        twists = stack(samples, VELOCITIES)
        angles = twist_angles(twists, float(self.turn_arm_m))[:, None]
        excess = np.maximum(self.low_rad - angles, angles - self.high_rad) / self.margins_rad
        nearest = np.nan_to_num(excess.max(axis=2).min(axis=1)).clip(0, 5)
        comparable = twists.any(axis=1) & ~self.other_box(samples)  # rest is no class's motion
        return np.where(comparable, 0.5**nearest**4, 0.0)


def _sides_m(samples: Table) -> np.ndarray:
    """Return (samples, 3): the shorter and the longer level side, and the height."""
    sides_m = stated_sides_m(samples)
    return np.column_stack([np.sort(sides_m[:, :2]), sides_m[:, 2]])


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
