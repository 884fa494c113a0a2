"""The columns that need no box pose: labels, force and depth; and the order of all columns."""

from __future__ import annotations

import numpy as np

from pushlab.columns import FORCE, SAMPLE_COLUMNS, PushRow
from pushlab.data import Push, Table, row_count
from pushlab.motion.depth import depth_features
from pushlab.motion.encounter import Encounter
from pushlab.motion.flags import flag_columns
from pushlab.motion.series import MIN_WINDOW_S, LineFitter, lengths

_IN_STEP_S = 0.05
_UNLOADED_S = 0.1  # before the touch, whose instant is known only roughly


def stroke_row(tip0: np.ndarray, tip1: np.ndarray, t0: float, t1: float) -> PushRow:
    """A push's row, with what the marker alone says."""
    (x0, y0, z0), (x1, y1, z1) = tip0.tolist(), tip1.tolist()
    row = PushRow(tip_x0=x0, tip_y0=y0, tip_z0=z0, tip_x1=x1, tip_y1=y1, tip_z1=z1)
    return row._replace(t0=float(t0), t1=float(t1))


def labelled(push: Push, push_id: int, label: str | None) -> Push:
    """Give a push its id and label, and its samples' columns their order."""
    count = row_count(push.samples)
    row = push.row._replace(push=push_id, label=label or "", samples=count)
    if not (label and count):
        return Push(row, {})
    samples = {**flag_columns(label, count), "push": np.full(count, push_id), **push.samples}
    first = {name: samples[name] for name in SAMPLE_COLUMNS if name in samples}
    return Push(row, {**first, **samples})


def shared_columns(encounter: Encounter, at_s: np.ndarray, touch_s: float) -> Table:
    return {**_force_columns(encounter, at_s, touch_s), **_depth_columns(encounter, at_s, touch_s)}


def _depth_columns(encounter: Encounter, at_s: np.ndarray, touch_s: float) -> Table:
    stamps = encounter.tracks.nearby[:, 0] - encounter.origin_s
    rows = np.flatnonzero((stamps > at_s[0] - _IN_STEP_S) & (stamps < at_s[-1] + _IN_STEP_S))
    if not len(rows):
        return {}
    headings = encounter.marker.heading(stamps[rows], min(touch_s, at_s[0]), at_s[-1])
    features = depth_features(
        encounter.around_marker(rows, headings), encounter.rules.marker_radius_m
    )
    return {name: np.interp(at_s, stamps[rows], values) for name, values in features.items()}


def _force_columns(encounter: Encounter, at_s: np.ndarray, touch_s: float) -> Table:
    """Force less its reading before the touch: along the push's first force, and across it.

    A force sensor's axes are seldom known, and may turn with the hand, so none are assumed.
    """
    wrench = encounter.tracks.wrench
    stamps = wrench[:, 0] - encounter.origin_s
    if not len(stamps) or stamps[0] > at_s[-1] or stamps[-1] < at_s[0]:
        return {}
    unloaded = np.sort(wrench[: max(stamps.searchsorted(touch_s - _UNLOADED_S), 1), 1:4], 0)
    fitter = LineFitter(stamps, wrench[:, 1:4] - unloaded[len(unloaded) // 2])
    from_s = np.clip(at_s, stamps[0], stamps[-1])
    force = fitter.around(from_s, MIN_WINDOW_S * 1.05, stamps[0], stamps[-1]).value
    first = force[at_s.searchsorted(touch_s) :][: max(len(force) // 4, 1)].sum(0)
    size_n, along_n = lengths(force), force @ first / max(lengths(first), 1e-12)
    return dict(zip(FORCE, (size_n, along_n, np.sqrt(np.maximum(size_n**2 - along_n**2, 0)))))
