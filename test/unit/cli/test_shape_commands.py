"""Shapes that are no box, from a log or the simulator to a recording and back to a file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scripted_pushes import RIG, SETTINGS, push_tracks, pushes_of, samples_of, session, ticks

from pushlab.cli.main import main
from pushlab.data import Tracks
from pushlab.perception.frame_tracker import FrameTracker
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.files import load_shape
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.writing import shape_text
from pushlab.simulation.objects import tee
from pushlab.simulation.rig import SimulatedRig
from pushlab.storage.recording.reader import read_recording
from pushlab.storage.recording.recorder import Recorder, record
from pushlab.storage.recording.scans import latest_scan

SCANNING = load_settings(None, {"box.shape": "scan"})


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return main(line.split())


def scan_of(size_m, shift_m=0.0):
    mesh = Cuboid(size_m).mesh.moved(np.eye(3), shift_m)
    return replace(RIG, shape=Mesh(mesh.vertices, mesh.triangles, is_scan=True))


def write_log():
    tracks = push_tracks(offset=0.5)
    t, x, y = tracks.object[:, :3].T
    tip = [np.interp(t, tracks.marker[:, 0], tracks.marker[:, axis]) for axis in (1, 2)]
    rows = np.column_stack([t, x, y, 0 * t + 0.3, *tip])
    np.savetxt("log.csv", rows, delimiter=",", header="t,x,y,yaw,tip_x,tip_y", comments="")


def test_a_log_is_imported_with_a_mesh_whose_origin_is_on_its_base(capsys):
    write_log()
    Path("block.obj").write_text(shape_text(RIG.shape.mesh.moved(np.eye(3), (0, 0, 0.03)), ".obj"))
    assert run("import log.csv -o a.bag --label both --shape block.obj --marker-radius 0.01") == 0
    Path("block.obj").unlink()  # the recording holds it
    assert run("edit a.bag -o b.bag --derive") == run("info b.bag") == 0
    assert "shape 0.18 x 0.12 x 0.06 m mesh" in capsys.readouterr().out
    pushes = read_recording("b.bag").pushes
    assert [*pushes["offset"], *pushes["height_share"]] == pytest.approx([0.5, 0.5], abs=0.01)
    assert pushes["misfit"].tolist() == [""]


def test_edit_gives_a_recording_another_shape():
    write_log()
    assert (
        run("import log.csv -o a.bag --label both --box 0.18 0.12 0.06 --marker-radius 0.01") == 0
    )
    Path("wider.csv").write_text("-0.09,-0.06\n0.09,-0.06\n0.09,0.09\n-0.09,0.09\n")
    assert run("edit a.bag -o b.bag --shape wider.csv --height 0.06") == 0
    assert read_recording("b.bag").pushes["offset"] == pytest.approx([0.2], abs=0.01)


@pytest.mark.parametrize("name", ["tee.obj", "tee.ply", "tee.csv"])
def test_an_exported_shape_is_fit_for_the_flag(name, capsys):
    record("a.bag", [(push_tracks(), replace(RIG, shape=tee()))], "camera", "move", SETTINGS)
    assert run(f"export a.bag --what shape -o {name}") == 0
    is_outline = "--height 0.04" in capsys.readouterr().err
    shape = load_shape(name, 0.04 if is_outline else None)
    assert shape.aligned_to(tee()) == pytest.approx(np.eye(4))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("import log.csv -o b.bag --shape scan --marker-radius 0.01", "needs a camera"),
        ("import log.csv -o b.bag --cylinder 70 100 --marker-radius 0.01", "millimetres"),
        ("import log.csv -o b.bag --height 0.04 --marker-radius 0.01", "goes with an outline"),
        ("edit a.bag -o b.bag --shape scan", "no images"),
        ("export a.bag --what shape -o b.step", ".obj, .ply or .csv"),
        ("export a.bag --what shape -o log.csv", "exists"),
        ("simulate -o b.bag --label move --shape scan --tracker blort", "built-in tracker"),
    ],
)
def test_bad_input_is_one_line_and_leaves_no_file(line, complaint, capsys):
    write_log()
    record("a.bag", [(push_tracks(), RIG)], "camera", "move", SETTINGS)
    assert run(line) == 1
    assert complaint in capsys.readouterr().err
    assert not list(Path().glob("b.*"))


def test_pushes_are_derived_with_the_finished_scan_and_are_on_disk_before():
    tracks, rough, finished = (
        session(3),
        scan_of((0.18, 0.15, 0.06), (0, 0.015, 0)),
        scan_of(RIG.shape.size_m),
    )
    chunks = ticks(tracks, 0.5)
    with Recorder("a.bag", "camera", "free", SCANNING) as recorder:
        for chunk in chunks[:-1]:
            recorder.add(chunk, rough)
        killed = read_recording("a.bag")
        recorder.add(chunks[-1], finished)
    assert (killed.rig.shape, len(killed.pushes["push"])) == (rough.shape, 2)
    recording = read_recording("a.bag")
    assert (recording.rig.shape, len(recording.trials)) == (finished.shape, 1)
    assert recording.samples["y"] == pytest.approx(samples_of(pushes_of(tracks, "free"))["y"])
    assert latest_scan(Path()) == (Path("a.bag"), finished.shape)


def test_a_true_model_is_moved_into_the_frame_of_the_scan_that_it_replaces():
    record(
        "a.bag",
        [(push_tracks(offset=0.5), scan_of((0.182, 0.121, 0.06)))],
        "camera",
        "both",
        SCANNING,
    )
    assert run("edit a.bag -o b.bag --box 0.06 0.18 0.12") == 0
    recording = read_recording("b.bag")
    assert recording.rig.shape.size_m == pytest.approx((0.18, 0.12, 0.06), abs=0.001)
    assert recording.pushes["offset"] == pytest.approx([0.5], abs=0.02)


def test_a_turn_that_cannot_be_seen_is_not_sampled_as_zero(capsys):
    tracks = push_tracks()
    blind = np.column_stack([tracks.object[:, 0], np.tile((0, 0, 1), (len(tracks.object), 1))])
    summary = record("a.bag", [(replace(tracks, blind=blind), RIG)], "camera", "move", SETTINGS)
    assert summary.skipped["turn cannot be seen"] > 20
    assert run("edit a.bag -o b.bag --derive") == run("info b.bag") == 0
    recording = read_recording("b.bag")
    assert (recording.samples, np.isnan(recording.pushes["yaw1"]).tolist()) == ({}, [True])
    assert "its turn could not be seen" in capsys.readouterr().out


@pytest.mark.parametrize(("kind", "textured"), [("can", False), ("tee", True)])
def test_the_box_tracker_says_to_scan_what_is_no_box(kind, textured):
    tracker = FrameTracker(load_settings())
    with SimulatedRig(load_settings(), shape=kind, textured=textured) as rig:
        tracks = Tracks.join(tracker.update(tick.frame) for tick in rig.rest(0.1))
    assert not len(tracks.object)
    assert all("--shape scan" in status for status in tracker.box_misses)
