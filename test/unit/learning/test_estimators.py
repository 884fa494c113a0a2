import doctest
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from pushlab.learning import estimators, lanes
from pushlab.learning.classify import learners
from pushlab.learning.classify.learners import LEARNERS, Problem
from pushlab.learning.classify.scorers import Linear
from pushlab.learning.estimators import AggressiveMarginPerceptron, SubgradientSVM

MIRRORED = np.array([[1.0, -1.0], [-1.0, 1.0]])


def overlapping(seed=0, rows=120, features=3):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    return random.normal(size=(rows, features)) + y[:, None], y


def with_bias(x):
    return np.column_stack([x, np.ones(len(x))])


def weights(estimator):
    return np.append(estimator.coef_[0], estimator.intercept_)


def passive_aggressive(**options):
    from sklearn import linear_model

    if not hasattr(linear_model, "PassiveAggressiveClassifier"):
        return SGDClassifier(penalty=None, learning_rate="pa2", eta0=0.5, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        return linear_model.PassiveAggressiveClassifier(C=0.5, loss="squared_hinge", **options)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [AggressiveMarginPerceptron(), SubgradientSVM()], ids=repr)
def test_passes_scikit_learns_checks(estimator):
    check_estimator(estimator)


def test_the_docstring_example_runs():
    assert doctest.testmod(estimators) == (0, 2)


@given(st.integers(0, 1000))
def test_perceptron_equals_passive_aggressive_two(seed):
    x, y = overlapping(seed)
    ours = AggressiveMarginPerceptron(epochs=5, shuffle=False).fit(x, y)
    oracle = passive_aggressive(max_iter=5, tol=None, shuffle=False, fit_intercept=False)
    np.testing.assert_allclose(weights(ours), oracle.fit(with_bias(x), y).coef_[0], atol=1e-12)


def test_the_margin_only_scales_the_perceptron():
    x, y = overlapping()
    one, five = (AggressiveMarginPerceptron(m, random_state=0).fit(x, y) for m in (1, 5))
    np.testing.assert_allclose(weights(five), 5 * weights(one), rtol=1e-9)


@given(st.floats(0.5, 100), st.floats(0.001, 1))
def test_svm_equals_a_plain_loop(cost, rate):
    x, y = overlapping(rows=30)
    w = np.zeros(4)
    for t, (row, sign) in enumerate(3 * list(zip(with_bias(x), 2 * y - 1))):
        r = rate / (1 + rate * t / cost)
        w = (1 - r) * w + (r * cost * sign * row if sign * w @ row <= 1 else 0)
    ours = SubgradientSVM(cost, rate, epochs=3, shuffle=False).fit(x, y)
    np.testing.assert_allclose(weights(ours), w, atol=1e-9)


def test_a_fit_fed_in_blocks_equals_one_fed_whole(monkeypatch):
    whole = SubgradientSVM(random_state=0).fit(*overlapping())
    monkeypatch.setattr(lanes, "_BLOCK_STEPS", 77)
    assert np.array_equal(
        weights(SubgradientSVM(random_state=0).fit(*overlapping())), weights(whole)
    )


def test_svm_reaches_liblinears_optimum():
    x, y = overlapping(rows=400)
    oracle = LinearSVC(C=10 / len(x), loss="hinge", fit_intercept=False, dual=True, tol=1e-6)
    ours = SubgradientSVM(C=10, rate=1e-3, epochs=3000, random_state=0).fit(x, y)
    np.testing.assert_allclose(weights(ours), oracle.fit(with_bias(x), y).coef_[0], atol=0.02)


def test_works_in_a_grid_search():
    x, y = overlapping()
    search = GridSearchCV(SubgradientSVM(random_state=0), {"rate": [1e-3, 1.0]}, cv=3).fit(x, y)
    assert search.best_score_ > 0.7


@pytest.mark.parametrize("options", [{"C": 0}, {"rate": -1}, {"epochs": 0}, {"C": float("nan")}])
def test_refuses_meaningless_parameters(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SubgradientSVM(**options).fit(*overlapping())


def test_a_rate_that_diverges_is_an_error_and_not_nan_weights():
    for cost, rate in ((1e4, 10), (1e6, 2.1)):
        with pytest.raises(ValueError, match="diverged.*rate of 1 or less"):
            SubgradientSVM(C=cost, rate=rate).fit(*overlapping())


@pytest.mark.parametrize(
    "name, estimator", [("amp", AggressiveMarginPerceptron), ("svm", SubgradientSVM)]
)
def test_each_lane_of_a_sweep_equals_its_own_fit(name, estimator, monkeypatch):
    monkeypatch.setattr(learners, "epochs_order", lambda rows, *_: np.tile(np.arange(rows), 3))
    x, y = overlapping()
    folds, grid = np.arange(len(x)) // 40, [LEARNERS[name].untuned] * 2
    grid[1] = {key: 0.5 * value for key, value in grid[0].items()}
    sweep = LEARNERS[name].sweep(grid, Problem(x, y, MIRRORED, seed=0), folds)
    for setting, scores, whole in zip(grid, *sweep):
        alone = estimator(**setting, shuffle=False, epochs=3)
        for held in folds == np.arange(3)[:, None]:
            expected = alone.fit(x[~held], y[~held]).decision_function(x[held])
            np.testing.assert_allclose(scores[held], np.outer(expected, [-1, 1]), atol=1e-2)
        expected = alone.fit(x, y).decision_function(x)
        np.testing.assert_allclose(whole.scores(x)[:, 1], expected, atol=1e-2)


@pytest.mark.parametrize("name", ["amp", "svm"])
def test_every_tuned_fit_finds_the_best_boundary_between_overlapping_classes(name):
    y = np.arange(2000) % 2
    x = np.random.default_rng(0).normal(size=(2000, 6))
    x[:, 0] += y - 0.5
    for setting in LEARNERS[name].grid:
        scores = LEARNERS[name].fit(setting, Problem(x, y, MIRRORED, seed=0)).scores(x)[:, 1]
        assert np.corrcoef(scores, x[:, 0])[0, 1] > 0.85


def test_the_kernel_learners_sweep_equals_scikit_learns_ridge_on_the_same_landmarks():
    x, y = overlapping()
    folds, learner = np.arange(len(x)) // 40, LEARNERS["rbf"]
    scores, (_, whole) = learner.sweep(learner.grid, Problem(x, y, MIRRORED, seed=0), folds)
    basis = Nystroem(gamma=float(whole.gamma), random_state=0).fit(whole.landmarks)
    features = with_bias(basis.transform(x))
    for held in folds == np.arange(3)[:, None]:
        ridge = Ridge(0.01, fit_intercept=False).fit(features[~held], 2 * y[~held] - 1)
        np.testing.assert_allclose(scores[1, held, 1], ridge.predict(features[held]), atol=0.01)


def test_nearest_neighbours_equals_scikit_learns():
    (x, y), (new, _) = overlapping(), overlapping(seed=1)
    scores = LEARNERS["knn"].fit({"k": 9}, Problem(x, y, MIRRORED, seed=0)).scores(new)
    assert np.array_equal(scores.argmax(axis=1), KNeighborsClassifier(9).fit(x, y).predict(new))


def test_the_kernel_learner_separates_a_ring_from_its_middle():
    x = np.random.default_rng(0).normal(size=(900, 2))
    y, learner = (np.hypot(*x.T) > 1.2) * 1, LEARNERS["rbf"]
    scorer = learner.fit(learner.grid[-1], Problem(x[:600], y[:600], MIRRORED, seed=0))
    assert np.mean(scorer.scores(x[600:]).argmax(axis=1) == y[600:]) > 0.95


def test_margin_is_the_distance_of_the_nearest_sample():
    plane = Linear(np.array([[3.0], [4.0]]))
    assert plane.margins(np.array([[2.0], [-1.0]])) == pytest.approx([1 / 5])
