import numpy as np
import pytest
from outcome_pushes import RADIUS_M, RIG, SIZE_M, made_pushes, plan

from pushlab.columns import END_POSE, PLAN_COLUMNS
from pushlab.data import Rig, select_rows
from pushlab.errors import PushlabError
from pushlab.learning.outcome.evaluation import coverage, evaluate_outcome, mean_errors
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.results import RESULTS, measured_results
from pushlab.shapes.cuboid import Cuboid
from pushlab.storage.tables import read_table

UNSEEN = made_pushes(1000, seed=99)


def errors(model, corrected=True):
    return np.array(mean_errors(model.predict(UNSEEN, corrected), UNSEEN))


def test_the_correction_learns_what_the_physics_lacks(model):
    assert errors(model)[1] < 0.75 * errors(model, corrected=False)[1]


def test_twenty_pushes_are_hardly_worse_than_the_prior():
    models = [OutcomeModel.fit(made_pushes(20, seed), RIG) for seed in range(5)]
    assert (sum(map(errors, models)) <= 1.02 * sum(errors(each, False) for each in models)).all()


def test_pushes_beyond_the_anchors_still_help(monkeypatch):
    monkeypatch.setattr("pushlab.learning.outcome.regression.MAX_ANCHORS", 60)
    few, many = (OutcomeModel.fit(made_pushes(count), RIG) for count in (60, 900))
    assert len(many.correction.anchors) == 60
    assert errors(many)[1] < 0.9 * errors(few)[1]


def test_intervals_hold_nine_in_ten(model):
    assert all(0.85 <= share <= 0.96 for share in coverage(model.predict(UNSEEN), UNSEEN).values())


def test_chances_add_up_and_match_how_often_the_box_stays(model):
    predicted, still = model.predict(UNSEEN), measured_results(UNSEEN) == "still"
    assert sum(predicted[f"p_{name}"] for name in RESULTS) == pytest.approx(1)
    assert predicted["p_still"].mean() == pytest.approx(still.mean(), abs=0.02)
    assert np.mean((predicted["p_still"] - still) ** 2) < 0.02


def test_a_far_miss_leaves_the_box_exactly_where_it_is(model):
    predicted = model.predict(plan((0.5, 0.5), (0.6, 0.5), pose=(0.1, 0.2, 3.0)))
    assert [predicted[name][0] for name in END_POSE] == [0.1, 0.2, 3.0]
    assert predicted["p_still"][0] > 0.99


def test_only_the_plan_is_read_and_batching_changes_nothing(model):
    many = model.predict(select_rows(UNSEEN, np.arange(5000) % 1000))
    one = model.predict({name: UNSEEN[name][321] for name in PLAN_COLUMNS})
    assert [many[name][4321] for name in END_POSE] == pytest.approx(
        [one[name][0] for name in END_POSE], abs=1e-6
    )
    assert len(model.predict(select_rows(UNSEEN, slice(0)))["x1"]) == 0


def test_the_tables_origin_does_not_matter(model):
    def moved(pushes):
        return {name: column + 50 * ("x" in name) for name, column in pushes.items()}

    far = OutcomeModel.fit(moved(made_pushes(150)), RIG).predict(moved(UNSEEN))
    assert far["yaw1"] == pytest.approx(model.predict(UNSEEN)["yaw1"], abs=1e-4)


def test_a_few_wild_rows_do_little_harm(model):
    pushes = made_pushes(150)
    pushes["yaw1"][::30] += 1.0
    assert (errors(OutcomeModel.fit(pushes, RIG)) < 1.25 * errors(model)).all()


def test_repeats_of_one_push_are_learnt():
    pushes = select_rows(made_pushes(3), np.ones(30, int))
    assert mean_errors(OutcomeModel.fit(pushes, RIG).predict(pushes), pushes).position_m < 0.0005


@pytest.mark.parametrize(
    "rig, note",
    [
        (Rig(None, RADIUS_M), "box was estimated"),
        (Rig(Cuboid(SIZE_M), None), "radius was estimated"),
        (Rig(Cuboid((0.1, 0.16, 0.04)), RADIUS_M), "swapped"),
    ],
)
def test_the_outline_is_taken_from_the_pushes_when_it_must_be(rig, note):
    model = OutcomeModel.fit(made_pushes(60), rig)
    assert (*model.box_size_m[:2], model.marker_radius_m) == pytest.approx(
        (*SIZE_M[:2], RADIUS_M), abs=0.002
    )
    assert note in model.notes[0]


@pytest.mark.parametrize(
    "pushes, rig, message",
    [
        ({}, RIG, "no pushes"),
        (made_pushes(4), RIG, "at least 5"),
        (made_pushes(5), Rig(None, None), "--box"),
        (made_pushes(60), Rig(Cuboid((0.3, 0.2, 0.04)), RADIUS_M), "show a box of about 0.1"),
        ({name: UNSEEN[name] for name in PLAN_COLUMNS}, RIG, "lack x1, y1, yaw1"),
        ({name: 1000 * column for name, column in UNSEEN.items()}, RIG, "millimetres"),
        ({**UNSEEN, "y1": np.full(1000, np.nan)}, RIG, "y1 of push 1 "),
        ({**UNSEEN, "tip_z0": np.full(1000, 0.8)}, RIG, "above the table"),
        ({**UNSEEN, "speed": np.full(1000, "fast")}, RIG, "speed must be a number"),
    ],
)
def test_bad_pushes_are_refused_by_name(pushes, rig, message):
    with pytest.raises(PushlabError, match=message):
        OutcomeModel.fit(pushes, rig)


def test_results_follow_the_stated_thresholds():
    x1, yaw1, tilt = np.array([[4, 4, 0], [6, -4, 0], [0, 6, 0], [50, 354, 0], [50, 6, 90]]).T
    pushes = {"x1": x1 / 1000, "yaw1": np.radians(yaw1), "tilt": np.radians(tilt)}
    pushes.update(dict.fromkeys(("x0", "y0", "yaw0", "y1"), np.zeros(5)))
    assert tuple(measured_results(pushes)) == RESULTS


def test_evaluation_scores_pushes_that_were_not_learnt():
    pushes = made_pushes(60)
    honest = evaluate_outcome(pushes, RIG)
    assert sorted(honest.tested["x0"]) == sorted(pushes["x0"])
    assert (
        honest.errors.yaw_rad
        > mean_errors(OutcomeModel.fit(pushes, RIG).predict(pushes), pushes)[1]
    )
    assert honest.to_json() == evaluate_outcome(pushes, RIG).to_json()
    assert [point.pushes for point in honest.curve] == [10, 20, 48]


@pytest.mark.parametrize(
    "name, size_m",
    [("abs_rect1", (0.09, 0.09, 0.013)), ("plywood_rect2", (0.08991, 0.11258, 0.013))],
)
def test_real_pushes_beat_the_peer(real_data, name, size_m):
    pushes = read_table(real_data / "pushes" / "outcomes" / f"{name}.csv")
    held = np.arange(len(pushes["x0"])) % 4 == 0
    train = {column: pushes[column][~held] for column in PLAN_COLUMNS + END_POSE}
    test = select_rows(pushes, held)
    ours = mean_errors(OutcomeModel.fit(train, Rig(Cuboid(size_m), 0.00475)).predict(test), test)
    peer = mean_errors({column: test[f"peer_{column}"] for column in END_POSE}, test)
    assert (np.divide(ours, peer) <= 0.8).all()
