"""The learnt correction: a Gaussian process over the prior's own parameters.

Friction and support differ from place to place and from face to face, so the parameters are
smooth fields, and the prior's slopes turn them into motion. The fields are kept at a bounded
number of anchor pushes (subset of regressors), which makes training linear in the pushes.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Iterator

import numpy as np

from pushlab.learning.outcome.effects import Effects, Similarity

_CHUNK = 64  # strokes whose kernels fit the processor's cache


@dataclass(frozen=True)
class Correction:
    anchors: np.ndarray  # (anchors, CONTEXTS, CONTEXT_WIDTH)
    weights: np.ndarray  # (CONTEXTS, anchors, columns)

    def predict(self, effects: Effects) -> np.ndarray:
        """Return (strokes, 3) to add to the prior's motion."""
        similarity, weights = self._single_precision
        fields = np.empty(effects.slopes.shape[::2])
        for rows in chunks(len(fields)):
            fields[rows] = (similarity(effects.contexts[rows]) @ weights).sum(axis=0)
        return np.einsum("nic,nc->ni", effects.slopes, fields)

    @functools.cached_property
    def _single_precision(self) -> tuple[Similarity, np.ndarray]:
        return Similarity(self.anchors, np.float32), self.weights.astype(np.float32, "C")


def chunks(count: int) -> Iterator[slice]:
    return (slice(first, first + _CHUNK) for first in range(0, count, _CHUNK))
