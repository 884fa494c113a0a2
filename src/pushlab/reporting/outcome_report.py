"""An outcome model's evaluation, in words and in pictures."""

from __future__ import annotations

from math import degrees
from typing import TYPE_CHECKING

import numpy as np

from pushlab.data import row_count
from pushlab.learning.outcome.evaluation import Errors, OutcomeEvaluation, OutcomeScore
from pushlab.learning.outcome.results import RESULTS, THRESHOLDS, UNTURNED_THRESHOLDS
from pushlab.reporting.findings import groups_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def outcome_lines(evaluation: OutcomeEvaluation) -> list[str]:
    errors, *others = score_lines(evaluation)
    return [
        f"{evaluation.pushes:,} pushes; {row_count(evaluation.tested):,} predicted by models that "
        f"had not seen them ({evaluation.folds} folds).",
        *groups_lines(evaluation.pushes, evaluation.groups),
        errors,
        f"Noise floor, the scatter that the model puts down to chance: "
        f"{_errors(evaluation.noise_floor)}.",
        *others,
        *(note.line for note in evaluation.notes),
    ]


def score_lines(score: OutcomeScore) -> list[str]:
    *firsts, last = (f"{share:.0%} of {name[:-1]}" for name, share in score.coverage.items())
    measured = score.measured
    counts = {name: int(np.sum(measured == name)) for name in RESULTS}
    return [
        f"Mean error: {_errors(score.errors)}. "
        f"The physical prior alone: {_errors(score.prior_errors)}.",
        f"The 90% intervals hold {', '.join(firsts)} and {last}.",
        f"The result is predicted for {score.result_accuracy:.1%} of pushes; always guessing "
        f"the commonest gives {max(counts.values()) / len(measured):.1%}.",
        f"Measured: {', '.join(f'{count} {name}' for name, count in counts.items() if count)} "
        f"({THRESHOLDS if score.scores_turns else UNTURNED_THRESHOLDS}).",
        *["Errors and intervals leave out the boxes that toppled."] * bool(counts["toppled"]),
    ]


def outcome_figures(evaluation: OutcomeEvaluation) -> list[tuple[str, Figure]]:
    from pushlab.reporting import outcome_plots as plots

    errors = ("position", "angle") if evaluation.scores_turns else ("position",)
    curves = [
        (f"Learning curve of the {name} error, on unseen pushes.", plots.curve(evaluation, which))
        for which, name in enumerate(errors)
    ]
    return score_figures(evaluation) + curves


def score_figures(score: OutcomeScore) -> list[tuple[str, Figure]]:
    from pushlab.reporting import outcome_plots as plots

    figures = [("Travel of the object, predicted against true.", plots.travel(score))]
    if score.scores_turns:
        figures.append(("Turn, predicted against true, with 90% intervals.", plots.turn(score)))
    return figures


def _errors(errors: Errors) -> str:
    turn = "" if np.isnan(errors.yaw_rad) else f" and {degrees(errors.yaw_rad):.2f}°"
    return f"{1000 * errors.position_m:.2f} mm{turn}"
