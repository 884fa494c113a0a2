"""Where the marker was, as the object saw it, at both ends of each push.

A stroke that has carried the object, and is still heading into it, ends touching it. So such ends
trace the outline, grown by the marker's radius.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.data import Table, select_rows
from pushlab.learning.outcome.results import standing
from pushlab.learning.outcome.strokes import motions_of, planar, stroke_ends

ASK = "give --box L W H or --shape FILE, and --marker-radius R, in metres"
UNSEEN_OUTLINE = f"these pushes do not show the object's outline; {ASK}"

_CARRIED_SHARE = 0.2  # of the stroke's length: an object that went less far may have been missed
_ROCKING_SHARE = 1.5  # of the reach: pushed higher, it may lean and rock back round the marker
_ALL_SIDES_RAD = np.radians(110)
_PRESSING_COS = 0.25  # a marker that has slid off passes along the outline, or away from it


class Touches(NamedTuple):
    """Complex numbers, in the upright frame as it lay at each moment."""

    points: np.ndarray  # the marker's centre
    directions: np.ndarray  # in which it was going
    slides: np.ndarray  # and the object, which friction keeps near the inward normal
    from_table: np.ndarray  # turns the table's vectors into that frame

    def take(self, rows: np.ndarray) -> Touches:
        return Touches(*(each[rows] for each in self))

    def pressing(self, outward: np.ndarray) -> np.ndarray:
        return pressing(self.directions, outward)


def pressing(directions: np.ndarray, outward: np.ndarray) -> np.ndarray:
    """Whether each marker heads into an outline that has these unit normals beside it."""
    return (directions * outward.conjugate()).real < -_PRESSING_COS


def widest_gap_rad(directions: np.ndarray) -> float:
    """Between neighbours among some directions; a full turn if there are none."""
    bearings_rad = np.sort(np.angle(directions)) if len(directions) else np.zeros(1)
    return float(np.diff(bearings_rad, append=bearings_rad[0] + 2 * np.pi).max())


def starts_and_ends(pushes: Table) -> tuple[Touches, Touches]:
    """Of the low strokes that carried the object. A start may lie well short of the outline."""
    pushes = select_rows(pushes, standing(pushes))
    (start, end), motions = stroke_ends(pushes), motions_of(pushes)
    travel, back = planar(motions), np.exp(-1j * motions[:, 2])
    direction = np.exp(1j * np.angle(end - start))
    # The origin may be at a corner. Strokes from all sides show the middle, which slides as pushed.
    middle = start.mean() if widest_gap_rad(direction) < _ALL_SIDES_RAD else 0j
    slid = travel + middle * (back.conjugate() - 1)
    carried = abs(slid) > _CARRIED_SHARE * abs(end - start)
    if len(start) and "tip_z0" in pushes:
        carried &= ~(pushes["tip_z0"] > _ROCKING_SHARE * np.median(abs(start - middle)))
    slide = np.exp(1j * (np.angle(slid) - motions[:, 2] / 2))
    from_table = np.exp(-1j * pushes["yaw0"])
    starts = Touches(start, direction, slide, from_table)
    ends = Touches((end - travel) * back, direction * back, slide, from_table * back)
    return starts.take(carried), ends.take(carried)
