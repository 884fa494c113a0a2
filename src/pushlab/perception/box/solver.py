"""Robust least squares for the step (shift, turn, change of half sides) that measure.py defines."""

from __future__ import annotations

import math
from typing import Tuple

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.box.measure import OFFSET, PEAKS, STRENGTH, UNKNOWNS, Vector

Scales = Tuple[Vector, Vector, Vector]

MAX_READINGS = 1500.0  # however many pixels a face has, it is not flatter than this many say
MAX_CORRELATION = 0.55
NEAR_M = 0.015  # what lies this close before a face is more often the real face than a hand
RESTING_MISFIT_M = 0.0003  # with 8 slacks, the gap or tilt at which the table starts to let go
TABLE_ARM_M = 0.1  # turns an error in the table's height into one in its tilt
FULL_FACING = 0.45  # depth cameras bend faces that they see more steeply than this cosine


@kernel
def prior(slack: np.ndarray) -> np.ndarray:
    """Normal equations [H | g] that expect each number of the step to be within its slack of 0."""
    normal = np.zeros((UNKNOWNS, UNKNOWNS + 1))
    for a in range(UNKNOWNS):
        normal[a, a] = 1.0 / slack[a] ** 2
    return normal


@kernel
def solve(
    points: np.ndarray,
    faces: np.ndarray,
    depth_lines: np.ndarray,
    color_lines: np.ndarray,
    scales: Scales,
    before: np.ndarray,
    step: np.ndarray,
    iterations: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the step and its normal equations [H | g], those from `before` included.

    `scales` has a row each for faces (m), depth edges and colour edges (px): the noise, and
    Tukey's gate in the first iteration and in the last.
    """
    normal = before
    for iteration in range(iterations):
        normal, share = before.copy(), min(iteration / (iterations - 2), 1.0)
        for kind in range(3):
            gate = scales[kind][1] * (scales[kind][2] / scales[kind][1]) ** share
            if kind == 0:
                for axis in range(3):
                    _add_face(normal, points, faces[axis], axis, step, scales[0][0], gate)
            else:
                lines = depth_lines if kind == 1 else color_lines
                _add_lines(normal, lines, step, scales[kind][0], gate)
        step = np.linalg.solve(normal[:, :-1].copy(), normal[:, -1].copy())
    return step, normal


@kernel
def _face_shift(face: np.ndarray, axis: int, step: np.ndarray) -> tuple[float, float, float]:
    """How far a step raises a face: at its middle, and per metre along its two coordinates."""
    sign = face[0]
    return (
        sign * step[axis] + step[6 + axis],
        -sign * step[3 + (axis + 2) % 3],
        sign * step[3 + (axis + 1) % 3],
    )


@kernel
def _add_face(
    normal: np.ndarray,
    points: np.ndarray,
    face: np.ndarray,
    axis: int,
    step: np.ndarray,
    noise_m: float,
    gate_m: float,
) -> None:
    first, last = int(face[1]), int(face[2])
    us, vs, heights = points[0, first:last], points[1, first:last], points[2, first:last]
    shift = _face_shift(face, axis, step)
    rise, rise_u, rise_v = np.float32(shift[0]), np.float32(shift[1]), np.float32(shift[2])
    one, zero, scale = np.float32(1.0), np.float32(0.0), np.float32(gate_m**-2)
    s = su = sv = suu = suv = svv = sh = suh = svh = srr = shared = zero
    misses = np.zeros(len(us) + 1, np.float32)
    for n in range(len(us)):
        u, v, h = us[n], vs[n], heights[n]
        miss = h - rise - rise_u * u - rise_v * v
        root = one - miss * miss * scale
        root = root if root > zero else zero
        w, misses[n] = root * root, root * miss
        s, su, sv, sh = s + w, su + w * u, sv + w * v, sh + w * h
        suu, suv, svv = suu + w * u * u, suv + w * u * v, svv + w * v * v
        suh, svh = suh + w * u * h, svh + w * v * h
    for n in range(len(us)):
        srr, shared = srr + misses[n] * misses[n], shared + misses[n] * misses[n + 1]
    # Where neighbouring pixels share their errors, many are worth only one reading.
    correlation = min(max(float(shared / (srr + 1e-12)), 0.0), MAX_CORRELATION)
    per_reading = ((1 + correlation) / (1 - correlation)) ** 2 + s / MAX_READINGS
    # The scatter seen, undoing what the weights trim from it; few points fall back on the model.
    variance = min(float((1.4 * srr + (0.1 * s + 20) * noise_m**2) / (s + 1)), noise_m**2)
    weight = min(face[4] / FULL_FACING, 1.0) ** 2 / (variance * per_reading)
    moments = ((s, su, sv, sh), (su, suu, suv, suh), (sv, suv, svv, svh))
    unknowns = (axis, 6 + axis, 3 + (axis + 2) % 3, 3 + (axis + 1) % 3)
    signs, terms = (face[0], 1.0, -face[0], face[0]), (0, 0, 1, 2)
    for a in range(4):
        normal[unknowns[a], -1] += weight * signs[a] * moments[terms[a]][3]
        for b in range(4):
            moment = moments[terms[a]][terms[b]]
            normal[unknowns[a], unknowns[b]] += weight * signs[a] * signs[b] * moment


@kernel
def _moved_px(line: np.ndarray, step: np.ndarray) -> float:
    moved_px = 0.0
    for k in range(UNKNOWNS):
        moved_px += line[k] * step[k]
    return moved_px


@kernel
def _best_peak(line: np.ndarray, step: np.ndarray, gate_px: float) -> tuple[float, float]:
    """The offset and weight of the peak that is both strong and near the edge after the step."""
    moved_px, offset_px, weight = _moved_px(line, step), 0.0, 0.0
    for peak in range(PEAKS):
        miss = (line[OFFSET + peak] - moved_px) / gate_px
        candidate = line[STRENGTH + peak] * max(1.0 - miss * miss, 0.0) ** 2
        if candidate > weight:
            offset_px, weight = line[OFFSET + peak], candidate
    return offset_px, weight


@kernel
def _add_lines(
    normal: np.ndarray, lines: np.ndarray, step: np.ndarray, noise_px: float, gate_px: float
) -> None:
    rows, size = np.empty((UNKNOWNS + 1, len(lines)), np.float32), 0
    for line in lines:
        offset_px, weight = _best_peak(line, step, gate_px)
        if weight == 0.0:
            continue
        scale = math.sqrt(weight) / noise_px
        for a in range(UNKNOWNS):
            rows[a, size] = scale * line[a]
        rows[UNKNOWNS, size] = scale * offset_px
        size += 1
    for a in range(UNKNOWNS):
        for b in range(a, UNKNOWNS + 1):
            total = np.float32(0.0)
            for n in range(size):
                total += rows[a, n] * rows[b, n]
            normal[a, b] += total
            if b < UNKNOWNS:
                normal[b, a] = normal[a, b]


@kernel
def count_faces(
    points: np.ndarray, faces: np.ndarray, step: np.ndarray, tolerance_m: float
) -> np.ndarray:
    """Rows: the pixels read on each axis's face, behind it and just before it, and its area."""
    counts = np.zeros((4, 3))
    for axis in range(3):
        rise, rise_u, rise_v = _face_shift(faces[axis], axis, step)
        first, last = int(faces[axis, 1]), int(faces[axis, 2])
        behind = before = hidden = 0
        us, vs, heights = points[0, first:last], points[1, first:last], points[2, first:last]
        for n in range(len(us)):
            height_m = heights[n] - rise - rise_u * us[n] - rise_v * vs[n]
            behind += height_m < -tolerance_m
            before += height_m > tolerance_m
            hidden += height_m > tolerance_m + NEAR_M
        counts[0, axis] = (last - first - behind - before) * faces[axis, 3]
        counts[1, axis], counts[2, axis] = (
            behind * faces[axis, 3],
            (before - hidden) * faces[axis, 3],
        )
        counts[3, axis] = faces[axis, 5]
    return counts


@kernel
def count_lines(lines: np.ndarray, step: np.ndarray, gate_px: float) -> tuple[int, int, float]:
    """How many lines found their edge near its place after the step, how many elsewhere, and how
    far off the near ones were on average."""
    near, far, total_px = 0, 0, 0.0
    for line in lines:
        miss_px = abs(line[OFFSET] - _moved_px(line, step))
        if line[STRENGTH] > 0.0 and miss_px < gate_px:
            near, total_px = near + 1, total_px + miss_px
        elif line[STRENGTH] >= 1.0:
            far += 1
    return near, far, total_px / max(near, 1)


@kernel
def _resting_rows(pose: np.ndarray, half_m: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """Three equations [J | r] that a step meets if it lays the lowest face on the plane.

    The first two are the tilt, in radians, and the third is the gap, in metres.
    """
    rows, up, axis, height_m = np.zeros((3, UNKNOWNS + 1)), np.zeros(3), 0, plane[3]
    for k in range(3):
        up[k] = plane[0] * pose[0, k] + plane[1] * pose[1, k] + plane[2] * pose[2, k]
        height_m += plane[k] * pose[k, 3]
        rows[2, k] = up[k]
        if abs(up[k]) > abs(up[axis]):
            axis = k
    i, j = (axis + 1) % 3, (axis + 2) % 3
    rows[0, 3 + j], rows[0, 3 + axis], rows[0, -1] = up[axis], -up[j], up[i]
    rows[1, 3 + i], rows[1, 3 + axis], rows[1, -1] = -up[axis], up[i], up[j]
    rows[2, 6 + axis], rows[2, -1] = -1.0, half_m[axis] - height_m
    return rows


@kernel
def with_resting(
    normal: np.ndarray, pose: np.ndarray, half_m: np.ndarray, plane: np.ndarray, slack_m: float
) -> np.ndarray:
    """The normal equations with three more, which hold the lowest face on the plane."""
    rows, held = _resting_rows(pose, half_m, plane), normal.copy()
    for n in range(3):
        weight = 1.0 / (slack_m if n == 2 else slack_m / TABLE_ARM_M) ** 2
        for a in range(UNKNOWNS):
            for b in range(UNKNOWNS + 1):
                held[a, b] += weight * rows[n, a] * rows[n, b]
    return held


@kernel
def solution(normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The step that meets the normal equations, and its covariance."""
    covariance, step = np.linalg.inv(normal[:, :-1].copy()), np.zeros(UNKNOWNS)
    for a in range(UNKNOWNS):
        for b in range(UNKNOWNS):
            step[a] += covariance[a, b] * normal[b, -1]
    return step, covariance


@kernel
def lay_down(
    normal: np.ndarray, pose: np.ndarray, half_m: np.ndarray, plane: np.ndarray, slack_m: float
) -> tuple[np.ndarray, np.ndarray, float, bool]:
    """Solve, holding the box on the plane the less firmly the further it is from lying on it.

    Returns the step, its covariance, how far the free solution sinks in, and whether the box rests.
    """
    step, covariance = solution(normal)
    rows, misfit, worst = _resting_rows(pose, half_m, plane), 0.0, 0.0
    for n in range(3):
        misfit, variance = rows[n, -1], 0.0
        for a in range(UNKNOWNS):
            misfit -= rows[n, a] * step[a]
            for b in range(UNKNOWNS):
                variance += rows[n, a] * covariance[a, b] * rows[n, b]
        allowed = (RESTING_MISFIT_M + 8 * slack_m) / (1.0 if n == 2 else 2 * TABLE_ARM_M)
        worst = max(worst, misfit**2 / (allowed**2 + 6 * variance))
    step, covariance = solution(with_resting(normal, pose, half_m, plane, slack_m * (1 + worst**3)))
    return step, covariance, misfit, worst < 4.0


@kernel
def given_slip(step: np.ndarray, covariance: np.ndarray, change_px: complex) -> np.ndarray:
    """The best step if the slip is in truth so much more than this step has it."""
    xx, xy, yy = covariance[9, 9], covariance[9, 10], covariance[10, 10]
    right = (yy * change_px.real - xy * change_px.imag) / (xx * yy - xy * xy)
    down = (xx * change_px.imag - xy * change_px.real) / (xx * yy - xy * xy)
    changed = step.copy()
    for a in range(UNKNOWNS):
        changed[a] += covariance[a, 9] * right + covariance[a, 10] * down
    return changed
