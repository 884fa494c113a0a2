"""One file's share of a data set, from a recording, a CSV table or a table in memory."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable, Sequence, Union

import numpy as np

from pushlab import rigs, units
from pushlab.columns import (
    FRAME,
    MOTION_COLUMNS,
    PLAN_COLUMNS,
    PUSH_COLUMNS,
    RADIUS,
    SAMPLE_COLUMNS,
    SIDES,
    STROKE,
    TEXT_COLUMNS,
    WHOLE_COLUMNS,
)
from pushlab.counts import counted
from pushlab.csvfile.given import GivenTable
from pushlab.csvfile.reader import CsvFile, is_numeric
from pushlab.data import Rig, Table, join_tables, row_count
from pushlab.errors import PushlabError, naming
from pushlab.labels import FLAGS
from pushlab.motion.recipes import DEFAULT, Recipe
from pushlab.notes import Note
from pushlab.storage.bag.opening import is_ros2_bag
from pushlab.storage.bag.records import is_bag
from pushlab.storage.models import MODEL
from pushlab.storage.recording.reader import (
    NothingToLoad,
    Recording,
    check_not_ros2,
    pushes_table,
    read_outline,
    read_recording,
)

SUFFIXES = (".bag", ".csv", ".tsv")

Source = Union[str, Path, GivenTable]


@dataclass
class Part:
    path: Path
    source: str  # one of Dataset.sources
    samples: Table
    pushes: Table
    rigs: list[Rig] = field(default_factory=list)  # of the trials with pushes
    recording: Recording | None = None
    notes: list[Note] = field(default_factory=list)
    digest: bytes = b""  # of a table's bytes
    in_memory: bool = False  # and then its path is only a name
    push_offset: int = 0  # added to its own numbers, so that no other file has them

    @property
    def is_empty(self) -> bool:
        return not row_count(self.samples) and not row_count(self.pushes)


def list_files(
    paths: Iterable[str | Path], suffixes: Sequence[str] = SUFFIXES
) -> list[tuple[Path, bool]]:
    """Return each file, and whether it was only found in a folder. Subfolders are not searched.

    A ROS 2 bag is one file, though it be a folder, and is found wherever a .bag would be.
    """
    files = []
    for path in (Path(each).expanduser() for each in paths):
        if not path.exists():
            raise PushlabError(f"{path} does not exist; check the path")
        is_folder = path.is_dir() and not is_ros2_bag(path)
        found = files_in(path, suffixes) if is_folder else [path]
        if not found:
            raise PushlabError(
                f"{path} holds no {' or '.join(suffixes)} file; name the files or their own folder"
            )
        files += [(file, is_folder) for file in found]
    return files


def files_in(folder: Path, suffixes: Sequence[str] = SUFFIXES) -> list[Path]:
    visible = (path for path in folder.glob("*") if not path.name.startswith((".", "~$")))
    return sorted(path for path in visible if _is_of_kind(path, suffixes))


def _is_of_kind(path: Path, suffixes: Sequence[str]) -> bool:
    with suppress(PermissionError):  # a subfolder such as lost+found
        if ".bag" in suffixes and is_ros2_bag(path):
            return True
    return path.suffix.lower() in suffixes and path.is_file()


def read_files(
    paths: Iterable[Source], recipe: Recipe = DEFAULT, outline: bool = False
) -> tuple[list[Part], list[Note]]:
    """Return each file as it is, and notes. A folder's empty and unrelated files are skipped."""
    parts, skipped = [], []
    for path, in_folder in _listed(paths):
        try:
            parts.append(
                _from_table(path)
                if isinstance(path, GivenTable)
                else read_part(path, recipe, outline)
            )
        except NothingToLoad as reason:
            if not in_folder:
                raise
            skipped.append(reason)
    if not parts:
        raise skipped[0]
    return parts, [Note(f"skipped: {reason}") for reason in skipped]


def _listed(sources: Iterable[Source]) -> list[tuple[Path | GivenTable, bool]]:
    listed: list[tuple[Path | GivenTable, bool]] = []
    for each in sources:
        listed += [(each, False)] if isinstance(each, GivenTable) else list_files([each])
    return listed


def read_part(path: Path, recipe: Recipe = DEFAULT, outline: bool = False) -> Part:
    """With `outline`, a recording gives only the first sample of each push."""
    check_not_ros2(path)
    if not path.is_file():
        raise PushlabError(f"{path} is not an ordinary file; save the data to one first")
    if not path.stat().st_size:
        raise NothingToLoad(f"{path} is empty; give a recording or a CSV table")
    if path.suffix.lower() == ".bag" or is_bag(path):
        return _from_recording(path, recipe, outline)
    if MODEL.is_of(path):
        raise NothingToLoad(f"{path} is a model; give a recording or a CSV table")
    return _from_table(CsvFile(path))


def _from_recording(path: Path, recipe: Recipe, outline: bool) -> Part:
    recording = read_outline(path) if outline else read_recording(path, streams=())
    samples, pushes = recording.samples, recording.pushes
    if recipe != DEFAULT:
        samples, pushes = _derived(recording, recipe)
    part = Part(path, recording.source, samples, pushes, recording=recording)
    if recording.recovered:
        were = counted(row_count(pushes), "whole push was", "whole pushes were")
        part.notes.append(Note(f"{path} was cut short; {were} read"))
    if row_count(pushes):
        part.rigs = [recording.trials[number].rig for number in sorted(set(pushes["trial"]))]
        by_trial = {
            "origin": np.array([trial.origin for trial in recording.trials]),
            RADIUS: np.array([trial.rig.marker_radius_m for trial in recording.trials], float),
            FRAME: np.array([trial.rig.frame_id for trial in recording.trials], object),
        }
        part.pushes = {**pushes, **{name: each[pushes["trial"]] for name, each in by_trial.items()}}
        if row_count(samples):
            part.samples = {
                **samples,
                **_by_sample(part, ["origin", *SIDES * ("vx" in samples)]),
            }
    return part


def _by_sample(part: Part, names: Iterable[str]) -> Table:
    """Some columns of a recording's pushes, repeated for each of their samples."""
    ids, order = part.pushes["push"], np.argsort(part.pushes["push"])
    rows = order[np.searchsorted(ids, part.samples["push"], sorter=order)]
    return {name: part.pushes[name][rows] for name in names}


def _derived(recording: Recording, recipe: Recipe) -> tuple[Table, Table]:
    from pushlab.storage.recording.revision import derived_pushes

    pushes = list(derived_pushes(recording, recipe))
    return join_tables(push.samples for push in pushes), pushes_table(
        [push.row._asdict() for push in pushes]
    )


def _from_table(file: CsvFile) -> Part:
    path, required = file.path, _kind(file)
    of_samples = required != PUSH_COLUMNS
    flags = [name for name in FLAGS if name in file.names and of_samples]
    if not of_samples and {"t0", "origin", *PUSH_COLUMNS} <= set(file.names):
        required = STROKE  # an export is blank where a turn was not seen, or the box not tracked
    table = file.table([*required, *flags])
    words = [name for name in table if not is_numeric(table[name]) and name not in TEXT_COLUMNS]
    table = {name: column for name, column in table.items() if name not in words}
    marks = set(table.pop("simulated", np.zeros(1)).tolist())
    source = "simulated" if marks == {1} else "table"
    table["push"] = _push_ids(table.get("push", np.arange(row_count(table))))
    for name in WHOLE_COLUMNS:
        if name in table and (np.abs(table[name]) < 2**53).all():
            table[name] = table[name].astype(np.int64)
    with naming(path):
        tables = (_checked_samples(table), {}) if of_samples else ({}, _checked_pushes(table))
        part = Part(path, source, *tables, rigs.stated_rigs(table), digest=_digest(file))
    part.in_memory = isinstance(file, GivenTable)
    if words:
        part.notes.append(Note(f"{path}: ignoring {', '.join(words)}, which are not all numbers"))
    if marks == {0, 1}:
        part.notes.append(Note(f"{path} was exported with simulated and real pushes pooled"))
    return part


def _digest(file: CsvFile) -> bytes:
    if isinstance(file, GivenTable):
        return file.digest()
    return hashlib.sha256(file.path.read_bytes()).digest()


def _kind(file: CsvFile) -> Sequence[str]:
    """A table that has most of a kind's columns is meant as one, so what it lacks is an error."""
    names, path = file.names, file.path
    if "depth_0" in names and "vx" not in names:  # exported with the box tracker off
        return [name for name in SAMPLE_COLUMNS if name not in MOTION_COLUMNS]
    if set(PUSH_COLUMNS).intersection(names) == set(PLAN_COLUMNS):
        raise NothingToLoad(
            f"{path} has no column x1, y1, yaw1, so it is a plan, to `predict` from"
        )
    for columns in (SAMPLE_COLUMNS, PUSH_COLUMNS):
        if len(set(columns).intersection(names)) > len(columns) / 2:
            return columns
    if {"tip_x", "tip_y"} <= set(names):
        raise NothingToLoad(f"{path} is a pose log; make a recording of it with 'pushlab import'")
    kinds = f"samples ({','.join(SAMPLE_COLUMNS)}) or of pushes ({','.join(PUSH_COLUMNS)})"
    if isinstance(file, GivenTable):
        raise NothingToLoad(f"{path} is not one of {kinds}; name its columns so")
    raise NothingToLoad(f"{path} is not a bag, nor a table of {kinds}; check its header row")


def _push_ids(column: np.ndarray) -> np.ndarray:
    if ((column >= 0) & (column < 2**31)).all() and not (column % 1).any():
        return column.astype(np.int64)
    return np.unique(column, return_inverse=True)[1].astype(np.int64)


def _checked_samples(table: Table) -> Table:
    units.check_samples(table)
    for flag in FLAGS:
        column = table.get(flag, np.zeros(row_count(table)))
        wrong = column[(column != 0) & (column != 1)]
        if len(wrong):
            raise PushlabError(f"{flag} is {wrong[0]:g} in one row; it must be 0 or 1")
        table[flag] = column.astype(np.int64)
    return table


def _checked_pushes(table: Table) -> Table:
    units.check_pushes(table)
    if len(np.unique(table["push"])) < row_count(table):
        table["push"] = np.arange(row_count(table))
    return table
