"""Suggested strokes reach their goals, and topple nothing."""

import json
import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from outcome_pushes import RADIUS_M, SIZE_M, plan, simulated_pushes
from shapely import affinity

import pushlab
from pushlab.cli.main import main
from pushlab.columns import END_POSE
from pushlab.data import Rig, select_rows
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.simulation.rig import SimulatedRig
from pushlab.steering.suggestion import MAX_STROKE_M, suggest


def test_a_goal_that_one_push_reaches_is_reached(model):
    predicted = model.predict(plan((-0.1, 0.02), (-0.05, 0.025)))
    suggestion = suggest(model, (0, 0, 0), [predicted[name][0] for name in END_POSE])
    assert suggestion.arrives and suggestion.error_m < 0.001


@settings(max_examples=10)
@given(st.floats(0.02, 0.1), st.floats(-math.pi, math.pi), st.floats(-0.8, 0.8))
def test_a_suggestion_is_short_starts_clear_and_gets_nearer(model, away_m, bearing, turn):
    goal = (away_m * math.cos(bearing), away_m * math.sin(bearing), turn)
    push = suggest(model, (0, 0, 0), goal)
    assert math.dist(push.start, push.end) <= MAX_STROKE_M
    assert (np.abs(push.start) - np.array(SIZE_M[:2]) / 2).max() > RADIUS_M + 0.004
    before, after = (away_m, turn), (push.error_m, push.error_rad)
    assert np.hypot(*np.divide(after, (0.005, 0.052))) < np.hypot(
        *np.divide(before, (0.005, 0.052))
    )


def test_suggestions_do_not_topple_a_tall_box(tall_model):
    push = suggest(tall_model, (0, 0, 0), (0, 0.1, 0))
    assert 0.012 < push.height_m < 0.05


@pytest.mark.parametrize(
    "goal, message",
    [
        ("nan 0 0", "three numbers"),
        ("80 0 0", "millimetres"),
        ("0.3 0 60", "degrees"),
        ("350 0 0", "coordinates"),
    ],
)
def test_a_bad_goal_gets_one_line(version_1_path, capsys, goal, message):
    assert main(["suggest", str(version_1_path), *f"--pose 0 0 0 --goal {goal}".split()]) == 1
    assert message in capsys.readouterr().err


def test_suggestions_do_not_topple_a_box_that_was_only_pushed_high():
    size_m = (0.07, 0.05, 0.16)
    with SimulatedRig(load_settings(), box_size_m=size_m) as rig:
        pushes = simulated_pushes(rig, 90)
    model = OutcomeModel.fit(
        select_rows(pushes, pushes["tip_z0"] > 0.1), Rig(Cuboid(size_m), 0.012)
    )
    for goal in ((0, 0.1, 0), (0.1, 0, 0), (-0.05, -0.05, 0.5)):
        push = pushlab.suggest(model, (0, 0, 0), goal)
        answer = model.predict(plan(push.start, push.end, tip_z0=push.height_m))
        assert answer["p_toppled"][0] < 0.1 and push.error_m < 0.06


@pytest.mark.parametrize(
    "goal, arrived, arrives",
    [("0.001 0 0.01", True, True), ("0.03 0 0", False, True), ("1 0 0", False, False)],
)
def test_suggest_says_when_it_has_arrived(version_1_path, capsys, goal, arrived, arrives):
    assert (
        main(["suggest", str(version_1_path), *f"--json --pose 0 0 0 --goal {goal}".split()]) == 0
    )
    answer = json.loads(capsys.readouterr().out)
    assert (answer["arrived"], answer["arrives"]) == (arrived, arrives)


def test_suggestions_lead_round_an_obstacle_and_stay_in_the_area(model):
    area, block = (-0.4, -0.15, 0.4, 0.4), shapely.box(-0.02, -0.15, 0.02, 0.05)
    pose, goal = (-0.2, 0, 0), (0.2, 0, 0)
    for _ in range(25):
        push = suggest(model, pose, goal, area, [block])
        if push.arrived:
            break
        stroke, pose = shapely.LineString([push.start, push.end]), push.pose
        box = affinity.rotate(shapely.box(-0.08, -0.05, 0.08, 0.05), pose[2], use_radians=True)
        moved = [stroke.buffer(RADIUS_M), affinity.translate(box, *pose[:2])]
        assert not shapely.intersects(block, moved).any()
        assert shapely.contains(shapely.box(*area), [stroke, moved[1]]).all()
    assert push.arrived


@pytest.mark.parametrize(
    "flags, message",
    [
        ("--area -0.2 -0.2 0.11 0.2", "inside the area"),
        ("--obstacle 0.09 0 0.11 0.01", "touch an obstacle"),
        ("--obstacle 1 1 2 1 2 2 --obstacle 0.09 0 0.11 0 0.1 0.01", "touch an obstacle"),
        ("--obstacle 1 1 2", "3 numbers"),
    ],
)
def test_the_command_takes_an_area_and_obstacles(version_1_path, capsys, flags, message):
    arguments = f"--pose 0 0 0 --goal 0.1 0 0 {flags}".split()
    assert main(["suggest", str(version_1_path), *arguments]) == 1
    assert message in capsys.readouterr().err
