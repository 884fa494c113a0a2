"""Rows of a pushes table, seen from the box as it lay before each push."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

import numpy as np

from pushlab import rigs, units
from pushlab.columns import END_POSE, PLAN_COLUMNS, RADIUS, SIDES, START_POSE, UP
from pushlab.data import Rig, Table, numeric_table, select_rows
from pushlab.errors import PushlabError
from pushlab.geometry import wrap_angle
from pushlab.learning.outcome import polygons
from pushlab.learning.outcome.footings import Meeting, columns_of
from pushlab.learning.outcome.pads import pads_within
from pushlab.learning.outcome.polygons import NO_POLYGONS, RECTANGLE, FirstTouch, Polygons
from pushlab.rigs import PATH, SHAPE, Z_UP, Vector
from pushlab.shapes.cuboid import Cuboid, box_crossings
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.prism import Silhouette
from pushlab.shapes.shape import Shape
from pushlab.sizes import BOX_SIDE_M, MARKER_RADIUS_M

Rows = Mapping[str, Any]  # a table, or one row of plain numbers

# Balls that are nearer than this in height and in radius meet one outline.
_SLICE_M, _RADIUS_STEP_M = 0.003, 0.002
_SQUARE_PADS = pads_within(np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]))


class Strokes(NamedTuple):
    """Planned pushes. Points are complex numbers, x + iy. For the own frame, see footings.py."""

    path: np.ndarray  # (strokes, points) of the marker's centre, in the own frame; see _paths
    place: np.ndarray  # the own frame on the table
    heading: np.ndarray  # and its x axis
    yaw_rad: np.ndarray  # of the upright frame, whose poses the user gives and gets
    origin: np.ndarray  # that frame's origin, in the own frame
    upright_from_own: np.ndarray
    half_size: np.ndarray  # of the box, or of the rectangle with the footprint's inertia
    half_depth_m: np.ndarray  # from the centroid to the nearest edge that it can tip over
    box_height_m: np.ndarray
    foreign: np.ndarray  # its outline is not the model's, nor are both of them boxes
    misfit_m: np.ndarray  # RMS, between its outline and the model's, as between two scans
    marker_radius_m: np.ndarray
    tip_height_m: np.ndarray  # 0 where it is not known
    speed_m_s: np.ndarray  # NaN where it is not known
    polygon: np.ndarray  # its number among the next, or RECTANGLE
    polygons: Polygons  # shared by all the strokes

    def take(self, rows: np.ndarray | slice) -> Strokes:
        return Strokes._make([*(column[rows] for column in self[:-1]), self.polygons])

    @property
    def start(self) -> np.ndarray:
        return self.path[:, 0]

    @property
    def end(self) -> np.ndarray:
        return self.path[:, -1]

    @property
    def length_m(self) -> np.ndarray:
        return abs(self.path[:, 1:] - self.path[:, :-1]).sum(axis=1)

    @property
    def passes_over(self) -> np.ndarray:
        return self.tip_height_m > self.box_height_m + self.marker_radius_m

    @property
    def gyration_m(self) -> np.ndarray:
        return abs(self.half_size) / np.sqrt(3)

    @property
    def pads(self) -> np.ndarray:
        """(strokes, PADS): see pads.py."""
        half = self.half_size[:, None]
        pads = half.real * _SQUARE_PADS.real + 1j * (half.imag * _SQUARE_PADS.imag)
        outlined = self.polygon != RECTANGLE
        pads[outlined] = self.polygons.pads[self.polygon[outlined]]
        return pads

    def signed_distances(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From each footprint to its point, negative inside; and the outward normals."""
        points = np.ascontiguousarray(points)
        return polygons.signed_distances(points, self.half_size, self.polygons, self.polygon)

    def first_touch(self) -> FirstTouch:
        return polygons.first_touches(
            self.path, self.marker_radius_m, self.half_size, self.polygons, self.polygon
        )

    def own_motions(self, upright_motions: np.ndarray) -> np.ndarray:
        """The own frame's (strokes, 3) motions, given the upright frame's."""
        turn_rad = upright_motions[:, 2]
        shift = planar(upright_motions) * self.upright_from_own.conjugate()
        return as_motions(shift - self.origin * (np.exp(1j * turn_rad) - 1), turn_rad)

    def upright_motions(self, own_motions: np.ndarray) -> np.ndarray:
        """The reverse of own_motions."""
        turn_rad = own_motions[:, 2]
        shift = planar(own_motions) + self.origin * (np.exp(1j * turn_rad) - 1)
        return as_motions(shift * self.upright_from_own, turn_rad)

    def end_poses(self, own_motions: np.ndarray) -> np.ndarray:
        """Where the upright frame ends on the table. One stroke may be given many motions."""
        turn_rad = own_motions[:, 2]
        origin = planar(own_motions) + self.origin * np.exp(1j * turn_rad)
        return as_motions(self.place + origin * self.heading, self.yaw_rad + turn_rad)

    def motions_to(self, end_poses: np.ndarray) -> np.ndarray:
        """The reverse of end_poses."""
        turn_rad = end_poses[:, 2] - self.yaw_rad
        origin = (planar(end_poses) - self.place) * self.heading.conjugate()
        return as_motions(origin - self.origin * np.exp(1j * turn_rad), turn_rad)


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


def strokes_of(
    pushes: Rows, rig: Rig, tip_height_m: float = 0.0, up: Vector = Z_UP, sliced: bool = False
) -> Strokes:
    """Read the inputs alone. The rig, height and up stand in for what a row does not state.

    If `sliced`, a mesh is met at the marker's height, as by a ball, and not at its silhouette.
    """
    assert rig.shape is not None and rig.marker_radius_m is not None
    sides = SIDES if rigs.has_sides(pushes) else ()
    table = numeric_table(pushes, (*PLAN_COLUMNS, *sides, *UP, RADIUS, "tip_z0", "speed"))
    x, y, yaw, *_ = numbers(table, PLAN_COLUMNS)
    units.check_pushes(table)
    radius_m = _filled(table, RADIUS, rig.marker_radius_m)
    _check_within(radius_m, MARKER_RADIUS_M, f"{RADIUS} must be the marker's radius")
    if SHAPE in pushes:
        table[SHAPE] = np.broadcast_to(rigs.objects(np.ravel(pushes[SHAPE])), len(x))
    heights_m = _filled(table, "tip_z0", tip_height_m)
    footings, outlines = _footings(table, rig.shape, up, heights_m * sliced, radius_m)
    heading = np.exp(1j * yaw) * footings["upright_from_own"]
    place = x + 1j * y - footings["origin"] * heading
    return Strokes(
        path=(_paths(table, pushes.get(PATH)) - place[:, None]) * heading.conjugate()[:, None],
        place=place,
        heading=heading,
        yaw_rad=yaw,
        marker_radius_m=radius_m,
        tip_height_m=heights_m,
        speed_m_s=abs(_filled(table, "speed", np.nan)),
        polygons=outlines,
        **footings,
    )


def _footings(
    table: Table, shape: Shape, up: Vector, heights_m: np.ndarray, radii_m: np.ndarray
) -> tuple[Table, Polygons]:
    usual, count = rigs.upright(shape, up), len(table["x0"])
    if not isinstance(usual, Cuboid) or any(table.get(SHAPE, ())):
        meetings, meeting_of_row = _meetings(
            *rigs.upright_shapes(table, shape, up), heights_m, radii_m
        )
        columns, outlines = columns_of(meetings or (Meeting(usual),), usual)
        return select_rows(columns, meeting_of_row), outlines
    # Boxes are read as arrays, since every row may state other sides.
    columns = select_rows(columns_of((Meeting(usual),), usual)[0], np.zeros(count, int))
    if rigs.has_sides(table):
        length, width, height = sides_m = np.array(
            [_filled(table, name, side_m) for name, side_m in zip(SIDES, usual.size_m)]
        )
        _check_within(sides_m, BOX_SIDE_M, f"{', '.join(SIDES)} must be the box's sides")
        columns["half_size"], columns["box_height_m"] = (length + 1j * width) / 2, height
        columns["half_depth_m"] = np.minimum(length, width) / 2
    return columns, NO_POLYGONS


def _meetings(
    shapes: tuple[Shape, ...], shape_of_row: np.ndarray, heights_m: np.ndarray, radii_m: np.ndarray
) -> tuple[tuple[Meeting, ...], np.ndarray]:
    """The different ones, and each row's number among them."""
    is_mesh = np.array([isinstance(each, (Mesh, Silhouette)) for each in shapes], bool)[
        shape_of_row
    ]
    if not (is_mesh & (heights_m > 0)).any():
        return tuple(map(Meeting, shapes)), shape_of_row
    balls = np.column_stack([heights_m / _SLICE_M, radii_m / _RADIUS_STEP_M]).round().clip(0)
    keys = np.column_stack([shape_of_row, balls * is_mesh[:, None]]).astype(int)
    sizes = keys.max(axis=0) + 1
    packed, number_of_row = np.unique(
        np.ravel_multi_index(tuple(keys.T), sizes), return_inverse=True
    )
    meetings = (
        Meeting(shapes[shape], height * _SLICE_M, radius * _RADIUS_STEP_M)
        for shape, height, radius in zip(*np.unravel_index(packed, sizes))
    )
    return tuple(meetings), number_of_row


def _paths(table: Table, recorded: np.ndarray | None) -> np.ndarray:
    """Return (strokes, points) on the table. The shorter paths repeat their last point."""
    bent = [] if recorded is None else [(row, each) for row, each in enumerate(recorded) if each]
    points = max((len(each.marker) for _, each in bent), default=2)
    paths = np.empty((len(table["x0"]), points), complex)
    paths[:, 0] = table["tip_x0"] + 1j * table["tip_y0"]
    paths[:, 1:] = (table["tip_x1"] + 1j * table["tip_y1"])[:, None]
    for row, each in bent:
        paths[row, 1 : len(each.marker) - 1] = planar(each.marker[1:-1])
    return paths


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


def checked_pose(pose: Sequence[float], name: str) -> np.ndarray:
    try:
        values = np.asarray(pose, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (3,) or not np.isfinite(values).all():
        raise PushlabError(
            f"the {name} must be three numbers: x and y in metres, and yaw in radians"
        )
    units.check_lengths(values[None, :2], f"the {name}'s coordinates", units.MAX_PLACE_M)
    units.check_angles(values[2:], f"the {name}'s yaw")
    return values


def motions_of(pushes: Rows) -> np.ndarray:
    """Return (pushes, 3): how far each box moved and turned, in the frame it started in."""
    poses = numbers(pushes, START_POSE + END_POSE).T
    return between(poses[:, :3], poses[:, 3:])


def between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The motion from one pose to another, in the first one's frame."""
    moved = (planar(end) - planar(start)) * np.exp(-1j * start[..., 2])
    return as_motions(moved, wrap_angle(end[..., 2] - start[..., 2]))


def as_motions(shift: np.ndarray, turn_rad: np.ndarray) -> np.ndarray:
    """The reverse of `planar`."""
    motions = np.empty((*np.shape(shift), 3))
    motions[..., 0], motions[..., 1], motions[..., 2] = shift.real, shift.imag, turn_rad
    return motions


def planar(motions: np.ndarray) -> np.ndarray:
    """The x and y of (..., 3) motions or poses as complex numbers."""
    return motions[..., 0] + 1j * motions[..., 1]


def approach(strokes: Strokes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each stroke meets the object, the inward normal there, and the stroke's direction.

    A bent path has the direction from its first touch to its end.
    """
    boxes = strokes.polygon == RECTANGLE
    if boxes.all() and strokes.path.shape[1] == 2:
        return _box_approach(strokes.start, strokes.end, strokes.half_size)
    touch = strokes.first_touch()
    bent = (strokes.path[:, 1] != strokes.end) & (touch.marker != strokes.end)
    start = np.where(bent, touch.marker, strokes.start)
    point, normal, direction = _box_approach(start, strokes.end, strokes.half_size)
    return np.where(boxes, point, touch.point), np.where(boxes, normal, -touch.outward), direction


def _box_approach(
    start: np.ndarray, end: np.ndarray, half: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A box is met where the line of the marker's centre enters it, and always on a face."""
    direction = np.exp(1j * np.angle(end - start))
    lines = (np.column_stack([each.real, each.imag]) for each in (start, direction, half))
    point = start + np.clip(box_crossings(*lines)[0], 0, abs(end - start)) * direction
    beyond_x, beyond_y = abs(point.real) - half.real, abs(point.imag) - half.imag
    inward_x, inward_y = np.copysign(1, -point.real), np.copysign(1, -point.imag)
    return point, np.where(beyond_x > beyond_y, inward_x, 1j * inward_y), direction


def half_width_m(strokes: Strokes, normal: np.ndarray) -> np.ndarray:
    """Half the object's width across a normal."""
    return np.hypot(strokes.half_size.real * normal.imag, strokes.half_size.imag * normal.real)
