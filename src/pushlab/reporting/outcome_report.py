"""An outcome model's evaluation, in words and in pictures."""

from __future__ import annotations

from math import degrees
from typing import TYPE_CHECKING

import numpy as np

from pushlab.data import row_count
from pushlab.learning.outcome.evaluation import Errors, OutcomeEvaluation, OutcomeScore
from pushlab.learning.outcome.results import RESULTS, THRESHOLDS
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
    x, y, yaw = score.coverage.values()
    measured = score.measured
    counts = {name: int(np.sum(measured == name)) for name in RESULTS}
    return [
        f"Mean error: {_errors(score.errors)}. "
        f"The physical prior alone: {_errors(score.prior_errors)}.",
        f"The 90% intervals hold {x:.0%} of x, {y:.0%} of y and {yaw:.0%} of yaw.",
        f"The result is predicted for {score.result_accuracy:.1%} of pushes; always guessing "
        f"the commonest gives {max(counts.values()) / len(measured):.1%}.",
        f"Measured: {', '.join(f'{count} {name}' for name, count in counts.items() if count)} "
        f"({THRESHOLDS}).",
        *["Errors and intervals leave out the boxes that toppled."] * bool(counts["toppled"]),
    ]


def outcome_figures(evaluation: OutcomeEvaluation) -> list[tuple[str, Figure]]:
    from pushlab.reporting import outcome_plots as plots

    return [
        *score_figures(evaluation),
        ("Learning curve of the position error, on unseen pushes.", plots.curve(evaluation, 0)),
        ("Learning curve of the angle error, on unseen pushes.", plots.curve(evaluation, 1)),
    ]


def score_figures(score: OutcomeScore) -> list[tuple[str, Figure]]:
    from pushlab.reporting import outcome_plots as plots

    return [
        ("Travel of the box's centre, predicted against true.", plots.travel(score)),
        ("Turn, predicted against true, with 90% intervals.", plots.turn(score)),
    ]


def _errors(errors: Errors) -> str:
    return f"{1000 * errors.position_m:.2f} mm and {degrees(errors.yaw_rad):.2f}°"
