"""Quasi-static pushing of an object by a round marker, with an ellipsoidal limit surface.

After Lynch, Maekawa and Tanie, "Manipulation and active sensing by pushing using tactile
feedback" (IROS 1992). A force f with moment m about the centre of friction gives the box the twist

    v = f,    w = m / c^2,

up to a common scale, where c is the limit surface's radius. The marker sticks while the force that
this takes lies inside its friction cone, and slips otherwise. Anisotropy and the bulge extend that
model, as does quartic.py: see _contact_response.

Points and vectors are complex numbers, x + iy. Multiplying by a unit number such as
`box_from_start` changes their frame. The frames are:

    start      the box's, before the push
    box        the box's, as it moves
    contact    real along the inward normal, imaginary along the face
"""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.polygons import (
    RECTANGLE,
    Polygons,
    nearest_on_polygon,
    nearest_on_rectangle,
)
from pushlab.learning.outcome.quartic import Departure, departure
from pushlab.learning.outcome.strokes import Strokes

_MIN_STEPS = 2
_UNBULGED_SHARE = 1 / 3  # the value of _contact_response's moment_share at which a bulge is nil


class Sliding(NamedTuple):
    """What some strokes do to a box that stays flat on the table."""

    motions: np.ndarray  # (..., 3): x, y and yaw, in the start frame
    pushed_m: np.ndarray  # how far the contact was driven in; for a miss, minus the narrowest gap


class Trials(NamedTuple):
    """Some versions of the physics, with each of which every stroke is made."""

    parameters: np.ndarray  # (trials,) from parameters.as_records
    quartics: np.ndarray  # from quartic.tensors
    # (trials, 3): a force and a moment that the table takes beyond the limit surface's. They are
    # in the box's frame, and in the units of pads.pad_loads.
    drags: np.ndarray
    steps_per_gyration: np.ndarray  # (trials,)


class _Outline(NamedTuple):
    polygon: int  # or RECTANGLE
    half_size: complex
    extra: complex  # how much larger than stated it is, along x and along y
    marker_radius_m: float


class _Friction(NamedTuple):
    """The limit surface of the box on the table, and the marker's friction cone."""

    limit_radius_m: float  # c: the greatest moment over the greatest force
    bulge: float
    quartic: int  # its number among the quartics, if there are any
    center: complex  # in the box frame
    box_anisotropy: complex  # in the box frame
    table_anisotropy: complex  # in the start frame
    marker: float  # Coulomb's coefficient
    drag_force: complex  # see Trials
    drag_moment: float


class _Contact(NamedTuple):
    """Where the marker is nearest to the box, in the box frame."""

    point: complex
    normal: complex  # inward
    gap_m: float  # negative for an overlap


class _Slide(NamedTuple):
    """How far a push has got."""

    shift: complex
    box_from_start: complex
    turn_rad: float
    pushed_m: float
    narrowest_m: float  # of the gaps so far
    force: complex  # of the last step, in the box frame; 0 if that touched nothing


@kernel
def simulate(
    strokes: Strokes,
    trials: Trials,
    constants: Constants,
    kept: int,
) -> Sliding:
    """Make every stroke in every trial.

    The motions are (strokes, trials, kept, 3) and the lengths pushed (strokes, trials, kept), for
    the last `kept` points of each path. The marker's height and speed play no part.
    """
    paths, polygons = strokes.path, strokes.polygons
    parameter_sets, quartics, drags, steps_per_gyration = trials
    gyrations_m = np.abs(strokes.half_size) / math.sqrt(3)
    pushed_m = np.zeros((len(paths), len(parameter_sets), kept))
    motions = np.zeros((len(paths), len(parameter_sets), kept, 3))
    for k, parameters in enumerate(parameter_sets):
        limit_share = math.exp(parameters["log_limit_radius"])
        friction_ratio = math.exp(parameters["log_marker_friction"])
        bulge = constants.max_bulge * math.tanh(parameters["bulge"])
        center = complex(parameters["friction_center_x"], parameters["friction_center_y"])
        of_box = complex(parameters["box_anisotropy_cos"], parameters["box_anisotropy_sin"])
        of_table = complex(parameters["table_anisotropy_cos"], parameters["table_anisotropy_sin"])
        marker_offset = complex(parameters["marker_offset_x_m"], parameters["marker_offset_y_m"])
        outline_offset = complex(parameters["outline_offset_x_m"], parameters["outline_offset_y_m"])
        extra = complex(parameters["extra_half_length_m"], parameters["extra_half_width_m"])
        measured_from_true = cmath.rect(1.0, parameters["outline_offset_rad"])
        true_from_measured = measured_from_true.conjugate()

        for i in range(len(paths)):
            start_from_table, half_size = strokes.heading[i].conjugate(), strokes.half_size[i]
            gyration_m = gyrations_m[i]
            friction = _Friction(
                limit_radius_m=limit_share * gyration_m,
                bulge=bulge,
                quartic=k,
                center=center * gyration_m,
                box_anisotropy=of_box,
                table_anisotropy=_anisotropy_in(of_table, start_from_table),
                marker=constants.typical_marker_friction * friction_ratio,
                drag_force=complex(drags[k, 0], drags[k, 1]),
                drag_moment=drags[k, 2] / limit_share,
            )
            outline = _Outline(strokes.polygon[i], half_size, extra, strokes.marker_radius_m[i])

            # The true marker pushes the true outline, but the motion is that of the measured box.
            error = marker_offset * start_from_table - outline_offset
            slide = _Slide(0j, 1 + 0j, 0.0, 0.0, math.inf, 0j)
            for point in range(1, paths.shape[1]):
                start = (paths[i, point - 1] + error) * true_from_measured
                leg = (paths[i, point] - paths[i, point - 1]) * true_from_measured
                if leg or point == 1:  # shorter paths are padded with their last point
                    needed = (
                        math.sqrt(leg.real**2 + leg.imag**2) / gyration_m * steps_per_gyration[k]
                    )
                    steps = int(min(needed, constants.max_steps)) + _MIN_STEPS
                    slide = _follow(
                        slide, start, leg, steps, outline, polygons, friction, quartics, constants
                    )
                slot = point + kept - paths.shape[1]
                if slot >= 0:
                    swing = outline_offset * (1 - cmath.rect(1.0, slide.turn_rad))
                    shift = slide.shift * measured_from_true + swing
                    motions[i, k, slot, 0], motions[i, k, slot, 1] = shift.real, shift.imag
                    motions[i, k, slot, 2] = slide.turn_rad
                    pushed_m[i, k, slot] = slide.pushed_m - max(slide.narrowest_m, 0.0)
    return Sliding(motions, pushed_m)


@inner_kernel
def _follow(
    slide: _Slide,
    marker: complex,
    leg: complex,
    steps: int,
    outline: _Outline,
    polygons: Polygons,
    friction: _Friction,
    quartics: np.ndarray,
    constants: Constants,
) -> _Slide:
    """Move the marker step by step in the start frame, each time moving the box out of its way."""
    position, box_from_start, yaw_rad, pushed_m, narrowest_m, force = slide
    step = leg * (1 / steps)
    last_start, was_held = 0j, False
    for _ in range(steps):
        marker += step
        end, stride = (marker - position) * box_from_start, step * box_from_start
        start = end - stride
        slip, last_start = start - last_start if was_held else 0j, start
        was_held = force != 0
        if constants.step_order == 1:
            contact = _nearest_contact(end, outline, polygons)
        elif was_held:  # the box gives way, so the marker moves over it only as far as it slips
            contact = _contact_from(start + slip / 2, end, outline, polygons)
        else:
            contact = _first_contact(end, stride, outline, polygons)
        narrowest_m = min(narrowest_m, contact.gap_m)
        contact_from_box = contact.normal.conjugate()
        advance = stride * contact_from_box
        if contact.gap_m >= 0 or advance.real <= 0:
            force = 0j
            continue

        # A marker that met the box part way through the step drags it for that part alone.
        depth_m = min(-contact.gap_m, constants.catch_up * advance.real)
        target = complex(depth_m, advance.imag * min(1.0, depth_m / advance.real))
        arm = contact.point - friction.center
        extra = _departure(friction, quartics, box_from_start, contact.normal, arm, force)
        force, center_shift, turn = _contact_response(
            target, arm * contact_from_box, extra, friction, contact_from_box, constants
        )
        force *= contact.normal

        # The turns are small, so series stand in for exp(i turn / 2) and exp(-i turn).
        shift = center_shift * contact.normal - 1j * turn * friction.center
        position += shift * box_from_start.conjugate() * complex(1, turn / 2)
        box_from_start *= complex(1 - turn * turn / 2, -turn * (1 - turn * turn / 8))
        yaw_rad += turn
        pushed_m += depth_m
    return _Slide(position, box_from_start, yaw_rad, pushed_m, narrowest_m, force)


@inner_kernel
def _departure(
    friction: _Friction,
    quartics: np.ndarray,
    box_from_start: complex,
    normal: complex,
    arm: complex,
    last_force: complex,
) -> Departure:
    """The anisotropies and the quartic, in the contact frame.

    The force changes slowly, so the last step's stands in for the one that is yet to be found.
    """
    anisotropy = friction.box_anisotropy + _anisotropy_in(friction.table_anisotropy, box_from_start)
    if not len(quartics):
        return Departure(0.0, _anisotropy_in(anisotropy, normal.conjugate()), 0j, 0.0)
    force = last_force if last_force else normal
    moment = (arm.conjugate() * force).imag / friction.limit_radius_m
    extra = departure(quartics, friction.quartic, force, moment)
    anisotropy = _anisotropy_in(anisotropy + extra.anisotropy, normal.conjugate())
    return Departure(
        extra.isotropic, anisotropy, extra.coupling * normal.conjugate(), extra.turning
    )


@inner_kernel
def _anisotropy_in(anisotropy: complex, new_from_old: complex) -> complex:
    """An anisotropy in another frame. It repeats every half turn, so it turns twice as fast."""
    return anisotropy * new_from_old * new_from_old


@inner_kernel
def _first_contact(
    end: complex, stride: complex, outline: _Outline, polygons: Polygons
) -> _Contact:
    """For a free marker's step. If its `end` is in the box, the contact is where it went in."""
    contact = _nearest_contact(end, outline, polygons)
    inward_m = (stride * contact.normal.conjugate()).real
    if contact.gap_m >= 0 or inward_m <= 0:
        return contact
    return _contact_from(end - stride * min(1.0, -contact.gap_m / inward_m), end, outline, polygons)


@inner_kernel
def _contact_from(marker: complex, end: complex, outline: _Outline, polygons: Polygons) -> _Contact:
    """The contact of a marker, with the gap that is left if it goes on to `end`."""
    point, normal, gap_m = _nearest_contact(marker, outline, polygons)
    return _Contact(point, normal, gap_m - ((end - marker) * normal.conjugate()).real)


@inner_kernel
def _nearest_contact(marker: complex, outline: _Outline, polygons: Polygons) -> _Contact:
    """A marker whose centre is inside the box pushes from there, away from the nearest face."""
    if outline.polygon == RECTANGLE:
        distance_m, outward = nearest_on_rectangle(marker, outline.half_size + outline.extra)
    else:
        distance_m, outward = nearest_on_polygon(marker, polygons, outline.polygon)
        distance_m -= outline.extra.real * outward.real**2 + outline.extra.imag * outward.imag**2
    point = marker - max(distance_m, 0.0) * outward
    return _Contact(point, -outward, distance_m - outline.marker_radius_m)


@inner_kernel
def _contact_response(
    target: complex,
    arm: complex,
    extra: Departure,
    friction: _Friction,
    contact_from_box: complex,
    constants: Constants,
) -> tuple[complex, complex, float]:
    """The force's direction, the centre of friction's shift and the turn, for an advance `target`.

    All is in the contact frame, and `arm` runs from the centre of friction to the contact. A force
    f has the load (f, l . f), with the levers l = (-arm_t, arm_n) / c. It moves the contact by K f:

        K = [I l] (I + B) [I l]^T

    is the compliance, where B is the `extra`. A sticking marker needs f = K^-1 target. If that is
    outside the friction cone, f lies on the cone's edge, and only the target's normal part is met.
    The bulge scales the turn with the share of the load that is a moment. A drag uses up a share
    of the load, whose size is taken from the force's normal part.
    """
    per_m = 1 / friction.limit_radius_m
    lever_n, lever_t = -arm.imag * per_m, arm.real * per_m
    moment_share = lever_n**2 / (lever_n**2 + 1)
    turning = 1 + extra.turning + friction.bulge * (moment_share - _UNBULGED_SHARE)
    sliding, anisotropy, coupling = 1 + extra.isotropic, extra.anisotropy, extra.coupling
    turn_n, turn_t = coupling.real + turning * lever_n, coupling.imag + turning * lever_t
    k_nn = sliding + anisotropy.real + (turn_n + coupling.real) * lever_n
    k_tt = sliding - anisotropy.real + (turn_t + coupling.imag) * lever_t
    k_nt = anisotropy.imag + turn_n * lever_t + coupling.imag * lever_n
    k_tn, drag = k_nt, 0j
    if friction.drag_force or friction.drag_moment:
        load = math.sqrt(lever_n**2 + 1)
        drag, moment = load * friction.drag_force * contact_from_box, load * friction.drag_moment
        k_nn, k_tn = k_nn - drag.real - moment * lever_n, k_tn - drag.imag - moment * lever_t
        turn_n -= moment

    # Only the sticking force's direction matters, so K's determinant is left out.
    sticking_n = k_tt * target.real - k_nt * target.imag
    sticking_t = k_nn * target.imag - k_tn * target.real
    sticks = abs(sticking_t) < friction.marker * sticking_n
    t_over_n = sticking_t / sticking_n if sticks else math.copysign(friction.marker, sticking_t)

    force_n = target.real / max(k_nn + k_nt * t_over_n, constants.min_compliance)
    force, moment = complex(force_n, force_n * t_over_n), force_n * (lever_n + lever_t * t_over_n)
    shift = sliding * force + anisotropy * force.conjugate() + coupling * moment - drag * force_n
    return complex(1, t_over_n), shift, force_n * (turn_n + turn_t * t_over_n) * per_m
