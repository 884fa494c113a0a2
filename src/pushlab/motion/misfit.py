"""A push that no box and marker of the stated sizes could make: the rig is described wrongly."""

from __future__ import annotations

from pushlab.motion.encounter import BoxEncounter
from pushlab.motion.series import quantile
from pushlab.motion.strokes import StrokeRows
from pushlab.shapes.footprint import Footprint

ADVICE = (
    "check the sizes and the tracked origins (bridge.origin_to_center_m, "
    "marker.origin_to_center_m), or run 'pushlab calibrate'"
)

_GAP_M = 0.004  # good rigs are within 3 mm
_LOWEST_M = 0.001  # of a ball's centre above the table
_BELOW_TABLE_M = 0.005  # the same for a rod's tip, which may really graze it


def misfit(encounter: BoxEncounter, stroke: StrokeRows, footprint: Footprint) -> str:
    """What does not fit, or ""."""
    span = slice(stroke.onset, stroke.halt + 1)
    gaps_m = encounter.gap_m[span][encounter.touching[span]]
    if not (stroke.moved and len(gaps_m)):
        return ""
    marker_z = encounter.marker.at(encounter.box.stamps[span][encounter.touching[span]])[:, 2]
    middle_z = encounter.box.positions[stroke.before, 2].mean() + footprint.middle_m
    underside_z = middle_z - footprint.height_m / 2
    height_m = quantile(marker_z) + encounter.rod_height_m - underside_z
    if height_m < (-_BELOW_TABLE_M if encounter.rules.marker_shape == "rod" else _LOWEST_M):
        return f"the marker pushes at {1000 * height_m:+.0f} mm from the box's underside"
    gap_m = quantile(gaps_m)
    if abs(gap_m) > _GAP_M:
        where = "away from" if gap_m > 0 else "inside"
        return f"the marker pushes from {1000 * abs(gap_m):.0f} mm {where} the box"
    return ""
