"""Sorted, unevenly stamped series: their noise, their holes, and straight lines through them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

MIN_WINDOW_S = 0.1
_SPEED_ERROR_SHARE = 0.05
_JUMP_M = 0.005
_SPIKE_M = 0.001


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Euclidean norms along the last axis, at half np.linalg.norm's cost on short arrays."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def off_chord_m(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Each point's distance from the segment between start and end."""
    chord = end - start
    shares = ((points - start) @ chord / max(chord @ chord, 1e-12)).clip(0, 1)
    return lengths(points - start - shares[:, None] * chord)


def quantile(values: np.ndarray, share: float = 0.5) -> float:
    """The nearest-rank quantile, or 0 of nothing. np.quantile costs twenty times as much."""
    return float(np.sort(values)[int(share * len(values))]) if len(values) else 0.0


def runs(mask: np.ndarray) -> list[list[int]]:
    """[start, stop) of each stretch of True."""
    padded = np.concatenate([[False], mask, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2).tolist()


def between(rows: np.ndarray, from_s: float, to_s: float) -> np.ndarray:
    """The rows stamped in [from_s, to_s)."""
    stamps = rows[:, 0]
    return rows[stamps.searchsorted(from_s) : stamps.searchsorted(to_s)]


def interpolate(at_s: np.ndarray, stamps: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.array([np.interp(at_s, stamps, column) for column in values.T]).T


def noise_of(stamps: np.ndarray, values: np.ndarray) -> float:
    """RMS length of a row's error, from how far rows lie off the line between their neighbours."""
    # The 65th percentile is near the RMS for noise in any number of dimensions, and ignores spikes.
    return quantile(lengths(_off_line(stamps, values)), 0.65) / 1.5**0.5


def spikes(stamps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Lone wrong rows. Unlike a corner, one puts both neighbours off their lines by half as far."""
    off_line, lone = _off_line(stamps, values), np.zeros(len(values), bool)
    own = off_line[1:-1]
    unlike_m = np.maximum(lengths(off_line[:-2] + own / 2), lengths(off_line[2:] + own / 2))
    own_m = lengths(own)
    lone[2:-2] = (unlike_m < 0.35 * own_m) & (own_m > _SPIKE_M + 5 * quantile(own_m))
    return lone


def _off_line(stamps: np.ndarray, values: np.ndarray) -> np.ndarray:
    share = ((stamps[1:-1] - stamps[:-2]) / (stamps[2:] - stamps[:-2]))[:, None]
    return values[1:-1] - values[:-2] - share * (values[2:] - values[:-2])


def suited_window_s(period_s: float, noise_m: float, speed_m_s: float, longest_s: float) -> float:
    """The shortest odd number of frames whose fitted speed is good to a small share of itself."""
    frames = (12 * (noise_m / period_s / (_SPEED_ERROR_SHARE * speed_m_s)) ** 2) ** (1 / 3)
    frames = min(max(frames, MIN_WINDOW_S / period_s), longest_s / period_s)
    return max(2 * int(frames / 2 + 0.25) + 1, 3) * period_s


def hole_s(period_s: float, max_gap_s: float) -> float:
    """The longest silence that is not yet a hole."""
    return max(max_gap_s, 3.5 * period_s)


def jumps(steps_in_frames: np.ndarray, values: np.ndarray, noise_m: float) -> np.ndarray:
    """Steps far longer than those around them: a tracker slipped, or the scene was cut."""
    steps_m = lengths(values[1:] - values[:-1])
    least_m = _JUMP_M + 3 * noise_m
    jumped = steps_m > least_m
    suspects = np.flatnonzero(jumped)
    if len(suspects):
        around = np.abs(suspects[:, None] + (-2, -1, 1, 2))
        around = np.where(around < len(steps_m), around, 2 * len(steps_m) - 2 - around)
        usual_m = np.sort(steps_m.take(around, mode="clip"))[:, 2]
        motion_m = np.sqrt(np.maximum(usual_m**2 - 4 * noise_m**2, 0))
        expected_m = motion_m * np.maximum(steps_in_frames[suspects], 1)
        jumped[suspects] = steps_m[suspects] > least_m + 2.5 * expected_m
    return jumped


class Lines(NamedTuple):
    value: np.ndarray
    slope: np.ndarray  # 0 where the window has one row
    rows: np.ndarray  # how many each window has
    spread_s: np.ndarray  # the slope's error is the rows' noise over this


class LineFitter:
    """Least-squares lines through any windows of one series, each in constant time."""

    def __init__(self, stamps: np.ndarray, values: np.ndarray) -> None:
        self._stamps, self._width = stamps, values.shape[1]
        t = stamps[:, None]
        self._sums = np.zeros((len(stamps) + 1, 2 + 2 * self._width))
        np.concatenate([t, t * t, values, t * values], 1).cumsum(0, out=self._sums[1:])

    def around(self, at_s: np.ndarray, window_s: float, from_s: Any, to_s: Any) -> Lines:
        """Centre a window on each instant, sliding it inwards to stay within [from_s, to_s]."""
        begin_s = np.maximum(np.minimum(at_s - window_s / 2, to_s - 0.999 * window_s), from_s)
        start = self._stamps.searchsorted(begin_s)
        stop = self._stamps.searchsorted(np.minimum(begin_s + 0.999 * window_s, to_s) + 1e-9)
        return self.through(at_s, start, stop)

    def through(self, at_s: np.ndarray, start: np.ndarray, stop: np.ndarray) -> Lines:
        """Fit rows [start, stop) and evaluate at at_s. An empty window takes the nearest row."""
        start = np.minimum(start, len(self._stamps) - 1)
        rows = np.maximum(stop - start, 1)
        means = (self._sums[start + rows] - self._sums[start]) / rows[:, None]
        t, value = means[:, :1], means[:, 2 : 2 + self._width]
        variance = np.where(rows[:, None] > 1, np.maximum(means[:, 1:2] - t * t, 1e-12), np.inf)
        slope = (means[:, 2 + self._width :] - t * value) / variance
        spread_s = np.where(rows > 1, np.sqrt(variance[:, 0] * rows), 0.0)
        return Lines(value + slope * (at_s[:, None] - t), slope, rows, spread_s)


def knee(stamps: np.ndarray, values: np.ndarray) -> int:
    """The last row at rest, in the best fit of "at rest, then steadily moving"."""
    if len(stamps) < 3:
        return 0
    ramps = np.maximum(stamps - stamps[:-1, None], 0)
    ramps -= ramps.sum(1, keepdims=True) / len(stamps)
    return int((lengths(ramps @ (values - values[0])) / lengths(ramps)).argmax())
