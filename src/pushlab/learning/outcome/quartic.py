"""How the limit surface of an outline departs from an ellipsoid.

A long, lobed or three-cornered footprint has a limit surface that no ellipsoid fits. Polynomials
of the fourth degree do, as Zhou, Paolini, Bagnell and Mason showed in "A convex polynomial
force-motion model for planar sliding" (ICRA 2016). With the load F = (f_x, f_y, m / c) in the
box's frame and a symmetric tensor T, the twist gains

    B F,    where B_ij = sum over k and l of T_ijkl F_k F_l / |F|^2.

A box's symmetries leave little for T to do but what the bulge does, so a box has none.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from pushlab.jit import inner_kernel
from pushlab.learning.outcome.pads import pad_loads

_PAIRS = list(itertools.combinations_with_replacement(range(3), 2))  # xx, xy, xm, yy, ym, mm
_TERMS: list[tuple[int, ...]] = list(
    itertools.combinations_with_replacement(range(3), 4)
)  # T's different entries
TERMS = len(_TERMS)

_PAIR_OF_AXES = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
_TERM_OF_PAIRS = np.array([[_TERMS.index(tuple(sorted(a + b))) for b in _PAIRS] for a in _PAIRS])
# An entry that occurs n times is 1 / sqrt(n) as large, so that no direction is favoured.
_SCALES = np.array([len(set(itertools.permutations(term))) for term in _TERMS]) ** -0.5
_OCCURRENCES = np.array([len(set(pair)) for pair in _PAIRS])
_TWISTS = 300  # at which a base's limit surface is sampled


class Departure(NamedTuple):
    """B, in parts. A force f and a moment m add the shift and the turn

    isotropic f + anisotropy conj(f) + coupling m,    coupling . f + turning m.
    """

    isotropic: float
    anisotropy: complex
    coupling: complex
    turning: float


def tensors(coefficients: np.ndarray) -> np.ndarray:
    """Turn (sets, TERMS) numbers into (sets, 6, 6) matrices from F's products to B's entries."""
    if not coefficients.size:
        return np.empty((0, len(_PAIRS), len(_PAIRS)))
    return np.ascontiguousarray((coefficients * _SCALES)[:, _TERM_OF_PAIRS] * _OCCURRENCES)


def terms_of(pads: np.ndarray) -> np.ndarray:
    """Return the (TERMS,) coefficients of a base whose (PADS,) all bear the same load.

    The pads are in limit radii. Under the load F that a twist takes, F + B F should lie along that
    twist, which is a linear problem in T.
    """
    twists = np.random.default_rng(0).standard_normal((_TWISTS, 3))
    twists /= np.linalg.norm(twists, axis=1, keepdims=True)
    loads = pad_loads(np.tile(pads, (_TWISTS, 1)), twists, np.ones(_TWISTS)).sum(axis=2)
    loads /= np.linalg.norm(loads, axis=1, keepdims=True)
    entries = tensors(np.eye(TERMS)) @ loads[:, _PAIRS].prod(axis=2).T
    gains = np.einsum("tijn,nj->nit", entries[:, _PAIR_OF_AXES], loads)
    across = np.eye(3) - twists[:, :, None] * twists[:, None]
    design, misses = (across @ gains).reshape(-1, TERMS), (across @ loads[:, :, None]).ravel()
    # B = -I would do too, by leaving no twist at all. So on average B must add nothing along F.
    along = np.einsum("ni,nit->t", loads, gains)
    return np.linalg.lstsq(np.vstack([design, along]), np.append(-misses, 0), rcond=None)[0]


@inner_kernel
def departure(matrices: np.ndarray, k: int, force: complex, moment: float) -> Departure:
    """For set k, under a load of any size."""
    x, y, m = force.real, force.imag, moment
    products, scale = (x * x, x * y, x * m, y * y, y * m, m * m), 1 / (x * x + y * y + m * m)
    xx, xy, xm, yy, ym, mm = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for pair in range(len(products)):
        share = products[pair] * scale
        xx, xy = xx + matrices[k, 0, pair] * share, xy + matrices[k, 1, pair] * share
        xm, yy = xm + matrices[k, 2, pair] * share, yy + matrices[k, 3, pair] * share
        ym, mm = ym + matrices[k, 4, pair] * share, mm + matrices[k, 5, pair] * share
    return Departure((xx + yy) / 2, complex((xx - yy) / 2, xy), complex(xm, ym), mm)
