"""What several benchmarks share."""

from __future__ import annotations

import os
from textwrap import fill
from typing import Sequence

import numpy as np

from pushlab.data import Rig, Table, Tracks
from pushlab.motion.stream import derive
from pushlab.settings import Settings
from pushlab.simulation.tracks import noisy_tracks

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start compiles the source again


def print_table(caption: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)]
    print(f"\n{fill(caption, 100)}\n", *lines, sep="\n", flush=True)


def aimed(figure: str, is_met: bool) -> str:
    """A figure that has an aim, in bold if it misses. The table's caption states the aim."""
    return figure if is_met else f"**{figure}**"


def planar_pose(table_from_box: np.ndarray) -> np.ndarray:
    return np.array([*table_from_box[:2, 3], np.arctan2(*table_from_box[1::-1, 0])])


def recorded_pushes(settings: Settings, count: int, seed: int) -> tuple[Table, Rig]:
    """Free pushes through the recorder's own sampling, from poses with 1 mm and 0.4° of noise."""
    chunks, rigs = zip(*noisy_tracks(settings, "free", count, seed))
    rows = [push.row._asdict() for push in derive(Tracks.join(chunks), rigs[0], "free", settings)]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}, rigs[0]
