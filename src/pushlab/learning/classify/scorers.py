"""What a learner leaves behind: arrays that turn features into a score for each binary problem.

They need only NumPy and SciPy, so a saved model loads quickly and answers in microseconds.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Union

import numpy as np

_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Scaling:
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> Scaling:
        """To zero mean and unit variance, passing over gaps. A constant feature keeps its scale."""
        known = np.ma.masked_invalid(features)
        mean, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        return cls(mean, np.where(spread > 1e-12 * abs(mean), spread, 1.0))

    def apply(self, features: np.ndarray) -> np.ndarray:
        """A gap becomes 0, which is the mean once scaled."""
        scaled = (features - self.mean) / self.scale
        return np.where(np.isnan(scaled), 0.0, scaled)


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray  # (features + 1, problems), the bias last

    def scores(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights[:-1] + self.weights[-1]

    def margins(self, x: np.ndarray) -> np.ndarray:
        """The smallest |w.x| / |w| over the samples, for each problem."""
        length = np.linalg.norm(self.weights, axis=0)
        return np.abs(self.scores(x)).min(axis=0) / np.maximum(length, np.finfo(float).tiny)


@dataclass(frozen=True)
class Neighbours:
    points: np.ndarray  # (points, features)
    targets: np.ndarray  # (points, problems)
    k: np.ndarray  # a scalar

    def scores(self, x: np.ndarray) -> np.ndarray:
        ranks = np.arange(min(int(self.k), len(self.points))) + 1
        return self.targets[self._tree.query(x, ranks)[1]].mean(axis=1)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self.points)


@dataclass(frozen=True)
class Radial:
    landmarks: np.ndarray  # (landmarks, features)
    gamma: np.ndarray  # a scalar
    weights: np.ndarray  # (landmarks + 1, problems), the bias last

    def scores(self, x: np.ndarray) -> np.ndarray:
        blocks = np.array_split(x, 1 + len(x) // _BLOCK_ROWS)
        kernels = (radial_kernel(block, self.landmarks, self.gamma) for block in blocks)
        return np.concatenate([Linear(self.weights).scores(kernel) for kernel in kernels])


def radial_kernel(x: np.ndarray, landmarks: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    """Return (rows, landmarks) of exp(-gamma |x - landmark|^2)."""
    from scipy.spatial.distance import cdist

    # The floor keeps later products clear of denormal numbers, which are very slow.
    return np.exp(np.maximum(-gamma * cdist(x, landmarks, "sqeuclidean"), -100))


Scorer = Union[Linear, Neighbours, Radial]
SCORERS = {"linear": Linear, "neighbours": Neighbours, "radial": Radial}
