"""Some of a data set's pushes, each whole: with its samples, shape, path and tracks."""

from __future__ import annotations

import functools
from dataclasses import replace
from numbers import Real
from typing import Any, Iterable, Mapping

import numpy as np

from pushlab import arguments
from pushlab.columns import END_POSE, PLAN_COLUMNS
from pushlab.csvfile.given import is_table
from pushlab.data import Dataset, PushPath, Table, row_count, select_rows
from pushlab.errors import PushlabError

_WANTED = "push numbers, True or False for each row of a table, or rows with the column push"


def chosen(data: Dataset, pushes: Any) -> np.ndarray:
    """The numbers of the pushes that a caller means."""
    if is_table(pushes) and getattr(pushes, "ndim", 2) == 2:
        pushes = _push_column(pushes)
    is_list = isinstance(pushes, Iterable) and not hasattr(pushes, "ndim")
    cells = np.array(list(pushes) if is_list else pushes, object, ndmin=1)
    if len(cells) and all(isinstance(cell, (bool, np.bool_)) for cell in cells):
        numbers = _masked(data, cells.astype(bool), pushes.index if is_table(pushes) else None)
    elif all(isinstance(cell, Real) for cell in cells):
        numbers = cells.astype(float)
        _check_are_push_numbers(data, numbers, getattr(pushes, "name", None))
    else:
        fix = "try data.select(data.pushes['x0'] > 0), and fill a mask's gaps"
        raise arguments.wrong("the selection", _WANTED, pushes, fix)
    if len(unknown := np.setdiff1d(numbers, data.push_numbers)):
        raise PushlabError(f"there is no push {unknown[0]:g}; choose among .push_numbers")
    if not len(numbers):
        raise PushlabError("the selection holds no push; widen it")
    return numbers


def _check_are_push_numbers(data: Dataset, numbers: np.ndarray, column: Any) -> None:
    """Labels of 0 and 1, or counts, would pass for the numbers of other pushes."""
    if column not in (None, "push"):
        raise PushlabError(
            f"the selection is the column {column}, not push; compare it to make a mask, give the "
            "rows themselves or, if it does hold push numbers, give .tolist() of it"
        )
    is_flags = set(numbers) <= {0, 1} < set(data.push_numbers) and len(numbers) > 2
    if is_flags and len(numbers) in (row_count(data.pushes), row_count(data.samples)):
        raise PushlabError("the selection has a 0 or 1 for each row; add == 1 to make it a mask")


def _push_column(table: Any) -> Any:
    if "push" in table:
        return table["push"]
    if "push" not in getattr(getattr(table, "index", None), "names", ()):
        raise PushlabError("these rows have no column push; keep it when you choose columns")
    return table.index.get_level_values("push")


def _masked(data: Dataset, mask: np.ndarray, index: Any) -> np.ndarray:
    """A Series goes by its index, since it may have been sorted or grouped."""
    if index is not None and "push" in index.names:
        return index.get_level_values("push").to_numpy()[mask]
    rows = np.arange(len(mask)) if index is None else np.asarray(index)
    for table in (data.pushes, data.samples):
        if row_count(table) == len(mask) and set(rows.tolist()) == set(range(len(mask))):
            return table["push"][rows[mask].astype(int)]
    raise PushlabError(
        f"the mask's {len(mask):,} rows are not those of .pushes ({row_count(data.pushes):,}) or "
        f".samples ({row_count(data.samples):,}); give the rows themselves, as table[mask]"
    )


def only(data: Dataset, numbers: np.ndarray) -> Dataset:
    """The pushes keep their numbers and their order."""
    kept = frozenset(np.asarray(numbers, int).tolist())
    return replace(
        data,
        samples=_rows_of(data.samples, numbers),
        pushes=_rows_of(data.pushes, numbers),
        shapes={push: shape for push, shape in data.shapes.items() if push in kept},
        read_paths=functools.partial(_paths_of, data, kept),
    )


def _rows_of(table: Table, numbers: np.ndarray) -> Table:
    rows = np.isin(table.get("push", ()), numbers)
    return select_rows(table, rows) if rows.any() else {}


def _paths_of(data: Dataset, kept: frozenset[int]) -> Mapping[int, PushPath]:
    return {push: path for push, path in data.read_paths().items() if push in kept}


def split(data: Dataset, test_share: Any, seed: Any) -> tuple[Dataset, Dataset]:
    from pushlab.learning.splits import held_out

    if not (isinstance(test_share, Real) and 0 < float(test_share) < 1):
        raise arguments.wrong("test_share", "between 0 and 1", test_share, "try 0.2")
    numbers, (groups, kinds) = data.push_numbers, _groups_and_kinds(data)
    tested = held_out(groups, kinds, float(test_share), arguments.seed(seed))
    if set(kinds[tested]) - set(kinds[~tested]):
        raise PushlabError(
            "too few separate pushes to leave some of each label to train on, as pieces of one "
            "stroke and look-alikes stay together; lower test_share, or add pushes"
        )
    return only(data, numbers[~tested]), only(data, numbers[tested])


def _groups_and_kinds(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """For each push, a group that holds its groups under both tasks; and its class, or 0."""
    from pushlab.learning.classify.samples import any_labelled_samples
    from pushlab.learning.groups import push_groups

    numbers = data.push_numbers
    groups, kinds = np.arange(len(numbers)), np.zeros(len(numbers), int)
    for table in (data.samples, data.pushes):
        if "stroke_id" in table:
            groups = _joined(groups, numbers.searchsorted(table["push"]), table["stroke_id"])
    if data.has_classes:
        samples = any_labelled_samples(data.samples)
        places = numbers.searchsorted(samples.pushes)
        groups, kinds[places] = _joined(groups, places, samples.groups), samples.kinds + 1
    if row_count(posed := _with_poses(data.pushes)):
        groups = _joined(groups, numbers.searchsorted(posed["push"]), push_groups(posed))
    return groups, kinds


def _with_poses(pushes: Table) -> Table:
    """With the box tracker off, a push has none."""
    if not pushes:
        return {}
    known = np.isfinite([pushes[name] for name in (*PLAN_COLUMNS, *END_POSE[:2])]).all(axis=0)
    return select_rows(pushes, known)


def _joined(groups: np.ndarray, places: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Make one group of those whose pushes, at some places, share a group of another kind."""
    from pushlab.learning.groups import joined

    others = np.unique(others, return_inverse=True)[1]
    alone = others.max() + 1 + np.arange(len(groups))
    return joined(np.append(groups, groups[places]), np.append(alone, others))[: len(groups)]
