"""All pushes here are simulated.

- **Kills.** A recorder is sent SIGKILL at a random moment. Its bag is read as it is, and again
  after `rosbag reindex`, so run this with ROS sourced.
- **Loading** is in CPU time, the best of three runs. rosbags only deserialises the same messages,
  with their types already registered, and `pandas.read_csv` only parses. Pushlab also builds the
  table, checks each row's width and the units, and looks for repeated pushes; it parses with
  pandas.
- **Memory** is each command's peak on a robot's log of box, marker and force at 250 Hz, and on one
  ten times as long.
"""

from __future__ import annotations

import argparse
import itertools
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np
import pandas as pd
import rosbag
from common import aimed, print_table
from long_logs import memory
from rosbags.highlevel import AnyReader
from rosbags.rosbag1 import Reader

from pushlab.data import Push, Tracks, row_count
from pushlab.errors import PushlabError
from pushlab.motion.stream import derive
from pushlab.settings import load_settings
from pushlab.simulation.tracks import noisy_tracks
from pushlab.storage.dataset import load_dataset
from pushlab.storage.recording.layout import SAMPLES_TOPIC
from pushlab.storage.recording.reader import read_recording
from pushlab.storage.recording.recorder import Recorder
from pushlab.storage.recording.revision import renumbered
from pushlab.storage.recording.writer import RecordingWriter
from pushlab.storage.tables import write_table

SETTINGS = load_settings()
PUSHES = 11
FORK = multiprocessing.get_context("fork")


class Session:
    """A few simulated pushes, repeated for as long as needed with later stamps and new noise."""

    def __init__(self) -> None:
        chunks = list(noisy_tracks(SETTINGS, "rotate", PUSHES))
        self.rig = chunks[0][1]
        self.tracks = Tracks.join(tracks for tracks, _ in chunks)
        self.pushes = derive(self.tracks, self.rig, "rotate", SETTINGS)
        self.period_s = np.ptp(self.tracks.marker[:, 0]) + 1.0
        self.samples = sum(row_count(push.samples) for push in self.pushes)
        self._rng = np.random.default_rng(0)

    def later_tracks(self, repeat: int) -> Tracks:
        streams = {name: rows.copy() for name, rows in self.tracks.streams().items()}
        for rows in streams.values():
            rows[:, 0] += repeat * self.period_s
        return Tracks(**streams)

    def later_push(self, push: Push, repeat: int) -> Push:
        shift_s, samples = repeat * self.period_s, dict(push.samples)
        samples["t"] = samples["t"] + shift_s
        samples["vx"] = samples["vx"] + self._rng.normal(0, 1e-3, len(samples["t"]))
        row = push.row._replace(t0=push.row.t0 + shift_s, t1=push.row.t1 + shift_s)
        return Push(row, samples)

    def write(self, path: Path, repeats: range) -> None:
        """A commit for each push, as the live recorder makes them."""
        numbers = itertools.count()
        with RecordingWriter(
            path, "simulated", "rotate", self.rig, SETTINGS, durable=False
        ) as writer:
            for repeat in repeats:
                for tracks, push in zip(cut(self.later_tracks(repeat), PUSHES), self.pushes):
                    writer.append(
                        tracks, [renumbered(self.later_push(push, repeat), next(numbers))]
                    )

    def frames(self) -> Iterator[Tracks]:
        for repeat in itertools.count():
            yield from cut(self.later_tracks(repeat), len(self.tracks.marker))


def cut(tracks: Tracks, count: int) -> Iterator[Tracks]:
    streams = tracks.streams()
    for parts in zip(*(np.array_split(rows, count) for rows in streams.values())):
        yield Tracks(**dict(zip(streams, parts)))


def cpu_s(action: Callable[[], Any]) -> float:
    return min(timeit.repeat(action, number=1, repeat=3, timer=time.process_time))


def rosbags_loop(paths: list[Path], topic: str | None, store: Any) -> None:
    for path in paths:
        with Reader(path) as bag:
            wanted = [each for each in bag.connections if topic in (None, each.topic)]
            for connection, _, raw in bag.messages(wanted):
                store.deserialize_ros1(raw, connection.msgtype)


def types_of(path: Path) -> Any:
    with AnyReader([path]) as bag:
        return bag.typestore


def compared(job: str, ours: Callable[[], Any], name: str, peer: Callable[[], Any]) -> list[str]:
    ours_s, peer_s = cpu_s(ours), cpu_s(peer)
    return [job, name, f"{ours_s:.3f}", f"{peer_s:.3f}", f"{ours_s / peer_s:.2f}"]


def loading(session: Session, folder: Path, samples: int) -> None:
    repeats, whole, csv = samples // session.samples, folder / "whole.bag", folder / "samples.csv"
    session.write(whole, range(repeats))
    parts = [folder / f"part_{number}.bag" for number in range(repeats)]
    for number, path in enumerate(parts):
        session.write(path, range(number, number + 1))
    write_table(csv, load_dataset([whole]).samples)
    store = types_of(whole)
    rows = [
        compared(
            job,
            partial(load_dataset, paths),
            "rosbags",
            partial(rosbags_loop, paths, SAMPLES_TOPIC, store),
        )
        for job, paths in {"one bag": [whole], f"{repeats} bags": parts}.items()
    ]
    all_topics = partial(rosbags_loop, [whole], None, store)
    rows += [
        compared("one bag, with its tracks", partial(read_recording, whole), "rosbags", all_topics),
        compared("a CSV", partial(load_dataset, [csv]), "pandas", partial(pd.read_csv, csv)),
    ]
    header = ["From", "Peer", "Ours, s", "Peer, s", "Ours over the peer's"]
    print_table(f"Loading {repeats * session.samples:,} samples:", header, rows)


def record_for_ever(session: Session, path: Path, finished: Any) -> None:
    recorder = Recorder(path, "camera", "rotate", SETTINGS)
    for repeat in itertools.count():
        for tracks in cut(session.later_tracks(repeat), 20):
            recorder.add(tracks, session.rig)
            finished.value = len(recorder.pushes)


def kills(session: Session, folder: Path, count: int) -> None:
    rng, finished_total, lost, opened, with_pushes = random.Random(0), 0, 0, 0, 0
    lost_reindexed = 0
    for number in range(count):
        path, finished = folder / f"killed_{number}.bag", FORK.RawValue("i", 0)
        process = FORK.Process(target=record_for_ever, args=(session, path, finished))
        process.start()
        time.sleep(rng.uniform(0, 0.3))
        process.kill()
        process.join()
        if finished.value:
            with_pushes += 1
            finished_total += finished.value
            lost += max(finished.value - whole_pushes(path), 0)
            with rosbag.Bag(str(path)) as bag:
                opened += bool(list(bag.read_messages([SAMPLES_TOPIC])))
            subprocess.run(["rosbag", "reindex", "--quiet", path], check=True, stdout=sys.stderr)
            path.with_suffix(".orig.bag").unlink()  # the reindexed file must stand alone
            lost_reindexed += max(finished.value - whole_pushes(path), 0)
    header = ["SIGKILLs", "Finished pushes", "Lost", "Lost after reindexing", "rosbag opens as is"]
    losses = (aimed(str(each), not each) for each in (lost, lost_reindexed))
    row = [count, f"{finished_total:,}", *losses, f"{opened} of the {with_pushes} with a push"]
    print_table("The aim is to lose no finished push.", header, [row])


def whole_pushes(path: Path) -> int:
    try:
        recording = read_recording(path)
    except PushlabError:
        return 0
    counts = np.bincount(recording.samples["push"])[recording.pushes["push"]]
    return int((counts == recording.pushes["samples"]).sum())


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def long_run(session: Session, folder: Path, minutes: int) -> None:
    frames, frames_a_quarter, memory_mb = session.frames(), minutes * 60 * 30 // 4, []
    with Recorder(folder / "long.bag", "simulated", "rotate", SETTINGS) as recorder:
        for _ in range(4):
            for tracks in itertools.islice(frames, frames_a_quarter):
                recorder.add(tracks, session.rig)
            memory_mb.append(resident_mb())
    print(
        f"Given tracks at 30 Hz, the recorder holds {memory_mb[0]:.0f} MB after {minutes / 4:g} "
        f"minutes of them, and {memory_mb[-1]:.0f} MB after {minutes}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of each")
    quick = parser.parse_args().quick
    session = Session()
    with tempfile.TemporaryDirectory() as folder:
        # First, while there is no freed memory in which growth could hide.
        long_run(session, Path(folder), 6 if quick else 60)
        kills(session, Path(folder), 10 if quick else 100)
        loading(session, Path(folder), 10_000 if quick else 100_000)
        memory(Path(folder), 1 if quick else 10)


if __name__ == "__main__":
    main()
