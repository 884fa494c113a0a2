"""How much each effect varies with each context, and by chance, by maximising the evidence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from pushlab.learning.outcome.effects import (
    CONTEXTS,
    EFFECT_OF_COLUMN,
    EFFECTS,
    TRACKER_EFFECTS,
    Effects,
    chance_covariance,
    similarity,
)
from pushlab.learning.outcome.prior import tail_factor

_ITERATIONS = 8
_FIELD_GUESS, _CHANCE_GUESS = 0.03, 0.3
_GUESS_WEIGHT = 0.3  # in measurements: with few pushes the guesses stand


class Variances(NamedTuple):
    fields: np.ndarray  # (effects, CONTEXTS): the part that can be learnt
    chance: np.ndarray  # (effects,): the part that differs from push to push


def fit_variances(effects: Effects, errors: np.ndarray) -> tuple[Variances, np.ndarray]:
    """MacKay's fixed-point updates. Also returns each push's tail factor."""
    count = len(errors)
    kernels = similarity(effects.contexts, effects.contexts).reshape(CONTEXTS, -1)
    columns = effects.slopes.transpose(1, 0, 2)
    grams = [_gram(columns[:, :, each]) for each in EFFECTS[:-TRACKER_EFFECTS]]
    fields = np.full((len(grams), CONTEXTS), _FIELD_GUESS)
    chance, tails = np.full(len(EFFECTS), _CHANCE_GUESS), np.ones(count)
    each = np.arange(count)
    for _ in range(_ITERATIONS):
        noise = chance_covariance(effects.slopes, chance) * tails[:, None, None]
        mixed = (fields @ kernels).reshape(-1, count, count)
        covariance = sum(gram * kernel[:, None] for gram, kernel in zip(grams, mixed))
        covariance[:, each, :, each] += noise
        inverse = _inverse(covariance)
        dual = np.tensordot(inverse, errors.T).T
        loads = np.einsum("nic,ni->nc", effects.slopes, dual)
        explained = [kernels @ (loads[:, c] @ loads[:, c].T).ravel() for c in EFFECTS[: len(grams)]]
        expected = [kernels @ np.einsum("injm,injm->nm", gram, inverse).ravel() for gram in grams]
        fields = _updated(fields, np.array(explained), np.array(expected), _FIELD_GUESS)
        own = inverse[:, each, :, each]
        own_expected = np.einsum("nic,nic->nc", effects.slopes, own @ effects.slopes)
        sums = (np.bincount(EFFECT_OF_COLUMN, tails @ part) for part in (loads**2, own_expected))
        chance = _updated(chance, *sums, guess=_CHANCE_GUESS)
        surprise = np.einsum("nij,nij->n", noise, dual[:, :, None] * dual[:, None] - own)
        tails = tail_factor(tails * (3 + surprise))
    return Variances(np.pad(fields, ((0, TRACKER_EFFECTS), (0, 0))), chance), tails


def _gram(columns: np.ndarray) -> np.ndarray:
    return np.tensordot(columns, columns, (2, 2))


def _inverse(covariance: np.ndarray) -> np.ndarray:
    size = 3 * covariance.shape[1]
    factor, _ = lapack.dpotrf(covariance.reshape(size, size).T, overwrite_a=True)
    upper, _ = lapack.dpotri(factor, overwrite_c=True)
    return (upper.T + np.triu(upper, 1)).reshape(covariance.shape)


def _updated(
    old: np.ndarray, explained: np.ndarray, expected: np.ndarray, guess: float
) -> np.ndarray:
    return (old**2 * explained + _GUESS_WEIGHT * guess) / (old * expected + _GUESS_WEIGHT)
