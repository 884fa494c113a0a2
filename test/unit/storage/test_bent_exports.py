"""What an exported table of pushes cannot hold is not learnt from it wrongly."""

from dataclasses import replace

import numpy as np
import pytest
from scripted_pushes import RIG, SETTINGS, push_tracks

import pushlab
from pushlab.cli.main import main
from pushlab.data import Tracks
from pushlab.learning.outcome.fitting import finished
from pushlab.storage.recording.recorder import record
from pushlab.storage.tables import write_table


def swerving(start_s):
    """Box and marker go 1 cm aside and back, in mid-push."""
    tracks = push_tracks(start_s=start_s, seconds=2)
    poses, marker = tracks.object.copy(), tracks.marker.copy()
    for rows in (poses, marker):
        rows[:, 2] += 0.01 * np.sin(np.pi * np.clip((rows[:, 0] - start_s - 1) / 2, 0, 1))
    return replace(tracks, object=poses, marker=marker)


@pytest.fixture
def exported(tmp_path):
    tracks = Tracks.join([push_tracks(), swerving(110), push_tracks(0.07, start_s=120)])
    record(tmp_path / "a.bag", [(tracks, RIG)], "imported", "free", SETTINGS)
    assert main(f"export {tmp_path}/a.bag --what pushes -o {tmp_path}/a.csv".split()) == 0
    return pushlab.load_data(tmp_path / "a.csv").pushes


def test_a_bent_push_is_marked_and_not_learnt_as_its_chord(exported):
    assert exported["bent"].tolist() == [0, 1, 0]
    pushes, (note,) = finished(exported)
    assert pushes["push"].tolist() == [0, 2] and "give their recording" in note.line


def test_a_turn_that_was_not_seen_stays_blank(exported, tmp_path):
    write_table(tmp_path / "can.csv", {**exported, "yaw1": np.full(3, np.nan)})
    assert np.isnan(pushlab.load_data(tmp_path / "can.csv").pushes["yaw1"]).all()
