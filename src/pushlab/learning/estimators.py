"""The original report's two linear learners, as scikit-learn estimators.

>>> x, y = [[0.0], [1.0], [4.0], [5.0]], ["near", "near", "far", "far"]
>>> AggressiveMarginPerceptron(random_state=0).fit(x, y).predict([[0.5], [6.0]]).tolist()
['near', 'far']
"""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from numbers import Integral, Real
from typing import Any, Callable

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar, validation
from sklearn.utils.multiclass import check_classification_targets

from pushlab.learning.kernels import perceptron_steps, svm_steps
from pushlab.learning.lanes import EPOCHS, epochs_order, fit_together

_DIVERGED = 10  # times the largest weight that a stable fit can reach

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

    def _order(self, rows: int) -> np.ndarray:
        epochs = check_scalar(self.epochs, "epochs", Integral, min_val=1)
        seed = check_random_state(self.random_state).randint(2**31) if self.shuffle else None
        return epochs_order(rows, epochs, seed)

    def _check_weights(self, weights: np.ndarray, x: np.ndarray) -> None:
        if not np.isfinite(weights).all():
            raise ValueError("the fit overflowed; scale the features")

    def fit(self, X: Any, y: Any) -> OnlineClassifier:
        """Learn from X, (samples, features), and a class for each sample."""
        X, y = _validate(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(y)
        self.classes_, kinds = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("the samples hold only one class; at least two are needed")
        signs = 2 * np.eye(len(self.classes_)) - 1
        signs = signs[:, 1:] if len(signs) == 2 else signs
        weights = fit_together(self._steps, [self._lane()], X, kinds, signs, self._order(len(X)))[0]
        self._check_weights(weights, X)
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
        self,
        margin: float = 1.0,
        epochs: int = EPOCHS,
        shuffle: bool = True,
        random_state: Any = None,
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
        epochs: int = EPOCHS,
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.rate = rate
        self.epochs = epochs
        self.shuffle = shuffle
        self.random_state = random_state

    def _lane(self) -> tuple[float, ...]:
        cost = _positive(self.C, "C")
        return cost, _positive(self.rate, "rate"), cost, 0  # no steps yet

    def _check_weights(self, weights: np.ndarray, x: np.ndarray) -> None:
        # Steps of up to 1 keep w an average of C y x. Those over 2 multiply its error instead.
        if not np.abs(weights).max() <= _DIVERGED * self.C * max(np.abs(x).max(), 1):
            raise ValueError(
                f"the fit diverged with rate={self.rate} and C={self.C}; use a rate of 1 or less"
            )


def _positive(value: float, name: str) -> float:
    if not 0 < check_scalar(value, name, Real) < np.inf:
        raise ValueError(f"{name} must be a number above 0, not {value}")
    return value
