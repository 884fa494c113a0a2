"""The results table. In each split, choose on the training part and score once on the test part."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Collection, NamedTuple

import numpy as np

from pushlab.counts import counted
from pushlab.data import Table
from pushlab.learning.classify.learners import LEARNERS, LINEAR_LEARNERS
from pushlab.learning.classify.samples import Samples, labelled_samples
from pushlab.learning.classify.scorers import Linear, Scaling, Scorer
from pushlab.learning.classify.scores import push_interval, recall
from pushlab.learning.classify.selection import (
    DEFAULT_METHOD,
    Candidate,
    Method,
    Search,
    usable_spaces,
)
from pushlab.learning.spaces import SPACES
from pushlab.learning.splits import FOLDS, TEST_SHARE, deal, held_out
from pushlab.learning.threads import Progress, in_threads

CURVE_SHARES = (0.05, 0.1, 0.2, 0.4, 0.7)
CURVE_REPEATS = 3
ENOUGH_TESTED = 500  # pushes, after which no more splits are run


@dataclass(frozen=True)
class Result:
    """A candidate fitted to a training part, and how it did on the test part.

    Over several splits, `predicted` and `accuracy` are of each split's own choice. The rest is of
    the candidate that was chosen most often, as first fitted.
    """

    candidate: Candidate
    scaling: Scaling
    scorer: Scorer
    predicted: np.ndarray  # a class for each test sample
    accuracy: float
    margins: dict[str, float]  # by label column; only linear learners have them
    times_chosen: int = 1

    def __repr__(self) -> str:
        return f"<Result: {_score_words(self)}>"


def _score_words(result: Result) -> str:
    space, learner, joint = result.candidate.cell
    return f"{result.accuracy:.1%} by {'joint ' * joint}{learner} on space {space}"


class Split(NamedTuple):
    search: Search  # holds the training part
    test: Samples
    results: list[Result]  # the same spaces and learners in every split

    def __repr__(self) -> str:
        return f"<Split: {self.test.push_count:,} pushes tested, {len(self.results)} results>"


@dataclass(frozen=True)
class Evaluation:
    samples: Samples
    method: Method
    splits: list[Split]
    test: Samples  # the splits' test parts, one after another
    left_out: dict[str, str]  # why each missing space is missing

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"<Evaluation of {', '.join(self.samples.classes.names)} on "
            f"{counted(self.test.push_count, 'unseen push', spec=',')}: "
            f"{_score_words(self.winner)} "
            f"({low:.1%} to {high:.1%}), the winner of {len(self.results)} results>"
        )

    @property
    def search(self) -> Search:
        """The first split's; the others are alike in size."""
        return self.splits[0].search

    @property
    def train(self) -> Samples:
        return self.search.samples

    @cached_property
    def results(self) -> list[Result]:
        """One for each space and learner."""
        return [self._pooled(each) for each in zip(*(split.results for split in self.splits))]

    @cached_property
    def winner(self) -> Result:
        winner = self.best(self.method.winning_spaces, self.method.winning_learners)
        assert winner is not None
        return winner

    @property
    def spaces(self) -> list[str]:
        return list(dict.fromkeys(result.candidate.space for result in self.results))

    def best(
        self,
        spaces: Collection[str] = SPACES,
        learners: Collection[str] = LEARNERS,
        joint: Collection[bool] = (False, True),
    ) -> Result | None:
        """The best of some of the results, chosen by cross-validation in each split."""
        cells = [
            cell
            for cell, each in enumerate(result.candidate for result in self.splits[0].results)
            if each.space in spaces and each.learner in learners and each.joint in joint
        ]
        if not cells:
            return None
        by_split = ([split.results[cell] for cell in cells] for split in self.splits)
        return self._pooled([max(each, key=lambda r: r.candidate.rank) for each in by_split])

    def result(self, space: str, learner: str, joint: bool = False) -> Result | None:
        return self.best([space], [learner], [joint])

    @property
    def majority(self) -> float:
        """The test accuracy of always answering the commonest class."""
        return float(np.mean(self.test.kinds == np.bincount(self.samples.kinds).argmax()))

    @property
    def confusion(self) -> np.ndarray:
        """The winner's counts, (true, answered); the last column is labels that make no class."""
        classes = len(self.test.classes.names)
        cells = self.test.kinds * (classes + 1) + self.winner.predicted
        return np.bincount(cells, minlength=classes * (classes + 1)).reshape(classes, -1)

    @property
    def recall(self) -> dict[str, float]:
        return recall(self.test, self.winner.predicted == self.test.kinds)

    @property
    def interval(self) -> tuple[float, float]:
        return push_interval(self.winner.accuracy, self.test.groups)

    @property
    def mirror(self) -> tuple[Result, float] | None:
        """The best linear result, and the cosine between its first two labels' weight vectors."""
        result = self.best(learners=LINEAR_LEARNERS, joint=[False])
        if result is None or not isinstance(result.scorer, Linear):
            return None
        first, second = result.scorer.weights.T[:2]
        lengths = np.linalg.norm(first) * np.linalg.norm(second)
        return (result, float(first @ second / lengths)) if lengths else None

    @cached_property
    def unseen_recordings(self) -> float | None:
        """The winner's accuracy, leaving whole sittings out."""
        samples, seed = self.samples, self.search.seed
        sittings = samples.independent_sittings
        if samples.per_class(sittings).min() < 2:
            return None
        folds = deal(sittings, samples.kinds, FOLDS, seed)

        def right(held: np.ndarray) -> np.ndarray:
            search = Search(samples.select(~held), self.method, seed)
            return _right(search, self.winner.candidate, samples.select(held))

        held_parts = list(folds == np.unique(folds)[:, None])
        return float(np.concatenate(in_threads(right, held_parts)).mean())

    def _pooled(self, chosen: Collection[Result]) -> Result:
        """Join one result of each split."""
        cell, times = Counter(each.candidate.cell for each in chosen).most_common(1)[0]
        usual = next(each for each in chosen if each.candidate.cell == cell)
        predicted = np.concatenate([each.predicted for each in chosen])
        cv_accuracy = float(np.mean([each.candidate.cv_accuracy for each in chosen]))
        return replace(
            usual,
            candidate=replace(usual.candidate, cv_accuracy=cv_accuracy),
            predicted=predicted,
            accuracy=float(np.mean(predicted == self.test.kinds)),
            times_chosen=times,
        )


def evaluate(
    table: Table, method: Method = DEFAULT_METHOD, seed: int = 0, progress: Progress | None = None
) -> Evaluation:
    """Compare every space that a samples table can fill with every learner."""
    samples = labelled_samples(table)
    spaces, left_out = usable_spaces(samples, method.spaces)
    held_parts = _test_parts(samples, method, seed)
    splits = [
        Split(Search(samples.select(~held), method, seed), samples.select(held), [])
        for held in held_parts
    ]
    jobs = [(split, space) for split in splits for space in spaces]
    for (split, _), row in zip(jobs, in_threads(lambda job: _results(*job), jobs, progress)):
        split.results.extend(row)
    test = samples.select(np.concatenate([np.flatnonzero(held) for held in held_parts]))
    return Evaluation(samples, method, splits, test, left_out)


def learning_curve(evaluation: Evaluation) -> dict[int, list[float]]:
    """The winner's test accuracies when it learns from fewer pushes, by the number of pushes."""
    method, seed, winner = evaluation.method, evaluation.search.seed, evaluation.winner

    def point(job: tuple[float, int]) -> tuple[int, float]:
        share, repeat = job
        search, test, _ = evaluation.splits[repeat % len(evaluation.splits)]
        train = search.samples
        part = train.select(held_out(train.groups, train.kinds, share, seed + repeat))
        right = _right(Search(part, method, seed), winner.candidate, test)
        return part.push_count, float(right.mean())

    points = in_threads(point, [(a, b) for a in CURVE_SHARES for b in range(CURVE_REPEATS)])
    curve = {evaluation.train.push_count: [winner.accuracy]}
    for first in range(0, len(points), CURVE_REPEATS):
        counts, accuracies = zip(*points[first : first + CURVE_REPEATS])
        curve.setdefault(round(np.mean(counts)), []).extend(accuracies)
    return dict(sorted(curve.items()))


def _test_parts(samples: Samples, method: Method, seed: int) -> list[np.ndarray]:
    """Mark each split's test rows. Split by push, the test part goes round until all are tested."""
    if not method.by_push:
        return [held_out(np.arange(len(samples)), samples.kinds, TEST_SHARE, seed)]
    count = min(round(1 / TEST_SHARE), samples.per_class(samples.groups).min())
    folds, parts = deal(samples.groups, samples.kinds, count, seed), []
    for fold in np.unique(folds):
        parts.append(folds == fold)
        if len(set(samples.groups[folds <= fold])) >= ENOUGH_TESTED:
            break
    return parts


def _results(split: Split, space: str) -> list[Result]:
    search, test, _ = split
    scaling, problem = search.problem(space)
    x_test = scaling.apply(SPACES[space].features(test.table))
    results = []
    for learner in search.method.learners:
        for candidate in search.candidates(space, learner, problem):
            scorer = candidate.scorer or LEARNERS[learner].fit(candidate.setting, problem)
            predicted = test.classes.decide(scorer.scores(x_test), candidate.joint)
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
