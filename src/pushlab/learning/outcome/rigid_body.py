"""An object that can lean and fall: an upright prism on a few feet, pushed by a round marker.

Time-stepping with impulses and Coulomb friction, after Stewart and Trinkle, "An implicit
time-stepping scheme for rigid body dynamics with inelastic collisions and Coulomb friction" (1996).
Each step adds gravity to the twist u, finds the contacts' impulses p, and moves the box by

    u + J^T p,

where J is the contacts' Jacobian. No mass matrix appears, because all is per unit mass and the
angular velocity is scaled by the radii of gyration (see Twist). The gyroscopic moment is left out.

The table frame is the box's before the push, with its origin on the table. The box frame moves with
the box, and has its origin at the centre of mass.

Several strokes are made side by side, each in a *lane* of the solver in impulses.py.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.impulses import (
    MARKER,
    NORMAL,
    TANGENT_A,
    TANGENT_B,
    Contacts,
    Material,
    Twist,
    solve,
    store_twist,
    stored_twist,
)
from pushlab.learning.outcome.polygons import RECTANGLE, Polygons, nearest
from pushlab.learning.outcome.strokes import Strokes
from pushlab.vectors import Vector, add, cross, dot

_LANES = 16

_REACH_STEPS = 2.0  # the marker is a contact from this far off, since the box may swing to meet it
_MAX_RECOVERY_STEPS = 0.5  # of an overlap is undone in a step; all at once would kick the box away
_OVERHEAD_M = 1e-9  # a marker this near to the outline, seen from above, has no face to push


class Leaning(NamedTuple):
    """What some strokes do to a box that is free to lean.

    The lean is the tangent of the greatest tilt, over that of the tilt at which the box balances.
    For a box that fell it goes on growing with the stroke that was left, as a measure of certainty.
    """

    motions: np.ndarray  # (strokes, 3): x, y and yaw, in the table frame
    lean: np.ndarray  # (strokes,)


class _Pose(NamedTuple):
    position: Vector  # of the centre of mass
    table_x: Vector  # the table's axes in the box frame: the rows of the box's rotation
    table_y: Vector
    table_z: Vector


class _Box(NamedTuple):
    polygon: int  # or RECTANGLE
    half_size_m: Vector  # see Strokes.half_size
    mass_height_m: float
    inverse_gyration: Vector  # about each axis: the root of the inverse inertia per unit mass


class _Marker(NamedTuple):
    place: complex  # x + iy in the table frame
    step: complex
    step_m: float
    height_m: float
    radius_m: float


class _Lanes(NamedTuple):
    """Each has one entry or row for each stroke that is being made."""

    boxes: list[_Box]
    poses: list[_Pose]
    feet: np.ndarray  # this and the edges are _base's
    foot_counts: np.ndarray
    edges_per_m: np.ndarray
    places: np.ndarray  # of the marker, before each step and after the last
    steps: np.ndarray


@kernel
def simulate(strokes: Strokes, material: Material, constants: Constants) -> Leaning:
    """Make each stroke, and let the box settle. Every stroke needs a speed and a radius above 0."""
    count = len(strokes.path)
    motions, lean = np.empty((count, 3)), np.empty(count)
    for first in range(0, count, _LANES):
        rows = np.arange(first, min(first + _LANES, count))
        poses, lean[rows] = _push(strokes, rows, material, constants)
        for lane, pose in enumerate(poses):
            # The turn about the vertical that is nearest to the rotation, however it is tilted.
            sine, cosine = pose.table_y.x - pose.table_x.y, pose.table_x.x + pose.table_y.y
            motions[rows[lane]] = pose.position.x, pose.position.y, math.atan2(sine, cosine)
    return Leaning(motions, lean)


@kernel
def _box(strokes: Strokes, i: int, mass_height_share: float) -> _Box:
    """It has the inertia of a uniform prism, wherever its centre of mass is."""
    polygon, half_size, height_m = strokes.polygon[i], strokes.half_size[i], strokes.box_height_m[i]
    x, y, z = half_size.real, half_size.imag, height_m / 2
    inverse_gyration = Vector(
        math.sqrt(3 / (y * y + z * z)),
        math.sqrt(3 / (x * x + z * z)),
        math.sqrt(3 / (x * x + y * y)),
    )
    return _Box(polygon, Vector(x, y, z), height_m * mass_height_share, inverse_gyration)


@kernel
def _base(box: _Box, polygons: Polygons) -> tuple[np.ndarray, np.ndarray]:
    """The feet, and for each edge between them its outward normal over its distance."""
    if box.polygon == RECTANGLE:
        x, y = box.half_size_m.x, box.half_size_m.y
        feet = np.array([complex(-x, -y), complex(x, -y), complex(-x, y), complex(x, y)])
        return feet, np.array([complex(1 / x, 0), complex(-1 / x, 0), 1j / y, -1j / y])
    feet = polygons.feet[box.polygon, : polygons.foot_counts[box.polygon]].copy()
    outward = -1j * (np.roll(feet, -1) - feet)
    return feet, outward / (feet * np.conj(outward)).real


@kernel
def _even_steps(path: np.ndarray, longest_m: float) -> np.ndarray:
    """The marker's places along a path, equally far apart."""
    travel_m = np.zeros(len(path))
    for point in range(1, len(path)):
        travel_m[point] = travel_m[point - 1] + abs(path[point] - path[point - 1])
    steps = int(travel_m[-1] / longest_m) + 1
    places, point = np.full(steps + 1, path[-1]), 1
    for k in range(steps if travel_m[-1] else 0):
        along_m = travel_m[-1] * k / steps
        while travel_m[point] <= along_m:
            point += 1
        share = (along_m - travel_m[point - 1]) / (travel_m[point] - travel_m[point - 1])
        places[k] = path[point - 1] + share * (path[point] - path[point - 1])
    return places


@kernel
def _padded(parts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Complex arrays as the rows of one, and their lengths."""
    lengths = np.array([len(part) for part in parts])
    rows = np.zeros((len(parts), lengths.max()), np.complex128)
    for row, part in enumerate(parts):
        rows[row, : len(part)] = part
    return rows, lengths


@kernel
def _set_up(strokes: Strokes, rows: np.ndarray, material: Material, step_s: float) -> _Lanes:
    """Apart from _push: where there is a comprehension, numba drops writes to a tuple's arrays."""
    boxes = [_box(strokes, i, material.mass_height_share) for i in rows]
    bases = [_base(box, strokes.polygons) for box in boxes]
    ways = [_even_steps(strokes.path[i], strokes.speed_m_s[i] * step_s) for i in rows]
    feet, foot_counts = _padded([base[0] for base in bases])
    edges_per_m, _ = _padded([base[1] for base in bases])
    places, place_counts = _padded(ways)
    poses = [_upright(box) for box in boxes]
    return _Lanes(boxes, poses, feet, foot_counts, edges_per_m, places, place_counts - 1)


@kernel
def _push(
    strokes: Strokes, rows: np.ndarray, material: Material, constants: Constants
) -> tuple[list[_Pose], np.ndarray]:
    """Return the box's last pose after each of some strokes, and its lean as in Leaning."""
    polygons, step_s, lanes = strokes.polygons, constants.step_s, len(rows)
    boxes, poses, feet, foot_counts, edges_per_m, places, steps = _set_up(
        strokes, rows, material, step_s
    )
    steps_m, twists = np.abs(places[:, 1] - places[:, 0]), np.zeros((lanes, 6))
    heights_m, radii_m = strokes.tip_height_m[rows], strokes.marker_radius_m[rows]
    shape = (lanes, feet.shape[1] + 1, 3)
    contacts = Contacts(
        np.zeros((*shape, 6)), np.zeros(shape), np.zeros(shape), np.zeros(shape[:2], np.bool_)
    )
    greatest_lean, moving = np.zeros(lanes), np.zeros(lanes, np.bool_)
    ends, stepping = steps + int(constants.settling_steps), np.empty(lanes, np.int64)
    for k in range(ends.max()):
        count = 0
        for lane in range(lanes):
            if k >= ends[lane]:
                continue
            box, pose, near = boxes[lane], poses[lane], k < steps[lane]
            if near:
                place, step = places[lane, k], places[lane, k + 1] - places[lane, k]
                marker = _Marker(place, step, steps_m[lane], heights_m[lane], radii_m[lane])
                near = _set_marker_contact(contacts, lane, box, polygons, pose, marker, step_s)
            if near or moving[lane]:
                contacts.present[lane, MARKER] = near
                for foot in range(foot_counts[lane]):
                    _set_foot_contact(contacts, lane, foot, feet[lane, foot], box, pose, step_s)
                stepping[count], count = lane, count + 1

        solve(contacts, twists, stepping[:count], material, constants)
        for lane in stepping[:count]:
            box, twist = boxes[lane], stored_twist(twists, (lane,))
            pose = poses[lane] = _advanced(poses[lane], twist, box, step_s)
            lean = _lean(pose, box, edges_per_m, lane)
            if lean > constants.fallen_lean:
                size_m = box.half_size_m.x + box.half_size_m.y
                lean = constants.fallen_lean + max(steps[lane] - k, 0) * steps_m[lane] / size_m
                poses[lane], ends[lane] = _fallen(pose, box), k
            greatest_lean[lane] = max(greatest_lean[lane], lean)
            sliding = twist.vx**2 + twist.vy**2 + twist.wz**2 > constants.resting_speed_m_s**2
            moving[lane] = sliding or lean > constants.resting_lean
    return poses, greatest_lean


@kernel
def _upright(box: _Box) -> _Pose:
    x, y, z = Vector(1.0, 0.0, 0.0), Vector(0.0, 1.0, 0.0), Vector(0.0, 0.0, 1.0)
    return _Pose(Vector(0.0, 0.0, box.mass_height_m), x, y, z)


@inner_kernel
def _lean(pose: _Pose, box: _Box, edges_per_m: np.ndarray, lane: int) -> float:
    up, most = pose.table_z, 0.0
    for each in range(edges_per_m.shape[1]):
        edge = edges_per_m[lane, each]
        most = max(most, -(up.x * edge.real + up.y * edge.imag))
    return most * (box.mass_height_m / up.z)


@kernel
def _fallen(pose: _Pose, box: _Box) -> _Pose:
    """Roughly where a falling box comes to lie: half its height further, the way that it leans."""
    box_z = _to_table(pose, Vector(0.0, 0.0, 1.0))
    position = add(pose.position, box.half_size_m.z / math.hypot(box_z.x, box_z.y), box_z)
    return _Pose(position, pose.table_x, pose.table_y, pose.table_z)


@inner_kernel
def _set_foot_contact(
    contacts: Contacts, lane: int, foot: int, place: complex, box: _Box, pose: _Pose, step_s: float
) -> None:
    """A foot may sink as far as the table in this step, and should not slip."""
    arm = Vector(place.real, place.imag, -box.mass_height_m)
    up = _jacobian_row(box, arm, Vector(0.0, 0.0, 1.0), pose.table_z)
    along_x = _jacobian_row(box, arm, Vector(1.0, 0.0, 0.0), pose.table_x)
    along_y = _jacobian_row(box, arm, Vector(0.0, 1.0, 0.0), pose.table_y)
    store_twist(contacts.jacobian, (lane, foot, NORMAL), up)
    store_twist(contacts.jacobian, (lane, foot, TANGENT_A), along_x)
    store_twist(contacts.jacobian, (lane, foot, TANGENT_B), along_y)
    gap_m = pose.position.z + dot(pose.table_z, arm)
    contacts.targets_m_s[lane, foot, NORMAL] = -gap_m / step_s
    contacts.present[lane, foot] = True


@inner_kernel
def _set_marker_contact(
    contacts: Contacts,
    lane: int,
    box: _Box,
    polygons: Polygons,
    pose: _Pose,
    marker: _Marker,
    step_s: float,
) -> bool:
    """The box's nearest point should keep pace with the marker in this step, less the gap to it.

    Returns False, and sets nothing, if the marker cannot push in this step.
    """
    place, half_size_m = marker.place, box.half_size_m
    in_table = Vector(place.real, place.imag, marker.height_m)
    center = _to_box(pose, add(in_table, -1.0, pose.position))
    level, half_size = complex(center.x, center.y), complex(half_size_m.x, half_size_m.y)
    beside_m, outward = nearest(level, half_size, polygons, box.polygon)
    out_x, out_y = outward.real, outward.imag
    bottom_m, top_m = -box.mass_height_m, 2 * half_size_m.z - box.mass_height_m
    above_m = center.z - min(max(center.z, bottom_m), top_m)
    distance_m = math.sqrt(beside_m * beside_m + above_m * above_m)
    gap_m = distance_m - marker.radius_m
    if beside_m < _OVERHEAD_M or gap_m > _REACH_STEPS * marker.step_m:
        return False

    level_share = beside_m / distance_m
    normal = Vector(-out_x * level_share, -out_y * level_share, -above_m / distance_m)
    arm, along = add(center, distance_m, normal), Vector(out_y, -out_x, 0.0)
    for row, in_box in enumerate((normal, along, cross(normal, along))):
        direction = _to_table(pose, in_box)
        store_twist(
            contacts.jacobian, (lane, MARKER, row), _jacobian_row(box, arm, direction, in_box)
        )
        advance_m = direction.x * marker.step.real + direction.y * marker.step.imag
        contacts.targets_m_s[lane, MARKER, row] = advance_m / step_s
    recovery_m = min(-gap_m, _MAX_RECOVERY_STEPS * marker.step_m)
    contacts.targets_m_s[lane, MARKER, NORMAL] += recovery_m / step_s
    return True


@kernel
def _jacobian_row(box: _Box, arm: Vector, in_table: Vector, in_box: Vector) -> Twist:
    """(d, arm x d), scaled as a twist is, for a direction d that is given in both frames."""
    lever, scale = cross(arm, in_box), box.inverse_gyration
    wx, wy, wz = lever.x * scale.x, lever.y * scale.y, lever.z * scale.z
    return Twist(in_table.x, in_table.y, in_table.z, wx, wy, wz)


@kernel
def _advanced(pose: _Pose, twist: Twist, box: _Box, step_s: float) -> _Pose:
    """The pose one step later."""
    scale, half_s = box.inverse_gyration, step_s / 2
    half_turn = Vector(
        twist.wx * scale.x * half_s, twist.wy * scale.y * half_s, twist.wz * scale.z * half_s
    )
    return _Pose(
        add(pose.position, step_s, Vector(twist.vx, twist.vy, twist.vz)),
        _seen_after_turn(pose.table_x, half_turn),
        _seen_after_turn(pose.table_y, half_turn),
        _seen_after_turn(pose.table_z, half_turn),
    )


@kernel
def _seen_after_turn(axis: Vector, half_turn: Vector) -> Vector:
    """A fixed axis in the box frame, once the box has turned by twice the rotation vector g.

    The Cayley map, a + 2 (a x g + (a x g) x g) / (1 + |g|^2), keeps the axes orthonormal.
    """
    once = cross(axis, half_turn)
    twice = cross(once, half_turn)
    return add(axis, 2 / (1 + dot(half_turn, half_turn)), add(once, 1.0, twice))


@kernel
def _to_box(pose: _Pose, v: Vector) -> Vector:
    x, y, z = pose.table_x, pose.table_y, pose.table_z
    return Vector(
        x.x * v.x + y.x * v.y + z.x * v.z,
        x.y * v.x + y.y * v.y + z.y * v.z,
        x.z * v.x + y.z * v.y + z.z * v.z,
    )


@kernel
def _to_table(pose: _Pose, v: Vector) -> Vector:
    return Vector(dot(pose.table_x, v), dot(pose.table_y, v), dot(pose.table_z, v))
