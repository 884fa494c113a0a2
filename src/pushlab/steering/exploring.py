"""The stroke that would teach most, of those that are safe however wrong the model is."""

from __future__ import annotations

import itertools

import numpy as np

from pushlab.steering.body import moved
from pushlab.steering.clearance import Pose
from pushlab.steering.knowledge import Knowledge
from pushlab.steering.planner import Plan, Planner, plan_of
from pushlab.steering.repertoire import DEPTHS_M
from pushlab.steering.routes import Routes
from pushlab.steering.search import Aim

_DEPTH = int(DEPTHS_M.searchsorted(0.04))
_CANDIDATES = 40
_DOUBTS = 2.0  # so many are kept free, besides the margin
_NATS_PER_M = 4.0  # the price of the marker's travel
_STRAYING_NATS_PER_M = 15.0  # and of the object's, away from the goal


def exploring_plan(
    planner: Planner, knowledge: Knowledge, pose: Pose, approaches: Routes, aim: Aim
) -> Plan | None:
    known, learner, rng = knowledge.repertoire, knowledge.learner, knowledge.rng
    lines, least = known.lines, planner.least_gaps(pose, aim)
    approaches_m = approaches.lengths_m[1 + lines.places]
    possible = rng.permutation(np.flatnonzero(np.isfinite(approaches_m) & (known.counts > _DEPTH)))

    def is_safe(line: int) -> bool:
        marker, doubts_m = lines.marker[line, 1 : _DEPTH + 2], _DOUBTS * known.doubts_m[line]
        return (
            planner.free_points(pose, marker, known.motions[line], least, doubts_m=doubts_m)
            > _DEPTH
        )

    safe = np.array(list(itertools.islice(filter(is_safe, possible), _CANDIDATES)))
    if not len(safe):
        return None
    strokes = planner.body.strokes(lines.marker[safe][:, [0, _DEPTH + 1]], pose)
    ends = np.array([moved(pose, known.motions[line, _DEPTH]).place for line in safe])
    prices = _NATS_PER_M * approaches_m[safe] + _STRAYING_NATS_PER_M * abs(ends - aim.goal.place)
    best = safe[(learner.information(strokes) - prices).argmax()]
    return plan_of([(best, _DEPTH)], pose, approaches, known)
