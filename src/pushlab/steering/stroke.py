"""A stroke while it is made: aimed anew at each step, and noted down to be learnt from."""

from __future__ import annotations

import math

import numpy as np

from pushlab.data import PushPath
from pushlab.geometry import wrap_angle
from pushlab.learning.outcome.prior import Prior
from pushlab.learning.outcome.strokes import as_motions
from pushlab.steering.body import RUN_UP_M, Body, in_own, motion_between
from pushlab.steering.clearance import Gaps, Pose
from pushlab.steering.planner import Planner
from pushlab.steering.servo import Servo
from pushlab.steering.sightings import Sighting

_SWERVES_RAD = np.radians([0, 1.5, -1.5, 4, -4, 9, -9, 17, -17, 28, -28])
_LENGTH_SHARES = np.array([0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 1.05, 1.25])  # of what was left
_MORE_M = 0.004  # that it may grow by at each step, besides
_LONGEST_SHARE = 1.5  # of the planned length, lest the marker chase what it does not move
_SWERVE_M_RAD = 0.01  # a swerve must gain so much, or noise would steer
_NOTED_M = 0.008  # between the points that are learnt from; closer ones would add their noise
_DONE_M, _SHORT_SHARE = 0.0003, 0.2  # it may end short by this, but by no more of its depth
_STALLED_S, _STALLED_SHARES = 1.5, 4.0  # to get that far; or so many times as long as it should
_SUNK_M = 0.02  # a marker that seems so far inside the object is not moving it
_SLACK_M = 0.003  # of the marker's margin may be used up by how it follows


class Stroke:
    """It was planned to take the object between two upright poses, keeping the `least` gaps."""

    def __init__(
        self,
        start: complex,
        end: complex,
        planned_from: np.ndarray,
        wanted: np.ndarray,
        yaw_arm_m: float,
        least: Gaps,
    ) -> None:
        self.start, self.end, self.planned_from, self.wanted = start, end, planned_from, wanted
        self._planned_m = abs(end - start)
        self._direction = (end - start) / self._planned_m
        self._scale, self._least = np.array([1, 1, yaw_arm_m]), least
        self._notes: list[Sighting] = []
        self._seen_done_s = math.inf

    @property
    def has_begun(self) -> bool:
        return bool(self._notes)

    def is_sunk(self, body: Body, pose: Pose) -> bool:
        return body.gap_m(pose, self._notes[-1].tip) < -_SUNK_M

    def is_over(self, servo: Servo, short_m: float) -> bool:
        """Whether the marker has been seen within `short_m` of the end, or has stalled."""
        now_s = self._notes[-1].time_s
        short_m = min(short_m, _SHORT_SHARE * (self._planned_m - RUN_UP_M))
        if self.left_m(servo.place) < max(short_m, _DONE_M):
            self._seen_done_s = min(self._seen_done_s, now_s + servo.unseen_s)
        stalled_s = max(_STALLED_S, _STALLED_SHARES * _NOTED_M / servo.speed_m_s)
        return now_s >= self._seen_done_s or now_s - self._notes[-2].time_s > stalled_s

    def left_m(self, marker: complex) -> float:
        return ((self.end - marker) / self._direction).real

    def correct(
        self, planner: Planner, prior: Prior, pose: Pose, tip: complex, marker: complex
    ) -> None:
        """Take the best of a fan of strokes. The marker was at `tip` with the pose, and went on."""
        lengths_m = _LENGTH_SHARES * (max(self.left_m(marker), 0.0) + _MORE_M)
        most_m = _LONGEST_SHARE * self._planned_m + RUN_UP_M - abs(marker - self.start)
        lengths_m = lengths_m.clip(0, max(most_m, 0.0))
        directions = self._direction * np.exp(1j * _SWERVES_RAD)
        ends = in_own(pose, marker + np.outer(directions, lengths_m))
        # An outline's error may put the tip inside it. A run-up works that off, and is not counted.
        run_up = in_own(pose, np.array([tip - RUN_UP_M * self._direction, tip]))
        paths = np.hstack([np.tile(run_up, (len(ends), 1)), ends])
        traced = prior.trace(planner.body.strokes(paths, pose)).motions
        motions = traced[:, len(run_up) :] - traced[:, 1:2]

        wanted = motion_between(pose, planner.body.own(self.wanted))
        misses_m, shares = _nearest_on_legs((motions - wanted) * self._scale)
        misses_m += _SWERVE_M_RAD * abs(_SWERVES_RAD)[:, None]
        for ray, each in enumerate(ends):
            free = planner.free_points(pose, each[1:], motions[ray, 1:], self._least, _SLACK_M)
            misses_m[ray, free:] = np.inf
        ray, leg = divmod(int(misses_m.argmin()), misses_m.shape[1])
        self._direction, self.end = complex(directions[ray]), marker
        if np.isfinite(misses_m[ray, leg]):
            length_m = np.interp(shares[ray, leg], (0, 1), lengths_m[leg : leg + 2])
            self.end += self._direction * float(length_m)

    def note(self, sighting: Sighting) -> None:
        """The latest is always kept, and the one before it only if that is far enough on."""
        if len(self._notes) > 1 and abs(self._notes[-1].tip - self._notes[-2].tip) < _NOTED_M:
            self._notes.pop()
        self._notes.append(sighting)

    @property
    def was_seen(self) -> bool:
        """Whether the object's turn was measured all along."""
        return not any(each.is_reckoned for each in self._notes)

    def path(self, height_m: float) -> PushPath:
        times_s, poses, tips, *_ = map(np.array, zip(*self._notes))
        poses[:, 2] = np.unwrap(wrap_angle(poses[:, 2]))
        marker, sound = as_motions(tips, np.array(height_m)), np.ones(len(tips), bool)
        return PushPath(times_s, marker, poses, sound, sound[1:])


def _nearest_on_legs(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each leg of (curves, points, 3): its distance from the origin, and the share along it."""
    starts, legs = points[:, :-1], np.diff(points, axis=1)
    shares = (-(starts * legs).sum(axis=2) / ((legs * legs).sum(axis=2) + 1e-18)).clip(0, 1)
    return np.linalg.norm(starts + shares[..., None] * legs, axis=2), shares
