"""Training speed: the sweep beside scikit-learn, `evaluate` from 2,000 samples up, and prediction.

The samples come from a formula, with enough noise that no space is separable.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn import linear_model

from pushlab.data import Dataset, Rig, select_rows
from pushlab.learning.classify.learners import LEARNERS, LINEAR_LEARNERS
from pushlab.learning.classify.model import MotionModel
from pushlab.learning.classify.samples import labelled_samples
from pushlab.learning.classify.selection import DEFAULT_METHOD, Search, core_count, in_threads
from pushlab.learning.splits import FOLDS, deal
from pushlab.storage.tables import write_table

sys.path.insert(0, str(Path(__file__).parents[1] / "test" / "support"))
from made_samples import made_samples

FRAMES = 20
FIXED_EPOCHS = {"max_iter": 100, "tol": None, "fit_intercept": False, "random_state": 0}


def samples_table(count):
    return made_samples(pushes=count // (2 * FRAMES), frames=FRAMES, noise=8)


def timed(work, repeats=1):
    """Return the shortest wall time, and the last output."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        output = work()
        times.append(time.perf_counter() - start)
    return min(times), output


def peer(learner, setting):
    """The same objective at the same setting. For the SVM, the same first step too."""
    if learner == "svm":
        step = setting["C"] * setting["rate"]
        schedule = {"learning_rate": "invscaling", "eta0": step, "power_t": 0.25}
        return linear_model.SGDClassifier(alpha=1 / setting["C"], **schedule, **FIXED_EPOCHS)
    if not hasattr(linear_model, "PassiveAggressiveClassifier"):
        return linear_model.SGDClassifier(
            penalty=None, learning_rate="pa2", eta0=0.5, **FIXED_EPOCHS
        )
    warnings.filterwarnings("ignore", category=FutureWarning)
    return linear_model.PassiveAggressiveClassifier(C=0.5, loss="squared_hinge", **FIXED_EPOCHS)


def peer_accuracies(learner, problem, folds):
    x, y = np.column_stack([problem.x, np.ones(len(folds))]), problem.kinds
    right = np.zeros(len(LEARNERS[learner].grid))
    for index, setting in enumerate(LEARNERS[learner].grid):
        for held in folds == np.arange(FOLDS)[:, None]:
            model = peer(learner, setting).fit(x[~held], y[~held])
            right[index] += np.sum(model.predict(x[held]) == y[held])
    return right / len(y)


def our_accuracies(learner, problem, folds):
    scores = LEARNERS[learner].sweep(LEARNERS[learner].grid, problem, folds).scores
    return np.mean((scores[..., 1] > 0) == problem.kinds, axis=1)


def sweep(quick):
    samples = labelled_samples(samples_table(2_000))
    search, folds = (
        Search(samples, DEFAULT_METHOD, 0),
        deal(samples.pushes, samples.kinds, FOLDS, 0),
    )
    problems = [search.problem(space)[1] for space in ("26" if quick else "123456789")]
    print(f"## Sweep: {len(problems)} spaces, 10 folds, 100 epochs, 2,000 samples\n")
    print(
        "| Learner | Fits | Ours, s | scikit-learn, s | Faster by | Our accuracy | Its accuracy |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    totals = np.zeros(3)
    for learner in LINEAR_LEARNERS:
        jobs = [(learner, problem, folds) for problem in problems]
        (ours_s, ours), (peer_s, theirs) = time_ours(jobs), time_peer(jobs)
        figures = np.array([np.size(ours) * FOLDS, ours_s, peer_s])
        accuracies = (f"{np.max(each, axis=1).mean():.1%}" for each in (ours, theirs))
        print_sweep_row(LEARNERS[learner].title, *figures, *accuracies)
        totals += figures
    print_sweep_row("Both", *totals, "", "")
    print(
        f"\nBoth use {core_count()} cores; scikit-learn has the faster of threads and warm "
        "processes. Accuracy is cross-validated, the mean of each space's best setting."
    )


def time_ours(jobs):
    return timed(lambda: in_threads(lambda job: our_accuracies(*job), jobs), repeats=3)


def time_peer(jobs):
    runs = []
    for backend in ("threading", "loky"):
        with Parallel(core_count(), backend=backend) as parallel:
            parallel(delayed(peer)("amp", {}) for _ in range(4 * core_count()))
            runs.append(timed(lambda run=parallel: run(delayed(peer_accuracies)(*j) for j in jobs)))
    return min(runs, key=lambda run: run[0])


def print_sweep_row(name, fits, ours_s, peer_s, ours, theirs):
    times = f"{ours_s:.3f} | {peer_s:.2f} | {peer_s / ours_s:.0f}x"
    print(f"| {name} | {fits:.0f} | {times} | {ours} | {theirs} |")


def command(*words):
    """Return a command's wall time, start-up included, and its peak memory in MB."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "pushlab", *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status:
        raise SystemExit(f"pushlab {words[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def commands(quick):
    print("\n## Commands on a CSV file, start-up included\n")
    print("| Samples | evaluate, s | evaluate, MB | with --html, s | train, s | predict, s |")
    print("|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        model, out = (str(Path(folder) / name) for name in ("model.json", "out"))
        for count in (2_000,) if quick else (2_000, 20_000, 200_000):
            csv = str(Path(folder) / f"{count}.csv")
            write_table(csv, samples_table(count))
            evaluate_s, peak_mb = command("evaluate", csv)
            others = [
                command("evaluate", csv, "--html", f"{out}.html"),
                command("train", csv, "-o", model),
                command("predict", model, csv, "-o", f"{out}.csv"),
            ]
            cells = " | ".join(f"{seconds:.1f}" for seconds, _ in others)
            print(f"| {count:,} | {evaluate_s:.1f} | {peak_mb:.0f} | {cells} |")


def prediction():
    print("\n## MotionModel.predict\n\n| Space | Learner | One sample, ms | 10,000, ms |")
    print("|---|---|--:|--:|")
    dataset = Dataset(samples_table(2_000), {}, Rig(None, None), ("table",), ())
    batch = samples_table(10_000)
    one = select_rows(batch, slice(1))
    for space in ("1", "9", "motion", "full"):
        model = MotionModel.fit(dataset, space=space)
        one_s = np.median([timed(lambda m=model: m.predict(one))[0] for _ in range(200)])
        batch_s, _ = timed(lambda m=model: m.predict(batch), repeats=3)
        title = LEARNERS[model.learner].title
        print(f"| {space} | {title} | {1000 * one_s:.2f} | {1000 * batch_s:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two spaces, and 2,000 samples only")
    quick = parser.parse_args().quick
    sweep(quick)
    commands(quick)
    prediction()
