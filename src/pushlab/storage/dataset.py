"""Pooling recordings and CSV tables into one data set, in which every push counts once."""

from __future__ import annotations

import functools
import shlex
from pathlib import Path
from typing import Iterable, Iterator, Sequence

import numpy as np

from pushlab import silhouettes
from pushlab.columns import SIDES
from pushlab.counts import counted
from pushlab.data import Dataset, PushPath, Rig, Table, join_tables, join_with_blanks, row_count
from pushlab.errors import PushlabError
from pushlab.motion.recipes import DEFAULT, Recipe
from pushlab.notes import Note
from pushlab.rigs import has_sides, stated_sides_m, with_blanks_filled, with_given_sizes
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.scan_frames import in_place_of, laid_on
from pushlab.shapes.shape import Shape, upright_axes
from pushlab.storage.provenance import count_once, mark_strokes, origins_of
from pushlab.storage.recording.reader import NothingToLoad, default_folder
from pushlab.storage.sources import Part, Source, files_in, read_files, read_part


def load_dataset(
    paths: Iterable[Source],
    recipe: Recipe = DEFAULT,
    pool: bool = False,
    rig: Rig | None = None,
    command: str = "evaluate",
) -> Dataset:
    """Load files, folders and tables, or with no paths the recorder's folder.

    `pool` allows simulated with real pushes, and different boxes and frames. Sizes in `rig`
    replace those in the files. `command` is the one that error messages tell the user to run.
    """
    parts, notes = _load_parts(paths, recipe)
    given = rig or Rig(None, None)
    if not pool:
        check_one_source(parts, command)
        _check_one_shape(parts, command)
    for part in parts:
        mark_strokes(part)
    rigs = [given, *(each for part in parts for each in part.rigs)]
    shape = next((each.shape for each in rigs if each.shape), None)
    laid = _laid_on_tables(parts, shape, given.shape is not None, pool) if shape else {}
    return Dataset(
        samples=with_given_sizes(_joined_samples(parts, given), given),
        pushes=with_given_sizes(join_with_blanks(_numbered(parts, "pushes")), given),
        rig=Rig(
            shape,
            next((each.marker_radius_m for each in rigs if each.marker_radius_m is not None), None),
            next((each.frame_id for each in rigs if each.frame_id), ""),
        ),
        sources=tuple(dict.fromkeys(part.source for part in parts)),
        files=tuple(str(part.path) for part in parts),
        notes=tuple(notes),
        pooled=pool,
        push_offsets=tuple(part.push_offset for part in parts),
        shapes={**_shapes_by_push(parts, given.shape), **laid},
        read_paths=functools.partial(_read_paths, parts),
        read_tracks=functools.partial(_read_tracks, parts),
    )


def _shapes_by_push(parts: list[Part], given: Shape | None) -> dict[int, Shape]:
    """A given shape serves every push as it is, but for those whose poses are a scan's."""
    shapes = (
        (push, part.recording.trials[trial].rig.shape)
        for part in parts
        if part.recording and part.pushes
        for push, trial in zip(part.pushes["push"].tolist(), part.pushes["trial"].tolist())
    )
    if given:
        moved = functools.lru_cache(lambda scan: in_place_of(scan, given))
        shapes = ((push, moved(shape)) for push, shape in list(shapes) if shape and shape.is_scan)
    return {push: shape for push, shape in shapes if shape and not isinstance(shape, Cuboid)}


def _laid_on_tables(
    parts: list[Part], shape: Shape, is_given: bool, pool: bool
) -> dict[int, Shape]:
    """By push, a given or recorded shape in the frame of each silhouette that the tables hold."""
    shapes = {}
    for part in parts:
        for rows, _, silhouette, up in silhouettes.stated(part.pushes):
            if is_given and not (shape.is_scan or silhouette.is_scan):
                continue  # as for a recording, it is given in the frame of the poses
            laid = laid_on(silhouette, up, shape)
            if laid is None and not pool:
                raise PushlabError(
                    f"a {shape} does not fit the silhouette that {part.path} holds; take one "
                    "object at a time, or add --pool"
                )
            laid = laid or silhouette.mesh.moved(upright_axes(up))
            shapes.update(dict.fromkeys(part.pushes["push"][rows].tolist(), laid))
    return shapes


def _read_paths(parts: list[Part]) -> dict[int, PushPath]:
    if not any(part.recording for part in parts):
        return {}
    from pushlab.storage.push_paths import read_paths  # loads all of sampling

    return read_paths(parts)


def _read_tracks(parts: list[Part], pushes: Sequence[int] | np.ndarray) -> Table:
    from pushlab.storage.push_tracks import read_tracks  # loads all of sampling

    return read_tracks(parts, pushes)


def _load_parts(paths: Iterable[Source], recipe: Recipe) -> tuple[list[Part], list[Note]]:
    parts, notes = read_parts(paths, recipe)
    parts = without_superseded(parts, notes)
    empty = [f"{part.path} holds no pushes" for part in parts if part.is_empty]
    if len(empty) == len(parts):
        others = f", like {counted(len(empty) - 1, 'more file')}" * (len(empty) > 1)
        raise PushlabError(f"{empty[0]}{others}; 'pushlab info' shows what was recorded")
    notes += [Note(f"skipped: {reason}") for reason in empty]
    notes += merge_parts(parts)
    boxless = [part.path for part in parts if row_count(part.samples) and "vx" not in part.samples]
    if boxless and any("vx" in part.samples for part in parts):
        notes.append(
            Note(f"{boxless[0]} has no box track, so no file's contact or velocity is used")
        )
    if recipe != DEFAULT and any(part.recording is None and part.samples for part in parts):
        notes.append(Note("CSV tables have no tracks, so their samples are used as they are"))
    return [part for part in parts if not part.is_empty], notes


def merge_parts(parts: list[Part]) -> list[Note]:
    """Give pushes ids that are unique across the parts, remove repeats, and return notes."""
    _number_pushes(parts)
    notes = [note for part in parts for note in part.notes]
    return notes + count_once(parts)


def read_parts(paths: Iterable[Source], recipe: Recipe = DEFAULT) -> tuple[list[Part], list[Note]]:
    """As read_files; with no paths, the recorder's own folder."""
    paths, notes = list(paths), []
    if not paths:
        paths = [_recorder_folder()]
        simulated = "; they are simulated" * (paths[0] == default_folder(simulated=True))
        notes.append(Note(f"reading the recordings in {paths[0]}{simulated}"))
    parts, skipped = read_files(paths, recipe)
    return parts, notes + skipped


def _recorder_folder() -> Path:
    """The folder of real recordings or, if that has no pushes, of simulated ones."""
    real, simulated = default_folder(simulated=False), default_folder(simulated=True)
    if not files_in(real) and not files_in(simulated):
        raise PushlabError(
            f"there are no recordings in {real}; name a file or folder, or collect some with "
            "'roslaunch trainer collect_move.launch'"
        )
    return real if not files_in(simulated) or any(map(_has_pushes, files_in(real))) else simulated


def check_one_source(parts: list[Part], command: str) -> None:
    simulated = [part for part in parts if part.source == "simulated"]
    real = [part for part in parts if part.source != "simulated"]
    if simulated and real:
        raise PushlabError(
            "simulated and real pushes are not pooled unless you add --pool; run "
            f"{_command(command, real)} or {_command(command, simulated)}"
        )


def _has_pushes(path: Path) -> bool:
    try:
        return not read_part(path).is_empty
    except NothingToLoad:
        return False


def without_superseded(parts: list[Part], notes: list[Note]) -> list[Part]:
    """An edit stands for its original, or the pushes that it dropped would come back."""
    edits = {each: part for part in parts if part.recording for each in part.recording.parents}
    kept = []
    for part in parts:
        edit = edits.get(part.recording.id) if part.recording else None
        if edit is None or edit is part:
            kept.append(part)
        else:
            notes.append(
                Note(f"{part.path} is left out, since {edit.path} is an edited copy of it")
            )
    return kept or parts


def _number_pushes(parts: list[Part]) -> None:
    """The first file keeps its numbers, so that an export agrees with 'pushlab info'."""
    first = 0
    for part in parts:
        part.push_offset = first
        tables = [table for table in (part.samples, part.pushes) if row_count(table)]
        for table in tables:
            table["push"] = table["push"] + first
        first = max([first, *(int(table["push"].max()) + 1 for table in tables)])


def _check_one_shape(parts: list[Part], command: str) -> None:
    groups: dict[Shape, list[Part]] = {}
    for part in parts:
        for shape in dict.fromkeys(rig.shape for rig in part.rigs if rig.shape):
            same = (each for each in groups if each.matches(shape))
            group = groups.setdefault(next(same, shape), [])
            if not group or group[-1] is not part:
                group.append(part)
    if len(groups) < 2:
        return
    things = "boxes" if all(isinstance(each, Cuboid) for each in groups) else "shapes"
    grouped = [part.path for group in groups.values() for part in group]
    if len(set(grouped)) < len(grouped):
        raise PushlabError(
            f"{max(grouped, key=grouped.count)} holds pushes on different {things}; "
            "drop some with 'pushlab edit', or add --pool"
        )
    commands = [f"for {shape} run {_command(command, group)}" for shape, group in groups.items()]
    raise PushlabError(f"the recordings are of different {things}; {'; '.join(commands)}")


def _command(command: str, parts: list[Part]) -> str:
    if any(part.in_memory for part in parts):
        return f"it on {' and '.join(str(part.path) for part in parts)}"
    return f"`pushlab {command} {shlex.join(str(part.path) for part in parts)}`"


def _joined_samples(parts: list[Part], given: Rig) -> Table:
    """Only columns that all files have are kept, but one file's box is not lost to another."""
    tables = list(_numbered(parts, "samples"))
    if any(map(has_sides, tables)):
        tables = [{**each, **dict(zip(SIDES, stated_sides_m(each).T))} for each in tables]
    samples = join_tables(tables)
    is_box = isinstance(given.shape, Cuboid) and "vx" in samples
    return with_blanks_filled(samples, Rig(given.shape, None)) if is_box else samples


def _numbered(parts: list[Part], name: str) -> Iterator[Table]:
    """Add `recording`, the file's number, and `sitting`.

    An export of several recordings holds several sittings, and the parts of a split one share one.
    """
    sitting_of_origin: dict[int, int] = {}
    count = 0
    for number, part in enumerate(parts):
        table: Table = getattr(part, name)
        exported_from = table.get("recording", np.zeros(row_count(table)))
        sittings = np.zeros(len(exported_from), int)
        _, file_of_row = np.unique(exported_from, return_inverse=True)
        for rows in (file_of_row == each for each in np.unique(file_of_row)):
            origins = origins_of(part, table, rows)
            known = (sitting_of_origin[each] for each in origins if each in sitting_of_origin)
            sittings[rows] = sitting = min(known, default=count)
            count += sitting == count
            sitting_of_origin.update(dict.fromkeys(origins, sitting))
        yield {**table, "recording": np.full(len(sittings), number), "sitting": sittings}
