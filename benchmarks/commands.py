"""The wall time of each offline command, with start-up, and of each Python call, once warm. The
recordings are simulated, half `move` and half `rotate`, on a box that nothing was tuned on.
`track` and `simulate` have sections of their own.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Callable

import numpy as np
from common import PUSHLAB, aimed, print_table, timed_command

import pushlab
from pushlab.settings import load_settings
from pushlab.simulation.equipment import equip
from pushlab.simulation.tracks import noisy_tracks
from pushlab.storage.recording.recorder import record

SEED, BOX_M = 31_000, [0.16, 0.1, 0.05]
POSE, GOAL = (0, 0.6, 0), (0.05, 0.62, 0.3)
SIZES = "--box {} {} {} --marker-radius 0.012".format(*BOX_M)
DEMO_AIM_S = 120
# In order, since later ones read what earlier ones wrote. Those on move.bag have half the pushes.
COMMANDS = f"""
info in
export in -o samples.csv
export in --what pushes -o pushes.csv
import in/move.bag -o imported.bag --label move {SIZES}
edit in/move.bag --drop 1 -o dropped.bag
edit in/move.bag --derive -o derived.bag
calibrate in/move.bag
evaluate in
evaluate in --html motion.html
evaluate in --task outcome
evaluate in --task outcome --html outcome.html
train in -o motion.json
train in --task outcome -o outcome.json
evaluate in --model outcome.json
predict motion.json samples.csv -o labels.csv
predict outcome.json pushes.csv -o poses.csv
suggest outcome.json --pose {" ".join(map(str, POSE))} --goal {" ".join(map(str, GOAL))}
show in/move.bag -o all.svg
show in/move.bag --push 3 -o one.svg
show in/move.bag --push 3 --model outcome.json -o known.svg
""".strip().splitlines()


def timed(work: Callable[[], object]) -> float:
    started_s = time.perf_counter()
    work()
    return time.perf_counter() - started_s


def calls() -> dict[str, Callable[[], object]]:
    data, path = pushlab.load_data("in"), np.linspace((-0.12, 0.6), (-0.03, 0.62), 30)
    motion, outcome = map(pushlab.load_model, ("motion.json", "outcome.json"))
    samples, pushes = data.to_pandas("samples"), data.to_pandas("pushes")
    return {
        "load_data": lambda: pushlab.load_data("in"),
        "Dataset.split": data.split,
        'Dataset.to_pandas("tracks")': lambda: data.to_pandas("tracks"),
        "train, on samples": lambda: pushlab.train(samples),
        "train, on pushes": lambda: pushlab.train(pushes, "outcome"),
        "load_model": lambda: pushlab.load_model("outcome.json"),
        "predict, on samples": lambda: pushlab.predict(motion, samples),
        "predict, on pushes": lambda: pushlab.predict(outcome, pushes),
        "rollout": lambda: pushlab.rollout(outcome, POSE, path),
        "suggest": lambda: pushlab.suggest(outcome, POSE, GOAL),
        "Pilot, and its first step": lambda: pushlab.Pilot(outcome, GOAL).step(POSE, (-0.2, 0.6)),
    }


def measure(pushes: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("in").mkdir()
        for seed, label in enumerate(("move", "rotate"), SEED):
            settings, _ = equip(load_settings(overrides={"box.size_m": BOX_M}), label)
            tracks = noisy_tracks(settings, label, pushes // 2, seed)
            record(Path("in", f"{label}.bag"), tracks, "simulated", label, settings)
        times_s = {
            f"`pushlab {line.split(' --box')[0].split(' --pose')[0]}`": timed_command(
                *PUSHLAB, *line.split()
            ).seconds
            for line in COMMANDS
        }
        times_s.update({name: min(timed(call), timed(call)) for name, call in calls().items()})
        os.chdir(Path(__file__).parent)
    return times_s


def demos() -> None:
    demo = Path(__file__).resolve().parents[1] / "scripts" / "demo"
    rows = []
    for words in ([], ["steer"]):
        with tempfile.TemporaryDirectory() as folder:
            seconds = timed_command(demo, *words, "--output", folder).seconds
        rows.append(
            [" ".join(["scripts/demo", *words]), aimed(f"{seconds:.0f}", seconds <= DEMO_AIM_S)]
        )
    print_table(f"The demos, once set up. Aim: {DEMO_AIM_S} s.", ["Command", "Seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    sizes = (20,) if quick else (20, 600)
    measure(sizes[0])  # compiles the kernels, if they are not cached yet
    columns = [measure(pushes) for pushes in sizes]
    rows = [[name, *(f"{each[name]:.3f}" for each in columns)] for name in columns[0]]
    print_table("Seconds:", ["Command or call", *(f"{each} pushes" for each in sizes)], rows)
    if not quick:
        demos()


if __name__ == "__main__":
    main()
