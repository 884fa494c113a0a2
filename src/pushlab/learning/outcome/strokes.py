"""Rows of a pushes table, seen from the box as it lay before each push."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

from pushlab import rigs, units
from pushlab.columns import END_POSE, PLAN_COLUMNS, RADIUS, SIDES, START_POSE
from pushlab.data import Rig, Table, numeric_table
from pushlab.errors import PushlabError
from pushlab.geometry import wrap_angle
from pushlab.shapes.cuboid import box_crossings, box_entry
from pushlab.sizes import BOX_SIDE_M, MARKER_RADIUS_M

Rows = Mapping[str, Any]  # a table, or one row of plain numbers


class Strokes(NamedTuple):
    """Planned pushes. Points are complex numbers, x + iy."""

    start: np.ndarray  # the marker's centre, in the box's frame
    end: np.ndarray
    place: np.ndarray  # the box's centre on the table
    yaw_rad: np.ndarray
    heading: np.ndarray  # exp(i yaw)
    half_size: np.ndarray
    box_height_m: np.ndarray
    marker_radius_m: np.ndarray
    tip_height_m: np.ndarray  # 0 where it is not known
    speed_m_s: np.ndarray  # NaN where it is not known

    def take(self, rows: np.ndarray | slice) -> Strokes:
        return Strokes(*(column[rows] for column in self))

    @property
    def passes_over(self) -> np.ndarray:
        return self.tip_height_m > self.box_height_m + self.marker_radius_m


def numbers(table: Rows, names: Sequence[str]) -> np.ndarray:
    """Return the named columns as (names, rows), checked. A plain number serves every row."""
    missing = [name for name in names if name not in table]
    if missing:
        raise PushlabError(
            f"the pushes lack {', '.join(missing)}; give recordings, or a pushes table with "
            f"the columns {','.join(names)}"
        )
    values = np.array(list(numeric_table(table, names).values()))
    if not np.isfinite(values).all():
        column, row = np.argwhere(~np.isfinite(values))[0]
        raise PushlabError(f"{names[column]} of push {row + 1} is not a number; fix or remove it")
    return values


def strokes_of(pushes: Rows, rig: Rig, tip_height_m: float = 0.0) -> Strokes:
    """Read the inputs alone. The rig and the height stand in for what a row does not state."""
    assert rig.shape is not None and rig.marker_radius_m is not None
    sides = SIDES if rigs.has_sides(pushes) else ()
    table = numeric_table(pushes, (*PLAN_COLUMNS, *sides, RADIUS, "tip_z0", "speed"))
    x, y, yaw, *_ = numbers(table, PLAN_COLUMNS)
    units.check_pushes(table)
    length, width, height = sides_m = np.array(
        [_filled(table, name, side_m) for name, side_m in zip(SIDES, rig.shape.size_m)]
    )
    radius_m = _filled(table, RADIUS, rig.marker_radius_m)
    _check_within(sides_m, BOX_SIDE_M, f"{', '.join(SIDES)} must be the box's sides")
    _check_within(radius_m, MARKER_RADIUS_M, f"{RADIUS} must be the marker's radius")
    return Strokes(
        *stroke_ends(table),
        place=x + 1j * y,
        yaw_rad=yaw,
        heading=np.exp(1j * yaw),
        half_size=(length + 1j * width) / 2,
        box_height_m=height,
        marker_radius_m=radius_m,
        tip_height_m=_filled(table, "tip_z0", tip_height_m),
        speed_m_s=abs(_filled(table, "speed", np.nan)),
    )


def stroke_ends(pushes: Table) -> tuple[np.ndarray, np.ndarray]:
    """Where the marker starts and ends, in the frame that the box starts in."""
    place, to_box = pushes["x0"] + 1j * pushes["y0"], np.exp(-1j * pushes["yaw0"])
    start, end = ((pushes[f"tip_x{n}"] + 1j * pushes[f"tip_y{n}"] - place) * to_box for n in "01")
    return start, end


def _filled(table: Table, name: str, default: float) -> np.ndarray:
    """A column that may be absent, or blank in places."""
    if name not in table:
        return np.full(len(table["x0"]), default, float)
    return np.where(np.isfinite(table[name]), table[name], default)


def _check_within(lengths_m: np.ndarray, limits_m: tuple[float, float], demand: str) -> None:
    if ((lengths_m < limits_m[0]) | (lengths_m > limits_m[1])).any():
        raise PushlabError(f"{demand} in metres; correct or remove it")


def motions_of(pushes: Rows) -> np.ndarray:
    """Return (pushes, 3): how far each box moved and turned, in the frame it started in."""
    poses = numbers(pushes, START_POSE + END_POSE).T
    return between(poses[:, :3], poses[:, 3:])


def between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The motion from one pose to another, in the first one's frame."""
    moved = (planar(end) - planar(start)) * np.exp(-1j * start[..., 2])
    return np.stack([moved.real, moved.imag, wrap_angle(end[..., 2] - start[..., 2])], axis=-1)


def planar(motions: np.ndarray) -> np.ndarray:
    """The x and y of (..., 3) motions or poses as complex numbers."""
    return motions[..., 0] + 1j * motions[..., 1]


def distance_to_touch_m(strokes: Strokes, margin_m: float) -> np.ndarray:
    """How far along its line each stroke meets the box grown by a margin; infinite if it misses."""
    start, direction, half_size_m = _lines(strokes)
    return box_entry(start, direction, half_size_m + margin_m)


def _lines(strokes: Strokes) -> list[np.ndarray]:
    """Each stroke's start and unit direction, and its box's half-sides, as (strokes, 2) arrays."""
    direction = np.exp(1j * np.angle(strokes.end - strokes.start))
    each = strokes.start, direction, strokes.half_size
    return [np.column_stack([point.real, point.imag]) for point in each]


def approach(strokes: Strokes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each stroke's line meets the box, that face's inward normal, and the direction."""
    stroke, half = strokes.end - strokes.start, strokes.half_size
    direction = np.exp(1j * np.angle(stroke))
    point = strokes.start + np.clip(box_crossings(*_lines(strokes))[0], 0, abs(stroke)) * direction
    beyond_x, beyond_y = abs(point.real) - half.real, abs(point.imag) - half.imag
    inward_x, inward_y = np.copysign(1, -point.real), np.copysign(1, -point.imag)
    return point, np.where(beyond_x > beyond_y, inward_x, 1j * inward_y), direction


def face_extents(strokes: Strokes, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Half the box's depth behind a face, and half that face's width."""
    half = strokes.half_size * normal
    return abs(half.real), abs(half.imag)
