"""The peak memory of import, edit and export on a robot's log, and on one ten times as long."""

from __future__ import annotations

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator

import numpy as np
from common import print_table

from pushlab.data import Table
from pushlab.storage.bag.writer import BagWriter
from pushlab.storage.recording.track_codec import TRACK_TOPICS, encode_track
from pushlab.storage.tables import write_blocks

RATE_HZ = 250
PUSH_S = 4  # with its approach and rest
RIG = "--box 0.18 0.12 0.06 --marker-radius 0.01 --label move"
COMMANDS = {
    "import from a bag": f"import log.bag {RIG} -o recording.bag",
    "import from a CSV": f"import log.csv {RIG} -o out.bag",
    "edit --drop --relabel": "edit recording.bag --drop 1 --relabel 2=both -o out.bag",
    "edit --derive": "edit recording.bag --derive -o out.bag",
    **{
        f"export --what {what}": f"export recording.bag --what {what} -o out.csv"
        for what in ("samples", "pushes", "object")
    },
}
# The child reads its own peak, since getrusage would count this process's too.
MEASURED = """
import re, sys
from pushlab.cli.main import main
assert main(sys.argv[1:]) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def planar_pushes(minutes: int) -> Iterator[Table]:
    """The box is pushed 50 mm along x and back again, from either side in turn."""
    rng, t = np.random.default_rng(0), np.arange(PUSH_S * RATE_HZ) / RATE_HZ
    pushed_m, gap_m = 0.05 * np.clip(t - 1, 0, 1), 0.08 * np.maximum(np.abs(t - 1.5) - 0.5, 0)
    for number in range(minutes * 60 // PUSH_S):
        way = (-1) ** number
        x = 0.3 + way * (pushed_m - 0.025)
        exact = {"x": x, "y": 0, "yaw": 0, "tip_x": x - way * (0.1 + gap_m), "tip_y": 0}
        exact.update(fx=2.0 * way * (gap_m == 0), fy=0)
        noisy = {name: value + rng.normal(0, 5e-5, len(t)) for name, value in exact.items()}
        yield {"t": 1.7e9 + number * PUSH_S + t, **noisy}


def write_logs(folder: Path, minutes: int) -> None:
    folder.mkdir()
    write_blocks(folder / "log.csv", list(next(planar_pushes(1))), planar_pushes(minutes))
    with BagWriter(folder / "log.bag", durable=False) as bag:
        for push in planar_pushes(minutes):
            t, x, y, yaw, tip_x, tip_y, fx, fy = push.values()
            zero = np.zeros(len(t))
            streams = {
                "object": [t, x, y, zero, zero, zero, np.sin(yaw / 2), np.cos(yaw / 2)],
                "marker": [t, tip_x, tip_y, zero],
                "wrench": [t, fx, fy, *[zero] * 4],
            }
            encoded = [encode_track(n, np.column_stack(c), "base") for n, c in streams.items()]
            for time_s, *messages in zip(t.tolist(), *encoded):
                for name, raw in zip(streams, messages):
                    bag.write(f"/{name}", TRACK_TOPICS[name][1], time_s, raw)


def peak_mb(command: str, folder: Path) -> float:
    for output in folder.glob("out.*"):
        output.unlink()
    words = [sys.executable, "-c", MEASURED, *command.split()]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True)
    return int(done.stdout.split()[-1]) * 1024 / 1e6


def memory(folder: Path, minutes: int) -> None:
    def peaks_mb(length: int) -> list[float]:
        write_logs(folder / str(length), length)
        return [peak_mb(command, folder / str(length)) for command in COMMANDS.values()]

    with ThreadPoolExecutor() as pool:
        peaks = zip(COMMANDS, *pool.map(peaks_mb, (minutes, 10 * minutes)))
    rows = [
        (name, f"{short:.0f}", f"{long:.0f}", f"{long / short:.2f}") for name, short, long in peaks
    ]
    header = ["Command", f"MB, {minutes} min", f"MB, {10 * minutes} min", "Ratio"]
    print_table("Peak memory:", header, rows)
