"""How much each effect varies with each context, and as noise, by maximising the evidence.

The errors y of all the pushes have the covariance C = sum of v_k C_k, with one term for each
variance v_k. With dual = C^-1 y, the evidence is greatest where, for every k,

    dual^T C_k dual  =  trace(C^-1 C_k),
    (explained)         (expected)

so each variance is scaled by their ratio, over and over. This is the fixed-point update of MacKay,
"Bayesian interpolation" (1992). Fields that explain nothing fade away.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from pushlab.learning.outcome.contexts import CONTEXT_NAMES, CONTEXTS, Similarity
from pushlab.learning.outcome.effects import (
    COLUMNS_OF_EFFECT,
    EFFECT_OF_COLUMN,
    EFFECTS,
    LEARNABLE_EFFECTS,
    Linearization,
    motion_covariance,
)
from pushlab.learning.outcome.prior import tail_factor

_ITERATIONS = 8
# In typical deviations squared: an effect's fields together begin a little over its noise.
_FIELD_GUESSES, _NOISE_GUESS = np.full((LEARNABLE_EFFECTS, CONTEXTS), 0.06), 0.3
# No table is flat, so the limit radius, the first effect, varies with the place most of all.
_FIELD_GUESSES[0, CONTEXT_NAMES.index("place")] = 0.3
_GUESS_WEIGHT = 0.3  # in measurements: with few pushes the guesses stand


class Variances(NamedTuple):
    fields: np.ndarray  # (EFFECTS, CONTEXTS): the part that can be learnt
    noise: np.ndarray  # (EFFECTS,): the part that differs from push to push


def fit_variances(linearized: Linearization, errors_m: np.ndarray) -> tuple[Variances, np.ndarray]:
    """Fit the prior's (pushes, 3) errors. Also returns each push's prior.tail_factor."""
    jacobian, tail_factors = linearized.jacobian, np.ones(len(errors_m))
    similarities = Similarity(linearized.contexts)(linearized.contexts).reshape(CONTEXTS, -1)
    grams = {
        effect: _gram(jacobian.transpose(1, 0, 2)[:, :, columns])
        for effect, columns in enumerate(COLUMNS_OF_EFFECT[:LEARNABLE_EFFECTS])
        if jacobian[..., columns].any()
    }
    fields, noise = np.zeros((EFFECTS, CONTEXTS)), np.full(EFFECTS, _NOISE_GUESS)
    fields[:LEARNABLE_EFFECTS] = _FIELD_GUESSES
    for _ in range(_ITERATIONS):
        push_noise = motion_covariance(jacobian, noise) * tail_factors[:, None, None]
        precision = _inverse(_covariance(grams, fields @ similarities, push_noise))
        own_precision = np.einsum("injn->nij", precision)  # each push's (3, 3) block
        dual = np.tensordot(precision, errors_m.T).T
        dual_by_column = np.einsum("nic,ni->nc", jacobian, dual)

        for effect, gram in grams.items():
            own_dual = dual_by_column[:, COLUMNS_OF_EFFECT[effect]]
            explained = similarities @ (own_dual @ own_dual.T).ravel()
            expected = similarities @ np.einsum("injm,injm->nm", gram, precision).ravel()
            fields[effect] = _updated(fields[effect], explained, expected, _FIELD_GUESSES[effect])

        traces = (jacobian * (own_precision @ jacobian)).sum(axis=1)
        explained = np.bincount(EFFECT_OF_COLUMN, tail_factors @ dual_by_column**2)
        expected = np.bincount(EFFECT_OF_COLUMN, tail_factors @ traces)
        noise = _updated(noise, explained, expected, _NOISE_GUESS)

        # Given the errors, a push's noise has a squared Mahalanobis length of 3 plus this excess.
        dual_squared = dual[:, :, None] * dual[:, None]
        excess = np.einsum("nij,nij->n", push_noise, dual_squared - own_precision)
        tail_factors = tail_factor(tail_factors * (3 + excess))
    return Variances(fields, noise), tail_factors


def _gram(columns: np.ndarray) -> np.ndarray:
    """J(x) J(x')^T as (3, pushes, 3, pushes), from one effect's (3, pushes, columns)."""
    return np.tensordot(columns, columns, (2, 2))


def _covariance(
    grams: dict[int, np.ndarray], field_covariances: np.ndarray, push_noise: np.ndarray
) -> np.ndarray:
    """Return C as (3, pushes, 3, pushes). `field_covariances` is (EFFECTS, pushes x pushes)."""
    count, each = len(push_noise), np.arange(len(push_noise))
    covariance = np.zeros((3, count, 3, count))
    for effect, gram in grams.items():
        covariance += gram * field_covariances[effect].reshape(count, 1, count)
    covariance[:, each, :, each] += push_noise
    return covariance


def _inverse(covariance: np.ndarray) -> np.ndarray:
    """By Cholesky's method. It overwrites the covariance."""
    size = 3 * covariance.shape[1]
    factor, _ = lapack.dpotrf(covariance.reshape(size, size).T, overwrite_a=True)
    upper, _ = lapack.dpotri(factor, overwrite_c=True)
    return (upper.T + np.triu(upper, 1)).reshape(covariance.shape)


def _updated(
    old: np.ndarray, explained: np.ndarray, expected: np.ndarray, guess: np.ndarray | float
) -> np.ndarray:
    """old * explained / expected, drawn towards the guess where few measurements bear on it."""
    return (old**2 * explained + _GUESS_WEIGHT * guess) / (old * expected + _GUESS_WEIGHT)
