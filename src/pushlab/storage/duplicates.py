"""Finding pushes that were given twice: in copies, edits, exports or a repeated import."""

from __future__ import annotations

from collections import defaultdict
from typing import Mapping, Sequence

import numpy as np

from pushlab.data import Table, row_count
from pushlab.storage.columns import MOTION_COLUMNS, PUSH_COLUMNS

Spans = Mapping[int, Sequence[Sequence[float]]]  # start and end times, by origin

# Coarser than a spreadsheet's rounding, far finer than two real pushes agree.
_STEP_M, _STEP_RAD = 1e-5, 1e-3


def repeated_samples(tables: Sequence[Table], dropped: Sequence[Spans]) -> list[np.ndarray]:
    """Mark the rows of each samples table whose push repeats an earlier one.

    `dropped` gives, for each table, spans that count as seen already.
    """
    return _repeated(tables, MOTION_COLUMNS, ("t", "t"), dropped)


def repeated_pushes(tables: Sequence[Table], dropped: Sequence[Spans]) -> list[np.ndarray]:
    """The same for pushes tables."""
    return _repeated(tables, PUSH_COLUMNS, ("t0", "t1"), dropped)


def _repeated(
    tables: Sequence[Table],
    columns: Sequence[str],
    times: tuple[str, str],
    dropped: Sequence[Spans],
) -> list[np.ndarray]:
    """Push ids must be unique across the tables. Earlier tables, then earlier rows, are kept."""
    marks = _by_origin(tables, times, dropped)
    comparable = [n for n, table in enumerate(tables) if set(columns) <= set(table)]
    if comparable:
        ids = [tables[n]["push"] for n in comparable]
        _, push, sizes = np.unique(np.concatenate(ids), return_inverse=True, return_counts=True)
        copied = push[_first_alike([tables[n] for n in comparable], columns, times[0])] != push
        by_value = (np.bincount(push, copied) > sizes / 2)[push]
        for n, own in zip(comparable, np.split(by_value, np.cumsum(list(map(len, ids))))):
            marks[n] |= own
    return marks


def _first_alike(tables: Sequence[Table], columns: Sequence[str], time: str) -> np.ndarray:
    """For each row, the first with its numbers, and with its time if it has one."""
    keys = np.zeros(sum(map(row_count, tables)), np.uint64)
    for name in columns:
        step = _STEP_RAD if name.startswith(("w", "yaw")) else _STEP_M
        keys = _mix(keys, np.concatenate([table[name] for table in tables]) / step)
    stamps_s = np.concatenate([each.get(time, np.full(row_count(each), np.nan)) for each in tables])
    first = _first_equal(keys)
    both_timed = np.isfinite(stamps_s) & np.isfinite(stamps_s[first])
    return np.where(both_timed, _first_equal(_mix(keys, stamps_s)), first)


def _mix(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    bits = (np.rint(np.nan_to_num(values)) + 0.0).view(np.uint64)  # adding zero turns -0 into 0
    keys = (keys ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return keys ^ (keys >> np.uint64(29))


def _first_equal(keys: np.ndarray) -> np.ndarray:
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return first[group]


def _by_origin(
    tables: Sequence[Table], times: tuple[str, str], dropped: Sequence[Spans]
) -> list[np.ndarray]:
    """Other settings give other numbers, but from the same tracks and at the same time."""
    seen: dict[int, list[Sequence[float]]] = defaultdict(list)
    marks = []
    for table, unwanted in zip(tables, dropped):
        marks.append(np.zeros(row_count(table), bool))
        if not {"origin", *times} <= set(table):
            continue
        _, first, push = np.unique(table["push"], return_index=True, return_inverse=True)
        spans_s = np.column_stack([table[times[0]][first], table[times[1]][first]])
        np.maximum.at(spans_s[:, 1], push, table[times[1]])
        origins, repeated = table["origin"][first], np.zeros(len(first), bool)
        for origin in set(origins.tolist()):
            own = origins == origin
            earlier = [*seen[origin], *unwanted.get(origin, ())]
            repeated[own] = _overlaps(spans_s[own], np.reshape(earlier, (-1, 2)))
            seen[origin] += spans_s[own].tolist()
        marks[-1] = repeated[push]
    return marks


def _overlaps(spans_s: np.ndarray, others_s: np.ndarray) -> np.ndarray:
    if not len(others_s):
        return np.zeros(len(spans_s), bool)
    others_s = others_s[np.argsort(others_s[:, 0])]
    begun = np.searchsorted(others_s[:, 0], spans_s[:, 1], side="right")
    return (begun > 0) & (np.maximum.accumulate(others_s[:, 1])[begun - 1] >= spans_s[:, 0])
