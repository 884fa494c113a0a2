"""Scoring the outcome model on pushes that it has not seen."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Tuple

import numpy as np

from pushlab import rigs
from pushlab.columns import END_POSE
from pushlab.counts import counted
from pushlab.data import Rig, Table, join_tables, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.geometry import wrap_angle
from pushlab.learning import fingerprints
from pushlab.learning.groups import MIN_GROUPS, push_groups
from pushlab.learning.outcome import results
from pushlab.learning.outcome.fitting import BLIND, MIN_PUSHES, finished, fit_rigged
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.push_rigs import Rigged, only, with_rigs
from pushlab.learning.outcome.stretches import stretch_groups, stretches
from pushlab.learning.outcome.strokes import between, numbers, planar
from pushlab.learning.splits import deal
from pushlab.notes import Note

FOLDS = 5
_ENOUGH_TESTED = 1000  # no more folds are run once this many pushes have been tested
_CURVE_PUSHES = (10, 20, 40, 80, 160, 640, 2560)
_CURVE_REPEATS_UP_TO = 80
_HOLDING_COVERAGE = 0.8  # a saved model holds while its 90% intervals hold this much
_NOVEL = 0.5

Split = Tuple[np.ndarray, np.ndarray]  # the rows to learn from, and those to test on


class Errors(NamedTuple):
    """Means over the pushes that left the box standing."""

    position_m: float
    yaw_rad: float  # NaN if no turn was scored

    def to_json(self) -> dict[str, float | None]:
        return {name: None if np.isnan(each) else each for name, each in self._asdict().items()}


class CurvePoint(NamedTuple):
    pushes: int
    model: Errors
    prior: Errors


@dataclass(frozen=True)
class OutcomeScore:
    """Some pushes, and what was predicted for each."""

    tested: Table  # rows of the pushes table
    predicted: Table
    by_prior: Table  # the same without the correction
    measured: np.ndarray  # each push's result
    scores_turns: bool  # False if the model or the pushes are of a plain can
    models: np.ndarray  # the one that predicted each push

    @property
    def errors(self) -> Errors:
        return self._errors(self.predicted)

    @property
    def prior_errors(self) -> Errors:
        return self._errors(self.by_prior)

    def _errors(self, predicted: Table) -> Errors:
        errors = mean_errors(predicted, self.tested)
        return errors if self.scores_turns else errors._replace(yaw_rad=np.nan)

    @property
    def coverage(self) -> dict[str, float]:
        """By column, of those that are scored."""
        shares = coverage(self.predicted, self.tested)
        return {name: shares[name] for name in shares if self.scores_turns or name != "yaw1"}

    @property
    def result_accuracy(self) -> float:
        return float(np.mean(self.predicted["result"] == self.measured))

    def _error_words(self) -> str:
        position_m, yaw_rad = self.errors
        turn = "" if np.isnan(yaw_rad) else f" and {np.degrees(yaw_rad):.1f} degrees"
        held = np.mean(list(self.coverage.values()))
        return f"mean error {1000 * position_m:.1f} mm{turn}, 90% intervals hold {held:.0%}"

    def to_json(self) -> dict[str, Any]:
        return {
            "task": "outcome",
            "tested": row_count(self.tested),
            "error": self.errors.to_json(),
            "prior_error": self.prior_errors.to_json(),
            "coverage": self.coverage,
            "result_accuracy": self.result_accuracy,
        }


@dataclass(frozen=True)
class OutcomeEvaluation(OutcomeScore):
    """A cross-validation: each push was predicted by a model that had not seen its group."""

    pushes: int
    groups: int
    folds: int
    curve: list[CurvePoint]  # the last point is that of the folds
    noise_floor: Errors
    notes: list[Note]

    def __repr__(self) -> str:
        return (
            f"<OutcomeEvaluation on {row_count(self.tested):,} unseen pushes: "
            f"{self._error_words()}{', with notes' * bool(self.notes)}>"
        )

    def to_json(self) -> dict[str, Any]:
        return {
            **super().to_json(),
            "pushes": self.pushes,
            "groups": self.groups,
            "folds": self.folds,
            "noise_floor": self.noise_floor.to_json(),
            "learning_curve": [
                {"pushes": count, "error": model.to_json(), "prior_error": prior.to_json()}
                for count, model, prior in self.curve
            ],
            "notes": self.notes,
        }


@dataclass(frozen=True)
class SavedOutcomeScore(OutcomeScore):
    """How a model that was trained before does on these pushes."""

    seen: int  # of them were among those that it learnt from
    notes: list[Note]

    def __repr__(self) -> str:
        return (
            f"<SavedOutcomeScore: {'holds' if self.holds else 'does not hold'} on "
            f"{counted(row_count(self.tested), 'push', spec=',')}, "
            f"of which it learnt from {self.seen:,}: "
            f"{self._error_words()}{', with notes' * bool(self.notes)}>"
        )

    @property
    def novel_share(self) -> float:
        return float(np.mean(self.predicted["novelty"] > _NOVEL))

    @property
    def holds(self) -> bool:
        return bool(np.mean(list(self.coverage.values())) >= _HOLDING_COVERAGE)

    def to_json(self) -> dict[str, Any]:
        verdict = {"holds": self.holds, "novel": self.novel_share, "seen": self.seen}
        return {
            **super().to_json(),
            "pushes": row_count(self.tested),
            **verdict,
            "notes": self.notes,
        }


def evaluate_outcome(
    pushes: Table, rig: Rig, seed: int = 0, pool: bool = False
) -> OutcomeEvaluation:
    """Cross-validate, and trace the error against the number of pushes learnt from."""
    pushes, notes = finished(pushes)
    numbered = {**pushes, "group": push_groups(pushes), "row": np.arange(row_count(pushes))}
    pushes, more = stretches(numbered)
    upright, groups = results.standing(pushes), stretch_groups(pushes["group"], pushes["row"])
    _check_enough(upright, groups)
    rigged = with_rigs(pushes, rig, pool)
    fold_of_row = deal(groups, upright.astype(int), FOLDS, seed)
    folds = [fold_of_row == fold for fold in np.unique(fold_of_row)]
    folds = folds[: np.searchsorted(np.cumsum([fold.sum() for fold in folds]), _ENOUGH_TESTED) + 1]
    splits = [(np.flatnonzero(~fold), np.flatnonzero(fold)) for fold in folds]
    if min(upright[train].sum() for train, _ in splits) < MIN_PUSHES:
        raise PushlabError(
            "too few pushes: nearly all are pieces or repeats of one, which leaves too few to "
            "learn from when it is tested; record more, with the label 'free'"
        )
    score, last, floor = _try(rigged, seed, splits)
    most = 0.8 * min(upright[train].sum() for train, _ in splits)
    draws = (_draws(groups, upright, count, seed) for count in _CURVE_PUSHES if count < most)
    points = [_try(rigged, seed, each)[1] for each in draws if each]
    return OutcomeEvaluation(
        **vars(score),
        pushes=len(groups),
        groups=len(set(groups)),
        folds=len(folds),
        curve=[*sorted({p.pushes: p for p in points if p.pushes < last.pushes}.values()), last],
        # With few pushes the estimate rests on its prior, and chance cannot exceed the whole.
        noise_floor=Errors(*np.minimum(floor, score.errors).tolist()),
        notes=notes + more + rigged.notes,
    )


def score_saved(
    model: OutcomeModel, pushes: Table, rig: Rig, pool: bool = False
) -> SavedOutcomeScore:
    """The model's own shape and marker serve pushes for which `rig` has none."""
    pushes, notes = finished(pushes)
    seen = fingerprints.among(fingerprints.of_pushes(pushes), model.fingerprints)
    pushes, more = stretches({**pushes, "seen": seen})
    if not results.standing(pushes).any():
        raise PushlabError("every box toppled, and errors are of those that stand; add such pushes")
    radius_m = model.marker_radius_m if rig.marker_radius_m is None else rig.marker_radius_m
    if rig.shape is None:
        pushes = dict(model.with_silhouettes(pushes))
        pushes = rigs.with_ups_filled(pushes, model.up)
    rigged = with_rigs(pushes, Rig(rig.shape or model.shape, radius_m), pool)
    pushes, notes = rigged.pushes, notes + more + rigged.notes
    if BLIND in pushes:
        model = replace(model, sees_turns=False)
    elif not model.sees_turns:
        notes.append(Note("the model saw no turns, so only the position is scored"))
    if model.support is None:
        notes.append(fingerprints.VERSION_1_NOTE)
    return SavedOutcomeScore(
        **vars(_score([model], [pushes])), seen=int(pushes["seen"].sum()), notes=notes
    )


def mean_errors(predicted: Table, pushes: Table) -> Errors:
    misses = between(numbers(predicted, END_POSE).T, numbers(pushes, END_POSE).T)
    misses = misses[results.standing(pushes)]
    return Errors(float(abs(planar(misses)).mean()), float(abs(misses[:, 2]).mean()))


def coverage(predicted: Table, pushes: Table) -> dict[str, float]:
    """The share of the standing boxes that each 90% interval holds."""
    misses = {name: pushes[name] - predicted[name] for name in END_POSE}
    misses["yaw1"] = wrap_angle(misses["yaw1"])
    inside = {
        name: abs(misses[name]) <= predicted[f"{name}_high"] - predicted[name] for name in END_POSE
    }
    return {name: float(each[results.standing(pushes)].mean()) for name, each in inside.items()}


def _check_enough(upright: np.ndarray, groups: np.ndarray) -> None:
    if upright.sum() < 2 * MIN_PUSHES:
        raise PushlabError(
            f"scoring an outcome model needs {2 * MIN_PUSHES} pushes that leave the box standing, "
            f"and there are {upright.sum()}; record more, with the label 'free'"
        )
    if (count := len(set(groups[upright]))) < MIN_GROUPS:
        raise PushlabError(
            f"too few pushes: these are pieces or repeats of only {count}, and scoring needs "
            f"{MIN_GROUPS} separate ones; record more, with the label 'free'"
        )


def _draws(groups: np.ndarray, upright: np.ndarray, count: int, seed: int) -> list[Split]:
    """Splits that train on `count` standing pushes, and on any that toppled among them."""
    splits = []
    for repeat in range(3 if count <= _CURVE_REPEATS_UP_TO else 1):
        place_of_group = np.random.default_rng([seed, repeat]).permutation(groups.max() + 1)
        rows = np.argsort(place_of_group[groups], kind="stable")
        train = rows[: np.flatnonzero(upright[rows])[count - 1] + 1]
        test = rows[upright[rows] & ~np.isin(groups[rows], groups[train])][:_ENOUGH_TESTED]
        if len(test):
            splits.append((train, test))
    return splits


def _try(
    rigged: Rigged, seed: int, splits: list[Split]
) -> tuple[OutcomeScore, CurvePoint, np.ndarray]:
    """Also returns the noise floor."""
    models = [fit_rigged(only(rigged, train), seed) for train, _ in splits]
    tests = [select_rows(rigged.pushes, test) for _, test in splits]
    if rigged.learnt.all():  # each model brings its own outline
        tests = [rigs.with_shape(each, slice(None), None) for each in tests]
    score = _score(models, tests)
    count = round(np.mean([model.pushes for model in models]))
    floor = np.mean([model.noise_floor for model in models], axis=0)
    return score, CurvePoint(count, score.errors, score.prior_errors), floor


def _score(models: list[OutcomeModel], tests: list[Table]) -> OutcomeScore:
    pairs = [(model, model.strokes(test)) for model, test in zip(models, tests)]
    predicted, by_prior = (
        join_tables(model.predict_strokes(strokes, corrected) for model, strokes in pairs)
        for corrected in (True, False)
    )
    measured = [
        results.measured_results(test, strokes, model.sees_turns)
        for test, (model, strokes) in zip(tests, pairs)
    ]
    by_push = rigs.objects(models).repeat(list(map(row_count, tests)))
    tested, turns = join_tables(tests), models[0].sees_turns
    return OutcomeScore(tested, predicted, by_prior, np.concatenate(measured), turns, by_push)
