"""The two online learners, each stepping many fits at once.

One fit is a chain in which each step waits for the last, so it cannot use SIMD. Fits that see the
same rows in the same order can: each takes a *lane*, the last axis of every array below, and the
compiler vectorises the loops over lanes. A single fit is the same code with one lane.

    x       (rows, features), with the constant feature
    kinds   (rows,) which row of `signs` applies
    signs   (kinds, lanes) the target, +1 or -1; 0 where a lane leaves the row out
    order   (steps,) the rows to visit
    w       (features, lanes), updated in place
"""

from __future__ import annotations

import numpy as np

from pushlab.jit import kernel


@kernel
def perceptron_steps(
    x: np.ndarray,
    kinds: np.ndarray,
    signs: np.ndarray,
    order: np.ndarray,
    w: np.ndarray,
    margin: np.ndarray,
) -> None:
    """If y w.x <= margin, add (margin - y w.x) / (x.x + 1) y x."""
    features, lanes = w.shape
    zero, one = x.dtype.type(0), x.dtype.type(1)
    step = np.zeros(lanes, x.dtype)
    for row in order:
        kind, norm = kinds[row], one
        for feature in range(features):
            norm += x[row, feature] * x[row, feature]
        _dot(x, row, w, step)
        for lane in range(lanes):
            y = signs[kind, lane]
            step[lane] = y * max(margin[lane] - y * step[lane], zero) / norm
        for feature in range(features):
            value = x[row, feature]
            for lane in range(lanes):
                w[feature, lane] += step[lane] * value


@kernel
def svm_steps(
    x: np.ndarray,
    kinds: np.ndarray,
    signs: np.ndarray,
    order: np.ndarray,
    w: np.ndarray,
    cost: np.ndarray,
    rate: np.ndarray,
) -> None:
    """With r = rate / (1 + rate t / cost): w becomes (1 - r) w, plus r cost y x if y w.x <= 1."""
    features, lanes = w.shape
    zero, one = x.dtype.type(0), x.dtype.type(1)
    step, keep = np.zeros(lanes, x.dtype), np.zeros(lanes, x.dtype)
    t, decay = np.zeros(lanes, x.dtype), rate / cost
    for row in order:
        kind = kinds[row]
        _dot(x, row, w, step)
        for lane in range(lanes):
            y = signs[kind, lane]
            r = abs(y) * rate[lane] / (one + decay[lane] * t[lane])
            push = r * cost[lane] * y
            step[lane] = push if y * step[lane] <= one else zero
            keep[lane] = one - r
            t[lane] += abs(y)
        for feature in range(features):
            value = x[row, feature]
            for lane in range(lanes):
                w[feature, lane] = keep[lane] * w[feature, lane] + step[lane] * value


@kernel
def _dot(x: np.ndarray, row: int, w: np.ndarray, out: np.ndarray) -> None:
    features, lanes = w.shape
    value = x[row, 0]
    for lane in range(lanes):
        out[lane] = w[0, lane] * value
    for feature in range(1, features):
        value = x[row, feature]
        for lane in range(lanes):
            out[lane] += w[feature, lane] * value
