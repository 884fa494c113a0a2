"""What a learner leaves behind: arrays that turn features into a score for each binary problem.

They need only NumPy and SciPy, so a saved model loads quickly and answers in microseconds.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Union

import numpy as np

NEIGHBOURS = 9
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Scaling:
    mean: np.ndarray
    scale: np.ndarray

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

    def scores(self, x: np.ndarray) -> np.ndarray:
        ranks = np.arange(min(NEIGHBOURS, len(self.points))) + 1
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
        from scipy.spatial.distance import cdist

        blocks = np.array_split(x, 1 + len(x) // _BLOCK_ROWS)
        kernels = (np.exp(-self.gamma * cdist(b, self.landmarks, "sqeuclidean")) for b in blocks)
        return np.concatenate([Linear(self.weights).scores(kernel) for kernel in kernels])


Scorer = Union[Linear, Neighbours, Radial]
SCORERS = {"linear": Linear, "neighbours": Neighbours, "radial": Radial}
