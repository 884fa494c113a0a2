"""Accuracy on unseen pushes. Labels are defined by where the marker touches, so the winner can read
them off the contact point; "velocity only" cannot. [Learning](learning.md#evaluate) defines the
columns. The original report's 65.37% was measured on other data, so it is context, and not a
like-for-like figure.

Only AMP and SVM can win the original recipe. Its other columns include k-NN, which its split of
neighbouring frames flatters. In samples.csv the `move` pushes are at 1 cm/s, and in centre/ at
5 cm/s.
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
from common import print_table
from joblib import Parallel, delayed

import pushlab
from pushlab.columns import MARKER_VELOCITY, VELOCITIES
from pushlab.importing.logs import import_logs
from pushlab.importing.sources import Choice
from pushlab.labels import PROTOCOLS
from pushlab.learning.classify.ablation import ablate
from pushlab.learning.classify.evaluation import evaluate
from pushlab.learning.classify.learners import LEARNERS
from pushlab.learning.classify.scores import score_saved
from pushlab.learning.classify.selection import ORIGINAL_METHOD
from pushlab.motion.recipes import ORIGINAL
from pushlab.process import core_count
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
KINDS = ("Spaces 1 to 9", "Velocity only", "Any speed", "Predicting")
ACCURACY_HEADER = ["Data", "Samples", "Pushes", "Winner", "Worst seed", *KINDS, "Majority"]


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
    """Simulated recordings are kept, and made again when the code that makes them changes."""
    package, digest = Path(pushlab.__file__).parent, hashlib.sha256()
    for layer in (
        "config",
        "simulation",
        "shapes",
        "camera",
        "perception",
        "motion",
        "storage",
        ".",
    ):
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


def accuracy_row(name, evaluations):
    samples, winners = evaluations[0].samples, [each.winner.accuracy for each in evaluations]
    kinds = [best_of_kind(each) for each in evaluations]
    return [
        name,
        f"{len(samples):,}",
        samples.push_count,
        percent(winners),
        percent([min(winners)]),
        *(percent(best[kind].accuracy for best in kinds if kind in best) for kind in KINDS),
        percent(each.majority for each in evaluations),
    ]


def simulated(folder, cases, seeds):
    rows = []
    for name, (rig, labels) in cases.items():
        table = load_dataset(recordings(folder, rig, labels)).samples
        rows.append(accuracy_row(name, [evaluate(table, seed=seed) for seed in range(seeds)]))
    paths = recordings(folder, *next(iter(cases.values())))
    table = load_dataset(paths, ORIGINAL).samples
    original = [evaluate(table, ORIGINAL_METHOD, seed) for seed in range(seeds)]
    rows.append(accuracy_row("the first row's recordings, by the original recipe", original))
    table = load_dataset(paths).samples
    shuffled = [evaluate(with_random_labels(table, seed), seed=seed) for seed in range(2 * seeds)]
    rows.append(accuracy_row(f"labels drawn at random per push, {2 * seeds} draws", shuffled))
    caption = f"Simulated, from pixels; the mean of {seeds} splits of one set of recordings:"
    print_table(caption, ACCURACY_HEADER, rows)


def real(pushes, seeds):
    rows = []
    for name in ("samples.csv", "samples_coupled.csv"):
        table = load_dataset([pushes / name]).samples
        rows.append(accuracy_row(name, [evaluate(table, seed=seed) for seed in range(seeds)]))
    print_table(f"Real, one row a push; the mean of {seeds} splits:", ACCURACY_HEADER, rows)


def scored(model, samples, speed=1.0):
    """The shares that are answered right and `unknown`, with every speed multiplied."""
    scaled = {name: speed * samples[name] for name in SPEEDS if name in samples}
    score = score_saved(model, {**samples, **scaled})
    return f"{score.accuracy:.1%}", f"{score.unknown_share:.1%}"


def beyond_simulated(folder, rig):
    first, second = (list(recordings(folder, rig, TWO))[take::2] for take in (0, 1))
    model, name = pushlab.train(load_dataset(first)), "one simulated sitting of move and rotate"
    toppling = recordings(folder, rig, ["topple"])
    for what, paths in (("another sitting", second), ("the same box toppling", toppling)):
        yield name, what, *scored(model, load_dataset(paths).samples)


def beyond_real(pushes):
    dataset = load_dataset([pushes / "samples.csv"])
    model = pushlab.train(dataset)
    for speed in (0.2, 10):
        yield "samples.csv", f"itself at {speed}x", *scored(model, dataset.samples, speed)
    with tempfile.TemporaryDirectory() as scratch:
        settings = load_settings(overrides=MIT_RIG)
        import_logs([pushes / "centre"], f"{scratch}/centre.bag", "move", settings, Choice())
        yield "samples.csv", "centre/", *scored(model, load_dataset([scratch]).samples)


def ablation(title, paths, seeds):
    runs = [ablate(lambda r: load_dataset(paths, r).samples, seed=seed) for seed in range(seeds)]
    learners, rows = runs[0][0].evaluation.search.method.learners, []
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
        rows.append([steps[0].change, f"{len(evaluations[0].samples):,}", *cells])
    titles = [LEARNERS[name].title for name in learners]
    print_table(
        f"What each change adds, by `evaluate --ablation`. Simulated, with {title}; the mean of "
        f"{seeds} splits:",
        ["Recipe", "Samples", "Majority", *titles, "Winner"],
        rows,
    )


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
    others = [] if args.quick else list(beyond_simulated(folder, TALL))
    if data := os.environ.get("PUSHLAB_DATA"):
        real(Path(data, "pushes"), seeds=1 if args.quick else 10)
        others += beyond_real(Path(data, "pushes"))
    header = ["Trained on", "Given", "Right", "Unknown"]
    print_table("The model that `train` gives, on other pushes:", header, others)
    for title, rig in noises.items():
        ablation(title, list(recordings(folder, rig, TWO)), seeds=1 if args.quick else 3)


if __name__ == "__main__":
    main()
