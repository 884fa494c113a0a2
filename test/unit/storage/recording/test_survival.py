"""Every finished push opens after a kill or a full disk, with no repair."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from rosbags.rosbag1 import Reader
from stored_pushes import RIG, make_recording, some_pushes

from pushlab.cli.main import main
from pushlab.data import row_count
from pushlab.errors import PushlabError
from pushlab.settings import load_settings
from pushlab.storage.dataset import load_dataset
from pushlab.storage.recording.reader import read_recording
from pushlab.storage.recording.recorder import Recorder

RECORD = "import sys, stored_pushes; stored_pushes.record_until_stopped(sys.argv[1])"


def assert_whole(path, finished):
    before = path.read_bytes()
    with Reader(path) as bag:  # which refuses a bag without a sound index
        assert sum(1 for _ in bag.messages()) == bag.message_count
    if finished:
        found = read_recording(path)
        assert not found.recovered
        assert row_count(found.pushes) in (finished, finished + 1)
        assert found.pushes["samples"].sum() == row_count(found.samples)
        assert found.tracks.marker[-1, 0] >= found.pushes["t1"][-1]
    assert path.read_bytes() == before


def states_during_writes(tmp_path, monkeypatch):
    """The file before and half way through every write, with the pushes finished by then."""
    recorder = Recorder(tmp_path / "a.bag", "camera", "move", load_settings())
    states, write = [], os.pwrite

    def watched(descriptor, data, position):
        states.append((recorder.path.read_bytes(), len(recorder.pushes)))
        is_header = position < 4096  # a write within one page is not torn by a kill
        return write(descriptor, data if is_header else data[: max(len(data) // 2, 4096)], position)

    monkeypatch.setattr(os, "pwrite", watched)
    with recorder:
        for tracks in some_pushes(4):
            recorder.add(tracks, RIG)
    assert len(states) > 30
    return states


def test_the_bag_is_whole_before_and_half_way_through_every_write(tmp_path, monkeypatch):
    for content, finished in states_during_writes(tmp_path, monkeypatch):
        (tmp_path / "killed.bag").write_bytes(content)
        assert_whole(tmp_path / "killed.bag", finished)


def reindexed(path):
    """What `rosbag reindex` does to the file, less the backup and the second of start-up."""
    rosbag = pytest.importorskip("rosbag")
    with rosbag.Bag(str(path), "a", allow_unindexed=True) as bag:
        list(bag.reindex())
    return path


def test_reindexing_after_a_kill_at_any_write_loses_no_push(tmp_path, monkeypatch):
    for content, finished in states_during_writes(tmp_path, monkeypatch):
        (tmp_path / "killed.bag").write_bytes(content)
        if finished:
            assert row_count(read_recording(reindexed(tmp_path / "killed.bag")).pushes) >= finished


def test_a_first_release_recording_that_reindexing_cut_is_read_from_its_backup(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("pushlab.storage.bag.writer._EMPTY_CHUNK", b"")
    with Recorder(tmp_path / "live.bag", "camera", "move", load_settings()) as recorder:
        next(
            each for each in some_pushes(9) if recorder.add(each, RIG) and len(recorder.pushes) > 2
        )
        for name in ("a.bag", "a.orig.bag", "alone.bag"):
            shutil.copy(recorder.path, tmp_path / name)
    assert row_count(read_recording(reindexed(tmp_path / "alone.bag")).pushes) == 2
    assert row_count(read_recording(reindexed(tmp_path / "a.bag")).pushes) == 3


def test_a_copy_cut_short_gives_the_pushes_that_reached_it(tmp_path):
    data, found = make_recording(tmp_path / "a.bag").read_bytes(), []
    for size in range(8000, len(data), 1500):
        (tmp_path / "cut.bag").write_bytes(data[:size])
        recording = read_recording(tmp_path / "cut.bag")
        assert recording.recovered
        assert sum(recording.pushes.get("samples", [])) == row_count(recording.samples)
        found.append(row_count(recording.pushes))
    assert found == sorted(found) and set(found) == {0, 1, 2, 3}


def start_recording(path, before=""):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", before + RECORD, path], env=environment, **pipes)


@pytest.mark.parametrize(
    "stop, delay_s", [(signal.SIGKILL, 0.0), (signal.SIGKILL, 0.013), (signal.SIGINT, 0.007)]
)
def test_a_killed_recorder_leaves_every_finished_push(tmp_path, stop, delay_s):
    allow_interrupt = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    with start_recording(tmp_path / "a.bag", allow_interrupt) as process:
        counts = [process.stdout.readline() for _ in range(3)]
        time.sleep(delay_s)
        process.send_signal(stop)
        finished = int((counts + process.stdout.readlines())[-1])
    assert_whole(tmp_path / "a.bag", finished)
    assert row_count(load_dataset([tmp_path]).pushes) >= finished >= 2
    assert main(["edit", f"{tmp_path}/a.bag", "--derive", "-o", f"{tmp_path}/b.bag"]) == 0


def test_a_file_size_limit_leaves_every_finished_push(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000));"
    with start_recording(tmp_path / "a.bag", limit) as process:
        counts, errors = process.communicate(timeout=60)
    assert "free some space" in errors.splitlines()[-1]
    assert int(counts.split()[-1]) > 2
    assert_whole(tmp_path / "a.bag", int(counts.split()[-1]))


@pytest.mark.parametrize("room", [30_000, 90_000, 130_000])
def test_a_full_disk_is_one_error_and_loses_no_finished_push(tmp_path, monkeypatch, room):
    write = os.pwrite

    def filling(descriptor, data, position):
        nonlocal room
        if not room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        written = write(descriptor, data[:room], position)
        room -= written
        return written

    monkeypatch.setattr(os, "pwrite", filling)
    recorder = Recorder(tmp_path / "a.bag", "camera", "move", load_settings())
    with pytest.raises(PushlabError, match="No space left.*free some space"):
        for tracks in some_pushes(20):
            recorder.add(tracks, RIG)
    assert recorder.close() == []
    assert_whole(tmp_path / "a.bag", len(recorder.pushes))
