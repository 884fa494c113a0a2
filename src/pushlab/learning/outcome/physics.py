"""Quasi-static pushing of a box by a round marker, with an ellipsoidal limit surface.

After Lynch, Maekawa and Tanie (1992): the box's twist is a linear map of the contact wrench, and
the marker sticks while the force stays inside its friction cone. Points are complex numbers.
"""

from __future__ import annotations

import cmath
import math
from typing import TYPE_CHECKING

import numpy as np

from pushlab.jit import kernel

if TYPE_CHECKING:
    from pushlab.learning.outcome.constants import Constants

# name: the spread expected before any data. All zero is a uniform box on a uniform table.
PARAMETERS = {
    "spin": 0.4,  # log of the limit surface's radius, over the box's radius of gyration
    "grip": 0.7,  # log of the marker's friction, over the typical one
    "center_x": 0.1,  # centre of friction, in radii of gyration
    "center_y": 0.1,
    "box_grain_a": 0.07,  # anisotropy of the table's friction that turns with the box
    "box_grain_b": 0.07,
    "table_grain_a": 0.07,  # and that stays with the table
    "table_grain_b": 0.07,
    "tip_x": 0.002,  # metres by which the marker is mis-measured, in the table's frame
    "tip_y": 0.002,
    "origin_x": 0.002,  # and the box's outline, in its own frame
    "origin_y": 0.002,
    "origin_yaw": 0.02,
    "length": 0.001,  # metres added to each half-side
    "width": 0.001,
    "bulge": 0.4,  # how far the limit surface departs from an ellipsoid
}

# Columns of the result. X, Y and YAW are the box's motion in the frame it started in.
X, Y, YAW = range(3)
PUSHED = 3  # metres that the contact was driven in; for a miss, minus the narrowest gap
OUTPUTS = 4


@kernel
def simulate(
    start: np.ndarray,
    end: np.ndarray,
    heading: np.ndarray,
    half_size: np.ndarray,
    radius_m: np.ndarray,
    parameter_sets: np.ndarray,
    constants: Constants,
) -> np.ndarray:
    """Return (strokes, parameter sets, OUTPUTS). The first five arguments are as in Strokes."""
    results = np.zeros((len(start), len(parameter_sets), OUTPUTS))
    for k, values in enumerate(parameter_sets):
        spin, grip = math.exp(values[0]), constants.typical_grip * math.exp(values[1])
        center, box_grain, table_grain, tip, origin = values[2:12].copy().view(np.complex128)
        skew = cmath.rect(1.0, values[12])
        bulge = constants.max_bulge * math.tanh(values[15])
        contact = (grip, bulge, constants.min_compliance, constants.catch_up)
        for i in range(len(start)):
            to_box = heading[i].conjugate()
            gyration = abs(half_size[i]) / math.sqrt(3)
            shift = tip * to_box - origin
            table = (spin * gyration, center * gyration, box_grain, table_grain * to_box * to_box)
            outline = (half_size[i].real + values[13], half_size[i].imag + values[14], radius_m[i])
            stroke = (end[i] - start[i]) * skew.conjugate()
            needed = abs(end[i] - start[i]) / gyration * constants.steps_per_gyration
            steps = int(min(needed, constants.max_steps)) + 2
            result = results[i, k]
            first = (start[i] + shift) * skew.conjugate()
            _follow(first, stroke * (1 / steps), steps, outline, table, contact, result)
            moved = complex(result[X], result[Y]) * skew + origin * (
                1 - cmath.rect(1.0, result[YAW])
            )
            result[X], result[Y] = moved.real, moved.imag
    return results


@kernel
def _follow(
    tip: complex,
    step: complex,
    steps: int,
    outline: tuple,
    table: tuple,
    contact: tuple,
    result: np.ndarray,
) -> None:
    """Move the marker step by step, each time moving the box just out of its way."""
    spin_m, center, box_grain, table_grain = table
    grip, bulge, min_compliance, catch_up = contact
    position, to_box, narrowest = 0j, 1 + 0j, math.inf
    for _ in range(steps):
        tip += step
        point, normal, gap = _contact((tip - position) * to_box, outline)
        narrowest = min(narrowest, gap)
        to_contact = normal.conjugate()
        advance = step * to_box * to_contact
        if gap >= 0 or advance.real <= 0:
            continue
        depth = min(-gap, catch_up * advance.real)
        wanted = complex(depth, advance.imag * min(1.0, depth / advance.real))
        grain = (box_grain + table_grain * to_box * to_box) * to_contact * to_contact
        arm = (point - center) * to_contact
        force, turn = _yield(wanted, arm, grain, spin_m, grip, bulge, min_compliance)
        slide = (force + grain * force.conjugate()) * normal - 1j * turn * center
        position += slide * to_box.conjugate() * complex(1, turn / 2)
        to_box *= complex(1 - turn * turn / 2, -turn * (1 - turn * turn / 8))
        result[YAW] += turn
        result[PUSHED] += depth
    result[X], result[Y] = position.real, position.imag
    result[PUSHED] -= max(narrowest, 0.0)


@kernel
def _contact(tip: complex, outline: tuple) -> tuple[complex, complex, float]:
    """The outline's point nearest to the marker, the inward normal there, and the gap."""
    half_x, half_y, radius_m = outline
    point = complex(min(max(tip.real, -half_x), half_x), min(max(tip.imag, -half_y), half_y))
    out_x, out_y = abs(tip.real) - half_x, abs(tip.imag) - half_y
    if out_x > 0 and out_y > 0:
        distance = math.sqrt(out_x * out_x + out_y * out_y)
        return point, (point - tip) * (1 / distance), distance - radius_m
    if out_x > out_y:
        return point, complex(-math.copysign(1, tip.real), 0), out_x - radius_m
    return point, complex(0, -math.copysign(1, tip.imag)), out_y - radius_m


@kernel
def _yield(
    wanted: complex,
    arm: complex,
    grain: complex,
    spin_m: float,
    grip: float,
    bulge: float,
    min_compliance: float,
) -> tuple[complex, float]:
    """The scaled force, and the turn, that move the contact as wanted; real is the normal."""
    lever_n, lever_t = -arm.imag, arm.real
    ease = (1 + bulge * (lever_n**2 / (lever_n**2 + spin_m**2) - 1 / 3)) / spin_m**2
    nn = 1 + grain.real + ease * lever_n * lever_n
    tt = 1 - grain.real + ease * lever_t * lever_t
    nt = grain.imag + ease * lever_n * lever_t
    normal, tangent = tt * wanted.real - nt * wanted.imag, nn * wanted.imag - nt * wanted.real
    sticks = abs(tangent) < grip * normal
    slope = tangent / normal if sticks else math.copysign(grip, tangent)
    normal = wanted.real / max(nn + nt * slope, min_compliance)
    return complex(normal, normal * slope), ease * normal * (lever_n + lever_t * slope)
