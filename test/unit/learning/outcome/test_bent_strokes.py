"""Recordings are learnt and scored along the marker's real paths."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outcome_pushes import RIG, plan, tipping_with
from outline_pushes import (
    ELL,
    HEIGHT_M,
    RADIUS_M,
    TEE,
    pairs,
    pushed_along,
    pushes_on,
    tracks_of,
    weave,
)
from stored_pushes import make_recording

import pushlab
from pushlab import rigs
from pushlab.cli.main import main
from pushlab.columns import END_POSE
from pushlab.data import Rig
from pushlab.learning.outcome.evaluation import mean_errors
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.strokes import planar, strokes_of
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.prism import Prism
from pushlab.storage.recording.recorder import record
from pushlab.storage.tables import read_table

BOX = Cuboid((0.12, 0.09, HEIGHT_M))


def recorded(path, shape, *plays):
    rig = Rig(shape, RADIUS_M)
    chunks = [(tracks_of(*play, 100.0 * n + 100), rig) for n, play in enumerate(plays)]
    record(path, chunks, "camera", "free", load_settings())
    return pushlab.load_data(path)


def miss_m(model, shape):
    """The mean error over unseen stretches of 6 cm."""
    tips, poses = weave(shape, 14, seed=3)
    ends = [pushlab.rollout(model, poses[n], tips[n : n + 31])[-1] for n in range(60, 390, 30)]
    return abs(planar(np.array(ends) - poses[90:420:30])).mean()


@pytest.mark.parametrize("shape", [BOX, ELL], ids=str)
def test_one_unbroken_play_gives_a_model_and_a_score(tmp_path, shape):
    data = recorded(tmp_path / "play.bag", shape, weave(shape, 25))
    assert len(data.pushes["push"]) < 5
    assert miss_m(pushlab.train(data, "outcome"), shape) < 0.0015
    evaluation = pushlab.evaluate(data, "outcome")
    assert evaluation.errors.position_m < 0.001
    assert not any("left out" in note for note in evaluation.notes)


def test_a_table_of_mostly_bent_pushes_is_refused_for_that_reason():
    pushes = {**pushes_on(BOX, 12), "bent": np.arange(12) > 1}
    with pytest.raises(pushlab.PushlabError, match="10 of 12 pushes are bent"):
        OutcomeModel.fit(pushes, Rig(BOX, RADIUS_M))


@pytest.mark.parametrize("frames, words", [(6, "something else"), (40, "cannot explain")])
def test_blows_and_slow_drags_do_not_spoil_it(tmp_path, frames, words):
    data = recorded(
        tmp_path / "play.bag", BOX, *(weave(BOX, 9, n, [5], frames) for n in (0, 1, 4, 5))
    )
    model = pushlab.train(data, "outcome")
    assert miss_m(model, BOX) < 0.0015
    assert any(words in note for note in model.notes)


def test_predict_and_evaluate_follow_a_bent_stroke_where_its_chord_is_far_out(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    model = pushlab.train(recorded("play.bag", BOX, weave(BOX, 25)), "outcome")
    bends = []
    for side in (1, -1):
        tips = 0.22 + 0.1j + 0.12j * side * (1 - np.exp(1j * side * np.linspace(0, 0.8, 60)))
        bends.append((pairs(tips), pushed_along(BOX, (0.3, 0.1, 0), tips)))
    data = recorded("bent.bag", BOX, *bends)
    pushlab.save_model(model, "model")
    assert main(["predict", "model", "bent.bag", "-o", "out.csv"]) == 0
    assert mean_errors(read_table("out.csv"), data.pushes).yaw_rad < 0.02
    assert pushlab.evaluate(data, model=model).errors.yaw_rad < 0.02
    assert mean_errors(model.predict(data.pushes), data.pushes).yaw_rad > 0.05


def test_straight_pushes_keep_their_rows(tmp_path):
    make_recording(tmp_path / "straight.bag")
    assert not pushlab.load_data(tmp_path / "straight.bag").read_paths()


def test_recordings_of_two_shapes_stop_and_two_frames_on_one_object_pool(tmp_path):
    turned = Prism(ELL.outline[:, ::-1] * (1, -1) + 0.02, HEIGHT_M)
    for seed, (name, shape) in enumerate({"ell": ELL, "turned": turned, "tee": TEE}.items()):
        recorded(tmp_path / f"{name}.bag", shape, weave(shape, 12, seed))
    with pytest.raises(pushlab.PushlabError, match="different shapes"):
        pushlab.load_data(tmp_path / "ell.bag", tmp_path / "tee.bag")
    both = pushlab.load_data(tmp_path / "ell.bag", tmp_path / "turned.bag")
    assert not pushlab.train(both, "outcome").support.mixed
    assert pushlab.evaluate(both, "outcome").errors.position_m < 0.0005


def test_a_can_whose_turn_was_not_seen_gives_positions_and_claims_no_yaw(tmp_path):
    can = Cylinder(0.08, HEIGHT_M)
    plays = [weave(can, 7, seed) for seed in (0, 1, 4, 5)]
    data = recorded(
        tmp_path / "can.bag", can, *((tips, poses * (1, 1, 0)) for tips, poses in plays)
    )
    blind = replace(data, pushes={**data.pushes, "yaw1": data.pushes["yaw1"] * np.nan})
    model = pushlab.train(blind, "outcome")
    answer = model.predict(plan((-0.05, 0), (0, 0)))
    assert answer["yaw1_high"] - answer["yaw1_low"] == pytest.approx(2 * np.pi)
    assert miss_m(model, can) < 0.002 and "could not be seen" in model.notes[0]


@settings(max_examples=20)
@given(st.floats(-0.04, 0.04), st.floats(-0.5, 0.5), st.integers(2, 40))
def test_a_straight_rollout_ends_where_predict_says(model, y_m, slope, points):
    start, end = (-0.1, y_m), (-0.06, y_m + 0.04 * slope)
    poses = pushlab.rollout(model, (0, 0, 0), np.linspace(start, end, points))
    expected = np.ravel([model.predict(plan(start, end))[name] for name in END_POSE])
    assert poses.shape == (points, 3) and not poses[0].any()
    assert (abs(poses[-1] - expected) < (1e-9 if points == 2 else (0.001, 0.001, 0.01))).all()


def test_the_box_waits_for_the_marker_and_stays_where_it_was_left(model):
    path = [(-0.5, 0.3), (-0.1, 0), (-0.1, 0), (-0.06, 0), (-0.06, 0), (-0.2, 0)]
    poses = pushlab.rollout(model, (0, 0, 0), path)
    assert not poses[:3].any() and poses[3, 0] == pytest.approx(0.03, abs=0.002)
    assert poses[4:] == pytest.approx(poses[[3, 3]])
    assert pushlab.rollout(model, (0, 0, 1), path[:1]).tolist() == [[0, 0, 1]]


def test_a_path_that_goes_round_pushes_from_the_other_side(model, tall_model):
    path = [(-0.1, 0), (-0.06, 0), (-0.15, 0), (-0.15, 0.15), (0.2, 0.15), (0.2, 0), (0.09, 0)]
    assert pushlab.rollout(model, (0, 0, 0), path)[-1, 0] == pytest.approx(0, abs=0.003)
    assert pushlab.rollout(tall_model, (0, 0, 0), [(0, -0.06), (0, -0.02)])[-1, 1] > 0.01


def test_a_high_bent_stroke_leans_the_box_though_its_chord_misses():
    rig = Rig(Cuboid((0.06, 0.08, 0.2)), RIG.marker_radius_m)
    chord = strokes_of(plan((-0.05, 0), (-0.05, 0)), rig, 0.18)
    there_and_back = chord._replace(path=np.array([[-0.05, -0.02, -0.05]], complex))
    leans = [tipping_with(0.5, 0.2).simulate(each).lean[0] for each in (chord, there_and_back)]
    assert leans[0] == 0 and leans[1] > 0.2


@pytest.mark.parametrize(
    "pose, path, words",
    [
        ((0, 0), [(-0.1, 0)], "three numbers"),
        ((0, 0, 60), [(-0.1, 0)], "degrees"),
        ((0, 0, 0), [], "n, 2"),
        ((0, 0, 0), [(-0.1, 0, 0)], "n, 2"),
        ((0, 0, 0), [(-0.1, 0), (np.nan, 0)], "n, 2"),
        ((0, 0, 0), [(-100, 0), (-60, 0)], "millimetres"),
        ((0, 0, 0), [(0, 0), (0.1, 0)], "inside"),
    ],
)
def test_a_path_that_cannot_be_is_refused(model, pose, path, words):
    with pytest.raises(pushlab.PushlabError, match=words):
        pushlab.rollout(model, pose, path)


def test_the_real_knocks_are_found_and_nothing_else(real_data, tmp_path):
    rig = ["--box", "0.09", "0.09", "0.013", "--marker-radius", "0.00475", "--label", "free"]
    for run, knocks in ((1, 2), (2, 1), (3, 2), (4, 0)):
        log, bag = real_data / f"pushes/curved/curved_{run}.csv", tmp_path / f"{run}.bag"
        assert main(["import", str(log), "-o", str(bag), *rig]) == 0
        (path,) = rigs.pushes_of(pushlab.load_data(bag))[rigs.PATH]
        assert np.sum(np.diff(path.sound.astype(int)) < 0) == knocks
