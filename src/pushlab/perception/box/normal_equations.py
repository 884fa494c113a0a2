"""What is known about a step besides the images: its prior, and that the box rests on the table.

Normal equations H step = g are one array [H | g], (11, 12). H is the inverse of the step's
covariance, so independent pieces of knowledge are combined by adding their arrays.
"""

from __future__ import annotations

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.box.layout import (
    HALF_SIZE,
    OFFSET_DOWN,
    OFFSET_RIGHT,
    RHS,
    ROTATION,
    TRANSLATION,
    UNKNOWNS,
)
from pushlab.perception.box.solver import step_and_covariance

TABLE_ARM_M = 0.1  # turns an error in the table's height into one in its tilt

# When the table lets go of the box: see solve_on_table. Wider bounds hold a box down as it starts
# to tip; narrower ones let the noise of a resting box into its height and tilt.
ALLOWED_GAP_M = 0.0003  # allowed even on a table that looks perfectly flat
ALLOWED_TABLE_STDS = 8  # and so many of the table's standard deviations more
ALLOWED_TILT_ARM_M = 2 * TABLE_ARM_M  # a tilt may open the same gap over this length
ALLOWED_FIT_VARIANCES = 6  # a pose that the images leave uncertain may be further off
MAX_RESTING_MISFIT = 4.0  # beyond twice the allowed gap or tilt, the box is tipped or lifted

_TILT_U, _TILT_V, _GAP = range(3)  # the rows of the resting constraint


@kernel
def prior(stds: np.ndarray) -> np.ndarray:
    """[H | g] of a Gaussian prior with mean 0 and these standard deviations, (11,).

    H = diag(1 / std^2) and g = 0. It keeps H invertible when the images leave an unknown free.
    """
    equations = np.zeros((UNKNOWNS, UNKNOWNS + 1))
    for k in range(UNKNOWNS):
        equations[k, k] = 1.0 / stds[k] ** 2
    return equations


@kernel
def _resting_constraint(
    camera_from_box: np.ndarray, half_m: np.ndarray, plane: np.ndarray
) -> np.ndarray:
    """Return [J | y], (3, 12): a step with J step = y lays the box's lowest face on the plane.

    Let `up` be the plane's normal in the box's frame, `axis` the box's axis nearest to it, and u
    and v the other two. To first order a rotation changes `up` by -rotation x up, so:

        (rotation x up)[u] = up[u], and the same for v           no tilt, rad
        up . translation - half size change[axis]
            = half_m[axis] - the centre's height                 no gap, m
    """
    rows, up, axis, height_m = np.zeros((3, UNKNOWNS + 1)), np.zeros(3), 0, plane[3]
    for k in range(3):
        up[k] = (
            plane[0] * camera_from_box[0, k]
            + plane[1] * camera_from_box[1, k]
            + plane[2] * camera_from_box[2, k]
        )
        height_m += plane[k] * camera_from_box[k, 3]
        rows[_GAP, TRANSLATION + k] = up[k]
        if abs(up[k]) > abs(up[axis]):
            axis = k
    u, v = (axis + 1) % 3, (axis + 2) % 3
    rows[_TILT_U, ROTATION + v], rows[_TILT_U, ROTATION + axis] = up[axis], -up[v]
    rows[_TILT_V, ROTATION + u], rows[_TILT_V, ROTATION + axis] = -up[axis], up[u]
    rows[_TILT_U, RHS], rows[_TILT_V, RHS] = up[u], up[v]
    rows[_GAP, HALF_SIZE + axis], rows[_GAP, RHS] = -1.0, half_m[axis] - height_m
    return rows


@kernel
def with_table(
    equations: np.ndarray,
    camera_from_box: np.ndarray,
    half_m: np.ndarray,
    plane: np.ndarray,
    table_std_m: float,
) -> np.ndarray:
    """Return [H | g] plus the resting constraint, taken as three measurements: J'[J | y] / std^2.

    The gap's standard deviation is table_std_m, and each tilt's is that over TABLE_ARM_M.
    """
    rows, combined = _resting_constraint(camera_from_box, half_m, plane), equations.copy()
    for n in range(3):
        weight = 1.0 / (table_std_m if n == _GAP else table_std_m / TABLE_ARM_M) ** 2
        for row in range(UNKNOWNS):
            for column in range(UNKNOWNS + 1):
                combined[row, column] += weight * rows[n, row] * rows[n, column]
    return combined


def solve_on_table(
    equations: np.ndarray,
    camera_from_box: np.ndarray,
    half_m: np.ndarray,
    plane: np.ndarray,
    table_std_m: float,
) -> tuple[np.ndarray, np.ndarray, float, bool]:
    """Solve, holding the box on the plane the less firmly the further it is from lying on it.

    First solve without the table, for a step x with covariance C. The misfit is the largest, over
    the rows of the resting constraint, of

        (y - J x)^2 / (allowed^2 + ALLOWED_FIT_VARIANCES * J C J')

    Then solve with the table, its standard deviation multiplied by 1 + misfit^3. That is nearly 1
    for a resting box, and grows so fast that a tipped box is soon free.

    Returns the step (11,), its covariance (11, 11), how far the first solution surely sinks into
    the table in metres, and whether the box rests. An infinite table_std_m leaves the table out.
    """
    step, covariance = step_and_covariance(equations)
    resting = camera_from_box, half_m, plane, table_std_m
    combined, sunk_m, rests = _held_by_table(equations, step, covariance, *resting)
    step, covariance = step_and_covariance(combined)
    return step, covariance, sunk_m, rests


@kernel
def _held_by_table(
    equations: np.ndarray,
    step: np.ndarray,
    covariance: np.ndarray,
    camera_from_box: np.ndarray,
    half_m: np.ndarray,
    plane: np.ndarray,
    table_std_m: float,
) -> tuple[np.ndarray, float, bool]:
    """solve_on_table's second equations, depth in the table and verdict, given its first step."""
    rows, misfit, sunk_m = _resting_constraint(camera_from_box, half_m, plane), 0.0, 0.0
    for n in range(3):
        residual, variance = rows[n, RHS], 0.0
        for row in range(UNKNOWNS):
            residual -= rows[n, row] * step[row]
            for column in range(UNKNOWNS):
                variance += rows[n, row] * covariance[row, column] * rows[n, column]
        allowed = ALLOWED_GAP_M + ALLOWED_TABLE_STDS * table_std_m
        if n == _GAP:
            sunk_m = residual - np.sqrt(ALLOWED_FIT_VARIANCES * variance)
        else:
            allowed /= ALLOWED_TILT_ARM_M
        misfit = max(misfit, residual**2 / (allowed**2 + ALLOWED_FIT_VARIANCES * variance))
    combined = with_table(equations, camera_from_box, half_m, plane, table_std_m * (1 + misfit**3))
    return combined, sunk_m, misfit < MAX_RESTING_MISFIT


@kernel
def given_color_offset(step: np.ndarray, covariance: np.ndarray, change_px: complex) -> np.ndarray:
    """The best step, (11,), if the colour offset is known to be `change_px` more than in `step`.

    This is the conditional mean of a Gaussian: step + C[:, o] C[o, o]^-1 change, where C is the
    covariance, (11, 11), and o the offset's two entries.
    """
    xx, yy = covariance[OFFSET_RIGHT, OFFSET_RIGHT], covariance[OFFSET_DOWN, OFFSET_DOWN]
    xy = covariance[OFFSET_RIGHT, OFFSET_DOWN]
    right = (yy * change_px.real - xy * change_px.imag) / (xx * yy - xy * xy)
    down = (xx * change_px.imag - xy * change_px.real) / (xx * yy - xy * xy)
    conditioned = step.copy()
    for k in range(UNKNOWNS):
        conditioned[k] += covariance[k, OFFSET_RIGHT] * right + covariance[k, OFFSET_DOWN] * down
    return conditioned
