"""The marker and the box never share a place: not in the input, and not in a prediction."""

from __future__ import annotations

import numpy as np

from pushlab.errors import PushlabError
from pushlab.learning.outcome.results import MOVED_M
from pushlab.learning.outcome.strokes import Strokes, as_motions, planar

_MEASURING_ERROR_M = 0.004  # a marker's centre may seem this far inside the box, or the table
# A wrong size or origin shows in all the pushes on a face, and a tracker's glitch in fewer. So the
# deepest usual overlap counts only as far as many others come near it.
_DEEPEST_QUANTILE, _MANY_QUANTILE, _NEAR_M = 0.98, 0.85, 0.001
_NOOK_SLIDES = 3  # in a concave corner, sliding off one edge leaves the marker in the other


def check_planned(strokes: Strokes, sunk_m: float, glitch_share: float) -> None:
    """Refuse strokes that cannot be made, unless so few start inside that they are glitches."""
    inside, under = starts_inside(strokes, sunk_m), strokes.tip_height_m < -_MEASURING_ERROR_M
    inside &= inside.sum() > glitch_share * len(inside)
    faults = {
        "starts inside the box; check the box's pose and size": inside,
        "is under the table; give tip_z0 as the marker's height above it": under,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise PushlabError(f"the stroke in row {rows.argmax() + 1} {fault}")


def check_recorded(strokes: Strokes, motions: np.ndarray) -> None:
    """Refuse pushes that mostly cannot have happened as stated. A few wild ones do no harm."""
    moved = abs(planar(motions)) >= MOVED_M
    under = strokes.tip_height_m < -strokes.marker_radius_m
    if (moved & (under | strokes.passes_over)).sum() > moved.sum() / 2:
        raise PushlabError(
            "by tip_z0 the marker passes over or under the box; give its height above the table "
            "in metres, or remove that column"
        )
    if starts_inside(strokes).mean() > 0.5:
        raise PushlabError(
            "most strokes start inside the box; check its shape, or its sides and their order"
        )


def usual_overlap_m(strokes: Strokes, motions: np.ndarray) -> float:
    """How deep recorded strokes end in the box, which is the rig's error and no push's."""
    overlaps_m = _overlap(strokes, motions)[0][~strokes.passes_over]
    if not len(overlaps_m):
        return 0.0
    deepest_m, many_m = np.quantile(overlaps_m, (_DEEPEST_QUANTILE, _MANY_QUANTILE))
    return max(float(min(deepest_m, many_m + _NEAR_M)), 0.0)


def misfit_m(strokes: Strokes, motions: np.ndarray) -> float:
    """How far from just touching the strokes end. One that is far out counts for no more."""
    return float(abs(_overlap(strokes, motions)[0]).clip(max=2 * _MEASURING_ERROR_M).mean())


def cleared(strokes: Strokes, motions: np.ndarray, allowed_m: np.ndarray) -> np.ndarray:
    """Slide each box off the marker, until they overlap by `allowed_m` at most."""
    for _ in range(_NOOK_SLIDES if len(strokes.polygons.edges) else 1):
        overlap_m, outward = _overlap(strokes, motions)
        excess_m = np.maximum(overlap_m - allowed_m, 0) * ~strokes.passes_over
        if not excess_m.any():
            break
        motions = motions - as_motions(excess_m * outward, np.zeros(len(motions)))
    return motions


def starts_inside(strokes: Strokes, sunk_m: float = 0.0) -> np.ndarray:
    """`sunk_m` is how far inside the rig's errors put a touching marker's centre."""
    distance_m, _ = strokes.signed_distances(strokes.start)
    return (distance_m < -_MEASURING_ERROR_M - sunk_m) & (
        strokes.tip_height_m < strokes.box_height_m
    )


def _overlap(strokes: Strokes, motions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How deep the marker ends in the moved box, and its way out in the box's first frame."""
    turn = np.exp(1j * motions[:, 2])
    distance_m, outward = strokes.signed_distances((strokes.end - planar(motions)) / turn)
    return strokes.marker_radius_m - distance_m, outward * turn
