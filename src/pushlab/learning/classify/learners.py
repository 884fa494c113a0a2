"""The learners behind one interface: score every fold at every setting, or fit one setting.

Row i's target in problem p is signs[kinds[i], p].
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Callable, Dict, NamedTuple, Protocol, Sequence

import numpy as np
from scipy.linalg import lapack

from pushlab.learning.classify.scorers import Linear, Neighbours, Radial, Scorer, radial_kernel
from pushlab.learning.kernels import perceptron_steps, svm_steps
from pushlab.learning.lanes import EPOCHS, epochs_order, fit_together
from pushlab.learning.splits import thin

Setting = Dict[str, float]

MAX_NEIGHBOUR_POINTS = 5_000  # in many dimensions a search visits them all
MAX_KERNEL_ROWS = 20_000
LANDMARKS = 100
_MIN_EPOCHS = 4
_JITTER = 1e-10  # of the diagonal: landmarks that lie close make the matrix singular


class Sweep(NamedTuple):
    scores: np.ndarray  # (settings, rows, problems), each row by a fit that left its fold out
    fits: Sequence[Scorer] = ()  # each setting fitted to all the rows, where that comes free


class Learner(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def grid(self) -> Sequence[Setting]:
        """The settings to try."""

    @property
    def untuned(self) -> Setting:
        """The one setting of a recipe that tries none. It is the original report's, if any."""

    def sweep(self, grid: Sequence[Setting], problem: Problem, folds: np.ndarray) -> Sweep: ...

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
    """The kernels of our own estimators, with every fold, setting and problem in a lane.

    A setting with "steps" takes about so many, and averages its weights. Without, it runs as the
    original report and the estimators do: for 100 epochs, keeping the last weights.
    """

    title: str
    steps: Callable[..., None]
    arguments: Callable[[Setting], tuple[float, ...]]  # the kernel's last, for a setting
    grid: Sequence[Setting]  # they share a pass, and so their "steps"
    untuned: Setting

    def sweep(self, grid: Sequence[Setting], problem: Problem, folds: np.ndarray) -> Sweep:
        count = folds.max() + 1
        weights = self._weights(grid, problem, folds, 1 - np.eye(count, count + 1))
        scores = np.empty((len(grid), *problem.targets.shape))
        for fold in range(count):
            w = weights[:, :, fold]
            scores[:, folds == fold] = problem.x[folds == fold] @ w[:, :-1] + w[:, -1:]
        return Sweep(scores, [Linear(each) for each in weights[:, :, count]])

    def fit(self, setting: Setting, problem: Problem) -> Scorer:
        one_fold = np.zeros(len(problem.x), int)
        return Linear(self._weights([setting], problem, one_fold, np.ones((1, 1)))[0, :, 0])

    def _weights(
        self, grid: Sequence[Setting], problem: Problem, folds: np.ndarray, uses: np.ndarray
    ) -> np.ndarray:
        """Return (settings, features + 1, fits, problems). Fit j learns fold i if uses[i, j]."""
        # Problems that are equal or opposite, as move and rotate are, are solved once.
        flips = problem.signs[0]
        distinct, which = np.unique(problem.signs * flips, axis=1, return_inverse=True)
        averaged = "steps" in grid[0]
        epochs = math.ceil(grid[0]["steps"] / len(folds)) if averaged else EPOCHS
        weights = fit_together(
            self.steps,
            [self.arguments(setting) for setting in grid],
            problem.x.astype(np.float32),  # twice as many lanes fit in a register
            folds * len(distinct) + problem.kinds,
            np.kron(uses, distinct),
            epochs_order(len(folds), max(epochs, _MIN_EPOCHS), problem.seed),
            averaged,
        )
        by_fit = weights.reshape(len(grid), -1, uses.shape[1], distinct.shape[1])
        return by_fit[..., which.ravel()] * flips


class NearestNeighbours:
    title = "k-NN"
    grid: Sequence[Setting] = ({"k": 9},)
    untuned = grid[0]

    def sweep(self, grid: Sequence[Setting], problem: Problem, folds: np.ndarray) -> Sweep:
        scores = np.empty_like(problem.targets)
        for held in folds == np.unique(folds)[:, None]:
            scores[held] = self.fit(grid[0], problem.select(~held)).scores(problem.x[held])
        return Sweep(scores[None])

    def fit(self, setting: Setting, problem: Problem) -> Scorer:
        kept = problem.at_most(MAX_NEIGHBOUR_POINTS)
        return Neighbours(kept.x, kept.targets, np.array(setting["k"]))


class RadialBasis:
    """Kernel ridge classification on a few landmarks (Nystroem's method), in linear time.

    The normal equations are sums over rows, so leaving a fold out is a subtraction. That makes a
    sweep three times as fast as scikit-learn's Nystroem and ridge regression do.
    """

    title = "RBF"
    grid: Sequence[Setting] = ({"gamma": 0.3, "alpha": 0.01}, {"gamma": 1.5, "alpha": 0.01})
    untuned = grid[0]

    def sweep(self, grid: Sequence[Setting], problem: Problem, folds: np.ndarray) -> Sweep:
        targets, fits = problem.targets, []
        scores = np.empty((len(grid), *targets.shape))
        held_rows = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        for setting, out in zip(grid, scores):
            landmarks, gamma, penalty = self._basis(setting, problem)  # no label goes into these
            parts = [self._features(problem.x[rows], landmarks, gamma) for rows in held_rows]
            grams = [part.T @ part for part in parts]
            pulls = [part.T @ targets[rows] for part, rows in zip(parts, held_rows)]
            gram, pull = penalty + np.sum(grams, axis=0), np.sum(pulls, axis=0)
            for rows, part, own_gram, own_pull in zip(held_rows, parts, grams, pulls):
                out[rows] = part @ self._solve(gram - own_gram, pull - own_pull)
            fits.append(Radial(landmarks, gamma, self._solve(gram, pull)))
        return Sweep(scores, fits)

    def fit(self, setting: Setting, problem: Problem) -> Scorer:
        kept = problem.at_most(MAX_KERNEL_ROWS)
        landmarks, gamma, penalty = self._basis(setting, kept)
        features = self._features(kept.x, landmarks, gamma)
        weights = self._solve(features.T @ features + penalty, features.T @ kept.targets)
        return Radial(landmarks, gamma, weights)

    @staticmethod
    def _basis(setting: Setting, problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the landmarks, the kernel's gamma, and the ridge penalty on the weights."""
        rows, width = problem.x.shape
        landmarks = problem.x[np.random.default_rng(problem.seed).permutation(rows)[:LANDMARKS]]
        gamma, penalty = np.array(setting["gamma"] / width), np.eye(len(landmarks) + 1)
        penalty[:-1, :-1] = radial_kernel(landmarks, landmarks, gamma)
        return landmarks, gamma, setting["alpha"] * penalty

    @staticmethod
    def _features(x: np.ndarray, landmarks: np.ndarray, gamma: np.ndarray) -> np.ndarray:
        return np.column_stack([radial_kernel(x, landmarks, gamma), np.ones(len(x))])

    @staticmethod
    def _solve(gram: np.ndarray, pull: np.ndarray) -> np.ndarray:
        return lapack.dposv(gram + _JITTER * gram.diagonal().max() * np.eye(len(gram)), pull)[1]


def _svm_setting(cost: float, first_step: float, halved_after: int) -> Setting:
    """A step is at most rate * C long, so a large C needs a small rate."""
    rate = first_step / cost
    return {"C": cost, "rate": rate, "horizon": rate * halved_after, "steps": 20_000}


def _svm_arguments(setting: Setting) -> tuple[float, ...]:
    return setting["C"], setting["rate"], setting.get("horizon", setting["C"]), 0


# Where classes overlap, the steps must shrink soon. Where they barely part, w has far to go.
_SVM_GRID = [_svm_setting(cost, 0.1, 300) for cost in (1e1, 1e2, 1e3, 1e5)]
_SVM_GRID.append(_svm_setting(1e4, 1.0, 10_000))

LEARNERS: dict[str, Learner] = {
    "amp": Online(
        "AMP",
        perceptron_steps,
        lambda setting: (setting["margin"],),
        grid=[{"margin": 1.0, "steps": 10_000}],
        untuned={"margin": 1.0},
    ),
    "svm": Online("SVM", svm_steps, _svm_arguments, _SVM_GRID, untuned={"C": 10.0, "rate": 1.0}),
    "knn": NearestNeighbours(),
    "rbf": RadialBasis(),
}
LINEAR_LEARNERS = tuple(name for name, each in LEARNERS.items() if isinstance(each, Online))
