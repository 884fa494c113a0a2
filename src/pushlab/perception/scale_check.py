"""Whether what the trackers measure can be a table-top rig, or shows depth in the wrong unit.

A wrong unit scales the whole scene alike, so only its size tells. One measure beyond the possible
is enough; so are two that are unusual in the same direction. A size that the user gave, and that
is found, settles the matter.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.camera import depth_units
from pushlab.data import Frame
from pushlab.settings import Settings
from pushlab.sizes import Size

POSSIBLE_DISTANCE_M = (0.15, 3.0)
_MIDDLE = 0.4  # of each side of the picture is left out, to see what the camera is aimed at
_MIN_STEPPED_DISTANCE_M = 1.1  # nearer depth in coarse steps may be a coarse sensor's
_SAME_SIZE_RATIO = 1.45  # as the marker's tracker allows
_SAME_PROPORTIONS = 1.15  # how far the ratios of two boxes' three sides may spread


class _Usual(NamedTuple):
    least_m: float
    typical_m: float
    most_m: float


_DISTANCE = _Usual(0.27, depth_units.TYPICAL_DISTANCE_M, 2.6)
_BOX_SIDE = _Usual(0.03, 0.15, 0.55)  # the longest
_MARKER_RADIUS = _Usual(0.004, 0.012, 0.036)  # up to a tennis ball's


class Measured(NamedTuple):
    """What the trackers found in one frame. A box is found only near a size that was given."""

    box_size_m: Size | None = None
    box_distance_m: float | None = None
    ball_radius_m: float | None = None  # of a ball of the marker's colour, whatever its size
    ball_distance_m: float | None = None


def confirms_scale(measured: Measured, settings: Settings) -> bool:
    sides_m = max(settings.box.size_m or [0.0]), max(measured.box_size_m or [0.0])
    radii_m = settings.marker.radius_m, measured.ball_radius_m
    return any(given and seen and _alike(given / seen) for given, seen in (sides_m, radii_m))


def scale_fault(frame: Frame, measured: Measured, settings: Settings) -> str | None:
    """Say what is implausible, and which depth_scale would mend it."""
    distances_m = _distances_m(frame, measured)
    if not distances_m:
        return None
    # The distance gets the benefit of the doubt: the middle of the picture may show the floor.
    distance_m = float(np.clip(_DISTANCE.typical_m, min(distances_m), max(distances_m)))
    cues = [(distance_m, _DISTANCE), *_size_cues(measured, settings)]
    stepped = _factor_from_steps(frame, distance_m, settings)
    too_large = sum(value_m > usual.most_m for value_m, usual in cues)
    too_small = sum(value_m < usual.least_m for value_m, usual in cues)
    possible = POSSIBLE_DISTANCE_M[0] <= distance_m <= POSSIBLE_DISTANCE_M[1]
    if possible and max(too_large, too_small) < 2 and not stepped:
        return None
    estimate = np.exp(np.mean([np.log(usual.typical_m / value_m) for value_m, usual in cues]))
    factor = stepped or depth_units.common_factor(estimate)
    steps = f", in steps of {1 / stepped:.0f} mm" if stepped else ""
    return (
        f"depth's units look wrong: it shows {_described(measured, distance_m)}{steps}; "
        f"{depth_units.scale_advice(factor, settings.camera.depth_scale, distance_m)}; "
        "if the figures are true, give the marker's radius and the box's size"
    )


def given_size_fault(frame: Frame, measured: Measured, settings: Settings) -> str | None:
    """Say so if the marker or the box, measured freely, is a scaled copy of the one given."""
    factors = []
    if settings.box.size_m and measured.box_size_m:
        ratios = np.sort(settings.box.size_m) / np.sort(measured.box_size_m)
        factors += [ratios[-1]] if ratios.max() < _SAME_PROPORTIONS * ratios.min() else []
    # A ball that is too small says nothing: real scenes are full of specks of every colour.
    given_m, seen_m = settings.marker.radius_m, measured.ball_radius_m
    if given_m and seen_m and seen_m > given_m:
        factors.append(given_m / seen_m)
    distances_m = _distances_m(frame, measured)
    if not factors or not distances_m or any(map(_alike, factors)):
        return None
    factor, common = factors[0], depth_units.common_factor(factors[0])
    factor = common if max(common / factor, factor / common) < _SAME_PROPORTIONS else factor
    advice = depth_units.scale_advice(factor, settings.camera.depth_scale, distances_m[-1])
    return (
        f"depth shows {_described(measured, distances_m[-1])}, which is {1 / factor:.2g} times the "
        f"size given; correct that size or, if it is true, {advice}"
    )


def _distances_m(frame: Frame, measured: Measured) -> list[float]:
    """To the middle of the picture, and to the box or else the ball, as far as they are known."""
    top, left = (int(_MIDDLE * side) for side in frame.depth_m.shape)
    readings_m = depth_units.sampled_readings(
        frame.depth_m[top : -top or None, left : -left or None]
    )
    middle_m = float(readings_m[len(readings_m) // 2]) if len(readings_m) else None
    return [
        each for each in (middle_m, measured.box_distance_m or measured.ball_distance_m) if each
    ]


def _size_cues(measured: Measured, settings: Settings) -> list[tuple[float, _Usual]]:
    radius, given_m = _MARKER_RADIUS, settings.marker.radius_m
    if given_m:
        radius = _Usual(given_m / _SAME_SIZE_RATIO, given_m, given_m * _SAME_SIZE_RATIO)
    cues = (max(measured.box_size_m or [0.0]), _BOX_SIDE), (measured.ball_radius_m, radius)
    return [(value_m, usual) for value_m, usual in cues if value_m]


def _factor_from_steps(frame: Frame, distance_m: float, settings: Settings) -> float | None:
    if settings.camera.depth_scale != 1 or distance_m < _MIN_STEPPED_DISTANCE_M:
        return None
    factor = depth_units.factor_from_steps(depth_units.sampled_readings(frame.depth_m))
    return factor if factor and factor * distance_m > _DISTANCE.least_m else None


def _described(measured: Measured, distance_m: float) -> str:
    things = []
    if measured.box_size_m:
        things.append(f"a box of {' x '.join(f'{side:.3f}' for side in measured.box_size_m)} m")
    if measured.ball_radius_m:
        things.append(f"a marker of radius {1000 * measured.ball_radius_m:.0f} mm")
    return f"{' and '.join(things) or 'a scene'} at {distance_m:.2f} m"


def _alike(ratio: float) -> bool:
    return 1 / _SAME_SIZE_RATIO < ratio < _SAME_SIZE_RATIO
