"""Each push's shape and marker: as stated, as given and checked against the pushes, or learnt."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pushlab import rigs, sizes, units
from pushlab.columns import FRAME, PLAN_COLUMNS, RADIUS
from pushlab.data import Rig, Table, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.learning.outcome import agreement, shapeless
from pushlab.learning.outcome.agreement import MISFIT_SHARE
from pushlab.learning.outcome.touches import ASK, Touches, starts_and_ends
from pushlab.notes import Note
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.shape import Shape

ASSUMED_RADIUS_M = 0.005

_MAX_TOUCHES = 400


class Rigged(NamedTuple):
    """Pushes that all state their shape, radius and frame."""

    pushes: Table
    rig: Rig  # the usual one
    up: rigs.Vector  # of its shape
    notes: list[Note]
    learnt: np.ndarray  # (pushes,) these have the outline that was learnt from them together
    silhouette: Shape | None  # which tells that outline's frame, if their table holds one


class _Part(NamedTuple):
    """The pushes of one sitting that state the same."""

    rows: np.ndarray
    ends: Touches
    shape: Shape | None  # upright
    radius_m: float  # NaN until it is known
    source: str  # of the shape: "stated", "given", "learnt" with others, or learnt "apart"


def with_rigs(pushes: Table, rig: Rig, pool: bool = False) -> Rigged:
    """`rig` serves the pushes that state none.

    `pool` allows different frames, and lets a file whose strokes show another shape keep that one.
    """
    units.check_pushes({name: pushes[name] for name in PLAN_COLUMNS})
    frame_id = _one_frame(pushes, rig, pool)
    pushes, silhouette = (pushes, None) if rig.shape else shapeless.outlined(pushes, pool)
    notes: list[Note] = []
    parts = _with_radii([_unswapped(part, notes) for part in _parts(pushes, rig)], notes)
    parts = _with_outline(parts, pushes)
    if [part.source for part in parts] != ["learnt"]:  # one file cannot contradict itself
        parts = [_settled(part, pushes, pool, notes) for part in parts]
    if any(part.source == "apart" for part in parts):
        parts = _with_outline(parts, pushes)
    notes += [_learnt_note(part) for part in parts if part.source in ("learnt", "apart")]

    count = row_count(pushes)
    pushes = {**pushes, RADIUS: np.empty(count), FRAME: np.full(count, frame_id, object)}
    pushes, learnt = rigs.with_blanks_filled(pushes, Rig(rig.shape, None)), np.zeros(count, bool)
    shapes, shape_of_row = rigs.upright_shapes(pushes, None)
    for part in parts:
        pushes[RADIUS][part.rows], learnt[part.rows] = part.radius_m, part.source == "learnt"
        if part.shape != shapes[shape_of_row[part.rows[0]]]:
            pushes = rigs.with_shape(pushes, part.rows, part.shape)
    shape, up = rigs.usual_stance(pushes)
    usual = Rig(shape, float(np.sort(pushes[RADIUS])[count // 2]), frame_id)
    return Rigged(pushes, usual, up, list(dict.fromkeys(notes)), learnt, silhouette)


def only(rigged: Rigged, rows: np.ndarray) -> Rigged:
    """Some of the pushes. A learnt outline is learnt again, so that it knows none of the others."""
    pushes, learnt, rig = select_rows(rigged.pushes, rows), rigged.learnt[rows], rigged.rig
    if learnt.all():
        with suppress(PushlabError):  # too few: a learning curve's first point still needs one
            rig = replace(rig, shape=_learnt_shape(pushes))
            pushes = rigs.with_shape(pushes, learnt, rig.shape)
    return rigged._replace(pushes=pushes, rig=rig, notes=[], learnt=learnt)


def _one_frame(pushes: Table, rig: Rig, pool: bool) -> str:
    frames = rigs.stated_frames(pushes) or [rig.frame_id]
    if len(frames) > 1 and not pool:
        raise PushlabError(
            f"the pushes are in different frames ({', '.join(frames[:4])}), and an outcome model "
            "is tied to one; use the recordings of one frame, or add --pool if they coincide"
        )
    return frames[0] if len(frames) == 1 else ""


def _parts(pushes: Table, rig: Rig) -> list[_Part]:
    shapes, shape_of_row = rigs.upright_shapes(pushes, rig.shape)
    radii_m = rigs.with_blanks_filled(pushes, Rig(None, rig.marker_radius_m)).get(RADIUS, np.nan)
    radii_m, stated = np.broadcast_to(radii_m, len(shape_of_row)), rigs.states_shape(pushes)
    sittings = pushes.get("sitting", np.zeros(len(stated)))
    keys = np.column_stack([sittings, shape_of_row, stated, np.nan_to_num(radii_m, nan=-1)])
    part_of_row = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    parts = []
    for rows in (np.flatnonzero(part_of_row == each) for each in range(part_of_row.max() + 1)):
        first, (_, ends) = rows[0], starts_and_ends(select_rows(pushes, rows[:_MAX_TOUCHES]))
        shape = shapes[shape_of_row[first]]
        source = "stated" if stated[first] else "given" if shape else "learnt"
        parts.append(_Part(rows, ends, shape, float(radii_m[first]), source))
    return _sharing_a_stated_shape(parts)


def _sharing_a_stated_shape(parts: list[_Part]) -> list[_Part]:
    """A plain table beside recordings is taken to be of their object, and then checked."""
    stated = [part for part in parts if part.source == "stated"]
    usual = max(stated, key=lambda part: len(part.rows)).shape if stated else None
    return [
        part._replace(shape=usual, source="given") if usual and part.source != "stated" else part
        for part in parts
    ]


def _gaps_m(part: _Part) -> np.ndarray:
    assert part.shape is not None
    return agreement.gaps_m(part.shape, part.ends)


def _astray_share(part: _Part) -> float:
    assert part.shape is not None
    return agreement.astray_share(part.shape, part.ends, part.radius_m)


def _contradicts(part: _Part, pushes: Table) -> bool:
    assert part.shape is not None
    return _astray_share(part) > MISFIT_SHARE or agreement.show_another_form(
        part.shape, _pushes_in([part._replace(rows=part.rows[:_MAX_TOUCHES])], pushes)
    )


def _unswapped(part: _Part, notes: list[Note]) -> _Part:
    if not isinstance(part.shape, Cuboid) or _astray_share(part) <= MISFIT_SHARE:
        return part
    length, width, height = part.shape.size_m
    swapped = part._replace(shape=Cuboid((width, length, height)))
    if _astray_share(swapped) > MISFIT_SHARE / 2:
        return part
    notes.append(Note("the box's length and width were swapped, to agree with the pushes"))
    return swapped


def _with_radii(parts: list[_Part], notes: list[Note]) -> list[_Part]:
    """One radius for all that lack it, from those that fit best: one each hides a second box."""
    lacking = [part for part in parts if np.isnan(part.radius_m)]
    gaps_m = [each for part in lacking if part.shape and len(each := _gaps_m(part))]
    radius_m = ASSUMED_RADIUS_M
    if gaps_m:
        evenest_m = min(gaps_m, key=lambda each: np.ptp(np.quantile(each, (0.25, 0.75))))
        radius_m = round(float(np.clip(np.median(evenest_m), *sizes.MARKER_RADIUS_M)), 4)
        notes.append(Note(f"the marker's radius was estimated from the pushes as {radius_m:g} m"))
    elif any(part.shape for part in lacking):
        raise PushlabError(f"the marker's radius is not known; {ASK}")
    return [part._replace(radius_m=radius_m) if np.isnan(part.radius_m) else part for part in parts]


def _with_outline(parts: list[_Part], pushes: Table) -> list[_Part]:
    """Learn one outline for all that have no shape."""
    own = [part for part in parts if part.source == "learnt"]
    shape = _learnt(own, pushes) if own else None
    return [part._replace(shape=shape) if part.source == "learnt" else part for part in parts]


def _learnt(parts: list[_Part], pushes: Table) -> Shape:
    return _learnt_shape(_pushes_in(parts, pushes))


def _pushes_in(parts: list[_Part], pushes: Table) -> Table:
    own = select_rows(pushes, np.concatenate([part.rows for part in parts]))
    own[RADIUS] = np.concatenate([np.full(len(part.rows), part.radius_m) for part in parts])
    return own


def _learnt_shape(pushes: Table) -> Shape:
    from pushlab.learning.outcome.outline import learnt_shape  # it loads shapely

    return learnt_shape(pushes)


def _settled(part: _Part, pushes: Table, pool: bool, notes: list[Note]) -> _Part:
    """What comes of pushes that contradict their shape."""
    if not _contradicts(part, pushes):
        return part
    if pool and part.source != "stated":
        return part._replace(shape=_learnt([part], pushes), source="apart")
    shown = "another outline"
    with suppress(PushlabError):
        own = _learnt([part], pushes)
        shown = f"{'a box' if isinstance(own, Cuboid) else 'an outline'} of about {_sides(own)}"
    doubt = f"one file's pushes show {shown}, not {_sides(part.shape)}"
    if not isinstance(part.shape, Cuboid):
        doubt += " with the shape's form and frame (is it shifted, turned or mirrored?)"
    if part.source == "stated":
        notes.append(Note(f"{doubt}; the size was used as stated, so check it"))
        return part
    raise PushlabError(f"{doubt}; take one object at a time and {ASK}, or add --pool")


def _sides(shape: Shape | None) -> str:
    assert shape is not None
    return "{:.3g} x {:.3g} m".format(*shape.size_m[:2])


def _learnt_note(part: _Part) -> Note:
    return Note(
        f"the {'box' if isinstance(part.shape, Cuboid) else 'outline'} was estimated from the "
        f"pushes as {_sides(part.shape)}, for a marker of radius {part.radius_m:g} m; "
        f"to set them, {ASK}"
    )
