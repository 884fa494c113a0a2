"""Following one box from frame to frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.data import Frame
from pushlab.perception.box import solver
from pushlab.perception.box.fit import Box, Evidence, Fit, Fitter, Lag, resting_prior
from pushlab.perception.table import TableTracker
from pushlab.perception.view import View

MAX_GAP_S = 0.25  # the motion before a longer gap says nothing about the motion after it
MAX_DOUBT_M = 0.003
MAX_DOUBT_RAD = 0.04
MAX_SINKING_M = 0.008
REACHES_M = (0.008, 0.03)  # a wide reach catches fast motion, but a hand too, so it comes second

_SLACK = np.repeat([0.01, 0.1, 1e-6], 3)
_MIN_RESTING = np.array([0.006, 0.006, 0.001])  # tilt, tilt (rad) and gap (m) that count as none
_MAX_RESTING = np.array([0.06, 0.06, 0.006])


class Stamped(NamedTuple):
    stamp_s: float
    camera_from_box: np.ndarray


class Follower:
    """The state of one track. Its `box` is true at the last depth image's instant."""

    def __init__(self, box: Box, evidence: Evidence, rests: bool = True) -> None:
        self.box = box
        self._depth_stamp_s = -np.inf
        self._earlier: Stamped | None = None  # at the earlier of the last frame's two instants
        self._rate = np.zeros(9)  # step per second
        self._usual = evidence
        self._resting_scatter = _MAX_RESTING / 4

    def update(self, frame: Frame, view: View, table: TableTracker) -> Stamped | None:
        """Return the pose at the later of the frame's two stamps, or None if it is not there."""
        elapsed_s = frame.depth_stamp_s - self._depth_stamp_s
        if not 0 < elapsed_s < MAX_GAP_S:
            elapsed_s, self._earlier, self._rate = 0.0, None, np.zeros(9)
        guess = self.box.after(self._rate * 0.8 * elapsed_s)
        center = guess.camera_from_box[:3, 3]
        if center[2] < 0.1:
            return None
        on_table = table.follow(view, center, 0.08 + 1.5 * max(guess.half_m.tolist()))
        plane, lag = table.plane if on_table else None, self._lag(frame)
        fit = self._fit(Fitter(view, table.noise_m, center[2]), guess, lag)
        box = fit and self._placed(fit, plane)
        if not fit or not box:
            return None
        if elapsed_s:
            self._rate = solver.step_between(self.box.camera_from_box, box.camera_from_box)
            self._rate /= elapsed_s
        self.box, self._usual, self._depth_stamp_s = box, fit.evidence, frame.depth_stamp_s
        return self._stamped(frame, lag)

    def _lag(self, frame: Frame) -> Lag | None:
        """Interpolating from the earlier instant keeps one frame's error from feeding the next."""
        if self._earlier is None or frame.color_stamp_s == frame.depth_stamp_s:
            return None
        stamp_s, pose = self._earlier
        share = (frame.color_stamp_s - stamp_s) / (frame.depth_stamp_s - stamp_s)
        return Lag(pose, min(max(share, 0.0), 2.0))

    def _stamped(self, frame: Frame, lag: Lag | None) -> Stamped:
        pose = self.box.camera_from_box
        by_depth = Stamped(frame.depth_stamp_s, pose)
        by_color = Stamped(frame.color_stamp_s, lag.color_pose(pose) if lag else pose)
        if frame.color_stamp_s < frame.depth_stamp_s:
            self._earlier = by_color
            return by_depth
        self._earlier = by_depth
        return by_color

    def _fit(self, fitter: Fitter, guess: Box, lag: Lag | None) -> Fit | None:
        fits = []
        for reach_m in REACHES_M:
            fit = fitter.settle(fitter.approach(guess, _SLACK, reach_m), _SLACK, lag)
            if _holds(fit.evidence):
                if _as_good(fit.evidence, self._usual):
                    return fit
                fits.append(fit)
        return max(fits, key=lambda fit: _merit(fit.evidence), default=None)

    def _placed(self, fit: Fit, plane: np.ndarray | None) -> Box | None:
        """Lay the box on the table if that is where it is; None if its pose is left in doubt."""
        step, covariance = fit.step, np.linalg.inv(fit.normal[:, :9])
        if plane is not None:
            rows = solver.resting_rows(*fit.start, plane)
            misfit = rows[:, 9] - rows[:, :9] @ step
            if misfit[2] > MAX_SINKING_M:
                return None
            if self._rests(misfit, ((rows[:, :9] @ covariance) * rows[:, :9]).sum(axis=1)):
                normal = fit.normal + resting_prior(fit.start, plane)
                covariance = np.linalg.inv(normal[:, :9])
                step = covariance @ normal[:, 9]
        variance = covariance.diagonal().tolist()
        if max(variance[:3]) > MAX_DOUBT_M**2 or max(variance[3:6]) > MAX_DOUBT_RAD**2:
            return None
        return fit.start.after(step)

    def _rests(self, misfit: np.ndarray, variance: np.ndarray) -> bool:
        """Whether tilt and gap are within what this camera shows for a box that lies flat."""
        allowed = np.minimum(np.maximum(4 * self._resting_scatter, _MIN_RESTING), _MAX_RESTING)
        if (misfit**2 > allowed**2 + 9 * variance).any():
            return False
        self._resting_scatter = 0.9 * self._resting_scatter + 0.1 * np.abs(misfit)
        return True


def _holds(evidence: Evidence) -> bool:
    return (
        evidence.support_px > max(60, 0.15 * evidence.area_px)
        and evidence.see_through < 0.12
        and evidence.wrong_outline < 0.3
    )


def _as_good(evidence: Evidence, usual: Evidence) -> bool:
    return (
        evidence.support_px > 0.85 * usual.support_px
        and evidence.see_through < usual.see_through + 0.02
        and evidence.wrong_outline < usual.wrong_outline + 0.1
    )


def _merit(evidence: Evidence) -> float:
    return evidence.support_px * (1 - 3 * evidence.see_through - evidence.wrong_outline)
