"""Where the object bears on the table, and what more friction at each such place would do.

A *pad* is one of a few points that stand for the base. The table drags at each pad against that
pad's own velocity. No two surfaces are flat, so most of the load is near the rim, as are most pads.

Points are complex numbers, x + iy, in the own frame.
"""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import kernel

_RIM_PADS, _INNER_EVERY, _INNER_SHARE = 18, 3, 0.5  # the inner ring is half as wide
PADS = _RIM_PADS + _RIM_PADS // _INNER_EVERY
_PAD_RADIUS = 0.2  # in radii of gyration; the pad that it pivots on drags no way in particular


def pads_within(corners: np.ndarray) -> np.ndarray:
    """Return (PADS,), for an outline round its centroid."""
    closed = np.append(corners, corners[0])
    along_m = np.append(0, abs(np.diff(closed)).cumsum())
    rim = np.interp((np.arange(_RIM_PADS) + 0.5) / _RIM_PADS * along_m[-1], along_m, closed)
    pads = np.append(rim, _INNER_SHARE * rim[1::_INNER_EVERY])
    return pads - pads.mean()


@kernel
def pad_loads(pads: np.ndarray, twists: np.ndarray, gyrations_m: np.ndarray) -> np.ndarray:
    """Return (strokes, 3, PADS): the force and moment that it takes to move each pad.

    `pads` is (strokes, PADS), and `twists` (strokes, 3). Forces are shares of the whole friction,
    and so is a moment, once divided by the radius of gyration.
    """
    loads = np.empty((len(pads), 3, pads.shape[1]))
    for i in range(len(pads)):
        shift, turn_rad = complex(twists[i, 0], twists[i, 1]), twists[i, 2]
        least_m2 = (_PAD_RADIUS * gyrations_m[i] * turn_rad) ** 2 + 1e-18
        for k, pad in enumerate(pads[i]):
            slip = shift + 1j * turn_rad * pad
            force = slip * (1 / (PADS * math.sqrt(slip.real**2 + slip.imag**2 + least_m2)))
            loads[i, 0, k], loads[i, 1, k] = force.real, force.imag
            loads[i, 2, k] = (pad.conjugate() * force).imag / gyrations_m[i]
    return loads


@kernel
def balanced(responses: np.ndarray, pads: np.ndarray) -> np.ndarray:
    """Turn (strokes, 3, PADS) responses to friction at a pad into responses to a bump under it.

    The object rises and tilts until its weight is borne as before, which takes the best plane off
    the bumps. The pads' mean is 0.
    """
    result = np.empty_like(responses)
    for i in range(len(pads)):
        spread, stretch = 0.0, 0j
        for pad in pads[i]:
            spread, stretch = spread + pad.real**2 + pad.imag**2, stretch + pad * pad
        scale = 2 / (spread**2 - stretch.real**2 - stretch.imag**2)
        for axis in range(3):
            mean, moment = 0.0, 0j
            for k, pad in enumerate(pads[i]):
                response = responses[i, axis, k]
                mean, moment = mean + response / PADS, moment + response * pad
            slope = scale * (spread * moment - stretch * moment.conjugate())
            for k, pad in enumerate(pads[i]):
                plane = mean + slope.real * pad.real + slope.imag * pad.imag
                result[i, axis, k] = responses[i, axis, k] - plane
    return result
