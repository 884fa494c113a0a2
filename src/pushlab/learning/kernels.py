"""The two online learners, each stepping many fits at once.

One fit is a chain in which each step waits for the last, so it cannot use SIMD. Fits that see the
same rows in the same order can: each takes a *lane*, the last axis of every array below, and the
compiler vectorises the loops over lanes. A single fit is the same code with one lane.

    x       (rows, features), in the order to visit them, with the constant feature;
            a column of zeros makes the number of features even
    kinds   (rows,) which row of `signs` applies
    signs   (kinds, lanes) the target, +1 or -1; 0 where a lane leaves the row out
    w       (features, lanes), updated in place

A fit may be fed in several calls. The other arguments have one value a lane.
"""

from __future__ import annotations

import numba
import numpy as np

from pushlab.jit import kernel

# A call for each row would cost as much as the row.
_inlined = numba.njit(inline="always")


@kernel
def perceptron_steps(
    x: np.ndarray, kinds: np.ndarray, signs: np.ndarray, w: np.ndarray, margin: np.ndarray
) -> None:
    """If y w.x <= margin, add (margin - y w.x) / (x.x + 1) y x."""
    zero, one = x.dtype.type(0), x.dtype.type(1)
    change, dot = _start(x, w)
    for row in range(len(x)):
        kind, norm = kinds[row], one
        for feature in range(x.shape[1]):
            norm += x[row, feature] * x[row, feature]
        for lane in range(len(dot)):
            y = signs[kind, lane]
            change[2 * lane + 1] = y * max(margin[lane] - y * dot[lane], zero) / norm
            dot[lane] = zero
        _advance(x, row, min(row + 1, len(x) - 1), w, change, dot)


@kernel
def svm_steps(
    x: np.ndarray,
    kinds: np.ndarray,
    signs: np.ndarray,
    w: np.ndarray,
    cost: np.ndarray,
    rate: np.ndarray,
    horizon: np.ndarray,
    t: np.ndarray,
) -> None:
    """With r = rate / (1 + rate t / horizon): w becomes (1 - r) w, plus r cost y x if y w.x <= 1.

    The original report's horizon is the cost.
    """
    zero, one = x.dtype.type(0), x.dtype.type(1)
    change, dot = _start(x, w)
    for row in range(len(x)):
        kind = kinds[row]
        for lane in range(len(dot)):
            y = signs[kind, lane]
            r = abs(y) * rate[lane] * horizon[lane] / (horizon[lane] + rate[lane] * t[lane])
            gain = r * cost[lane] * y
            change[2 * lane + 1] = gain if y * dot[lane] <= one else zero
            change[2 * lane] = one - r
            t[lane] += abs(y)
            dot[lane] = zero
        _advance(x, row, min(row + 1, len(x) - 1), w, change, dot)


@_inlined
def _start(x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a `change` that changes nothing, and w.x of the first row."""
    lanes = w.shape[1]
    change, dot = np.zeros(2 * lanes, x.dtype), np.zeros(lanes, x.dtype)
    change[::2] = 1
    _advance(x, 0, 0, w, change, dot)
    return change, dot


@_inlined
def _advance(
    x: np.ndarray,
    row: int,
    following: int,
    w: np.ndarray,
    change: np.ndarray,
    dot: np.ndarray,
) -> None:
    """Make w `keep w + step x`, and add the following row's w.x to `dot`.

    One pass does both, two features at a time, as short loops cost more than their arithmetic.
    `change` holds each lane's keep and step in turn: with one more array to check for overlap,
    older compilers give up vectorising.
    """
    for pair in range(len(w) // 2):
        i, j = 2 * pair, 2 * pair + 1
        x_i, x_j, next_i, next_j = x[row, i], x[row, j], x[following, i], x[following, j]
        for lane in range(len(dot)):
            keep, step = change[2 * lane], change[2 * lane + 1]
            w_i, w_j = keep * w[i, lane] + step * x_i, keep * w[j, lane] + step * x_j
            w[i, lane], w[j, lane] = w_i, w_j
            dot[lane] += w_i * next_i + w_j * next_j
