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
from pushlab.jit import kernel
from pushlab.perception.box.fit import table_std_m
from pushlab.perception.box.history import History, Timing
from pushlab.perception.box.steps import moved, step_between
from pushlab.perception.shape import blindness, depth_fit
from pushlab.perception.shape.evidence import Evidence
from pushlab.perception.shape.model import Model
from pushlab.perception.shape.resting import on_table
from pushlab.perception.shape.texture import Key
from pushlab.perception.shape.view import View

PIXELS, WIDE_PIXELS = 9000, 3000  # looked at round the object; more are more exact, and slower
MAX_ITERATIONS, CONVERGED_M = 6, 0.0004
GATE_STDS, MIN_GATE_M, MAX_GATE_M = 4.0, 0.004, 0.012
SHARED_READINGS = 3.0  # neighbours share their errors, so about this many count as one
WIDE_GATES_M = np.array([0.03, 0.03, 0.02, 0.02, 0.015, 0.012, 0.01, 0.008])
_PRIOR = np.diag([0.02**-2] * 3 + [0.1**-2] * 3 + [0.0])[:6]  # 20 mm and 0.1 rad

KEY_FRAMES, KEYS_AT_REST = 4, 8  # frames between keys, and how many keys to take of a still object
KEY_TRAVEL_M = 0.001  # less than this since the key is rest
KEY_DRIFT_M = 0.00005  # how far a key is off besides its pose's covariance
LAG_SHARE = 0.15  # of a frame's motion: how unsure the colour image's instant is
MIN_KEY_MATCH = 0.35

# A frame is in doubt if it is this much worse than those before it.
MORE_SEEN_THROUGH, LESS_VISIBLE, USUAL_RATE = 0.05, 0.7, 0.2
JUMP_M = 0.007  # or if it misses the prediction by this and its last travel


class _Fit(NamedTuple):
    pose: np.ndarray
    information: np.ndarray  # (6, 6)
    noise_m: float
    evidence: Evidence
    blind: np.ndarray  # (k, 6): the steps that neither depth nor texture saw
    key_match: float


class Track(NamedTuple):
    """It is never changed, so that a doubtful one can be dropped."""

    history: History
    noise_m: float  # of the readings about the surface
    blind: np.ndarray = np.empty((0, 6))
    depth_blind: np.ndarray = np.empty((0, 6))
    usual: tuple[float, float] | None = None  # the recent visible and seen-through shares
    key: Key | None = None
    key_pose: np.ndarray = np.eye(4)
    key_covariance: np.ndarray = np.zeros((6, 6))
    key_age: int = KEY_FRAMES
    keys_at_rest: int = 0
    doubtful: bool = False

    @staticmethod
    def start(view: View, model: Model, pose: np.ndarray) -> Track:
        blind = blindness.blind_steps(
            view.evidence(model.field, pose).confirmed, model.field.radius_m
        )
        return Track(History.at(pose), 2 * view.noise_m, blind, blind)

    @property
    def pose(self) -> np.ndarray:
        return self.history.by_depth.camera_from_box

    def follow(self, frame: Frame, view: View, model: Model) -> Track | None:
        """None if the object is not near where it should be."""
        timing = self.history.timing(frame)._replace(stale_depth=False)
        guess = self.history.predict(timing)
        fit = self._fit(view, model, guess, timing)
        if self._is_worse(fit.evidence):
            wider = self._fit(view, model, self._caught(view, model, guess), timing)
            fit = max(
                fit, wider, key=lambda each: each.evidence.visible - each.evidence.seen_through
            )
        if not fit.evidence.is_enough:
            return None
        missed_m = _travel_m(guess, fit.pose, model)
        jumped = missed_m > JUMP_M + _travel_m(self.pose, guess, model) and bool(self.usual)
        if jumped:  # there is no path to take a velocity from
            timing = timing._replace(elapsed_s=0.0, color_instant=None)
        shares = fit.evidence.visible, fit.evidence.seen_through
        usual = tuple(a + USUAL_RATE * (b - a) for a, b in zip(self.usual or shares, shares))
        return self._with_key(view, model, fit, timing)._replace(
            history=self.history.after(frame, timing, fit.pose)[0],
            noise_m=fit.noise_m,
            blind=fit.blind,
            depth_blind=blindness.blind_steps(fit.evidence.confirmed, model.field.radius_m),
            usual=usual,
            doubtful=jumped or self._is_worse(fit.evidence),
        )

    def _is_worse(self, evidence: Evidence) -> bool:
        if self.usual is None or not evidence.is_enough:
            return not evidence.is_enough
        visible, seen_through = self.usual
        return (
            evidence.visible < LESS_VISIBLE * visible
            or evidence.seen_through > seen_through + MORE_SEEN_THROUGH
        )

    def _caught(self, view: View, model: Model, guess: np.ndarray) -> np.ndarray:
        """A wide search catches fast motion, but a hand too, so it comes second."""
        field = model.field
        points = view.readings(field, guess, WIDE_GATES_M[0], WIDE_PIXELS)
        if not len(points):
            return guess
        starts = np.array([guess, self.pose])
        poses, shares = depth_fit.coarse_fits(
            *field[:3], field.radius_m, starts, points, WIDE_GATES_M
        )
        return poses[shares.argmax()]

    def _fit(self, view: View, model: Model, pose: np.ndarray, timing: Timing) -> _Fit:
        field, noise_m = model.field, self.noise_m
        gate_m = min(max(GATE_STDS * noise_m, MIN_GATE_M), MAX_GATE_M)
        points = view.readings(field, pose, gate_m + 2 * field.voxel_m, PIXELS)
        blind, key_match, table = self.depth_blind, 0.0, view.table
        for iteration in range(MAX_ITERATIONS):
            rows = depth_fit.rows_at(*field[:3], pose, points)
            equations, _, rms_m = depth_fit.equations_of(rows, gate_m)
            equations /= SHARED_READINGS * noise_m**2
            equations = blindness.without(equations, self.depth_blind) + _PRIOR
            if self.key and iteration:  # texture has no reach, so depth goes first
                by_texture, blind, key_match = self._texture(view, model, pose, timing)
                equations += by_texture
            equations = on_table(equations, pose, model.faces, table.plane, table_std_m(table))
            last, pose = pose, moved(pose, depth_fit.solved(equations), 1.0)
            if (iteration or not self.key) and _travel_m(last, pose, model) < CONVERGED_M:
                break
        noise_m = max(1.2 * rms_m, view.noise_m / 2)
        return _Fit(pose, equations[:, :6], noise_m, view.evidence(field, pose), blind, key_match)

    def _texture(
        self, view: View, model: Model, pose: np.ndarray, timing: Timing
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Its [H | g], the steps that it cannot see either, and how well the key matches."""
        assert self.key
        radius_m = model.field.radius_m
        equations, match = self.key.equations(view, _at_color_stamp(pose, timing))
        if match < MIN_KEY_MATCH:
            return np.zeros((6, 7)), self.depth_blind, match
        blind = self.depth_blind
        if len(blind):
            slopes = np.array([blindness.slope(equations, step, radius_m) for step in blind])
            blind = blind[slopes < blindness.MIN_COLOR_SLOPE]
            equations = blindness.without(equations, blind)
        lag = LAG_SHARE * step_between(self.pose, pose)[:6]
        return _loosened(equations, self.key_covariance, lag), blind, match

    def _with_key(self, view: View, model: Model, fit: _Fit, timing: Timing) -> Track:
        """A still object keeps its key, so that a turn which only texture sees does not drift."""
        still = _travel_m(self.key_pose, fit.pose, model) < KEY_TRAVEL_M
        matches = not self.key or fit.key_match > MIN_KEY_MATCH
        if matches and (self.key_age < KEY_FRAMES or (still and self.keys_at_rest >= KEYS_AT_REST)):
            return self._replace(key_age=self.key_age + 1)
        drift = np.repeat([KEY_DRIFT_M, KEY_DRIFT_M / model.field.radius_m], 3) ** 2
        covariance = np.linalg.inv(fit.information)
        for (
            step
        ) in self.depth_blind:  # nothing else can correct such a turn, so the key is its truth
            keep = np.eye(6) - np.outer(step, np.append(np.zeros(3), step[3:]))
            covariance = keep @ covariance @ keep.T
        return self._replace(
            key=Key.of(view, model.field, fit.pose, _at_color_stamp(fit.pose, timing)),
            key_pose=fit.pose,
            key_covariance=covariance + np.diag(drift),
            key_age=1,
            keys_at_rest=self.keys_at_rest + 1 if still else 0,
        )


def _at_color_stamp(pose: np.ndarray, timing: Timing) -> np.ndarray:
    return timing.color_instant.camera_from_box(pose) if timing.color_instant else pose


def _travel_m(start: np.ndarray, end: np.ndarray, model: Model) -> float:
    """About how far its surface moves between two poses."""
    x, y, z, a, b, c = step_between(start, end)[:6].tolist()
    return (x * x + y * y + z * z + (a * a + b * b + c * c) * model.field.radius_m**2) ** 0.5


@kernel
def _loosened(equations: np.ndarray, covariance: np.ndarray, lag: np.ndarray) -> np.ndarray:
    """[H | g] of a measurement with a further error of covariance C: (I + H C)^-1 [H | g].

    C is `covariance`, plus that of an error of plus or minus the step `lag`.
    """
    further = covariance + np.outer(lag, lag)
    return np.linalg.inv(np.eye(6) + equations[:, :6].copy() @ further) @ equations
