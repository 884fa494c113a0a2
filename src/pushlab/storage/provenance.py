"""What the files themselves prove: that two pushes are one, or are pieces of one stroke.

A trial's `origin` names its raw measurements, and copies, edits and exports keep it. Pushes of
one origin that overlap in time, in different files, are therefore the same push. Nothing is
dropped for its values: those that merely look alike are left to learning/groups.py.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import Iterator, NamedTuple

import numpy as np

from pushlab.columns import LEAST_ORIGIN, STROKE
from pushlab.counts import counted
from pushlab.data import Table, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.labels import FLAGS, label_of
from pushlab.notes import Note
from pushlab.storage.sources import Part

TABLES = ("samples", "pushes")

_UNBROKEN_S = 1.0  # too short to withdraw the marker and bring it back
_PAUSE_S, _STAYED_M = 3.0, 0.003  # a longer halt, if the marker goes on from where it stopped


class _Timed(NamedTuple):
    """One file's pushes of known origin, in the order of their ids."""

    ids: np.ndarray
    first_rows: np.ndarray  # in the file's pushes or, if it has none, in its samples
    origins: np.ndarray
    spans_s: np.ndarray  # (pushes, 2)


def count_once(parts: list[Part]) -> list[Note]:
    """Leave each push in one file, with every edit's drops and labels in force. Return notes."""
    notes = _empty_copied_tables(parts)
    # Where labels do not decide, the newer recording is kept, and a recording before a table.
    ranked = sorted(parts, key=lambda part: -part.recording.created_s if part.recording else 1)
    timed = [_timed(part) for part in ranked]
    dropped: list[set[int]] = [set() for _ in ranked]
    repeated: list[dict[str, set[int]]] = [defaultdict(set) for _ in ranked]
    shared = {
        (own, other): list(_matches(timed[own], timed[other].origins, timed[other].spans_s))
        for own, other in _sharing_an_origin(timed)
    }
    # Files that share no push are the parts of a recording that was split by dropping.
    other_parts = defaultdict(list)
    for own, other in (pair for pair, matches in shared.items() if not matches):
        other_parts[own].append(other)
    for (own, other), matches in shared.items():
        if matches:
            # What one part lacks and another holds was moved, and not thrown away.
            held = (shared.get((own, part), ()) for part in other_parts[other])
            moved = {timed[own].ids[index] for index, _ in itertools.chain(*held)}
            dropped[own].update(_dropped_by(ranked[other], ranked[own], timed[own]) - moved)
        for index, other_index in matches:
            copy, other_copy = (
                _Copy(ranked[file], timed[file], row, file)
                for file, row in ((own, index), (other, other_index))
            )
            for name in copy.tables_lost_to(other_copy):
                repeated[own][name].add(timed[own].ids[index])
    for part, drops, repeats in zip(ranked, dropped, repeated):
        if count := _remove(part, dict.fromkeys(TABLES, drops)):
            are = counted(count, "push is", "pushes are")
            notes.append(Note(f"{part.path}: {are} left out, as dropped by an edit"))
        if count := _remove(part, repeats):
            words = "push is a duplicate, and counts", "pushes are duplicates, and count"
            notes.append(Note(f"{part.path}: {counted(count, *words)} once"))
    return notes


def mark_strokes(part: Part) -> None:
    """Add the column `stroke_id`: the first push of the unbroken stroke that each is a piece of.

    Sampling cuts a stroke at a halt, at a hole in the tracks, and after a minute.
    """
    ids, rows, origins, spans_s = _timed(part)
    gaps_s = spans_s[1:, 0] - spans_s[:-1, 1]
    for origin, start_s, end_s in _drops(part):  # a dropped piece still joins its neighbours
        within_s = np.minimum(spans_s[1:, 0], end_s) - np.maximum(spans_s[:-1, 1], start_s)
        gaps_s -= np.where((origins[1:] == origin) & (within_s > 0), within_s + _UNBROKEN_S, 0)
    follows = (origins[1:] == origins[:-1]) & (spans_s[1:, 0] > spans_s[:-1].mean(axis=1))
    longest_s = np.full(len(gaps_s), _UNBROKEN_S)
    if row_count(part.pushes):
        tips = {name: part.pushes[name][rows] for name in STROKE}
        away_m = np.hypot(*(tips[f"tip_{a}0"][1:] - tips[f"tip_{a}1"][:-1] for a in "xy"))
        longest_s[away_m < _STAYED_M] = _PAUSE_S
    begins = np.append(True, ~(follows & (gaps_s <= longest_s)))[: len(ids)]
    first_piece = dict(zip(ids.tolist(), ids[begins][begins.cumsum() - 1].tolist()))
    for table in filter(row_count, (part.samples, part.pushes)):
        pushes, push_of_row = np.unique(table["push"], return_inverse=True)
        strokes = [first_piece.get(push, push) for push in pushes.tolist()]
        table["stroke_id"] = np.array(strokes)[push_of_row]


def origins_of(part: Part, table: Table, rows: np.ndarray) -> set[int]:
    """Those that some of a file's rows come from, with any that its edits dropped."""
    if part.recording:
        return {trial.origin for trial in part.recording.trials}
    origins = np.unique(table["origin"][rows]).tolist() if "origin" in table else []
    return {origin for origin in origins if origin >= LEAST_ORIGIN}


class _Copy:
    """One file's copy of a push."""

    def __init__(self, part: Part, timed: _Timed, index: int, rank: int) -> None:
        self.part = part
        self.labels = _label_history(part, timed.first_rows[index])
        self._precedence = len(self.labels), -rank

    def tables_lost_to(self, other: _Copy) -> list[str]:
        """The tables in which the other copy takes this one's place."""
        if self._precedence > other._precedence:
            return []
        shared = [n for n in TABLES if all(row_count(getattr(c.part, n)) for c in (self, other))]
        if shared and not self._is_outdated_by(other):
            raise PushlabError(
                f"one push is {self.labels[-1]} in {self.part.path} and {other.labels[-1]} in "
                f"{other.part.path}; leave one of the files out"
            )
        return shared

    def _is_outdated_by(self, other: _Copy) -> bool:
        own, others = self.labels, other.labels
        if self.part.recording is None:  # a table holds the label that it was exported with
            return set(own) <= set(others)
        return own[-1:] == others[-1:] or own == others[: len(own)]


def _label_history(part: Part, row: int) -> list[str]:
    """Each label that a push has had, the present one last."""
    if part.recording:
        pushes = part.pushes
        trial = part.recording.trials[pushes["trial"][row]]
        middle_s = (pushes["t0"][row] + pushes["t1"][row]) / 2
        earlier = [
            label for start_s, end_s, label in trial.relabelled if start_s <= middle_s <= end_s
        ]
        if not earlier and part.recording.label != pushes["label"][row]:
            earlier = [part.recording.label or ""]  # the first release's edits kept no history
        labels = [*earlier, pushes["label"][row]]
    elif row_count(part.pushes):
        labels = [part.pushes["label"][row]] if "label" in part.pushes else []
    else:
        labels = [label_of(flag for flag in FLAGS if part.samples[flag][row])]
    return [label for label in labels if label]


def _empty_copied_tables(parts: list[Part]) -> list[Note]:
    first: dict[bytes, Part] = {}
    notes = []
    for part in parts:
        if part.digest and first.setdefault(part.digest, part) is not part:
            part.samples, part.pushes = {}, {}
            notes.append(
                Note(f"{part.path} is a copy of {first[part.digest].path}, so they count once")
            )
    return notes


def _timed(part: Part) -> _Timed:
    table, begin, end = (part.pushes, "t0", "t1") if part.pushes else (part.samples, "t", "t")
    if not {"origin", begin, end} <= set(table):
        return _Timed(*np.empty((3, 0), int), np.empty((0, 2)))  # type: ignore[call-arg]
    ids, rows, push_of_row = np.unique(table["push"], return_index=True, return_inverse=True)
    spans_s = np.column_stack([table[begin][rows], table[end][rows]])
    np.fmin.at(spans_s[:, 0], push_of_row, table[begin])
    np.fmax.at(spans_s[:, 1], push_of_row, table[end])
    known = (table["origin"][rows] >= LEAST_ORIGIN) & np.isfinite(spans_s).all(axis=1)
    return _Timed(ids[known], rows[known], table["origin"][rows[known]], spans_s[known])


def _sharing_an_origin(timed: list[_Timed]) -> list[tuple[int, int]]:
    """The pairs of files, both ways round."""
    holders = defaultdict(list)
    for file, pushes in enumerate(timed):
        for origin in set(pushes.origins.tolist()):
            holders[origin].append(file)
    return sorted({pair for each in holders.values() for pair in itertools.permutations(each, 2)})


def _matches(own: _Timed, origins: np.ndarray, spans_s: np.ndarray) -> Iterator[tuple[int, int]]:
    """For each push that overlaps any span of its origin: its index, and that of the best one."""
    for origin in np.intersect1d(own.origins, origins):
        candidates = np.flatnonzero(origins == origin)
        starts_s, ends_s = spans_s[candidates].T
        for index in np.flatnonzero(own.origins == origin):
            start_s, end_s = own.spans_s[index]
            shared_s = np.minimum(ends_s, end_s) - np.maximum(starts_s, start_s)
            if shared_s.max() >= 0:
                yield index, candidates[shared_s.argmax()]


def _dropped_by(editor: Part, part: Part, timed: _Timed) -> set[int]:
    """The pushes of one file that another has dropped."""
    drops = np.array(sorted(_drops(editor) - _drops(part))).reshape(-1, 3)
    return {timed.ids[index] for index, _ in _matches(timed, drops[:, 0], drops[:, 1:])}


def _drops(part: Part) -> set[tuple[int, float, float]]:
    trials = part.recording.trials if part.recording else ()
    return {(trial.origin, *span_s) for trial in trials for span_s in trial.dropped_s}


def _remove(part: Part, ids_by_table: dict[str, set[int]]) -> int:
    """Return how many of the pushes the part had."""
    removed: set[int] = set()
    for name, ids in ids_by_table.items():
        table: Table = getattr(part, name)
        if ids and row_count(table):
            gone = np.isin(table["push"], list(ids))
            removed.update(table["push"][gone].tolist())
            setattr(part, name, select_rows(table, ~gone))
    return len(removed)
