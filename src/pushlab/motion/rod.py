"""Robots push with an upright rod, and often log a point on it that is clear of the box."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pushlab.data import Tracks
from pushlab.geometry import rotation_matrix
from pushlab.motion.rules import Rules
from pushlab.motion.series import lengths

_LEVEL_M = 0.005  # a robot holds its pusher's height within this
_MOVING_M, _MOVING_S = 0.004, 0.4


def marker_offsets(tracks: Tracks) -> np.ndarray:
    """From the box's centre to the marker, at about each of the box's stamps."""
    marker = tracks.marker[np.argsort(tracks.marker[:, 0])]
    following = np.searchsorted(marker[:-1, 0], tracks.object[:, 0])
    return marker[following, 1:] - tracks.object[:, 1:4]


def rod_height_m(tracks: Tracks, rules: Rules) -> float:
    """How far a level marker stays above the moving box's centre, or 0 if it can touch a side."""
    if len(tracks.table) or not (rules.box_tracked and len(tracks.object) and len(tracks.marker)):
        return 0.0
    box = tracks.object[np.argsort(tracks.object[:, 0])]
    soon = np.searchsorted(box[:-1, 0], box[:, 0] + _MOVING_S)
    moving = box[lengths(box[soon, 1:3] - box[:, 1:3]) > _MOVING_M]
    if not len(moving):
        return 0.0
    up_in_box = np.median(np.abs(rotation_matrix(moving[:, 4:])[:, 2]), axis=0)
    heights_m = marker_offsets(replace(tracks, object=moving))[:, 2]
    low_m, above_m, high_m = np.percentile(heights_m, [25, 50, 75])
    is_level = up_in_box.max() > 0.99 and high_m - low_m < _LEVEL_M
    reach_m = up_in_box @ rules.half_size_m + rules.marker_radius_m + rules.sampling.contact_m
    return float(above_m) if is_level and abs(above_m) > reach_m else 0.0


def lowered(tracks: Tracks, height_m: float) -> Tracks:
    return replace(tracks, marker=tracks.marker - [0, 0, 0, height_m])
