"""Targets that take a lagging marker along a way, on time.

An arm trails its target and cuts corners, and a camera reports it late. Nobody is asked by how
much: a bank of step responses is run on the targets, and the one that best explains the marker is
used. None of them overshoots, and the marker's noise hardly reaches the target. The target's next
moves are then chosen by dynamic matrix control (Cutler and Ramaker, 1980), within the speed cap.
"""

from __future__ import annotations

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import kernel
from pushlab.steering.clearance import length
from pushlab.steering.way import Way

_LAGS_S = (0.0, *np.geomspace(0.01, 0.5, 32))
_DELAYS_S = (0.0, 0.033, 0.067, 0.1, 0.15, 0.2)
_MEMORY_S = 3.0  # by when the slowest response has settled
_FORGETTING_S = 4.0
_LAG_PENALTY_M_S = 0.002  # of equally good responses the quickest is taken, as it leads least
_SMOOTHING_S = 0.1  # of the marker's error
_OFFSET_M = 0.005  # so much of that error is taken to last, as a calibration's does
_LEASH_M = 0.015  # the target leads a marker that is held back by little more than this
_HORIZON_LAGS, _MOST_STEPS = 2.5, 30
_JERK_SHARE = 0.01  # what a change of the target's velocity costs, beside a miss of the same size
_ITERATIONS = 60
_CAP_SHARE = 1 - 1e-9  # rounding must not take a move over the cap
_BRAKING_M_S2 = 2.0  # gentler than a table's friction, so that the object never coasts
_BRAKING_SHARE = 0.6  # of what the speed cap lets a lagging marker do


class Response(NamedTuple):
    lag_s: float
    order: int  # 1, or 2 for one that is critically damped
    delay_s: float

    def rise(self, times_s: np.ndarray) -> np.ndarray:
        """The share of a step that it has made by each time, without the delay."""
        phases = self.order * times_s.clip(0) / max(self.lag_s, 1e-9)
        return 1 - np.exp(-phases) * (1 + (self.order - 1) * phases)


_BANK = [Response(*each) for each in itertools.product(_LAGS_S, (1, 2), _DELAYS_S)]
_PENALTIES_M2 = np.array([(_LAG_PENALTY_M_S * (each.lag_s + each.delay_s)) ** 2 for each in _BANK])


class Servo:
    def __init__(self, speed_m_s: float, period_s: float) -> None:
        self.speed_m_s, self.period_s, self._unmade = speed_m_s, period_s, _unmade(period_s)
        self._mean, self._variance_m2 = np.zeros(len(_BANK), complex), np.zeros(len(_BANK))
        self.response = _BANK[0]
        self.restart(0j)

    def restart(self, tip: complex) -> None:
        """Take the marker to be at rest."""
        self.target = self.place = tip  # the second is where the marker is by now
        self._moves = np.zeros(self._unmade.shape[1], complex)  # of the target, the latest first
        self._tip, self._velocity, self._error = tip, 0j, 0j  # as seen
        self._mean[:] = 0

    def observe(self, tip: complex) -> None:
        trailing = (self._unmade @ self._moves.view(float).reshape(-1, 2)).view(complex).ravel()
        errors = tip - (self.target - trailing)
        share = self.period_s / (self.period_s + _FORGETTING_S)
        self._mean += share * (errors - self._mean)
        self._variance_m2 += share * (abs(errors - self._mean) ** 2 - self._variance_m2)
        best = (self._variance_m2 + share * _PENALTIES_M2).argmin()
        if _BANK[best] != self.response:
            self.response, self._error = _BANK[best], errors[best]
        fresh = -math.expm1(-self.period_s / _SMOOTHING_S)
        self._error += fresh * (errors[best] - self._error)
        self._velocity += fresh * ((tip - self._tip) / self.period_s - self._velocity)
        self._tip = tip
        self.place = self.target - _tables(self.response, self.period_s).unmade[0] @ self._moves
        self.place += self._error

    @property
    def unseen_s(self) -> float:
        """How long to wait until what the marker does now is seen, less half a step."""
        return self.response.delay_s - self.period_s / 2

    def way(self, corners: np.ndarray, last_speed_m_s: float = math.inf) -> Way:
        """Timed so that this marker can keep to it."""
        speeds_m_s = np.full(len(corners) - 1, self.speed_m_s)
        speeds_m_s[-1] = min(self.speed_m_s, last_speed_m_s)
        possible_m_s2 = _BRAKING_SHARE * self.speed_m_s / max(self.response.lag_s, 1e-9)
        return Way(corners, speeds_m_s, min(_BRAKING_M_S2, possible_m_s2), self.period_s)

    def move_along(self, way: Way) -> complex:
        """The target's next move."""
        unmade, effects, hessian, rate = _tables(self.response, self.period_s)
        places, most_m = way.coming(len(effects)), _CAP_SHARE * self.speed_m_s * self.period_s
        passing = self._error - _limited(self._error, _OFFSET_M)
        coasting = self.target - unmade[1:] @ self._moves + self._error - passing * effects[:, 0]
        descent = effects.T @ (places - coasting)
        descent[0] += _JERK_SHARE * effects[0, 0] * self._moves[0] * (1 - effects[0, 0])
        wanted = self.target + _first_move(hessian, descent, rate, most_m)
        trailing_m = abs(self._velocity) * (self.response.lag_s + self.response.delay_s)
        leashed = self._tip + _limited(wanted - self._tip, _LEASH_M + most_m + trailing_m)
        return _limited(leashed - self.target, most_m)

    def send(self, target: complex) -> None:
        self._moves[1:] = self._moves[:-1].copy()
        self._moves[0], self.target = target - self.target, target


class _Tables(NamedTuple):
    unmade: np.ndarray  # (1 + horizon, memory) of each past move, now and after each coming step
    effects: np.ndarray  # (horizon, horizon) of each coming move on each coming place
    hessian: np.ndarray
    rate: float  # the longest safe step down the gradient


def _limited(vector: complex, most: float) -> complex:
    return vector * most / max(abs(vector), most)


def _ages_s(period_s: float) -> np.ndarray:
    return period_s * np.arange(1, 2 + _MEMORY_S / period_s)


@functools.lru_cache(maxsize=4)
def _unmade(period_s: float) -> np.ndarray:
    """Return (bank, memory): the share of each past move that is not yet seen made."""
    return np.array([1 - each.rise(_ages_s(period_s) - each.delay_s) for each in _BANK])


@functools.lru_cache(maxsize=len(_BANK))
def _tables(response: Response, period_s: float) -> _Tables:
    horizon = min(1 + math.ceil(_HORIZON_LAGS * response.lag_s / period_s), _MOST_STEPS)
    steps_s = period_s * np.arange(horizon + 1)
    effects = response.rise(steps_s[1:, None] - steps_s[:-1])
    changes = np.eye(horizon) - np.eye(horizon, k=-1)
    jerk = _JERK_SHARE * effects[0, 0] * (1 - effects[0, 0])
    hessian = effects.T @ effects + jerk * changes.T @ changes
    unmade = 1 - response.rise(steps_s[:, None] + _ages_s(period_s))
    return _Tables(unmade, effects, hessian, 1 / float(np.linalg.eigvalsh(hessian)[-1]))


@kernel
def _first_move(hessian: np.ndarray, descent: np.ndarray, rate: float, most_m: float) -> complex:
    """Minimise m'Hm / 2 - d'm over moves m of at most `most_m`, by Nesterov's projected descent."""
    count = len(descent)
    moves, before, ahead = np.zeros((3, count), np.complex128)
    for iteration in range(_ITERATIONS * (1 + count // 4)):
        for i in range(count):
            ahead[i] = moves[i] + (moves[i] - before[i]) * (iteration / (iteration + 3))
            before[i] = moves[i]
        for i in range(count):
            move = ahead[i] + rate * descent[i]
            for j in range(count):
                move -= rate * hessian[i, j] * ahead[j]
            moves[i] = move * (most_m / max(length(move), most_m))
    return moves[0]
