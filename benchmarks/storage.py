"""Recordings: loading speed beside rosbag, kills at random moments, and the memory of long runs.

All pushes are simulated. Run it with ROS sourced, since rosbag is the peer.
"""

from __future__ import annotations

import argparse
import csv
import itertools
import multiprocessing
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np
import rosbag
from long_logs import memory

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
PUSHES = 11  # about 400 samples, so that 500 bags hold about 200,000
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


def timed(action: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start_s = time.process_time()
    result = action(*arguments)
    return time.process_time() - start_s, result


def rosbag_loop(paths: list[Path], topics: list[str] | None) -> int:
    count = 0
    for path in paths:
        with rosbag.Bag(str(path)) as bag:
            count += sum(1 for _ in bag.read_messages(topics))
    return count


def csv_loop(path: Path) -> int:
    with path.open(newline="") as file:
        return len([list(map(float, row)) for row in itertools.islice(csv.reader(file), 1, None)])


def loading(session: Session, folder: Path, quick: bool) -> None:
    print("| Job | Peer | Ours, s | Peer, s | Times faster |\n|---|---|---|---|---|")
    cases = [(2_000, 1), (20_000, 1)] + (
        [(20_000, 50)] if quick else [(200_000, 1), (200_000, 500)]
    )
    for samples, bags in cases:
        paths = [folder / f"{samples}_{bags}_{number}.bag" for number in range(bags)]
        repeats = -(-samples // (bags * session.samples))
        for number, path in enumerate(paths):
            session.write(path, range(number * repeats, (number + 1) * repeats))
        ours_s, dataset = timed(load_dataset, paths)
        peer_s, count = timed(rosbag_loop, paths, [SAMPLES_TOPIC])
        assert count == row_count(dataset.samples)
        report(f"{count:,} samples from {bags} bag{'s' * (bags > 1)}", "rosbag", ours_s, peer_s)
        if (samples, bags) == (20_000, 1):
            peer_s, count = timed(rosbag_loop, paths, None)
            ours_s, _ = timed(read_recording, paths[0])
            report(f"the same bag with its tracks, {count:,} messages", "rosbag", ours_s, peer_s)
        for path in paths:
            path.unlink()
    write_table(folder / "samples.csv", dataset.samples)
    ours_s, _ = timed(load_dataset, [folder / "samples.csv"])
    peer_s, count = timed(csv_loop, folder / "samples.csv")
    report(f"{count:,} samples from CSV", "csv.reader and float", ours_s, peer_s)
    print("\nCPU time. Except with the tracks, rosbag is asked for the samples' topic alone.\n")


def report(job: str, peer: str, ours_s: float, peer_s: float) -> None:
    print(f"| {job} | {peer} | {ours_s:.3f} | {peer_s:.3f} | {peer_s / ours_s:.1f} |", flush=True)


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
            opened += rosbag_loop([path], [SAMPLES_TOPIC]) > 0
            subprocess.run(["rosbag", "reindex", "--quiet", path], check=True)
            path.with_suffix(".orig.bag").unlink()  # the reindexed file must stand alone
            lost_reindexed += max(finished.value - whole_pushes(path), 0)
    header = "SIGKILLs | After a first push | Open in rosbag as they are | Finished pushes | Lost"
    print(f"| {header} | Lost after rosbag reindex |\n|---|---|---|---|---|---|")
    print(
        f"| {count} | {with_pushes} | {opened} | {finished_total} | {lost} | {lost_reindexed} |\n"
    )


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
    print("| Minutes of input at 30 Hz | Pushes | Memory, MB | CPU ms a frame |\n|---|---|---|---|")
    frames, frames_a_step = session.frames(), minutes * 60 * 30 // 4
    with Recorder(folder / "long.bag", "simulated", "rotate", SETTINGS) as recorder:
        for step in range(1, 5):
            start_s = time.process_time()
            for tracks in itertools.islice(frames, frames_a_step):
                recorder.add(tracks, session.rig)
            frame_ms = 1000 * (time.process_time() - start_s) / frames_a_step
            cells = f"{len(recorder.pushes)} | {resident_mb():.1f} | {frame_ms:.2f}"
            print(f"| {minutes * step / 4:g} | {cells} |", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of each")
    quick = parser.parse_args().quick
    session = Session()
    with tempfile.TemporaryDirectory() as folder:
        # First, while there is no freed memory in which growth could hide.
        long_run(session, Path(folder), 6 if quick else 60)
        kills(session, Path(folder), 10 if quick else 100)
        loading(session, Path(folder), quick)
        memory(Path(folder), 2 if quick else 20)


if __name__ == "__main__":
    main()
