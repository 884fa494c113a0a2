"""The box, the marker and the frame go from recording to table, model and prediction."""

from dataclasses import replace

import numpy as np
import pytest
from outcome_pushes import RADIUS_M, RIG, SIZE_M, made_pushes
from stored_pushes import RIG as RECORDED_RIG
from stored_pushes import some_pushes

import pushlab
from pushlab.cli.main import main
from pushlab.data import Rig, row_count, select_rows
from pushlab.learning.outcome.evaluation import mean_errors
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.simulation.tracks import noisy_tracks
from pushlab.storage.recording.recorder import record
from pushlab.storage.tables import read_table, write_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def stated(pushes, **columns):
    return {**pushes, **{n: np.full(row_count(pushes), value) for n, value in columns.items()}}


def test_each_recording_keeps_its_own_marker_in_training_and_in_prediction():
    for name, radius_m in (("small", 0.012), ("large", 0.025)):
        settings = load_settings(overrides={"marker.radius_m": radius_m})
        chunks = noisy_tracks(settings, "free", 25, len(name) + int(radius_m > 0.02))
        record(f"{name}.bag", chunks, "simulated", "free", settings)
    large = pushlab.load_data("large.bag")
    assert main(["export", "large.bag", "--what", "pushes", "-o", "large.csv"]) == 0
    for learnt in (["small.bag"], ["small.bag", "large.bag"]):
        assert main(["train", *learnt, "--task", "outcome", "-o", "model"]) == 0
        for source in ("large.bag", "large.csv"):
            assert main(["predict", "model", source, "-o", "out.csv"]) == 0
            assert mean_errors(read_table("out.csv"), large.pushes).position_m < 0.003


def test_two_frames_are_neither_pooled_nor_mixed_up(capsys):
    for seed, frame in enumerate(("map", "camera")):
        chunks = ((each, replace(RECORDED_RIG, frame_id=frame)) for each in some_pushes(6, 0, seed))
        record(f"{frame}.bag", chunks, "camera", "free", load_settings())
        assert main(f"export {frame}.bag --what pushes -o {frame}.csv".split()) == 0
    assert main(["train", "map.csv", "-o", "model"]) == 0
    for words in (
        "train map.bag camera.bag --task outcome -o other",
        "train map.csv camera.csv -o other",
        "predict model camera.bag -o out.csv",
        "evaluate camera.csv --model model",
    ):
        capsys.readouterr()
        assert main(words.split()) == 1
        assert "frame" in capsys.readouterr().err
    assert main(["train", "map.csv", "camera.csv", "--pool", "-o", "other"]) == 0


def test_plain_tables_of_two_boxes_stop_unless_pooled():
    write_table("a.csv", made_pushes(60))
    write_table("b.csv", {n: c if "yaw" in n else 0.7 * c for n, c in made_pushes(60, 1).items()})
    for box in (None, SIZE_M):
        with pytest.raises(pushlab.PushlabError, match="show a box of about 0.1"):
            pushlab.train(pushlab.load_data("a.csv", "b.csv", box=box, marker_radius=RADIUS_M))
    pooled = pushlab.train(pushlab.load_data("a.csv", "b.csv", marker_radius=RADIUS_M, pool=True))
    assert sum("box was estimated" in note for note in pooled.notes) == 2


def test_the_two_real_blocks_are_not_taken_for_one(real_data):
    paths = [real_data / f"pushes/outcomes/plywood_rect{number}.csv" for number in (1, 2)]
    with pytest.raises(pushlab.PushlabError, match="one object at a time"):
        pushlab.train(pushlab.load_data(paths))


def test_pushes_on_one_face_do_not_contradict_the_given_box():
    pushes = made_pushes(300)
    start = pushes["tip_x0"] - pushes["x0"] + 1j * (pushes["tip_y0"] - pushes["y0"])
    start *= np.exp(-1j * pushes["yaw0"])
    one_face = select_rows(pushes, (start.real < -0.085) & (abs(start.imag) < 0.02))
    assert OutcomeModel.fit(one_face, RIG).box_size_m == SIZE_M
    with pytest.raises(pushlab.PushlabError, match="not 0.3 x 0.1 m"):
        OutcomeModel.fit(one_face, Rig(Cuboid((0.3, 0.1, 0.04)), RADIUS_M))


@pytest.mark.parametrize("sides", [(0.2, 0.14, 0.04), (0.1, 0.2, 0.05)])
def test_a_given_box_replaces_the_sides_that_a_table_states(sides):
    columns = dict(zip(("length", "width", "height"), sides))
    write_table("a.csv", stated(made_pushes(60), marker_radius=0.02, **columns))
    model = pushlab.train(pushlab.load_data("a.csv", box=SIZE_M, marker_radius=RADIUS_M))
    assert model.rig == RIG


def test_a_plain_table_does_not_cost_the_others_their_tilt_and_height():
    full = stated(made_pushes(40), tip_z0=0.02)
    write_table("full.csv", {**full, "tilt": np.where(np.arange(40) < 10, 1.57, 0)})
    write_table("plain.csv", made_pushes(20, 1))
    data = pushlab.load_data("full.csv", "plain.csv", box=SIZE_M, marker_radius=RADIUS_M)
    assert np.isnan(data.pushes["tilt"]).tolist() == [False] * 40 + [True] * 20
    assert np.sum(pushlab.evaluate(data).measured == "toppled") == 10
    assert pushlab.train(data).tip_height_m == 0.02


def test_rigs_differ_only_in_what_both_know():
    rig = Rig(Cuboid((0.18, 0.12, 0.06)), 0.012, "map")
    assert not rig.differences(Rig(Cuboid((0.062, 0.177, 0.121)), 0.011)) | rig.differences(
        Rig(None, None)
    )
    assert rig.differences(Rig(Cuboid((0.1, 0.1, 0.06)), 0.025, "odom")) == {
        "shape",
        "marker",
        "frame",
    }


@pytest.mark.parametrize(("grown_m", "radius_m"), [(0.012, RADIUS_M), (0.0, 1.6 * RADIUS_M)])
def test_sizes_that_are_a_little_off_cost_little(grown_m, radius_m):
    learnt, tested = made_pushes(150), made_pushes(150, 1)
    rough = Rig(Cuboid((SIZE_M[0] + grown_m, SIZE_M[1] + grown_m, SIZE_M[2])), radius_m)
    right_m, rough_m = (
        mean_errors(OutcomeModel.fit(learnt, rig).predict(tested), tested).position_m
        for rig in (RIG, rough)
    )
    assert rough_m < 1.5 * right_m


def test_an_estimated_radius_does_not_hide_a_second_box_nor_does_one_export(real_data):
    paths = [str(real_data / f"pushes/outcomes/plywood_rect{number}.csv") for number in (2, 1)]
    assert main(["export", *paths, "--what", "pushes", "-o", "both.csv"]) == 0
    for files in (paths, ["both.csv"]):
        with pytest.raises(pushlab.PushlabError, match="one object at a time"):
            pushlab.train(pushlab.load_data(files, box=(0.09, 0.09, 0.013)))


def test_stated_sides_that_the_pushes_contradict_are_used_with_a_note():
    model = OutcomeModel.fit(stated(made_pushes(80), length=0.1, width=0.06, height=0.04), RIG)
    assert model.box_size_m == (0.1, 0.06, 0.04)
    assert any("show a box of about 0.16" in note for note in model.notes)


def test_a_model_predicts_the_measured_pushes_that_it_would_refuse_as_plans(real_data):
    data = pushlab.load_data(real_data / "pushes/short_strokes.csv", box=(0.09, 0.09, 0.013))
    model = pushlab.train(data)
    assert np.sum(pushlab.predict(model, data)["novelty"] == 1) >= 5
    with pytest.raises(pushlab.PushlabError, match="starts inside the box"):
        model.predict({name: data.pushes[name] for name in model.columns})


def test_measured_pushes_may_be_asked_about_at_another_height(model):
    answers = model.predict(stated(made_pushes(20), tip_z0=0.2))
    assert set(answers["result"]) == {"still"}
