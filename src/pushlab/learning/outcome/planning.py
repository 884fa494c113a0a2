"""Inverting the outcome model: the stroke that takes the box towards a goal.

One push cannot slide a box sideways or turn it on the spot, so a stroke is valued by the error
that is left after it, or else after the best stroke that could follow it.
"""

from __future__ import annotations

from math import radians
from typing import TYPE_CHECKING, NamedTuple, Sequence

import numpy as np
from scipy.spatial import cKDTree

from pushlab.data import Table
from pushlab.errors import PushlabError
from pushlab.learning.outcome.strokes import (
    INPUTS,
    TARGETS,
    between,
    motions_of,
    planar,
    strokes_of,
)

if TYPE_CHECKING:
    from pushlab.learning.outcome.model import OutcomeModel

MAX_STROKE_M = 0.08
NEAR_M, NEAR_RAD = 0.005, radians(3)  # errors that count alike, as one unit of cost

_MAX_GOAL_M = 5.0
_RUN_UP_M = 0.008
_MAX_OFFSET = 0.88  # of half the face, so that a shaky hand stays off the corner
_MAX_ANGLE_RAD = radians(55)
_RISK = 0.08  # the error expected of a push, as a share of its motion
_NEXT_PUSH = 0.5
_LIBRARY, _FIRST_MOVES = 24_000, 4000
_ROUNDS, _KEPT, _VARIANTS = 4, 8, 24
_UNITS = np.array([NEAR_M, NEAR_M, NEAR_RAD])


class Suggestion(NamedTuple):
    """A straight stroke of the marker's centre, and what should come of it, on the table."""

    start: tuple[float, float]
    end: tuple[float, float]
    height_m: float | None  # None if the model's pushes had no height
    pose: tuple[float, float, float]
    error_m: float  # from that pose to the goal
    error_rad: float

    @property
    def arrives(self) -> bool:
        return self.error_m <= NEAR_M and self.error_rad <= NEAR_RAD


class Planner:
    """An action is a face (0 to 3), then its offset, angle and depth, each scaled to -1 to 1."""

    def __init__(self, model: OutcomeModel) -> None:
        self._model = model
        rng = np.random.default_rng(0)
        faces = rng.integers(4, size=_LIBRARY)
        self._actions = np.column_stack([faces, rng.uniform(-1, 1, (_LIBRARY, 3))])
        plans = self._plans(np.zeros(3), self._actions)
        strokes = strokes_of(plans, model.box_size_m, model.tip_height_m)
        self._motions = model.prior.simulate(strokes)[:, :3]
        self._reachable = cKDTree(self._motions / _UNITS, balanced_tree=False)

    def suggest(self, pose: Sequence[float], goal: Sequence[float], look_ahead: bool) -> Suggestion:
        here, there = _checked(pose, "pose"), _checked(goal, "goal")
        wanted = between(here, there)
        if abs(planar(wanted)) > _MAX_GOAL_M:
            raise PushlabError(
                f"the goal is over {_MAX_GOAL_M:g} m away; give metres, not millimetres"
            )
        first = self._motions[:_FIRST_MOVES]
        actions = self._actions[np.argsort(self._costs(first, wanted, look_ahead))[:_KEPT]]
        rng = np.random.default_rng(0)
        for round_ in range(_ROUNDS):
            nudges = rng.normal(0, 0.15 * 0.55**round_, (len(actions) * _VARIANTS, 3))
            variants = np.repeat(actions, _VARIANTS, axis=0)
            variants[:, 1:] = np.clip(variants[:, 1:] + nudges, -1, 1)
            actions = np.vstack([actions, variants])
            plans = self._plans(here, actions)
            plans.update(self._model.predict(plans))
            order = np.argsort(self._costs(motions_of(plans), wanted, look_ahead))
            actions = actions[order[:_KEPT]]
        best = {name: float(plans[name][order[0]]) for name in INPUTS + TARGETS}
        ends_at = best["x1"], best["y1"], best["yaw1"]
        left = between(np.array(ends_at), there)
        start, end = (best["tip_x0"], best["tip_y0"]), (best["tip_x1"], best["tip_y1"])
        errors = float(abs(planar(left))), float(abs(left[2]))
        return Suggestion(start, end, self._model.tip_height_m or None, ends_at, *errors)

    def _costs(self, motions: np.ndarray, wanted: np.ndarray, look_ahead: bool) -> np.ndarray:
        left = between(motions, wanted) / _UNITS
        error = np.linalg.norm(left, axis=1)
        if not look_ahead:
            return error
        after_next = self._reachable.query(left, eps=0.2)[0] + _RISK * error + _NEXT_PUSH
        return np.minimum(error, after_next) + _RISK * np.linalg.norm(motions / _UNITS, axis=1)

    def _plans(self, pose: np.ndarray, actions: np.ndarray) -> Table:
        face, offset, angle, depth = actions.T
        half_m = np.array(self._model.box_size_m[:2]) / 2
        axis, inward = face.astype(int) % 2, 1j**face
        back_m = half_m[axis] + self._model.marker_radius_m
        touch = inward * (-back_m + 1j * _MAX_OFFSET * offset * half_m[1 - axis])
        direction = inward * np.exp(1j * _MAX_ANGLE_RAD * angle)
        # Squared, so that the short strokes which finish the job are sampled finely.
        depth_m = (MAX_STROKE_M - _RUN_UP_M - 1e-6) * ((depth + 1.2) / 2.2) ** 2
        start, end = (
            planar(pose) + np.exp(1j * pose[2]) * (touch + along_m * direction)
            for along_m in (-_RUN_UP_M, depth_m)
        )
        poses = np.tile(pose, (len(actions), 1)).T
        return dict(zip(INPUTS, (*poses, start.real, start.imag, end.real, end.imag)))


def _checked(pose: Sequence[float], name: str) -> np.ndarray:
    values = np.asarray(pose, dtype=float)
    if values.shape != (3,) or not np.isfinite(values).all():
        raise PushlabError(
            f"the {name} must be three numbers: x and y in metres, and yaw in radians"
        )
    return values
