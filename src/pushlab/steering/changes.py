"""Noticing that the centre of mass has moved, as when a load is put on one end of the object.

A model always errs, so the size of its errors says little. A change shows as errors that point one
way in its parameters before some push, and the other way after it. This is a score test at each
possible moment, as in the generalised likelihood ratio of Willsky and Jones (1976).
"""

from __future__ import annotations

import numpy as np

from pushlab.learning.outcome.parameters import CENTER
from pushlab.learning.outcome.prior import Prior, noise_growth, yaw_as_length
from pushlab.learning.outcome.strokes import Strokes

# How far the parameters up to the centre stray from push to push, in spreads.
_STRAYING = np.array([0.3, 0.4, 0.5, 0.5])
_JUMP_SPREADS = 4.0
_STEP_SPREADS = 1.0  # of the Jacobian; long, as a change is
_TRACKER_M = 0.001
_MOST_SIGMAS = 3.0  # that one push may count for, so that a knock is no change
_SURE = 12.0  # twice the log of the likelihood ratio


def pushes_since_change(
    prior: Prior, before: Prior, strokes: Strokes, motions: np.ndarray, pushes: np.ndarray
) -> int:
    """0 if there was none. `pushes` numbers each stroke's push; `before` knew none of them."""
    count = len(_STRAYING)
    sliding, jacobian = prior.linearize(strokes, count, _STEP_SPREADS)
    noise_m = np.hypot(_TRACKER_M, prior.sigma_m * noise_growth(strokes, sliding))
    scale = yaw_as_length(strokes, prior.constants) / noise_m[:, None]
    errors, design = (motions - sliding.motions) * scale, jacobian * scale[:, :, None]
    latest_first = (pushes == each for each in np.unique(pushes)[::-1])
    evidence = zip(*(_evidence(errors[rows], design[rows]) for rows in latest_first))
    scores, informations = (np.cumsum(each, axis=0) for each in evidence)

    # What is left of them once one set of parameters has been fitted to all.
    known = np.linalg.inv(np.linalg.inv(before.known_precision)[:count, :count])
    gains = informations @ np.linalg.inv(informations[-1] + known)
    whole = scores[-1] + known @ (before.parameters - prior.parameters)[:count]
    scores, informations = scores - gains @ whole, informations - gains @ informations
    scores, informations = scores[:, CENTER], informations[:, CENTER, CENTER]
    jumps = np.linalg.solve(informations + np.eye(2) / _JUMP_SPREADS**2, scores[..., None])
    ratios = (scores * jumps[..., 0]).sum(axis=1)
    return int(ratios.argmax()) + 1 if ratios.max() > _SURE else 0


def _evidence(errors: np.ndarray, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of one push's log likelihood, and its information."""
    design = design.reshape(errors.size, -1)
    covariance = np.eye(errors.size) + (design * _STRAYING**2) @ design.T
    weighted = np.linalg.solve(covariance, np.column_stack([errors.ravel(), design]))
    score, information = design.T @ weighted[:, 0], design.T @ weighted[:, 1:]
    sigmas = np.sqrt(score @ np.linalg.solve(information + 1e-9 * np.eye(len(score)), score))
    return score * _MOST_SIGMAS / max(sigmas, _MOST_SIGMAS), information
