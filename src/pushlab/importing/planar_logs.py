"""Planar pose logs: the MIT push data set's JSON and HDF5 files, and CSV."""

from __future__ import annotations

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple

import numpy as np

from pushlab.columns import PLANAR_COLUMNS
from pushlab.counts import counted
from pushlab.csvfile.reader import MAX_FILE_BYTES, CsvFile
from pushlab.errors import PushlabError, naming
from pushlab.importing.log import Log
from pushlab.importing.pose_filter import PoseFilter
from pushlab.settings import Settings
from pushlab.storage.spool import Spool
from pushlab.textfile import read_text
from pushlab.units import check_angles, check_stamps

_ARRAYS = ("object_pose", "tip_pose", "ft_wrench")


class PlanarRows(NamedTuple):
    box: np.ndarray  # t, x, y, yaw
    tip: np.ndarray  # t, x, y
    wrench: np.ndarray  # t, Fx, Fy, Mz


def read_planar_log(path: Path, frame_id: str, settings: Settings, notes: list[str]) -> Log:
    """Put the object's origin in the plane z = 0, with z up, and the tip at half its height."""
    frame_id = _one_frame(path, frame_id.lstrip("/"), settings)
    box, tip, wrench = _spooled(READERS.get(path.suffix.lower(), read_csv)(path), notes)
    if not (box.count and tip.count):
        raise PushlabError(f"{path} has no finite row for the box or for the tip; check its source")
    with naming(path):
        for rows in box.blocks():
            check_angles(rows[:, 3])
        for spool in (box, tip):
            check_stamps(next(spool.sorted_blocks())[:, 0], spool.last_s)
    if early_s := np.ceil(-min(0, box.first_s, tip.first_s, wrench.first_s)):
        notes.append(f"a bag cannot hold negative stamps, so {early_s:.0f} s was added to all")
    origin_m = (*settings.bridge.origin_to_center_m[:2], 0)
    keep_box, keep_tip = PoseFilter("", settings.bridge.latency_s, origin_m), PoseFilter()
    shape = settings.rig.shape
    lift = (0, 0, 0, shape.footprint.middle_m if shape else 0)
    streams = {
        "object": Spool(8, (keep_box.accept_rows(_poses(r, early_s)).rows for r in box.blocks())),
        "marker": Spool(
            4, (keep_tip.accept_rows(_poses(r, early_s)).rows[:, :4] + lift for r in tip.blocks())
        ),
        "wrench": Spool(7, (_wrenches(rows, early_s) for rows in wrench.blocks())),
    }
    for name, keep in (("box", keep_box), ("tip", keep_tip)):
        notes += [
            f"skipped {counted(n, 'row')} of the {name}: {why}" for why, n in keep.skipped.items()
        ]
    return Log(streams, frame_id)


def _one_frame(path: Path, own: str, settings: Settings) -> str:
    stated = settings.table.frame_id
    if settings.table.up not in (None, "z"):
        raise PushlabError(f"{path} is a planar log, whose x and y are level; leave out --up")
    if own and stated and own != stated:
        raise PushlabError(f"{path} holds no transform from {own!r} to {stated!r}; name one frame")
    return own or stated


def _spooled(pieces: Iterable[PlanarRows], notes: list[str]) -> list[Spool]:
    spools = [Spool(4), Spool(3), Spool(4)]
    skipped: Counter[str] = Counter()
    for piece in pieces:
        for spool, (name, rows) in zip(spools, piece._asdict().items()):
            finite = np.isfinite(rows).all(axis=1)
            skipped[name] += int((~finite).sum())
            spool.append(rows[finite])
    notes += [
        f"skipped {counted(n, 'row')} of the {name}: empty or NaN" for name, n in (+skipped).items()
    ]
    return spools


def _poses(planar: np.ndarray, later_s: float) -> np.ndarray:
    """From rows of t, x, y and, if they have it, yaw."""
    half_yaw = planar[:, 3:].sum(1) / 2
    level = np.zeros((len(planar), 3))  # z, qx, qy
    return np.column_stack(
        [planar[:, 0] + later_s, planar[:, 1:3], level, np.sin(half_yaw), np.cos(half_yaw)]
    )


def _wrenches(planar: np.ndarray, later_s: float) -> np.ndarray:
    unmeasured = np.zeros((len(planar), 3))  # Fz, Mx, My
    return np.column_stack([planar[:, 0] + later_s, planar[:, 1:3], unmeasured, planar[:, 3]])


def read_csv(path: Path) -> Iterator[PlanarRows]:
    file = CsvFile(path, max_bytes=math.inf)
    forces = ("fx", "fy") if {"fx", "fy"} <= set(file.names) else ()
    for table in file.blocks((*PLANAR_COLUMNS, *forces), allow_missing=True):
        t, x, y, yaw, tip_x, tip_y = (table[name] for name in PLANAR_COLUMNS)
        wrench = (
            np.column_stack([t, table["fx"], table["fy"], 0 * t]) if forces else np.empty((0, 4))
        )
        yield PlanarRows(
            np.column_stack([t, x, y, yaw]), np.column_stack([t, tip_x, tip_y]), wrench
        )


def read_mit_json(path: Path) -> Iterator[PlanarRows]:
    try:
        document = json.loads(read_text(path, MAX_FILE_BYTES))
    except (ValueError, RecursionError) as error:
        raise PushlabError(f"{path} is not valid JSON ({error}); correct that place") from error
    yield _from_arrays(document if isinstance(document, dict) else {}, path)


def read_mit_hdf5(path: Path) -> Iterator[PlanarRows]:
    try:
        import h5py
    except ImportError as error:
        raise PushlabError(f"reading {path} needs h5py; run 'pip install h5py'") from error
    try:
        with h5py.File(path, "r") as file:
            links = {name: file.get(name, getlink=True) for name in _ARRAYS}
            own = [name for name, link in links.items() if isinstance(link, h5py.HardLink)]
            arrays = {name: _stored_array(file[name], path) for name in own}
    except (OSError, KeyError, ValueError, RuntimeError, TypeError, AttributeError) as error:
        raise PushlabError(f"{path} is not a readable HDF5 push log; copy it again") from error
    yield _from_arrays(arrays, path)


def _stored_array(dataset: Any, path: Path) -> np.ndarray:
    if dataset.external or dataset.is_virtual:
        raise PushlabError(f"{path} takes its data from other files; save it as one file")
    if dataset.size * max(dataset.dtype.itemsize, 8) > MAX_FILE_BYTES:
        raise PushlabError(f"{path} holds over the limit of {MAX_FILE_BYTES >> 30} GB; split it")
    return dataset[()]


def _from_arrays(arrays: dict[str, Any], path: Path) -> PlanarRows:
    box, tip, wrench = (_rows(arrays.get(name, []), name, path) for name in _ARRAYS)
    if not len(box) or not len(tip):
        raise PushlabError(f"{path} is not an MIT push log; it needs object_pose and tip_pose rows")
    return PlanarRows(box, tip[:, :3], wrench)


def _rows(array: Any, name: str, path: Path) -> np.ndarray:
    try:
        return np.array(array, float).reshape(len(array), 4)
    except (ValueError, TypeError, OverflowError) as error:
        raise PushlabError(f"{path}: {name} must be rows of a stamp and three numbers") from error


READERS = {
    ".json": read_mit_json,
    **dict.fromkeys((".h5", ".hdf5"), read_mit_hdf5),
    **dict.fromkeys((".csv", ".tsv"), read_csv),
}
