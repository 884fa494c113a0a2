"""Cross-validation of every space with every learner. Nothing here sees the test part."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Iterable, NamedTuple, Sequence

import numpy as np

from pushlab.columns import MOTION_COLUMNS
from pushlab.errors import PushlabError
from pushlab.learning.classify.learners import LEARNERS, LINEAR_LEARNERS, Problem, Setting
from pushlab.learning.classify.samples import Samples, check_values
from pushlab.learning.classify.scorers import Scaling, Scorer
from pushlab.learning.spaces import NINE_SPACES, SPACES
from pushlab.learning.splits import FOLDS, deal, thin

MAX_CROSS_VALIDATION_ROWS = 5_000


class Method(NamedTuple):
    """The learning half of a recipe."""

    by_push: bool = True  # each is tested once; otherwise samples are split one by one, once
    scaled: bool = True
    tuned: bool = True
    extended: bool = True  # with the spaces and the kernel learner that the original lacked

    @property
    def spaces(self) -> list[str]:
        return [name for name, space in SPACES.items() if self.extended or space.original]

    @property
    def learners(self) -> list[str]:
        return [name for name in LEARNERS if self.extended or name != "rbf"]

    # The original's contest was between the two linear learners, on the nine spaces.
    @property
    def winning_spaces(self) -> Sequence[str]:
        return self.spaces if self.extended else NINE_SPACES

    @property
    def winning_learners(self) -> Sequence[str]:
        return self.learners if self.extended else LINEAR_LEARNERS

    def groups(self, samples: Samples) -> np.ndarray:
        return samples.groups if self.by_push else np.arange(len(samples))


DEFAULT_METHOD = Method()
ORIGINAL_METHOD = Method(by_push=False, scaled=False, tuned=False, extended=False)
METHODS = {"default": DEFAULT_METHOD, "original": ORIGINAL_METHOD}


@dataclass(frozen=True)
class Candidate:
    """A space and a learner, at the setting that cross-validation liked best."""

    space: str
    learner: str
    joint: bool
    setting: Setting
    cv_accuracy: float
    separation: float  # the mean lead of the right class over the next, in standard deviations
    basic: bool  # it needs only the columns that every samples table has
    scorer: Scorer | None = field(compare=False, repr=False)  # fitted to all, if that came free

    @property
    def cell(self) -> tuple[str, str, bool]:
        """Its place in the results table."""
        return self.space, self.learner, self.joint

    @property
    def rank(self) -> tuple[float, bool, bool, bool, bool, float]:
        """Higher is better. Easy data ties at 100%, so the tie-breaks matter.

        Linear comes before separation, as a unanimous k-NN vote says nothing of how close it was.
        """
        space, linear = SPACES[self.space], self.learner in LINEAR_LEARNERS
        preferences = self.basic, not space.predicts, space.any_speed, linear
        return (self.cv_accuracy, *preferences, self.separation)


class Search:
    """One set of training samples, dealt into folds."""

    def __init__(self, samples: Samples, method: Method, seed: int) -> None:
        self.samples, self.method, self.seed = samples, method, seed % 2**32
        self._rows = thin(samples.kinds, MAX_CROSS_VALIDATION_ROWS, seed)
        groups = method.groups(samples)
        count = np.clip(samples.per_class(groups).min(), 2, FOLDS)
        folds = deal(groups, samples.kinds, count, seed)[self._rows]
        self._folds = np.unique(folds, return_inverse=True)[1]
        self.fold_count = int(self._folds.max()) + 1

    def problem(self, space: str) -> tuple[Scaling, Problem]:
        features = SPACES[space].features(self.samples.table)
        scaling = Scaling(np.zeros(features.shape[1]), np.ones(features.shape[1]))
        if self.method.scaled:
            scaling = Scaling.fit(features)
        kinds, signs = self.samples.kinds, self.samples.classes.signs
        return scaling, Problem(scaling.apply(features), kinds, signs, self.seed)

    def candidates(self, space: str, learner: str, problem: Problem) -> list[Candidate]:
        """Return the best setting with independent labels and, if it differs, with joint ones."""
        grid = LEARNERS[learner].grid if self.method.tuned else [LEARNERS[learner].untuned]
        scores, fits = LEARNERS[learner].sweep(grid, problem.select(self._rows), self._folds)
        whole_fits = fits if self._rows.all() else ()
        basic = set(SPACES[space].columns(self.samples.table)) <= set(MOTION_COLUMNS)
        return [
            best(
                Candidate(space, learner, joint, setting, *self._judge(each, joint), basic, fit)
                for setting, each, fit in zip_longest(grid, scores, whole_fits)
            )
            for joint in (False, True)[: 1 + self.samples.classes.can_be_joint]
        ]

    def compare(self, space: str) -> list[Candidate]:
        _, problem = self.problem(space)
        return [c for name in self.method.learners for c in self.candidates(space, name, problem)]

    def fit(self, candidate: Candidate) -> tuple[Scaling, Scorer]:
        scaling, problem = self.problem(candidate.space)
        return scaling, LEARNERS[candidate.learner].fit(candidate.setting, problem)

    def unseen_support(self, candidate: Candidate) -> tuple[np.ndarray, np.ndarray]:
        """A candidate's out-of-fold support for each class, and those samples' true classes."""
        problem = self.problem(candidate.space)[1].select(self._rows)
        sweep = LEARNERS[candidate.learner].sweep([candidate.setting], problem, self._folds)
        return self.samples.classes.support(sweep.scores[0], candidate.joint), problem.kinds

    def _judge(self, scores: np.ndarray, joint: bool) -> tuple[float, float]:
        classes, kinds = self.samples.classes, self.samples.kinds[self._rows]
        support = classes.support(scores, joint)
        right = kinds[:, None] == np.arange(support.shape[1])
        lead = support[right] - np.where(right, -np.inf, support).max(axis=1)
        accuracy = np.mean(classes.decide(scores, joint) == kinds)
        return float(accuracy), float(lead.mean() / (lead.std() + 1e-12))


def best(candidates: Iterable[Candidate]) -> Candidate:
    return max(candidates, key=lambda candidate: candidate.rank)


def usable_spaces(samples: Samples, names: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Return the spaces that the samples can fill, and why they cannot fill the others."""
    table = samples.table
    wanted = dict.fromkeys(column for name in names for column in SPACES[name].columns(table))
    check_values(table, filter(table.__contains__, wanted), gaps=True)
    lacking = {name: reason for name in names if (reason := SPACES[name].lacks(table))}
    if len(lacking) == len(names):
        raise PushlabError(
            f"space {names[0]} cannot be used: {lacking[names[0]]}; "
            "give recordings or a CSV that have it"
        )
    return [name for name in names if name not in lacking], lacking
