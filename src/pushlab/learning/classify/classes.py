"""From 0/1 label columns to classes, and from classes to the binary problems that learners solve.

There is one problem for each label column. With more than two classes there is also one for each
class against the rest, and those give the *joint* answer.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from pushlab.labels import label_of


@dataclass(frozen=True)
class Classes:
    flags: tuple[str, ...]  # the label columns
    bits: np.ndarray  # (classes, flags) of 0 and 1

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(label_of(compress(self.flags, row)) for row in self.bits)

    @cached_property
    def signs(self) -> np.ndarray:
        """(classes, problems): each class's target in each problem, +1 or -1."""
        own = np.eye(len(self.bits))[:, : len(self.bits) * self.can_be_joint]
        return 2.0 * np.hstack([self.bits, own]) - 1.0

    @property
    def can_be_joint(self) -> bool:
        return len(self.bits) > 2

    @property
    def coupled(self) -> bool:
        return bool((self.bits.sum(axis=1) > 1).any())

    def decide(self, scores: np.ndarray, joint: bool) -> np.ndarray:
        """Turn (..., problems) scores into classes; len(names) where the labels make no class."""
        if joint:
            return self.support(scores, joint).argmax(axis=-1)
        matches = ((scores[..., None, : len(self.flags)] > 0) == self.bits).all(axis=-1)
        return np.where(matches.any(axis=-1), matches.argmax(axis=-1), len(self.bits))

    def support(self, scores: np.ndarray, joint: bool) -> np.ndarray:
        """(..., classes): how far the scores agree with each class."""
        problems = slice(len(self.flags), None) if joint else slice(len(self.flags))
        return scores[..., problems] @ self.signs[:, problems].T
