import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pushlab.learning.splits import deal, held_out, thin

PUSHES = st.lists(st.integers(3, 40), min_size=2, max_size=5)


def rows_of(pushes_per_class, seed):
    random = np.random.default_rng(seed)
    kinds = np.repeat(np.arange(len(pushes_per_class)), pushes_per_class)
    frames = random.integers(1, 9, len(kinds))
    return np.repeat(7 * random.permutation(len(kinds)), frames), np.repeat(kinds, frames)


@given(PUSHES, st.integers(0, 99))
def test_a_fifth_of_each_class_is_held_out_in_whole_pushes(counts, seed):
    pushes, kinds = rows_of(counts, seed)
    held = held_out(pushes, kinds, 0.2, seed)
    assert not set(pushes[held]) & set(pushes[~held])
    tested = [len(set(pushes[held & (kinds == kind)])) for kind in range(len(counts))]
    assert tested == [max(1, round(count / 5)) for count in counts]


@given(PUSHES, st.integers(0, 99))
def test_every_fold_has_whole_pushes_of_every_class(counts, seed):
    pushes, kinds = rows_of(counts, seed)
    folds = deal(pushes, kinds, min(counts), seed)
    assert len(set(zip(pushes, folds))) == sum(counts)
    assert len(set(zip(kinds, folds))) == len(counts) * min(counts)


def test_thinning_keeps_a_rare_class():
    kinds = np.repeat([0, 1], [10_000, 3])
    assert np.bincount(kinds[thin(kinds, 100, seed=0)]).tolist() == [100, 1]
