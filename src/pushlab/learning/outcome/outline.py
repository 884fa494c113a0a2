"""Each push's box and marker: as stated, as given and checked against the pushes, or estimated.

A stroke that has carried the box a long way nearly always ends touching it, so the ends of such
strokes trace the outline, grown by the marker's radius.
"""

from __future__ import annotations

import numpy as np

from pushlab import rigs, sizes
from pushlab.columns import FRAME, RADIUS, SIDES
from pushlab.data import Rig, Table, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.learning.outcome.results import standing
from pushlab.learning.outcome.strokes import motions_of, planar, stroke_ends
from pushlab.notes import Note
from pushlab.shapes.cuboid import Cuboid, cuboid_of

ASSUMED_RADIUS_M = 0.005

_CARRIED_SHARE = 0.3  # of the stroke's length: a box that went so far was pushed to the end
_MIN_PER_AXIS = 3
_NEAR_SHARE = 0.08  # of half the diagonal: an end this close lies on the outline
_AGREEING_SHARE = 0.6  # of the ends on a pair of faces
_MISFIT = 1.5  # times as far as is near: more than a tracker's offset explains
_ASK = "give --box L W H and --marker-radius R, in metres"


def with_rigs(pushes: Table, rig: Rig, pool: bool = False) -> tuple[Table, Rig, list[Note]]:
    """Give every push its sides, radius and frame. Also return the usual rig, and notes.

    `rig` serves the pushes that state none. `pool` allows different frames, and lets a file
    whose strokes show another box keep that one.
    """
    frame_id = _one_frame(pushes, rig, pool)
    sides_m = rigs.stated_sides_m(pushes)
    radii_m = pushes.get(RADIUS, np.full(row_count(pushes), np.nan)).astype(float)
    usual = Rig(_commonest(sides_m) or rig.shape, rig.marker_radius_m)
    notes: list[Note] = []
    sittings = pushes.get("sitting", np.zeros(len(radii_m)))
    stances = np.column_stack([sittings, np.nan_to_num(sides_m), np.nan_to_num(radii_m, nan=-1)])
    stance_of_row = np.unique(stances, axis=0, return_inverse=True)[1].ravel()
    parts = [np.flatnonzero(stance_of_row == each) for each in range(stance_of_row.max() + 1)]
    reaches_m = [_reach_m(select_rows(pushes, rows)) for rows in parts]
    if usual.shape is None:
        traced_m = [each for each in reaches_m if np.isfinite(each).all()]
        rough_m = traced_m[0] if traced_m else _reach_m(pushes, agreeing_share=0)
        usual = _estimated(rough_m, usual.marker_radius_m, notes)
    unstated_m = [each for rows, each in zip(parts, reaches_m) if np.isnan(radii_m[rows[0]])]
    if usual.marker_radius_m is None and unstated_m:
        # One radius for all, from those that fit the box best: one each would hide another box.
        best_m = min(unstated_m, key=lambda each: _unevenness_m(each, usual))
        own = _resolved(Rig(None, None), usual, best_m, pool, notes)
        usual = Rig(usual.shape, own.marker_radius_m)
    for rows, reach_m in zip(parts, reaches_m):
        radius_m = radii_m[rows[0]]
        stated = Rig(_commonest(sides_m[rows]), None if np.isnan(radius_m) else radius_m)
        own = _resolved(stated, usual, reach_m, pool, notes)
        assert own.shape is not None
        sides_m[rows], radii_m[rows] = own.shape.size_m, own.marker_radius_m
    usual = Rig(_commonest(sides_m), float(np.sort(radii_m)[len(radii_m) // 2]), frame_id)
    columns = {**dict(zip(SIDES, sides_m.T)), RADIUS: radii_m}
    columns[FRAME] = np.full(len(radii_m), frame_id, object)
    return {**pushes, **columns}, usual, list(dict.fromkeys(notes))


def _one_frame(pushes: Table, rig: Rig, pool: bool) -> str:
    frames = rigs.stated_frames(pushes) or [rig.frame_id]
    if len(frames) > 1 and not pool:
        raise PushlabError(
            f"the pushes are in different frames ({', '.join(frames[:4])}), and an outcome model "
            "is tied to one; use the recordings of one frame, or add --pool if they coincide"
        )
    return frames[0] if len(frames) == 1 else ""


def _commonest(sides_m: np.ndarray) -> Cuboid | None:
    stances, counts = np.unique(sides_m[~np.isnan(sides_m[:, 0])], axis=0, return_counts=True)
    return cuboid_of(sizes.box_size_m(stances[counts.argmax()].tolist()) if len(counts) else None)


def _unevenness_m(reach_m: np.ndarray, rig: Rig) -> float:
    """How far some strokes' ends are from lying evenly round a box; infinite if they are few."""
    assert rig.shape is not None
    margins_m = np.sort(reach_m) - np.sort(rig.shape.size_m[:2]) / 2
    return float(np.nan_to_num(np.ptp(margins_m), nan=np.inf))


def _resolved(stated: Rig, usual: Rig, reach_m: np.ndarray, pool: bool, notes: list[Note]) -> Rig:
    """The rig of some pushes that all state the same, and whose strokes show `reach_m`."""
    shape = stated.shape or usual.shape
    assert shape is not None
    size_m = shape.size_m
    radius_m = usual.marker_radius_m if stated.marker_radius_m is None else stated.marker_radius_m
    near_m = _NEAR_SHARE * np.hypot(*size_m[:2]) / 2 + _NEAR_SHARE * (radius_m or 0)
    margin_m, swapped_m = (reach_m - np.array(sides) / 2 for sides in (size_m[:2], size_m[1::-1]))
    if np.ptp(margin_m) > _MISFIT * near_m and np.ptp(swapped_m) < near_m:
        size_m, margin_m = (size_m[1], size_m[0], size_m[2]), swapped_m
        notes.append(Note("the box's length and width were swapped, to agree with the pushes"))
    if radius_m is None:
        if np.isnan(margin_m).all():
            raise PushlabError(f"the marker's radius is not known; {_ASK}")
        radius_m = round(float(np.clip(np.nanmean(margin_m), *sizes.MARKER_RADIUS_M)), 4)
        notes.append(Note(f"the marker's radius was estimated from the pushes as {radius_m:g} m"))
    # A half-traced outline makes this NaN, and contradicts nothing.
    misfits = abs(margin_m - radius_m).max() > _MISFIT * near_m
    if misfits and not stated.shape and pool:
        return _estimated(reach_m, radius_m, notes)
    if misfits:
        length, width, _ = size_m
        shown = " x ".join(f"{side_m:.3f}" for side_m in 2 * (reach_m - radius_m))
        doubt = f"one file's pushes show a box of about {shown} m, not {length:g} x {width:g}"
        if not stated.shape:
            raise PushlabError(f"{doubt}; take one box at a time and {_ASK}, or add --pool")
        notes.append(Note(f"{doubt}; the size was used as stated, so check it"))
    return Rig(Cuboid(size_m), radius_m)


def _reach_m(pushes: Table, agreeing_share: float = _AGREEING_SHARE) -> np.ndarray:
    """Half-sides of the rectangle that the strokes' ends trace; NaN for one that they do not."""
    pushes = select_rows(pushes, standing(pushes))
    (start, end), motions = stroke_ends(pushes), motions_of(pushes)
    travel, turn = planar(motions), np.exp(1j * motions[:, 2])
    carried = abs(travel) > _CARRIED_SHARE * abs(end - start)
    # A box slides along the force, which friction keeps near the touched face's normal.
    force = (travel / np.sqrt(turn))[carried]
    ends = ((end - travel) / turn)[carried]
    on_x = abs(force.real) > abs(force.imag)
    depths_m = (-ends.real * np.sign(force.real))[on_x], (-ends.imag * np.sign(force.imag))[~on_x]
    near_m = _NEAR_SHARE * np.median(abs(ends)) if len(ends) else 0.0
    return np.array([_agreed_m(each, near_m, agreeing_share) for each in depths_m])


def _agreed_m(depths_m: np.ndarray, near_m: float, agreeing_share: float) -> float:
    if len(depths_m) < _MIN_PER_AXIS:
        return np.nan
    middle_m = float(np.median(depths_m))
    near = abs(depths_m - middle_m) < near_m
    return middle_m if near.sum() >= max(_MIN_PER_AXIS, agreeing_share * len(near)) else np.nan


def _estimated(reach_m: np.ndarray, radius_m: float | None, notes: list[Note]) -> Rig:
    if np.isnan(reach_m).any():
        raise PushlabError(f"these pushes do not show the box's size; {_ASK}")
    radius_m = min(ASSUMED_RADIUS_M, 0.2 * reach_m.min()) if radius_m is None else radius_m
    length, width = (2 * (reach_m - radius_m)).round(4).tolist()
    notes.append(
        Note(
            f"the box was estimated from the pushes as {length:g} x {width:g} m, "
            f"for a marker of radius {radius_m:g} m; to set them, {_ASK}"
        )
    )
    return Rig(cuboid_of(sizes.box_size_m((length, width, min(length, width)))), radius_m)
