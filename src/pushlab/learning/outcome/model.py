"""From a box's pose and a planned stroke to where the box ends up."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence

import numpy as np

from pushlab import sizes
from pushlab.data import Rig, Size, Table, join_tables, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.learning.outcome import planning, results
from pushlab.learning.outcome.correction import Correction
from pushlab.learning.outcome.effects import (
    CONTEXT_WIDTH,
    CONTEXTS,
    EFFECT_OF_COLUMN,
    EFFECTS,
    effects_of,
)
from pushlab.learning.outcome.outline import resolve_outline
from pushlab.learning.outcome.prior import NAMES, Prior, yaw_as_length
from pushlab.learning.outcome.strokes import (
    INPUTS,
    TARGETS,
    Rows,
    Strokes,
    motions_of,
    numbers,
    planar,
    strokes_of,
)
from pushlab.learning.outcome.tipping import FALLS, Tipping
from pushlab.learning.outcome.uncertainty import Uncertainty

MIN_PUSHES = 5
_MAX_PRIOR_PUSHES = 400
_BATCH = 4096


@dataclass(frozen=True, eq=False, repr=False)
class OutcomeModel:
    """A fitted physical prior, a learnt correction to it, and their uncertainty."""

    box_size_m: Size
    marker_radius_m: float
    tip_height_m: float  # assumed for strokes without tip_z0; 0 if no height was recorded
    pushes: int
    prior: Prior
    tipping: Tipping
    correction: Correction
    uncertainty: Uncertainty
    noise_floor: np.ndarray  # the mean errors in metres and radians that are put down to chance
    notes: tuple[str, ...] = ()

    columns = INPUTS

    @classmethod
    def fit(cls, pushes: Table, rig: Rig, seed: int = 0) -> OutcomeModel:
        """Learn from finished pushes. A size or radius that the rig lacks is estimated."""
        from pushlab.learning.outcome.regression import fit_correction

        pushes = finished(pushes)
        pushes = select_rows(pushes, np.random.default_rng(seed).permutation(row_count(pushes)))
        fell = ~results.standing(pushes)
        _need_standing(int((~fell).sum()))
        size_m, radius_m, notes = resolve_outline(select_rows(pushes, ~fell), rig)
        strokes, motions = strokes_of(pushes, size_m, 0.0), motions_of(pushes)
        _check_heights(strokes, motions, radius_m)
        tipping = Tipping.fit(strokes, motions, fell, radius_m)
        strokes, motions = strokes.take(~fell), motions[~fell]
        prior = _fit_prior(strokes, motions, tipping)
        effects, scale = effects_of(prior, tipping, strokes), yaw_as_length(strokes)
        stands = effects.lean < FALLS
        _need_standing(int(stands.sum()))
        errors = (motions - effects.outputs[:, :3]) * scale
        correction, uncertainty, floor_m = fit_correction(effects.take(stands), errors[stands])
        floor = floor_m / scale[:, 1:].mean(axis=0)
        parts = prior, tipping, correction, uncertainty, floor, tuple(notes)
        return cls(size_m, radius_m, _usual_height_m(strokes, tipping), len(fell), *parts)

    def predict(self, pushes: Rows, corrected: bool = True) -> Table:
        """One row per planned push; `corrected=False` gives the prior alone.

        The columns are x1, y1 and yaw1, their 90% intervals (x1_low, x1_high and so on), the chance
        of each result (p_still and so on) and the likeliest `result`.
        """
        strokes = strokes_of(pushes, self.box_size_m, self.tip_height_m)
        yaw0 = numbers(pushes, INPUTS)[2]
        batches = [slice(first, first + _BATCH) for first in range(0, max(len(yaw0), 1), _BATCH)]
        tables = [self._predict(strokes.take(rows), yaw0[rows], corrected) for rows in batches]
        return tables[0] if len(tables) == 1 else join_tables(tables)

    def suggest(self, pose: Sequence[float], goal: Sequence[float]) -> planning.Suggestion:
        """The stroke that brings the box from one (x, y, yaw) nearest to another."""
        return planning.suggest(self, pose, goal)

    def to_data(self) -> dict[str, Any]:
        return {
            "box_size_m": list(self.box_size_m),
            "marker_radius_m": self.marker_radius_m,
            "tip_height_m": self.tip_height_m,
            "pushes": self.pushes,
            "prior": dict(zip(NAMES, self.prior.parameters.tolist())),
            "material": self.tipping.material.tolist(),
            "anchors": self.correction.anchors.tolist(),
            "weights": self.correction.weights.tolist(),
            "variances": self.uncertainty.variances.tolist(),
            "sigmas": self.uncertainty.sigmas.tolist(),
            "noise_floor": self.noise_floor.tolist(),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> OutcomeModel:
        """The reverse of to_data. Damaged data raises one of the errors of checking_payload."""
        size_m = sizes.box_size_m(data["box_size_m"])
        radius_m = sizes.marker_radius_m(data["marker_radius_m"])
        if size_m is None or radius_m is None:
            raise ValueError("no size")
        anchors = _array(data["anchors"], -1, CONTEXTS, CONTEXT_WIDTH)
        weights = _array(data["weights"], CONTEXTS, len(anchors), len(EFFECT_OF_COLUMN))
        return cls(
            size_m,
            radius_m,
            float(_array(data["tip_height_m"])),
            int(data["pushes"]),
            Prior(_array([data["prior"][name] for name in NAMES], len(NAMES)), radius_m),
            Tipping(_array(data["material"], 5), radius_m),
            Correction(anchors, weights),
            Uncertainty(_array(data["variances"], len(EFFECTS)), _array(data["sigmas"], 2)),
            _array(data["noise_floor"], 2),
        )

    def __repr__(self) -> str:
        return f"OutcomeModel(box_size_m={self.box_size_m}, pushes={self.pushes})"

    def _predict(self, strokes: Strokes, yaw0: np.ndarray, corrected: bool) -> Table:
        effects, scale = effects_of(self.prior, self.tipping, strokes), yaw_as_length(strokes)
        motions = effects.outputs[:, :3]
        if corrected:
            motions = motions + self.correction.predict(effects) / scale
        place = strokes.place + planar(motions) * strokes.heading
        table_x, travel = strokes.heading.conjugate(), np.exp(1j * np.angle(planar(motions)))
        *margins, yaw_margin = self.uncertainty.margins(
            effects.slopes, travel, table_x, 1j * table_x
        )
        yaw_margin /= scale[:, 2]
        table = dict(zip(TARGETS, (place.real, place.imag, yaw0 + motions[:, 2])))
        for name, margin in zip(TARGETS, (*margins[1:], yaw_margin)):
            table[f"{name}_low"], table[f"{name}_high"] = table[name] - margin, table[name] + margin
        chances = results.chances(motions, margins[0], yaw_margin, effects.lean)
        table.update({f"p_{name}": chance for name, chance in zip(results.RESULTS, chances)})
        table["result"] = np.array(results.RESULTS)[chances.argmax(axis=0)]
        return table


def finished(pushes: Table) -> Table:
    """The pushes as arrays, checked to hold both poses and the stroke."""
    if not row_count(pushes):
        raise PushlabError("there are no pushes to learn from; give recordings or a pushes CSV")
    numbers(pushes, INPUTS + TARGETS)
    return {name: np.asarray(column) for name, column in pushes.items()}


def _need_standing(count: int) -> None:
    if count < MIN_PUSHES:
        raise PushlabError(
            f"an outcome model needs at least {MIN_PUSHES} pushes that leave the box standing, "
            f"and there are {count}; record more, with the label 'free'"
        )


def _check_heights(strokes: Strokes, motions: np.ndarray, radius_m: float) -> None:
    moved = abs(planar(motions)) >= results.MOVED_M
    clear = (
        abs(strokes.tip_height_m - strokes.box_height_m / 2) > strokes.box_height_m / 2 + radius_m
    )
    if (moved & clear).sum() > moved.sum() / 2:
        raise PushlabError(
            "by tip_z0 the marker passes over or under the box; give its height above the table "
            "in metres, or remove that column"
        )


def _usual_height_m(strokes: Strokes, tipping: Tipping) -> float:
    """A height that slides the box, but no lower than any push went: the marker needs room."""
    steady_m = np.minimum(strokes.tip_height_m, tipping.steady_height_m(strokes))
    return float(max(np.median(steady_m), strokes.tip_height_m.min()))


def _fit_prior(strokes: Strokes, motions: np.ndarray, tipping: Tipping) -> Prior:
    level = np.flatnonzero(~tipping.applies(strokes))[:_MAX_PRIOR_PUSHES]
    return Prior.fit(strokes.take(level), motions[level], tipping.marker_radius_m)


def _array(values: Any, *shape: int) -> np.ndarray:
    array = np.array(values, dtype=float).reshape(shape)
    if not array.size or not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array
