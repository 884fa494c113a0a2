"""What a frame says about a box at a guessed pose: depth on its faces, and where its edges lie.

Each measurement is linear in a step of eleven numbers: in the box's frame a move, a turn (a
rotation vector) and a change of the three half sides; then the slip, which is how many pixels the
colour image lies right of and below the depth image. Face 2k looks down axis k, 2k + 1 up it.
"""

from __future__ import annotations

import math
from typing import Tuple

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.view import Lens

Vector = Tuple[float, float, float]

MIN_FACING = 0.12  # cosine to the line of sight; depth cameras read little on steeper faces
FACE_MARGIN_RAD = 0.003  # depth is smeared this near an edge
THIN_RAD = 0.012  # depth shows little of a thinner face, so its neighbour makes the outline
SLIVER_RAD = 0.005  # colour cannot tell the two edges of a thinner face apart
MIN_DEPTH_M = 0.05
NO_READING_M = 10.0  # a hole counts as something far before the face: it hides it
PEAKS = 3

# Columns of a scan line: the pixel's derivative by the step, then the rest.
UNKNOWNS = OFFSET = 11  # PEAKS places where the edge may be, in pixels outside the guess
STRENGTH = OFFSET + PEAKS  # how likely each is, 0 to 1
# The line's middle pixel and outward direction; the guessed edge's place on it, the cosine between
# its normal and the line, its depth and its number.
COLUMN, ROW, RIGHT, DOWN, PLACE, SLANT, DEPTH, EDGE = range(STRENGTH + PEAKS, STRENGTH + PEAKS + 8)
# A reading z, n pixels along the line, is AHEAD - z * (APPROACH + n * TURN) above the inner face.
AHEAD, APPROACH, TURN, FACING = range(EDGE + 1, EDGE + 5)


@kernel
def _dot(pose: np.ndarray, axis: int, x: float, y: float, z: float) -> float:
    """The component of a camera-frame vector along one of the box's axes."""
    return pose[0, axis] * x + pose[1, axis] * y + pose[2, axis] * z


@kernel
def _eye(pose: np.ndarray, axis: int) -> float:
    """One coordinate of the camera in the box's frame."""
    return -_dot(pose, axis, pose[0, 3], pose[1, 3], pose[2, 3])


@kernel
def _facing(pose: np.ndarray, half_m: np.ndarray, axis: int, sign: float) -> float:
    """The cosine between a face's normal and the line from its middle to the camera."""
    ahead_m = sign * _eye(pose, axis) - half_m[axis]
    return ahead_m / math.hypot(
        ahead_m, math.hypot(_eye(pose, (axis + 1) % 3), _eye(pose, (axis + 2) % 3))
    )


@kernel
def _project(pose: np.ndarray, lens: Lens, axis: int, a: float, b: float, c: float) -> Vector:
    """Column, row and depth of the box's point whose coordinates, from `axis` on, are a, b, c."""
    i, j = (axis + 1) % 3, (axis + 2) % 3
    x = pose[0, axis] * a + pose[0, i] * b + pose[0, j] * c + pose[0, 3]
    y = pose[1, axis] * a + pose[1, i] * b + pose[1, j] * c + pose[1, 3]
    z = max(pose[2, axis] * a + pose[2, i] * b + pose[2, j] * c + pose[2, 3], MIN_DEPTH_M)
    return lens[0] * x / z + lens[2], lens[1] * y / z + lens[3], z


@kernel
def _span(corners: np.ndarray, row: int, margin_px: float, width: int) -> tuple[int, int]:
    """The columns of a row that lie inside a clockwise quadrilateral by the margin."""
    left, right = 0.0, width - 1.0
    for side in range(4):
        column0, row0 = corners[side, 0], corners[side, 1]
        across, down = corners[(side + 1) % 4, 0] - column0, corners[(side + 1) % 4, 1] - row0
        room = across * (row - row0) - margin_px * math.sqrt(across * across + down * down)
        if down > 0.0:
            right = min(right, column0 + room / down)
        elif down < 0.0:
            left = max(left, column0 + room / down)
        elif room < 0.0:
            right = -1.0
    return int(math.ceil(min(left, width))), int(math.floor(max(right, -1.0))) + 1


@kernel
def _outline(
    pose: np.ndarray, half_m: np.ndarray, lens: Lens, axis: int, sign: float, corners: np.ndarray
) -> tuple[float, float, float]:
    """Fill in a face's corners, clockwise in the image; return its top, bottom and area."""
    top, bottom, area = math.inf, -math.inf, 0.0
    for corner in range(4):
        b = half_m[(axis + 1) % 3] * (1.0 if corner in (1, 2) else -1.0)
        c = half_m[(axis + 2) % 3] * (-sign if corner >= 2 else sign)
        column, row, _ = _project(pose, lens, axis, sign * half_m[axis], b, c)
        corners[corner, 0], corners[corner, 1] = column, row
        top, bottom = min(top, row), max(bottom, row)
    for corner in range(4):
        after = (corner + 1) % 4
        area += corners[corner, 0] * corners[after, 1] - corners[after, 0] * corners[corner, 1]
    return top, bottom, abs(area) / 2


@kernel
def face_points(
    depth_m: np.ndarray, lens: Lens, pose: np.ndarray, half_m: np.ndarray, per_face: int
) -> tuple[np.ndarray, np.ndarray]:
    """Read the depth over each face that the camera can see.

    Returns points, whose rows are the two coordinates on the face and the reading's height above
    it, and for each axis: sign, first point, last point + 1, pixels per point, facing, area in px.
    Pixels go to faces by their rays, not their noisy readings, which would bias the fit.
    """
    fx, fy, cx, cy = lens
    points, faces = np.empty((3, 8 * per_face), np.float32), np.zeros((3, 6))
    corners, size = np.empty((4, 2)), 0
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        sign = 1.0 if _eye(pose, axis) > 0 else -1.0
        facing = _facing(pose, half_m, axis, sign)
        if not facing > MIN_FACING:
            continue
        top, bottom, area = _outline(pose, half_m, lens, axis, sign, corners)
        step = max(1, int(math.sqrt(area / per_face) + 0.65))
        ahead_m, eye_i, eye_j = sign * _eye(pose, axis) - half_m[axis], _eye(pose, i), _eye(pose, j)
        faces[axis, 0], faces[axis, 1] = sign, size
        for row in range(max(int(top), 0), min(int(bottom) + 1, depth_m.shape[0]), step):
            left, right = _span(corners, row, FACE_MARGIN_RAD * fx, depth_m.shape[1])
            left += row // step % step
            count = max(min((right - left + step - 1) // step, points.shape[1] - size), 0)
            x, y, stride = (left - cx) / fx, (row - cy) / fy, step / fx
            ray = (
                -sign * _dot(pose, axis, x, y, 1.0),
                _dot(pose, i, x, y, 1.0),
                _dot(pose, j, x, y, 1.0),
            )
            turn = (-sign * pose[0, axis] * stride, pose[0, i] * stride, pose[0, j] * stride)
            _read_row(
                depth_m[row, left:], step, (ahead_m, eye_i, eye_j), ray, turn, points, size, count
            )
            size += count
        faces[axis, 2], faces[axis, 3] = size, step * step
        faces[axis, 4], faces[axis, 5] = facing, area
    return points, faces


@kernel
def _read_row(
    depth_m: np.ndarray,
    step: int,
    eye: Vector,
    ray: Vector,
    turn: Vector,
    points: np.ndarray,
    first: int,
    count: int,
) -> None:
    """Fill in points from one row. Vectors are in the face's axes; the ray turns at each step."""
    for n in range(count):
        z, approach, at = depth_m[np.uint64(n * step)], ray[0] + n * turn[0], np.uint64(first + n)
        hit_m = eye[0] / approach
        points[0, at] = eye[1] + hit_m * (ray[1] + n * turn[1])
        points[1, at] = eye[2] + hit_m * (ray[2] + n * turn[2])
        points[2, at] = eye[0] - z * approach if MIN_DEPTH_M < z < 100.0 else NO_READING_M


@kernel
def scan_lines(
    lens: Lens, pose: np.ndarray, half_m: np.ndarray, per_edge: int, inner: bool
) -> np.ndarray:
    """Lay short lines across the box's outline, and across its inner edges if asked.

    They run along the image's rows or columns, so that no pixel needs interpolating.
    """
    lines, size = np.zeros((9 * per_edge, FACING + 1)), 0
    for edge in range(12):
        axis = edge // 4
        i, j = (axis + 1) % 3, (axis + 2) % 3
        sign_i, sign_j = 2.0 * (edge & 1) - 1, (edge & 2) - 1.0
        facing_i, facing_j = _facing(pose, half_m, i, sign_i), _facing(pose, half_m, j, sign_j)
        least_m = (SLIVER_RAD if inner else THIN_RAD) * pose[2, 3] / 2
        clear_i = facing_i > MIN_FACING and facing_i * half_m[j] > least_m
        clear_j = facing_j > MIN_FACING and facing_j * half_m[i] > least_m
        outline = facing_i * facing_j < 0
        if (outline or (clear_i and clear_j)) if inner else clear_i != clear_j:
            face = (
                2 * i + (sign_i > 0)
                if (clear_i, facing_i) > (clear_j, facing_j)
                else 2 * j + (sign_j > 0)
            )
            free = lines[size : size + per_edge]
            size += _lay_edge(lens, pose, half_m, axis, sign_i, sign_j, face, free)
            for line in free:
                line[EDGE] = edge
    return lines[:size]


@kernel
def _lay_edge(
    lens: Lens,
    pose: np.ndarray,
    half_m: np.ndarray,
    axis: int,
    sign_i: float,
    sign_j: float,
    face: int,
    lines: np.ndarray,
) -> int:
    """Fill in the lines across the edge along `axis`, pointing away from `face`; count them."""
    fx, fy, cx, cy = lens
    i, j = (axis + 1) % 3, (axis + 2) % 3
    b, c = sign_i * half_m[i], sign_j * half_m[j]
    column0, row0, z0 = _project(pose, lens, axis, -half_m[axis], b, c)
    column1, row1, z1 = _project(pose, lens, axis, half_m[axis], b, c)
    across, down = column1 - column0, row1 - row0
    length_px, steep = math.hypot(across, down), abs(down) > abs(across)
    column, row, _ = _project(pose, lens, axis, 0.0, b * (face // 2 == i), c * (face // 2 == j))
    side = math.copysign(1.0, down * (column0 - column) - across * (row0 - row))
    out_x, out_y = side * down / length_px, -side * across / length_px
    sign = 2.0 * (face % 2) - 1
    ahead_m = sign * _eye(pose, face // 2) - half_m[face // 2]
    facing = _facing(pose, half_m, face // 2, sign)
    count = max(min(len(lines), int(max(abs(across), abs(down)) / 1.5) - 3), 0)
    for n in range(count):
        line, end = lines[n], 2.5 / length_px
        share = end + (1 - 2 * end) * (n + 0.5) / count
        if steep:
            share = (math.floor(row0 + share * down + 0.5) - row0) / down
        else:
            share = (math.floor(column0 + share * across + 0.5) - column0) / across
        column, row = column0 + share * across, row0 + share * down
        z = 1.0 / ((1 - share) / z0 + share / z1)
        a = half_m[axis] * (2 * share * z / z1 - 1)
        x, y = out_x * fx / z, out_y * fy / z
        along_z = -(out_x * (column - cx) + out_y * (row - cy)) / z
        for k in range(3):
            line[k] = _dot(pose, k, x, y, along_z)
        line[3 + axis] = b * line[j] - c * line[i]
        line[3 + i], line[3 + j] = c * line[axis] - a * line[j], a * line[i] - b * line[axis]
        line[6 + i], line[6 + j] = sign_i * line[i], sign_j * line[j]
        line[9], line[10] = out_x, out_y
        line[COLUMN], line[ROW] = math.floor(column + 0.5), math.floor(row + 0.5)
        line[RIGHT] = math.copysign(1.0, out_x) if steep else 0.0
        line[DOWN] = 0.0 if steep else math.copysign(1.0, out_y)
        line[PLACE] = (column - line[COLUMN]) * line[RIGHT] + (row - line[ROW]) * line[DOWN]
        line[SLANT], line[DEPTH] = max(abs(out_x), abs(out_y)), z
        x, y = (line[COLUMN] - cx) / fx, (line[ROW] - cy) / fy
        line[APPROACH] = -sign * _dot(pose, face // 2, x, y, 1.0)
        line[TURN] = -sign * _dot(pose, face // 2, line[RIGHT] / fx, line[DOWN] / fy, 0.0)
        line[AHEAD], line[FACING] = ahead_m, facing
    return count
