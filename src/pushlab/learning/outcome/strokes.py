"""Rows of a pushes table, seen from the box as it lay before each push."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

from pushlab.data import Size
from pushlab.errors import PushlabError
from pushlab.geometry import wrap_angle
from pushlab.sizes import BOX_SIDE_M

Rows = Mapping[str, Any]  # a table, or one row of plain numbers

INPUTS = ("x0", "y0", "yaw0", "tip_x0", "tip_y0", "tip_x1", "tip_y1")
TARGETS = ("x1", "y1", "yaw1")
SIDES = ("length", "width", "height")

MAX_STROKE_M = 5.0
USUAL_SPEED_M_S = 0.06
_SPEEDS_M_S = (0.025, 0.2)  # any slower behaves alike, and would only take more steps


class Strokes(NamedTuple):
    """Planned pushes. Points are complex numbers, x + iy."""

    start: np.ndarray  # the marker's centre, in the box's frame
    end: np.ndarray
    heading: np.ndarray  # exp(i yaw) of the box on the table
    half_size: np.ndarray
    place: np.ndarray  # the box's centre on the table
    tip_height_m: np.ndarray
    box_height_m: np.ndarray
    speed_m_s: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Strokes:
        return Strokes(*(column[rows] for column in self))


def numbers(table: Rows, names: Sequence[str]) -> np.ndarray:
    """Return the named columns as (names, rows), checked. A plain number serves every row."""
    missing = [name for name in names if name not in table]
    if missing:
        raise PushlabError(
            f"the pushes lack {', '.join(missing)}; give recordings, or a pushes table with "
            f"the columns {','.join(names)}"
        )
    try:
        columns = np.broadcast_arrays(*(np.ravel(table[name]) for name in names))
        values = np.array(columns, dtype=float)
    except (TypeError, ValueError) as error:
        raise PushlabError(f"{', '.join(names)} must be numbers, as many of each") from error
    if not np.isfinite(values).all():
        column, row = np.argwhere(~np.isfinite(values))[0]
        raise PushlabError(f"{names[column]} of push {row + 1} is not a number; fix or remove it")
    return values


def strokes_of(pushes: Rows, size_m: Size, tip_height_m: float) -> Strokes:
    """Read the inputs alone. The size and height stand in for columns that the table lacks."""
    x, y, yaw, tip_x0, tip_y0, tip_x1, tip_y1 = numbers(pushes, INPUTS)
    place, heading = x + 1j * y, np.exp(1j * yaw)
    start = (tip_x0 + 1j * tip_y0 - place) / heading
    end = (tip_x1 + 1j * tip_y1 - place) / heading
    if (abs(end - start) > MAX_STROKE_M).any():
        raise PushlabError(
            f"a stroke is over {MAX_STROKE_M:g} m long; give metres, not millimetres"
        )
    sides_m = numbers(pushes, SIDES) if has_sides(pushes) else np.array(size_m)[:, None]
    if not ((sides_m >= BOX_SIDE_M[0]) & (sides_m <= BOX_SIDE_M[1])).all():
        raise PushlabError(
            f"{', '.join(SIDES)} must be the box's sides in metres; fix or remove them"
        )
    length, width, height = sides_m * np.ones(len(x))
    tip_z = optional(pushes, "tip_z0", tip_height_m, len(x))
    speed = np.clip(optional(pushes, "speed", USUAL_SPEED_M_S, len(x)), *_SPEEDS_M_S)
    return Strokes(start, end, heading, (length + 1j * width) / 2, place, tip_z, height, speed)


def has_sides(pushes: Rows) -> bool:
    """Only all three together are taken for the box's: a lone `length` may be the stroke's."""
    return all(name in pushes for name in SIDES)


def optional(table: Rows, name: str, default: float, rows: int) -> np.ndarray:
    """A column that may be absent, or blank in places."""
    try:
        column = np.ravel(np.asarray(table.get(name, default), dtype=float))
        return np.where(np.isfinite(column), column, np.full(rows, default))
    except (TypeError, ValueError) as error:
        raise PushlabError(f"{name} must be a number for each push; fix or remove it") from error


def motions_of(pushes: Rows) -> np.ndarray:
    """Return (pushes, 3): how far each box moved and turned, in the frame it started in."""
    poses = numbers(pushes, INPUTS[:3] + TARGETS).T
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
    enters, leaves = _crossings_m(strokes, margin_m)
    return np.where((enters <= leaves) & (enters >= 0), enters, np.inf)


def _crossings_m(strokes: Strokes, margin_m: float) -> tuple[np.ndarray, np.ndarray]:
    """The slab method: where a line has entered both pairs of faces, and has left either."""
    direction = np.exp(1j * np.angle(strokes.end - strokes.start))
    start, half, slope = (
        np.array([each.real, each.imag]) for each in (strokes.start, strokes.half_size, direction)
    )
    slope = np.where(slope == 0, 1e-12, slope)
    middle, reach = -start / slope, (half + margin_m) / abs(slope)
    return (middle - reach).max(axis=0), (middle + reach).min(axis=0)


def approach(strokes: Strokes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each stroke's line meets the box, that face's inward normal, and the direction."""
    stroke, half = strokes.end - strokes.start, strokes.half_size
    direction = np.exp(1j * np.angle(stroke))
    point = strokes.start + np.clip(_crossings_m(strokes, 0.0)[0], 0, abs(stroke)) * direction
    beyond_x, beyond_y = abs(point.real) - half.real, abs(point.imag) - half.imag
    inward_x, inward_y = np.copysign(1, -point.real), np.copysign(1, -point.imag)
    return point, np.where(beyond_x > beyond_y, inward_x, 1j * inward_y), direction


def face_extents(strokes: Strokes, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Half the box's depth behind a face, and half that face's width."""
    half = strokes.half_size * normal
    return abs(half.real), abs(half.imag)
