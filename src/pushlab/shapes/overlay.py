"""Laying one footprint on another, whatever their frames. Points are complex numbers, x + iy.

The centroids are brought together, and each turn that fits better than its neighbours is refined
by ICP. A centroid alone would not do: it moves with every side that a scan has only guessed at.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pushlab.shapes.footprint import Footprint
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.polygons import along_outline
from pushlab.shapes.shape import Shape

_PROBES = 128  # points along an outline
_TURNS = np.exp(1j * np.radians(np.arange(0, 360, 5)))
_REFINED, _ITERATIONS = 8, 8
_DAMPING = 0.5  # in probes; without it, noise would spin a round outline
_ROUGH_M = 0.001  # a probe that is further off counts for less, as on a side that was not seen
_AS_GOOD_SHARE, _AS_GOOD_M = 1.2, 1e-4  # a symmetric outline fits in several turns
_ALIKE_SHARE = 0.14  # of the radius of gyration: what is learnt of the one then serves the other
_ONE_OBJECT_M = 0.004  # about the tolerance of alignment.py
_SAME_PLACE_M = 0.002


class Overlay(NamedTuple):
    """A point p of the one footprint lies at turn * p + shift on the other."""

    turn: complex = 1 + 0j
    shift: complex = 0j
    misfit_m: float = 0.0  # the RMS distance between the outlines

    @property
    def is_one_object(self) -> bool:
        return self.misfit_m < _ONE_OBJECT_M

    def moved(self, upright: Shape) -> Mesh:
        """A shape that stands in the one's frame, in the other's."""
        cos, sin = self.turn.real, self.turn.imag
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        return upright.mesh.moved(turn, (self.shift.real, self.shift.imag, 0))


@lru_cache(maxsize=64)
def overlay(one: Footprint, other: Footprint) -> Overlay | None:
    """None if they are unlike. Of those that fit as well as each other, the least turned."""
    if np.array_equal(one.vertices, other.vertices):
        return Overlay()
    fits = [_refined(one, other, turn) for turn in _likely_turns(one, other)]
    least_m = min(fit.misfit_m for fit in fits)
    if least_m > _ALIKE_SHARE * other.gyration_m:
        return None
    good = (fit for fit in fits if fit.misfit_m <= _AS_GOOD_SHARE * least_m + _AS_GOOD_M)
    return max(good, key=lambda fit: fit.turn.real)


def share_a_frame(one: Footprint, other: Footprint) -> bool:
    """Whether they lie on each other as they are, as a scan does on a later state of itself."""
    laid, corners = overlay(one, other), one.vertices @ [1, 1j]
    return bool(laid and abs((laid.turn - 1) * corners + laid.shift).max() < _SAME_PLACE_M)


def _likely_turns(one: Footprint, other: Footprint) -> np.ndarray:
    """No turn at all is always among them."""
    placed = np.outer(_TURNS, _probes(one)[::2] - complex(*one.centroid)) + complex(*other.centroid)
    costs = (other.distance_m(_pairs(placed)) ** 2).mean(axis=1)
    dips = np.flatnonzero((costs <= np.roll(costs, 1)) & (costs <= np.roll(costs, -1)))
    return _TURNS[np.union1d(dips[np.argsort(costs[dips])[:_REFINED]], 0)]


def _refined(one: Footprint, other: Footprint, turn: complex) -> Overlay:
    pivot, place = complex(*one.centroid), complex(*other.centroid)
    arms = _probes(one) - pivot
    for _ in range(_ITERATIONS):
        shift, turn_rad = _icp_step(turn * arms, place, other)
        place, turn = place + shift, turn * np.exp(1j * turn_rad)
    there_m = other.distance_m(_pairs(turn * arms + place))
    back_m = one.distance_m(_pairs((_probes(other) - place) / turn + pivot))
    misfit_m = np.sqrt(np.mean(np.square([there_m, back_m])))
    return Overlay(complex(turn), complex(place - turn * pivot), float(misfit_m))


def _icp_step(arms: np.ndarray, place: complex, other: Footprint) -> tuple[complex, float]:
    """A damped point-to-line step for the points at place + arms: a shift, and a turn."""
    nearest = other.nearest(_pairs(place + arms))
    moments = (arms.conjugate() * (nearest.outward @ [1, 1j])).imag / other.gyration_m
    jacobian = np.column_stack([nearest.outward, moments])
    weighted = jacobian.T / np.hypot(1, nearest.distance_m / _ROUGH_M)
    hessian = weighted @ jacobian + _DAMPING * np.eye(3)
    x, y, swing_m = np.linalg.solve(hessian, -weighted @ nearest.distance_m)
    return complex(x, y), swing_m / other.gyration_m


def _probes(footprint: Footprint) -> np.ndarray:
    return along_outline(footprint.vertices @ [1, 1j], _PROBES)


def _pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)
