"""From finished pushes to an outcome model: the priors first, and then their correction."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pushlab import rigs
from pushlab.columns import BENT, END_POSE, PLAN_COLUMNS
from pushlab.counts import counted
from pushlab.data import Rig, Table, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.learning import fingerprints
from pushlab.learning.groups import repeats
from pushlab.learning.outcome import clearance, results
from pushlab.learning.outcome.constants import OUTLINE_CONSTANTS, Constants
from pushlab.learning.outcome.effects import linearize
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.prior import Prior, yaw_as_length
from pushlab.learning.outcome.push_rigs import Rigged, with_rigs
from pushlab.learning.outcome.regression import fit_correction
from pushlab.learning.outcome.stretches import disturbed, stretches
from pushlab.learning.outcome.strokes import (
    Strokes,
    motions_of,
    numbers,
    strokes_of,
)
from pushlab.learning.outcome.support import Support
from pushlab.learning.outcome.tipping import Tipping
from pushlab.notes import Note
from pushlab.shapes.mesh import Mesh

MIN_PUSHES = 5
_MAX_PRIOR_PUSHES = 400
BLIND = "turns_unseen"  # a column that `finished` adds if yaw1 is only a copy of yaw0
_BLIND_YAW_ARM = 1e-3  # so that such a yaw counts for nothing


def fit(pushes: Table, rig: Rig, seed: int, pool: bool) -> OutcomeModel:
    whole, notes = finished(pushes)
    cut, more = stretches(whole)
    _need_standing(int(results.standing(cut).sum()))
    model = fit_rigged(with_rigs(cut, rig, pool), seed)
    return replace(
        model,
        pushes=row_count(whole),
        fingerprints=fingerprints.of_pushes(whole),
        notes=(*notes, *more, *model.notes),
    )


def fit_rigged(rigged: Rigged, seed: int) -> OutcomeModel:
    """If some stretches turn out to have been disturbed, learn again without them."""
    model, pushes = _fit(rigged, seed), rigged.pushes
    upright = results.standing(pushes)
    is_stretch = pushes.get(rigs.PATH, np.zeros(len(upright))).astype(bool) & upright
    if not is_stretch.any():
        return model
    strokes = model.strokes(pushes)
    misses = strokes.own_motions(motions_of(pushes)) - model.expected(strokes, False).motions
    wild = disturbed(misses * yaw_as_length(strokes, model.prior.constants), is_stretch)
    if not wild.any() or (upright & ~wild).sum() < MIN_PUSHES:
        return model
    were = counted(wild.sum(), "stretch was", "stretches were")
    note = Note(f"{were} not learnt, as the marker cannot explain what happened")
    rest = rigged._replace(pushes=select_rows(pushes, ~wild), notes=[*rigged.notes, note])
    return _fit(rest, seed)


def _fit(rigged: Rigged, seed: int) -> OutcomeModel:
    pushes, rig, notes = rigged.pushes, rigged.rig, list(rigged.notes)
    assert rig.shape is not None and rig.marker_radius_m is not None
    # Shuffled, and with repeats last: the first pushes stand for all in the costly steps.
    order = np.random.default_rng(seed).permutation(row_count(pushes))
    repeated = repeats(pushes)
    order = order[np.argsort(repeated[order], kind="stable")]
    pushes, repeated = select_rows(pushes, order), repeated[order]
    sliced = _is_sliced(pushes, rigged)
    strokes = strokes_of(pushes, rig, up=rigged.up, sliced=sliced)
    motions = strokes.own_motions(motions_of(pushes))
    clearance.check_recorded(strokes, motions)

    fell = ~results.standing(pushes)
    overlap_m = clearance.usual_overlap_m(strokes.take(~fell), motions[~fell])
    possible = ~clearance.starts_inside(strokes, max(overlap_m - rig.marker_radius_m, 0))
    if not possible.all():
        words = "stroke starts inside the box, and was", "strokes start inside the box, and were"
        notes.append(Note(f"{counted(np.sum(~possible), *words)} not learnt"))
    strokes, motions, repeated = strokes.take(possible), motions[possible], repeated[possible]

    constants = OUTLINE_CONSTANTS if len(strokes.polygons.edges) else Constants()
    if BLIND in pushes:
        constants = constants._replace(yaw_arm=_BLIND_YAW_ARM)
    fell = fell[possible]
    tipping = Tipping.fit(strokes, motions, fell, constants)
    strokes, motions = strokes.take(~fell), motions[~fell]
    low = np.flatnonzero(~tipping.applies(strokes))[:_MAX_PRIOR_PUSHES]
    prior = Prior.fit(strokes.take(low), motions[low], constants)

    linearized, scale = linearize(prior, tipping, strokes), yaw_as_length(strokes, constants)
    upright = linearized.lean < constants.falling_lean
    _need_standing(int(upright.sum()))
    errors_m = (motions - linearized.motions) * scale
    distinct = max(int((upright & ~repeated[~fell]).sum()), MIN_PUSHES)
    correction, uncertainty, floor_m = fit_correction(
        linearized.take(upright), errors_m[upright], distinct, constants
    )
    return OutcomeModel(
        shape=rig.shape,
        up=rigged.up,
        marker_radius_m=rig.marker_radius_m,
        frame_id=rig.frame_id,
        tip_height_m=_usual_height_m(strokes, tipping),
        overlap_m=overlap_m,
        silhouette=rigged.silhouette,
        sliced=sliced,
        sees_turns=BLIND not in pushes,
        pushes=row_count(pushes),
        prior=prior,
        tipping=tipping,
        correction=correction,
        uncertainty=uncertainty,
        support=Support.fit(correction.anchors, strokes, linearized, constants),
        noise_floor=floor_m / scale[:, 1:].mean(axis=0),
        fingerprints=fingerprints.from_data([]),  # `fit` takes them, of whole pushes
        notes=tuple(notes),
    )


def finished(pushes: Table) -> tuple[Table, list[Note]]:
    """The pushes as arrays, checked to hold both poses and the stroke; and notes."""
    if not row_count(pushes):
        raise PushlabError("there are no pushes; give recordings or a pushes CSV")
    pushes, notes = _with_seen_turns({name: np.asarray(column) for name, column in pushes.items()})
    if "t0" in pushes and "x0" in pushes and np.isnan(pushes["x0"]).all():
        raise PushlabError(
            "the box was not tracked in these pushes, so their outcomes are unknown; "
            "record with box.tracked on"
        )
    numbers(pushes, PLAN_COLUMNS + END_POSE)
    if BENT in pushes and (bent := pushes[BENT] == 1).any():
        fix = "a table lacks their paths, so give their recording"
        if (~bent).sum() < min(bent.sum(), 2 * MIN_PUSHES):  # too few are left to learn or score
            raise PushlabError(f"{bent.sum()} of {len(bent)} pushes are bent, and {fix}")
        pushes = select_rows(pushes, ~bent)
        notes.append(
            Note(f"{counted(bent.sum(), 'bent push is', 'bent pushes are')} left out: {fix}")
        )
    return pushes, notes


def _with_seen_turns(pushes: Table) -> tuple[Table, list[Note]]:
    """A recording leaves yaw1 blank where the object was round and plain."""
    if not {"t0", "yaw0", "yaw1"} <= set(pushes):
        return pushes, []
    blind = np.isnan(pushes["yaw1"]) & np.isfinite(pushes["yaw0"])
    if not blind.any():
        return pushes, []
    if blind.mean() <= 0.5:
        words = "push is left out, as its", "pushes are left out, as their"
        note = Note(f"{counted(blind.sum(), *words)} turn could not be seen")
        return select_rows(pushes, ~blind), [note]
    note = Note("the object's turn could not be seen, so only its position is learnt and scored")
    pushes = select_rows(pushes, blind)
    return {**pushes, "yaw1": pushes["yaw0"], BLIND: blind[blind]}, [note]


def _is_sliced(pushes: Table, rigged: Rigged) -> bool:
    """Whether the strokes end as a ball's would on a mesh. A rod's end on its silhouette."""

    def misfit_m(sliced: bool) -> float:
        strokes = strokes_of(pushes, rigged.rig, up=rigged.up, sliced=sliced)
        return clearance.misfit_m(strokes, strokes.own_motions(motions_of(pushes)))

    return isinstance(rigged.rig.shape, Mesh) and misfit_m(True) < misfit_m(False)


def _need_standing(count: int) -> None:
    if count < MIN_PUSHES:
        raise PushlabError(
            f"an outcome model needs at least {MIN_PUSHES} pushes that leave the box standing, "
            f"and there are {count}; record more, with the label 'free'"
        )


def _usual_height_m(strokes: Strokes, tipping: Tipping) -> float:
    """The middle of the heights that were pushed at, lowered to one that slides the box."""
    known = strokes.take(strokes.tip_height_m > 0)
    return float(np.median(tipping.sliding_height_m(known))) if len(known.start) else 0.0
