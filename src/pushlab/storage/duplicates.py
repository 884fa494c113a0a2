"""Pushes that were given twice: in copies, edits and exports, or imported or tracked again."""

from __future__ import annotations

from collections import defaultdict
from typing import Dict, Sequence, Set, Tuple

import numpy as np

from pushlab.data import Table, row_count, select_rows
from pushlab.storage.columns import MOTION_COLUMNS, PUSH_COLUMNS
from pushlab.storage.sources import Part

Spans = Dict[int, Set[Tuple[float, float]]]  # start and end times, by origin

# Coarser than a spreadsheet's rounding, far finer than two real pushes agree.
_STEP_M, _STEP_RAD = 1e-5, 1e-3


def remove_dropped(parts: list[Part]) -> list[str]:
    """A push dropped in one edit must not come back through another, or through an old export."""
    by_part = [_dropped_spans(part) for part in parts]
    if not any(any(spans.values()) for spans in by_part):
        return []
    dropped: Spans = defaultdict(set)
    for spans in by_part:
        for origin in spans:
            dropped[origin] |= spans[origin]
    notes = []
    for part, own in zip(parts, by_part):
        ids, origins, spans_s = _timed_pushes(part.pushes or part.samples)
        elsewhere = {each: dropped[each] - own[each] for each in set(origins.tolist())}
        ids = ids[_overlapping(origins, spans_s, elsewhere)]
        # Edits that share no push are the parts of a recording that was split in two.
        if len(ids) and not (part.recording and len(ids) == len(origins)):
            _remove(part, ids)
            notes.append(f"{part.path}: {len(ids)} pushes are left out, as an edit dropped them")
    return notes


def remove_repeats(parts: list[Part], within_files: bool) -> list[str]:
    """Of two copies keep the newer recording, and a recording rather than a table.

    Push ids must be unique across the parts.
    """
    ranked = sorted(parts, key=lambda part: -part.recording.created_s if part.recording else 1)
    samples, pushes = [part.samples for part in ranked], [part.pushes for part in ranked]
    repeats = np.concatenate(
        [
            _of_one_origin(samples),
            _of_one_origin(pushes),
            _of_one_value(samples, MOTION_COLUMNS, "t", within_files),
            _of_one_value(pushes, PUSH_COLUMNS, "t0", within_files),
        ]
    )
    counts = [(part, _remove(part, repeats)) for part in ranked if len(repeats)]
    return [f"{part.path}: {n} pushes are duplicates, and count once" for part, n in counts if n]


def _remove(part: Part, ids: np.ndarray) -> int:
    """Return how many of the pushes it had."""
    own = [table.get("push", np.empty(0, int)) for table in (part.samples, part.pushes)]
    ids = np.intersect1d(ids, np.concatenate(own))
    if len(ids):
        part.samples = select_rows(part.samples, ~np.isin(own[0], ids))
        part.pushes = select_rows(part.pushes, ~np.isin(own[1], ids))
    return len(ids)


def _dropped_spans(part: Part) -> Spans:
    spans: Spans = defaultdict(set)
    for trial in part.recording.trials if part.recording else ():
        spans[trial.origin].update(trial.dropped_s)
    return spans


def _timed_pushes(table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The id, the origin and the span of time of each push, if a table states them."""
    begin, end = ("t", "t") if "t" in table else ("t0", "t1")
    if not {"origin", begin, end} <= set(table):
        return np.empty(0, int), np.empty(0, int), np.empty((0, 2))
    ids, first, push = np.unique(table["push"], return_index=True, return_inverse=True)
    spans_s = np.column_stack([table[begin][first], table[end][first]])
    np.maximum.at(spans_s[:, 1], push, table[end])
    return ids, table["origin"][first], spans_s


def _overlapping(origins: np.ndarray, spans_s: np.ndarray, others: Spans) -> np.ndarray:
    overlapping = np.zeros(len(origins), bool)
    for origin in set(origins.tolist()):
        if others[origin]:
            own, others_s = origins == origin, np.array(sorted(others[origin]))
            begun = np.searchsorted(others_s[:, 0], spans_s[own, 1], side="right")
            latest_end_s = np.maximum.accumulate(others_s[:, 1])[begun - 1]
            overlapping[own] = (begun > 0) & (latest_end_s >= spans_s[own, 0])
    return overlapping


def _of_one_origin(tables: list[Table]) -> np.ndarray:
    """Other settings give other numbers, but from the same tracks and at the same time."""
    seen: Spans = defaultdict(set)
    repeats = []
    for ids, origins, spans_s in map(_timed_pushes, tables):
        repeats.append(ids[_overlapping(origins, spans_s, seen)])
        for origin, (start_s, end_s) in zip(origins.tolist(), spans_s.tolist()):
            seen[origin].add((start_s, end_s))
    return np.concatenate(repeats)


def _of_one_value(
    tables: list[Table], columns: Sequence[str], time: str, within_files: bool
) -> np.ndarray:
    """The pushes most of whose rows repeat those of earlier pushes."""
    tables = [table for table in tables if set(columns) <= set(table)]
    if not tables:
        return np.empty(0, int)
    ids, push, sizes = np.unique(_joined(tables, "push"), return_inverse=True, return_counts=True)
    files = np.repeat(np.arange(len(tables)), [row_count(table) for table in tables])
    owner = push if within_files else files
    copied = owner[_first_alike(tables, columns, time)] != owner
    return ids[np.bincount(push, copied) > sizes / 2]


def _joined(tables: Sequence[Table], name: str) -> np.ndarray:
    return np.concatenate([table[name] for table in tables])


def _first_alike(tables: Sequence[Table], columns: Sequence[str], time: str) -> np.ndarray:
    """For each row, the first with its numbers, and with its time if it has one."""
    keys = np.zeros(sum(map(row_count, tables)), np.uint64)
    for name in columns:
        step = _STEP_RAD if name.startswith(("w", "yaw")) else _STEP_M
        keys = _mix(keys, _joined(tables, name) / step)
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
