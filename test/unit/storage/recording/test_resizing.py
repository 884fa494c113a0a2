"""A box's size that improves while it is being recorded."""

from dataclasses import replace

import pytest
from stored_pushes import RIG, frames, some_pushes

from pushlab.data import Tracks
from pushlab.errors import PushlabError
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.storage.recording.editing import write_edited
from pushlab.storage.recording.reader import read_recording
from pushlab.storage.recording.recorder import Recorder, record

TRACKS = Tracks.join(some_pushes(3))  # the box moves in rows 30 to 60, 150 to 180 and 270 to 300


def longer(by_m):
    return replace(RIG, shape=Cuboid((0.18 + by_m, 0.12, 0.06)))


def chunks(errors_m):
    """`errors_m` is how much too long the box is said to be, from each of some rows on."""
    rig = None
    for row, tracks in enumerate(frames(TRACKS)):
        rig = longer(errors_m[row]) if row in errors_m else rig
        yield tracks, rig


def recorded(path, errors_m, settings=None):
    summary = record(path, chunks(errors_m), "camera", "move", settings or load_settings())
    recording = read_recording(path)
    assert (summary.pushes, summary.rig) == (len(recording.pushes["push"]), recording.rig)
    return recording


def assert_same_pushes(one, other):
    for tables in ((one.pushes, other.pushes), (one.samples, other.samples)):
        for name, column in tables[0].items():
            assert column.tolist() == pytest.approx(tables[1][name].tolist(), nan_ok=True), name


def assert_derives_as_stored(recording, path):
    write_edited(recording, path, settings=recording.settings)
    assert_same_pushes(recording, read_recording(path))


@pytest.mark.parametrize("rows", [(10, 20), (40, 50), (45, 165), (160, 359)])
def test_the_recording_is_the_one_that_the_best_size_would_have_given(tmp_path, rows):
    recording = recorded(tmp_path / "a.bag", {0: 0.006, rows[0]: 0.003, rows[1]: 0.0})
    assert [path.name for path in tmp_path.iterdir()] == ["a.bag"]
    assert recording.rig == RIG and len(recording.trials) == 1 and not recording.parents
    assert_same_pushes(recording, recorded(tmp_path / "best.bag", {0: 0.0}))
    assert_derives_as_stored(recording, tmp_path / "derived.bag")


def test_a_given_size_that_is_put_right_costs_no_sample_even_live(tmp_path):
    settings = load_settings(None, {"box.size_m": list(longer(-0.014).shape.size_m)})
    with Recorder(tmp_path / "a.bag", "camera", "move", settings) as recorder:
        live = [p for each in chunks({0: -0.014, 45: 0.0}) for p in recorder.add(*each)]
    best = recorded(tmp_path / "best.bag", {0: 0.0})
    assert [push.row.samples for push in live] == best.pushes["samples"].tolist()
    assert_same_pushes(read_recording(tmp_path / "a.bag"), best)


def test_discarded_pushes_stay_out_and_a_silence_changes_nothing(tmp_path):
    with Recorder(tmp_path / "a.bag", "camera", "move", load_settings()) as recorder:
        for row, (tracks, rig) in enumerate(chunks({0: 0.004, 200: 0.0})):
            recorder.add(tracks, rig)
            if row == 239:
                recorder.finish()
                assert recorder.discard_last().push == 1
        unfinished = read_recording(tmp_path / "a.bag")  # as a killed recorder leaves it
        assert unfinished.rig == longer(0.004)
        assert_derives_as_stored(unfinished, tmp_path / "derived.bag")
    recording = read_recording(tmp_path / "a.bag")
    assert recording.pushes["push"].tolist() == [0, 2] and recording.rig == RIG


def test_the_same_sides_in_another_order_start_a_trial(tmp_path):
    turned = replace(RIG, shape=Cuboid((0.12, 0.18, 0.06)))
    first, _ = some_pushes(2)
    _, second = some_pushes(2, rig=turned)
    record(tmp_path / "a.bag", [(first, RIG), (second, turned)], "camera", "move", load_settings())
    assert [trial.rig for trial in read_recording(tmp_path / "a.bag").trials] == [RIG, turned]


def test_a_later_size_that_would_lose_pushes_is_not_applied(tmp_path):
    settings = load_settings(None, {"box.size_m": list(RIG.shape.size_m)})
    recording = recorded(tmp_path / "a.bag", {0: 0.0, 359: -0.1}, settings)
    assert recording.rig == RIG and recording.pushes["push"].tolist() == [0, 1, 2]


def test_with_no_room_for_the_copy_the_recording_stays_whole(tmp_path, monkeypatch):
    def full(*_, **__):
        raise PushlabError("the disk is full")

    monkeypatch.setattr("pushlab.storage.recording.resizing.RecordingWriter", full)
    recording = recorded(tmp_path / "a.bag", {0: 0.004, 200: 0.0})
    assert recording.rig == longer(0.004) and recording.pushes["push"].tolist() == [0, 1, 2]
    assert [path.name for path in tmp_path.iterdir()] == ["a.bag"]
