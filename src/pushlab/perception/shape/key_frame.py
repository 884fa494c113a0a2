"""What is noted every few frames: the texture in view, and the turns that cannot be seen.

A snapshot of the texture serves for as long as the view is about the same, and again whenever the
object comes round to it. So errors add up only on the first turn, and never while it rests.
"""

from __future__ import annotations

from typing import NamedTuple, Tuple

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.box.history import Timing
from pushlab.perception.box.steps import step_between
from pushlab.perception.shape import blindness, texture
from pushlab.perception.shape.depth_fit import apart_rad, eye_of, travel_m
from pushlab.perception.shape.field import Field
from pushlab.perception.shape.view import View

PERIOD, REST_PERIOD = 6, 18  # frames between keys, in motion and at rest
REST_M = 0.001  # less travel than this since the key is rest
SAME_VIEW_RAD = 0.15  # over a larger turn, the shading and the view change too much
MIN_KEPT_MATCH = 0.5  # a snapshot that matches less is from other light, or was half hidden
MIN_KEPT_POINTS = 0.7  # of a fresh one's; with fewer it was taken under a hand
MIN_UNHIDDEN = 0.4  # of as many must be in view now
MAX_SNAPSHOTS = 200  # a turn on the table takes about forty
MIN_MATCH = 0.25  # of the key's points in view; with fewer it is of no use
DRIFT_M = 0.00003  # how far a key is off, besides the error of its pose
LAG_SHARE = 0.15  # of a frame's motion: how unsure the colour image's instant is
PIXELS, REACH_M = 6000, 0.005  # looked at round the object, and how near the surface

_NO_TEXTURE = np.empty((0, texture.COLUMNS))


class Snapshot(NamedTuple):
    eye: np.ndarray  # the camera's place in the body's frame
    covariance: np.ndarray  # (6, 6), of the pose at which it was taken
    points: np.ndarray  # as texture.py has them; empty for a plain object


Album = Tuple[Snapshot, ...]  # the oldest first


class KeyFrame(NamedTuple):
    pose: np.ndarray
    snapshot: Snapshot
    album: Album
    depth_blind: np.ndarray  # (k, 6): the steps that depth cannot see
    blind: np.ndarray  # those that texture cannot see either
    age: int

    @property
    def texture(self) -> np.ndarray:
        return self.snapshot.points

    @staticmethod
    def blank(view: View, field: Field, pose: np.ndarray, album: Album) -> KeyFrame:
        """For a pose that is still rough."""
        blind = blindness.blind_steps(field, pose, view.readings(field, pose, REACH_M, PIXELS))
        snapshot = nearest(album, pose)
        by_neither = blind[:0] if len(snapshot.points) else blind
        return KeyFrame(pose, snapshot, album, blind, by_neither, REST_PERIOD)

    def older(self) -> KeyFrame:
        return KeyFrame(*self[:5], self.age + 1)

    @property
    def is_overdue(self) -> bool:
        return self.age >= REST_PERIOD

    def is_due(self, pose: np.ndarray, radius_m: float, match: float) -> bool:
        if self.is_overdue or match < MIN_MATCH:
            return True
        return self.age >= PERIOD and travel_m(self.pose, pose, radius_m) > REST_M

    def renewed(
        self,
        view: View,
        field: Field,
        pose: np.ndarray,
        by_color: np.ndarray,
        equations: np.ndarray,
    ) -> KeyFrame:
        """From a frame's pose at its depth's stamp and at its colour's, and the fit's [H | g]."""
        readings = view.readings(field, pose, REACH_M, PIXELS)
        points = texture.steep_points(view, field, pose, by_color, readings)
        blind = depth_blind = blindness.blind_steps(field, pose, readings)
        if len(blind) and len(points):
            was_seen = not len(self.blind)
            is_seen = [texture.notices(view, points, by_color, step, was_seen) for step in blind]
            blind = blind[np.logical_not(is_seen)]
        covariance = _covariance(equations, depth_blind, field.radius_m)
        fresh = Snapshot(eye_of(pose), covariance, points)
        return KeyFrame(pose, *_chosen(self.album, fresh, view, by_color), depth_blind, blind, 0)

    def equations(
        self, view: View, timing: Timing, last: np.ndarray, pose: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The texture's [H | g], and how well it matches. The object has come from `last`."""
        equations, match = texture.equations(view, self.texture, at_color_stamp(pose, timing))
        if match < MIN_MATCH:
            return np.zeros((6, 7)), match
        equations = blindness.without(equations, self.blind)
        share = timing.color_instant.share if timing.color_instant else 1.0
        motion = step_between(last, pose)
        return _loosened(equations, self.snapshot.covariance, motion, share), match


def at_color_stamp(pose: np.ndarray, timing: Timing) -> np.ndarray:
    return timing.color_instant.camera_from_box(pose) if timing.color_instant else pose


def nearest(album: Album, pose: np.ndarray) -> Snapshot:
    """The oldest of this view, or else that of the nearest view. Even the opposite shares a top."""
    eye = eye_of(pose)
    return min(
        album,
        key=lambda each: max(apart_rad(eye, each.eye), SAME_VIEW_RAD),
        default=Snapshot(eye, np.eye(6), _NO_TEXTURE),
    )


def _near(album: Album, eye: np.ndarray) -> list[Snapshot]:
    return [each for each in album if apart_rad(eye, each.eye) < SAME_VIEW_RAD]


def _chosen(album: Album, fresh: Snapshot, view: View, pose: np.ndarray) -> tuple[Snapshot, Album]:
    """The oldest snapshot of this view that still matches, or else the fresh one in their place.

    One that is only hidden for now stays in the album.
    """
    stale, enough = [], MIN_KEPT_POINTS * len(fresh.points)
    for each in _near(album, fresh.eye):
        is_full = len(each.points) > enough
        if is_full and texture.unhidden(view, each.points, pose) < MIN_UNHIDDEN * len(fresh.points):
            continue
        if is_full and texture.equations(view, each.points, pose)[1] > MIN_KEPT_MATCH:
            return each, album
        stale.append(each)
    others = [each for each in album if not any(each is one for one in stale)]
    return fresh, (*others[-MAX_SNAPSHOTS:], fresh)


@kernel
def _covariance(equations: np.ndarray, depth_blind: np.ndarray, radius_m: float) -> np.ndarray:
    """H^-1 plus the drift. Of a turn that depth cannot see, the key is the only truth there is."""
    covariance = np.linalg.inv(equations[:, :6].copy())
    for step in depth_blind:
        keep = np.eye(6)
        for k in range(3, 6):
            keep[:, k] -= step * step[k]
        covariance = keep @ covariance.copy() @ keep.T
    for k in range(6):
        covariance[k, k] += (DRIFT_M if k < 3 else DRIFT_M / radius_m) ** 2
    return covariance.copy()  # in C's order, whichever LAPACK gave


@kernel
def _loosened(
    equations: np.ndarray, covariance: np.ndarray, motion: np.ndarray, share: float
) -> np.ndarray:
    """[H | g] of a measurement with a further error of covariance C: (I + H C)^-1 [H | g].

    C is the key's covariance, plus that of seeing the frame's motion early or late. A step moves
    the pose at the colour's stamp by only `share` of it.
    """
    further = covariance + LAG_SHARE**2 * np.outer(motion[:6], motion[:6])
    loosened = share * np.linalg.inv(np.eye(6) + equations[:, :6].copy() @ further) @ equations
    loosened[:, :6] *= share
    return loosened
