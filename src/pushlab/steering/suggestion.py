"""One stroke for a person or a script to make without feedback.

The planner chooses it. Nothing will correct it, so it is then polished with the whole model.
"""

from __future__ import annotations

from math import radians
from typing import Any, NamedTuple, Sequence

import numpy as np

from pushlab.columns import END_POSE
from pushlab.errors import PushlabError, Unreachable
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.strokes import checked_pose
from pushlab.rigs import Z_UP
from pushlab.steering import arguments
from pushlab.steering.body import Body, in_own, motion_between, on_table
from pushlab.steering.clearance import MARKER_MARGIN_M, Pose
from pushlab.steering.goal import Goal
from pushlab.steering.knowledge import Knowledge
from pushlab.steering.planner import MOST_STROKES, NO_STROKE, Plan, Planner
from pushlab.steering.repertoire import Repertoire
from pushlab.steering.search import Aim

MAX_STROKE_M = 0.08
NEAR_M, NEAR_RAD = 0.005, radians(3)  # errors that count alike, and are near enough

_MAX_TOPPLE_CHANCE = 0.1
_STROKE_M = 0.1  # what one more stroke is worth in travel, when the marker is lifted between them
_ROUNDS, _VARIANTS = 4, 96
_SPREAD_M, _NARROWING = 0.003, 0.5  # of the variants' ends, in the first round and after each
_CHECKED_POINTS = 6
_SHAKE_M, _SAME_FACE_COS = 0.004, 0.9  # a hand so far to either side must meet the same face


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


def suggest(
    model: OutcomeModel,
    pose: Sequence[float],
    goal: Sequence[float],
    area: Sequence[float] | None = None,
    obstacles: Any = (),
) -> Suggestion:
    upright, wanted = checked_pose(pose, "pose"), Goal.checked(goal, (NEAR_M, NEAR_RAD))
    corners, outlines = arguments.area_corners(area), arguments.obstacle_outlines(obstacles)
    knowledge = Knowledge(model, None, Z_UP, None, 0)
    body, known = knowledge.body, _by_hand(knowledge.repertoire, knowledge.body)
    planner, own = Planner(body, corners, outlines), body.own(upright)
    aim = planner.aim(own, wanted, 1.0, _STROKE_M)
    # In the open some stroke always gets nearer. Among things, the first may have to go away.
    most_strokes = MOST_STROKES if outlines or area is not None else 1
    plan = planner.plan(own, planner.landings(own), known, aim, most_strokes)
    if not plan:
        raise Unreachable(NO_STROKE)
    ends = _polished(model, planner, own, plan, aim)
    answer = model.predict_strokes(body.strokes(ends[None], own))
    if answer["p_toppled"][0] > _MAX_TOPPLE_CHANCE:
        raise PushlabError("every stroke is likely to topple this object; use a smaller marker")
    x, y, yaw = (float(answer[name][0]) for name in END_POSE)
    start, end = on_table(own, ends).tolist()
    return Suggestion(
        (start.real, start.imag),
        (end.real, end.imag),
        body.height_m if model.tip_height_m else None,
        (x, y, yaw),
        *wanted.errors(np.array([x, y, yaw]), body),
        p_toppled=float(answer["p_toppled"][0]),
        arrived=wanted.share(upright, body) <= 1,
    )


def _by_hand(known: Repertoire, body: Body) -> Repertoire:
    """Only the short strokes that keep off the corners."""
    marker = known.lines.marker
    counts = (abs(marker[:, 1:] - marker[:, :1]) <= MAX_STROKE_M).sum(axis=1)
    counts *= _off_corners(marker[:, [0, -1]], body)
    return known._replace(counts=np.minimum(known.counts, counts))


def _off_corners(ends: np.ndarray, body: Body) -> np.ndarray:
    direction = np.exp(1j * np.angle(np.diff(ends)))
    lines = ends[:, :1] + direction * (0, MAX_STROKE_M)
    left, right = (
        body.strokes(lines + side * _SHAKE_M * direction, Pose(0j, 0.0)).first_touch().outward
        for side in (1j, -1j)
    )
    return (left * right.conjugate()).real > _SAME_FACE_COS


def _polished(
    model: OutcomeModel, planner: Planner, pose: Pose, plan: Plan, aim: Aim
) -> np.ndarray:
    """The first stroke's two ends in the own frame, after a random search round them."""
    body, rng = planner.body, np.random.default_rng(0)
    wanted = plan.poses[0] if len(plan.poses) > 1 else aim.goal
    motion = motion_between(pose, wanted)
    best, least = in_own(pose, plan.strokes[0]), planner.least_gaps(pose, aim)

    def is_sound(ends: np.ndarray) -> bool:
        path = np.linspace(ends[0], ends[1], _CHECKED_POINTS)
        motions = model.prior.trace(body.strokes(path[None], pose)).motions[0]
        free = planner.free_points(pose, path, motions, least)
        is_clear = body.gap_m(Pose(0j, 0.0), ends[0]) >= MARKER_MARGIN_M
        return is_clear and free == len(path)

    for round_ in range(_ROUNDS):
        changes = rng.normal(0, _SPREAD_M * _NARROWING**round_, (_VARIANTS, 4)).view(complex)
        variants = np.vstack([best, best + changes])
        motions = model.expected(body.strokes(variants, pose)).motions
        misses_m = np.linalg.norm((motions - motion) * (1, 1, aim.yaw_arm_m), axis=1)
        is_short = abs(variants[:, 1] - variants[:, 0]) <= MAX_STROKE_M
        better = np.flatnonzero((misses_m < misses_m[0]) & is_short & _off_corners(variants, body))
        best = next(filter(is_sound, variants[better[misses_m[better].argsort()]]), best)
    return best
