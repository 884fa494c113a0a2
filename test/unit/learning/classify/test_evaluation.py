import numpy as np
import pytest
from made_samples import made_samples, with_random_labels
from scipy.stats import binomtest

from pushlab.data import select_rows
from pushlab.errors import PushlabError
from pushlab.labels import PROTOCOLS
from pushlab.learning.classify.ablation import ablate
from pushlab.learning.classify.evaluation import evaluate, learning_curve
from pushlab.learning.classify.scores import push_interval
from pushlab.learning.classify.selection import ORIGINAL_METHOD
from pushlab.motion.recipes import DEFAULT, ORIGINAL
from pushlab.storage.tables import read_table

LABELS = [label for label, protocol in PROTOCOLS.items() if protocol.flags]


@pytest.fixture(scope="module")
def two():
    return evaluate(made_samples())


def table_of(evaluation):
    return [(result.candidate, result.accuracy, result.margins) for result in evaluation.results]


def test_tells_two_labels_apart_on_unseen_pushes(two):
    assert two.winner.accuracy == 1.0
    assert two.majority == 0.5
    assert two.recall == {"move": 1.0, "rotate": 1.0}
    assert two.confusion.tolist() == [[120, 0, 0], [0, 120, 0]]


def test_every_push_is_tested_once_by_a_split_that_never_saw_it(two):
    assert np.bincount(two.test.pushes).tolist() == [10] * 24 and len(two.splits) == 5
    for search, test, _ in two.splits:
        assert sorted({*search.samples.pushes, *test.pushes}) == list(range(24))
        assert not set(search.samples.pushes) & set(test.pushes)
    assert two.interval[0] == pytest.approx(0.025 ** (1 / 24))


def test_a_large_set_stops_early_and_the_original_recipe_splits_once(monkeypatch):
    monkeypatch.setattr("pushlab.learning.classify.evaluation.ENOUGH_TESTED", 8)
    assert evaluate(made_samples(pushes=10, frames=2)).test.push_count == 8
    assert len(evaluate(made_samples(), ORIGINAL_METHOD).test) == 48


def test_the_winners_score_is_that_of_each_splits_own_choice():
    evaluation = evaluate(with_random_labels(made_samples(frames=2), 0))
    chosen = [max(s.results, key=lambda r: r.candidate.rank) for s in evaluation.splits]
    right = sum(r.accuracy * len(s.test) for r, s in zip(chosen, evaluation.splits))
    assert len({each.candidate.cell for each in chosen}) > 1
    assert evaluation.winner.accuracy == pytest.approx(right / 48)


def test_both_edges_defeat_a_linear_learner_on_the_contact_point_but_not_a_kernel(two):
    assert two.result("9", "svm").candidate.cv_accuracy < 0.85
    assert two.result("9", "rbf").candidate.cv_accuracy > 0.9


def test_the_weights_mirror_each_other_only_for_opposite_labels(two):
    assert two.mirror[1] == pytest.approx(-1)
    assert evaluate(made_samples(("move", "rotate", "both"))).mirror[1] > -0.99


def test_the_same_seed_gives_the_same_table(two):
    assert table_of(evaluate(made_samples())) == table_of(two)
    assert table_of(evaluate(made_samples(), seed=1)) != table_of(two)


def test_the_test_part_chooses_nothing(two):
    table = made_samples()
    tested = np.isin(table["push"], two.splits[0].test.pushes)
    for name in ("y", "vx", "wz", "angle"):
        table[name] = np.where(tested, 5 * table[name][::-1], table[name])
    spoilt, clean = evaluate(table).splits[0], two.splits[0]
    assert max(spoilt.results, key=lambda result: result.candidate.rank).accuracy < 1
    assert [(a, c) for a, _, c in table_of(spoilt)] == [(a, c) for a, _, c in table_of(clean)]


def test_tells_every_label_apart_independently_and_jointly():
    evaluation = evaluate(made_samples(LABELS, pushes=20, frames=4))
    assert sorted(evaluation.recall) == sorted(LABELS)
    assert evaluation.best(joint=[False]).accuracy >= 0.9
    assert evaluation.best(joint=[True]).accuracy >= 0.9


def test_random_labels_score_near_chance_by_push_but_not_by_sample():
    tables = [with_random_labels(made_samples(pushes=30, frames=8, noise=0.1), s) for s in range(5)]
    assert 0.3 < np.mean([evaluate(table).winner.accuracy for table in tables]) < 0.7
    by_sample = evaluate(tables[0], ORIGINAL_METHOD._replace(scaled=True))
    assert by_sample.best(learners=["knn"]).accuracy > 0.8
    assert by_sample.winner.candidate.learner in ("amp", "svm")


def test_the_interval_counts_pushes_and_not_samples():
    expected = binomtest(18, 20).proportion_ci()
    for frames in (1, 500):
        assert push_interval(0.9, np.repeat(np.arange(20), frames)) == pytest.approx(expected)
    assert push_interval(1.0, np.arange(10)) == pytest.approx((0.025**0.1, 1.0))


def test_leaving_recordings_out_exposes_a_feature_that_only_names_the_recording(two):
    table = made_samples()
    table["sitting"] = table["push"] // 6
    assert two.unseen_recordings is None
    assert evaluate(table).unseen_recordings > 0.95
    tell_tale = {name: table[name] for name in ("move", "rotate", "push", "sitting")}
    tell_tale["depth_0"] = np.array([0.0, 2.0, 1.0, 3.0])[table["sitting"]] + table["push"] / 100
    evaluation = evaluate(tell_tale)
    assert evaluation.spaces == ["depth"]
    assert evaluation.winner.accuracy == 1.0
    assert evaluation.unseen_recordings <= 0.5


def test_few_pushes_get_fewer_folds():
    evaluation = evaluate(made_samples(pushes=3, frames=1))
    assert (evaluation.search.fold_count, len(evaluation.splits)) == (2, 3)


def test_a_few_gaps_in_an_optional_column_keep_its_space():
    table = made_samples()
    table["angle"][::20] = np.nan
    assert "marker" in evaluate(table).spaces


def test_the_learning_curve_ends_at_the_winner(two):
    curve = learning_curve(two)
    assert (min(curve), max(curve)) == (2, 19)
    assert curve[19] == [two.winner.accuracy]


def test_the_ablation_runs_from_the_original_recipe_to_the_default():
    table, asked = made_samples(pushes=4, frames=3), []
    steps = ablate(lambda recipe: asked.append(recipe) or table)
    assert (asked[0], asked[-1], len(asked)) == (ORIGINAL, DEFAULT, 4)
    assert table_of(steps[0].evaluation) == table_of(evaluate(table, ORIGINAL_METHOD))
    assert table_of(steps[-1].evaluation) == table_of(evaluate(table))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: {}, "no labelled samples"),
        (lambda t: select_rows(t, t["move"] == 1), "every sample is labelled move"),
        (lambda t: select_rows(t, t["push"] < 14), "rotate has 2"),
        (lambda t: {**t, "vx": np.where(t["push"] == 1, np.nan, 0)}, "vx is nan in sample 11"),
        (lambda t: {**t, "angle": t["angle"] + np.inf}, "angle is inf"),
        (lambda t: {**t, "angle": t["angle"].astype(str)}, "angle holds text"),
        (lambda t: {**t, "push": np.arange(240) % 2}, "move has 2"),
        (lambda t: {**t, "move": 2 * t["move"]}, "only 0 and 1"),
        (lambda t: {**t, "move": 0 * t["move"], "rotate": 0 * t["move"]}, "no sample has a label"),
    ],
)
def test_bad_samples_are_named(spoil, message):
    with pytest.raises(PushlabError, match=message):
        evaluate(spoil(made_samples()))


@pytest.mark.parametrize(("name", "least"), [("samples", 0.98), ("samples_coupled", 0.88)])
def test_real_pushes_over_two_seeds(real_data, name, least):
    table = read_table(real_data / "pushes" / f"{name}.csv")
    assert np.mean([evaluate(table, seed=seed).winner.accuracy for seed in range(2)]) >= least
