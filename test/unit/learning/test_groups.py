"""Copies, repeats and pieces of one stroke are kept, and improve no score."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_samples import made_samples, with_random_labels
from outcome_pushes import RADIUS_M, RIG, SIZE_M, made_pushes
from stored_pushes import RIG_FLAGS, planar_rows, some_pushes, write_planar_csv

import pushlab
from pushlab.cli.main import main
from pushlab.data import Tracks, join_tables, row_count, select_rows
from pushlab.learning.classify.samples import labelled_samples
from pushlab.learning.groups import push_groups
from pushlab.learning.outcome.evaluation import coverage, evaluate_outcome
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.storage.tables import write_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rounded(table, decimals):
    return {name: np.round(column, decimals) for name, column in table.items()}


def imported(name, rows, label):
    write_planar_csv(f"{name}.csv", rows)
    assert main(["import", f"{name}.csv", "-o", f"{name}.bag", "--label", label, *RIG_FLAGS]) == 0
    return f"{name}.bag"


def test_a_rounded_copy_does_not_lift_random_labels_above_chance():
    table = with_random_labels(made_samples(pushes=30, frames=5, noise=0.2), 0)
    write_table("a.csv", table)
    write_table("b.csv", rounded(table, 4))
    evaluation = pushlab.evaluate(pushlab.load_data("a.csv", "b.csv"))
    assert (evaluation.samples.push_count, evaluation.samples.group_count) == (120, 60)
    assert evaluation.winner.accuracy < 0.7 and evaluation.unseen_recordings is None


@given(st.integers(3, 8), st.integers(1, 3), st.integers(0, 99))
def test_a_rounded_trimmed_and_shuffled_copy_joins_its_own_push(decimals, step, seed):
    table = made_samples(pushes=4, frames=9, seed=seed)
    rows = np.random.default_rng(seed).permutation(np.arange(0, 72, step))
    copy = select_rows({**rounded(table, decimals), "push": table["push"] + 8}, rows)
    samples = labelled_samples(join_tables([table, copy]))
    assert len(set(zip(samples.pushes % 8, samples.groups))) == samples.group_count == 8


def test_a_rounded_copy_of_pushes_improves_no_error_and_narrows_no_interval():
    pushes, unseen = made_pushes(80), made_pushes(500, seed=1)
    doubled = join_tables([pushes, rounded(pushes, 4)])
    alone, both = evaluate_outcome(pushes, RIG), evaluate_outcome(doubled, RIG)
    assert (both.pushes, both.groups) == (160, 80)
    assert both.errors.position_m > 0.9 * alone.errors.position_m
    assert min(coverage(OutcomeModel.fit(doubled, RIG).predict(unseen), unseen).values()) > 0.8


def test_one_log_on_two_clocks_counts_as_its_own_pushes():
    rows = planar_rows(Tracks.join(some_pushes(4)))
    zeroed = rows - rows[0, 0] * np.eye(6)[0]
    rotate = planar_rows(Tracks.join(some_pushes(4, offset=0.9)))
    bags = imported("a", rows, "move"), imported("b", zeroed, "move")
    samples = labelled_samples(pushlab.load_data(*bags, imported("c", rotate, "rotate")).samples)
    assert samples.per_class(samples.groups).tolist() == [4, 4]


def test_a_robots_repeats_are_all_kept_and_never_parted():
    pushes = select_rows(made_pushes(4, seed=3), np.arange(60) % 4)
    pushes["x1"] = pushes["x1"] + np.random.default_rng(0).normal(0, 2e-4, 60)
    write_table("a.csv", rounded(pushes, 3))
    data = pushlab.load_data("a.csv", box=SIZE_M, marker_radius=RADIUS_M)
    assert pushlab.train(data).pushes == pushlab.evaluate(data).pushes == 60
    assert len(set(zip(np.arange(60) % 4, push_groups(data.pushes)))) == 4


def test_pushes_that_share_most_of_their_values_stay_apart():
    table = made_samples(pushes=10, frames=5)
    table.update(dict.fromkeys(("x", "y", "z", "vx", "vy", "vz", "wx", "wy"), np.zeros(100)))
    write_table("a.csv", table)
    samples = pushlab.evaluate(pushlab.load_data("a.csv")).samples
    assert samples.push_count == 20 and samples.group_count > 10


def test_the_pieces_of_one_long_stroke_are_too_few_pushes(capsys):
    t = np.arange(0, 200, 0.1)
    x, noise = 0.002 * np.clip(t - 2, 0, 190), np.random.default_rng(0).normal(0, 2e-5, (2000, 6))
    for label, offset_m in (("move", 0), ("rotate", 0.05)):
        rows = np.column_stack([t, x, 0 * t, 0 * t, x - 0.1, 0 * t + offset_m])
        imported(label, rows + noise * (np.arange(6) > 0), label)
    assert row_count(pushlab.load_data("move.bag").pushes) >= 4
    assert main(["export", "move.bag", "rotate.bag", "-o", "samples.csv"]) == 0
    assert main(["edit", "move.bag", "-o", "holed.bag", "--drop", "1"]) == 0
    for paths in (["move.bag", "rotate.bag"], ["samples.csv"], ["holed.bag", "rotate.bag"]):
        assert main(["evaluate", *paths]) == 1
        assert "too few pushes: move has 1" in capsys.readouterr().err


def test_rows_that_continue_each_other_are_one_stroke_in_any_order():
    x = np.random.default_rng(0).permutation(12) * 0.01
    along = {"x0": x, "x1": x + 0.01, "tip_x0": x - 0.09, "tip_x1": x - 0.08}
    stroke = {name: along.get(name, 0 * x) for name in made_pushes(1)}
    groups = push_groups(join_tables([stroke, made_pushes(5)]))
    assert len(set(groups[:12])) == 1 and len(set(groups)) == 6


def test_the_real_tables_shared_pushes_fall_together(real_data):
    names = ("samples.csv", "samples_coupled.csv")
    both = pushlab.load_data([real_data / "pushes" / name for name in names]).samples
    samples = labelled_samples(both)
    assert samples.push_count == 138 + 283
    assert set(samples.groups[:138]) <= set(samples.groups[138:])


def test_a_copy_in_centimetres_or_with_yaw_wrapped_otherwise_joins_its_own_push():
    pushes = made_pushes(40)
    turned = {**pushes, **{name: pushes[name] % (2 * np.pi) for name in ("yaw0", "yaw1")}}
    for copy in (rounded(pushes, 2), turned):
        groups = push_groups(join_tables([pushes, copy]))
        assert groups[:40].tolist() == groups[40:].tolist() and len(set(groups)) == 40


def test_one_group_that_holds_nearly_every_push_is_too_few():
    pushes = select_rows(made_pushes(3), np.array([0] * 20 + [1, 2]))
    with pytest.raises(pushlab.PushlabError, match="nearly all are pieces or repeats of one"):
        evaluate_outcome(pushes, RIG)
