"""When something other than the marker moves the box.

A box that slides slowly takes its twist from the marker. With its turn counted at the radius of
gyration, it then goes no further than the marker does, but for a little that wedging adds. And
it does not go at all while the marker is away.
"""

from __future__ import annotations

import numpy as np

from pushlab.motion import series
from pushlab.motion.encounter import BoxEncounter
from pushlab.motion.series import lengths

_WINDOWS_S = (0.1, 0.2, 0.6)  # from a blow to a slow drag, which noise hides in a short one
_WEDGING = 1.5
_SLACK_M, _SLACK_NOISES = 0.002, 3.0
_OUT_OF_STEP_S = 0.03  # the two trackers' clocks may differ by this
_LEANING_COS = np.cos(np.radians(7))  # a box that leans so far moves under its own weight


def knocked(encounter: BoxEncounter, at_s: np.ndarray) -> np.ndarray:
    """Mark those of some rising instants at which the box moves more than the marker explains."""
    marked = np.zeros(len(at_s), bool)
    for window_s in _WINDOWS_S:
        first = at_s.searchsorted(at_s - window_s / 2)
        last = at_s.searchsorted(at_s + window_s / 2, "right") - 1
        so_far = np.append(0, marked.cumsum())
        found = _unexplained(encounter, at_s[first], at_s[last]) & (
            so_far[last + 1] == so_far[first]
        )
        for start, stop in series.runs(found):
            marked[first[start] : last[stop - 1] + 1] = True
    return marked


def _unexplained(encounter: BoxEncounter, from_s: np.ndarray, to_s: np.ndarray) -> np.ndarray:
    box, marker = encounter.box, encounter.marker
    first, last = (box.stamps[:-1].searchsorted(each) for each in (from_s, to_s))
    footprint = encounter.rules.shape.resting(box.rotations[first[0]]).shape.footprint
    turned_m = box.state[:, 5] * footprint.gyration_m / box.radius_m
    slid = np.column_stack([box.positions[:, :2], turned_m])

    steps_m = lengths(np.diff(marker.smooth.value[:, :2], axis=0, prepend=0))
    spans_s = box.stamps[first] - _OUT_OF_STEP_S, box.stamps[last] + _OUT_OF_STEP_S
    before_m, after_m = (np.interp(each, marker.stamps, steps_m.cumsum()) for each in spans_s)
    near = np.append(0, (~encounter.away).cumsum())
    driven_m = _WEDGING * (after_m - before_m) * (near[last + 1] > near[first])

    leaning = box.rotations[:, 2] @ box.rotations[first[0], 2] < _LEANING_COS
    slack_m = _SLACK_M + _SLACK_NOISES * encounter.noise_m
    return (
        (lengths(slid[last] - slid[first]) > driven_m + slack_m) & ~leaning[first] & ~leaning[last]
    )
