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

from pushlab.learning.outcome.contexts import CONTEXTS, Similarity
from pushlab.learning.outcome.covariances import add_fields, by_column, field_traces
from pushlab.learning.outcome.effects import (
    COLUMNS_OF_EFFECT,
    EFFECT_OF_COLUMN,
    EFFECT_OF_LEARNABLE_COLUMN,
    EFFECTS,
    LEARNABLE_EFFECTS,
    Linearization,
    motion_covariance,
)
from pushlab.learning.outcome.maps import MAP_GUESSES, MAPS
from pushlab.learning.outcome.prior import tail_factor

_ITERATIONS = 8
# In typical deviations squared: an effect's fields together begin a little over its noise.
_FIELD_GUESS, _NOISE_GUESS = 0.06, 0.3
_GUESS_WEIGHT = 0.3  # in measurements: with few pushes the guesses stand


class Variances(NamedTuple):
    fields: np.ndarray  # (EFFECTS, CONTEXTS): the part that can be learnt
    noise: np.ndarray  # (EFFECTS,): the part that differs from push to push
    maps: np.ndarray  # (MAPS,): of their coefficients


def fit_variances(
    linearized: Linearization, map_jacobians: np.ndarray, errors_m: np.ndarray
) -> tuple[Variances, np.ndarray]:
    """Fit the prior's (pushes, 3) errors. Also returns each push's prior.tail_factor."""
    count, each = len(errors_m), np.arange(len(errors_m))
    jacobian, tail_factors = linearized.jacobian, np.ones(count)
    similarities = Similarity(linearized.contexts)(linearized.contexts).reshape(CONTEXTS, -1)
    columns = by_column(jacobian)
    fields, noise = np.zeros((EFFECTS, CONTEXTS)), np.full(EFFECTS, _NOISE_GUESS)
    fields[:LEARNABLE_EFFECTS] = _FIELD_GUESS
    map_grams, maps = _grams(map_jacobians), MAP_GUESSES
    for _ in range(_ITERATIONS):
        push_noise = motion_covariance(jacobian, noise) * tail_factors[:, None, None]
        covariance = np.tensordot(maps, map_grams, 1)
        by_effect = (fields[:LEARNABLE_EFFECTS] @ similarities).reshape(-1, count, count)
        add_fields(covariance, by_effect, columns, columns, EFFECT_OF_LEARNABLE_COLUMN)
        covariance[:, each, :, each] += push_noise
        precision = _inverse(covariance)
        own_precision = np.einsum("injn->nij", precision)  # each push's (3, 3) block
        dual = np.tensordot(precision, errors_m.T).T
        dual_by_column = np.einsum("nic,ni->nc", jacobian, dual)

        duals = [dual_by_column[:, own] for own in COLUMNS_OF_EFFECT[:LEARNABLE_EFFECTS]]
        explained = np.array([similarities @ (own @ own.T).ravel() for own in duals])
        traces = field_traces(precision, columns, EFFECT_OF_LEARNABLE_COLUMN)
        expected = traces.reshape(LEARNABLE_EFFECTS, -1) @ similarities.T
        fields[:LEARNABLE_EFFECTS] = _updated(
            fields[:LEARNABLE_EFFECTS], explained, expected, _FIELD_GUESS
        )

        explained = (np.einsum("mnik,ni->mk", map_jacobians, dual) ** 2).sum(axis=1)
        maps = _updated(maps, explained, np.tensordot(map_grams, precision, 4), MAP_GUESSES)

        traces = (jacobian * (own_precision @ jacobian)).sum(axis=1)
        explained = np.bincount(EFFECT_OF_COLUMN, tail_factors @ dual_by_column**2)
        expected = np.bincount(EFFECT_OF_COLUMN, tail_factors @ traces)
        noise = _updated(noise, explained, expected, _NOISE_GUESS)

        # Given the errors, a push's noise has a squared Mahalanobis length of 3 plus this excess.
        dual_squared = dual[:, :, None] * dual[:, None]
        excess = np.einsum("nij,nij->n", push_noise, dual_squared - own_precision)
        tail_factors = tail_factor(tail_factors * (3 + excess))
    return Variances(fields, noise, maps), tail_factors


def _grams(map_jacobians: np.ndarray) -> np.ndarray:
    """M(x) M(x')^T as (MAPS, 3, pushes, 3, pushes)."""
    count = map_jacobians.shape[1]
    rows = map_jacobians.transpose(0, 2, 1, 3).reshape(MAPS, 3 * count, -1)
    return (rows @ rows.transpose(0, 2, 1)).reshape(MAPS, 3, count, 3, count)


def _inverse(covariance: np.ndarray) -> np.ndarray:
    """By Cholesky's method. It overwrites the covariance."""
    size = 3 * covariance.shape[1]
    factor, _ = lapack.dpotrf(covariance.reshape(size, size).T, overwrite_a=True)
    upper, _ = lapack.dpotri(factor, overwrite_c=True)
    inverse = np.add(upper.T, upper, order="C")
    np.fill_diagonal(inverse, upper.diagonal())
    return inverse.reshape(covariance.shape)


def _updated(
    old: np.ndarray, explained: np.ndarray, expected: np.ndarray, guess: np.ndarray | float
) -> np.ndarray:
    """old * explained / expected, drawn towards the guess where few measurements bear on it."""
    return (old**2 * explained + _GUESS_WEIGHT * guess) / (old * expected + _GUESS_WEIGHT)
