"""Whether a saved model still holds on some pushes, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from pushlab.counts import counted
from pushlab.data import row_count
from pushlab.learning.classify.scores import CONFIDENCE, SavedMotionScore
from pushlab.learning.fingerprints import VERSION_1_NOTE
from pushlab.reporting.findings import describe, samples_line

if TYPE_CHECKING:
    from pushlab.learning.outcome.evaluation import SavedOutcomeScore

_ENOUGH_PUSHES = 5


class Verdict(NamedTuple):
    cautions: list[str]
    lines: list[str]
    figures: dict[str, Any]  # for JSON
    score: SavedMotionScore | SavedOutcomeScore


def verdict(score: SavedMotionScore | SavedOutcomeScore) -> Verdict:
    return _of_motion(score) if isinstance(score, SavedMotionScore) else _of_outcome(score)


def _of_motion(score: SavedMotionScore) -> Verdict:
    model, (low, high) = score.model, score.interval
    new = [name for name in score.recall if name not in model.classes.names]
    lines = [
        _judgement(score.holds, score.samples.push_count),
        samples_line(score.samples),
        f"{describe(model)} is right for {score.accuracy:.1%} ({CONFIDENCE:.0%} interval {low:.1%} "
        f"to {high:.1%}); in training it had {model.cv_accuracy:.1%}.",
        f"Recall: {', '.join(f'{name} {share:.1%}' for name, share in score.recall.items())}.",
        f"It answers unknown for {score.unknown_share:.1%}"
        + f"; that is the right answer for '{' and '.join(new)}', which it never learnt" * bool(new)
        + ".",
    ]
    if note := model.box_note(score.samples.table):
        lines.append(note.line)
    if not len(model.fingerprints):
        lines.append(VERSION_1_NOTE.line)
    return Verdict(_seen(score.seen, score.samples.push_count), lines, score.to_json(), score)


def _of_outcome(score: SavedOutcomeScore) -> Verdict:
    from pushlab.reporting.outcome_report import score_lines

    pushes = row_count(score.tested)
    unlike = f", {score.novel_share:.0%} of them unlike any that it learnt from"
    lines = [
        _judgement(score.holds, pushes),
        f"{counted(pushes, 'push', spec=',')}{unlike * (VERSION_1_NOTE not in score.notes)}.",
        *score_lines(score),
        *(note.line for note in score.notes),
    ]
    return Verdict(_seen(score.seen, pushes), lines, score.to_json(), score)


def _judgement(holds: bool, pushes: int) -> str:
    if pushes < _ENOUGH_PUSHES:
        so_far = "holds" if holds else "does not hold"
        return f"The model {so_far} so far, but it takes {_ENOUGH_PUSHES} pushes or more to tell."
    return (
        "The model holds."
        if holds
        else "The model does not hold here: train again, with these pushes."
    )


def _seen(seen: int, pushes: int) -> list[str]:
    which = "this push" if pushes == 1 else f"{seen:,} of these {pushes:,} pushes"
    return [f"The model learnt from {which}, which flatters its score."] if seen else []
