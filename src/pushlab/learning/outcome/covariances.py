"""The covariance that the fields give to pushes' errors, summed without a matrix for each effect.

For pushes x and x' it is the sum over effects e of field_e(x, x') J_e(x) J_e(x')^T, where J_e is
the effect's columns of the Jacobian. Here a Jacobian is (COLUMNS, 3, pushes): see `by_column`.
"""

from __future__ import annotations

import numpy as np

from pushlab.jit import kernel


def by_column(jacobian: np.ndarray) -> np.ndarray:
    """From (pushes, 3, COLUMNS)."""
    return np.ascontiguousarray(jacobian.T)


@kernel
def add_fields(
    covariance: np.ndarray,
    fields: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    effect_of_column: np.ndarray,
) -> None:
    """Add to a (3, left, 3, right) covariance, given the fields' own as (effects, left, right)."""
    for n in range(left.shape[2]):
        for column, effect in enumerate(effect_of_column):
            x, y, yaw = left[column, 0, n], left[column, 1, n], left[column, 2, n]
            for axis in range(3 if x or y or yaw else 0):
                field, other = fields[effect, n], right[column, axis]
                for row, own in enumerate((x, y, yaw)):
                    sums = covariance[row, n, axis]
                    for m in range(len(sums)):
                        sums[m] += own * field[m] * other[m]


@kernel
def field_traces(
    precision: np.ndarray, jacobian: np.ndarray, effect_of_column: np.ndarray
) -> np.ndarray:
    """Return (effects, pushes, pushes): trace(J_e(x)^T P(x, x') J_e(x')), for a precision P."""
    count = jacobian.shape[2]
    traces = np.zeros((effect_of_column[-1] + 1, count, count))
    for n in range(count):
        for column, effect in enumerate(effect_of_column):
            x, y, yaw = jacobian[column, 0, n], jacobian[column, 1, n], jacobian[column, 2, n]
            for axis in range(3 if x or y or yaw else 0):
                sums, other = traces[effect, n], jacobian[column, axis]
                of_x, of_y, of_yaw = (
                    precision[0, n, axis],
                    precision[1, n, axis],
                    precision[2, n, axis],
                )
                for m in range(count):
                    sums[m] += (x * of_x[m] + y * of_y[m] + yaw * of_yaw[m]) * other[m]
    return traces
