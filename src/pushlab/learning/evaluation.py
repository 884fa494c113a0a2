"""The results table: choose on the training part, then score once on the test part."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection

import numpy as np
from scipy.special import betaincinv

from pushlab.data import Table
from pushlab.errors import PushlabError
from pushlab.learning.learners import LEARNERS, LINEAR_LEARNERS
from pushlab.learning.samples import Samples, labelled_samples
from pushlab.learning.scorers import Linear, Scaling, Scorer
from pushlab.learning.selection import (
    DEFAULT_METHOD,
    Candidate,
    Method,
    Progress,
    Search,
    in_threads,
    usable_spaces,
)
from pushlab.learning.spaces import SPACES
from pushlab.learning.splits import FOLDS, TEST_SHARE, deal, held_out

CONFIDENCE = 0.95
CURVE_SHARES = (0.05, 0.1, 0.2, 0.4, 0.7)
CURVE_REPEATS = 3


@dataclass(frozen=True)
class Result:
    """A candidate fitted to the whole training part, and how it did on the test part."""

    candidate: Candidate
    scaling: Scaling
    scorer: Scorer
    predicted: np.ndarray  # a class for each test sample
    accuracy: float
    margins: dict[str, float]  # by label column; only linear learners have them


@dataclass(frozen=True)
class Evaluation:
    samples: Samples
    search: Search  # holds the training part
    test: Samples
    results: list[Result]
    left_out: dict[str, str]  # why each missing space is missing
    unseen_recordings: float | None  # the winner's accuracy, leaving whole recordings out

    @property
    def train(self) -> Samples:
        return self.search.samples

    @property
    def winner(self) -> Result:
        return _winner(self.results, self.search.method)

    @property
    def spaces(self) -> list[str]:
        return list(dict.fromkeys(result.candidate.space for result in self.results))

    def best(
        self,
        spaces: Collection[str] = SPACES,
        learners: Collection[str] = LEARNERS,
        joint: Collection[bool] = (False, True),
    ) -> Result | None:
        """The best by cross-validation of some of the results."""
        results = [
            result
            for result in self.results
            if result.candidate.space in spaces
            and result.candidate.learner in learners
            and result.candidate.joint in joint
        ]
        return _best(results) if results else None

    def result(self, space: str, learner: str, joint: bool = False) -> Result | None:
        return self.best([space], [learner], [joint])

    @property
    def majority(self) -> float:
        """The test accuracy of always answering the training part's commonest class."""
        return float(np.mean(self.test.kinds == np.bincount(self.train.kinds).argmax()))

    @property
    def confusion(self) -> np.ndarray:
        """The winner's counts, (true, answered); the last column is labels that make no class."""
        classes = len(self.test.classes.names)
        cells = self.test.kinds * (classes + 1) + self.winner.predicted
        return np.bincount(cells, minlength=classes * (classes + 1)).reshape(classes, -1)

    @property
    def recall(self) -> dict[str, float]:
        counts = self.confusion
        shares = zip(self.test.classes.names, counts.diagonal(), counts.sum(axis=1))
        return {name: float(right / total) for name, right, total in shares if total}

    @property
    def interval(self) -> tuple[float, float]:
        return push_interval(self.winner.accuracy, self.test.pushes)

    @property
    def mirror(self) -> tuple[Result, float] | None:
        """The best linear result, and the cosine between its first two labels' weight vectors."""
        result = self.best(learners=LINEAR_LEARNERS, joint=[False])
        if result is None or not isinstance(result.scorer, Linear):
            return None
        first, second = result.scorer.weights.T[:2]
        lengths = np.linalg.norm(first) * np.linalg.norm(second)
        return (result, float(first @ second / lengths)) if lengths else None


def evaluate(
    table: Table, method: Method = DEFAULT_METHOD, seed: int = 0, progress: Progress | None = None
) -> Evaluation:
    """Compare every space that a samples table can fill with every learner."""
    samples = labelled_samples(table)
    spaces, left_out = usable_spaces(samples, method.spaces)
    held = held_out(method.groups(samples), samples.kinds, TEST_SHARE, seed)
    if len(np.unique(method.groups(samples)[~held])) < 2:
        raise PushlabError("too few pushes, as they mix labels; give each label's rows their own")
    search, test = Search(samples.select(~held), method, seed), samples.select(held)
    rows = in_threads(lambda space: _results(search, space, test), spaces, progress)
    results = [result for row in rows for result in row]
    unseen = _unseen_recordings(samples, _winner(results, method).candidate, method, seed)
    return Evaluation(samples, search, test, results, left_out, unseen)


def push_interval(accuracy: float, pushes: np.ndarray) -> tuple[float, float]:
    """A Clopper-Pearson interval in which a push is one trial, however many samples it gave.

    Unlike a bootstrap, it does not shrink to a point when every answer is right.
    """
    sizes = np.unique(pushes, return_counts=True)[1].astype(float)
    trials = sizes.sum() ** 2 / np.sum(sizes**2)  # Kish's count: long pushes weigh more
    right, wrong, tail = accuracy * trials, (1 - accuracy) * trials, (1 - CONFIDENCE) / 2
    low = betaincinv(right, wrong + 1, tail) if right else 0.0
    high = betaincinv(right + 1, wrong, 1 - tail) if wrong else 1.0
    return float(low), float(high)


def learning_curve(evaluation: Evaluation) -> dict[int, list[float]]:
    """The winner's test accuracies when it learns from fewer pushes, by the number of pushes."""
    train, search, winner = evaluation.train, evaluation.search, evaluation.winner

    def point(job: tuple[float, int]) -> tuple[int, float]:
        part = train.select(held_out(train.pushes, train.kinds, *job))
        right = _right(Search(part, search.method, search.seed), winner.candidate, evaluation.test)
        return part.push_count, float(right.mean())

    seeds = range(search.seed, search.seed + CURVE_REPEATS)
    curve = {train.push_count: [winner.accuracy]}
    for pushes, accuracy in in_threads(point, [(a, b) for a in CURVE_SHARES for b in seeds]):
        curve.setdefault(pushes, []).append(accuracy)
    return dict(sorted(curve.items()))


def _winner(results: list[Result], method: Method) -> Result:
    return _best([result for result in results if method.can_win(result.candidate)])


def _best(results: list[Result]) -> Result:
    return max(results, key=lambda result: result.candidate.rank)


def _results(search: Search, space: str, test: Samples) -> list[Result]:
    scaling, problem = search.problem(space)
    x_test = scaling.apply(SPACES[space].features(test.table))
    results = []
    for learner in search.method.learners:
        setting = None
        for candidate in search.candidates(space, learner, problem):
            if candidate.setting != setting:  # one fit gives both the independent and joint answer
                setting = candidate.setting
                scorer = LEARNERS[learner].fit(setting, problem)
                scores = scorer.scores(x_test)
            predicted = test.classes.decide(scores, candidate.joint)
            accuracy = float(np.mean(predicted == test.kinds))
            margins = {} if candidate.joint else _margins(scorer, problem.x, test.classes.flags)
            results.append(Result(candidate, scaling, scorer, predicted, accuracy, margins))
    return results


def _margins(scorer: Scorer, x: np.ndarray, flags: tuple[str, ...]) -> dict[str, float]:
    return dict(zip(flags, scorer.margins(x).tolist())) if isinstance(scorer, Linear) else {}


def _right(search: Search, candidate: Candidate, test: Samples) -> np.ndarray:
    scaling, scorer = search.fit(candidate)
    scores = scorer.scores(scaling.apply(SPACES[candidate.space].features(test.table)))
    return test.classes.decide(scores, candidate.joint) == test.kinds


def _unseen_recordings(
    samples: Samples, candidate: Candidate, method: Method, seed: int
) -> float | None:
    recordings = samples.table.get("recording")
    if recordings is None or samples.per_class(recordings).min() < 2:
        return None
    folds = deal(recordings, samples.kinds, FOLDS, seed)

    def right(held: np.ndarray) -> np.ndarray:
        return _right(Search(samples.select(~held), method, seed), candidate, samples.select(held))

    return float(np.concatenate(in_threads(right, list(folds == np.unique(folds)[:, None]))).mean())
