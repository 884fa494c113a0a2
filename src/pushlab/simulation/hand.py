"""How the hand carries the marker: paths with one row of x, y, z for each physics step."""

from __future__ import annotations

import numpy as np

from pushlab.simulation.model import STEP_S
from pushlab.simulation.pushes import Stroke, unit

_RAMP_S = 0.1
_TREMOR_HZ = (0.7, 10.0)


def hold(position: np.ndarray, seconds: float) -> np.ndarray:
    return np.tile(position, (round(seconds / STEP_S), 1))


def reach(start: np.ndarray, end: np.ndarray, seconds: float) -> np.ndarray:
    """The minimum-jerk move that people make from rest to rest."""
    share = np.linspace(0, 1, round(seconds / STEP_S))[:, None]
    return start + (end - start) * share**3 * (10 - 15 * share + 6 * share**2)


def sweep(stroke: Stroke) -> np.ndarray:
    """A stroke at its steady speed, with a short ramp at each end."""
    length_m = float(np.linalg.norm(stroke.end - stroke.start))
    steady = np.ones(max(round(length_m / stroke.speed_m_s / STEP_S), 1))
    travelled = np.cumsum(np.convolve(steady, np.ones(round(_RAMP_S / STEP_S))))
    return stroke.start + np.outer(travelled / travelled[-1], stroke.end - stroke.start)


def way_back(stroke: Stroke, from_box: np.ndarray) -> np.ndarray:
    """The level direction in which to withdraw without touching the box again."""
    return unit((1.5 * unit(from_box) + unit(stroke.start - stroke.end)) * (1, 1, 0))


class Tremor:
    """A slow wander with a faster, smaller shake on it."""

    def __init__(self, rms_m: float, rng: np.random.Generator) -> None:
        self._rad_s = 2 * np.pi * np.geomspace(*_TREMOR_HZ, 8) * rng.uniform(0.9, 1.1, (3, 8))
        self._phase = rng.uniform(0, 2 * np.pi, (3, 8))
        weight = 1 / self._rad_s
        self._amplitude_m = rms_m * np.sqrt(2) * weight / np.linalg.norm(weight, axis=1)[:, None]

    def at(self, time_s: float) -> np.ndarray:
        return (self._amplitude_m * np.sin(self._rad_s * time_s + self._phase)).sum(axis=1)
