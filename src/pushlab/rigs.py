"""The rig in tables: each row says what was pushed, with what, and in which frame."""

from __future__ import annotations

import itertools
from typing import Any, Mapping, Sequence, Tuple

import numpy as np

from pushlab import sizes
from pushlab.columns import FRAME, RADIUS, SIDES, UP
from pushlab.data import Dataset, Rig, Table, row_count
from pushlab.shapes.cuboid import Cuboid, cuboid_of
from pushlab.shapes.mesh import upright_axes
from pushlab.shapes.shape import Shape

# Columns of objects, which no file holds. A row that has none has None.
SHAPE = "shape_object"  # a Shape in its body's frame, for what is no box
PATH = "path_object"  # a PushPath, for a bent push

Vector = Tuple[float, float, float]
Z_UP: Vector = (0.0, 0.0, 1.0)

_UP_DECIMALS = 2  # ups that agree so far are of one stance


def pushes_of(dataset: Dataset) -> Table:
    """A data set's pushes, with their shapes and paths."""
    pushes = dict(dataset.pushes)
    for name, by_push in ((SHAPE, dataset.shapes), (PATH, dataset.read_paths())):
        if by_push and pushes:
            pushes[name] = objects([by_push.get(push) for push in pushes["push"].tolist()])
    return pushes


def objects(values: Sequence[Any] | np.ndarray) -> np.ndarray:
    column = np.empty(len(values), object)
    column[:] = values
    return column


def has_sides(table: Mapping[str, Any]) -> bool:
    """Only all three together are taken for the box's: a lone `length` may be the stroke's."""
    return all(name in table for name in SIDES)


def stated_sides_m(table: Table) -> np.ndarray:
    """Return (rows, 3), NaN in the rows that state none."""
    if not has_sides(table):
        return np.full((row_count(table), 3), np.nan)
    sides_m = np.column_stack([table[name] for name in SIDES]).astype(float)
    return np.where(np.isnan(sides_m).any(axis=1, keepdims=True), np.nan, sides_m)


def states_shape(table: Table) -> np.ndarray:
    """Whether each row states a box or another shape."""
    return ~np.isnan(stated_sides_m(table)[:, 0]) | _stated_shapes(table).astype(bool)


def _stated_shapes(table: Table) -> np.ndarray:
    return table.get(SHAPE, np.full(row_count(table), None))


def stated_ups(table: Table, up: Vector) -> np.ndarray:
    """Return (rows, 3). `up` is of the default shape; one that a row states stands on its z."""
    default = np.where(_stated_shapes(table).astype(bool)[:, None], Z_UP, up)
    if not all(name in table for name in UP):
        return default
    ups = np.column_stack([table[name] for name in UP]).astype(float)
    return np.where((np.linalg.norm(ups, axis=1) > 0)[:, None], ups, default)


def upright(shape: Shape, up: Sequence[float]) -> Shape:
    """A shape as it stands. A box's sides are stated in that order already."""
    if isinstance(shape, Cuboid) or tuple(up) == Z_UP:
        return shape
    return shape.resting(upright_axes(np.divide(up, np.linalg.norm(up))).T).shape


def upright_shapes(
    table: Table, shape: Shape | None, up: Vector = Z_UP
) -> tuple[tuple[Any, ...], np.ndarray]:
    """The different shapes as they stood, and each row's number among them.

    `shape` and `up` serve the rows that state none.
    """
    bodies, sides_m, ups = _stated_shapes(table), stated_sides_m(table), stated_ups(table, up)
    keys = np.column_stack([list(map(id, bodies)), np.nan_to_num(sides_m), ups.round(_UP_DECIMALS)])
    keys = np.ascontiguousarray(keys).view(np.dtype((np.void, 8 * keys.shape[1])))  # sorts faster
    _, firsts, key_of_row = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    numbers: dict[Shape | None, int] = {}
    number_of_key = []
    for row in firsts:
        box = None if np.isnan(sides_m[row, 0]) else sizes.box_size_m(sides_m[row].tolist())
        body = cuboid_of(box) or bodies[row] or shape
        number_of_key.append(numbers.setdefault(body and upright(body, ups[row]), len(numbers)))
    return tuple(numbers), np.array(number_of_key, int)[key_of_row]


def usual_stance(table: Table) -> tuple[Shape, Vector]:
    """The commonest shape and its up, of rows that all state one."""
    shapes, shape_of_row = upright_shapes(table, None)
    commonest = np.bincount(shape_of_row).argmax()
    if isinstance(shapes[commonest], Cuboid):
        return shapes[commonest], Z_UP
    row = (shape_of_row == commonest).argmax()
    x, y, z = stated_ups(table, Z_UP)[row].tolist()
    return table[SHAPE][row], (x, y, z)


def with_ups_filled(table: Table, up: Vector) -> Table:
    """State how the default shape stands, in the rows that do not."""
    return {**table, **dict(zip(UP, stated_ups(table, up).T))}


def with_shape(table: Table, rows: np.ndarray | slice, shape: Shape | None) -> Table:
    """State an upright shape in some rows, in place of their own."""
    sides_m, bodies = stated_sides_m(table), _stated_shapes(table).copy()
    sides_m[rows], bodies[rows] = (
        (shape.size_m, None) if isinstance(shape, Cuboid) else (np.nan, shape)
    )
    table = {**table, **dict(zip(SIDES, sides_m.T)), SHAPE: bodies}
    for name in set(UP) & set(table):
        table[name] = table[name].astype(float)
        table[name][rows] = np.nan
    return table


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
    """State a rig's shape and marker in the rows that state none."""
    table, rows = dict(table), row_count(table)
    if isinstance(rig.shape, Cuboid):
        sides_m = np.where(states_shape(table)[:, None], stated_sides_m(table), rig.shape.size_m)
        table.update(zip(SIDES, sides_m.T))
    elif rig.shape:
        table[SHAPE] = np.where(states_shape(table), _stated_shapes(table), objects([rig.shape]))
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
    if given.shape and not isinstance(given.shape, Cuboid) and has_sides(table):
        table.update({name: np.full(row_count(table), np.nan) for name in SIDES[:2]})
    elif given.shape and has_sides(table):
        orders_m = np.array(list(itertools.permutations(given.shape.size_m)))
        stated_m = stated_sides_m(table)
        misfits = ((stated_m[:, None] - orders_m) ** 2).sum(axis=2).round(12)
        sides_m = np.where(np.isnan(stated_m), np.nan, orders_m[misfits.argmin(axis=1)])
        table.update(zip(SIDES, sides_m.T))
    if given.marker_radius_m is not None and RADIUS in table:
        table[RADIUS] = np.full(row_count(table), given.marker_radius_m)
    return table
