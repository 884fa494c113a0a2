"""The learnt correction: a Gaussian process over the prior's own parameters.

Friction and support differ from place to place and from face to face. So a push x is modelled as

    motion(x) = prior(x) + J(x) (field(x) + noise) + M(x) maps.

J(x) is the stroke's (3, COLUMNS) Jacobian: how each *effect*, such as a shifted centre of friction,
would move the box (effects.py). The field says how much of each effect there is at x. It is a sum
of smooth functions, one of each *context*, such as the box's place (contexts.py). The noise is the
part of each effect that differs from push to push. A stroke that misses the box has no Jacobian to
speak of, and so no correction.

The maps are of the table and of the base, and M(x) is how the stroke feels them (maps.py).

The field is kept at a bounded number of *anchors* a, which are training pushes:

    field(x) = sum over contexts c and anchors a of similarity_c(x, a) weights[c, a].

variances.py learns which effects vary with which contexts, and regression.py finds the weights.
uncertainty.py sizes the intervals, and support.py says where the correction is not to be trusted.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from pushlab.learning.outcome.contexts import Similarity, chunks
from pushlab.learning.outcome.effects import COLUMNS, Linearization
from pushlab.learning.outcome.maps import MAPS, NODES, mapped_motions

NO_MAPS = {"grids": np.ones((MAPS, 3)), "maps": np.zeros((MAPS, NODES))}


@dataclass(frozen=True)
class Correction:
    anchors: np.ndarray  # (anchors, CONTEXTS, CONTEXT_WIDTH)
    weights: np.ndarray  # (CONTEXTS, anchors, COLUMNS)
    grids: np.ndarray  # (MAPS, 3): see maps.grids_under
    maps: np.ndarray  # (MAPS, NODES) coefficients

    def predict(self, linearized: Linearization) -> np.ndarray:
        """Return J(x) field(x) + M(x) maps as (strokes, 3), in metres: see yaw_as_length."""
        similarity, weights = self._single_precision
        field = np.empty((len(linearized.jacobian), COLUMNS))
        for rows in chunks(len(field)):
            field[rows] = (similarity(linearized.contexts[rows]) @ weights).sum(axis=0)
        mapped_m = mapped_motions(linearized.readings, self.grids, self.maps)
        return np.einsum("nic,nc->ni", linearized.jacobian, field) + mapped_m

    @functools.cached_property
    def _single_precision(self) -> tuple[Similarity, np.ndarray]:
        """It is faster, and its rounding is far below a tracker's error."""
        return Similarity(self.anchors, np.float32), self.weights.astype(np.float32, "C")
