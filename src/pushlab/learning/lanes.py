"""Feeding the online kernels: many fits of one learner, side by side on the same rows."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Callable, Sequence

import numpy as np

EPOCHS = 100

# Rows are gathered a block ahead of the kernel, which would wait out each cache miss in turn.
_BLOCK_STEPS = 20_000
_REGISTER_LANES = 8
_AVERAGED_BLOCKS = 40  # an averaged fit is looked at after each
_UNSETTLED_SHARE = 0.25  # of those blocks are left out of the mean


def fit_together(
    steps: Callable[..., None],
    settings: Sequence[Sequence[float]],
    x: np.ndarray,
    kinds: np.ndarray,
    signs: np.ndarray,
    order: np.ndarray,
    averaged: bool = False,
) -> np.ndarray:
    """Fit every setting to every problem in one pass, in x's precision.

    `steps` is one of kernels.py, and a setting is its last arguments. Row i's target in problem p
    is signs[kinds[i], p], and 0 leaves it out. `order` lists the rows to visit.
    Returns (settings, features + 1, problems), with the bias last.

    The last weights are pulled about by the last few rows. `averaged` returns their mean over most
    of the pass instead, which settles far sooner (Polyak and Juditsky, 1992).
    """
    problems, width = signs.shape[1], x.shape[1] + 1
    rows = np.zeros((len(x), width + width % 2), x.dtype)
    rows[:, : width - 1], rows[:, width - 1] = x, 1
    lanes = np.ascontiguousarray(np.tile(signs, len(settings)), x.dtype)
    values = np.array(settings, x.dtype).T.repeat(problems, axis=1).copy()
    used = lanes.shape[1]
    if used > _REGISTER_LANES:  # those left over from whole registers would be stepped one by one
        lanes, values = (
            each.take(np.arange(used + -used % _REGISTER_LANES), 1, mode="clip")
            for each in (lanes, values)
        )
    weights, kinds = np.zeros((rows.shape[1], lanes.shape[1]), x.dtype), kinds.astype(np.uint32)
    block_steps = math.ceil(len(order) / _AVERAGED_BLOCKS) if averaged else _BLOCK_STEPS
    history = []
    for start in range(0, len(order), block_steps):
        block = order[start : start + block_steps]
        steps(rows.take(block, axis=0), kinds.take(block), lanes, weights, *values)
        history.append(weights.copy())
    if averaged:
        weights = np.mean(history[int(_UNSETTLED_SHARE * len(history)) :], axis=0)
    return (
        weights[:width, :used]
        .reshape(width, len(settings), problems)
        .transpose(1, 0, 2)
        .astype(float)
    )


@lru_cache(maxsize=2)  # a sweep asks for the same order again and again
def epochs_order(rows: int, epochs: int, seed: int | None) -> np.ndarray:
    """Each row once an epoch; shuffled, unless the seed is None."""
    order = np.tile(np.arange(rows, dtype=np.uint32), (epochs, 1))
    if seed is not None:
        np.random.default_rng(seed).permuted(order, axis=1, out=order)
    return order.ravel()
