import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import pushlab
from pushlab.cli.main import main
from pushlab.data import Tracks
from pushlab.motion.stream import derive
from pushlab.settings import load_settings
from pushlab.simulation.tracks import noisy_tracks
from pushlab.storage.camera_bag import read_frames
from pushlab.storage.recording.reader import read_recording


def simulate(path, *more):
    return main(["simulate", "-o", str(path), "--label", "rotate", "--pushes", "1", *more])


@pytest.mark.parametrize("tracker", ["builtin", "blort", "none"])
def test_each_tracker_gives_a_recording_of_the_push(tmp_path, tracker):
    assert simulate(tmp_path / "out.bag", "--tracker", tracker) == 0
    recording = read_recording(tmp_path / "out.bag")
    assert (recording.source, recording.label) == ("simulated", "rotate")
    assert len(recording.pushes["push"]) == 1
    assert recording.samples["rotate"].sum() > 5
    assert len(recording.tracks.wrench) > 0
    assert (len(recording.tracks.object) == 0) == (tracker == "none")


def test_images_can_be_read_back_as_frames(tmp_path, capsys):
    assert simulate(tmp_path / "camera.bag", "--images") == 0
    frames = sum(1 for _ in read_frames(tmp_path / "camera.bag", load_settings()))
    (tmp_path / "camera.bag").unlink()
    assert frames > 60
    assert f"{frames} frames" in capsys.readouterr().out


def test_tracks_without_images_cut_into_the_pushes_made():
    settings = load_settings()
    chunks, rigs = zip(*noisy_tracks(settings, "both", 4))
    pushes = derive(Tracks.join(chunks), rigs[0], "both", settings)
    assert [push.row.flag for push in pushes] == [""] * 4


@pytest.mark.parametrize(
    "more, complaint",
    [
        (["--pushes", "0"], "--pushes must be"),
        (["--box", "180", "120", "60"], "millimetres"),
        (["--marker-color", "plaid"], "unknown marker colour"),
        (["--images"], "fewer pushes"),
    ],
)
def test_bad_input_is_one_line_and_leaves_no_file(tmp_path, capsys, monkeypatch, more, complaint):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1e8))
    assert simulate(tmp_path / "out.bag", *more) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert complaint in line
    assert not list(tmp_path.iterdir())


def test_an_existing_file_is_kept(tmp_path):
    (tmp_path / "out.bag").write_text("precious")
    assert simulate(tmp_path / "out.bag") == 1
    assert (tmp_path / "out.bag").read_text() == "precious"


def test_missing_mujoco_is_named(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    assert simulate(tmp_path / "out.bag") == 1
    assert "pip install mujoco" in capsys.readouterr().err


def test_missing_opengl_is_named(tmp_path):
    source = str(Path(pushlab.__spec__.submodule_search_locations[0]).parent)
    command = [sys.executable, "-m", "pushlab", "simulate", "-o", "out.bag", "--label", "move"]
    done = subprocess.run(
        [*command, "--pushes", "1", "--images"],
        env={**os.environ, "MUJOCO_GL": "disable", "PYTHONPATH": source},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    (line,) = done.stderr.splitlines()
    assert "libosmesa6" in line
    assert not list(tmp_path.iterdir())
