"""How the outline and the marker are mismeasured, from where the strokes end on the outline.

An outline is often drawn in a frame that is some degrees off its tracker's. Motions show that only
faintly, and the limit surface would be bent to explain it. Touches show it directly.
"""

from __future__ import annotations

import numpy as np

from pushlab.learning.outcome.parameters import NAMES, SPREADS
from pushlab.learning.outcome.strokes import Strokes, planar
from pushlab.learning.outcome.touches import pressing

_NOISE_M = 0.001  # of a touch
_SCALES_M = (0.008, 0.004, 0.002, 0.002, 0.002)  # of the Cauchy loss, in each round


def calibration(strokes: Strokes, motions: np.ndarray) -> np.ndarray:
    """Return (NAMES,) parameters in spreads, of which only those of measurement are not 0."""
    back = np.exp(-1j * motions[:, 2])
    ends = (strokes.end - planar(motions)) * back
    distances_m, outward = strokes.signed_distances(ends)
    directions = np.exp(1j * np.angle(strokes.end - strokes.start)) * back
    touched = pressing(directions, outward) & (abs(planar(motions)) > _SCALES_M[0])
    on_table = outward * strokes.heading / back
    closing = {  # how far a unit of each closes the gap
        "marker_offset_x_m": -on_table.real,
        "marker_offset_y_m": -on_table.imag,
        "outline_offset_x_m": outward.real,
        "outline_offset_y_m": outward.imag,
        "outline_offset_rad": (ends.conjugate() * outward).imag,
        "extra_half_length_m": outward.real**2,
        "extra_half_width_m": outward.imag**2,
    }
    design = np.column_stack([closing.get(name, 0 * distances_m) * SPREADS[name] for name in NAMES])
    design, gaps_m = design[touched], (distances_m - strokes.marker_radius_m)[touched]
    parameters = np.zeros(len(NAMES))
    for scale_m in _SCALES_M:
        weighted = design.T / (1 + ((gaps_m - design @ parameters) / scale_m) ** 2) / _NOISE_M**2
        parameters = np.linalg.solve(weighted @ design + np.eye(len(NAMES)), weighted @ gaps_m)
    return parameters
