"""The box's outline and the marker's radius: as given, checked against the pushes, or estimated.

A stroke that has carried the box a long way nearly always ends touching it, so the ends of such
strokes trace the outline, grown by the marker's radius.
"""

from __future__ import annotations

import numpy as np

from pushlab import sizes
from pushlab.data import Rig, Size, Table
from pushlab.errors import PushlabError
from pushlab.learning.outcome.strokes import (
    SIDES,
    has_sides,
    motions_of,
    numbers,
    planar,
    strokes_of,
)

ASSUMED_RADIUS_M = 0.005
_MIN_PER_AXIS = 3
_NEAR_SHARE = 0.08  # of half the diagonal: an end this close lies on the outline
_ASK = "give --box L W H and --marker-radius R, in metres"


def resolve_outline(pushes: Table, rig: Rig) -> tuple[Size, float, list[str]]:
    """Return the sides along x, y and up, the radius, and notes on whatever was not as given."""
    size_m = sizes.box_size_m(_recorded_size(pushes) or rig.box_size_m)
    radius_m = sizes.marker_radius_m(rig.marker_radius_m)
    reach_m = _reach_m(_touching_ends(pushes))
    if size_m is None:
        return _estimated(reach_m, radius_m)
    if reach_m is None or has_sides(pushes):
        if radius_m is None:
            raise PushlabError(f"the marker's radius is not known; {_ASK}")
        return size_m, radius_m, []
    return _checked(size_m, radius_m, reach_m)


def _recorded_size(pushes: Table) -> Size | None:
    """Recordings give each push's sides as the box then stood; take the commonest."""
    if not has_sides(pushes):
        return None
    stances, counts = np.unique(numbers(pushes, SIDES).T, axis=0, return_counts=True)
    length, width, height = stances[counts.argmax()].tolist()
    return length, width, height


def _touching_ends(pushes: Table) -> np.ndarray:
    """The marker's last place in the box's last frame, for the pushes that carried it furthest."""
    strokes, motions = strokes_of(pushes, (1.0, 1.0, 1.0), 0.0), motions_of(pushes)
    ends = (strokes.end - planar(motions)) * np.exp(-1j * motions[:, 2])
    return ends[abs(planar(motions)) > 0.3 * abs(strokes.end - strokes.start)]


def _reach_m(ends: np.ndarray) -> np.ndarray | None:
    """Half-sides of the rectangle that the ends trace, or None if they trace none."""
    points = abs(np.column_stack([ends.real, ends.imag]))
    if len(points) < 2 * _MIN_PER_AXIS:
        return None
    reach_m = np.quantile(points, 0.9, axis=0)
    for _ in range(3):
        axis = (points - reach_m).argmax(axis=1)
        if np.bincount(axis, minlength=2).min() < _MIN_PER_AXIS:
            return None
        reach_m = np.array([np.median(points[axis == each, each]) for each in (0, 1)])
    near = abs((points - reach_m).max(axis=1)) < _NEAR_SHARE * np.hypot(*reach_m)
    # Pushes on one pair of faces alone would put the other pair wherever they happened to stop.
    inside = points[:, ::-1] < 0.8 * reach_m[::-1]
    traced = all((near & (axis == each) & inside[:, each]).sum() >= 2 for each in (0, 1))
    return reach_m if traced and near.mean() > 0.75 else None


def _estimated(reach_m: np.ndarray | None, radius_m: float | None) -> tuple[Size, float, list[str]]:
    if reach_m is None:
        raise PushlabError(f"these pushes do not show the box's size; {_ASK}")
    radius_m = min(ASSUMED_RADIUS_M, 0.2 * reach_m.min()) if radius_m is None else radius_m
    length, width = (2 * (reach_m - radius_m)).round(4).tolist()
    size_m = (length, width, min(length, width))
    sizes.box_size_m(size_m)
    note = (
        f"the box was estimated from the pushes as {length:g} x {width:g} m, "
        f"for a marker of radius {radius_m:g} m; to set them, {_ASK}"
    )
    return size_m, radius_m, [note]


def _checked(
    size_m: Size, radius_m: float | None, reach_m: np.ndarray
) -> tuple[Size, float, list[str]]:
    notes, near_m = [], _NEAR_SHARE * np.hypot(*reach_m)
    margin_m, swapped_m = (reach_m - np.array(sides) / 2 for sides in (size_m[:2], size_m[1::-1]))
    if np.ptp(margin_m) > near_m > np.ptp(swapped_m):
        size_m, margin_m = (size_m[1], size_m[0], size_m[2]), swapped_m
        notes.append("the box's length and width were swapped, to agree with the pushes")
    if radius_m is None:
        radius_m = round(float(np.clip(margin_m.mean(), *sizes.MARKER_RADIUS_M)), 4)
        notes.append(f"the marker's radius was estimated from the pushes as {radius_m:g} m")
    if abs(margin_m - radius_m).max() > 2 * near_m:
        length, width = 2 * (reach_m - radius_m)
        raise PushlabError(
            f"the pushes show a box of about {length:.3f} x {width:.3f} m, "
            f"not {size_m[0]:g} x {size_m[1]:g}; {_ASK}"
        )
    return size_m, radius_m, notes
