"""Inverting the outcome model: the stroke that takes the box towards a goal.

One push cannot slide a box sideways or turn it on the spot, but with four faces to choose from
some push always brings it nearer, so asking again after each push reaches the goal.
"""

from __future__ import annotations

from math import radians
from typing import NamedTuple, Sequence

import numpy as np

from pushlab import units
from pushlab.columns import END_POSE, PLAN_COLUMNS
from pushlab.data import Table
from pushlab.errors import PushlabError
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.strokes import between, motions_of, planar

MAX_STROKE_M = 0.08
NEAR_M, NEAR_RAD = 0.005, radians(3)  # errors that count alike, and are near enough

_MAX_TOPPLE_CHANCE = 0.1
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
    p_toppled: float
    arrived: bool  # the box is at the goal already, so the stroke need not be made

    @property
    def arrives(self) -> bool:
        return self.error_m <= NEAR_M and self.error_rad <= NEAR_RAD


def suggest(model: OutcomeModel, pose: Sequence[float], goal: Sequence[float]) -> Suggestion:
    """Screen random strokes with the prior, then refine the best few with the whole model."""
    here, there = _checked(pose, "pose"), _checked(goal, "goal")
    wanted, rng = between(here, there), np.random.default_rng(0)
    units.check_travel(abs(planar(wanted)), "the way to the goal")
    faces = np.arange(_CANDIDATES) % len(model.shape.footprint.vertices)
    actions = np.column_stack([faces, rng.uniform(-1, 1, (_CANDIDATES, 3))])
    strokes = model.strokes(_plans(model, here, actions))
    height_m = float(model.tipping.sliding_height_m(strokes)[0])
    strokes = strokes._replace(tip_height_m=np.full(_CANDIDATES, height_m))
    motions, leans = model.prior.simulate(strokes).motions, np.zeros(_CANDIDATES)
    if model.tipping.applies(strokes).any():  # even the lowest stroke may tip so narrow a box
        motions, leans = model.tipping.simulate(strokes)
    best = _nearest(motions, leans < model.tipping.constants.falling_lean, wanted)
    for round_ in range(_ROUNDS):
        actions = _with_variants(actions[best], 0.15 * 0.55**round_, rng)
        plans = {**_plans(model, here, actions), "tip_z0": np.full(len(actions), height_m)}
        plans.update(model.predict(plans))
        best = _nearest(motions_of(plans), plans["p_toppled"] <= _MAX_TOPPLE_CHANCE, wanted)
    chosen = {name: float(plans[name][best[0]]) for name in (*PLAN_COLUMNS, *END_POSE, "p_toppled")}
    x, y, yaw = (chosen[name] for name in END_POSE)
    left = between(np.array([x, y, yaw]), there)
    return Suggestion(
        start=(chosen["tip_x0"], chosen["tip_y0"]),
        end=(chosen["tip_x1"], chosen["tip_y1"]),
        height_m=height_m or None,
        pose=(x, y, yaw),
        error_m=float(abs(planar(left))),
        error_rad=float(abs(left[2])),
        p_toppled=chosen["p_toppled"],
        arrived=bool(abs(planar(wanted)) <= NEAR_M and abs(wanted[2]) <= NEAR_RAD),
    )


def _nearest(motions: np.ndarray, safe: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The few safe strokes whose motions are nearest to the wanted one, the best first."""
    if not safe.any():
        raise PushlabError("every stroke is likely to topple this box; use a smaller marker")
    order = np.argsort(np.linalg.norm(between(motions, wanted) / _UNITS, axis=1))
    return order[safe[order]][:_KEPT]


def _with_variants(actions: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    variants = np.repeat(actions, _VARIANTS, axis=0)
    variants[:, 1:] = np.clip(rng.normal(variants[:, 1:], spread), -1, 1)
    return np.vstack([actions, variants])


def _plans(model: OutcomeModel, pose: np.ndarray, actions: np.ndarray) -> Table:
    """An action is a face's number, then its offset, angle and depth, each from -1 to 1."""
    face, offset, angle, depth = actions.T
    footprint, face = model.shape.footprint, face.astype(int)
    inward, back_m = footprint.inward[face], footprint.depths_m[face] + model.marker_radius_m
    touch = inward * (-back_m + 1j * _MAX_OFFSET * offset * footprint.half_widths_m[face])
    direction = inward * np.exp(1j * _MAX_ANGLE_RAD * angle)
    # Squared, so that the short strokes which finish the job are sampled finely.
    depth_m = (MAX_STROKE_M - _RUN_UP_M - 1e-6) * ((depth + 1.2) / 2.2) ** 2
    start, end = (
        planar(pose) + np.exp(1j * pose[2]) * (touch + along_m * direction)
        for along_m in (-_RUN_UP_M, depth_m)
    )
    poses = np.tile(pose, (len(actions), 1)).T
    return dict(zip(PLAN_COLUMNS, (*poses, start.real, start.imag, end.real, end.imag)))


def _checked(pose: Sequence[float], name: str) -> np.ndarray:
    values = np.asarray(pose, dtype=float)
    if values.shape != (3,) or not np.isfinite(values).all():
        raise PushlabError(
            f"the {name} must be three numbers: x and y in metres, and yaw in radians"
        )
    units.check_lengths(values[None, :2], f"the {name}'s coordinates", units.MAX_PLACE_M)
    units.check_angles(values[2:], f"the {name}'s yaw")
    return values
