"""The kernels' distances and routes, against shapely's."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from pushlab.learning.outcome.untrained import untrained
from pushlab.rigs import Z_UP
from pushlab.simulation.objects import tee, varied_shape
from pushlab.steering.body import Body, on_table
from pushlab.steering.clearance import MARKER_MARGIN_M, Gaps, Pose, least_gaps
from pushlab.steering.outlines import corners_of, polygon_of
from pushlab.steering.planner import Planner

RADIUS_M, AREA = 0.01, shapely.box(-0.3, -0.3, 0.3, 0.3)
BODY = Body(untrained(tee(), Z_UP, RADIUS_M))


def scene(seed):
    rng = np.random.default_rng(seed)
    notched = varied_shape(seed, "prism").footprint.vertices
    obstacles = [shapely.Polygon(notched + rng.uniform(-0.25, 0.25, 2)) for _ in range(2)]
    pose = Pose(complex(*rng.uniform(-0.25, 0.25, 2)), rng.uniform(-3, 3))
    outline = polygon_of(on_table(pose, corners_of(BODY.outline)))
    return Planner(BODY, (-0.3 - 0.3j, 0.3 + 0.3j), obstacles), obstacles, pose, outline


@settings(max_examples=60)
@given(st.integers(0, 10_000))
def test_gaps_are_the_true_ones(seed):
    planner, obstacles, pose, outline = scene(seed)
    edge_m, obstacle_m = planner.gaps(pose)
    assert edge_m == pytest.approx(min(0.3 - np.abs(outline.bounds).max(), 0.05), abs=1e-6)
    true_m = min(shapely.distance(outline, obstacles).min(), 0.05)
    assert true_m - 1e-6 <= max(obstacle_m, 0) <= np.hypot(true_m, 0.003)


@given(st.floats(0.002, 0.05))
def test_stroke_after_stroke_cannot_creep_up_to_anything(first_m):
    gaps = first = Gaps(first_m, first_m)
    for _ in range(20):
        gaps = least_gaps(gaps, Gaps(0.05, 0.05), first)
    assert min(gaps) > min(0.7 * first_m, 0.004) - 0.0011


@settings(max_examples=20)
@given(st.integers(0, 10_000))
def test_every_approach_keeps_its_margin(seed):
    planner, obstacles, pose, outline = scene(seed)
    things = shapely.union_all([outline, *obstacles])
    tip = AREA.difference(things.buffer(0.03)).representative_point()
    found = planner.approaches(pose, complex(tip.x, tip.y))
    reached = np.flatnonzero(np.isfinite(found.lengths_m))[1:]
    assert len(reached)
    for node in reached:
        way = shapely.LineString(found.to(node).view(float).reshape(-1, 2))
        assert way.length == pytest.approx(found.lengths_m[node]) and AREA.covers(way)
        assert way.distance(things) > RADIUS_M + MARKER_MARGIN_M - 0.0005
