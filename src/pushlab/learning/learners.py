"""The learners behind one interface: score every fold at every setting, or fit one setting.

Row i's target in problem p is signs[kinds[i], p].
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Dict, Protocol, Sequence

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import ridge_regression

from pushlab.learning.estimators import (
    AggressiveMarginPerceptron,
    OnlineClassifier,
    SubgradientSVM,
    fit_together,
)
from pushlab.learning.scorers import NEIGHBOURS, Linear, Neighbours, Radial, Scorer
from pushlab.learning.splits import thin

Setting = Dict[str, float]

MAX_NEIGHBOUR_POINTS = 5_000  # in many dimensions a search visits them all
MAX_KERNEL_ROWS = 20_000
LANDMARKS = 100


class Learner(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def grid(self) -> Sequence[Setting]:
        """The settings to try. An untuned recipe takes the first."""

    def cross_scores(
        self, grid: Sequence[Setting], problem: Problem, folds: np.ndarray
    ) -> np.ndarray:
        """Return (settings, rows, problems), each row scored by a fit that left its fold out."""

    def fit(self, setting: Setting, problem: Problem) -> Scorer: ...


@dataclass(frozen=True)
class Problem:
    x: np.ndarray  # (rows, features)
    kinds: np.ndarray  # (rows,)
    signs: np.ndarray  # (classes, problems)
    seed: int

    @property
    def targets(self) -> np.ndarray:
        return self.signs[self.kinds]

    def select(self, rows: np.ndarray) -> Problem:
        return Problem(self.x[rows], self.kinds[rows], self.signs, self.seed)

    def at_most(self, rows: int) -> Problem:
        return self if len(self.x) <= rows else self.select(thin(self.kinds, rows, self.seed))


@dataclass(frozen=True)
class Online:
    """Our own estimators, with every fold, setting and problem in a lane of one pass."""

    title: str
    estimator: type[OnlineClassifier]
    grid: Sequence[Setting]

    def cross_scores(
        self, grid: Sequence[Setting], problem: Problem, folds: np.ndarray
    ) -> np.ndarray:
        count, (classes, problems) = folds.max() + 1, problem.signs.shape
        signs = np.kron(1 - np.eye(count), problem.signs)  # a fold's rows are 0 in its own lanes
        by_fold = Problem(problem.x, folds * classes + problem.kinds, signs, problem.seed)
        weights = self._weights(grid, by_fold).reshape(len(grid), -1, count, problems)
        scores = np.empty((len(grid), len(folds), problems))
        for fold in range(count):
            w = weights[:, :, fold]
            scores[:, folds == fold] = problem.x[folds == fold] @ w[:, :-1] + w[:, -1:]
        return scores

    def fit(self, setting: Setting, problem: Problem) -> Scorer:
        return Linear(self._weights([setting], problem)[0])

    def _weights(self, grid: Sequence[Setting], problem: Problem) -> np.ndarray:
        estimators = [self.estimator(random_state=problem.seed, **setting) for setting in grid]
        # Single precision doubles the lanes that fit in a register.
        return fit_together(estimators, problem.x.astype(np.float32), problem.kinds, problem.signs)


class NearestNeighbours:
    title = "k-NN"
    grid: Sequence[Setting] = ({"k": NEIGHBOURS},)

    def cross_scores(
        self, grid: Sequence[Setting], problem: Problem, folds: np.ndarray
    ) -> np.ndarray:
        scores = np.empty_like(problem.targets)
        for held in folds == np.unique(folds)[:, None]:
            scores[held] = self.fit(grid[0], problem.select(~held)).scores(problem.x[held])
        return scores[None]

    def fit(self, setting: Setting, problem: Problem) -> Scorer:
        kept = problem.at_most(MAX_NEIGHBOUR_POINTS)
        return Neighbours(kept.x, kept.targets)


class RadialBasis:
    """Ridge classification on Nystroem features: an RBF kernel machine in linear time."""

    title = "RBF"
    grid: Sequence[Setting] = ({"gamma": 0.3, "alpha": 0.01}, {"gamma": 1.5, "alpha": 0.01})

    def cross_scores(
        self, grid: Sequence[Setting], problem: Problem, folds: np.ndarray
    ) -> np.ndarray:
        targets = problem.targets
        scores = np.empty((len(grid), *targets.shape))
        for setting, out in zip(grid, scores):
            _, features = self._features(setting, problem)  # no label goes into these
            for held in folds == np.unique(folds)[:, None]:
                out[held] = features[held] @ self._solve(setting, features[~held], targets[~held])
        return scores

    def fit(self, setting: Setting, problem: Problem) -> Scorer:
        kept = problem.at_most(MAX_KERNEL_ROWS)
        basis, features = self._features(setting, kept)
        weights = self._solve(setting, features, kept.targets)
        weights[:-1] = basis.normalization_.T @ weights[:-1]
        return Radial(basis.components_, np.array(basis.gamma), weights)

    @staticmethod
    def _features(setting: Setting, problem: Problem) -> tuple[Nystroem, np.ndarray]:
        rows, width = problem.x.shape
        gamma, size = setting["gamma"] / width, min(LANDMARKS, rows)
        basis = Nystroem(gamma=gamma, n_components=size, random_state=problem.seed)
        return basis, np.column_stack([basis.fit_transform(problem.x), np.ones(rows)])

    @staticmethod
    def _solve(setting: Setting, features: np.ndarray, targets: np.ndarray) -> np.ndarray:
        weights = ridge_regression(
            features, targets, setting["alpha"], solver="cholesky", check_input=False
        )
        return weights.reshape(targets.shape[1], -1).T


# A step is at most rate * C long, so a large C needs a small rate.
_SVM_GRID = [{"C": 10.0, "rate": 1.0}] + [
    {"C": cost, "rate": step / cost} for cost in (1e2, 1e3, 1e4, 1e5) for step in (0.01, 0.3)
]

LEARNERS: dict[str, Learner] = {
    "amp": Online("AMP", AggressiveMarginPerceptron, [{"margin": 1.0}]),
    "svm": Online("SVM", SubgradientSVM, _SVM_GRID),
    "knn": NearestNeighbours(),
    "rbf": RadialBasis(),
}
LINEAR_LEARNERS = tuple(name for name, each in LEARNERS.items() if isinstance(each, Online))
