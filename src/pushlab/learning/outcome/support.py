"""What the training pushes covered, and how far a new stroke lies outside it.

The correction and its intervals hold only where they were learnt. A stroke's *novelty* is 0 among
the training pushes and rises smoothly to 1 away from them in place, contact, length, speed or rig.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.contexts import CONTEXT_NAMES, Similarity, chunks
from pushlab.learning.outcome.effects import Linearization
from pushlab.learning.outcome.strokes import Strokes

_CONTEXTS = [CONTEXT_NAMES.index("place"), CONTEXT_NAMES.index("contact")]
_GAP_QUANTILE = 0.98  # of the gaps between neighbours; a lone stray must not set the reach
_LENGTH_QUANTILE = 0.98  # nor must one long push vouch for all long ones
_SHORTEST_M = 0.002  # lengths below this are alike, and so are speeds below the next
_SLOWEST_M_S = 0.002
_UNSTATED_SPEED_RATIO = 2  # pushes without a speed are taken to cover up to this times the usual


@dataclass(frozen=True)
class Support:
    points: np.ndarray  # (anchors, 2, CONTEXT_WIDTH): the training pushes' places and contacts
    reaches: np.ndarray  # (2,) how far from the nearest of them a push like them may lie
    longest_m: np.ndarray  # () of contact driven in
    speeds_m_s: np.ndarray  # (2,) the least and the greatest
    half_diagonals_m: np.ndarray  # (2,) likewise
    marker_radii_m: np.ndarray  # (2,)
    mixed: np.ndarray  # () 1 if other outlines than the model's own were learnt, else 0

    @classmethod
    def fit(
        cls, anchors: np.ndarray, strokes: Strokes, linearized: Linearization, constants: Constants
    ) -> Support:
        """`anchors` are the contexts at which the correction keeps its fields."""
        points = anchors[:, _CONTEXTS]
        nearest_first = np.sort(Similarity(points).squared_distances(points))
        gaps = np.sqrt(nearest_first[:, :, 1])  # the very nearest is the anchor itself
        speeds_m_s = strokes.speed_m_s[np.isfinite(strokes.speed_m_s)]
        if not len(speeds_m_s):
            speeds_m_s = np.array([0, _UNSTATED_SPEED_RATIO * constants.usual_speed_m_s])
        return cls(
            points=points,
            reaches=np.quantile(gaps, _GAP_QUANTILE, axis=1),
            longest_m=np.array(np.quantile(_lengths_m(strokes, linearized), _LENGTH_QUANTILE)),
            speeds_m_s=_range(speeds_m_s),
            half_diagonals_m=_range(abs(strokes.half_size)),
            marker_radii_m=_range(strokes.marker_radius_m),
            mixed=np.array(float(strokes.foreign.any())),
        )

    def novelty(
        self, strokes: Strokes, linearized: Linearization, constants: Constants
    ) -> np.ndarray:
        """Return (strokes,): 1 - exp(-|e|^2 / 2), for the excesses e over what was learnt."""
        speeds_m_s = np.maximum(strokes.speed_m_s, _SLOWEST_M_S)
        place, contact = self._nearest(linearized) - self.reaches[:, None]
        length = np.log(_lengths_m(strokes, linearized) / self.longest_m)
        speed = _outside(np.log(speeds_m_s), np.log(self.speeds_m_s.clip(_SLOWEST_M_S)))
        size = _outside(np.log(abs(strokes.half_size)), np.log(self.half_diagonals_m))
        radius_m = _outside(strokes.marker_radius_m, self.marker_radii_m)
        excesses = [
            place / constants.fade_place,
            contact / constants.fade_contact,
            length / constants.fade_length,
            speed / constants.fade_speed,
            size / constants.fade_size,
            radius_m / constants.fade_radius_m,
        ]
        # fmax takes a speed that is not stated for one of those learnt.
        novelty = 1 - np.exp(-0.5 * (np.fmax(excesses, 0) ** 2).sum(axis=0))
        return np.maximum(novelty, strokes.foreign * (1 - self.mixed))

    def _nearest(self, linearized: Linearization) -> np.ndarray:
        """Return (2, strokes) distances to the nearest training place and contact."""
        contexts = linearized.contexts[:, _CONTEXTS]
        squares = np.empty((len(_CONTEXTS), len(contexts)))
        for rows in chunks(len(contexts)):
            squares[:, rows] = self._similarity.squared_distances(contexts[rows]).min(axis=2)
        return np.sqrt(squares)

    @functools.cached_property
    def _similarity(self) -> Similarity:
        return Similarity(self.points, np.float32)


def _lengths_m(strokes: Strokes, linearized: Linearization) -> np.ndarray:
    """How far each stroke pushes. An overlap at its start adds nothing."""
    pushed_m = np.minimum(linearized.pushed_m, strokes.length_m)
    return np.maximum(pushed_m, _SHORTEST_M)


def _range(values: np.ndarray) -> np.ndarray:
    return np.array([values.min(), values.max()])


def _outside(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """How far each value lies beyond the limits; negative between them."""
    least, greatest = limits
    return np.maximum(least - values, values - greatest)
