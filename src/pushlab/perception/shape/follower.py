"""Following the object from frame to frame.

The pose is predicted at a constant velocity, and then solved for from the sum of four sets of
normal equations: depth, texture, the table, and a wide prior that holds still what none can see.
Depth says where the object is. Texture says how it has moved since the key frame, and so counts
only as far as the key's own pose was certain.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.data import Frame
from pushlab.perception.box.fit import table_std_m
from pushlab.perception.box.history import History, Timing
from pushlab.perception.box.steps import moved
from pushlab.perception.shape import blindness, depth_fit
from pushlab.perception.shape.depth_fit import travel_m
from pushlab.perception.shape.evidence import Evidence
from pushlab.perception.shape.key_frame import MIN_MATCH, KeyFrame, at_color_stamp
from pushlab.perception.shape.model import Model
from pushlab.perception.shape.outline import ColorOffset
from pushlab.perception.shape.readings import CONTACT_M, untouched
from pushlab.perception.shape.resting import on_table
from pushlab.perception.shape.view import View

EARLY_MATCH = 0.4  # texture has no reach, so unless the guess matches this well, depth goes first
PIXELS = 3000  # looked at round the object; more are more exact, and slower
MAX_ITERATIONS, CONVERGED_M = 12, 0.00025
SURPRISE_M, SETTLED_M = 0.002, 0.0001  # a fit that has come so far slides slowly, and must go on
KEY_CONVERGED_M = 0.00002  # a turn that only print sees keeps each key's lag for good
GATE_STDS, MIN_GATE_M, MAX_GATE_M = 3.5, 0.005, 0.012  # readings further off are not the object's
TRIMMED_NOISE_GAIN = 1.2  # makes up for the scatter that Tukey's weights trim away
WIDE_GATES_M = np.array([0.03, 0.03, 0.02, 0.02, 0.015, 0.012, 0.01, 0.008])
TRANSLATION_STD_M, ROTATION_STD_RAD = 0.02, 0.1  # of the prior
EXACT = 1e7  # the prior's weight for a pose that is known
SCAN_KEY_WEIGHT = 10.0  # a scan's surface came from earlier poses too, so it is no truer than a key
JUMP_M = 0.007  # an object that misses its place by this and its last travel was put down anew

_NO_IMAGE = np.empty(0)
_PRIOR = np.eye(6, 7) / np.repeat([TRANSLATION_STD_M, ROTATION_STD_RAD], 3)[:, None] ** 2


class _Fit(NamedTuple):
    pose: np.ndarray
    equations: np.ndarray
    noise_m: float
    key_match: float
    evidence: Evidence


class Track(NamedTuple):
    """It is never changed, so that a doubtful one can be dropped."""

    history: History
    key: KeyFrame
    noise_m: float  # of the readings about the surface
    prior: np.ndarray = _PRIOR
    usual: Evidence | None = None  # in the last few frames
    offset: ColorOffset = ColorOffset()
    jumped: bool = False
    doubts: int = 0  # frames in a row that jumped, or were worse than usual
    color_bgr: np.ndarray = _NO_IMAGE  # the last, unless a repeat: a third alike shows true rest

    @staticmethod
    def start(
        frame: Frame, view: View, model: Model, pose: np.ndarray, is_exact: bool = False
    ) -> Track | None:
        """A scan's first pose is exact, since it defines the scan's frame."""
        key = KeyFrame.blank(view, model.field, pose, model.album)
        first = Track(History.at(pose), key, view.noise_m, _PRIOR * (EXACT if is_exact else 1))
        return first.follow(frame, first.history.timing(frame), view, model)

    @property
    def pose(self) -> np.ndarray:
        return self.history.by_depth.camera_from_box

    def foreseen(self, timing: Timing) -> np.ndarray:
        """The pose by the velocity alone, for a frame that repeats the last depth image."""
        return self.history.predict(timing._replace(stale_depth=False))

    def follow(
        self, frame: Frame, timing: Timing, view: View, model: Model, after_gap: bool = False
    ) -> Track | None:
        """None if the object is not near where it should be."""
        guess = self.history.predict(timing)
        fit = self._fit(view, model, guess, timing)
        if fit.evidence.is_worse_than(self.usual):
            wider = self._fit(view, model, self._caught(view, model, guess), timing)
            fit = max(fit, wider, key=lambda each: each.evidence.score)
        if not fit.evidence.is_enough:
            return None
        track = self._accept(frame, view, model, guess, fit, timing)
        return track._replace(jumped=True, doubts=1) if after_gap else track

    def _repeats_color(self, view: View, timing: Timing) -> bool:
        """A driver that is short of a colour image sends the last again, which shows no motion."""
        is_alike = timing.color_row == self.history.color_row
        return is_alike and np.array_equal(view.arrays.color_bgr, self.color_bgr)

    def _caught(self, view: View, model: Model, guess: np.ndarray) -> np.ndarray:
        """A wide search catches fast motion, but a hand too, so it comes second."""
        points = view.readings(model.field, guess, WIDE_GATES_M[0], PIXELS)
        starts = np.array([guess, self.pose])
        poses, shares = depth_fit.coarse_fits(model.field, starts, points, WIDE_GATES_M)
        return poses[shares.argmax()]

    def _fit(self, view: View, model: Model, pose: np.ndarray, timing: Timing) -> _Fit:
        field, key, plane, key_match = model.field, self.key, view.table.plane, 1.0
        guess, has_color = pose, not self._repeats_color(view, timing)
        gate_m = min(max(GATE_STDS * self.noise_m, MIN_GATE_M), MAX_GATE_M)
        points = _readings(view, model, pose, gate_m + field.voxel_m)
        weights = model.weights(pose, points)
        weight, table_m = self.noise_m**-2, table_std_m(view.table)
        for iteration in range(MAX_ITERATIONS):
            rows = depth_fit.rows_at(*field[:3], pose, points, True)
            rows[7] *= weights
            equations, _, rms_m = depth_fit.equations_of(rows, gate_m)
            equations = on_table(weight * equations + self.prior, pose, model.faces, plane, table_m)
            if len(key.depth_blind):
                equations = blindness.without(equations, key.depth_blind) + self.prior
            is_whole = True
            if len(key.texture) and has_color:
                by_texture, key_match = key.equations(view, timing, self.pose, pose)
                is_whole = iteration > 0 or key_match > EARLY_MATCH
                equations += is_whole * by_texture
            last, pose = pose, moved(pose, depth_fit.solved(equations), 1.0)
            if is_whole and self._has_converged(guess, last, pose, field.radius_m):
                break
        noise_m = max(TRIMMED_NOISE_GAIN * rms_m, view.noise_m / 3)
        return _Fit(pose, equations, noise_m, key_match, view.evidence(field, pose))

    def _has_converged(
        self, guess: np.ndarray, last: np.ndarray, pose: np.ndarray, radius_m: float
    ) -> bool:
        step_m = travel_m(last, pose, radius_m)
        if len(self.key.depth_blind) and self.key.is_due(pose, radius_m, 1.0):
            return step_m < KEY_CONVERGED_M
        is_surprise = travel_m(guess, pose, radius_m) > SURPRISE_M
        return step_m < (SETTLED_M if is_surprise else CONVERGED_M)

    def _accept(
        self, frame: Frame, view: View, model: Model, guess: np.ndarray, fit: _Fit, timing: Timing
    ) -> Track:
        field, key = model.field, self.key
        expected_m = travel_m(self.pose, guess, field.radius_m)
        missed_m = travel_m(guess, fit.pose, field.radius_m)
        has_spun = len(key.depth_blind) > len(key.blind) and fit.key_match < MIN_MATCH
        jumped = self.usual is not None and (missed_m > JUMP_M + expected_m or has_spun)
        if jumped:  # there is no path to take a velocity from
            timing = timing._replace(elapsed_s=0.0, color_instant=None)
        by_color = at_color_stamp(fit.pose, timing)
        has_color = not self._repeats_color(view, timing)
        if key.is_due(fit.pose, field.radius_m, fit.key_match) and (has_color or key.is_overdue):
            equations = fit.equations * (SCAN_KEY_WEIGHT if model.scan else 1.0)
            key = key.renewed(view, field, fit.pose, by_color, equations)
        return Track(
            self.history.after(frame, timing, fit.pose)[0],
            key.older(),
            fit.noise_m,
            _PRIOR,
            fit.evidence.blended(self.usual),
            self.offset.after(view, field, by_color, expected_m) if has_color else self.offset,
            jumped,
            self.doubts + 1 if jumped or fit.evidence.is_worse_than(self.usual) else 0,
            view.arrays.color_bgr if has_color else _NO_IMAGE,
        )


def _readings(view: View, model: Model, pose: np.ndarray, reach_m: float) -> np.ndarray:
    """A scan keeps any slip for good, so it leaves out those beside a pusher."""
    if not model.scan:
        return view.readings(model.field, pose, reach_m, PIXELS)
    points = view.readings(model.field, pose, reach_m + CONTACT_M, PIXELS)
    return untouched(*model.field[:2], pose, points, reach_m)
