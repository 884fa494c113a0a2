"""A box that can lean and fall: a rigid body on its four lower corners, pushed by a ball.

Time-stepping with Coulomb friction, solved by projected Gauss-Seidel. The velocity is held as
(v, sqrt(inertia) w) per unit mass, with w in the box's frame, so that the mass matrix is 1.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from pushlab.jit import kernel

if TYPE_CHECKING:
    from pushlab.learning.outcome.constants import Constants

# Columns of the result, after x, y and yaw. LEAN is the greatest tilt, as a share of the tilt at
# which the box balances; past 1 it goes on growing with the stroke that was left.
LEAN = 3

_GRAVITY_M_S2 = 9.81
_MARKER = 4  # the contact after the four corners


@kernel
def simulate(
    start: np.ndarray,
    end: np.ndarray,
    sizes: np.ndarray,
    material: np.ndarray,
    constants: Constants,
) -> np.ndarray:
    """Return (strokes, 4). Each row of `sizes` is the three half-sides and the marker's height,
    speed and radius.

    `material` is the table's friction, the marker's, the centre of mass as a share of the height,
    and for each of those two contacts the speed of slip below which tremor makes friction fade.
    """
    results = np.zeros((len(start), 4))
    friction, creep = np.full(5, material[0]), np.full(5, material[3])
    friction[_MARKER], creep[_MARKER] = material[1], material[4]
    for i in range(len(start)):
        _push(start[i], end[i], sizes[i], friction, material[2], creep, constants, results[i])
    return results


@kernel
def _push(
    start: complex,
    end: complex,
    size: np.ndarray,
    friction: np.ndarray,
    mass_share: float,
    creep: np.ndarray,
    constants: Constants,
    result: np.ndarray,
) -> None:
    hx, hy, hz, height_m, speed_m_s, radius_m = size
    step_s, sweeps = constants.step_s, int(constants.sweeps)
    mass_m = 2 * hz * mass_share
    low, high = (-hx, -hy, -mass_m), (hx, hy, 2 * hz - mass_m)
    ease = np.sqrt(3 / np.array([hy * hy + hz * hz, hx * hx + hz * hz, hx * hx + hy * hy]))
    position, rotation, velocity = np.array([0.0, 0.0, mass_m]), np.eye(3), np.zeros(6)
    rows, wanted, impulses = np.zeros((5, 3, 6)), np.zeros((5, 3)), np.zeros((5, 3))
    steps = int(abs(end - start) / (speed_m_s * step_s)) + 1
    step, moving = (end - start) * (1 / steps), False
    for k in range(steps + int(constants.settling_steps)):
        tip = start + k * step
        ball = (tip.real - position[0], tip.imag - position[1], height_m - position[2])
        near = k < steps and _marker_rows(
            ball, radius_m, step, step_s, low, high, rotation, ease, rows, wanted
        )
        if not (near or moving):
            continue
        _corner_rows(low, position[2], step_s, rotation, ease, rows, wanted)
        velocity[2] -= _GRAVITY_M_S2 * step_s
        _solve(rows, wanted, friction, creep, 5 if near else 4, sweeps, impulses, velocity)
        _advance(position, rotation, velocity, ease, step_s)
        lean = max(abs(rotation[2, 0]) / hx, abs(rotation[2, 1]) / hy) * mass_m / rotation[2, 2]
        result[LEAN] = max(result[LEAN], lean)
        if lean > constants.fallen_lean:
            result[LEAN] = constants.fallen_lean + max(steps - k, 0) * abs(step) / (hx + hy)
            position += hz * rotation[:, 2] / math.hypot(rotation[0, 2], rotation[1, 2])
            break
        sliding = velocity[0] ** 2 + velocity[1] ** 2 + velocity[5] ** 2
        moving = lean > constants.resting_lean or sliding > constants.resting_speed_m_s**2
    result[0], result[1] = position[0], position[1]
    result[2] = math.atan2(rotation[1, 0] - rotation[0, 1], rotation[0, 0] + rotation[1, 1])


@kernel
def _to_box(rotation: np.ndarray, v: tuple) -> tuple[float, float, float]:
    return (
        rotation[0, 0] * v[0] + rotation[1, 0] * v[1] + rotation[2, 0] * v[2],
        rotation[0, 1] * v[0] + rotation[1, 1] * v[1] + rotation[2, 1] * v[2],
        rotation[0, 2] * v[0] + rotation[1, 2] * v[1] + rotation[2, 2] * v[2],
    )


@kernel
def _cross(a: tuple, b: tuple) -> tuple[float, float, float]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _corner_rows(
    low: tuple,
    height_m: float,
    step_s: float,
    rotation: np.ndarray,
    ease: np.ndarray,
    rows: np.ndarray,
    wanted: np.ndarray,
) -> None:
    """Each contact has three rows: along its normal, then along two tangents."""
    for corner in range(4):
        arm = (low[0] * (1 - 2 * (corner & 1)), low[1] * (1 - (corner & 2)), low[2])
        for row in range(3):
            axis = (row + 2) % 3
            lever = _cross(arm, (rotation[axis, 0], rotation[axis, 1], rotation[axis, 2]))
            rows[corner, row, axis] = 1.0
            for j in range(3):
                rows[corner, row, 3 + j] = lever[j] * ease[j]
        rise_m = rotation[2, 0] * arm[0] + rotation[2, 1] * arm[1] + rotation[2, 2] * arm[2]
        wanted[corner, 0] = -(height_m + rise_m) / step_s


@kernel
def _marker_rows(
    ball: tuple,
    radius_m: float,
    step: complex,
    step_s: float,
    low: tuple,
    high: tuple,
    rotation: np.ndarray,
    ease: np.ndarray,
    rows: np.ndarray,
    wanted: np.ndarray,
) -> bool:
    """Return whether the ball is near enough to touch within this step."""
    x, y, z = _to_box(rotation, ball)
    arm = (min(max(x, low[0]), high[0]), min(max(y, low[1]), high[1]), min(max(z, low[2]), high[2]))
    x, y, z = arm[0] - x, arm[1] - y, arm[2] - z
    distance, level = math.sqrt(x * x + y * y + z * z), math.sqrt(x * x + y * y)
    if level < 1e-9 or distance - radius_m > 2 * abs(step):
        return False
    normal, along = (x / distance, y / distance, z / distance), (-y / level, x / level, 0.0)
    for row, axis in enumerate((normal, along, _cross(normal, along))):
        lever = _cross(arm, axis)
        for j in range(3):
            turned = rotation[j, 0] * axis[0] + rotation[j, 1] * axis[1] + rotation[j, 2] * axis[2]
            rows[_MARKER, row, j], rows[_MARKER, row, 3 + j] = turned, lever[j] * ease[j]
        advance = rows[_MARKER, row, 0] * step.real + rows[_MARKER, row, 1] * step.imag
        wanted[_MARKER, row] = advance / step_s
    wanted[_MARKER, 0] += min(radius_m - distance, abs(step) / 2) / step_s
    return True


@kernel
def _solve(
    rows: np.ndarray,
    wanted: np.ndarray,
    friction: np.ndarray,
    creep: np.ndarray,
    contacts: int,
    sweeps: int,
    impulses: np.ndarray,
    velocity: np.ndarray,
) -> None:
    """Start from the last step's impulses, which are nearly right."""
    u = (velocity[0], velocity[1], velocity[2], velocity[3], velocity[4], velocity[5])
    impulses[contacts:] = 0
    for c in range(contacts):
        for row in range(3):
            u = _plus(u, impulses[c, row], _row(rows, c, row))
    for _ in range(sweeps):
        for c in range(contacts):
            n, s, t = _row(rows, c, 0), _row(rows, c, 1), _row(rows, c, 2)
            load = max(impulses[c, 0] + (wanted[c, 0] - _dot(n, u)) * (1 / _dot(n, n)), 0.0)
            if load == 0 and impulses[c, 0] == 0:
                continue
            u = _plus(u, load - impulses[c, 0], n)
            slip_s, slip_t = wanted[c, 1] - _dot(s, u), wanted[c, 2] - _dot(t, u)
            give = math.sqrt(slip_s**2 + slip_t**2 + creep[c] ** 2) / (friction[c] * load + 1e-12)
            # One step size for both tangents keeps friction opposite to the slip.
            size = 1 / (max(_dot(s, s), _dot(t, t)) + give)
            first = impulses[c, 1] + (slip_s - give * impulses[c, 1]) * size
            second = impulses[c, 2] + (slip_t - give * impulses[c, 2]) * size
            share = min(1.0, friction[c] * load / math.sqrt(first**2 + second**2 + 1e-30))
            u = _plus(
                _plus(u, share * first - impulses[c, 1], s), share * second - impulses[c, 2], t
            )
            impulses[c, 0], impulses[c, 1], impulses[c, 2] = load, share * first, share * second
    for j in range(6):
        velocity[j] = u[j]


@kernel
def _row(rows: np.ndarray, c: int, r: int) -> tuple:
    return rows[c, r, 0], rows[c, r, 1], rows[c, r, 2], rows[c, r, 3], rows[c, r, 4], rows[c, r, 5]


@kernel
def _dot(a: tuple, b: tuple) -> float:
    return (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3]) + (a[4] * b[4] + a[5] * b[5])


@kernel
def _plus(a: tuple, k: float, b: tuple) -> tuple:
    x, y, z = a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2]
    return x, y, z, a[3] + k * b[3], a[4] + k * b[4], a[5] + k * b[5]


@kernel
def _advance(
    position: np.ndarray,
    rotation: np.ndarray,
    velocity: np.ndarray,
    ease: np.ndarray,
    step_s: float,
) -> None:
    """Move for one step. The Cayley map keeps the rotation orthonormal."""
    half_s = step_s / 2
    g = (
        velocity[3] * ease[0] * half_s,
        velocity[4] * ease[1] * half_s,
        velocity[5] * ease[2] * half_s,
    )
    gain = 2 / (1 + g[0] ** 2 + g[1] ** 2 + g[2] ** 2)
    for i in range(3):
        position[i] += velocity[i] * step_s
        once = _cross((rotation[i, 0], rotation[i, 1], rotation[i, 2]), g)
        twice = _cross(once, g)
        for j in range(3):
            rotation[i, j] += gain * (once[j] + twice[j])
