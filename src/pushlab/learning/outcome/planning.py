"""Inverting the outcome model: the stroke that takes the box towards a goal.

One push cannot slide a box sideways or turn it on the spot, but with four faces to choose from
some push always brings it nearer, so asking again after each push reaches the goal.
"""

from __future__ import annotations

from math import radians
from typing import TYPE_CHECKING, NamedTuple, Sequence

import numpy as np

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
NEAR_M, NEAR_RAD = 0.005, radians(3)  # errors that count alike, and are near enough

_MAX_GOAL_M = 5.0
_RUN_UP_M = 0.008
_MAX_OFFSET = 0.88  # of half the face, so that a shaky hand stays off the corner
_MAX_ANGLE_RAD = radians(55)
_CANDIDATES = 4000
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


def suggest(model: OutcomeModel, pose: Sequence[float], goal: Sequence[float]) -> Suggestion:
    """Screen random strokes with the prior, then refine the best few with the whole model."""
    here, there = _checked(pose, "pose"), _checked(goal, "goal")
    wanted, rng = between(here, there), np.random.default_rng(0)
    if abs(planar(wanted)) > _MAX_GOAL_M:
        raise PushlabError(f"the goal is over {_MAX_GOAL_M:g} m away; give metres, not millimetres")
    actions = np.column_stack([np.arange(_CANDIDATES) % 4, rng.uniform(-1, 1, (_CANDIDATES, 3))])
    strokes = strokes_of(_plans(model, here, actions), model.box_size_m, model.tip_height_m)
    best = _nearest(model.prior.simulate(strokes), wanted)
    for round_ in range(_ROUNDS):
        actions = _with_variants(actions[best], 0.15 * 0.55**round_, rng)
        plans = _plans(model, here, actions)
        plans.update(model.predict(plans))
        best = _nearest(motions_of(plans), wanted)
    _, _, _, *stroke, x, y, yaw = (float(plans[name][best[0]]) for name in INPUTS + TARGETS)
    left = between(np.array([x, y, yaw]), there)
    start, end, height_m = (stroke[0], stroke[1]), (stroke[2], stroke[3]), model.tip_height_m
    errors = float(abs(planar(left))), float(abs(left[2]))
    return Suggestion(start, end, height_m or None, (x, y, yaw), *errors)


def _nearest(motions: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.argsort(np.linalg.norm(between(motions, wanted) / _UNITS, axis=1))[:_KEPT]


def _with_variants(actions: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    variants = np.repeat(actions, _VARIANTS, axis=0)
    variants[:, 1:] = np.clip(rng.normal(variants[:, 1:], spread), -1, 1)
    return np.vstack([actions, variants])


def _plans(model: OutcomeModel, pose: np.ndarray, actions: np.ndarray) -> Table:
    """An action is a face (0 to 3), then its offset, angle and depth, each scaled to -1 to 1."""
    face, offset, angle, depth = actions.T
    half_m, axis, inward = np.array(model.box_size_m) / 2, face.astype(int) % 2, 1j**face
    back_m = half_m[axis] + model.marker_radius_m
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
