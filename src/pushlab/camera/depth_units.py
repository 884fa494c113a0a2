"""Recognising depth that is in the wrong unit, and working out the setting that mends it."""

from __future__ import annotations

import math

import numpy as np

from pushlab.errors import PushlabError

PLAUSIBLE_DEPTH_M = (0.1, 5.0)  # more than a tenth of any table-top picture lies within each end
TYPICAL_DISTANCE_M = 0.8

# What mends quarters and tenths of a millimetre, millimetres taken for metres, and the reverse.
_COMMON_FACTORS = (0.25, 0.1, 0.001, 0.0001, 4.0, 10.0, 1000.0)
_SAMPLED_ROWS = 24
_MIN_READINGS = 10
_MIN_LEVELS = 30  # fewer different readings can share a divisor by chance
_WHOLE_MM = 0.01  # more than float32's rounding


def check_units(depth_m: np.ndarray, depth_scale: float = 1.0) -> None:
    """Refuse a picture that lies almost wholly where no table-top scene can."""
    readings_m = sampled_readings(depth_m)
    if len(readings_m) < _MIN_READINGS:
        return
    near_m, far_m = PLAUSIBLE_DEPTH_M
    tenth, typical_m = len(readings_m) // 10, float(readings_m[len(readings_m) // 2])
    if readings_m[tenth] > far_m:
        other_cause = "the camera is not aimed at the table"
    elif readings_m[-1 - tenth] < near_m:
        other_cause = "the lens is covered"
    else:
        return
    factor = factor_from_steps(readings_m) or common_factor(TYPICAL_DISTANCE_M / typical_m)
    raise PushlabError(
        f"depth reads {typical_m:.3g} m, so its units are wrong (16 bits must be millimetres, "
        f"32FC1 metres) or {other_cause}; {scale_advice(factor, depth_scale, typical_m)}"
    )


def sampled_readings(depth_m: np.ndarray) -> np.ndarray:
    """Some hundreds of a picture's readings, sorted."""
    stride = len(depth_m) // _SAMPLED_ROWS + 1
    sparse = depth_m[::stride, ::stride]
    return np.sort(sparse[sparse > 0])


def factor_from_steps(readings_m: np.ndarray) -> float | None:
    """1 / k if all readings are multiples of k mm, as when millimetres were stored times k."""
    levels_mm = np.unique(readings_m).astype(float) * 1000
    whole_mm = np.rint(levels_mm)
    if len(levels_mm) < _MIN_LEVELS or np.abs(levels_mm - whole_mm).max() > _WHOLE_MM:
        return None
    step_mm = int(np.gcd.reduce(whole_mm.astype(np.int64)))
    return 1 / step_mm if step_mm > 1 else None


def common_factor(estimate: float) -> float:
    """The usual mistake of units that is nearest to a rough estimate."""
    return min(_COMMON_FACTORS, key=lambda factor: abs(math.log(factor / estimate)))


def scale_advice(factor: float, depth_scale: float, distance_m: float) -> str:
    """`factor` would mend depth that has been multiplied by `depth_scale` already."""
    return (
        f"set camera.depth_scale, such as {factor * depth_scale:.3g}, which puts the scene "
        f"{factor * distance_m:.2f} m away"
    )
