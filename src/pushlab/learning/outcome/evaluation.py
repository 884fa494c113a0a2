"""Scoring the outcome model on pushes that it has not seen."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pushlab.data import Rig, Table, join_tables, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.geometry import wrap_angle
from pushlab.learning.outcome import results
from pushlab.learning.outcome.model import MIN_PUSHES, OutcomeModel, finished
from pushlab.learning.outcome.outline import resolve_outline
from pushlab.learning.outcome.strokes import TARGETS, between, numbers, planar

FOLDS = 5
_ENOUGH_TESTED = 1000  # no more folds are run once this many pushes have been tested
_CURVE_PUSHES = (10, 20, 40, 80, 160, 640, 2560)
_CURVE_REPEATS_UP_TO = 80


class Errors(NamedTuple):
    """Means over the pushes that left the box standing."""

    position_m: float
    yaw_rad: float


class CurvePoint(NamedTuple):
    pushes: int
    model: Errors
    prior: Errors


@dataclass(frozen=True)
class OutcomeEvaluation:
    pushes: int
    folds: int
    tested: Table  # rows of the pushes table
    predicted: Table  # for each of them, by a model that had not seen it
    curve: list[CurvePoint]  # the last point is that of the folds
    noise_floor: Errors
    notes: list[str]

    @property
    def errors(self) -> Errors:
        return self.curve[-1].model

    @property
    def prior_errors(self) -> Errors:
        return self.curve[-1].prior

    @property
    def coverage(self) -> dict[str, float]:
        return coverage(self.predicted, self.tested)

    @property
    def measured(self) -> np.ndarray:
        return results.measured_results(self.tested)

    @property
    def result_accuracy(self) -> float:
        return float(np.mean(self.predicted["result"] == self.measured))

    def to_json(self) -> dict[str, Any]:
        return {
            "task": "outcome",
            "pushes": self.pushes,
            "tested": row_count(self.tested),
            "folds": self.folds,
            "error": self.errors._asdict(),
            "prior_error": self.prior_errors._asdict(),
            "noise_floor": self.noise_floor._asdict(),
            "coverage": self.coverage,
            "result_accuracy": self.result_accuracy,
            "learning_curve": [
                {"pushes": count, "error": model._asdict(), "prior_error": prior._asdict()}
                for count, model, prior in self.curve
            ],
            "notes": self.notes,
        }


def evaluate_outcome(pushes: Table, rig: Rig, seed: int = 0) -> OutcomeEvaluation:
    """Cross-validate, and trace the error against the number of pushes learnt from."""
    pushes = finished(pushes)
    order = np.random.default_rng(seed).permutation(row_count(pushes))
    stands = results.standing(pushes)
    if stands.sum() < 2 * MIN_PUSHES:
        raise PushlabError(
            f"scoring an outcome model needs {2 * MIN_PUSHES} pushes that leave the box standing, "
            f"and there are {stands.sum()}; record more, with the label 'free'"
        )
    size_m, radius_m, notes = resolve_outline(select_rows(pushes, stands), rig)
    rig = Rig(size_m, radius_m)
    # Dealt with the standing pushes first, so that every fold gets its share of them.
    dealt = order[np.argsort(~stands[order], kind="stable")]
    folds = [dealt[fold::FOLDS] for fold in range(FOLDS)]
    folds = folds[: -(-_ENOUGH_TESTED // len(folds[0]))]
    splits = [(np.setdiff1d(order, fold), fold) for fold in folds]
    tested, predicted, last, floor = _try(pushes, rig, seed, splits)
    counts = [count for count in _CURVE_PUSHES if count < 0.8 * last.pushes]
    curve = [_try(pushes, rig, seed, _draws(order, stands, count))[2] for count in counts]
    return OutcomeEvaluation(
        len(order), len(folds), tested, predicted, [*curve, last], floor, notes
    )


def mean_errors(predicted: Table, pushes: Table) -> Errors:
    misses = between(numbers(predicted, TARGETS).T, numbers(pushes, TARGETS).T)
    misses = misses[results.standing(pushes)]
    return Errors(float(abs(planar(misses)).mean()), float(abs(misses[:, 2]).mean()))


def coverage(predicted: Table, pushes: Table) -> dict[str, float]:
    """The share of the standing boxes that each 90% interval holds."""
    misses = {name: pushes[name] - predicted[name] for name in TARGETS}
    misses["yaw1"] = wrap_angle(misses["yaw1"])
    inside = {
        name: abs(misses[name]) <= predicted[f"{name}_high"] - predicted[name] for name in TARGETS
    }
    return {name: float(each[results.standing(pushes)].mean()) for name, each in inside.items()}


def _draws(
    order: np.ndarray, stands: np.ndarray, count: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Splits that train on `count` standing pushes, and on any that toppled among them."""
    splits = []
    for repeat in range(3 if count <= _CURVE_REPEATS_UP_TO else 1):
        rows = np.roll(order, repeat * len(order) // 3)
        cut = np.flatnonzero(stands[rows])[: count + 1][-1]
        splits.append((rows[:cut], rows[cut : cut + _ENOUGH_TESTED]))
    return splits


def _try(
    pushes: Table, rig: Rig, seed: int, splits: list[tuple[np.ndarray, np.ndarray]]
) -> tuple[Table, Table, CurvePoint, Errors]:
    """Return the tested pushes, their predictions, the errors and the noise floor."""
    models = [OutcomeModel.fit(select_rows(pushes, train), rig, seed) for train, _ in splits]
    tests = [select_rows(pushes, test) for _, test in splits]
    predicted, by_prior = (
        join_tables(model.predict(test, corrected) for model, test in zip(models, tests))
        for corrected in (True, False)
    )
    tested, count = join_tables(tests), round(np.mean([model.pushes for model in models]))
    point = CurvePoint(count, mean_errors(predicted, tested), mean_errors(by_prior, tested))
    floor = Errors(*np.mean([model.noise_floor for model in models], axis=0).tolist())
    return tested, predicted, point, floor
