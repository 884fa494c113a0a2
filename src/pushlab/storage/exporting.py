"""Recordings as plain tables."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

import numpy as np

from pushlab import rigs, silhouettes
from pushlab.columns import (
    BENT,
    FRAME,
    MARKER_COLUMNS,
    OBJECT_COLUMNS,
    PUSH_COLUMNS,
    SAMPLE_COLUMNS,
    SILHOUETTE,
)
from pushlab.data import Table, join_tables, join_with_blanks, row_count, select_rows
from pushlab.notes import Note
from pushlab.shapes.cuboid import Cuboid
from pushlab.storage.dataset import check_one_source, merge_parts, without_superseded
from pushlab.storage.output import OutputKind
from pushlab.storage.recording.reader import Recording
from pushlab.storage.recording.streaming import sample_blocks, trial_blocks
from pushlab.storage.sources import Part, read_files

_COLUMNS = {
    "samples": SAMPLE_COLUMNS,
    "pushes": PUSH_COLUMNS,
    "object": OBJECT_COLUMNS,
    "marker": MARKER_COLUMNS,
}
_STORED_NUMBER = "stored push"  # merging renumbers `push`; no column's name has a space
_HINTS = {"samples": "'pushlab info' shows why, and 'pushlab edit --label' gives a label"}


class Export(NamedTuple):
    names: list[str]  # of the columns
    blocks: Iterable[Table]  # read as they are asked for
    files: list[Path]  # that were read
    notes: list[Note]


def export_kind(what: str) -> OutputKind:
    """A table that a user brings has the same first columns, but not those that export adds."""
    header = ",".join(_COLUMNS[what])
    with_rows = {
        "samples": r"(.*,)?move,rotate,push,(.*,)?recording,(.*,)?simulated\b",
        "pushes": r"(.*,)?tip_x1,tip_y1,(.*,)?recording,(.*,)?simulated\b",
    }.get(what, rf"{header},trial(,{FRAME})?\n")
    return OutputKind(f"export of {what}", rf"{with_rows}|{header}\n\Z".encode())


def export(paths: Iterable[str | Path], what: str, pool: bool = False) -> Export:
    """What to write is settled on the recordings' outlines, so no recording is ever held whole."""
    is_track = what in ("object", "marker")
    parts, notes = read_files(paths, outline=True)
    files = [part.path for part in parts]
    if not is_track:
        parts = _merged(parts, notes)
    if not pool:
        check_one_source(parts, f"export --what {what} -o OUT.csv")
    names, blocks = _TABLES[what](parts, what)
    if not names:
        hint = _HINTS.get(what, "'pushlab info' shows what they hold")
        notes.append(Note(f"the files hold no {what}{' track' * is_track}; {hint}"))
    first = [name for name in _COLUMNS[what] if name in names or not names]
    return Export(list(dict.fromkeys([*first, *names])), blocks, files, notes)


def _merged(parts: list[Part], notes: list[Note]) -> list[Part]:
    parts = without_superseded(parts, notes)
    for part in parts:
        if part.recording and part.samples:
            part.samples = {**part.samples, _STORED_NUMBER: part.samples["push"]}
    notes += merge_parts(parts)
    return [part for part in parts if not part.is_empty]


def _pushes(parts: list[Part], _: str) -> tuple[list[str], Iterable[Table]]:
    table = join_with_blanks(
        _with_silhouettes(_marked(part.pushes, part, n), part) for n, part in enumerate(parts)
    )
    if bent := _bent_pushes(parts):
        table[BENT] = np.where(np.isin(table["push"], bent), 1, table.get(BENT, 0))
    return list(table), [table] if table else []


def _with_silhouettes(pushes: Table, part: Part) -> Table:
    if not (part.recording and row_count(pushes)):
        return pushes
    shapes = rigs.objects([trial.rig.shape for trial in part.recording.trials])[pushes["trial"]]
    if all(shape is None or isinstance(shape, Cuboid) for shape in shapes):
        return pushes
    return {**pushes, SILHOUETTE: silhouettes.column_of({**pushes, rigs.SHAPE: shapes})}


def _bent_pushes(parts: list[Part]) -> list[int]:
    from pushlab.storage.push_paths import read_paths  # loads all of sampling

    return list(read_paths(parts))


def _samples(parts: list[Part], _: str) -> tuple[list[str], Iterable[Table]]:
    filled = [(n, part) for n, part in enumerate(parts) if row_count(part.samples)]
    tables = [_marked(part.samples, part, number) for number, part in filled]
    if any(_stated_frame(part.recording) for part in parts):
        frames = (part.recording.rig.frame_id if part.recording else "" for _, part in filled)
        tables = list(map(_framed, tables, frames))
    shared = join_tables(select_rows(table, np.s_[:1]) for table in tables)
    blocks = (
        _filled_in(table, part.recording) if part.recording else [table]
        for table, (_, part) in zip(tables, filled)
    )
    return [name for name in shared if name != _STORED_NUMBER], itertools.chain.from_iterable(
        blocks
    )


def _filled_in(outline: Table, recording: Recording) -> Iterator[Table]:
    """All the samples of an outline's pushes, with its numbers and the columns added to it."""
    stored = outline[_STORED_NUMBER]  # ascending
    added = [name for name in outline if name == "push" or name not in recording.samples]
    for block in sample_blocks(recording, stored):
        rows = stored.searchsorted(block["push"])
        yield {**block, **{name: outline[name][rows] for name in added}}


def _marked(table: Table, part: Part, number: int) -> Table:
    """With the columns by which the table is known for what it is when it is read again."""
    more = {"recording": number, "simulated": int(part.source == "simulated")}
    return {**table, **{name: np.full(row_count(table), value) for name, value in more.items()}}


def _stated_frame(recording: Recording | None) -> str:
    """Tables of samples and tracks are all numbers, for np.loadtxt, unless a frame was stated."""
    return recording.settings.table.frame_id if recording else ""


def _framed(table: Table, frame_id: str) -> Table:
    return {**table, FRAME: table.get(FRAME, np.full(row_count(table), frame_id, object))}


def _track(parts: list[Part], stream: str) -> tuple[list[str], Iterable[Table]]:
    recordings = [part.recording for part in parts if part.recording]
    has_rows = any(rows[stream] for each in recordings for rows in each.trial_rows())
    names = [*_COLUMNS[stream], "trial", *[FRAME] * any(map(_stated_frame, recordings))]
    return names if has_rows else [], _track_blocks(recordings, stream)


def _track_blocks(recordings: list[Recording], stream: str) -> Iterator[Table]:
    """`trial` tells apart stretches whose stamps may overlap. It is unique across the files."""
    seen: set[int] = set()
    for recording in recordings:
        for trial, blocks in zip(recording.trials, trial_blocks(recording, [stream])):
            number = len(seen)
            for rows in () if trial.origin in seen else blocks[stream]:
                seen.add(trial.origin)
                table = {**dict(zip(_COLUMNS[stream], rows.T)), "trial": np.full(len(rows), number)}
                yield _framed(table, trial.rig.frame_id)


_TABLES = {"samples": _samples, "pushes": _pushes, "object": _track, "marker": _track}
