"""Stratified splits that keep each group, such as a push, on one side.

scikit-learn's splitters refuse a class with fewer members than folds, and its grouped one takes
minutes over 200,000 groups. Dealing the groups out class by class needs neither.
"""

from __future__ import annotations

import numpy as np

TEST_SHARE = 0.2
FOLDS = 10


def held_out(groups: np.ndarray, kinds: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Mark the rows of a `share` of each class's groups, and of at least one."""
    place, kind, group_of_row = _line_up(groups, kinds, seed)
    sizes = np.bincount(kind)
    rank = place - (np.cumsum(sizes) - sizes)[kind]
    return (rank < np.maximum(np.round(share * sizes), 1)[kind])[group_of_row]


def deal(groups: np.ndarray, kinds: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Give each row a fold. Fewer groups than folds make fewer folds."""
    place, _, group_of_row = _line_up(groups, kinds, seed)
    return (place % folds)[group_of_row]


def thin(kinds: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Mark about `most` rows, or all if there are no more, in their classes' proportions."""
    return held_out(np.arange(len(kinds)), kinds, min(most / len(kinds), 1.0), seed)


def _line_up(groups: np.ndarray, kinds: np.ndarray, seed: int) -> tuple[np.ndarray, ...]:
    """Shuffle the groups within each class. A group of mixed classes takes a random row's."""
    random = np.random.default_rng(seed)
    group_of_row = np.unique(groups, return_inverse=True)[1]
    rows = random.permutation(len(groups))
    kind = np.empty(group_of_row.max() + 1, int)
    kind[group_of_row[rows]] = kinds[rows]
    place = np.argsort(np.lexsort((random.random(len(kind)), kind)))
    return place, kind, group_of_row
