"""The plain values that pass between the layers. Metres, radians and seconds throughout."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, Dict, Iterable, Tuple

import numpy as np

Size = Tuple[float, float, float]
Table = Dict[str, np.ndarray]  # named columns of equal length; a column not measured is absent

NEARBY_POINTS = 128


@dataclass(frozen=True)
class Camera:
    """A pinhole camera without distortion. Its optical frame is x right, y down, z forward."""

    width: int = 640
    height: int = 480
    fx: float = 525.0
    fy: float = 525.0
    cx: float = 319.5
    cy: float = 239.5
    frame_id: str = "camera_rgb_optical_frame"


@dataclass(frozen=True)
class Frame:
    """A colour image and the registered depth image nearest to it in time, both C-contiguous."""

    camera: Camera
    color_bgr: np.ndarray  # (height, width, 3) uint8
    color_stamp_s: float
    depth_m: np.ndarray  # (height, width) float32 z; 0 is no reading
    depth_stamp_s: float


def _rows(width: int) -> Any:
    return field(default_factory=lambda: np.empty((0, width)))


@dataclass(frozen=True)
class Tracks:
    """Raw measurements in the source's frame: float64 rows, each stream on its own stamps."""

    object: np.ndarray = _rows(8)  # t, x, y, z, qx, qy, qz, qw of the box's centre
    marker: np.ndarray = _rows(4)  # t, x, y, z of the marker's centre
    wrench: np.ndarray = _rows(7)  # t, fx, fy, fz, tx, ty, tz as the sensor gave them
    table: np.ndarray = _rows(5)  # t, nx, ny, nz, d: n is up, and n.p + d the height of p
    nearby: np.ndarray = _rows(1 + 3 * NEARBY_POINTS)  # t, xyz round the marker, NaN-padded

    def streams(self) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @staticmethod
    def join(parts: Iterable[Tracks]) -> Tracks:
        streams = [part.streams() for part in (Tracks(), *parts)]
        return Tracks(**{name: np.concatenate([s[name] for s in streams]) for name in streams[0]})


@dataclass(frozen=True)
class Rig:
    """What was pushed with what. None is not known: not measured yet, or not tracked at all."""

    box_size_m: Size | None  # along the x, y and z axes of the poses in Tracks.object
    marker_radius_m: float | None
    frame_id: str = ""


@dataclass(frozen=True)
class Push:
    """One finished push: its row of the pushes table, and its samples (there may be none)."""

    row: dict[str, Any]
    samples: Table


@dataclass(frozen=True)
class Dataset:
    """Samples and pushes pooled from files. `push` is unique across them, in both tables."""

    samples: Table
    pushes: Table
    rig: Rig
    sources: tuple[str, ...]  # of "simulated", "camera", "imported", "table"
    files: tuple[str, ...]  # indexed by the tables' `recording` column
    notes: tuple[str, ...] = ()


def row_count(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def select_rows(table: Table, rows: np.ndarray | slice) -> Table:
    return {name: column[rows] for name, column in table.items()}


def join_tables(tables: Iterable[Table]) -> Table:
    """Stack tables, keeping the columns that all those with any rows have."""
    filled = [table for table in tables if row_count(table)]
    shared = [name for name in next(iter(filled), {}) if all(name in table for table in filled)]
    return {name: np.concatenate([table[name] for table in filled]) for name in shared}
