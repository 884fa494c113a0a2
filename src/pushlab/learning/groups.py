"""Pushes that must stay on one side of every split: pieces of one stroke, and look-alikes.

A model that has seen one of them has as good as seen the others. They may be a rounded copy or a
robot's true repeats, and nothing tells which, so all are kept and they count as one trial.
"""

from __future__ import annotations

from typing import Callable, Sequence

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from pushlab.columns import MOTION_COLUMNS, PUSH_COLUMNS
from pushlab.data import Table
from pushlab.geometry import wrap_angle

MIN_GROUPS = 3  # one to test on, and two folds

# How far values may differ, in metres and in radians. The first covers a log kept to the
# millimetre. Under it a robot's pushes may all be alike, and then the second is used, which
# covers rounding to four decimals and is below a tracker's noise.
_TOLERANCES = ((1.001e-3, 1.001e-2), (6e-5, 6e-5))
_CENTIMETRES = (5.001e-3, 1.001e-2)  # tried first if some rows were rounded to two decimals
_ROUNDED_SHARE = 0.05  # of the rows; fewer are chance, or a box at rest
_JOINT_M = 1e-4  # between the end of one piece of a stroke and the start of the next
_PROBES = 5  # rows of each push that are looked for in the others
_NEIGHBOURS = 24  # enough to see past a row's neighbours in its own push


def sample_groups(samples: Table, pushes: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Return a group for each sample, given its push and its class."""
    columns = [name for name in samples if name in MOTION_COLUMNS]
    columns = columns or [name for name in samples if name.startswith("depth_")]

    def enough(groups: np.ndarray) -> bool:
        return all(len(set(groups[kinds == kind])) >= MIN_GROUPS for kind in np.unique(kinds))

    return _groups(samples, columns, pushes, _no_links(), enough)


def push_groups(pushes: Table) -> np.ndarray:
    """Return a group for each row of a pushes table."""
    starts, ends = (
        np.column_stack([pushes[f"{name}{end}"] for name in ("x", "y", "tip_x", "tip_y")])
        for end in "01"
    )
    pieces = _near_pairs(ends / _JOINT_M, starts / _JOINT_M)
    ids = np.arange(len(starts))
    return _groups(pushes, PUSH_COLUMNS, ids, pieces, lambda each: len(set(each)) >= MIN_GROUPS)


def repeats(pushes: Table) -> np.ndarray:
    """Mark the rows of a pushes table that look like an earlier row."""
    points = _scaled(pushes, PUSH_COLUMNS, _TOLERANCES[0])
    row, other = _near_pairs(points, points)
    return np.isin(np.arange(len(points)), np.maximum(row, other)[row != other])


def joined(parts: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Number each row's part anew, so that parts which share a group are one. Both count from 0."""
    count = parts.max() + 1
    return _components(np.array([parts, count + groups]), count + groups.max() + 1)[parts]


def _components(pairs: np.ndarray, count: int) -> np.ndarray:
    graph = coo_matrix((np.ones(pairs.shape[1]), tuple(pairs)), (count, count))
    return connected_components(graph, directed=False)[1]


def _groups(
    table: Table,
    columns: Sequence[str],
    pushes: np.ndarray,
    links: np.ndarray,
    enough: Callable[[np.ndarray], bool],
) -> np.ndarray:
    """`links` are (2, pairs) of pushes that belong together, by their rank among the pushes."""
    _, first_rows, push_of_row = np.unique(pushes, return_index=True, return_inverse=True)
    strokes = table.get("stroke_id", pushes)[first_rows]
    _, first_pieces, stroke_of_push = np.unique(strokes, return_index=True, return_inverse=True)
    links = np.hstack([links, [np.arange(len(strokes)), first_pieces[stroke_of_push]]])
    for tolerance in _tolerances(table, columns):
        alike = _alike(_scaled(table, columns, tolerance), push_of_row) if columns else _no_links()
        groups = _components(np.hstack([links, alike]), len(strokes))[push_of_row]
        if enough(groups):
            break
    return groups


def _tolerances(table: Table, columns: Sequence[str]) -> tuple[tuple[float, float], ...]:
    rounded = np.logical_and.reduce([table[name] == table[name].round(2) for name in columns])
    return (_CENTIMETRES, *_TOLERANCES) if np.mean(rounded) > _ROUNDED_SHARE else _TOLERANCES


def _alike(points: np.ndarray, push_of_row: np.ndarray) -> np.ndarray:
    """Return (2, pairs) of pushes: most of the first one's probes have a twin in the second."""
    sizes = np.bincount(push_of_row)
    within = (np.arange(_PROBES) + 0.5) / _PROBES * sizes[:, None]
    places = np.unique((sizes.cumsum() - sizes)[:, None] + within.astype(int))
    probes = np.argsort(push_of_row, kind="stable")[places]
    probe, twin = _near_pairs(points[probes], points)
    # A pair of numbers is packed in one, as NumPy finds unique rows slowly.
    probe, other = np.divmod(np.unique(probe * len(sizes) + push_of_row[twin]), len(sizes))
    packed, votes = np.unique(push_of_row[probes[probe]] * len(sizes) + other, return_counts=True)
    pairs = np.array(np.divmod(packed, len(sizes)))
    return pairs[:, votes > np.minimum(sizes, _PROBES)[pairs[0]] / 2]


def _near_pairs(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return (2, pairs): a point and one of the others, within 1 of each other on every axis."""
    tree = cKDTree(others, balanced_tree=False)
    distances, found = tree.query(points, _NEIGHBOURS, p=np.inf, distance_upper_bound=1)
    near = np.isfinite(distances)
    return np.array([np.nonzero(near)[0], found[near]])


def _scaled(table: Table, columns: Sequence[str], tolerance: tuple[float, float]) -> np.ndarray:
    steps = [tolerance[name.startswith(("w", "yaw"))] for name in columns]
    values = [wrap_angle(table[name]) if "yaw" in name else table[name] for name in columns]
    return np.nan_to_num(np.column_stack(values) / steps)


def _no_links() -> np.ndarray:
    return np.empty((2, 0), int)
