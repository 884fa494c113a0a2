"""An object that can lean and fall: an upright prism on a few feet, pushed by a round marker.

Time-stepping with impulses and Coulomb friction, after Stewart and Trinkle, "An implicit
time-stepping scheme for rigid body dynamics with inelastic collisions and Coulomb friction" (1996).
Each step adds gravity to the twist u, finds the contacts' impulses p, and moves the box by

    u + J^T p,

where J is the contacts' Jacobian. No mass matrix appears, because all is per unit mass and the
angular velocity is scaled by the radii of gyration (see _Twist). The gyroscopic moment is left out.

The table frame is the box's before the push, with its origin on the table. The box frame moves with
the box, and has its origin at the centre of mass.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.polygons import RECTANGLE, Polygons, nearest
from pushlab.learning.outcome.strokes import Strokes

_GRAVITY_M_S2 = 9.81

_MARKER = -1  # the last contact; the others are the feet
_NORMAL, _TANGENT_A, _TANGENT_B = range(3)  # a contact's rows

_REACH_STEPS = 2.0  # the marker is a contact from this far off, since the box may swing to meet it
_MAX_RECOVERY_STEPS = 0.5  # of an overlap is undone in a step; all at once would kick the box away
_OVERHEAD_M = 1e-9  # a marker this near to the outline, seen from above, has no face to push
_TINY_IMPULSE, _TINY_SQUARE = 1e-12, 1e-30  # keep an unloaded contact from dividing by zero


class Material(NamedTuple):
    """Tremor and chatter make friction fade when the slip is slower than a creep speed."""

    table_friction: float
    marker_friction: float
    mass_height_share: float  # the centre of mass's height, over the box's
    table_creep_m_s: float
    marker_creep_m_s: float


class Leaning(NamedTuple):
    """What some strokes do to a box that is free to lean.

    The lean is the tangent of the greatest tilt, over that of the tilt at which the box balances.
    For a box that fell it goes on growing with the stroke that was left, as a measure of certainty.
    """

    motions: np.ndarray  # (strokes, 3): x, y and yaw, in the table frame
    lean: np.ndarray  # (strokes,)


class _Vector(NamedTuple):
    x: float
    y: float
    z: float


class _Twist(NamedTuple):
    """A velocity in the table frame, and an angular one in the box's times the radii of gyration.

    A row of the Jacobian has the same form.
    """

    vx: float
    vy: float
    vz: float
    wx: float
    wy: float
    wz: float


class _Pose(NamedTuple):
    position: _Vector  # of the centre of mass
    table_x: _Vector  # the table's axes in the box frame: the rows of the box's rotation
    table_y: _Vector
    table_z: _Vector


class _Box(NamedTuple):
    polygon: int  # or RECTANGLE
    half_size_m: _Vector  # see Strokes.half_size
    mass_height_m: float
    inverse_gyration: _Vector  # about each axis: the root of the inverse inertia per unit mass


class _Marker(NamedTuple):
    place: complex  # x + iy in the table frame
    step: complex
    step_m: float
    height_m: float
    radius_m: float


class _Contacts(NamedTuple):
    jacobian: np.ndarray  # (contacts, rows, 6): from a twist to the box's speed along each row
    targets_m_s: np.ndarray  # (contacts, rows): the speeds that would leave no gap and no slip
    impulses: np.ndarray  # (contacts, rows)


@kernel
def simulate(strokes: Strokes, material: Material, constants: Constants) -> Leaning:
    """Make each stroke, and let the box settle. Every stroke needs a speed and a radius above 0."""
    motions, lean = np.empty((len(strokes.path), 3)), np.empty(len(strokes.path))
    for i in range(len(strokes.path)):
        pose, lean[i] = _push(strokes, i, material, constants)
        motions[i, 0], motions[i, 1] = pose.position.x, pose.position.y
        # The turn about the vertical that is nearest to the rotation, however the box is tilted.
        sine, cosine = pose.table_y.x - pose.table_x.y, pose.table_x.x + pose.table_y.y
        motions[i, 2] = math.atan2(sine, cosine)
    return Leaning(motions, lean)


@kernel
def _box(polygon: int, half_size: complex, height_m: float, mass_height_share: float) -> _Box:
    """It has the inertia of a uniform prism, wherever its centre of mass is."""
    x, y, z = half_size.real, half_size.imag, height_m / 2
    inverse_gyration = _Vector(
        math.sqrt(3 / (y * y + z * z)),
        math.sqrt(3 / (x * x + z * z)),
        math.sqrt(3 / (x * x + y * y)),
    )
    return _Box(polygon, _Vector(x, y, z), height_m * mass_height_share, inverse_gyration)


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
def _push(
    strokes: Strokes, i: int, material: Material, constants: Constants
) -> tuple[_Pose, float]:
    """Return the box's last pose after stroke i, and its lean as in Leaning."""
    polygons, height_m = strokes.polygons, strokes.box_height_m[i]
    box = _box(strokes.polygon[i], strokes.half_size[i], height_m, material.mass_height_share)
    feet, edges_per_m = _base(box, polygons)
    places = _even_steps(strokes.path[i], strokes.speed_m_s[i] * constants.step_s)
    steps, step_m = len(places) - 1, abs(places[1] - places[0])
    tip_height_m, radius_m = strokes.tip_height_m[i], strokes.marker_radius_m[i]
    step_s, half_size_m = constants.step_s, box.half_size_m
    pose = _Pose(
        position=_Vector(0.0, 0.0, box.mass_height_m),
        table_x=_Vector(1.0, 0.0, 0.0),
        table_y=_Vector(0.0, 1.0, 0.0),
        table_z=_Vector(0.0, 0.0, 1.0),
    )
    twist = _Twist(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    gravity = _Twist(0.0, 0.0, -_GRAVITY_M_S2, 0.0, 0.0, 0.0)
    shape = (len(feet) + 1, 3)
    contacts = _Contacts(np.zeros((*shape, 6)), np.zeros(shape), np.zeros(shape))
    greatest_lean, moving = 0.0, False
    for k in range(steps + int(constants.settling_steps)):
        near = k < steps
        if near:
            marker = _Marker(places[k], places[k + 1] - places[k], step_m, tip_height_m, radius_m)
            near = _set_marker_contact(contacts, box, polygons, pose, marker, step_s)
        if not (near or moving):
            continue
        _set_foot_contacts(contacts, box, feet, pose, step_s)
        twist = _add_twist(twist, step_s, gravity)
        twist = _solve(contacts, near, twist, material, int(constants.sweeps))
        pose = _advanced(pose, twist, box, step_s)

        up, lean = pose.table_z, 0.0
        for edge in edges_per_m:
            lean = max(lean, -(up.x * edge.real + up.y * edge.imag))
        lean *= box.mass_height_m / up.z
        if lean > constants.fallen_lean:
            left = max(steps - k, 0) * step_m / (half_size_m.x + half_size_m.y)
            return _fallen(pose, box), constants.fallen_lean + left
        greatest_lean = max(greatest_lean, lean)
        squared_speed = twist.vx**2 + twist.vy**2 + twist.wz**2
        moving = lean > constants.resting_lean or squared_speed > constants.resting_speed_m_s**2
    return pose, greatest_lean


@kernel
def _fallen(pose: _Pose, box: _Box) -> _Pose:
    """Roughly where a falling box comes to lie: half its height further, the way that it leans."""
    box_z = _to_table(pose, _Vector(0.0, 0.0, 1.0))
    position = _add(pose.position, box.half_size_m.z / math.hypot(box_z.x, box_z.y), box_z)
    return _Pose(position, pose.table_x, pose.table_y, pose.table_z)


@inner_kernel
def _set_foot_contacts(
    contacts: _Contacts, box: _Box, feet: np.ndarray, pose: _Pose, step_s: float
) -> None:
    """A foot may sink as far as the table in this step, and should not slip."""
    for foot in range(len(feet)):
        arm = _Vector(feet[foot].real, feet[foot].imag, -box.mass_height_m)
        up = _jacobian_row(box, arm, _Vector(0.0, 0.0, 1.0), pose.table_z)
        along_x = _jacobian_row(box, arm, _Vector(1.0, 0.0, 0.0), pose.table_x)
        along_y = _jacobian_row(box, arm, _Vector(0.0, 1.0, 0.0), pose.table_y)
        _store_row(contacts.jacobian, foot, _NORMAL, up)
        _store_row(contacts.jacobian, foot, _TANGENT_A, along_x)
        _store_row(contacts.jacobian, foot, _TANGENT_B, along_y)
        gap_m = pose.position.z + _dot(pose.table_z, arm)
        contacts.targets_m_s[foot, _NORMAL] = -gap_m / step_s


@inner_kernel
def _set_marker_contact(
    contacts: _Contacts, box: _Box, polygons: Polygons, pose: _Pose, marker: _Marker, step_s: float
) -> bool:
    """The box's nearest point should keep pace with the marker in this step, less the gap to it.

    Returns False, and sets nothing, if the marker cannot push in this step.
    """
    place, half_size_m = marker.place, box.half_size_m
    in_table = _Vector(place.real, place.imag, marker.height_m)
    center = _to_box(pose, _add(in_table, -1.0, pose.position))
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
    normal = _Vector(-out_x * level_share, -out_y * level_share, -above_m / distance_m)
    arm, along = _add(center, distance_m, normal), _Vector(out_y, -out_x, 0.0)
    for row, in_box in enumerate((normal, along, _cross(normal, along))):
        direction = _to_table(pose, in_box)
        _store_row(contacts.jacobian, _MARKER, row, _jacobian_row(box, arm, direction, in_box))
        advance_m = direction.x * marker.step.real + direction.y * marker.step.imag
        contacts.targets_m_s[_MARKER, row] = advance_m / step_s
    recovery_m = min(-gap_m, _MAX_RECOVERY_STEPS * marker.step_m)
    contacts.targets_m_s[_MARKER, _NORMAL] += recovery_m / step_s
    return True


@kernel
def _jacobian_row(box: _Box, arm: _Vector, in_table: _Vector, in_box: _Vector) -> _Twist:
    """(d, arm x d), scaled as a twist is, for a direction d that is given in both frames."""
    lever, scale = _cross(arm, in_box), box.inverse_gyration
    wx, wy, wz = lever.x * scale.x, lever.y * scale.y, lever.z * scale.z
    return _Twist(in_table.x, in_table.y, in_table.z, wx, wy, wz)


@kernel
def _solve(
    contacts: _Contacts, with_marker: bool, twist: _Twist, material: Material, sweeps: int
) -> _Twist:
    """Update the impulses by projected Gauss-Seidel, and return the twist with them added.

    Each contact in turn takes the normal impulse that meets its target, or none if that would pull,
    and then the friction that this load allows. Few sweeps suffice, because they start from the
    last step's impulses, as in Catto, "Iterative dynamics with temporal coherence" (2005).
    """
    jacobian, targets_m_s, impulses = contacts
    feet = len(impulses) - 1
    count = feet + 1 if with_marker else feet
    impulses[count:] = 0
    for c in range(count):
        for row in range(3):
            twist = _add_twist(twist, impulses[c, row], _stored_row(jacobian, c, row))
    for _ in range(sweeps):
        for c in range(count):
            normal, old_load = _stored_row(jacobian, c, _NORMAL), impulses[c, _NORMAL]
            shortfall_m_s = targets_m_s[c, _NORMAL] - _dot_twists(normal, twist)
            load = max(old_load + shortfall_m_s * (1 / _dot_twists(normal, normal)), 0.0)
            if load == 0 and old_load == 0:
                continue
            twist = _add_twist(twist, load - old_load, normal)

            a, b = _stored_row(jacobian, c, _TANGENT_A), _stored_row(jacobian, c, _TANGENT_B)
            old_a, old_b = impulses[c, _TANGENT_A], impulses[c, _TANGENT_B]
            friction = material.marker_friction if c == feet else material.table_friction
            new_a, new_b = _friction_impulse(
                old_a,
                old_b,
                slip_a=targets_m_s[c, _TANGENT_A] - _dot_twists(a, twist),
                slip_b=targets_m_s[c, _TANGENT_B] - _dot_twists(b, twist),
                inverse_mass=max(_dot_twists(a, a), _dot_twists(b, b)),
                limit=friction * load,
                creep_m_s=material.marker_creep_m_s if c == feet else material.table_creep_m_s,
            )
            twist = _add_twist(_add_twist(twist, new_a - old_a, a), new_b - old_b, b)
            impulses[c, _NORMAL] = load
            impulses[c, _TANGENT_A], impulses[c, _TANGENT_B] = new_a, new_b
    return twist


@kernel
def _friction_impulse(
    old_a: float,
    old_b: float,
    slip_a: float,
    slip_b: float,
    inverse_mass: float,
    limit: float,
    creep_m_s: float,
) -> tuple[float, float]:
    """One step of an impulse along two tangents towards regularised Coulomb friction,

        impulse = limit * slip / sqrt(|slip|^2 + creep^2),

    where the slip is the other surface's velocity over the box. The result is within the limit.
    """
    compliance = math.sqrt(slip_a**2 + slip_b**2 + creep_m_s**2) / (limit + _TINY_IMPULSE)
    # One step size for both tangents keeps the friction in line with the slip.
    step_size = 1 / (inverse_mass + compliance)
    new_a = old_a + (slip_a - compliance * old_a) * step_size
    new_b = old_b + (slip_b - compliance * old_b) * step_size
    share = min(1.0, limit / math.sqrt(new_a**2 + new_b**2 + _TINY_SQUARE))
    return share * new_a, share * new_b


@kernel
def _advanced(pose: _Pose, twist: _Twist, box: _Box, step_s: float) -> _Pose:
    """The pose one step later."""
    scale, half_s = box.inverse_gyration, step_s / 2
    half_turn = _Vector(
        twist.wx * scale.x * half_s, twist.wy * scale.y * half_s, twist.wz * scale.z * half_s
    )
    return _Pose(
        _add(pose.position, step_s, _Vector(twist.vx, twist.vy, twist.vz)),
        _seen_after_turn(pose.table_x, half_turn),
        _seen_after_turn(pose.table_y, half_turn),
        _seen_after_turn(pose.table_z, half_turn),
    )


@kernel
def _seen_after_turn(axis: _Vector, half_turn: _Vector) -> _Vector:
    """A fixed axis in the box frame, once the box has turned by twice the rotation vector g.

    The Cayley map, a + 2 (a x g + (a x g) x g) / (1 + |g|^2), keeps the axes orthonormal.
    """
    once = _cross(axis, half_turn)
    twice = _cross(once, half_turn)
    return _add(axis, 2 / (1 + _dot(half_turn, half_turn)), _add(once, 1.0, twice))


# Vectors are tuples, which stay in registers; small arrays would be allocated in every step.


@kernel
def _to_box(pose: _Pose, v: _Vector) -> _Vector:
    x, y, z = pose.table_x, pose.table_y, pose.table_z
    return _Vector(
        x.x * v.x + y.x * v.y + z.x * v.z,
        x.y * v.x + y.y * v.y + z.y * v.z,
        x.z * v.x + y.z * v.y + z.z * v.z,
    )


@kernel
def _to_table(pose: _Pose, v: _Vector) -> _Vector:
    return _Vector(_dot(pose.table_x, v), _dot(pose.table_y, v), _dot(pose.table_z, v))


@kernel
def _add(a: _Vector, gain: float, b: _Vector) -> _Vector:
    """a + gain * b."""
    return _Vector(a.x + gain * b.x, a.y + gain * b.y, a.z + gain * b.z)


@kernel
def _dot(a: _Vector, b: _Vector) -> float:
    return a.x * b.x + a.y * b.y + a.z * b.z


@kernel
def _cross(a: _Vector, b: _Vector) -> _Vector:
    return _Vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@kernel
def _add_twist(a: _Twist, gain: float, b: _Twist) -> _Twist:
    """a + gain * b."""
    vx, vy, vz = a.vx + gain * b.vx, a.vy + gain * b.vy, a.vz + gain * b.vz
    return _Twist(vx, vy, vz, a.wx + gain * b.wx, a.wy + gain * b.wy, a.wz + gain * b.wz)


@kernel
def _dot_twists(a: _Twist, b: _Twist) -> float:
    return (a.vx * b.vx + a.vy * b.vy) + (a.vz * b.vz + a.wx * b.wx) + (a.wy * b.wy + a.wz * b.wz)


@kernel
def _store_row(jacobian: np.ndarray, contact: int, row: int, values: _Twist) -> None:
    for column in range(len(values)):
        jacobian[contact, row, column] = values[column]


@kernel
def _stored_row(jacobian: np.ndarray, contact: int, row: int) -> _Twist:
    return _Twist(
        vx=jacobian[contact, row, 0],
        vy=jacobian[contact, row, 1],
        vz=jacobian[contact, row, 2],
        wx=jacobian[contact, row, 3],
        wy=jacobian[contact, row, 4],
        wz=jacobian[contact, row, 5],
    )
