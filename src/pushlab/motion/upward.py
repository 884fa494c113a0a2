"""The table's frame: from the measured plane, or else from how the box rests and moves."""

from __future__ import annotations

import re

import numpy as np

from pushlab.data import Tracks
from pushlab.geometry import mean_rotation, rotation_matrix, table_from_source
from pushlab.motion.flips import fold_flips
from pushlab.motion.rules import Rules
from pushlab.motion.series import between, lengths, quantile

_REST_S = 0.5
_CAMERA_WORDS = re.compile("optical|cam|kinect|rgb|depth", re.IGNORECASE)
_LEVEL_COS = np.cos(np.radians(4))


def table_frame(tracks: Tracks, rules: Rules) -> np.ndarray:
    """table_from_source for a few seconds of tracks, which hold table rows or box poses."""
    if len(tracks.table):
        return table_from_source(_typical_plane(tracks.table[:, 1:]))
    return table_from_source(_plane_under_box(tracks, rules))


def _typical_plane(planes: np.ndarray) -> np.ndarray:
    """The mean of the half nearest to the mean, which a few wrong planes do not move."""
    offsets = planes - planes.mean(0)
    distances = lengths(offsets[:, :3]) + np.abs(offsets[:, 3])
    return planes[distances <= quantile(distances) + 1e-9].mean(0)


def _plane_under_box(tracks: Tracks, rules: Rules) -> np.ndarray:
    poses = tracks.object
    rotations, _ = fold_flips(rotation_matrix(poses[:, 4:]), rules.shape)
    resting = len(between(poses, -np.inf, poses[0, 0] + _REST_S))
    axes, center = mean_rotation(rotations[:resting]).T, poses[:resting, 1:4].mean(0)
    # An axis is unlikely to be vertical if the box travelled along it or it swung round.
    travel_m = np.abs(axes @ (poses[-3:, 1:4].mean(0) - center))
    swing = lengths(rotations[-3:].mean(0).T - axes)
    against = 2 * np.minimum(travel_m / 0.03, 1) + 0.5 * np.minimum(swing / 0.2, 1)
    vertical, up = _vertical_axis(axes, center, against, rules.frame_id)
    down_in_body = -np.sign(axes @ up) * np.eye(3)[vertical]
    return np.append(up, rules.shape.reach_m(down_in_body) - up @ center)


def _vertical_axis(
    axes: np.ndarray, center: np.ndarray, against: np.ndarray, frame_id: str
) -> tuple[int, np.ndarray]:
    level = int(np.abs(axes[:, 2]).argmax())
    if abs(axes[level, 2]) > _LEVEL_COS and not _CAMERA_WORDS.search(frame_id):
        return level, np.array([0.0, 0.0, 1.0])  # a robot's or a room's frame
    favour = np.array([0.0, 0.0, 0.25])  # people give the height last
    if center[2] > max(0.25, np.hypot(*center[:2])):  # in view of a camera
        # Up is towards the top of its picture, and towards the camera, which is above the table.
        axes, against, favour = np.vstack([axes, -axes]), np.tile(against, 2), np.tile(favour, 2)
        favour += 2.5 * np.minimum(-axes @ center / lengths(center), 0.35) - axes[:, 1]
    best = int((favour - against).argmax())
    return best % 3, axes[best]
