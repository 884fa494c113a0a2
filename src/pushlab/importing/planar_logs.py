"""Planar pose logs: the MIT push data set's JSON and HDF5 files, and CSV."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pushlab.columns import PLANAR_COLUMNS
from pushlab.data import Tracks
from pushlab.errors import PushlabError, naming
from pushlab.storage.tables import MAX_FILE_BYTES, CsvFile
from pushlab.textfile import read_text
from pushlab.units import check_angles, check_stamps

_ARRAYS = ("object_pose", "tip_pose", "ft_wrench")


class PlanarLog(NamedTuple):
    box: np.ndarray  # t, x, y, yaw
    tip: np.ndarray  # t, x, y
    wrench: np.ndarray  # t, Fx, Fy, Mz


def tracks_of(log: PlanarLog, path: Path, notes: list[str]) -> Tracks:
    """Put the box's centre and the tip in the plane z = 0, with z up."""
    box, tip, wrench = (_finite(rows, name, notes) for name, rows in log._asdict().items())
    if not len(box) or not len(tip):
        raise PushlabError(f"{path} has no finite row for the box or for the tip; check its source")
    with naming(path):
        check_angles(box[:, 3])
        for rows in (box, tip):
            check_stamps(rows[:, 0])
    early_s = np.ceil(-min(rows[:, 0].min(initial=0) for rows in (box, tip, wrench)))
    if early_s:
        notes.append(f"a bag cannot hold negative stamps, so {early_s:.0f} s was added to all")
        for rows in (box, tip, wrench):
            rows[:, 0] += early_s
    half_yaw = box[:, 3] / 2
    quat = np.column_stack([np.zeros((len(box), 2)), np.sin(half_yaw), np.cos(half_yaw)])
    return Tracks(
        object=np.column_stack([box[:, :3], np.zeros(len(box)), quat]),
        marker=np.column_stack([tip, np.zeros(len(tip))]),
        wrench=np.column_stack([wrench[:, :3], np.zeros((len(wrench), 3)), wrench[:, 3]]),
    )


def read_planar_csv(path: Path) -> PlanarLog:
    file = CsvFile(path)
    forces = ("fx", "fy") if {"fx", "fy"} <= set(file.names) else ()
    table = file.table((*PLANAR_COLUMNS, *forces), allow_missing=True)
    t, x, y, yaw, tip_x, tip_y = (table[name] for name in PLANAR_COLUMNS)
    wrench = np.column_stack([t, table["fx"], table["fy"], 0 * t]) if forces else np.empty((0, 4))
    return PlanarLog(np.column_stack([t, x, y, yaw]), np.column_stack([t, tip_x, tip_y]), wrench)


def read_mit_json(path: Path) -> PlanarLog:
    try:
        document = json.loads(read_text(path, MAX_FILE_BYTES))
    except (ValueError, RecursionError) as error:
        raise PushlabError(f"{path} is not valid JSON ({error}); correct that place") from error
    return _from_arrays(document if isinstance(document, dict) else {}, path)


def read_mit_hdf5(path: Path) -> PlanarLog:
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
    return _from_arrays(arrays, path)


def _stored_array(dataset: Any, path: Path) -> np.ndarray:
    if dataset.external or dataset.is_virtual:
        raise PushlabError(f"{path} takes its data from other files; save it as one file")
    if dataset.size * max(dataset.dtype.itemsize, 8) > MAX_FILE_BYTES:
        raise PushlabError(f"{path} holds over the limit of {MAX_FILE_BYTES >> 30} GB; split it")
    return dataset[()]


def _from_arrays(arrays: dict[str, Any], path: Path) -> PlanarLog:
    box, tip, wrench = (_rows(arrays.get(name, []), name, path) for name in _ARRAYS)
    if not len(box) or not len(tip):
        raise PushlabError(f"{path} is not an MIT push log; it needs object_pose and tip_pose rows")
    return PlanarLog(box, tip[:, :3], wrench)


def _rows(array: Any, name: str, path: Path) -> np.ndarray:
    try:
        return np.array(array, float).reshape(len(array), 4)
    except (ValueError, TypeError, OverflowError) as error:
        raise PushlabError(f"{path}: {name} must be rows of a stamp and three numbers") from error


def _finite(rows: np.ndarray, name: str, notes: list[str]) -> np.ndarray:
    finite = np.isfinite(rows).all(axis=1)
    if not finite.all():
        notes.append(f"skipped {(~finite).sum()} rows of the {name} that are empty or NaN")
    return rows[finite]
