"""Robots push with an upright rod, and often log a point on it that is clear of the box."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pushlab.data import Tracks
from pushlab.geometry import unrotated
from pushlab.motion.rules import Rules
from pushlab.motion.series import interpolate, lengths, quantile
from pushlab.shapes.mesh import Mesh

_ROD_POINTS = 25
_TIE_SLOPE = 1e-3  # so that on a flat wall, the point stays where it is
_LEVEL_M = 0.005  # a robot holds its pusher's height within this
_MOVING_M, _MOVING_S = 0.004, 0.4
_SIDEWAYS_SHARE = 0.7  # of its radius: a ball any higher over an edge pushes more down than along
_BESIDE_M = 0.01  # beyond the contact distance, for sizes that are rough


def level_gap_m(
    rotations: np.ndarray, offsets: np.ndarray, ups: np.ndarray, rules: Rules
) -> np.ndarray:
    """From the box to an upright rod through each of the `offsets` from its centre."""
    level = offsets - (offsets * ups).sum(1, keepdims=True) * ups
    ups_in_body = unrotated(rotations, np.broadcast_to(ups, level.shape))
    in_body = touching_points(unrotated(rotations, level), ups_in_body, rules, are_tips=False)
    return rules.shape.distance_m(in_body) - rules.marker_radius_m


def touching_points(
    points: np.ndarray, ups: np.ndarray, rules: Rules, are_tips: bool
) -> np.ndarray:
    """Where a rod through each point comes nearest to the object, all in the object's frame.

    Only a mesh may bulge above or below the point. The walls of other shapes are upright.
    """
    if not isinstance(rules.shape, Mesh):
        return points
    rises_m = np.linspace(0 if are_tips else -1, 1, _ROD_POINTS) * max(rules.shape.size_m)
    rods = points[:, None] + rises_m[:, None] * ups[:, None]
    gaps_m = rules.shape.distance_m(rods) + _TIE_SLOPE * np.abs(rises_m)
    return rods[np.arange(len(rods)), gaps_m.argmin(axis=1)]


def rod_height_m(
    tracks: Tracks, rotations: np.ndarray, up: np.ndarray, rules: Rules, earlier_m: float
) -> float:
    """How far the marker is from the centroid's height, if it moves the box from out of reach.

    That is 0 if it can touch a side from where it is, and `earlier_m` if the tracks show no push.
    """
    if rules.marker_shape == "ball":
        return 0.0
    poses = tracks.object
    if not (len(poses) and len(tracks.marker)):
        return earlier_m
    soon = np.searchsorted(poses[:-1, 0], poses[:, 0] + _MOVING_S)
    moving = lengths(poses[soon, 1:4] - poses[:, 1:4]) > _MOVING_M
    poses, rotations = poses[moving], rotations[moving]
    offsets = interpolate(poses[:, 0], tracks.marker[:, 0], tracks.marker[:, 1:]) - poses[:, 1:4]
    beside = level_gap_m(rotations, offsets, up, rules) < rules.sampling.contact_m + _BESIDE_M
    if not beside.any():
        return earlier_m
    low_m, height_m, high_m = (quantile(offsets[beside] @ up, share) for share in (0.25, 0.5, 0.75))
    top_m = rules.shape.reach_m(np.copysign(1, height_m) * up @ rotations[beside.argmax()])
    if rules.marker_shape == "rod":
        return height_m if abs(height_m) > top_m else 0.0
    if abs(height_m) <= top_m + _SIDEWAYS_SHARE * rules.marker_radius_m:
        return 0.0
    return height_m if high_m - low_m < _LEVEL_M else earlier_m


def lowered(tracks: Tracks, up: np.ndarray, height_m: float) -> Tracks:
    return replace(tracks, marker=tracks.marker - np.append(0, height_m * up))
