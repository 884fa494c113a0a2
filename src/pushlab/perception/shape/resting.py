"""The ways in which an object can rest, and holding it to the table while it does.

It rests on a face of its convex hull. A face is a row (up_x, up_y, up_z, height_m): the table's up
in the body's frame, and how far the origin is then above the table.
"""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import kernel

SAME_FACE_RAD = 0.02  # triangles of the hull that lie this nearly alike are one face
MIN_FACE_SHARE = 0.03  # of the hull's area; on less it rocks or rolls
MAX_FACES = 24

TABLE_ARM_M = 0.1  # turns an error in the table's height into one in its tilt
ALLOWED_GAP_M = 0.0006  # between the free fit and the table, even if that looks perfectly flat
ALLOWED_TABLE_STDS = 4  # and so many of the table's standard deviations more
ALLOWED_FIT_VARIANCES = 6  # a pose that the images leave uncertain may be further off


def broad_faces(vertices: np.ndarray) -> np.ndarray:
    """(n, 4): the faces on which it rests firmly, the largest first."""
    from scipy.spatial import ConvexHull, QhullError  # slow to load, and a box never needs it

    try:
        hull = ConvexHull(vertices)
    except QhullError:  # it is flat
        return np.empty((0, 4))
    first, second, third = vertices[hull.simplices].transpose(1, 0, 2)
    areas = np.linalg.norm(np.cross(second - first, third - first), axis=1)
    faces, least = [], MIN_FACE_SHARE * areas.sum()
    for triangle in _promising(hull.equations[:, :3], areas):
        alike = hull.equations[:, :3] @ hull.equations[triangle, :3] > math.cos(SAME_FACE_RAD)
        if areas[alike].sum() > least:
            faces.append(-hull.equations[triangle])
            areas[alike] = 0
    return np.array(faces).reshape(-1, 4)


def _promising(normals: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """A triangle of each of the largest planes. A can's lid is large, but made of slivers."""
    planes = np.unique(normals.round(3) + 0.0, axis=0, return_inverse=True)[1].ravel()
    largest_first = np.argsort(-areas)
    triangles = largest_first[np.unique(planes[largest_first], return_index=True)[1]]
    return triangles[np.argsort(-np.bincount(planes, areas), kind="stable")[: 4 * MAX_FACES]]


@kernel
def on_table(
    equations: np.ndarray, pose: np.ndarray, faces: np.ndarray, plane: np.ndarray, std_m: float
) -> np.ndarray:
    """[H | g] plus the constraint that the lowest face lies on the table, as far as it does.

    As for a box, the constraint's standard deviation is multiplied by 1 + misfit^3, where the
    misfit is how far the free solution is from resting, over what is allowed. So a tipped or lifted
    object is soon free.
    """
    combined = equations.copy()
    if not len(faces):
        return combined
    rows, covariance = _constraint(pose, faces, plane), np.linalg.inv(equations[:, :6].copy())
    misfit = 0.0
    for n in range(4):
        residual, variance = rows[n, 6], 0.0
        for a in range(6):
            for b in range(6):
                residual -= rows[n, a] * covariance[a, b] * equations[b, 6]
                variance += rows[n, a] * covariance[a, b] * rows[n, b]
        allowed_m = (ALLOWED_GAP_M + ALLOWED_TABLE_STDS * std_m) * (1 if n == 3 else 2)
        misfit = max(misfit, residual**2 / (allowed_m**2 + ALLOWED_FIT_VARIANCES * variance))
    weight = 1 / (std_m * (1 + misfit**3)) ** 2
    for n in range(4):
        for a in range(6):
            for b in range(7):
                combined[a, b] += weight * rows[n, a] * rows[n, b]
    return combined


@kernel
def _constraint(pose: np.ndarray, faces: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """[J | y], (4, 7), in metres. A rotation w changes `up`, in the body's frame, by up x w, so

    up x w = the face's up - up          no tilt, in three rows
    up . v = its height - the origin's   no gap
    """
    up, height_m = np.zeros(3), plane[3]
    for k in range(3):
        up[k] = plane[0] * pose[0, k] + plane[1] * pose[1, k] + plane[2] * pose[2, k]
        height_m += plane[k] * pose[k, 3]
    face = faces[np.argmax(faces[:, 0] * up[0] + faces[:, 1] * up[1] + faces[:, 2] * up[2])]
    rows = np.zeros((4, 7))
    for k in range(3):
        i, j = (k + 1) % 3, (k + 2) % 3
        rows[k, 3 + j], rows[k, 3 + i] = TABLE_ARM_M * up[i], -TABLE_ARM_M * up[j]
        rows[k, 6], rows[3, k] = TABLE_ARM_M * (face[k] - up[k]), up[k]
    rows[3, 6] = face[3] - height_m
    return rows
