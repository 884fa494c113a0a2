"""What an evaluation shows, in sentences."""

from __future__ import annotations

from typing import Iterator

from pushlab.columns import VELOCITIES
from pushlab.counts import counted
from pushlab.data import Dataset
from pushlab.learning.classify.caveats import caveats, sitting_drop
from pushlab.learning.classify.evaluation import Evaluation, Result
from pushlab.learning.classify.learners import LEARNERS
from pushlab.learning.classify.model import MotionModel
from pushlab.learning.classify.samples import Samples
from pushlab.learning.classify.scores import CONFIDENCE
from pushlab.learning.classify.selection import MAX_CROSS_VALIDATION_ROWS, Candidate
from pushlab.learning.spaces import DEFAULT_SPACES, NINE_SPACES, SPACES
from pushlab.learning.splits import FOLDS

_SOURCES = {
    "simulated": "simulated pushes",
    "camera": "pushes seen by a camera",
    "imported": "imported pushes",
    "table": "pushes from a table",
}
_MIRROR_COSINE = -0.99


def origin(dataset: Dataset) -> str:
    """Where the figures come from, such as "simulated pushes"."""
    return " and ".join(_SOURCES.get(each, each) for each in dict.fromkeys(dataset.sources))


def describe(candidate: Candidate | MotionModel) -> str:
    learner = LEARNERS[candidate.learner].title + (" (joint)" if candidate.joint else "")
    return f"{learner} on space {candidate.space}"


def cautions(evaluation: Evaluation) -> list[str]:
    """What else could explain the score."""
    drop = sitting_drop(evaluation.winner.accuracy, evaluation.unseen_recordings)
    return [*caveats(evaluation.samples), *drop]


def samples_line(samples: Samples) -> str:
    counts = zip(samples.classes.names, samples.per_class(samples.pushes))
    return (
        f"{counted(len(samples), 'sample', spec=',')} of "
        f"{counted(samples.push_count, 'push', spec=',')}: "
        f"{', '.join(f'{count:,} {name}' for name, count in counts)}."
    )


def groups_lines(pushes: int, groups: int) -> list[str]:
    line = (
        f"Some pushes look alike or are pieces of one stroke, so the {pushes:,} count as "
        f"{groups:,} and no split parts them."
    )
    return [line] if groups < pushes else []


def setup_lines(evaluation: Evaluation) -> list[str]:
    """What was learnt from, and how it was split."""
    train, test, search = evaluation.train, evaluation.test, evaluation.search
    samples, splits = evaluation.samples, len(evaluation.splits)
    folds = f"{search.fold_count} folds, seed {search.seed}."
    if not evaluation.method.by_push:
        split = f"Trained on {len(train):,} samples and tested on {len(test):,} drawn at random"
        return [samples_line(samples), f"{split}; {folds}"]
    tested = "every push" if len(test) == len(samples) else f"{test.push_count:,} pushes"
    return [
        samples_line(samples),
        *groups_lines(samples.push_count, samples.group_count),
        f"Tested {tested} once, in {counted(splits, 'split that trains', 'splits that train')} "
        f"on about {train.push_count:,} others; {folds}",
    ]


def findings(evaluation: Evaluation) -> dict[str, str]:
    """Short headings and their sentences, the most important first."""
    winner, (low, high) = evaluation.winner, evaluation.interval
    found = {
        "Winner": f"{_score(winner, evaluation)} "
        f"(cross-validation {winner.candidate.cv_accuracy:.1%})",
        "Interval": f"{low:.1%} to {high:.1%} ({CONFIDENCE:.0%}, "
        f"counting each of {evaluation.test.group_count:,} test pushes once)",
        "Baseline": f"{evaluation.majority:.1%} by always answering the majority class",
        "Recall": ", ".join(f"{name} {share:.1%}" for name, share in evaluation.recall.items()),
    }
    if evaluation.unseen_recordings is not None:
        found["Recordings"] = f"{evaluation.unseen_recordings:.1%} leaving whole recordings out"
    for heading, result in best_of_kind(evaluation).items():
        found[heading] = _score(result, evaluation)
    return {**found, **_mirror(evaluation)}


def best_of_kind(evaluation: Evaluation) -> dict[str, Result]:
    """The contact place defines the labels, so it matters what the spaces without it achieve."""
    table, velocities = evaluation.test.table, set(VELOCITIES)
    kinds = {
        "Spaces 1 to 9": list(NINE_SPACES),
        "Velocity only": [n for n, s in SPACES.items() if set(s.columns(table)) <= velocities],
        "Any speed": list(DEFAULT_SPACES),
        "Recognising": [name for name, space in SPACES.items() if not space.predicts],
        "Predicting": [name for name, space in SPACES.items() if space.predicts],
    }
    found = {heading: evaluation.best(spaces) for heading, spaces in kinds.items()}
    return {heading: result for heading, result in found.items() if result}


def notes(evaluation: Evaluation) -> Iterator[str]:
    """What was skipped or cut down, and why."""
    search = evaluation.search
    yield from (note.line for note in evaluation.samples.notes)
    if not search.method.by_push and len(evaluation.samples) > evaluation.samples.push_count:
        yield (
            "Test samples lie next to training samples of the same push, which flatters k-NN "
            "above all; --ablation shows by how much."
        )
    if search.fold_count < FOLDS:
        yield (
            f"With few pushes, cross-validation used {search.fold_count} folds rather than "
            f"{FOLDS}. Collect more for firmer figures."
        )
    if len(evaluation.train) > MAX_CROSS_VALIDATION_ROWS:
        yield f"Cross-validation and k-NN used {MAX_CROSS_VALIDATION_ROWS:,} of the samples."
    by_reason: dict[str, list[str]] = {}
    for space, reason in evaluation.left_out.items():
        by_reason.setdefault(reason, []).append(space)
    for reason, spaces in by_reason.items():
        yield f"Left out {', '.join(spaces)}: {reason}."


def _score(result: Result, evaluation: Evaluation) -> str:
    times, splits = result.times_chosen, len(evaluation.splits)
    often = f" in {times} of {splits} splits" * (times < splits)
    return f"{result.accuracy:.1%}, {describe(result.candidate)}{often}"


def _mirror(evaluation: Evaluation) -> dict[str, str]:
    if evaluation.mirror is None:
        return {}
    result, cosine = evaluation.mirror
    first, second = evaluation.test.classes.flags[:2]
    verdict = "mirror" if cosine < _MIRROR_COSINE else "do not mirror"
    return {
        "Weights": f"{first} and {second} {verdict} "
        f"(cosine {cosine:.2f}, {describe(result.candidate)})"
    }
