"""Edits and exports read a block at a time, and give what the whole recording would."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stored_pushes import RIG, START_S, make_recording, one_push, some_pushes

from pushlab.cli.main import main
from pushlab.data import Tracks
from pushlab.motion.stream import derive
from pushlab.settings import load_settings
from pushlab.storage.dataset import load_dataset
from pushlab.storage.recording.in_step import in_step, jumps_in
from pushlab.storage.recording.layout import Trial
from pushlab.storage.recording.reader import read_recording
from pushlab.storage.recording.revision import renumbered
from pushlab.storage.recording.writer import RecordingWriter
from pushlab.storage.tables import read_table


@pytest.fixture(autouse=True)
def small_blocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (
        "recording.streaming.BLOCK_ROWS",
        "recording.editing.BLOCK_ROWS",
        "recording.reader._SAMPLES_AT_ONCE",
        "recording.writer._MAX_WAITING_ROWS",
        "bag.ordering._BATCH_ENTRIES",
    ):
        monkeypatch.setattr(f"pushlab.storage.{name}", 47)


def write_whole(path, trials):
    """As the first release imported: each stream after the last, and then the pushes."""
    settings, count = load_settings(), 0
    with RecordingWriter(path, "imported", "move", RIG, settings, durable=False) as writer:
        for tracks in trials:
            pushes = derive(tracks, RIG, "move", settings)
            writer.start_trial(Trial(RIG))
            writer.append(tracks, [renumbered(push, n) for n, push in enumerate(pushes, count)])
            count += len(pushes)
    return read_recording(path)


def with_force(tracks, late_s=0.0):
    stamps_s = tracks.marker[::2, 0] + late_s
    return replace(tracks, wrench=np.column_stack([stamps_s, *[np.sin(stamps_s)] * 6]))


PLAIN = Tracks.join(some_pushes(3))
STRAY = PLAIN.marker[120] + [1000, 0, 0, 0]
TRIALS = {
    "two trials on one clock": [with_force(PLAIN), with_force(Tracks.join(some_pushes(2, seed=1)))],
    "a loop": [Tracks.join([with_force(PLAIN)] * 3)],
    "a loop that loses the box early": [
        Tracks.join([replace(PLAIN, object=PLAIN.object[:120]), PLAIN])
    ],
    "a loop that finds the box late": [
        Tracks.join([PLAIN, replace(PLAIN, object=PLAIN.object[240:])])
    ],
    "a stamp from the future": [replace(PLAIN, marker=np.insert(PLAIN.marker, 120, STRAY, 0))],
    "force on another clock": [with_force(PLAIN, late_s=500)],
    "a long silence": [Tracks.join([one_push(), one_push(START_S + 9000)])],
}


@pytest.mark.parametrize("options", ["--derive", "--label move"])
@pytest.mark.parametrize("kind", TRIALS)
def test_an_edit_that_changes_nothing_gives_the_same_recording(kind, options):
    before = write_whole("a.bag", TRIALS[kind])
    assert len(before.pushes["push"]) >= 2
    assert main(["edit", "a.bag", *options.split(), "-o", "b.bag"]) == 0
    after = read_recording("b.bag")
    assert after.trials == before.trials
    np.testing.assert_equal(after.tracks.streams(), before.tracks.streams())
    np.testing.assert_equal(after.pushes, before.pushes)
    np.testing.assert_equal(after.samples, before.samples)


@given(
    st.lists(st.lists(st.integers(0, 9), max_size=30), min_size=3, max_size=3), st.integers(1, 9)
)
def test_putting_streams_in_step_keeps_every_row_in_its_order(stamps, size):
    widths = {"object": 8, "marker": 4, "wrench": 7}
    rows = {n: np.outer(each, np.ones(widths[n])) * 0.7 for n, each in zip(widths, stamps)}

    def blocks(name):
        return (rows[name][start : start + size] for start in range(0, len(rows[name]), size))

    jumps = {name: jumps_in(blocks(name)) for name in rows}
    joined = Tracks.join(in_step({name: blocks(name) for name in rows}, lambda: jumps))
    np.testing.assert_equal({name: joined.streams()[name] for name in rows}, rows)


def test_exported_samples_are_those_that_are_loaded():
    make_recording("a.bag", pushes=4)
    write_whole("b.bag", TRIALS["two trials on one clock"])  # it alone has force
    assert main(["edit", "b.bag", "--drop", "1", "-o", "c.bag"]) == 0
    assert main(["export", ".", "-o", "out.csv"]) == 0
    exported, loaded = read_table("out.csv"), load_dataset(sorted(Path().glob("*.bag"))).samples
    assert set(loaded) - set(exported) == {"sitting", "stroke_id"}
    for name in set(exported) - {"simulated"}:
        np.testing.assert_allclose(exported[name], loaded[name], rtol=1e-11, err_msg=name)


@pytest.mark.parametrize(
    "command",
    ["edit --derive", "edit --label both", "export --what samples", "export --what object"],
)
def test_memory_does_not_grow_with_the_tracks_or_the_samples(monkeypatch, command):
    monkeypatch.setattr("pushlab.storage.bag.writer.CHUNK_BYTES", 1 << 14)
    monkeypatch.setattr("pushlab.storage.bag.reader._CACHED_BYTES", 0)
    name, *options = command.split()
    peaks = []
    for number, pushes in enumerate([1, 1, 10]):  # the first loads the libraries
        tracks = (one_push(START_S + 4 * n, rate_hz=250) for n in range(pushes))
        write_whole(f"{number}.bag", [Tracks.join(tracks)])
        tracemalloc.start()
        assert main([name, f"{number}.bag", *options, "-o", f"out{number}"]) == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2 * peaks[1]
