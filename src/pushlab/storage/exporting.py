"""Recordings as plain tables."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable

import numpy as np

from pushlab.columns import MARKER_COLUMNS, OBJECT_COLUMNS, PUSH_COLUMNS, SAMPLE_COLUMNS
from pushlab.data import Table, join_tables, join_with_blanks, row_count
from pushlab.notes import Note
from pushlab.storage.dataset import check_one_source, merge_parts, read_parts, without_superseded
from pushlab.storage.output import OutputKind
from pushlab.storage.recording.reader import read_recording
from pushlab.storage.sources import Part

_COLUMNS = {
    "samples": SAMPLE_COLUMNS,
    "pushes": PUSH_COLUMNS,
    "object": OBJECT_COLUMNS,
    "marker": MARKER_COLUMNS,
}
_HINTS = {"samples": "'pushlab info' shows why, and 'pushlab edit --label' gives a label"}


def export_kind(what: str) -> OutputKind:
    """A table that a user brings has the same first columns, but not those that export adds."""
    header = ",".join(_COLUMNS[what])
    with_rows = {
        "samples": r"(.*,)?move,rotate,push,(.*,)?recording,(.*,)?simulated\b",
        "pushes": r"(.*,)?tip_x1,tip_y1,(.*,)?recording,(.*,)?simulated\b",
    }.get(what, rf"{header},trial\n")
    return OutputKind(f"export of {what}", rf"{with_rows}|{header}\n\Z".encode())


def export_table(
    paths: Iterable[str | Path], what: str, pool: bool = False
) -> tuple[Table, list[Path], list[Note]]:
    """Return the table, the files that were read, and notes for the user."""
    is_track = what in ("object", "marker")
    parts, notes = read_parts(paths)
    files = [part.path for part in parts]
    if not is_track:
        parts = without_superseded(parts, notes)
        notes += merge_parts(parts)
        parts = [part for part in parts if not part.is_empty]
    if not pool:
        check_one_source(parts, f"export --what {what} -o OUT.csv")
    seen: set[int] = set()
    table = (join_with_blanks if what == "pushes" else join_tables)(
        _track(part, what, seen) if is_track else _results(part, what, number)
        for number, part in enumerate(parts)
    )
    if not row_count(table):
        hint = _HINTS.get(what, "'pushlab info' shows what they hold")
        notes.append(Note(f"the files hold no {what}{' track' * is_track}; {hint}"))
        table = dict.fromkeys(_COLUMNS[what], np.empty(0))
    elif what == "pushes" and np.isnan(table["x0"]).all():  # the box tracker was off
        table = {name: each for name, each in table.items() if (each == each).any()}
    first = {name: table[name] for name in _COLUMNS[what] if name in table}
    return {**first, **table}, files, notes


def _results(part: Part, what: str, number: int) -> Table:
    """With the columns by which the table is known for what it is when it is read again."""
    table = part.samples if what == "samples" else part.pushes
    count = row_count(table)
    more = {"recording": number, "simulated": int(part.source == "simulated")}
    return {**table, **{name: np.full(count, value) for name, value in more.items()}}


def _track(part: Part, stream: str, seen: set[int]) -> Table:
    """`trial` tells apart stretches whose stamps may overlap. It is unique across the files."""
    tables = []
    if part.recording:
        for trial, tracks in read_recording(part.path, [stream]).trial_tracks():
            rows = tracks.streams()[stream]
            if len(rows) and trial.origin not in seen:
                numbers = np.full(len(rows), len(seen))
                tables.append({**dict(zip(_COLUMNS[stream], rows.T)), "trial": numbers})
                seen.add(trial.origin)
    return join_tables(tables)
