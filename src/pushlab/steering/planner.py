"""Inverting the outcome model: the stroke that takes the object towards a goal.

One push cannot slide it sideways or turn it on the spot, but with the whole outline to choose from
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
from pushlab.learning.outcome.strokes import Strokes, between, checked_pose, motions_of, planar
from pushlab.shapes.footprint import Footprint

MAX_STROKE_M = 0.08
NEAR_M, NEAR_RAD = 0.005, radians(3)  # errors that count alike, and are near enough

_MAX_TOPPLE_CHANCE = 0.1
_RUN_UP_M = 0.008
_CLEAR_M = 0.004  # of the start from every edge, which matters in a concave corner
_CORNER_SHARE = 0.06  # of a face is left free at each end, so that a shaky hand stays on it
_MAX_ANGLE_RAD = radians(55)
_CANDIDATES = 4000
_ROUNDS, _KEPT, _VARIANTS = 4, 8, 24
_SPREADS = np.array([0.25, 1, 1])  # of the variants: the place runs round four faces or so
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
    here, there = checked_pose(pose, "pose"), checked_pose(goal, "goal").copy()
    if not model.sees_turns:  # a plain can's goal is its place
        there[2] = here[2]
    wanted, rng = between(here, there), np.random.default_rng(0)
    units.check_travel(abs(planar(wanted)), "the way to the goal")
    actions = rng.uniform(-1, 1, (_CANDIDATES, 3))
    strokes = model.strokes(_plans(model, here, actions))
    height_m = float(model.tipping.sliding_height_m(strokes)[0])
    strokes = strokes._replace(tip_height_m=np.full(_CANDIDATES, height_m))
    motions, leans = model.prior.simulate(strokes).motions, np.zeros(_CANDIDATES)
    if model.tipping.applies(strokes).any():  # even the lowest stroke may tip so narrow a box
        motions, leans = model.tipping.simulate(strokes)
    safe = (leans < model.tipping.constants.falling_lean) & _starts_clear(strokes)
    best = _nearest(strokes.upright_motions(motions), safe, wanted)
    for round_ in range(_ROUNDS):
        actions = _with_variants(actions[best], 0.15 * 0.55**round_, rng)
        plans = {**_plans(model, here, actions), "tip_z0": np.full(len(actions), height_m)}
        strokes = model.strokes(plans)
        plans.update(model.predict_strokes(strokes))
        safe = (plans["p_toppled"] <= _MAX_TOPPLE_CHANCE) & _starts_clear(strokes)
        best = _nearest(motions_of(plans), safe, wanted)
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


def _starts_clear(strokes: Strokes) -> np.ndarray:
    return strokes.signed_distances(strokes.start)[0] > strokes.marker_radius_m + _CLEAR_M


def _nearest(motions: np.ndarray, safe: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The few safe strokes whose motions are nearest to the wanted one, the best first."""
    if not safe.any():
        raise PushlabError("every stroke is likely to topple this object; use a smaller marker")
    order = np.argsort(np.linalg.norm(between(motions, wanted) / _UNITS, axis=1))
    return order[safe[order]][:_KEPT]


def _with_variants(actions: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    variants = rng.normal(np.repeat(actions, _VARIANTS, axis=0), spread * _SPREADS).clip(-1, 1)
    return np.vstack([actions, variants])


def _plans(model: OutcomeModel, pose: np.ndarray, actions: np.ndarray) -> Table:
    """An action is a place round the outline, an angle and a depth, each from -1 to 1."""
    place, angle, depth = actions.T
    point, inward = _on_outline(model.upright_shape.footprint, (place + 1) / 2)
    touch = point - inward * model.marker_radius_m
    direction = inward * np.exp(1j * _MAX_ANGLE_RAD * angle)
    # Squared, so that the short strokes which finish the job are sampled finely.
    depth_m = (MAX_STROKE_M - _RUN_UP_M - 1e-6) * ((depth + 1.2) / 2.2) ** 2
    start, end = (
        planar(pose) + np.exp(1j * pose[2]) * (touch + along_m * direction)
        for along_m in (-_RUN_UP_M, depth_m)
    )
    poses = np.tile(pose, (len(actions), 1)).T
    return dict(zip(PLAN_COLUMNS, (*poses, start.real, start.imag, end.real, end.imag)))


def _on_outline(footprint: Footprint, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points at some shares of the way round, kept off the corners, and the normals there."""
    ends_m = footprint.lengths_m.cumsum()
    face = ends_m[:-1].searchsorted(shares * ends_m[-1])
    along = 1 - (ends_m[face] - shares * ends_m[-1]) / footprint.lengths_m[face]
    along = _CORNER_SHARE + (1 - 2 * _CORNER_SHARE) * along
    point = planar(footprint.vertices[face]) + along * planar(footprint.edges[face])
    return point, footprint.inward[face]
