"""What several benchmarks share."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from textwrap import fill
from typing import NamedTuple, Sequence

import numpy as np

from pushlab.data import Rig, Table, Tracks
from pushlab.motion.stream import derive
from pushlab.settings import Settings
from pushlab.simulation.tracks import noisy_tracks

PUSHLAB = sys.executable, "-m", "pushlab"

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start compiles the source again


def print_table(caption: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)]
    print(f"\n{fill(caption, 100)}\n", *lines, sep="\n", flush=True)


def aimed(figure: str, is_met: bool) -> str:
    """A figure that has an aim, in bold if it misses. The table's caption states the aim."""
    return figure if is_met else f"**{figure}**"


class Run(NamedTuple):
    seconds: float  # of wall time, start-up included
    peak_mb: float
    printed: str


def timed_command(*words: object) -> Run:
    """Run a program to its end. It must succeed."""
    command, start_s = list(map(str, words)), time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout is not None
        printed = child.stdout.read()
        _, child.returncode, usage = os.wait4(child.pid, 0)  # unlike wait, it gives the memory
    if child.returncode:
        raise SystemExit(f"{' '.join(command)} failed")
    return Run(time.perf_counter() - start_s, usage.ru_maxrss / 1024, printed)


def planar_pose(table_from_box: np.ndarray) -> np.ndarray:
    return np.array([*table_from_box[:2, 3], np.arctan2(*table_from_box[1::-1, 0])])


def recorded_pushes(settings: Settings, count: int, seed: int) -> tuple[Table, Rig]:
    """Free pushes through the recorder's own sampling, from poses with 1 mm and 0.4° of noise."""
    chunks, rigs = zip(*noisy_tracks(settings, "free", count, seed))
    rows = [push.row._asdict() for push in derive(Tracks.join(chunks), rigs[0], "free", settings)]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}, rigs[0]
