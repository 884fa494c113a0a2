"""Scoring answers against labels, and a saved motion model on new samples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from pushlab.counts import counted
from pushlab.data import Table
from pushlab.learning import fingerprints
from pushlab.learning.classify.model import UNKNOWN, MotionModel
from pushlab.learning.classify.samples import Samples, any_labelled_samples

CONFIDENCE = 0.95

_HOLDING_SHARE = 0.9  # of the accuracy that a model had when it was trained


@dataclass(frozen=True)
class SavedMotionScore:
    """How a model that was trained before does on these samples."""

    model: MotionModel
    samples: Samples
    answers: np.ndarray  # a label for each sample
    seen: int  # of the pushes were among those that it learnt from

    @property
    def right(self) -> np.ndarray:
        """For a label that the model never learnt, the right answer is `unknown`."""
        known = self.model.classes.names
        wanted = [name if name in known else UNKNOWN for name in self.samples.classes.names]
        return self.answers == np.array(wanted)[self.samples.kinds]

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def interval(self) -> tuple[float, float]:
        return push_interval(self.accuracy, self.samples.groups)

    @property
    def recall(self) -> dict[str, float]:
        return recall(self.samples, self.right)

    @property
    def unknown_share(self) -> float:
        return float(np.mean(self.answers == UNKNOWN))

    @property
    def holds(self) -> bool:
        return self.accuracy >= _HOLDING_SHARE * self.model.cv_accuracy

    def __repr__(self) -> str:
        return (
            f"<SavedMotionScore: {'holds' if self.holds else 'does not hold'}, "
            f"{self.accuracy:.1%} right on {counted(self.samples.push_count, 'push', spec=',')}, "
            f"of which it learnt from {self.seen:,}>"
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "task": "motion",
            "accuracy": self.accuracy,
            "interval": self.interval,
            "recall": self.recall,
            "unknown": self.unknown_share,
            "holds": self.holds,
            "samples": len(self.samples),
            "pushes": self.samples.push_count,
            "seen": self.seen,
        }


def score_saved(model: MotionModel, table: Table) -> SavedMotionScore:
    samples = any_labelled_samples(table)
    answers = model.predict(samples.table)["label"]
    tested = fingerprints.of_samples(samples.table, samples.pushes, model.columns)
    seen = fingerprints.among(tested, model.fingerprints)
    return SavedMotionScore(model, samples, answers, int(seen.sum()))


def recall(samples: Samples, right: np.ndarray) -> dict[str, float]:
    """The share of each class's samples that were answered right."""
    names = samples.classes.names
    return {
        names[kind]: float(right[samples.kinds == kind].mean()) for kind in np.unique(samples.kinds)
    }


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
