"""The original report's two linear learners, as scikit-learn estimators.

>>> x, y = [[0.0], [1.0], [4.0], [5.0]], ["near", "near", "far", "far"]
>>> AggressiveMarginPerceptron(random_state=0).fit(x, y).predict([[0.5], [6.0]]).tolist()
['near', 'far']
"""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from functools import lru_cache
from numbers import Integral, Real
from typing import Any, Callable, Sequence

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar, validation
from sklearn.utils.multiclass import check_classification_targets

from pushlab.learning.kernels import perceptron_steps, svm_steps

# Rows are gathered a block ahead of the kernel, which would wait out each cache miss in turn.
_BLOCK_STEPS = 20_000

# A method until scikit-learn 1.6, and a function since.
_validate = getattr(validation, "validate_data", None) or BaseEstimator._validate_data


class OnlineClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A linear classifier learnt row by row, with a constant feature as its bias.

    After `fit`: `classes_`; `coef_`, (1, features) for two classes and (classes, features) for
    more, each class against the rest; and `intercept_`.
    """

    epochs: int
    shuffle: bool
    random_state: Any
    _steps: Callable[..., None]

    @abstractmethod
    def _lane(self) -> tuple[float, ...]:
        """The kernel's last arguments, for the lanes that fit this estimator."""

    def fit(self, X: Any, y: Any) -> OnlineClassifier:
        """Learn from X, (samples, features), and a class for each sample."""
        X, y = _validate(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(y)
        self.classes_, kinds = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("the samples hold only one class; at least two are needed")
        signs = 2 * np.eye(len(self.classes_)) - 1
        weights = fit_together([self], X, kinds, signs[:, 1:] if len(signs) == 2 else signs)[0]
        self.coef_, self.intercept_ = weights[:-1].T, weights[-1]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return w.x: (samples,) for two classes, and (samples, classes) for more."""
        validation.check_is_fitted(self)
        scores = _validate(self, X, reset=False) @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0) * 1]


class AggressiveMarginPerceptron(OnlineClassifier):
    """Updates on every sample within `margin`. The margin scales w and changes no prediction."""

    _steps = staticmethod(perceptron_steps)

    def __init__(
        self, margin: float = 1.0, epochs: int = 100, shuffle: bool = True, random_state: Any = None
    ) -> None:
        self.margin = margin
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state

    def _lane(self) -> tuple[float, ...]:
        return (_positive(self.margin, "margin"),)


class SubgradientSVM(OnlineClassifier):
    """Minimises |w|^2 / 2 + C mean(hinge) by stochastic subgradient steps that start at `rate`."""

    _steps = staticmethod(svm_steps)

    def __init__(
        self,
        C: float = 10.0,
        rate: float = 1.0,
        epochs: int = 100,
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.rate = rate
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state

    def _lane(self) -> tuple[float, ...]:
        return _positive(self.C, "C"), _positive(self.rate, "rate"), 0  # no steps yet


def fit_together(
    grid: Sequence[OnlineClassifier], x: np.ndarray, kinds: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """Fit every estimator to every problem in one pass, in x's precision.

    Row i's target in problem p is signs[kinds[i], p], and 0 leaves it out. The estimators are of
    one class and share the first one's epochs and shuffling.
    Returns (estimators, features + 1, problems), with the bias last.
    """
    first, problems = grid[0], signs.shape[1]
    width = x.shape[1] + 1
    rows = np.zeros((len(x), width + width % 2), x.dtype)
    rows[:, : width - 1], rows[:, width - 1] = x, 1
    lanes = np.ascontiguousarray(np.tile(signs, len(grid)), x.dtype)
    values = np.array([each._lane() for each in grid], x.dtype).T.repeat(problems, axis=1).copy()
    weights = np.zeros((rows.shape[1], lanes.shape[1]), x.dtype)
    order, kinds = _order(first, len(x)), kinds.astype(np.uint32)
    for start in range(0, len(order), _BLOCK_STEPS):
        block = order[start : start + _BLOCK_STEPS]
        first._steps(rows.take(block, axis=0), kinds.take(block), lanes, weights, *values)
    return weights[:width].reshape(width, len(grid), problems).transpose(1, 0, 2).astype(float)


def _positive(value: float, name: str) -> float:
    if not 0 < check_scalar(value, name, Real) < np.inf:
        raise ValueError(f"{name} must be a number above 0, not {value}")
    return value


def _order(estimator: OnlineClassifier, rows: int) -> np.ndarray:
    epochs = check_scalar(estimator.epochs, "epochs", Integral, min_val=1)
    seed = check_random_state(estimator.random_state).randint(2**31) if estimator.shuffle else None
    return _shuffled_epochs(rows, epochs, seed)


@lru_cache(maxsize=2)  # a sweep asks for the same order again and again
def _shuffled_epochs(rows: int, epochs: int, seed: int | None) -> np.ndarray:
    order = np.tile(np.arange(rows, dtype=np.uint32), (epochs, 1))
    if seed is not None:
        np.random.default_rng(seed).permuted(order, axis=1, out=order)
    return order.ravel()
