"""pushlab info, export and edit."""

import re
from pathlib import Path

import numpy as np
import pytest
from stored_pushes import RIG, RIG_FLAGS, START_S, make_recording, one_push, some_pushes

from pushlab.cli.main import main
from pushlab.data import Rig, Tracks, row_count
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.storage.recording.reader import read_recording
from pushlab.storage.recording.recorder import record
from pushlab.storage.tables import read_table


@pytest.fixture(autouse=True)
def original(tmp_path, monkeypatch):
    """Three pushes labelled move: a good one, one at the edge, and one with a hole."""
    monkeypatch.chdir(tmp_path)
    holed = one_push(START_S + 8, seed=2)
    holed = Tracks(object=np.delete(holed.object, np.s_[39:51], axis=0), marker=holed.marker)
    pushes = [one_push(), one_push(START_S + 4, offset=0.9, seed=1), holed]
    record("a.bag", ((each, RIG) for each in pushes), "camera", "move", load_settings())
    before = Path("a.bag").read_bytes()
    yield read_recording("a.bag")
    assert Path("a.bag").read_bytes() == before


def edited(options, source="a.bag", output="b.bag"):
    assert main(["edit", source, "-o", output, *options.split()]) == 0
    return read_recording(output)


def exported(*words):
    assert main(["export", *words, "-o", "out.csv"]) == 0
    return read_table("out.csv")


def test_info_lists_each_push_with_its_quality(capsys, original):
    assert main(["info", "."]) == 0
    *about, good, edge, holed = capsys.readouterr().out.splitlines()
    assert f"move: 3 pushes, {row_count(original.samples)} samples, 1 flagged" in "".join(about)
    assert good.split()[:2] == ["0", "move"] and good.split()[4] == "50" and good.endswith("ok")
    assert "which is rotate, not move" in edge
    assert "hole of 0.43 s" in holed


def test_info_prints_no_control_characters(capsys):
    rig = Rig(RIG.shape, 0.01, "\x1b[2J[bold]")
    record("b.bag", [(one_push(), rig)], "camera", None, load_settings())
    assert main(["info", "b.bag"]) == 0
    assert "frame \\x1b[2J[bold]" in capsys.readouterr().out


@pytest.mark.parametrize(
    "what, columns",
    [
        ("samples", "x,y,z,vx,vy,vz,wx,wy,wz,move,rotate,push,"),
        ("pushes", "x0,y0,yaw0,x1,y1,yaw1,tip_x0,tip_y0,tip_x1,tip_y1,"),
        ("object", "t,x,y,z,qx,qy,qz,qw,"),
        ("marker", "t,x,y,z,"),
    ],
)
def test_export_writes_the_stated_columns_and_a_copy_adds_no_row(original, what, columns):
    table = exported("a.bag", "a.bag", "--what", what)
    assert Path("out.csv").read_text().startswith(columns)
    stored = getattr(original, what, None) or {"t": getattr(original.tracks, what)[:, 0]}
    stamp = "t0" if what == "pushes" else "t"
    np.testing.assert_allclose(table[stamp], stored[stamp], rtol=0, atol=6e-7)


def test_export_numbers_pushes_across_files_and_keeps_simulated_apart(capsys):
    make_recording("sim.bag", "rotate", source="simulated")
    assert main(["export", ".", "-o", "out.csv"]) == 1
    assert "--pool" in capsys.readouterr().err
    table = exported(".", "--pool")
    assert set(table["push"][table["simulated"] == 1]) == {3, 4, 5}


def test_dropping_keeps_the_tracks_and_the_other_numbers(original):
    after = edited("--drop 0-1")
    assert after.pushes["push"].tolist() == [2]
    kept = original.samples["push"] == 2
    np.testing.assert_array_equal(after.samples["vx"], original.samples["vx"][kept])
    np.testing.assert_array_equal(after.tracks.object, original.tracks.object)
    assert edited("--derive", "b.bag", "c.bag").pushes["push"].tolist() == [2]


def test_flagged_pushes_can_be_dropped_together():
    assert edited("--drop-flagged").pushes["push"].tolist() == [0, 2]


def test_relabelling_changes_the_flags_and_survives_deriving(original):
    edited("--relabel 1=rotate")
    Path("wide.yaml").write_text("sampling: {window_s: 0.6}")
    after = edited("--config wide.yaml", "b.bag", "c.bag")
    assert after.pushes["label"].tolist() == ["move", "rotate", "move"]
    assert not any(after.pushes["flag"])
    np.testing.assert_array_equal(after.samples["rotate"], after.samples["push"] == 1)
    assert after.samples["vy"].std() < original.samples["vy"].std()
    assert after.settings.sampling.window_s == 0.6


def test_a_label_and_the_right_sizes_can_be_given_afterwards():
    wrong = Rig(Cuboid((0.05, 0.05, 0.06)), None)
    record("raw.bag", ((each, wrong) for each in some_pushes(2)), "camera", None, load_settings())
    sized = edited(" ".join(RIG_FLAGS), "raw.bag")
    assert row_count(sized.pushes) == 2 and not sized.samples
    labelled = edited("--label move", "b.bag", "c.bag")
    assert labelled.samples["move"].all() and set(labelled.samples["push"]) == {0, 1}


@pytest.mark.parametrize(
    "command, words",
    [
        ("edit a.bag -o a.bag --drop 0", "never overwrite"),
        ("edit a.bag -o b.bag --drop 7", "no push 7"),
        ("edit a.bag -o b.bag", "nothing to change"),
        ("edit a.bag -o b.bag --box 180 120 60", "millimetres"),
        ("export a.bag -o a.bag", "never overwritten"),
        ("export a.bag -o .", "is a folder"),
        ("import a.bag -o b.bag --object-topic /pushlab/box/pose", "--box L W H --marker-radius R"),
        ("info absent.bag", "does not exist"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(tmp_path, capsys, command, words):
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert [path.name for path in tmp_path.iterdir()] == ["a.bag"]


def test_one_of_a_thing_is_not_plural(capsys):
    make_recording("one.bag", pushes=1)
    for command in (
        "import one.bag -o copy.bag",
        "edit one.bag -o free.bag --label free",
        "export one.bag copy.bag --what pushes -o one.csv",
        "info one.bag",
        "info one.csv",
    ):
        assert main(command.split()) == 0
        said = "".join(capsys.readouterr())
        assert re.search(r"\b1 push\b", said) and not re.search(r"\b1 (pushes|rows)", said)
