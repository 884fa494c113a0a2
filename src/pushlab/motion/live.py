"""The present moment, for displays and live prediction."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pushlab.columns import SIDES
from pushlab.data import Push, Tracks
from pushlab.geometry import pose_matrix, rotation_matrix, transform_points
from pushlab.motion import rod
from pushlab.motion.placement import placement
from pushlab.motion.rules import Rules
from pushlab.motion.series import LineFitter, between
from pushlab.motion.upward import table_frame
from pushlab.shapes.shape import Shape

FRESH_S = 0.5  # an older measurement is not shown

_VELOCITY_WINDOW_S = 0.25
_NEAR_M = 0.02


@dataclass(frozen=True)
class LiveState:
    """Whatever depends on a box or a marker that is not in view is None."""

    stamp_s: float
    source_from_table: np.ndarray
    source_from_box: np.ndarray | None = None  # of the upright frame, at the body's origin
    shape: Shape | None = None  # along those axes
    marker_in_source: np.ndarray | None = None
    marker_velocity_in_table: np.ndarray | None = None
    gap_m: float | None = None  # from the marker's surface to the box's
    touching: bool = False
    contact_in_source: np.ndarray | None = None  # the box's nearest point to the marker
    offset: float | None = None  # as Footprint.offset, at the nearest face
    face: int | None = None
    sample: dict[str, Any] | None = None  # while the marker moves the box
    flag: str = ""  # why the push in progress contradicts its label

    def is_near(self) -> bool:
        return self.touching or (self.gap_m is not None and self.gap_m < _NEAR_M)


def live_state(recent: Tracks, now_s: float, rules: Rules, rod_height_m: float) -> LiveState | None:
    """Where the box and the marker are now, or None until the table's frame is known."""
    if not len(recent.table) and not (rules.box_tracked and len(recent.object)):
        return None
    table_from_source = table_frame(recent, rules)
    up = table_from_source[2, :3]
    rotations = rotation_matrix(recent.object[:, 4:])
    recent = rod.lowered(recent, up, rod.rod_height_m(recent, rotations, up, rules, rod_height_m))
    state = LiveState(now_s, np.linalg.inv(table_from_source))
    poses = between(recent.object, now_s - FRESH_S, np.inf)
    marker = between(recent.marker, now_s - FRESH_S, np.inf)
    if len(marker):
        velocity = table_from_source[:3, :3] @ _velocity(marker)
        state = replace(state, marker_in_source=marker[-1, 1:], marker_velocity_in_table=velocity)
    if not (len(poses) and rules.box_tracked):
        return state
    source_from_box = pose_matrix(poses[-1, 1:])
    source_from_box[:3, 3] -= source_from_box[:3, :3] @ rules.body.centroid
    body_from_upright, shape = rules.body.resting(
        table_from_source[:3, :3] @ source_from_box[:3, :3]
    )
    source_from_box[:3, :3] = source_from_box[:3, :3] @ body_from_upright
    state = replace(state, source_from_box=source_from_box, shape=shape)
    if not len(marker):
        return state
    return replace(state, **_contact(source_from_box, shape, marker[-1, 1:], rules))


def with_push(state: LiveState, push: Push) -> LiveState:
    """Add the newest sample of the push in progress, if it is of the present moment."""
    if not push.samples or push.samples["t"][-1] < state.stamp_s - FRESH_S / 2:
        return replace(state, flag=push.row.flag)
    sample = {name: column[-1].item() for name, column in push.samples.items()}
    sample.update({name: getattr(push.row, name) for name in SIDES})
    return replace(state, touching=True, sample=sample, flag=push.row.flag)


def _velocity(marker: np.ndarray) -> np.ndarray:
    stamps = marker[:, 0] - marker[-1, 0]
    fitter = LineFitter(stamps, marker[:, 1:])
    return fitter.around(stamps[-1:], _VELOCITY_WINDOW_S, -np.inf, 0).slope[0]


def _contact(
    source_from_box: np.ndarray, shape: Shape, marker: np.ndarray, rules: Rules
) -> dict[str, Any]:
    point = (marker - source_from_box[:3, 3]) @ source_from_box[:3, :3]
    gap_m = float(shape.distance_m(point)) - rules.marker_radius_m
    place = placement(point, np.zeros(3), shape, rules.marker_radius_m)
    return {
        "gap_m": gap_m,
        "touching": gap_m < rules.sampling.contact_m,
        "contact_in_source": transform_points(source_from_box, shape.nearest(point)),
        "offset": place.offset,
        "face": place.face,
    }
