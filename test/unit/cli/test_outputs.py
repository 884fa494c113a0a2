"""An output replaces only an earlier one of its kind, and a failure leaves nothing behind."""

import errno
import os
import signal
from pathlib import Path

import pytest
from made_samples import made_samples
from outcome_pushes import made_pushes
from stored_pushes import RIG_FLAGS, make_recording, one_push, planar_rows, write_planar_csv

from pushlab.cli.main import main
from pushlab.storage.recording.reader import read_recording
from pushlab.storage.tables import write_table

WRITERS = [
    "train samples.csv -o",
    "evaluate samples.csv --json",
    "evaluate samples.csv --html",
    "predict model samples.csv -o",
    *(f"export a.bag --what {what} -o" for what in ("samples", "pushes", "object", "marker")),
]
LONG_JOBS = [
    f"import log.csv {' '.join(RIG_FLAGS)} -o out",
    "edit a.bag --drop 0 -o out",
    "export a.bag -o out",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_recording("a.bag")
    write_planar_csv("log.csv", planar_rows(one_push()))
    write_table("samples.csv", made_samples(pushes=3, frames=2))
    write_table("pushes.csv", made_pushes(3))


def files():
    return {path: path.read_bytes() for path in Path().iterdir()}


def test_each_output_replaces_its_own_kind_and_nothing_else(capsys):
    assert main(["train", "samples.csv", "-o", "model"]) == 0
    write_table("other_samples.csv", made_samples(seed=1))
    for number, words in enumerate(WRITERS):
        assert main([*words.split(), f"{number}"]) == main([*words.split(), f"{number}"]) == 0
    before = files()
    for number, words in enumerate(WRITERS):
        others = [f"{each}" for each in range(len(WRITERS)) if each != number]
        for name in ("log.csv", "other_samples.csv", "pushes.csv", *others):
            assert main([*words.split(), name]) == 1
            assert f"{name} exists and is not an earlier" in capsys.readouterr().err
    assert files() == before


@pytest.mark.parametrize("words", LONG_JOBS)
def test_a_terminated_command_leaves_nothing(words, monkeypatch):
    before = files()
    for step in ("rename", "replace"):  # the last moment, when the staged file is whole
        monkeypatch.setattr(Path, step, lambda *_: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        main(words.split())
    assert files() == before and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize("room", [0, 6000])
@pytest.mark.parametrize("words", [*LONG_JOBS[:2], "simulate --label move --pushes 1 -o out"])
def test_a_full_disk_is_named_with_the_output_and_leaves_nothing(words, room, monkeypatch, capsys):
    before, write = files(), os.pwrite

    def filling(descriptor, data, position):
        if position + len(data) > room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(descriptor, data, position)

    monkeypatch.setattr(os, "pwrite", filling)
    assert main(words.split()) == 1
    assert "cannot write out: No space left" in capsys.readouterr().err
    assert files() == before


def filtered(keep):
    rosbag = pytest.importorskip("rosbag")
    with rosbag.Bag("a.bag") as whole, rosbag.Bag("cut.bag", "w") as cut:
        for number, (topic, message, time) in enumerate(whole.read_messages(raw=True)):
            if keep(number, topic):
                cut.write(topic, message, time, raw=True)


@pytest.mark.parametrize(
    "keep", [lambda number, _: number > 300, lambda _, topic: "recording" not in topic]
)
def test_a_recording_that_a_filter_cut_says_so(keep, capsys):
    filtered(keep)
    assert main(["info", "cut.bag"]) == 1
    assert "rosbag filter" in capsys.readouterr().err


def test_samples_that_a_filter_took_are_not_counted():
    filtered(lambda number, topic: "samples" not in topic or number % 2)
    cut = read_recording("cut.bag")
    assert (
        cut.pushes["samples"].sum()
        == len(cut.samples["t"])
        < len(read_recording("a.bag").samples["t"])
    )
