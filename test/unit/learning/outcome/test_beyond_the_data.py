"""Away from its pushes a model falls back on the prior, says so, and stays possible."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from outcome_pushes import RADIUS_M, RIG, SIZE_M, made_pushes, plan, simulated_pushes

import pushlab
from pushlab.cli.main import main
from pushlab.columns import END_POSE
from pushlab.data import select_rows
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.evaluation import coverage, evaluate_outcome, mean_errors
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.parameters import CENTER
from pushlab.settings import load_settings
from pushlab.simulation.rig import SimulatedRig
from pushlab.storage.tables import write_table

NEAR = plan((-0.1, 0.02), (-0.05, 0.02))


@pytest.fixture(scope="module")
def simulated():
    with SimulatedRig(load_settings()) as rig:
        return simulated_pushes(rig, 240), rig.rig


def half_width_m(answer):
    return answer["x1_high"][0] - answer["x1"][0]


@pytest.mark.parametrize("part", ["half the table", "short strokes"])
def test_on_the_rest_it_is_no_worse_than_its_prior_and_its_intervals_hold(simulated, part):
    pushes, rig = simulated
    lengths_m = np.hypot(pushes["tip_x1"] - pushes["tip_x0"], pushes["tip_y1"] - pushes["tip_y0"])
    learnt = pushes["x0"] < 0 if part == "half the table" else lengths_m < 0.04
    model, rest = OutcomeModel.fit(select_rows(pushes, learnt), rig), select_rows(pushes, ~learnt)
    ours, prior = (mean_errors(model.predict(rest, corrected), rest) for corrected in (True, False))
    assert (np.divide(ours, prior) <= 1.1).all()
    assert min(coverage(model.predict(rest), rest).values()) >= 0.8


def test_short_real_strokes_on_one_face_predict_a_long_one(real_data):
    path = real_data / "pushes/short_strokes.csv"
    model = pushlab.train(pushlab.load_data(path, box=(0.09, 0.09, 0.013), marker_radius=0.00475))
    answer = model.predict(plan((0.3, 0), (0.35, 0), pose=(0.35, 0, 0)))
    assert answer["x1"][0] - 0.35 == pytest.approx(0.05, abs=0.002)
    assert np.linalg.norm(model.prior.parameters[CENTER]) < 1  # the block is uniform


@pytest.mark.parametrize(
    "far",
    [
        plan((49.9, 0.02), (49.95, 0.02), pose=(50, 0, 0)),
        {**NEAR, "speed": 2.0},
        plan((-0.1, 0.002), (0.2, 0.002)),
        {**NEAR, "length": 0.16, "width": 0.3, "height": 0.04},
    ],
    ids=["place", "speed", "length", "box"],
)
def test_far_from_the_data_the_correction_fades_and_the_intervals_widen(model, far):
    answer, by_prior, near = model.predict(far), model.predict(far, False), model.predict(NEAR)
    assert near["novelty"][0] < 0.1 < 0.99 < answer["novelty"][0]
    assert answer["yaw1"] == pytest.approx(by_prior["yaw1"], abs=1e-4)
    assert half_width_m(answer) > 3 * half_width_m(near)


@pytest.mark.parametrize(
    "stroke, words",
    [
        (plan((-0.05, 0), (0, 0)), "starts inside the box"),
        ({**NEAR, "tip_z0": [0.02, -0.03]}, "row 2 is under the table"),
        (plan((-10, 2), (-6, 2)), "centimetres"),
        (plan((-0.1, 0), (0, 0), pose=(0, 0, 90)), "degrees"),
        ({**NEAR, "speed": 60}, "millimetres"),
        ({**NEAR, "tip_z0": 20}, "millimetres"),
        ({**NEAR, "marker_radius": 12}, "in metres"),
        ({**NEAR, "x0": [0, 0], "speed": [0.1] * 3}, "differ in length"),
    ],
)
def test_a_stroke_that_cannot_be_is_refused(model, stroke, words):
    with pytest.raises(pushlab.PushlabError, match=words):
        model.predict(stroke)


@given(st.floats(-30, 30), st.integers(0, 99))
def test_however_wrong_the_correction_the_marker_ends_outside_the_box(model, gain, seed):
    wrong = replace(model.correction, weights=gain * model.correction.weights)
    pushes = made_pushes(50, seed)
    answer = OutcomeModel(**{**vars(model), "correction": wrong}).predict(pushes)
    tip = pushes["tip_x1"] - answer["x1"] + 1j * (pushes["tip_y1"] - answer["y1"])
    tip *= np.exp(-1j * answer["yaw1"])
    beyond_m = np.maximum(np.abs([tip.real, tip.imag]).T - np.array(SIZE_M[:2]) / 2, 0)
    assert np.linalg.norm(beyond_m, axis=1).min() > RADIUS_M - 0.00301


def test_one_stroke_is_tried_at_many_heights_or_speeds(tall_model):
    stroke = plan((0.01, -0.06), (0.01, 0.03))
    results = tall_model.predict({**stroke, "tip_z0": [0.02, 0.2]})["result"]
    assert results.tolist() == ["left", "toppled"]
    assert len(tall_model.predict({**stroke, "speed": np.array([0.03, 0.05, 0.1])})["x1"]) == 3


def test_a_saved_model_keeps_its_constants_when_the_defaults_change(model, tmp_path, monkeypatch):
    pushes = {**made_pushes(50, 7), "speed": 0.3}
    pushlab.save_model(model, tmp_path / "model.json")
    expected, changed = model.predict(pushes), tuple(np.multiply(v, 1.1) for v in Constants())
    monkeypatch.setattr(Constants.__new__, "__defaults__", changed)
    assert Constants().jacobian_step != model.prior.constants.jacobian_step
    np.testing.assert_equal(pushlab.load_model(tmp_path / "model.json").predict(pushes), expected)


def test_a_saved_model_is_asked_whether_it_holds_on_a_new_surface(model, tmp_path, capsys):
    pushlab.save_model(model, tmp_path / "model.json")
    same = made_pushes(80, seed=5)
    slippery = {**same, "yaw1": same["yaw0"] + 1.6 * (same["yaw1"] - same["yaw0"])}
    slippery["x1"] = same["x1"] + 0.2 * (same["x1"] - same["x0"])
    cases = {
        "same": (same, True, 0),
        "new": (slippery, False, 0),
        "own": (made_pushes(150), True, 150),
    }
    for name, (pushes, holds, seen) in cases.items():
        write_table(tmp_path / f"{name}.csv", pushes)
        words = f"evaluate {name}.csv --model model.json --json out.json --html out.html".split()
        assert main([str(tmp_path / word) if "." in word else word for word in words]) == 0
        score = json.loads((tmp_path / "out.json").read_text())
        assert (score["holds"], score["seen"]) == (holds, seen)
        assert score["error"] == pytest.approx(mean_errors(model.predict(pushes), pushes)._asdict())
        assert ("The model holds" in capsys.readouterr().out) == holds


def test_the_learning_curve_rises_when_most_pushes_toppled():
    pushes = {**made_pushes(60), "tilt": np.where(np.arange(60) % 3, 1.57, 0)}
    counts = [point.pushes for point in evaluate_outcome(pushes, RIG).curve]
    assert len(counts) > 1 and counts == sorted(set(counts))


def test_the_noise_floor_is_never_above_the_error(model):
    pushes = made_pushes(14)
    exact = model.predict(pushes, corrected=False)
    evaluation = evaluate_outcome({**pushes, **{name: exact[name] for name in END_POSE}}, RIG)
    assert (np.array(evaluation.noise_floor) <= evaluation.errors).all()
