"""Following one box from frame to frame."""

from __future__ import annotations

import copy
import math
from typing import NamedTuple

import numpy as np

from pushlab.data import Frame
from pushlab.perception.box import solver
from pushlab.perception.box.fit import (
    NO_STEP,
    Box,
    Evidence,
    Fit,
    Fitter,
    Lag,
    resting_slack_m,
    slack,
)
from pushlab.perception.box.slip import Expected, SlipModel
from pushlab.perception.table import Surface
from pushlab.perception.view import View

MAX_GAP_S = 0.25  # the motion before a longer gap says nothing about the motion after it
JUMP_M = 0.015  # a box this far from where it should be was put there: it did not move there
MAX_DOUBT_M = 0.003
MAX_DOUBT_RAD = 0.04
MAX_SINKING_M = 0.008
REACHES_M = (0.008, 0.03)  # a wide reach catches fast motion, but a hand too, so it comes second
CLOSE_PX = 1.0  # a fit that moves the box further is made again from there
FIRST_SIZE_SLACK_M = 0.001
MIN_SIZE_SLACK_M = 0.00003
MOMENTUM = 0.8

_RIGID = slack(0.01, 0.1, 1e-6)


class Stamped(NamedTuple):
    stamp_s: float
    camera_from_box: np.ndarray


class _Attempt(NamedTuple):
    fit: Fit
    lag: Lag | None
    slip: Expected
    jumped: bool


class Sighting(NamedTuple):
    """Where one frame puts the box."""

    box: Box
    table: Surface
    evidence: Evidence
    doubtful: bool  # a search of the frame may do better
    attempt: _Attempt
    step: np.ndarray
    variance: np.ndarray
    resting_scatter: np.ndarray


class Follower:
    """The state of one track. Its `box` is true at the last depth image's instant."""

    def __init__(self, box: Box, table: Surface, evidence: Evidence) -> None:
        self._slack = slack(0.01, 0.1, FIRST_SIZE_SLACK_M)
        self._slip = SlipModel()
        self._resting_scatter = np.array(solver.MAX_RESTING_MISFIT) / 4
        self._begin(box, table, evidence)

    def restarted(self, pose: np.ndarray, table: Surface, evidence: Evidence) -> Follower:
        """A track from another place, which keeps what this one learnt of box and camera."""
        follower = copy.copy(self)
        follower._begin(Box(pose, self.box.half_m), table, evidence)
        return follower

    def _begin(self, box: Box, table: Surface, evidence: Evidence) -> None:
        self.box, self._table, self._usual = box, table, evidence
        self._depth_stamp_s, self._depth_mark = -math.inf, _Mark(NO_STEP, b"", b"")
        self._earlier = Stamped(-math.inf, box.camera_from_box)  # of the last frame's two instants
        self._rate, self._travel_px = NO_STEP, 0j  # step per second; pixels per frame
        self._frames, self._jumped, self._rests = 0, False, True

    def look(self, frame: Frame, view: View) -> Sighting | None:
        """Fit the box near where it should be, or return None if it is not there."""
        elapsed_s = 0.0 if self._is_stale(frame) else self._elapsed_s(frame)
        guess = Box(
            solver.moved(self.box.camera_from_box, self._rate, MOMENTUM * elapsed_s),
            self.box.half_m,
        )
        center = guess.camera_from_box[:3, 3]
        if center[2] < 0.1:
            return None
        table = self._table.around(view, center, math.hypot(*guess.half_m.tolist()))
        if table and self._rests:  # follow a moving camera up and down
            rise_m = (self._table.plane - table.plane) @ (*self.box.camera_from_box[:3, 3], 1.0)
            rise_m -= table.plane[:3] @ (center - self.box.camera_from_box[:3, 3])
            center += rise_m * table.plane[:3]
        attempt, usual = self._fit(
            frame, Fitter(view, self._table.noise_m, float(center[2])), guess
        )
        fit = attempt.fit
        if not _holds(fit.evidence):
            return None
        scatter = self._resting_scatter.copy()
        plane, slack_m = (
            (table.plane, resting_slack_m(table)) if table else (self._table.plane, math.inf)
        )
        step, variance, sunk_m = solver.lay_down(fit.normal, *fit.start, plane, slack_m, scatter)
        if (table and sunk_m > MAX_SINKING_M) or _in_doubt(variance):
            return None
        doubtful = not usual or (self._frames % 10 == 0 and fit.evidence.near_miss > 0.4)
        box = fit.start.after(step)
        return Sighting(
            box, table or self._table, fit.evidence, doubtful, attempt, step, variance, scatter
        )

    def accept(self, frame: Frame, sighting: Sighting) -> Stamped:
        """Move on to a sighting; return the pose at the later of the frame's two stamps."""
        pose, (_, lag, slip, _) = sighting.box.camera_from_box, sighting.attempt
        earlier = Stamped(frame.color_stamp_s, lag.color_pose(pose) if lag else pose)
        later = Stamped(frame.depth_stamp_s, pose)
        if later.stamp_s < earlier.stamp_s:
            earlier, later = later, earlier
        surprise_px = complex(*sighting.step[9:].tolist())
        if not self._is_stale(frame):
            self._advance(frame, sighting)
            self._earlier = earlier
            self._slip = self._slip.after(slip, surprise_px, float(sighting.variance[9]))
        pose, slip_px = later.camera_from_box.copy(), slip.slip_px + surprise_px
        pose[0, 3] += slip_px.real * pose[2, 3] / frame.camera.fx
        pose[1, 3] += slip_px.imag * pose[2, 3] / frame.camera.fy
        return Stamped(later.stamp_s, pose)

    def _advance(self, frame: Frame, sighting: Sighting) -> None:
        box, attempt, elapsed_s = sighting.box, sighting.attempt, self._elapsed_s(frame)
        self._rate = NO_STEP
        if elapsed_s and not attempt.jumped:
            self._rate = (
                solver.step_between(self.box.camera_from_box, box.camera_from_box) / elapsed_s
            )
        self._slack = self._slack.copy()
        self._slack[6:9] = np.sqrt(sighting.variance[6:9] + MIN_SIZE_SLACK_M**2 / 100)
        self.box, self._table, self._usual = box, sighting.table, sighting.evidence
        self._rests = bool((self._resting_scatter != sighting.resting_scatter).any())
        self._resting_scatter, self._travel_px = sighting.resting_scatter, attempt.slip.travel_px
        self._depth_stamp_s, self._depth_mark = frame.depth_stamp_s, _Mark.of(frame)
        self._frames, self._jumped = self._frames + 1, attempt.jumped

    def _elapsed_s(self, frame: Frame) -> float:
        elapsed_s = frame.depth_stamp_s - self._depth_stamp_s
        return elapsed_s if 0 < elapsed_s < MAX_GAP_S else 0.0

    def _is_stale(self, frame: Frame) -> bool:
        """Whether the driver, short of a depth image, has sent the last one again."""
        return bool(self._elapsed_s(frame)) and _Mark.of(frame).repeats_depth(self._depth_mark)

    def _fit(self, frame: Frame, fitter: Fitter, guess: Box) -> tuple[_Attempt, bool]:
        """The best fit, from ever wider searches, and whether it is as good as usual."""
        close_m = CLOSE_PX * fitter.pixel_m
        attempt = self._settle(frame, fitter, guess, False)
        if attempt.fit.travel_m < close_m and _as_clean(attempt.fit.evidence, self._usual):
            return attempt, True
        attempts = []
        for reach_m in REACHES_M:
            box = fitter.approach(guess, _RIGID, reach_m)
            miss = solver.step_between(guess.camera_from_box, box.camera_from_box)
            jumped = not self._jumped and solver.travel_m(miss, box.half_m) > JUMP_M
            attempt = self._settle(frame, fitter, box, jumped)
            if attempt.fit.travel_m > close_m:
                again = Box(attempt.fit.box.camera_from_box, box.half_m)
                attempt = self._settle(frame, fitter, again, jumped)
            evidence = attempt.fit.evidence
            if (
                _as_clean(evidence, self._usual)
                and evidence.support_px > 0.85 * self._usual.support_px
            ):
                return attempt, True
            attempts.append(attempt)
        return max(attempts, key=lambda each: each.fit.evidence.merit), False

    def _settle(self, frame: Frame, fitter: Fitter, box: Box, jumped: bool) -> _Attempt:
        lag, slip = None, self._slip.expect(0j)
        if self._is_stale(frame):
            slip = self._slip.expect_stale(self._travel_px)
        elif self._elapsed_s(frame) and not jumped:
            moved_m = box.camera_from_box[:2, 3] - self.box.camera_from_box[:2, 3]
            slip = self._slip.expect(
                complex(*moved_m.tolist()) / fitter.pixel_m / (30 * self._elapsed_s(frame))
            )
            lag = self._lag(frame)
        self._slack[9:] = slip.slack_px
        return _Attempt(fitter.settle(box, self._slack, lag, slip.slip_px), lag, slip, jumped)

    def _lag(self, frame: Frame) -> Lag | None:
        """Interpolating from the earlier instant keeps one frame's error from feeding the next."""
        if frame.color_stamp_s == frame.depth_stamp_s:
            return None
        stamp_s, pose = self._earlier
        share = (frame.color_stamp_s - stamp_s) / (frame.depth_stamp_s - stamp_s)
        return Lag(pose, min(max(share, 0.0), 2.0))


class _Mark(NamedTuple):
    """Enough of a frame to know its depth image again: the rows are copies, and quick to compare."""

    depth_m: np.ndarray
    depth_row: bytes
    color_row: bytes

    @staticmethod
    def of(frame: Frame) -> _Mark:
        row = len(frame.depth_m) // 2
        return _Mark(frame.depth_m, frame.depth_m[row].tobytes(), frame.color_bgr[row].tobytes())

    def repeats_depth(self, last: _Mark) -> bool:
        changes = (self.depth_row != last.depth_row, self.color_row != last.color_row)
        return changes == (False, True) and np.array_equal(self.depth_m, last.depth_m)


def _in_doubt(variance: np.ndarray) -> bool:
    each = variance.tolist()
    return max(each[:3]) > MAX_DOUBT_M**2 or max(each[3:6]) > MAX_DOUBT_RAD**2


def _holds(evidence: Evidence) -> bool:
    return (
        evidence.support_px > max(60, 0.1 * evidence.area_px)
        and evidence.see_through < 0.12
        and evidence.wrong_outline < 0.3
    )


def _as_clean(evidence: Evidence, usual: Evidence) -> bool:
    return (
        evidence.see_through < usual.see_through + 0.02
        and evidence.wrong_outline < usual.wrong_outline + 0.1
        and evidence.near_miss < usual.near_miss + 0.2
        and evidence.outline_px < usual.outline_px + 0.4
    )
