"""Following one box from frame to frame."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.data import Frame
from pushlab.perception.box import solver, steps
from pushlab.perception.box.evidence import Evidence
from pushlab.perception.box.finder import Candidate
from pushlab.perception.box.fit import Box, Fit, Fitter, resting_slack_m, slack
from pushlab.perception.box.history import History, Stamped, Timing
from pushlab.perception.box.sides import Sides
from pushlab.perception.box.slip import Expected, SlipModel, significant
from pushlab.perception.table import Surface
from pushlab.perception.view import View

JUMP_M = 0.007  # a box that misses its place by this and its last travel was put down anew
MAX_DOUBT_M = 0.003
MAX_DOUBT_RAD = 0.04
MAX_SINKING_M = 0.008
MIN_DISTANCE_M = 0.1
REACHES_M = (0.008, 0.03)  # a wide reach catches fast motion, but a hand too, so it comes second
MOVE_SLACK_M, TURN_SLACK_RAD = 0.01, 0.1
RECHECK_FRAMES = 10

_RIGID = slack(MOVE_SLACK_M, TURN_SLACK_RAD, 1e-6)


class _Attempt(NamedTuple):
    fit: Fit
    timing: Timing
    slip: Expected
    jumped: bool


class Sighting(NamedTuple):
    """Where one frame puts the box, and the track as it is once that is believed."""

    pose: Stamped  # at the later of the frame's two stamps
    track: Track
    jumped: bool
    doubtful: bool  # a search of the frame may do better


class Track(NamedTuple):
    """All that is known of one box. It is never changed, so rival tracks can be compared."""

    history: History
    table: Surface
    evidence: Evidence  # in the last frame
    sides: Sides
    slip: SlipModel
    rests: bool = True
    frames: int = 0

    @staticmethod
    def start(found: Candidate, given_size_m: tuple[float, ...] | None) -> Track:
        history, sides = (
            History.at(found.camera_from_box),
            Sides.first(found.box.half_m, given_size_m),
        )
        return Track(
            history, found.table, found.evidence, sides, SlipModel(significant(found.slip_px))
        )

    def restarted(self, found: Candidate) -> Track:
        """A track from another place, which keeps what this one learnt of box and camera."""
        history, sides = History.at(found.camera_from_box), self.sides.checked(found.box.half_m)
        return Track(history, found.table, found.evidence, sides, self.slip)

    @property
    def box(self) -> Box:
        return Box(self.history.by_depth.camera_from_box, self.sides.half_m)

    def look(self, frame: Frame, view: View) -> Sighting | None:
        """Fit the box near where it should be, or return None if it is not there."""
        timing = self.history.timing(frame)
        pose, half_m = self.history.predict(timing), self.sides.half_m
        distance_m = pose.item(2, 3)
        if not distance_m > MIN_DISTANCE_M:
            return None
        table = self.table.around(view, pose[:3, 3], math.hypot(*half_m.tolist()))
        if table and self.rests:  # the table shows best how a camera has moved up or down
            last = self.history.by_depth.camera_from_box
            pose = steps.at_same_height(pose, table.plane, last, self.table.plane)
        attempt = self._fit(Fitter(view, self.table.noise_m, distance_m), Box(pose, half_m), timing)
        return self._believe(frame, attempt, table) if attempt.fit.evidence.holds else None

    def _fit(self, fitter: Fitter, guess: Box, timing: Timing) -> _Attempt:
        """Search ever more widely, until a fit is as good as the last frame's."""
        attempt = self._settle(fitter, guess, timing, False)
        if attempt.fit.travel_m < fitter.pixel_m and attempt.fit.evidence.is_as_sharp(
            self.evidence
        ):
            return attempt
        attempts = []
        for reach_m in REACHES_M:
            attempts.append(self._catch(fitter, guess, timing, reach_m))
            if attempts[-1].fit.evidence.is_as_good(self.evidence):
                return attempts[-1]
        return max(attempts, key=lambda each: each.fit.evidence.merit)

    def _catch(self, fitter: Fitter, guess: Box, timing: Timing, reach_m: float) -> _Attempt:
        box = fitter.approach(guess, _RIGID, reach_m)
        jumped = self._is_jump(guess, box, timing)
        timing = timing._replace(elapsed_s=0.0, lag=None) if jumped else timing
        attempt = self._settle(fitter, box, timing, jumped)
        if attempt.fit.travel_m < fitter.pixel_m:
            return attempt
        return self._settle(
            fitter, Box(attempt.fit.box.camera_from_box, box.half_m), timing, jumped
        )

    def _is_jump(self, guess: Box, box: Box, timing: Timing) -> bool:
        if self.history.rate is None:
            return False
        miss = steps.step_between(guess.camera_from_box, box.camera_from_box)
        travel_m = steps.travel_m(self.history.rate, box.half_m) * timing.elapsed_s
        return steps.travel_m(miss, box.half_m) > JUMP_M + travel_m

    def _settle(self, fitter: Fitter, box: Box, timing: Timing, jumped: bool) -> _Attempt:
        if timing.stale:
            slip = self.slip.expect_stale(timing.elapsed_s)
        elif timing.elapsed_s:
            now, last = box.camera_from_box, self.history.by_depth.camera_from_box
            moved_m = complex(now.item(0, 3) - last.item(0, 3), now.item(1, 3) - last.item(1, 3))
            slip = self.slip.expect(moved_m / fitter.pixel_m / timing.elapsed_s)
        else:
            slip = self.slip.expect(0j)
        slacks = slack(MOVE_SLACK_M, TURN_SLACK_RAD, self.sides.slack_m, slip.slack_px)
        return _Attempt(fitter.settle(box, slacks, timing.lag, slip), timing, slip, jumped)

    def _believe(self, frame: Frame, attempt: _Attempt, table: Surface | None) -> Sighting | None:
        """Lay the fit on the table if that is where it is; None if its pose is left in doubt."""
        fit, timing, expected, jumped = attempt
        plane, slack_m = (table or self.table).plane, resting_slack_m(table) if table else math.inf
        step, covariance, sunk_m, rests = solver.lay_down(fit.normal, *fit.start, plane, slack_m)
        variances = covariance.diagonal().tolist()
        if (table and sunk_m > MAX_SINKING_M) or not _is_certain(variances):
            return None
        surprise_px = complex(step.item(9), step.item(10))
        slip_px = significant(expected.slip_px + surprise_px)
        step = solver.given_slip(step, covariance, slip_px - expected.slip_px - surprise_px)
        pose = steps.moved(fit.start.camera_from_box, step, 1.0)
        history, (stamp_s, pose) = self.history.after(frame, timing, pose)
        sides = self.sides.after(step[6:9].tolist(), variances[6:9])
        slip = self.slip if timing.stale else self.slip.after(expected, surprise_px, variances[9])
        track = Track(
            history,
            table or self.table,
            fit.evidence,
            sides,
            slip,
            rests,
            self.frames + 1,
        )
        return Sighting(
            Stamped(stamp_s, _slipped(pose, slip_px, frame)),
            track,
            jumped,
            jumped or self._doubts(fit),
        )

    def _doubts(self, fit: Fit) -> bool:
        if self.frames % RECHECK_FRAMES == 0 and fit.evidence.near_miss > 0.4:
            return True
        return not fit.evidence.is_as_clean(self.evidence)


def _is_certain(variances: list[float]) -> bool:
    return max(variances[:3]) < MAX_DOUBT_M**2 and max(variances[3:6]) < MAX_DOUBT_RAD**2


def _slipped(pose: np.ndarray, slip_px: complex, frame: Frame) -> np.ndarray:
    pose, distance_m = pose.copy(), pose.item(2, 3)
    pose[0, 3] += slip_px.real * distance_m / frame.camera.fx
    pose[1, 3] += slip_px.imag * distance_m / frame.camera.fy
    return pose
