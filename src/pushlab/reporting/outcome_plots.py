"""The pictures of an outcome model's evaluation."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pushlab.data import Table, select_rows
from pushlab.learning.outcome.evaluation import OutcomeEvaluation, OutcomeScore
from pushlab.learning.outcome.results import standing
from pushlab.learning.outcome.strokes import motions_of
from pushlab.reporting.pictures import COLORS, MAX_POINTS, new_axes

_GUIDE: dict[str, Any] = {"color": "gray", "linewidth": 0.8, "linestyle": "--"}


def travel(evaluation: OutcomeScore) -> Figure:
    figure, axes = new_axes("true travel (mm)", "predicted travel (mm)")
    tested, predicted = _shown(evaluation)
    for name, color in zip("xy", COLORS):
        true, guess = (
            1000 * (each[f"{name}1"] - tested[f"{name}0"]) for each in (tested, predicted)
        )
        axes.scatter(true, guess, s=10, color=color, alpha=0.7, linewidths=0, label=name)
    axes.axline((0, 0), (1, 1), **_GUIDE)
    axes.legend(frameon=False, title="on the table")
    return figure


def turn(evaluation: OutcomeScore) -> Figure:
    figure, axes = new_axes("true turn (°)", "predicted turn (°)")
    tested, predicted = _shown(evaluation)
    true = np.degrees(motions_of(tested)[:, 2])
    low, guess, high = (
        np.degrees(predicted[name] - tested["yaw0"]) for name in ("yaw1_low", "yaw1", "yaw1_high")
    )
    axes.vlines(true, low, high, color=COLORS[0], alpha=0.2, linewidth=0.8)
    axes.scatter(true, guess, s=10, color=COLORS[0], linewidths=0)
    axes.axline((0, 0), (1, 1), **_GUIDE)
    return figure


def curve(evaluation: OutcomeEvaluation, which: int) -> Figure:
    """`which` is 0 for position and 1 for yaw."""
    label, factor = (("position error (mm)", 1000), ("angle error (°)", 180 / np.pi))[which]
    figure, axes = new_axes("pushes learnt from", f"mean {label}")
    counts, models, priors = zip(*evaluation.curve)
    lines = {"with the learnt correction": models, "physical prior alone": priors}
    for (name, errors), color in zip(lines.items(), COLORS):
        axes.plot(counts, factor * np.array(errors)[:, which], "o-", color=color, label=name)
    axes.axhline(factor * evaluation.noise_floor[which], label="noise floor", **_GUIDE)
    axes.set(xscale="log", xticks=counts, xticklabels=counts, ylim=(0, 1.1 * axes.get_ylim()[1]))
    axes.minorticks_off()
    axes.legend(frameon=False)
    return figure


def _shown(evaluation: OutcomeScore) -> tuple[Table, Table]:
    rows = np.flatnonzero(standing(evaluation.tested))[:MAX_POINTS]
    return select_rows(evaluation.tested, rows), select_rows(evaluation.predicted, rows)
