"""The prior for pushes high enough to make the box lean, so that it rocks back or falls.

A box of half-depth a, on a table of friction mu, tips when it is pushed above a / mu. Well below
that the planar prior holds. The other strokes go to rigid_body, whose material is fitted here.
"""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from pushlab.learning.outcome import rigid_body
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.impulses import Material
from pushlab.learning.outcome.prior import yaw_as_length
from pushlab.learning.outcome.rigid_body import Leaning
from pushlab.learning.outcome.strokes import Strokes
from pushlab.process import core_count

# Before any data the material is log-normal. The search is in sigmas: log(value / guess) / spread.
_GUESS = Material(
    table_friction=0.4,
    marker_friction=0.3,
    mass_height_share=0.5,
    table_creep_m_s=0.002,
    marker_creep_m_s=0.015,
)
_LOG_SPREADS = Material(
    table_friction=0.6,
    marker_friction=0.6,
    mass_height_share=0.12,
    table_creep_m_s=1.0,
    marker_creep_m_s=1.0,
)
_FIRST_STEPS_SIGMAS = Material(
    table_friction=0.2,  # half a step of the scan that has placed it
    marker_friction=-0.5,
    mass_height_share=-0.5,
    table_creep_m_s=-0.8,
    marker_creep_m_s=0.8,
)
_SCANNED_SIGMAS = np.arange(-2, 2, 0.4)  # table frictions from 0.12 to 1.04
_MAX_SIGMAS = 4.0  # keeps the centre of mass inside the box

_TELLING_SHARE = 0.8  # of the half-depth: a lower push shows nothing of tipping, on a usual table
_MAX_PUSHES, _MAX_EVALUATIONS = 300, 80  # bound the time: each evaluation simulates every push
_PUSHES_A_THREAD = 80
_USUAL_ERROR = 0.04  # in half-diagonals of the box; a push with more counts as an outlier
_MISSED_FALL_ERROR = 1.0  # likewise: to miss a fall is as bad as to be far out


@dataclass(frozen=True)
class Tipping:
    material: Material
    constants: Constants

    @classmethod
    def fit(
        cls, strokes: Strokes, motions: np.ndarray, toppled: np.ndarray, constants: Constants
    ) -> Tipping:
        """The most probable material, given (pushes, 3) motions and which of the boxes toppled.

        The search is Nelder-Mead, without derivatives, since a box either falls or does not.
        """
        high = np.flatnonzero(strokes.tip_height_m > _TELLING_SHARE * strokes.half_depth_m)[
            :_MAX_PUSHES
        ]
        if not len(high):
            return cls(_GUESS, constants)
        from scipy.optimize import minimize  # slow to load, and a flat box never needs it

        shares = np.array_split(high, math.ceil(len(high) / _PUSHES_A_THREAD))
        parts = [(strokes.take(rows), motions[rows], toppled[rows]) for rows in shares]

        def cost(sigmas: np.ndarray) -> float:
            """The negative log posterior."""
            tipping = cls(_material(sigmas), constants)
            misfits = pool.map(lambda part: tipping._misfit(*part), parts)
            return sum(misfits) + float(sigmas @ sigmas) / 2

        # The cost is flat wherever no push tips the box, so the table's friction is scanned first.
        table_friction_axis = np.array(Material._fields) == "table_friction"
        with ThreadPoolExecutor(core_count()) as pool:
            start = min(np.outer(_SCANNED_SIGMAS, table_friction_axis), key=cost)
            simplex = np.vstack([start, start + np.diag(_FIRST_STEPS_SIGMAS)])
            options = {"initial_simplex": simplex, "maxfev": _MAX_EVALUATIONS}
            best = minimize(cost, start, method="Nelder-Mead", options=options).x
        return cls(_material(best), constants)

    def applies(self, strokes: Strokes) -> np.ndarray:
        """Whether each stroke is too high for the planar prior."""
        return strokes.tip_height_m > self.steady_height_m(strokes)

    def simulate(self, strokes: Strokes) -> Leaning:
        constants = self.constants
        speed_m_s = np.nan_to_num(strokes.speed_m_s, nan=constants.usual_speed_m_s)
        strokes = strokes._replace(
            speed_m_s=speed_m_s.clip(constants.min_speed_m_s, constants.max_speed_m_s),
            marker_radius_m=np.maximum(strokes.marker_radius_m, constants.min_radius_m),
        )
        return rigid_body.simulate(strokes, self.material, constants)

    def steady_height_m(self, strokes: Strokes) -> np.ndarray:
        """Below this height the planar prior holds."""
        return self.constants.steady_share * strokes.half_depth_m / self.material.table_friction

    def sliding_height_m(self, strokes: Strokes) -> np.ndarray:
        """Each stroke's height, lowered to a steady one as far as the marker clears the table."""
        lowest_m = np.maximum(self.steady_height_m(strokes), strokes.marker_radius_m)
        return np.minimum(strokes.tip_height_m, lowest_m)

    def _misfit(self, strokes: Strokes, motions: np.ndarray, toppled: np.ndarray) -> float:
        """The Cauchy loss of some pushes. Of a box that toppled, only the fall itself counts."""
        simulated = self.simulate(strokes)
        errors_m = (simulated.motions - motions) * yaw_as_length(strokes, self.constants)
        errors = np.linalg.norm(errors_m, axis=1) / abs(strokes.half_size)
        missed = simulated.lean[toppled] < self.constants.falling_lean
        errors[toppled] = _MISSED_FALL_ERROR * missed
        return float(np.log1p((errors / _USUAL_ERROR) ** 2).sum())


def _material(sigmas: np.ndarray) -> Material:
    ratios = np.exp(np.multiply(_LOG_SPREADS, sigmas.clip(-_MAX_SIGMAS, _MAX_SIGMAS)))
    return Material(*np.multiply(_GUESS, ratios).tolist())
