"""Accuracy on unseen pushes, simulated and real; random labels; and what each change adds.

Simulated recordings are kept under .build/, and made again when the code that makes them changes.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import sys
import tempfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from pushlab.importing.pose_topics import Choice

import pushlab
from pushlab.columns import MARKER_VELOCITY, VELOCITIES
from pushlab.importing.logs import import_logs
from pushlab.labels import PROTOCOLS
from pushlab.learning.classify.ablation import ablate
from pushlab.learning.classify.evaluation import evaluate
from pushlab.learning.classify.learners import LEARNERS
from pushlab.learning.classify.scores import score_saved
from pushlab.learning.classify.selection import ORIGINAL_METHOD, core_count
from pushlab.motion.recipes import ORIGINAL
from pushlab.reporting.findings import best_of_kind
from pushlab.settings import load_settings
from pushlab.simulation.equipment import TALL_BOX_M, equip
from pushlab.simulation.tracks import noisy_tracks, simulated_tracks
from pushlab.storage.dataset import load_dataset
from pushlab.storage.output import creating
from pushlab.storage.recording.recorder import record

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "test" / "support"))
from made_samples import with_random_labels  # noqa: E402

TWO = ("move", "rotate")
ALL = tuple(label for label, protocol in PROTOCOLS.items() if protocol.flags)
SPEEDS = (*VELOCITIES, *MARKER_VELOCITY)
MIT_RIG = {"box.size_m": (0.09, 0.09, 0.013), "marker.radius_m": 0.00475}
KINDS = ("Spaces 1 to 9", "Velocity only", "Any speed", "Recognising", "Predicting")


@dataclass(frozen=True)
class Rig:
    name: str
    pushes: int  # in each of a label's two recordings
    overrides: dict
    rendered: bool = True


def stand_in(name, noise_m, noise_deg):
    noise = {
        "simulation.blort_position_noise_m": noise_m,
        "simulation.blort_angle_noise_rad": np.radians(noise_deg),
    }
    return Rig(name, 20, noise, rendered=False)


FLAT = Rig("flat", 22, {})
TALL = Rig("tall", 18, {"box.size_m": list(TALL_BOX_M)})
UNTRACKED = Rig("untracked", 20, {"box.tracked": False})
CASES = {
    "move, rotate": (FLAT, TWO),
    "move, rotate, both": (FLAT, (*TWO, "both")),
    "all five, one tall box": (TALL, ALL),
    "move, rotate, box tracker off": (UNTRACKED, TWO),
}
NOISES = {
    "good tracking (1 mm, 0.4°)": stand_in("good", 0.001, 0.4),
    "poor tracking (3 mm, 1.5°)": stand_in("poor", 0.003, 1.5),
}


def cache_folder():
    package, digest = Path(pushlab.__file__).parent, hashlib.sha256()
    for layer in ("config", "simulation", "camera", "perception", "motion", "storage", "."):
        files = (package / layer).glob("*.py" if layer == "." else "**/*")
        for path in sorted(path for path in files if path.suffix in (".py", ".yaml")):
            digest.update(path.read_bytes())
    return ROOT / ".build" / "classification" / digest.hexdigest()[:12]


def recordings(folder, rig, labels):
    """Return {path: (rig, label)}."""
    return {
        folder / f"{rig.name}_{label}_{rig.pushes}_{take}.bag": (rig, label)
        for label in labels
        for take in "ab"
    }


def simulate(path, rig, label):
    settings, _ = equip(load_settings(overrides=rig.overrides), label)
    # Good and poor tracking watch the same pushes.
    seed = zlib.crc32(f"{rig.name if rig.rendered else ''} {label} {path.stem[-1]}".encode())
    chunks = (simulated_tracks if rig.rendered else noisy_tracks)(settings, label, rig.pushes, seed)
    with creating(path) as temporary:
        record(temporary, chunks, "simulated", label, settings)


def percent(values):
    values = [value for value in values if value is not None]
    return f"{np.mean(values):.1%}" if values else "-"


def print_accuracy_header(title):
    print(f"\n## {title}\n")
    columns = ["Winner", "Worst seed", "Unseen recordings", *KINDS, "Depth", "Majority"]
    print(
        f"| Data | Samples | Pushes | {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) + 2)}"
    )


def print_accuracy(name, evaluations):
    samples, winners = evaluations[0].samples, [each.winner.accuracy for each in evaluations]
    kinds = [best_of_kind(each) for each in evaluations]
    cells = [
        percent(winners),
        percent([min(winners)]),
        percent(each.unseen_recordings for each in evaluations),
        *(percent(best[kind].accuracy for best in kinds if kind in best) for kind in KINDS),
        percent(each.best(["depth"]).accuracy for each in evaluations if "depth" in each.spaces),
        percent(each.majority for each in evaluations),
    ]
    print(f"| {name} | {len(samples):,} | {samples.push_count} | {' | '.join(cells)} |", flush=True)


def simulated(folder, cases, seeds):
    print_accuracy_header(f"Simulated, from pixels: mean of {seeds} seeds")
    for name, (rig, labels) in cases.items():
        table = load_dataset(recordings(folder, rig, labels)).samples
        print_accuracy(name, [evaluate(table, seed=seed) for seed in range(seeds)])
    paths = recordings(folder, *next(iter(cases.values())))
    table = load_dataset(paths, ORIGINAL).samples
    original = [evaluate(table, ORIGINAL_METHOD, seed) for seed in range(seeds)]
    print_accuracy("the first row's recordings, by the original recipe", original)
    table = load_dataset(paths).samples
    shuffled = [evaluate(with_random_labels(table, seed), seed=seed) for seed in range(2 * seeds)]
    print_accuracy(f"labels drawn at random per push, {2 * seeds} draws", shuffled)


def real(seeds):
    if not os.environ.get("PUSHLAB_DATA"):
        print("\nPUSHLAB_DATA is not set, so there are no figures for real pushes.")
        return
    print_accuracy_header(f"Real pushes: mean of {seeds} seeds")
    for name in ("samples.csv", "samples_coupled.csv"):
        table = load_dataset([Path(os.environ["PUSHLAB_DATA"]) / "pushes" / name]).samples
        print_accuracy(name, [evaluate(table, seed=seed) for seed in range(seeds)])


def scored(model, samples, speed=1.0):
    """The shares that are answered right and `unknown`, with every speed multiplied."""
    scaled = {name: speed * samples[name] for name in SPEEDS if name in samples}
    score = score_saved(model, {**samples, **scaled})
    return f"{score.accuracy:.1%} | {score.unknown_share:.1%}"


def beyond(folder, rig):
    print("\n## The default model on other pushes\n")
    print("| Trained on | Given | Right | Unknown |\n|---|---|--:|--:|")
    first, second = (list(recordings(folder, rig, TWO))[take::2] for take in (0, 1))
    model, name = pushlab.train(load_dataset(first)), "one simulated sitting of move and rotate"
    toppling = recordings(folder, rig, ["topple"])
    for what, paths in (("another sitting", second), ("the same box toppling", toppling)):
        print(f"| {name} | {what} | {scored(model, load_dataset(paths).samples)} |")
    if not os.environ.get("PUSHLAB_DATA"):
        return
    pushes = Path(os.environ["PUSHLAB_DATA"]) / "pushes"
    dataset = load_dataset([pushes / "samples.csv"])
    model = pushlab.train(dataset)
    for speed in (0.2, 10):
        print(f"| samples.csv | itself at {speed}x | {scored(model, dataset.samples, speed)} |")
    with tempfile.TemporaryDirectory() as scratch:
        settings = load_settings(overrides=MIT_RIG)
        import_logs([pushes / "centre"], f"{scratch}/centre.bag", "move", settings, Choice())
        print(f"| samples.csv | centre/ | {scored(model, load_dataset([scratch]).samples)} |")


def ablation(title, paths, seeds):
    runs = [ablate(lambda r: load_dataset(paths, r).samples, seed=seed) for seed in range(seeds)]
    learners = runs[0][0].evaluation.search.method.learners
    titles = " | ".join(LEARNERS[name].title for name in learners)
    print(f"\n## Simulated, {title}: `evaluate --ablation`, mean of {seeds} seeds\n")
    print(
        f"| Recipe | Samples | Majority | {titles} | Winner |\n|---|{'--:|' * (len(learners) + 3)}"
    )
    for steps in zip(*runs):
        evaluations = [step.evaluation for step in steps]
        cells = [
            percent(each.majority for each in evaluations),
            *(
                percent(each.best(learners=[by]).accuracy for each in evaluations)
                for by in learners
            ),
            percent(each.winner.accuracy for each in evaluations),
        ]
        print(f"| {steps[0].change} | {len(evaluations[0].samples):,} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few pushes, and one split")
    parser.add_argument("--cache", type=Path, help="keep the recordings here, whatever changes")
    args = parser.parse_args()
    folder, cases, noises = args.cache or cache_folder(), CASES, NOISES
    if args.quick:
        cases = {"move, rotate": (replace(FLAT, pushes=4), TWO)}
        noises = {title: replace(rig, pushes=4) for title, rig in NOISES.items()}
    wanted = {}
    for rig, labels in [*cases.values(), *((rig, TWO) for rig in noises.values())]:
        wanted.update(recordings(folder, rig, labels))
    jobs = [delayed(simulate)(path, *what) for path, what in wanted.items() if not path.exists()]
    print(f"Simulating {len(jobs)} of {len(wanted)} recordings in {folder}", file=sys.stderr)
    Parallel(core_count(), batch_size=1)(jobs)

    simulated(folder, cases, seeds=1 if args.quick else 5)
    real(seeds=1 if args.quick else 10)
    if not args.quick:
        beyond(folder, TALL)
    for title, rig in noises.items():
        ablation(title, list(recordings(folder, rig, TWO)), seeds=1 if args.quick else 3)


if __name__ == "__main__":
    main()
