"""The planar prior's parameters. With all at zero, a uniform box lies on a uniform table."""

from __future__ import annotations

import numpy as np

# Each parameter's spread: the standard deviation expected of it before any data.
SPREADS = {
    "log_limit_radius": 0.4,  # the limit surface's radius, over the box's radius of gyration
    "log_marker_friction": 0.7,  # over the typical friction
    "friction_center_x": 0.1,  # in the box's frame, in radii of gyration
    "friction_center_y": 0.1,
    # The table's friction is anisotropic: sliding at an angle a is easier by the share
    # cos-part * cos(2a) + sin-part * sin(2a). One pattern turns with the box, and one does not.
    "box_anisotropy_cos": 0.07,
    "box_anisotropy_sin": 0.07,
    "table_anisotropy_cos": 0.07,
    "table_anisotropy_sin": 0.07,
    "marker_offset_x_m": 0.002,  # the true marker less the measured one, in the table's frame
    "marker_offset_y_m": 0.002,
    "outline_offset_x_m": 0.002,  # the true outline's pose in the box's measured frame
    "outline_offset_y_m": 0.002,
    "outline_offset_rad": 0.02,
    "extra_half_length_m": 0.001,
    "extra_half_width_m": 0.001,
    "bulge": 0.4,  # how far the limit surface departs from an ellipsoid
}
NAMES = tuple(SPREADS)
CENTER = slice(NAMES.index("friction_center_x"), NAMES.index("friction_center_y") + 1)
ANISOTROPY = slice(NAMES.index("box_anisotropy_cos"), NAMES.index("table_anisotropy_sin") + 1)

_RECORD = np.dtype([(name, float) for name in NAMES])


def as_records(parameter_sets: np.ndarray) -> np.ndarray:
    """Turn (sets, NAMES) numbers into (sets,) records, which a kernel can read by name."""
    return np.ascontiguousarray(parameter_sets).view(_RECORD).ravel()
