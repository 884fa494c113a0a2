"""The sweep that `evaluate` and `train` make, beside scikit-learn: each learner is cross-validated
in ten folds, at each of its settings, on spaces 1 to 9 of ten tables of 2,000 samples. The
samples come from a formula, with so much noise that no space is separable. Accuracy is the mean of
each space's best setting. Our settings were tuned on other seeds, and on the two real tables.

Both sides use every core, and keep their best of three runs. scikit-learn has the faster of threads
and warm processes, skips its check for NaN, and averages its weights as we do. It runs our method
for as many steps, and then the fastest set-up that we found to be as accurate: a single epoch for
AMP, and for the SVM liblinear, with a loose tolerance and without the two largest values of C.
Told the best C beforehand, liblinear would need about half that time.
"""

from __future__ import annotations

import argparse
import math
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import sklearn
from common import PUSHLAB, aimed, print_table, timed_command
from joblib import Parallel, delayed
from sklearn import linear_model, svm

from pushlab.learning.classify.learners import LEARNERS
from pushlab.learning.classify.samples import labelled_samples
from pushlab.learning.classify.selection import DEFAULT_METHOD, Search
from pushlab.learning.splits import FOLDS, deal
from pushlab.learning.threads import in_threads
from pushlab.process import core_count
from pushlab.storage.tables import write_table

sys.path.insert(0, str(Path(__file__).parents[1] / "test" / "support"))
from made_samples import made_samples

SAMPLES, FRAMES = 2_000, 20
SEEDS = range(10, 20)  # three spaces are near chance, so accuracy is noisy
AIM, SAME_ACCURACY = 10, 0.005


def samples_table(count, seed=0):
    return made_samples(pushes=count // (2 * FRAMES), frames=FRAMES, seed=seed, noise=8)


def fastest(work):
    """Return the shortest wall time of three, and the output."""
    times_s = []
    for _ in range(3):
        start_s = time.perf_counter()
        output = work()
        times_s.append(time.perf_counter() - start_s)
    return min(times_s), output


def online(steps):
    return {"max_iter": math.ceil(steps / SAMPLES), "tol": None, "average": True, "random_state": 0}


def passive_aggressive(steps):
    """PA-II with C = 1/2 makes AMP's update."""
    if hasattr(linear_model, "PassiveAggressiveClassifier"):
        warnings.filterwarnings("ignore", category=FutureWarning)
        return linear_model.PassiveAggressiveClassifier(
            C=0.5, loss="squared_hinge", **online(steps)
        )
    return linear_model.SGDClassifier(penalty=None, learning_rate="pa2", eta0=0.5, **online(steps))


def subgradient(setting):
    schedule = {"learning_rate": "invscaling", "eta0": setting["C"] * setting["rate"]}
    return linear_model.SGDClassifier(
        alpha=1 / setting["C"], **schedule, **online(setting["steps"])
    )


def liblinear(cost):
    """Its C weighs the sum of the losses, and ours their mean."""
    trained = SAMPLES * (1 - 1 / FOLDS)
    return svm.LinearSVC(C=cost / trained, loss="hinge", dual=True, tol=0.1, random_state=0)


def peers():
    """{learner: {set-up: its estimator for each setting}}"""
    return {
        "amp": {
            "passive-aggressive": [passive_aggressive(LEARNERS["amp"].grid[0]["steps"])],
            "the same, one epoch": [passive_aggressive(SAMPLES)],
        },
        "svm": {
            "SGDClassifier": [subgradient(setting) for setting in LEARNERS["svm"].grid],
            "LinearSVC": [liblinear(cost) for cost in (1e1, 1e2, 1e3)],
        },
    }


def peer_accuracy(estimators, problem, folds):
    warnings.simplefilter("ignore")  # that liblinear stopped early
    x, y, right = problem.x, problem.kinds, np.zeros(len(estimators))
    with sklearn.config_context(assume_finite=True):
        for index, model in enumerate(map(sklearn.clone, estimators)):
            for held in folds == np.arange(FOLDS)[:, None]:
                model.fit(x[~held], y[~held])
                right[index] += np.sum((x[held] @ model.coef_[0] + model.intercept_ > 0) == y[held])
    return right.max() / len(y)


def our_accuracy(learner, problem, folds):
    scores = learner.sweep(learner.grid, problem, folds).scores
    return np.mean((scores[..., 1] > 0) == problem.kinds, axis=1).max()


def time_ours(learner, jobs):
    return fastest(lambda: np.mean(in_threads(lambda job: our_accuracy(learner, *job), jobs)))


def time_peer(estimators, jobs):
    def on(backend):
        with Parallel(core_count(), backend=backend) as run:
            return fastest(
                lambda: np.mean(run(delayed(peer_accuracy)(estimators, *j) for j in jobs))
            )

    return min(on("threading"), on("loky"))


def sweep(quick):
    jobs, rows = [], []
    for seed in SEEDS[: 1 if quick else None]:
        samples = labelled_samples(samples_table(SAMPLES, seed))
        search = Search(samples, DEFAULT_METHOD, seed)
        folds = deal(samples.pushes, samples.kinds, FOLDS, seed)
        jobs += [(search.problem(space)[1], folds) for space in ("26" if quick else "123456789")]
    for name, set_ups in peers().items():
        ours_s, ours = time_ours(LEARNERS[name], jobs)
        for set_up, estimators in set_ups.items():
            peer_s, theirs = time_peer(estimators, jobs)
            times = f"{ours_s:.3f}", f"{peer_s:.2f}"
            faster = aimed(f"{peer_s / ours_s:.1f}x", peer_s >= AIM * ours_s)
            accuracies = aimed(f"{ours:.1%}", ours >= theirs - SAME_ACCURACY), f"{theirs:.1%}"
            rows.append([LEARNERS[name].title, set_up, *times, faster, *accuracies])
    header = ["Learner", "Peer", "Ours, s", "Peer, s", "Faster by", "Our accuracy", "Peer's"]
    caption = f"The aim is {AIM}x, with an accuracy no more than half a point under the peer's."
    print_table(caption, header, rows)


def commands(quick):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (2_000,) if quick else (2_000, 20_000, 200_000):
            csv, model, out = (f"{folder}/{count}{end}" for end in (".csv", ".json", "_out.csv"))
            write_table(csv, samples_table(count))
            evaluate_s, peak_mb, _ = timed_command(*PUSHLAB, "evaluate", csv)
            others = ("train", csv, "-o", model), ("predict", model, csv, "-o", out)
            cells = (f"{timed_command(*PUSHLAB, *words).seconds:.1f}" for words in others)
            rows.append([f"{count:,}", f"{evaluate_s:.1f}", f"{peak_mb:.0f}", *cells])
    header = ["Samples", "evaluate, s", "evaluate, MB", "train, s", "predict, s"]
    print_table("Commands on a CSV of such samples, with start-up:", header, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two spaces, and 2,000 samples only")
    quick = parser.parse_args().quick
    sweep(quick)
    commands(quick)
