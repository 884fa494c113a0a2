"""A motion model holds at any speed and says when it does not know; a score says what else fits."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_samples import made_samples
from stored_pushes import RIG, make_recording, some_pushes

import pushlab
from pushlab.cli.main import main
from pushlab.columns import MOTION_COLUMNS, VELOCITIES
from pushlab.data import Dataset, Rig
from pushlab.learning.classify.caveats import caveats
from pushlab.learning.classify.samples import labelled_samples
from pushlab.learning.spaces import DEFAULT_SPACES, SPACES
from pushlab.reporting.verdicts import verdict
from pushlab.settings import load_settings
from pushlab.simulation.equipment import TALL_BOX_M
from pushlab.simulation.tracks import noisy_tracks
from pushlab.storage.recording.recorder import record
from pushlab.storage.tables import read_table, write_table


def faster(table, factor):
    speeds = {*VELOCITIES, "tip_vx", "tip_vy", "tip_vz"}
    return {name: column * factor if name in speeds else column for name, column in table.items()}


@pytest.fixture(scope="module")
def model():
    """Every `rotate` push was five times as fast as those of `move`."""
    table = made_samples()
    table = faster(table, np.where(table["rotate"], 1, 0.2))
    return pushlab.train(Dataset(table, {}, Rig(None, None), ("table",), ()))


@given(st.floats(0.2, 10))
def test_the_default_model_answers_alike_at_any_speed(model, factor):
    new = made_samples(seed=1)
    answers = model.predict(faster(new, factor))
    assert np.mean(answers["move"] == new["move"]) > 0.98
    assert answers["confidence"] == pytest.approx(model.predict(new)["confidence"])


@pytest.mark.parametrize("name", set(DEFAULT_SPACES) - {"force", "depth"})
def test_no_default_space_sees_the_speed(name):
    table = made_samples()
    np.testing.assert_allclose(
        SPACES[name].features(faster(table, 7)), SPACES[name].features(table)
    )


def test_slow_real_pushes_teach_fast_ones(real_data, tmp_path):
    rig = ["--box", "0.09", "0.09", "0.013", "--marker-radius", "0.005", "--label", "move"]
    assert main(["import", f"{real_data}/pushes/centre", "-o", f"{tmp_path}/a.bag", *rig]) == 0
    real = pushlab.train(pushlab.load_data(real_data / "pushes/samples.csv"))
    assert pushlab.predict(real, pushlab.load_data(tmp_path))["move"].mean() >= 0.98


def test_toppling_is_unknown_and_a_new_sitting_is_not(tmp_path):
    settings = load_settings(overrides={"box.size_m": TALL_BOX_M})
    for seed, label in enumerate(("move", "rotate", "move", "rotate", "topple")):
        chunks = noisy_tracks(settings, label, 6, seed)
        record(tmp_path / f"{seed}.bag", chunks, "simulated", label, settings)
    trained, again, toppling = (
        pushlab.load_data([tmp_path / f"{seed}.bag" for seed in seeds])
        for seeds in ("01", "23", "4")
    )
    tall = pushlab.train(trained)
    answers = pushlab.predict(tall, toppling)
    unknown = answers["label"] == "unknown"
    assert unknown.mean() >= 0.9 and answers["confidence"][unknown].max() < 0.5
    assert not answers["move"][unknown].any() and not answers["rotate"][unknown].any()
    assert np.mean(pushlab.predict(tall, again)["label"] == "unknown") <= 0.02
    assert pushlab.evaluate(toppling, model=tall).accuracy == unknown.mean()


@pytest.mark.parametrize("twist", [{}, {"vz": 0.05}], ids=["at rest", "lifted"])
def test_what_is_no_push_is_unknown(model, twist):
    row = {**dict.fromkeys(MOTION_COLUMNS, 0.0), "x": -0.09, **twist}
    assert model.predict(row)["label"].tolist() == ["unknown"]


def test_on_a_box_of_another_size_it_answers_unknown_and_says_why(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for label in ("move", "rotate"):
        make_recording(f"{label}.bag", label)
    assert main(["train", "move.bag", "rotate.bag", "-o", "model"]) == 0
    for size_m, label in (((0.125, 0.17, 0.07), "move"), ((0.3, 0.24, 0.06), "unknown")):
        make_recording(f"{label}_box.bag", seed=1, box_size_m=size_m)
        assert main(f"predict model {label}_box.bag -o out.csv".split()) == 0
        assert set(read_table("out.csv")["label"]) == {label}
        assert ("box of another size" in capsys.readouterr().out) == (label == "unknown")


def test_confidence_falls_between_the_classes(model):
    own, between = (model.predict(made_samples([label])) for label in ("move", "both"))
    assert between["confidence"].mean() < 0.85 < own["confidence"].mean() < 1


def test_numbers_and_arrays_mix(model):
    row = {**dict.fromkeys(MOTION_COLUMNS, 0), "x": -0.09, "vx": 0.05}
    answers = model.predict({**row, "y": [0, 0.055], "wz": np.array([0, -0.6])})
    assert answers["label"].tolist() == ["move", "rotate"]


@pytest.mark.parametrize(
    "names, factor, words",
    [("x y z", 1000, "millimetres"), ("vx vy", 1000, "millimetres"), ("wx wy wz", 57.3, "degrees")],
)
def test_predicting_refuses_the_units_that_training_refuses(model, tmp_path, names, factor, words):
    table = made_samples()
    table.update({name: factor * table[name] for name in names.split()})
    write_table(tmp_path / "a.csv", table)
    for use in (lambda: model.predict(table), lambda: pushlab.load_data(tmp_path)):
        with pytest.raises(pushlab.PushlabError, match=words):
            use()


def test_a_saved_model_is_scored_on_new_samples(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pushlab.save_model(model, "model")
    new = made_samples(seed=1)
    swapped = {**new, "move": new["rotate"], "rotate": new["move"]}
    for name, table, holds in (("new.csv", new, True), ("swapped.csv", swapped, False)):
        write_table(name, table)
        assert main(f"evaluate {name} --model model --json out.json --html out.html".split()) == 0
        score = json.loads((tmp_path / "out.json").read_text())
        assert (score["holds"], round(score["accuracy"]), score["seen"]) == (holds, holds, 0)
        assert ("The model holds" in capsys.readouterr().out) == holds
    assert main(["train", "new.csv", "-o", "model"]) == 0
    assert main(["evaluate", "new.csv", "--model", "model"]) == 0
    assert "Caution: The model learnt from 24 of these 24" in capsys.readouterr().out


def test_a_result_leads_with_flags_and_single_sittings(tmp_path, capsys):
    for seed, label in enumerate(("move", "rotate")):
        chunks = ((tracks, RIG) for tracks in some_pushes(4, offset=0.0, seed=seed))
        record(tmp_path / f"{label}.bag", chunks, "camera", label, load_settings())
    assert main(["evaluate", str(tmp_path), "--html", str(tmp_path / "report.html")]) == 0
    for text in (capsys.readouterr().out, (tmp_path / "report.html").read_text()):
        flags, sittings = text.index("Every rotate push is flagged"), text.index("has one sitting")
        assert flags < sittings < text.index("samples of 8 pushes")


def test_labels_that_share_or_repeat_their_sittings_need_no_caution():
    table = made_samples()
    for sittings, count in ((0 * table["push"], 0), (table["push"] // 6, 0), (table["rotate"], 1)):
        assert len(caveats(labelled_samples({**table, "sitting": sittings}))) == count


def test_a_new_model_that_does_not_look_at_motion_is_not_called_version_1():
    data = Dataset(made_samples(pushes=6), {}, Rig(None, None), ("table",), ())
    model = pushlab.train(data, space="9")
    assert model.envelope is None
    assert "version 1" not in " ".join(verdict(pushlab.evaluate(data, model=model)).lines)
    unrecorded = replace(model, fingerprints=model.fingerprints[:0])
    assert "version 1" in " ".join(verdict(pushlab.evaluate(data, model=unrecorded)).lines)
