"""The impulses at a rigid body's contacts in one time step, with Coulomb friction.

Within a stroke each impulse waits for the last, which leaves the processor mostly idle. So several
strokes are made side by side, each in a *lane*, and the solver's innermost loop is over the lanes.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.learning.outcome.constants import Constants

MARKER = -1  # the last contact; the others are the feet
NORMAL, TANGENT_A, TANGENT_B = range(3)  # a contact's rows

_GRAVITY_M_S2 = 9.81
_TINY_IMPULSE, _TINY_SQUARE = 1e-12, 1e-30  # keep an unloaded contact from dividing by zero


class Material(NamedTuple):
    """Tremor and chatter make friction fade when the slip is slower than a creep speed."""

    table_friction: float
    marker_friction: float
    mass_height_share: float  # the centre of mass's height, over the box's
    table_creep_m_s: float
    marker_creep_m_s: float


class Twist(NamedTuple):
    """A velocity in the table frame, and an angular one in the box's times the radii of gyration.

    A row of the Jacobian has the same form.
    """

    vx: float
    vy: float
    vz: float
    wx: float
    wy: float
    wz: float


class Contacts(NamedTuple):
    jacobian: np.ndarray  # (lanes, contacts, rows, 6): from a twist to the speed along each row
    targets_m_s: np.ndarray  # (lanes, contacts, rows): the speeds that leave no gap and no slip
    impulses: np.ndarray  # (lanes, contacts, rows)
    present: np.ndarray  # (lanes, contacts): which take part in this step


@inner_kernel
def solve(
    contacts: Contacts,
    twists: np.ndarray,
    lanes: np.ndarray,
    material: Material,
    constants: Constants,
) -> None:
    """Add gravity and the impulses to some lanes' twists, by projected Gauss-Seidel.

    Few sweeps suffice, because they start from the last step's impulses, as in Catto, "Iterative
    dynamics with temporal coherence" (2005).
    """
    jacobian, _, impulses, present = contacts
    count, gravity = present.shape[1], Twist(0.0, 0.0, -_GRAVITY_M_S2, 0.0, 0.0, 0.0)
    for lane in lanes:
        twist = _add_twist(stored_twist(twists, (lane,)), constants.step_s, gravity)
        for c in range(count):
            for row in range(3):
                impulse = impulses[lane, c, row] = impulses[lane, c, row] * present[lane, c]
                twist = _add_twist(twist, impulse, stored_twist(jacobian, (lane, c, row)))
        store_twist(twists, (lane,), twist)
    for _ in range(int(constants.sweeps)):
        for c in range(count):
            is_marker = c == count - 1
            friction = material.marker_friction if is_marker else material.table_friction
            creep_m_s = material.marker_creep_m_s if is_marker else material.table_creep_m_s
            for lane in lanes:
                if present[lane, c]:
                    _relax(contacts, twists, lane, c, friction, creep_m_s)


@inner_kernel
def _relax(
    contacts: Contacts, twists: np.ndarray, lane: int, c: int, friction: float, creep_m_s: float
) -> None:
    """Contact c takes the load that meets its target, unless that would pull; then its friction."""
    jacobian, targets_m_s, impulses, _ = contacts
    twist, normal = stored_twist(twists, (lane,)), stored_twist(jacobian, (lane, c, NORMAL))
    old_load = impulses[lane, c, NORMAL]
    shortfall_m_s = targets_m_s[lane, c, NORMAL] - _dot_twists(normal, twist)
    load = max(old_load + shortfall_m_s * (1 / _dot_twists(normal, normal)), 0.0)
    if load == 0 and old_load == 0:
        return
    twist = _add_twist(twist, load - old_load, normal)

    a = stored_twist(jacobian, (lane, c, TANGENT_A))
    b = stored_twist(jacobian, (lane, c, TANGENT_B))
    old_a, old_b = impulses[lane, c, TANGENT_A], impulses[lane, c, TANGENT_B]
    new_a, new_b = _friction_impulse(
        old_a,
        old_b,
        slip_a=targets_m_s[lane, c, TANGENT_A] - _dot_twists(a, twist),
        slip_b=targets_m_s[lane, c, TANGENT_B] - _dot_twists(b, twist),
        inverse_mass=max(_dot_twists(a, a), _dot_twists(b, b)),
        limit=friction * load,
        creep_m_s=creep_m_s,
    )
    store_twist(twists, (lane,), _add_twist(_add_twist(twist, new_a - old_a, a), new_b - old_b, b))
    impulses[lane, c, NORMAL] = load
    impulses[lane, c, TANGENT_A], impulses[lane, c, TANGENT_B] = new_a, new_b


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
def _add_twist(a: Twist, gain: float, b: Twist) -> Twist:
    """a + gain * b."""
    vx, vy, vz = a.vx + gain * b.vx, a.vy + gain * b.vy, a.vz + gain * b.vz
    return Twist(vx, vy, vz, a.wx + gain * b.wx, a.wy + gain * b.wy, a.wz + gain * b.wz)


@kernel
def _dot_twists(a: Twist, b: Twist) -> float:
    return (a.vx * b.vx + a.vy * b.vy) + (a.vz * b.vz + a.wx * b.wx) + (a.wy * b.wy + a.wz * b.wz)


@inner_kernel
def store_twist(array: np.ndarray, at: tuple[int, ...], values: Twist) -> None:
    for column in range(len(values)):
        array[(*at, column)] = values[column]


@inner_kernel
def stored_twist(array: np.ndarray, at: tuple[int, ...]) -> Twist:
    vx, vy, vz = array[(*at, 0)], array[(*at, 1)], array[(*at, 2)]
    return Twist(vx, vy, vz, array[(*at, 3)], array[(*at, 4)], array[(*at, 5)])
