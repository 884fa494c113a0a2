"""Some ten thousand straight strokes, and what each does in the object's own frame.

That does not depend on where the object is, so the planner only has to chain them. A *line* is a
start on the ring and a direction; its strokes differ in how deep they go.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.errors import Unreachable
from pushlab.learning.outcome.prior import Prior
from pushlab.learning.outcome.strokes import Strokes, planar
from pushlab.learning.outcome.tipping import Tipping
from pushlab.steering.body import RUN_UP_M, Body
from pushlab.steering.clearance import MARKER_MARGIN_M, Pose
from pushlab.steering.routes import all_ways_m

DEPTHS_M = 0.001 * np.array(
    [1, 2, 3, 4.5, 6.5, 9, 12, 16, 21, 27, 34, 42, 51, 61, 72, 84, 98, 114, 132, 152, 175, 200]
)

_SLANTS = np.exp(1j * np.radians([0, 22, -22, 45, -45]))
_DOUBTED = np.array(
    [0, 7, 11, 15, 18, 21]
)  # the depths that are simulated again; others lie between
_PUSHING_SHARE = 0.25  # of its advance must drive the object, or the marker has slipped off
_COARSE_STEPS = 8.0  # for each radius of gyration: half the model's, since strokes are corrected
_TOPPLING_LEAN = 0.3  # of the way to its balance
_TOPPLING_TEST_M = 0.04


class Lines(NamedTuple):
    places: np.ndarray  # (lines,) the number of each one's start on the ring
    directions: np.ndarray  # (lines,)
    marker: np.ndarray  # (lines, 1 + depths): the start, and then each stroke's end
    between_m: np.ndarray  # (places, places) the marker's way round the object


class Repertoire(NamedTuple):
    lines: Lines
    motions: np.ndarray  # (lines, depths, 3)
    counts: np.ndarray  # (lines,) of depths, until the marker slips off
    exits: np.ndarray  # (lines, depths) the place on the ring that the marker backs off to
    doubts_m: np.ndarray  # (lines, depths) how far the outline may end from where it is expected


def lines_of(body: Body, tipping: Tipping) -> Lines:
    """Those that meet the object, and cannot topple it."""
    inward = np.exp(1j * np.angle(1j * (np.roll(body.ring, -1) - np.roll(body.ring, 1))))
    places = np.arange(len(body.ring)).repeat(len(_SLANTS))
    starts, directions = body.ring[places], np.outer(inward, _SLANTS).ravel()
    across = np.column_stack([starts, starts + directions * body.silhouette.reach_m])
    run_ups_m = body.strokes(across, Pose(0j, 0.0)).first_touch().travel_m
    meets = np.isfinite(run_ups_m)
    travel_m = np.column_stack([np.zeros(meets.sum()), run_ups_m[meets, None] + DEPTHS_M])
    marker = starts[meets, None] + directions[meets, None] * travel_m
    tested = marker[:, [0, DEPTHS_M.searchsorted(_TOPPLING_TEST_M)]]
    safe = ~_may_topple(body.strokes(tested, Pose(0j, 0.0)), tipping)
    if not safe.any():
        raise Unreachable("every stroke is likely to topple this object; use a smaller marker")
    return Lines(places[meets][safe], directions[meets][safe], marker[safe], _ways_round_m(body))


def repertoire_of(
    lines: Lines, body: Body, prior: Prior, pose: Pose, doubts_m: np.ndarray
) -> Repertoire:
    """`pose` matters a little, through what is fixed to the table, such as its grain."""
    motions, pushed_m = coarse(prior).trace(body.strokes(lines.marker, pose))
    motions, pushed_m = np.ascontiguousarray(motions[:, 1:]), pushed_m[:, 1:]
    pushing = np.diff(pushed_m, prepend=0) > _PUSHING_SHARE * np.diff(DEPTHS_M, prepend=0)
    slipped = np.logical_or.accumulate(~pushing & (DEPTHS_M > RUN_UP_M), axis=1)
    ends = (lines.marker[:, 1:] - planar(motions)) * np.exp(-1j * motions[..., 2])
    return Repertoire(lines, motions, (~slipped).sum(axis=1), _nearest(body.ring, ends), doubts_m)


def doubts_of(lines: Lines, body: Body, prior: Prior, draws: np.ndarray, pose: Pose) -> np.ndarray:
    """Return (lines, depths): the RMS by which some draws of the parameters disagree."""
    strokes = body.strokes(lines.marker[:, np.append(0, _DOUBTED + 1)], pose)
    traces = (coarse(Prior(each, prior.constants)).trace(strokes) for each in draws)
    motions_m = np.array([each.motions[:, 1:] for each in traces]) * (1, 1, body.gyration_m)
    doubts_m = np.maximum.accumulate(np.sqrt(motions_m.var(axis=0).sum(axis=2)), axis=1)
    shares = [np.interp(DEPTHS_M, DEPTHS_M[_DOUBTED], one) for one in np.eye(len(_DOUBTED))]
    return doubts_m @ shares


def coarse(prior: Prior) -> Prior:
    return Prior(prior.parameters, prior.constants._replace(steps_per_gyration=_COARSE_STEPS))


def _may_topple(strokes: Strokes, tipping: Tipping) -> np.ndarray:
    if not tipping.applies(strokes).any():
        return np.zeros(len(strokes.path), bool)
    return tipping.simulate(strokes).lean > _TOPPLING_LEAN


def _ways_round_m(body: Body) -> np.ndarray:
    radius_m, thing = body.marker_radius_m + MARKER_MARGIN_M, body.standing(Pose(0j, 0.0))
    return all_ways_m(body.ring, radius_m, thing)


def _nearest(ring: np.ndarray, points: np.ndarray) -> np.ndarray:
    """|point - place|^2 less |point|^2 is linear in the point, so it is one matrix product."""
    pairs = points.view(float).reshape(-1, 2).astype(np.float32)
    places = np.array([ring.real, ring.imag], np.float32)
    return ((places**2).sum(axis=0) - 2 * pairs @ places).argmin(axis=1).reshape(points.shape)
