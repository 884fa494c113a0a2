"""Pooling files: every push counts once, and unlike things stay apart."""

import shlex
import shutil

import numpy as np
import pytest
from foreign_bags import STRING, text, write_bag
from stored_pushes import (
    RIG,
    RIG_FLAGS,
    make_recording,
    one_push,
    planar_rows,
    some_pushes,
    write_planar_csv,
)

import pushlab
from pushlab.cli.main import main
from pushlab.columns import SAMPLE_COLUMNS
from pushlab.data import Rig, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.motion.recipes import DEFAULT, ORIGINAL
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.storage.dataset import load_dataset
from pushlab.storage.recording.reader import default_folder
from pushlab.storage.recording.recorder import record
from pushlab.storage.tables import write_table


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_recording(tmp_path / "move.bag")
    (tmp_path / "window.yaml").write_text("sampling: {window_s: 0.4}")
    return tmp_path


def run(command):
    assert main(command.split()) == 0


def pushes_in(dataset):
    return len(np.unique(dataset.samples["push"]))


def test_different_recordings_with_the_same_stamps_all_count(folder):
    make_recording(folder / "more.bag", seed=1)
    make_recording(folder / "rotate.bag", "rotate")
    dataset = load_dataset([folder])
    assert dataset.pushes["push"].tolist() == list(range(9))
    assert np.bincount(dataset.samples["push"]).tolist() == dataset.pushes["samples"].tolist()
    assert set(dataset.samples["recording"][dataset.samples["rotate"] == 1]) == {2}
    assert dataset.files[2].endswith("rotate.bag") and not dataset.notes


@pytest.mark.parametrize("recipe", [DEFAULT, ORIGINAL])
def test_copies_and_exports_count_once(folder, recipe):
    alone = load_dataset(["move.bag"], recipe)
    shutil.copy("move.bag", "copy.bag")
    make_recording(folder / "again.bag")
    run("export move.bag -o a_samples.csv")
    run("export move.bag --what pushes -o a_pushes.csv")
    dataset = load_dataset([folder, "move.bag"], recipe)
    np.testing.assert_array_equal(dataset.samples["vx"], alone.samples["vx"])
    assert row_count(dataset.pushes) == 3 and len(dataset.files) == 1
    assert sum("count once" in note for note in dataset.notes) == 5


def test_a_trimmed_rounded_and_renumbered_export_counts_once(folder):
    samples = load_dataset(["move.bag"]).samples
    trimmed = {name: np.round(samples[name], 3) for name in (*SAMPLE_COLUMNS, "origin", "t")}
    write_table("a.csv", select_rows({**trimmed, "push": 70 - samples["push"]}, np.s_[::-2]))
    assert load_dataset([folder]).files == (str(folder / "move.bag"),)


def test_a_copy_of_a_table_counts_once_but_equal_values_prove_nothing(folder):
    samples = load_dataset(["move.bag"]).samples
    own = {**{name: samples[name] for name in (*SAMPLE_COLUMNS, "t")}, "origin": 0 * samples["t"]}
    write_table("a.csv", own)
    write_table("b.csv", select_rows(own, np.s_[1:]))
    shutil.copy("a.csv", "copy.csv")
    assert pushes_in(load_dataset(["a.csv", "copy.csv"])) == 3
    assert pushes_in(load_dataset(["a.csv", "b.csv", "move.bag"])) == 9


def test_an_edit_stands_for_its_original_and_for_older_exports(folder):
    run("export move.bag -o old.csv")
    run("edit move.bag --drop 0 --config window.yaml -o b.bag")
    run("edit b.bag --relabel 2=both -o a.bag")
    for paths in ([folder], ["move.bag", "a.bag"], ["old.csv", "a.bag"]):
        dataset = load_dataset(paths)
        assert dataset.pushes["label"].tolist() == ["move", "both"]
        assert pushes_in(dataset) == 2


def test_two_edits_of_one_recording_share_no_push_and_keep_both_drops(folder):
    run("edit move.bag --drop 0 -o a.bag")
    run("edit move.bag --drop 2 --config window.yaml -o b.bag")
    run("export a.bag -o a.csv")
    run("export b.bag -o b.csv")
    assert pushes_in(load_dataset(["a.bag", "b.bag"])) == 1
    assert pushes_in(load_dataset(["a.csv", "b.csv"])) == 3


def test_exported_tables_of_both_kinds_load_together(folder):
    run("export move.bag -o samples.csv")
    run("export move.bag --what pushes -o pushes.csv")
    dataset = load_dataset(["samples.csv", "pushes.csv"], rig=Rig(None, 0.02))
    assert pushes_in(dataset) == row_count(dataset.pushes) == 3
    assert dataset.rig == Rig(Cuboid((0.18, 0.12, 0.06)), 0.02, "map")


def test_simulated_and_real_are_pooled_only_on_request(folder):
    make_recording(folder / "sim.bag", seed=1, source="simulated")
    run("export sim.bag -o sim.csv")
    for name in ("sim.bag", "sim.csv"):
        with pytest.raises(PushlabError, match=f"--pool.*`pushlab evaluate {name}`"):
            load_dataset(["move.bag", name])
        assert load_dataset(["move.bag", name], pool=True).sources == ("camera", "simulated")


def test_different_boxes_stop_with_a_command_for_each(folder):
    make_recording(folder / "near.bag", seed=1, box_size_m=(0.122, 0.178, 0.061))
    make_recording(folder / "it's other.bag", box_size_m=(0.1, 0.1, 0.06))
    with pytest.raises(PushlabError) as error:
        load_dataset(["."], command="train")
    assert [shlex.split(each) for each in str(error.value).split("`")[1::2]] == [
        ["pushlab", "train", "it's other.bag"],
        ["pushlab", "train", "move.bag", "near.bag"],
    ]


def test_a_folder_skips_what_would_be_an_error_by_name(folder):
    make_recording(folder / "no_pushes.bag", pushes=0)
    (folder / "zero.bag").touch()
    write_bag(folder / "other.bag", [(1, "/chatter", STRING, text("hello"))])
    run("export move.bag --what marker -o marker.csv")
    dataset = load_dataset([folder])
    assert pushes_in(dataset) == 3 and len(dataset.notes) == 4
    for name, words in [
        ("no_pushes.bag", "holds no pushes"),
        ("zero.bag", "is empty"),
        ("other.bag", "holds /chatter.*pushlab import"),
        ("marker.csv", "nor a table of samples"),
        ("absent.bag", "does not exist"),
    ]:
        with pytest.raises(PushlabError, match=words):
            load_dataset([name])


def test_with_no_path_real_recordings_come_before_simulated_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(PushlabError, match="no recordings in"):
        load_dataset([])
    make_recording(default_folder(True) / "a.bag", source="simulated")
    make_recording(default_folder(False) / "empty.bag", pushes=0)
    assert "they are simulated" in load_dataset([]).notes[0]
    make_recording(default_folder(False) / "a.bag")
    assert load_dataset([]).sources == ("camera",)


@pytest.mark.parametrize(
    "what, names, factor, words",
    [
        ("samples", "x y z", 1000, "contact points.*millimetres"),
        ("samples", "vx vy", 1000, "speeds.*millimetres"),
        ("samples", "move", 2, "must be 0 or 1"),
        ("samples", "wz", np.nan, "line 2: wz is 'nan'"),
        ("pushes", "x0 tip_x0", 1000, "millimetres"),
    ],
)
def test_wrong_values_in_a_table_are_caught(folder, what, names, factor, words):
    table = getattr(load_dataset(["move.bag"]), what)
    write_table("a.csv", {**table, **{name: table[name] * factor for name in names.split()}})
    with pytest.raises(PushlabError, match=words):
        load_dataset([folder])


@pytest.mark.parametrize("first, second", [("a.bag", "b.bag"), ("b.bag", "a.bag")])
def test_a_relabel_and_a_drop_in_two_edits_both_hold(folder, first, second):
    run(f"edit move.bag --relabel 1=rotate -o {first}")
    run(f"edit move.bag --drop 0 -o {second}")
    dataset = load_dataset([folder])
    assert sorted(dataset.pushes["label"]) == ["move", "rotate"]
    assert len(set(dataset.samples["push"][dataset.samples["rotate"] == 1])) == 1


def test_a_relabel_that_was_undone_stays_undone(folder):
    run("edit move.bag --relabel 1=rotate -o a.bag")
    run("edit a.bag --relabel 1=move -o undone.bag")
    run("edit a.bag --drop 0 -o newer.bag")
    assert load_dataset([folder]).pushes["label"].tolist() == ["move", "move"]


def test_one_push_under_two_labels_stops_the_command(folder):
    run("edit move.bag --relabel 1=rotate -o a.bag")
    run("edit move.bag --relabel 1=both -o b.bag")
    with pytest.raises(PushlabError, match="is rotate in a.bag and both in b.bag"):
        load_dataset(["a.bag", "b.bag"])
    write_planar_csv("log.txt", planar_rows(one_push()))
    for label in ("move", "rotate"):
        run(f"import log.txt --label {label} -o as_{label}.bag {' '.join(RIG_FLAGS)}")
    with pytest.raises(PushlabError, match="is move in as_move.bag and rotate in as_rotate.bag"):
        load_dataset(["as_move.bag", "as_rotate.bag"])


def test_a_recording_split_by_two_edits_loads_whole(folder):
    run("edit move.bag -o a.bag --drop 0")
    run("edit move.bag -o b.bag --drop 1-2")
    assert pushes_in(load_dataset(["a.bag", "b.bag"])) == 3
    run("export a.bag -o a.csv")
    run("export a.bag --what pushes -o a_pushes.csv")
    dataset = load_dataset(["a.csv", "a_pushes.csv", "b.bag"])
    assert pushes_in(dataset) == row_count(dataset.pushes) == 3


def test_a_list_of_paths_loads_like_the_paths_themselves(folder):
    make_recording(folder / "more.bag", seed=1)
    assert pushes_in(pushlab.load_data(["move.bag", folder / "more.bag"])) == 6
    with pytest.raises(PushlabError, match="empty"):
        pushlab.load_data([])


def test_exports_of_two_boxes_are_not_pooled(folder):
    make_recording(folder / "other.bag", box_size_m=(0.1, 0.1, 0.06))
    for what in ("samples", "pushes"):
        for name in ("move", "other"):
            run(f"export {name}.bag --what {what} -o {name}_{what}.csv")
        with pytest.raises(PushlabError, match="different boxes"):
            load_dataset([f"move_{what}.csv", f"other_{what}.csv"])


@pytest.mark.parametrize("other, pushes", [(b"images", 3), (b"other images", 6)])
def test_one_camera_bag_counts_once_however_it_was_tracked(folder, other, pushes):
    for seed, content in enumerate([b"images", other]):
        camera_bag = folder / f"{seed}.images"
        camera_bag.write_bytes(content)
        chunks = ((tracks, RIG) for tracks in some_pushes(3, seed=seed))
        record(f"{seed}.bag", chunks, "camera", "move", load_settings(), camera_bag)
    assert pushes_in(load_dataset(["0.bag", "1.bag"])) == pushes


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_the_halves_of_a_recording_and_a_relabelled_whole_lose_no_push(folder, order):
    edits = ["-o a.bag --drop 0", "-o b.bag --drop 1-2", "-o c.bag --relabel 1=rotate"]
    for number in order:
        run(f"edit move.bag {edits[number]}")
    labels = load_dataset(["a.bag", "b.bag", "c.bag"]).pushes["label"]
    assert sorted(labels) == ["move", "move", "rotate"]


def test_the_halves_of_a_recording_are_one_sitting(folder):
    make_recording(folder / "later.bag", seed=1)
    run("edit move.bag -o a.bag --drop 0")
    run("edit move.bag -o b.bag --drop 1-2")
    run("export b.bag --what pushes -o b.csv")
    for half in ("b.bag", "b.csv"):
        sittings = load_dataset(["a.bag", "later.bag", half]).pushes["sitting"]
        assert sittings.tolist() == [0, 0, 1, 1, 1, 0]


def test_samples_without_sides_take_the_given_box_and_cost_no_other_file_its_own(folder):
    samples = load_dataset([make_recording(folder / "more.bag", seed=1)]).samples
    write_table("plain.csv", {name: samples[name] for name in SAMPLE_COLUMNS})
    lengths_m = load_dataset(["move.bag", "plain.csv"]).samples["length"]
    assert lengths_m[0] == 0.18 and np.isnan(lengths_m[-1])
    assert set(pushlab.load_data("plain.csv", box=(0.1, 0.1, 0.2)).samples["height"]) == {0.2}
