"""Importing what Pushlab recorded itself."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from import_runs import PUSH, imported
from stored_pushes import RIG, make_recording, one_push, planar_rows, write_planar_csv

from pushlab.cli.main import main
from pushlab.columns import PUSH_COLUMNS
from pushlab.data import NEARBY_POINTS, row_count
from pushlab.geometry import pose_matrix
from pushlab.reframing import reframed
from pushlab.settings import load_settings
from pushlab.storage.dataset import load_dataset
from pushlab.storage.recording.reader import read_recording
from pushlab.storage.recording.recorder import record


@pytest.fixture(autouse=True)
def in_tmp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same_pushes(copy, original):
    assert row_count(copy.pushes) == row_count(original.pushes) > 0
    for name in (*PUSH_COLUMNS, "t0", "t1", "samples", "trial"):
        np.testing.assert_allclose(copy.pushes[name], original.pushes[name], atol=1e-6)


@pytest.mark.parametrize("flags", [[], ["--object-topic", "/pushlab/box/pose"]])
def test_the_table_and_the_other_tracks_are_read(flags):
    stamps_s = PUSH.marker[:, :1]
    nearby = np.tile([0.25, 0.1, 0.0], NEARBY_POINTS)
    more = {"table": [0, 0, 1, 0.03], "nearby": nearby, "blind": [1, 0, 0]}
    more = {name: np.hstack([stamps_s, row + 0 * stamps_s]) for name, row in more.items()}
    tracks = reframed(replace(PUSH, **more), pose_matrix(np.array([0, 0, 1, 0.8, 0, 0, 0.6])))
    record("a.bag", [(tracks, replace(RIG, frame_id="camera"))], "camera", "move", load_settings())
    copy, original = imported("a.bag", *flags), read_recording("a.bag")
    assert_same_pushes(copy, original)
    for name, rows in original.tracks.streams().items():
        np.testing.assert_allclose(getattr(copy.tracks, name), rows, rtol=0, atol=1e-6)


def test_trials_sizes_settings_labels_and_drops_are_kept():
    logs = [write_planar_csv(f"{n}.csv", planar_rows(one_push(0, seed=n))) for n in range(3)]
    Path("a.yaml").write_text("sampling: {box_offset_m: [0, 0.004, 0]}")
    imported(*logs, "--config", "a.yaml", output="a.bag")
    assert main(["edit", "a.bag", "-o", "b.bag", "--drop", "0", "--relabel", "2=free"]) == 0
    assert main(["import", "b.bag", "b.bag", "-o", "c.bag"]) == 0
    copy = read_recording("c.bag")
    assert_same_pushes(copy, read_recording("b.bag"))
    assert copy.pushes["label"].tolist() == ["move", "free"]
    assert row_count(load_dataset(["b.bag", "c.bag"]).pushes) == 2


def test_one_recordings_settings_are_not_applied_to_another_file(capsys):
    Path("a.yaml").write_text("sampling: {box_offset_m: [0, 0.004, 0]}")
    imported(write_planar_csv("a.csv", planar_rows(PUSH)), "--config", "a.yaml", output="a.bag")
    other = read_recording(make_recording("b.bag", pushes=1))
    assert imported("a.bag", "b.bag").pushes["y0"][1] == pytest.approx(other.pushes["y0"][0])
    assert "a.bag: it was recorded with other settings" in capsys.readouterr().out


def test_a_latency_still_applies():
    original = read_recording(make_recording("a.bag", pushes=1))
    Path("a.yaml").write_text("bridge: {latency_s: 0.01}")
    stamps_s = imported("a.bag", "--config", "a.yaml").tracks.object[:, 0]
    np.testing.assert_allclose(original.tracks.object[:, 0] - stamps_s, 0.01, atol=1e-6)


@pytest.mark.parametrize("flags", [[], ["--object-topic", "/pushlab/box/pose"]])
def test_a_simulated_recording_stays_so_and_is_not_joined_to_real_logs(flags, capsys):
    record("a.bag", [(PUSH, RIG)], "simulated", "move", load_settings())
    assert imported("a.bag", *flags).source == "simulated"
    log = write_planar_csv("b.csv", planar_rows(PUSH))
    assert main(["import", "a.bag", str(log), "-o", "c.bag"]) != 0
    assert "a.bag is simulated" in capsys.readouterr().err
