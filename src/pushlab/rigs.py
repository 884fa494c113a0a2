"""The rig in tables: each row says what was pushed, with what, and in which frame."""

from __future__ import annotations

import itertools
from typing import Any, Mapping

import numpy as np

from pushlab import sizes
from pushlab.columns import FRAME, RADIUS, SIDES
from pushlab.data import Rig, Table, row_count
from pushlab.shapes.cuboid import cuboid_of


def has_sides(table: Mapping[str, Any]) -> bool:
    """Only all three together are taken for the box's: a lone `length` may be the stroke's."""
    return all(name in table for name in SIDES)


def stated_sides_m(table: Table) -> np.ndarray:
    """Return (rows, 3), NaN in the rows that state none."""
    if not has_sides(table):
        return np.full((row_count(table), 3), np.nan)
    sides_m = np.column_stack([table[name] for name in SIDES]).astype(float)
    return np.where(np.isnan(sides_m).any(axis=1, keepdims=True), np.nan, sides_m)


def stated_frames(table: Mapping[str, Any]) -> list[str]:
    return sorted(set(map(str, np.ravel(table.get(FRAME, ())).tolist())) - {"", "nan"})


def stated_rigs(table: Table) -> list[Rig]:
    """Each box, marker and frame that a table names, checked."""
    sides_m, radii_m = stated_sides_m(table), table.get(RADIUS, np.empty(0))
    known_m = sides_m[~np.isnan(sides_m[:, 0])]
    changes = np.diff(known_m, axis=0, prepend=np.nan).any(axis=1)  # few, in a long table
    boxes = dict.fromkeys(map(tuple, known_m[changes].tolist()))
    return [
        *(Rig(cuboid_of(sizes.box_size_m(box)), None) for box in boxes),
        *(Rig(None, sizes.marker_radius_m(r)) for r in np.unique(radii_m[radii_m == radii_m])),
        *(Rig(None, None, frame) for frame in stated_frames(table)),
    ]


def with_blanks_filled(table: Table, rig: Rig) -> Table:
    """State a rig's box and marker in the rows that state none."""
    table, rows = dict(table), row_count(table)
    if rig.shape:
        sides_m = stated_sides_m(table)
        table.update(zip(SIDES, np.where(np.isnan(sides_m), rig.shape.size_m, sides_m).T))
    if rig.marker_radius_m is not None:
        table[RADIUS] = np.nan_to_num(
            table.get(RADIUS, np.full(rows, np.nan)), nan=rig.marker_radius_m
        )
    return table


def with_given_sizes(table: Table, given: Rig) -> Table:
    """Put the sizes that a user gave in place of those that a table states.

    The box may have stood on any face, so each row takes the sides in the order nearest its own.
    """
    table = dict(table)
    if given.shape and has_sides(table):
        orders_m = np.array(list(itertools.permutations(given.shape.size_m)))
        stated_m = stated_sides_m(table)
        misfits = ((stated_m[:, None] - orders_m) ** 2).sum(axis=2).round(12)
        sides_m = np.where(np.isnan(stated_m), np.nan, orders_m[misfits.argmin(axis=1)])
        table.update(zip(SIDES, sides_m.T))
    if given.marker_radius_m is not None and RADIUS in table:
        table[RADIUS] = np.full(row_count(table), given.marker_radius_m)
    return table
