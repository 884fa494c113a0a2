"""Robust least squares for the step that takes a guessed box to the one in the frame.

The step x has eleven numbers: translation, rotation, change of size and change of colour offset
(layout.py). It is small, so each measurement y is taken to be linear in it, with a Jacobian row J
and a residual r = y - J x. The solver minimises

    prior(x) + sum over the measurements of tukey(r) / variance

for three kinds of measurement:

    face point     y is a depth reading's height above the guessed face, in metres
    depth edge     y is how far outside the guessed edge the face ends in depth, in pixels
    colour edge    y is how far outside the guessed edge the colour changes, in pixels

The method is iteratively reweighted least squares with Tukey's biweight (Beaton and Tukey, 1974).
Each iteration weighs the measurements by their residuals at the last x,

    w = (1 - (r / gate)^2)^2 inside the gate, and 0 outside it

and solves the normal equations H x = g, where

    H = H_prior + sum(w J'J / variance)        g = g_prior + sum(w J'y / variance)

A hand over the box lies outside the gate, and so has no pull at all. The images are read once,
before solving, so J and y stay fixed: a call to solve() is one Gauss-Newton step, and fit.py
repeats it if the guess was far off.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.perception.box.layout import (
    COUNT_AREA,
    COUNT_BEHIND,
    COUNT_INLIERS,
    COUNT_NEAR_MISSES,
    FACE_AREA_PX,
    FACE_FACING,
    FACE_PX_PER_POINT,
    FACE_SIGN,
    FACE_START,
    FACE_STOP,
    HALF_SIZE,
    PEAK_PX,
    PEAK_WEIGHT,
    PEAKS,
    POINT_HEIGHT,
    POINT_U,
    POINT_V,
    RHS,
    ROTATION,
    TRANSLATION,
    UNKNOWNS,
)

# How much a face is trusted: see _face_weight.
MAX_INDEPENDENT_POINTS = 1500.0  # no face counts as more readings, or a large one drowns the edges
MAX_CORRELATION = 0.55  # a misplaced face has correlated residuals too, and must keep some pull
TRIMMED_VARIANCE_GAIN = 1.4  # makes up for the scatter that Tukey's weights trim away
MIN_VARIANCE_SHARE = 0.1  # of the noise model's, so that very smooth depth has a finite weight
NOISE_MODEL_POINTS = 20  # a face with few points has too little scatter to judge its noise by
FULL_FACING = 0.45  # depth cameras bend faces that they see more steeply than this cosine

LANES = 32  # float32 values that an unrolled vector loop takes at a time
NEAR_MISS_M = 0.015  # what lies this close before a face is more often the real face than a hand


class Weighting(NamedTuple):
    """How to weigh one kind of measurement, in its own unit."""

    std: float  # the standard deviation of an inlier
    first_gate: float  # Tukey's gate starts wide, to take in a poor guess,
    last_gate: float  # and ends narrow, to shut out what is not the box


@kernel
def solve(
    points: np.ndarray,
    faces: np.ndarray,
    depth_lines: np.ndarray,
    color_lines: np.ndarray,
    weightings: tuple[Weighting, Weighting, Weighting],
    prior: np.ndarray,
    step: np.ndarray,
    iterations: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best step, (11,), and its normal equations [H | g], (11, 12), with the prior's.

    `points` (3, n) and `faces` (3, 6) come from projection.face_points, and the scan lines from
    edges.py. `weightings` are for face points, depth edges and colour edges. `prior` is (11, 12),
    and `step` gives the first residuals. There must be at least three iterations: the gates
    narrow geometrically, and the last two iterations both use the last gate.
    """
    face, depth_edge, color_edge = weightings
    equations = prior
    for iteration in range(iterations):
        progress = min(iteration / (iterations - 2), 1.0)
        equations = prior.copy()
        for axis in range(3):
            _add_face(equations, points, faces[axis], axis, step, face.std, _gate(face, progress))
        _add_lines(equations, depth_lines, step, depth_edge.std, _gate(depth_edge, progress))
        _add_lines(equations, color_lines, step, color_edge.std, _gate(color_edge, progress))
        solved = equations.copy()
        _eliminate(solved)
        step = solved[:, RHS].copy()
    return step, equations


@kernel
def _eliminate(system: np.ndarray) -> None:
    """Turn [H | B] into [I | H^-1 B] in place, by Gauss-Jordan elimination.

    H is positive definite, so it needs no pivoting, and so small that LAPACK's set-up takes longer.
    """
    for pivot in range(UNKNOWNS):
        scale = 1.0 / system[pivot, pivot]
        for column in range(pivot, system.shape[1]):
            system[pivot, np.uint64(column)] *= scale
        for row in range(UNKNOWNS):
            if row != pivot:
                factor = system[row, pivot]
                for column in range(np.uint64(pivot), np.uint64(system.shape[1])):
                    system[row, column] -= factor * system[pivot, column]


@kernel
def step_and_covariance(equations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the step H^-1 g, (11,), and its covariance H^-1, (11, 11)."""
    system = np.hstack((equations, np.eye(UNKNOWNS)))
    _eliminate(system)
    return system[:, RHS].copy(), system[:, RHS + 1 :].copy()


@kernel
def _gate(weighting: Weighting, progress: float) -> float:
    """The gate, from the first at progress 0 to the last at 1."""
    return weighting.first_gate * (weighting.last_gate / weighting.first_gate) ** progress


@kernel
def _face_points(points: np.ndarray, face: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The u, v and height of one face's points, each (n,)."""
    start, stop = int(face[FACE_START]), int(face[FACE_STOP])
    return (
        points[POINT_U, start:stop],
        points[POINT_V, start:stop],
        points[POINT_HEIGHT, start:stop],
    )


@kernel
def _face_rise(face: np.ndarray, axis: int, step: np.ndarray) -> tuple[float, float, float]:
    """A step moves a face's point (u, v) outwards by J x = rise + rise_u * u + rise_v * v.

    u and v run along the two axes after `axis`. A rotation about one tilts the face along the
    other. Returns the rise in metres, and the other two in metres per metre.
    """
    sign, u_axis, v_axis = face[FACE_SIGN], (axis + 1) % 3, (axis + 2) % 3
    return (
        sign * step[TRANSLATION + axis] + step[HALF_SIZE + axis],
        -sign * step[ROTATION + v_axis],
        sign * step[ROTATION + u_axis],
    )


@kernel
def _add_face(
    equations: np.ndarray,
    points: np.ndarray,
    face: np.ndarray,
    axis: int,
    step: np.ndarray,
    std_m: float,
    gate_m: float,
) -> None:
    """Add one face's point-to-plane residuals to the normal equations, in place.

    A point's Jacobian has four entries that are not zero, and each is 1, u or v, with a sign (see
    _face_rise). So sum(w J'J) and sum(w J'y) need only the weighted sums of the products of 1, u,
    v and the height h. They are summed in float32, so that more of them fit a vector register.
    """
    us, vs, heights_m = _face_points(points, face)
    rises = _face_rise(face, axis, step)
    rise, rise_u, rise_v = np.float32(rises[0]), np.float32(rises[1]), np.float32(rises[2])
    one, zero, per_gate_squared = np.float32(1.0), np.float32(0.0), np.float32(gate_m**-2)
    sum_w = sum_u = sum_v = sum_uu = sum_uv = sum_vv = sum_h = sum_uh = sum_vh = zero
    weighted_residuals = np.zeros(len(us) + 1, np.float32)  # sqrt(w) r, and a last zero
    for n in range(len(us)):
        u, v, h = us[n], vs[n], heights_m[n]
        residual = h - rise - rise_u * u - rise_v * v
        root_w = one - residual * residual * per_gate_squared
        root_w = root_w if root_w > zero else zero
        w, weighted_residuals[n] = root_w * root_w, root_w * residual
        sum_w, sum_u, sum_v, sum_h = sum_w + w, sum_u + w * u, sum_v + w * v, sum_h + w * h
        sum_uu, sum_uv, sum_vv = sum_uu + w * u * u, sum_uv + w * u * v, sum_vv + w * v * v
        sum_uh, sum_vh = sum_uh + w * u * h, sum_vh + w * v * h
    weight = _face_weight(weighted_residuals, sum_w, face[FACE_FACING], std_m)

    # Rows and columns are the terms 1, u and v.
    term_by_term = ((sum_w, sum_u, sum_v), (sum_u, sum_uu, sum_uv), (sum_v, sum_uv, sum_vv))
    term_by_height = (sum_h, sum_uh, sum_vh)
    constant, u_term, v_term = 0, 1, 2
    sign, u_axis, v_axis = face[FACE_SIGN], (axis + 1) % 3, (axis + 2) % 3
    jacobian = (  # for each entry: the unknown, the sign and the term
        (TRANSLATION + axis, sign, constant),
        (HALF_SIZE + axis, 1.0, constant),
        (ROTATION + v_axis, -sign, u_term),
        (ROTATION + u_axis, sign, v_term),
    )
    for row, row_sign, row_term in jacobian:
        equations[row, RHS] += weight * row_sign * term_by_height[row_term]
        for column, column_sign, column_term in jacobian:
            total = term_by_term[row_term][column_term]
            equations[row, column] += weight * row_sign * column_sign * total


@kernel
def _face_weight(
    weighted_residuals: np.ndarray, sum_w: np.float32, facing: float, std_m: float
) -> float:
    """The weight of each point on a face, 1/m^2: trust / (variance * points per independent one).

    The variance is the residuals' own, but never more than the noise model's, std_m^2. Neighbouring
    pixels share their errors, so many are worth only one reading. With a correlation c between
    neighbours that is (1 + c) / (1 - c) along a row, as for an AR(1) series, and its square over
    an area. Trust falls from 1 as the face is seen more steeply.
    """
    sum_squares = sum_neighbors = np.float32(0.0)
    for n in range(len(weighted_residuals) - 1):
        sum_squares += weighted_residuals[n] * weighted_residuals[n]
        sum_neighbors += weighted_residuals[n] * weighted_residuals[n + 1]
    correlation = min(max(float(sum_neighbors / (sum_squares + 1e-12)), 0.0), MAX_CORRELATION)
    per_independent = ((1 + correlation) / (1 - correlation)) ** 2 + sum_w / MAX_INDEPENDENT_POINTS
    modelled = (MIN_VARIANCE_SHARE * sum_w + NOISE_MODEL_POINTS) * std_m**2
    variance = min(float((TRIMMED_VARIANCE_GAIN * sum_squares + modelled) / (sum_w + 1)), std_m**2)
    trust = min(facing / FULL_FACING, 1.0) ** 2
    return float(trust / (variance * per_independent))


@inner_kernel
def _edge_motion_px(line: np.ndarray, step: np.ndarray) -> float:
    """J x: how far a step moves a scan line's edge outwards."""
    motion_px = 0.0
    for k in range(UNKNOWNS):
        motion_px += line[k] * step[k]
    return motion_px


@inner_kernel
def _best_peak(line: np.ndarray, step: np.ndarray, gate_px: float) -> tuple[float, float]:
    """The measurement y and weight w of a line: its peak with the most own weight times Tukey's.

    Choosing again in each iteration lets a line change from print to the true edge as the other
    measurements move the box. The weight is 0 if no peak is inside the gate.
    """
    motion_px, best_px, best_weight = _edge_motion_px(line, step), 0.0, 0.0
    for peak in range(PEAKS):
        in_gates = (line[PEAK_PX + peak] - motion_px) / gate_px
        weight = line[PEAK_WEIGHT + peak] * max(1.0 - in_gates * in_gates, 0.0) ** 2
        if weight > best_weight:
            best_px, best_weight = line[PEAK_PX + peak], weight
    return best_px, best_weight


@kernel
def _add_lines(
    equations: np.ndarray, lines: np.ndarray, step: np.ndarray, std_px: float, gate_px: float
) -> None:
    """Add sum(w J'[J | y]) / std^2 over the scan lines, (n, LINE_FIELDS), in place."""
    # One column of sqrt(w) [J | y] / std for each inlier, so that the sums run along memory.
    # Zeros pad the rows to whole vector registers, so that the sums have no slow remainder.
    whitened, inliers = np.zeros((UNKNOWNS + 1, len(lines) + LANES), np.float32), 0
    for n in range(len(lines)):
        line = lines[n]
        measured_px, weight = _best_peak(line, step, gate_px)
        if weight == 0.0:
            continue
        scale = math.sqrt(weight) / std_px
        for row in range(UNKNOWNS):
            whitened[row, inliers] = scale * line[row]
        whitened[RHS, inliers] = scale * measured_px
        inliers += 1
    for row in range(UNKNOWNS):
        for column in range(row, UNKNOWNS + 1):
            total = np.float32(0.0)
            for n in range((inliers + LANES - 1) // LANES * LANES):
                total += whitened[row, n] * whitened[column, n]
            equations[row, column] += total
            if column < RHS:
                equations[column, row] = equations[row, column]


@kernel
def count_face_inliers(
    points: np.ndarray, faces: np.ndarray, step: np.ndarray, tolerance_m: float
) -> np.ndarray:
    """Sort the face points by their residuals after a step. Returns face counts, (4, 3)."""
    counts_px = np.zeros((4, 3))
    for axis in range(3):
        rise, rise_u, rise_v = _face_rise(faces[axis], axis, step)
        us, vs, heights_m = _face_points(points, faces[axis])
        behind = in_front = hidden = 0
        for n in range(len(us)):
            residual_m = heights_m[n] - rise - rise_u * us[n] - rise_v * vs[n]
            behind += residual_m < -tolerance_m
            in_front += residual_m > tolerance_m
            hidden += residual_m > tolerance_m + NEAR_MISS_M
        px_per_point = faces[axis, FACE_PX_PER_POINT]
        counts_px[COUNT_INLIERS, axis] = (len(us) - behind - in_front) * px_per_point
        counts_px[COUNT_BEHIND, axis] = behind * px_per_point
        counts_px[COUNT_NEAR_MISSES, axis] = (in_front - hidden) * px_per_point
        counts_px[COUNT_AREA, axis] = faces[axis, FACE_AREA_PX]
    return counts_px


@kernel
def color_support(color_lines: np.ndarray, step: np.ndarray, gate_px: float) -> float:
    """The summed weight of the colour edges that lie where a step puts the box's."""
    support = 0.0
    for line in color_lines:
        support += _best_peak(line, step, gate_px)[1]
    return support


@kernel
def count_edge_inliers(
    depth_lines: np.ndarray, step: np.ndarray, gate_px: float
) -> tuple[int, int, float]:
    """Return the inliers, the outliers and the inliers' mean absolute residual after a step.

    A depth line has one peak. Only a clean edge, of full weight, can count as an outlier.
    """
    inliers, outliers, total_px = 0, 0, 0.0
    for line in depth_lines:
        residual_px = abs(line[PEAK_PX] - _edge_motion_px(line, step))
        if line[PEAK_WEIGHT] > 0.0 and residual_px < gate_px:
            inliers, total_px = inliers + 1, total_px + residual_px
        elif line[PEAK_WEIGHT] >= 1.0:
            outliers += 1
    return inliers, outliers, total_px / max(inliers, 1)
