"""The table's frame: from the measured plane, the stated axis, or how the box rests and moves."""

from __future__ import annotations

import re

import numpy as np

from pushlab.data import Tracks
from pushlab.errors import PushlabError
from pushlab.geometry import mean_rotation, table_from_source
from pushlab.motion.flips import Rotations
from pushlab.motion.rules import Rules
from pushlab.motion.series import between, lengths, quantile

_REST_S = 0.5
_CAMERA_WORDS = re.compile("optical|cam|kinect|rgb|depth", re.IGNORECASE)
_LEVEL_COS = np.cos(np.radians(4))
_SLOPE = np.tan(np.radians(4))
_ASKEW_RAD = np.radians(8)  # more than a body's frame is set up wrong by
_LEVEL_SHARE = 0.15
_SLID_M = 0.005
_OFF_TABLE_M = 0.002
_BEHIND_COS = -0.3  # between the way that the box goes and the way to the marker


def table_frame(tracks: Tracks, rules: Rules, rotations: Rotations | None = None) -> np.ndarray:
    """table_from_source for a few seconds of tracks, which hold table rows or box poses."""
    if len(tracks.table):
        return table_from_source(_measured_plane(tracks, rules))
    rotations = rotations or Rotations.of(tracks.object, rules.shape)
    return table_from_source(_plane_under_box(tracks.object, rotations.folded, rules))


def stated_up(rules: Rules) -> np.ndarray:
    """The axis that the settings name, or z, which is up by ROS's convention."""
    name = rules.table.up or "z"
    return np.eye(3)["xyz".index(name[-1])] * (-1 if name.startswith("-") else 1)


def likely_up(rotations: np.ndarray, rules: Rules) -> np.ndarray | None:
    """With no table measured: up as stated, or z in a room in which many rotations are level."""
    if rules.table.up or _CAMERA_WORDS.search(rules.frame_id):
        return stated_up(rules) if rules.table.up else None
    is_level = rules.shape.level_cos(rotations[:, 2]) > _LEVEL_COS
    return stated_up(rules) if is_level.mean() > _LEVEL_SHARE else None


def up_note(tracks: Tracks, up: np.ndarray, rules: Rules) -> str:
    """What was guessed about up, or that the stated frame's x and y are not level; or ""."""
    frame, is_stated = rules.frame_id, up @ stated_up(rules) > 1 - 1e-9
    if len(tracks.table) and rules.table.frame_id and not is_stated:
        return f"the table is not level in {frame}, so pushes are along the table, not its x and y"
    if len(tracks.table) or rules.table.up or (is_stated and not frame):
        return ""
    where = f" in {frame}" * bool(frame)
    if is_stated:
        return f"up{where} is taken to be z; --up or up:= sets it"
    return (
        f"up{where} is taken to be the box's axis that neither travels nor swings; to be sure, "
        "name a level frame with --table-frame or table_frame:="
    )


def check_up(tracks: Tracks, rotations: np.ndarray, rules: Rules) -> None:
    """With no table measured, refuse an up that a push contradicts."""
    is_guessed_for_camera = not rules.table.up and _CAMERA_WORDS.search(rules.frame_id)
    if len(tracks.table) or is_guessed_for_camera:
        return
    count = max(len(between(tracks.object, -np.inf, tracks.object[0, 0] + _REST_S / 2)), 1)
    ends = np.array([mean_rotation(rotations[:count]), mean_rotation(rotations[-count:])])
    if rules.table.up:
        _check_stated_up(tracks, ends, rules)
    else:
        _check_z_is_up(tracks, rotations, ends, rules)


def _check_stated_up(tracks: Tracks, ends: np.ndarray, rules: Rules) -> None:
    """A box that is slid along one of its sides shows up, but for its sign."""
    travel = tracks.object[-1, 1:4] - tracks.object[0, 1:4]
    first, last = rules.shape.steady_ups @ ends.transpose(0, 2, 1)
    is_base = ((first * last).sum(1) > _LEVEL_COS) & (abs(first @ travel) < _OFF_TABLE_M)
    tilt_rad = np.arccos(rules.shape.level_cos(stated_up(rules) @ ends).clip(max=1)).min()
    climbs = abs(travel @ stated_up(rules)) > _SLID_M
    if is_base.any() and climbs and tilt_rad > 2 * _ASKEW_RAD and _is_pushed(tracks):
        raise PushlabError(
            f"{rules.table.up} cannot be up in {rules.frame_id or 'this frame'}, as the box then "
            f"slides on a slope of {np.degrees(tilt_rad):.0f} degrees; leave out --up or up:="
        )


def _check_z_is_up(tracks: Tracks, rotations: np.ndarray, ends: np.ndarray, rules: Rules) -> None:
    """Refuse to guess in a room's frame if the marker slides the box square to x or y instead.

    Motion capture often has y up. One push may show that and the next may not, and none shows
    which way is down, so guessing would mirror some.
    """
    poses = tracks.object
    tilts_rad = np.arccos(rules.shape.level_cos(ends).clip(max=1))  # first and last, by axis
    others = [axis for axis in (1, 0) if (np.cos(tilts_rad[:, axis]) > _LEVEL_COS).all()]
    if not others or not _is_pushed(tracks):
        return
    undersides_m = np.sort(poses[:, 1:4] - rules.shape.reach_m(-rotations), 0)
    strays = len(poses) // 20
    wander_m = undersides_m[-1 - strays] - undersides_m[strays]
    slope_m = _SLOPE * lengths(poses[-1, 1:4] - poses[0, 1:4])  # of a frame that is not quite level
    steady_m = _OFF_TABLE_M + 3 * wander_m[others].min()
    swings = tilts_rad[:, 2].max() > _ASKEW_RAD or np.ptp(tilts_rad[:, 2]) > _ASKEW_RAD / 2
    if swings or wander_m[2] > steady_m + slope_m:
        axes = ["xy"[axis] for axis in others if wander_m[axis] < steady_m]
        frame = rules.frame_id or "this frame"
        raise PushlabError(
            f"the box slides as if {' or '.join(axes)} were up in {frame}, "
            f"not z; say which is, as with --up {axes[0]} (--up=-{axes[0]} if it points down), "
            "or with up:= when launching"
        )


def _is_pushed(tracks: Tracks) -> bool:
    """Whether the box went somewhere, with the marker behind it half way."""
    positions = tracks.object[:, 1:4]
    travel = positions[-1] - positions[0]
    halfway = int(((positions - positions[0]) @ travel >= travel @ travel / 2).argmax())
    row = tracks.marker[:-1, 0].searchsorted(tracks.object[halfway, 0])
    to_marker = tracks.marker[row, 1:] - positions[halfway]
    behind = to_marker @ travel < _BEHIND_COS * lengths(to_marker) * lengths(travel)
    return bool(behind and lengths(travel) > _SLID_M)


def _measured_plane(tracks: Tracks, rules: Rules) -> np.ndarray:
    """In a stated frame, a slight tilt is the calibration's, and would shift x and y."""
    plane, up = _typical_plane(tracks.table[:, 1:]), stated_up(rules)
    plane = plane / lengths(plane[:3])
    places = tracks.object if len(tracks.object) else tracks.marker
    if not (rules.table.frame_id and plane[:3] @ up > _LEVEL_COS and len(places)):
        return plane
    return np.append(up, plane[3] + (plane[:3] - up) @ places[0, 1:4])


def _typical_plane(planes: np.ndarray) -> np.ndarray:
    """The mean of the half nearest to the mean, which a few wrong planes do not move."""
    offsets = planes - planes.mean(0)
    distances = lengths(offsets[:, :3]) + np.abs(offsets[:, 3])
    return planes[distances <= quantile(distances) + 1e-9].mean(0)


def _plane_under_box(poses: np.ndarray, rotations: np.ndarray, rules: Rules) -> np.ndarray:
    resting = len(between(poses, -np.inf, poses[0, 0] + _REST_S))
    rotation, center = mean_rotation(rotations[:resting]), poses[:resting, 1:4].mean(0)
    is_planar_log = not (np.ptp(poses[:, 3]) or poses[:, 4:6].any())  # no tracker is so exact
    if rules.table.up or is_planar_log:
        up = stated_up(rules)
    else:
        # A side is unlikely to be the base if the box travelled along its normal or swung it round.
        ups = rules.shape.steady_ups @ rotation.T
        travel_m = np.abs(ups @ (poses[-3:, 1:4].mean(0) - center))
        swing = lengths(rules.shape.steady_ups @ rotations[-3:].mean(0).T - ups)
        against = 2 * np.minimum(travel_m / 0.03, 1) + 0.5 * np.minimum(swing / 0.2, 1)
        favour = 0.25 * np.abs(rules.shape.steady_ups[:, 2])  # people give the height last
        up = _likeliest_up(ups, center, favour - against, rules.frame_id)
    up_in_body = rules.shape.standing(up @ rotation).body_from_upright[:, 2]
    return np.append(up, rules.shape.reach_m(-up_in_body) - up @ center)


def _likeliest_up(
    ups: np.ndarray, center: np.ndarray, merits: np.ndarray, frame_id: str
) -> np.ndarray:
    if ups[:, 2].max() > _LEVEL_COS and not _CAMERA_WORDS.search(frame_id):
        return np.array([0.0, 0.0, 1.0])  # a robot's or a room's frame
    if center[2] > max(0.25, np.hypot(*center[:2])):  # in view of a camera
        # Up is towards the top of its picture, and towards the camera, which is above the table.
        merits = merits + 2.5 * np.minimum(-ups @ center / lengths(center), 0.35) - ups[:, 1]
    return ups[merits.argmax()]
