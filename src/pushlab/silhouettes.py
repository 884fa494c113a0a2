"""A table's `silhouette` column, which says what frame of the object its poses are of.

Each scan has a frame of its own, and a table cannot hold a mesh. So every exported row holds the
outline that its object had from above, which any shape of that object can be laid on.
"""

from __future__ import annotations

from typing import Any, Callable, Iterator, Mapping, NamedTuple

import numpy as np

from pushlab import rigs
from pushlab.columns import PLAN_COLUMNS, SIDES, SILHOUETTE, UP
from pushlab.data import Table, numeric_table, row_count
from pushlab.errors import PushlabError
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.polygons import area_m2, thinned
from pushlab.shapes.prism import Silhouette
from pushlab.shapes.shape import Shape
from pushlab.sizes import BOX_SIDE_M

_KINDS = {True: "scan", False: "shape"}  # a cell's first word, by whether it is of a scan
_MOST_VERTICES = 64  # enough to tell a frame to 0.1 mm, in under 1 kB a row
_UNSTATED_HEIGHT_M = 0.05


class Stated(NamedTuple):
    """The rows that hold one silhouette."""

    rows: np.ndarray
    cell: str
    silhouette: Silhouette
    up: np.ndarray  # the table's up in the body's frame


def cell_of(upright: Shape | None) -> str:
    """A word, and then the x and y of each vertex. A box is stated by its sides instead."""
    if upright is None or isinstance(upright, Cuboid):
        return ""
    corners = thinned(upright.footprint.vertices @ [1, 1j], _MOST_VERTICES)
    return " ".join([_KINDS[upright.is_scan], *(f"{each:.4f}" for each in corners.view(float))])


def column_of(pushes: Table) -> np.ndarray:
    """For pushes that state their shapes."""
    shapes, shape_of_row = rigs.upright_shapes(pushes, None)
    return rigs.objects(list(map(cell_of, shapes)))[shape_of_row]


def checked_cell(cell: object) -> str:
    if not (isinstance(cell, str) and _is_ours(cell)):
        raise PushlabError(f"{SILHOUETTE} must be a cell of that column in exported pushes")
    return cell


def _is_ours(cell: str) -> bool:
    return cell.partition(" ")[0] in _KINDS.values()


def stated(pushes: Table) -> Iterator[Stated]:
    """Among the rows that state no shape. A user's own column of this name is passed over."""
    if SILHOUETTE not in pushes:
        return
    cells = np.where(rigs.states_shape(pushes), "", pushes[SILHOUETTE].astype(str))
    ups = rigs.stated_ups(pushes, rigs.Z_UP)
    heights_m = pushes.get("height", np.zeros(len(cells)))
    for cell in dict.fromkeys(cells.tolist()):
        if _is_ours(cell):
            rows = np.flatnonzero(cells == cell)
            height_m = heights_m[rows[0]] if heights_m[rows[0]] > 0 else _UNSTATED_HEIGHT_M
            yield Stated(rows, cell, _parsed(cell, height_m), ups[rows[0]])


def as_shapes(
    pushes: Mapping[str, Any], shape_under: Callable[[Stated], Shape | None]
) -> Mapping[str, Any]:
    """Replace silhouettes by shapes, in a table or in one row of plain values."""
    if SILHOUETTE not in pushes:
        return pushes
    table = numeric_table(pushes, (*PLAN_COLUMNS, *SIDES, *UP))
    for name in {SILHOUETTE, rigs.SHAPE} & set(pushes):
        table[name] = np.resize(rigs.objects(np.ravel(pushes[name])), row_count(table))
    for each in list(stated(table)):
        if shape := shape_under(each):
            table = rigs.with_shape(table, each.rows, shape)
    return {name: each for name, each in {**pushes, **table}.items() if name != SILHOUETTE}


def _parsed(cell: str, height_m: float) -> Silhouette:
    kind, *words = cell.split()
    try:
        outline = np.asarray_chkfinite(words, float).reshape(-1, 2)
    except ValueError:
        outline = np.empty((0, 2))
    if len(outline) > _MOST_VERTICES or not 0 < area_m2(outline) < BOX_SIDE_M[1] ** 2:
        raise PushlabError(f"a cell of the column {SILHOUETTE} is damaged; export the pushes again")
    return Silhouette(outline, height_m, kind == _KINDS[True])
