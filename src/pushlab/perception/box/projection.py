"""Projects a guessed box into the image, to say where to measure it and with what Jacobian.

face_points reads the depth over its faces, and scan_lines lays short lines across its edges for
edges.py to search. Sparse lines across a model's edges are the method of RAPiD (Harris and
Stennett, 1990). layout.py describes the arrays.

Throughout, camera_from_box is (4, 4) and half_m is the three half sides. A face is an axis and a
sign, and i and j are the two axes that follow `axis` cyclically. A face's "facing" is the cosine
between its normal and the line of sight: 1 seen square on, 0 edge on, and negative from behind.
"""

from __future__ import annotations

import math
from typing import Tuple

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.perception.box.layout import (
    EDGES,
    FACE_AREA_PX,
    FACE_FACING,
    FACE_FIELDS,
    FACE_PX_PER_POINT,
    FACE_SIGN,
    FACE_START,
    FACE_STOP,
    HALF_SIZE,
    LINE_CAMERA_HEIGHT_M,
    LINE_COLUMN,
    LINE_COSINE,
    LINE_DEPTH_M,
    LINE_DESCENT,
    LINE_DESCENT_PER_PX,
    LINE_DOWN,
    LINE_EDGE,
    LINE_EDGE_PX,
    LINE_FACING,
    LINE_FIELDS,
    LINE_RIGHT,
    LINE_ROW,
    OFFSET_DOWN,
    OFFSET_RIGHT,
    POINT_HEIGHT,
    POINT_U,
    POINT_V,
    ROTATION,
    TRANSLATION,
)
from pushlab.perception.frame_arrays import Intrinsics

Vector = Tuple[float, float, float]

MIN_FACING = 0.12  # depth cameras read little on steeper faces
FACE_MARGIN_RAD = 0.003  # depth is smeared this near an edge
MIN_DEPTH_FACE_RAD = 0.012  # depth shows little of a thinner face; its neighbour makes the outline
MIN_COLOR_FACE_RAD = 0.005  # colour cannot tell the two edges of a thinner face apart
MIN_DEPTH_M, MAX_READING_M = 0.05, 100.0  # anything outside these is no reading
NO_READING_HEIGHT_M = 10.0  # a hole counts as something far before the face: it hides it

STRIDE_ROUNDING = 0.65  # over a half, so that a face errs towards fewer points than were asked for
POINT_CAPACITY = 8  # times per_face: three faces, each with a stride that may be rounded down
MAX_VISIBLE_EDGES = 9  # of a cuboid, from any one place
MIN_LINE_SPACING_PX = 1.5  # closer lines would read the same pixels
CORNER_MARGIN_PX = 2.5  # a line nearer to a corner would meet the other edge too
CORNER_LINES = 3  # about how many lines the two margins take up


@inner_kernel
def _along(camera_from_box: np.ndarray, axis: int, x: float, y: float, z: float) -> float:
    """The component of a camera-frame vector along one of the box's axes."""
    return (
        camera_from_box[0, axis] * x + camera_from_box[1, axis] * y + camera_from_box[2, axis] * z
    )


@inner_kernel
def _camera_in_box(camera_from_box: np.ndarray, axis: int) -> float:
    """One coordinate of the camera in the box's frame: of -R't."""
    x, y, z = camera_from_box[0, 3], camera_from_box[1, 3], camera_from_box[2, 3]
    return -_along(camera_from_box, axis, x, y, z)


@inner_kernel
def _camera_in_face(
    camera_from_box: np.ndarray, half_m: np.ndarray, axis: int, sign: float
) -> Vector:
    """The camera's height above a face, and its u and v from the face's middle."""
    return (
        sign * _camera_in_box(camera_from_box, axis) - half_m[axis],
        _camera_in_box(camera_from_box, (axis + 1) % 3),
        _camera_in_box(camera_from_box, (axis + 2) % 3),
    )


@inner_kernel
def _facing(camera_from_box: np.ndarray, half_m: np.ndarray, axis: int, sign: float) -> float:
    """The cosine between a face's normal and the line from its middle to the camera."""
    height_m, u, v = _camera_in_face(camera_from_box, half_m, axis, sign)
    return height_m / math.hypot(height_m, math.hypot(u, v))


@inner_kernel
def _project(
    camera_from_box: np.ndarray, intrinsics: Intrinsics, axis: int, a: float, b: float, c: float
) -> Vector:
    """Column, row and depth of the box's point that is at a, b and c along `axis`, i and j."""
    fx, fy, cx, cy = intrinsics
    i, j, pose = (axis + 1) % 3, (axis + 2) % 3, camera_from_box
    x = pose[0, axis] * a + pose[0, i] * b + pose[0, j] * c + pose[0, 3]
    y = pose[1, axis] * a + pose[1, i] * b + pose[1, j] * c + pose[1, 3]
    z = max(pose[2, axis] * a + pose[2, i] * b + pose[2, j] * c + pose[2, 3], MIN_DEPTH_M)
    return fx * x / z + cx, fy * y / z + cy, z


@inner_kernel
def _row_span(corners: np.ndarray, row: int, margin_px: float, width: int) -> tuple[int, int]:
    """The columns start:stop of a row that lie inside a clockwise quadrilateral by the margin.

    `corners` is (4, 2), columns and rows. Each side is a half plane that cuts off one end.
    """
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
def _project_face(
    camera_from_box: np.ndarray,
    half_m: np.ndarray,
    intrinsics: Intrinsics,
    axis: int,
    sign: float,
    corners: np.ndarray,
) -> tuple[float, float, float]:
    """Fill in a face's corners, (4, 2), clockwise in the image.

    Returns its top row, its bottom row and its area in pixels, by the shoelace formula.
    """
    top, bottom, area = math.inf, -math.inf, 0.0
    for corner in range(4):
        u = half_m[(axis + 1) % 3] * (1.0 if corner in (1, 2) else -1.0)
        v = half_m[(axis + 2) % 3] * (-sign if corner >= 2 else sign)
        column, row, _ = _project(camera_from_box, intrinsics, axis, sign * half_m[axis], u, v)
        corners[corner, 0], corners[corner, 1] = column, row
        top, bottom = min(top, row), max(bottom, row)
    for corner in range(4):
        after = (corner + 1) % 4
        area += corners[corner, 0] * corners[after, 1] - corners[after, 0] * corners[corner, 1]
    return top, bottom, abs(area) / 2


@kernel
def face_points(
    depth_m: np.ndarray,
    intrinsics: Intrinsics,
    camera_from_box: np.ndarray,
    half_m: np.ndarray,
    per_face: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Read about `per_face` pixels of depth over each face that the camera can see.

    Returns the face points, (3, n), and the faces, (3, FACE_FIELDS). Pixels go to faces by their
    rays, not by their noisy readings, which would bias the fit.
    """
    fx, fy, cx, cy = intrinsics
    points = np.empty((3, POINT_CAPACITY * per_face), np.float32)
    faces, corners, size = np.zeros((3, FACE_FIELDS)), np.empty((4, 2)), 0
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        sign = 1.0 if _camera_in_box(camera_from_box, axis) > 0 else -1.0
        facing = _facing(camera_from_box, half_m, axis, sign)
        if not facing > MIN_FACING:
            continue
        top, bottom, area = _project_face(camera_from_box, half_m, intrinsics, axis, sign, corners)
        stride = max(1, int(math.sqrt(area / per_face) + STRIDE_ROUNDING))
        camera = _camera_in_face(camera_from_box, half_m, axis, sign)
        faces[axis, FACE_SIGN], faces[axis, FACE_START] = sign, size
        for row in range(max(int(top), 0), min(int(bottom) + 1, depth_m.shape[0]), stride):
            left, right = _row_span(corners, row, FACE_MARGIN_RAD * fx, depth_m.shape[1])
            left += row // stride % stride  # stagger the rows, so that every column is read
            count = max(min((right - left + stride - 1) // stride, points.shape[1] - size), 0)
            x, y, x_per_point = (left - cx) / fx, (row - cy) / fy, stride / fx
            ray = (
                -sign * _along(camera_from_box, axis, x, y, 1.0),
                _along(camera_from_box, i, x, y, 1.0),
                _along(camera_from_box, j, x, y, 1.0),
            )
            ray_change = (
                -sign * camera_from_box[0, axis] * x_per_point,
                camera_from_box[0, i] * x_per_point,
                camera_from_box[0, j] * x_per_point,
            )
            _read_row(depth_m[row, left:], stride, camera, ray, ray_change, points, size, count)
            size += count
        faces[axis, FACE_STOP], faces[axis, FACE_PX_PER_POINT] = size, stride * stride
        faces[axis, FACE_FACING], faces[axis, FACE_AREA_PX] = facing, area
    return points, faces


@inner_kernel
def _read_row(
    depth_m: np.ndarray,
    stride: int,
    camera: Vector,
    ray: Vector,
    ray_change: Vector,
    points: np.ndarray,
    start: int,
    count: int,
) -> None:
    """Fill in `count` face points from one row of depth. Point n has the ray + n * ray_change.

    Per metre of depth, a ray descends towards the face and runs along u and v. It meets the face
    at the depth camera height / descent, and a reading z is camera height - z * descent above it.
    """
    camera_height_m, camera_u, camera_v = camera
    first_descent, first_u, first_v = ray
    descent_change, u_change, v_change = ray_change
    for n in range(count):
        # Unsigned indices spare numba its test for negative ones.
        z, at = depth_m[np.uint64(n * stride)], np.uint64(start + n)
        descent = first_descent + n * descent_change
        face_depth_m = camera_height_m / descent
        points[POINT_U, at] = camera_u + face_depth_m * (first_u + n * u_change)
        points[POINT_V, at] = camera_v + face_depth_m * (first_v + n * v_change)
        points[POINT_HEIGHT, at] = (
            camera_height_m - z * descent
            if MIN_DEPTH_M < z < MAX_READING_M
            else NO_READING_HEIGHT_M
        )


@kernel
def scan_lines(
    intrinsics: Intrinsics,
    camera_from_box: np.ndarray,
    half_m: np.ndarray,
    per_edge: int,
    for_color: bool,
) -> np.ndarray:
    """Lay up to `per_edge` short lines across each edge. Returns (n, LINE_FIELDS), without peaks.

    Depth shows only where the clearly seen faces end. Colour shows the whole outline, and the
    edges between two clearly seen faces. The lines run along the image's rows or columns, so that
    no pixel needs interpolating.
    """
    lines, size = np.zeros((MAX_VISIBLE_EDGES * per_edge, LINE_FIELDS)), 0
    min_face_rad = MIN_COLOR_FACE_RAD if for_color else MIN_DEPTH_FACE_RAD
    min_half_m = min_face_rad * camera_from_box[2, 3] / 2
    for edge in range(EDGES):
        # The edge runs along `axis`, between the faces (i, sign_i) and (j, sign_j).
        axis = edge // 4
        i, j = (axis + 1) % 3, (axis + 2) % 3
        sign_i, sign_j = 2.0 * (edge & 1) - 1, (edge & 2) - 1.0
        facing_i = _facing(camera_from_box, half_m, i, sign_i)
        facing_j = _facing(camera_from_box, half_m, j, sign_j)
        clear_i = facing_i > MIN_FACING and facing_i * half_m[j] > min_half_m
        clear_j = facing_j > MIN_FACING and facing_j * half_m[i] > min_half_m
        on_outline = facing_i * facing_j < 0
        visible = (on_outline or (clear_i and clear_j)) if for_color else clear_i != clear_j
        if visible:
            face_axis = i if (clear_i, facing_i) > (clear_j, facing_j) else j
            free = lines[size : size + per_edge]
            size += _lay_edge(
                intrinsics, camera_from_box, half_m, axis, sign_i, sign_j, face_axis, free
            )
            for line in free:
                line[LINE_EDGE] = edge
    return lines[:size]


@kernel
def _lay_edge(
    intrinsics: Intrinsics,
    camera_from_box: np.ndarray,
    half_m: np.ndarray,
    axis: int,
    sign_i: float,
    sign_j: float,
    face_axis: int,
    lines: np.ndarray,
) -> int:
    """Fill in the lines across one edge, pointing away from its face on `face_axis`; count them.

    Let n be the edge's outward normal in the image, p = (a, b, c) a line's point on the edge, and
    G the gradient of n . pixel(p) with respect to p, both in the box's frame. Its Jacobian is

        translation: G      rotation: p x G      colour offset: n
        half size: sign * G for the two sides that place the edge, and 0 for the one along it
    """
    fx, fy, cx, cy = intrinsics
    i, j = (axis + 1) % 3, (axis + 2) % 3
    b, c = sign_i * half_m[i], sign_j * half_m[j]
    column0, row0, z0 = _project(camera_from_box, intrinsics, axis, -half_m[axis], b, c)
    column1, row1, z1 = _project(camera_from_box, intrinsics, axis, half_m[axis], b, c)
    across, down = column1 - column0, row1 - row0
    length_px, steep = math.hypot(across, down), abs(down) > abs(across)

    face_column, face_row, _ = _project(
        camera_from_box, intrinsics, axis, 0.0, b * (face_axis == i), c * (face_axis == j)
    )
    outward = math.copysign(1.0, down * (column0 - face_column) - across * (row0 - face_row))
    normal_x, normal_y = outward * down / length_px, -outward * across / length_px
    face_sign = sign_i if face_axis == i else sign_j
    camera_height_m, _, _ = _camera_in_face(camera_from_box, half_m, face_axis, face_sign)
    facing = _facing(camera_from_box, half_m, face_axis, face_sign)

    room = int(max(abs(across), abs(down)) / MIN_LINE_SPACING_PX) - CORNER_LINES
    count = max(min(len(lines), room), 0)
    for n in range(count):
        # Space the lines evenly, then move each onto a whole row or column.
        line, margin = lines[n], CORNER_MARGIN_PX / length_px
        share = margin + (1 - 2 * margin) * (n + 0.5) / count
        if steep:
            share = (math.floor(row0 + share * down + 0.5) - row0) / down
        else:
            share = (math.floor(column0 + share * across + 0.5) - column0) / across
        column, row = column0 + share * across, row0 + share * down
        z = 1.0 / ((1 - share) / z0 + share / z1)  # 1/z is linear in the image
        a = half_m[axis] * (2 * share * z / z1 - 1)

        gradient_x, gradient_y = normal_x * fx / z, normal_y * fy / z  # in the camera's frame
        gradient_z = -(normal_x * (column - cx) + normal_y * (row - cy)) / z
        for k in range(3):
            line[TRANSLATION + k] = _along(camera_from_box, k, gradient_x, gradient_y, gradient_z)
        g_a, g_b, g_c = line[TRANSLATION + axis], line[TRANSLATION + i], line[TRANSLATION + j]
        line[ROTATION + axis] = b * g_c - c * g_b
        line[ROTATION + i], line[ROTATION + j] = c * g_a - a * g_c, a * g_b - b * g_a
        line[HALF_SIZE + i], line[HALF_SIZE + j] = sign_i * g_b, sign_j * g_c
        line[OFFSET_RIGHT], line[OFFSET_DOWN] = normal_x, normal_y

        middle_column, middle_row = math.floor(column + 0.5), math.floor(row + 0.5)
        line_right = math.copysign(1.0, normal_x) if steep else 0.0
        line_down = 0.0 if steep else math.copysign(1.0, normal_y)
        line[LINE_COLUMN], line[LINE_ROW] = middle_column, middle_row
        line[LINE_RIGHT], line[LINE_DOWN] = line_right, line_down
        line[LINE_EDGE_PX] = (column - middle_column) * line_right + (row - middle_row) * line_down
        line[LINE_COSINE], line[LINE_DEPTH_M] = max(abs(normal_x), abs(normal_y)), z

        x, y = (middle_column - cx) / fx, (middle_row - cy) / fy
        line[LINE_DESCENT] = -face_sign * _along(camera_from_box, face_axis, x, y, 1.0)
        line[LINE_DESCENT_PER_PX] = -face_sign * _along(
            camera_from_box, face_axis, line_right / fx, line_down / fy, 0.0
        )
        line[LINE_CAMERA_HEIGHT_M], line[LINE_FACING] = camera_height_m, facing
    return count
