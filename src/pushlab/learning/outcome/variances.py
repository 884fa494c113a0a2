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
    Similarity,
    chance_covariance,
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
    slopes, tails = effects.slopes, np.ones(len(errors))
    kernels = Similarity(effects.contexts)(effects.contexts).reshape(CONTEXTS, -1)
    learnable = [e for e, each in enumerate(EFFECTS[:-TRACKER_EFFECTS]) if slopes[..., each].any()]
    grams = {e: _gram(slopes.transpose(1, 0, 2)[:, :, EFFECTS[e]]) for e in learnable}
    fields, chance = np.zeros((len(EFFECTS), CONTEXTS)), np.full(len(EFFECTS), _CHANCE_GUESS)
    fields[:-TRACKER_EFFECTS] = _FIELD_GUESS
    for _ in range(_ITERATIONS):
        noise = chance_covariance(slopes, chance) * tails[:, None, None]
        inverse = _inverse(_covariance(grams, fields @ kernels, noise))
        dual, own = np.tensordot(inverse, errors.T).T, np.einsum("injn->nij", inverse)
        loads = np.einsum("nic,ni->nc", slopes, dual)
        for e, gram in grams.items():
            explained = kernels @ (loads[:, EFFECTS[e]] @ loads[:, EFFECTS[e]].T).ravel()
            expected = kernels @ np.einsum("injm,injm->nm", gram, inverse).ravel()
            fields[e] = _updated(fields[e], explained, expected, _FIELD_GUESS)
        explained = np.bincount(EFFECT_OF_COLUMN, tails @ loads**2)
        expected = np.bincount(EFFECT_OF_COLUMN, tails @ (slopes * (own @ slopes)).sum(axis=1))
        chance = _updated(chance, explained, expected, _CHANCE_GUESS)
        surprise = np.einsum("nij,nij->n", noise, dual[:, :, None] * dual[:, None] - own)
        tails = tail_factor(tails * (3 + surprise))
    return Variances(fields, chance), tails


def _covariance(grams: dict[int, np.ndarray], mixed: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return (3, pushes, 3, pushes), given each effect's flattened kernel."""
    count, each = len(noise), np.arange(len(noise))
    covariance = np.zeros((3, count, 3, count))
    for effect, gram in grams.items():
        covariance += gram * mixed[effect].reshape(count, 1, count)
    covariance[:, each, :, each] += noise
    return covariance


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
