"""Planar pose logs: the MIT push data set's JSON and HDF5 files, and CSV."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np

from pushlab.data import Tracks
from pushlab.errors import PushlabError
from pushlab.storage.columns import PLANAR_COLUMNS
from pushlab.storage.tables import MAX_FILE_BYTES, CsvFile
from pushlab.storage.units import check_angles
from pushlab.textfile import read_text

_ARRAYS = ("object_pose", "tip_pose", "ft_wrench")


def read_planar_csv(path: Path) -> Tracks:
    file = CsvFile(path)
    forces = ("fx", "fy") if {"fx", "fy"} <= set(file.names) else ()
    table = file.table((*PLANAR_COLUMNS, *forces))
    t, x, y, yaw, tip_x, tip_y = (table[name] for name in PLANAR_COLUMNS)
    wrench = np.column_stack([t, table["fx"], table["fy"], 0 * t]) if forces else np.empty((0, 4))
    return _lifted(
        np.column_stack([t, x, y, yaw]), np.column_stack([t, tip_x, tip_y]), wrench, path
    )


def read_mit_json(path: Path) -> Tracks:
    try:
        document = json.loads(read_text(path, MAX_FILE_BYTES))
    except (ValueError, RecursionError) as error:
        raise PushlabError(f"{path} is not valid JSON ({error}); correct that place") from error
    return _from_arrays(document if isinstance(document, dict) else {}, path)


def read_mit_hdf5(path: Path) -> Tracks:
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


def _from_arrays(arrays: dict[str, Any], path: Path) -> Tracks:
    box, tip, wrench = (_rows(arrays.get(name, []), name, path) for name in _ARRAYS)
    if not len(box) or not len(tip):
        raise PushlabError(f"{path} is not an MIT push log; it needs object_pose and tip_pose rows")
    return _lifted(box, tip, wrench, path)


def _rows(array: Any, name: str, path: Path) -> np.ndarray:
    try:
        rows = np.array(array, float).reshape(len(array), 4)
    except (ValueError, TypeError, OverflowError) as error:
        raise PushlabError(f"{path}: {name} must be rows of a stamp and three numbers") from error
    wrong = np.flatnonzero(~np.isfinite(rows).all(axis=1))
    if len(wrong):
        raise PushlabError(
            f"{path}: row {wrong[0] + 1} of {name} is not finite; correct or remove it"
        )
    return rows


def _lifted(box: np.ndarray, tip: np.ndarray, wrench: np.ndarray, path: Path) -> Tracks:
    """Put the box's centre and the tip in the plane z = 0, with z up."""
    check_angles(box[:, 3], path)
    half_yaw = box[:, 3] / 2
    quat = np.column_stack([np.zeros((len(box), 2)), np.sin(half_yaw), np.cos(half_yaw)])
    return Tracks(
        object=np.column_stack([box[:, :3], np.zeros(len(box)), quat]),
        marker=np.column_stack([tip[:, :3], np.zeros(len(tip))]),
        wrench=np.column_stack([wrench[:, :3], np.zeros((len(wrench), 3)), wrench[:, 3]]),
    )
