"""The pilot reaches what it can, keeps clear of things, and says when it cannot."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from steered import AREA, START, Steered, is_there

import pushlab
from pushlab.shapes.prism import Prism
from pushlab.simulation.objects import tee
from pushlab.steering.progress import Progress

BOX = {"box": (0.1, 0.06, 0.04), "marker_radius": 0.01, "explore": 0}


def wall(*bounds):
    return shapely.box(*bounds)


@settings(max_examples=4)
@given(
    st.sampled_from([None, "tee", "ell", "prism"]),
    st.floats(-0.15, 0.15),
    st.floats(-math.pi, math.pi),
    st.floats(-0.12, 0.12),
)
def test_an_unknown_object_reaches_its_goal_and_stays_in_the_area(kind, x, yaw, offset):
    run = Steered(scene={"shape": kind, "mass_offset": (offset, 0)}, explore=2)
    assert is_there(run.to((x, 0.62, yaw)))
    assert shapely.contains(shapely.box(*AREA), run.outlines()).all()
    assert not run.truths[-1].touching


def test_a_round_object_goes_to_its_place_however_it_is_turned():
    run = Steered(scene={"shape": "can"}, explore=0)
    error_m, error_rad = run.to((0.1, 0.65, 3.0))
    assert error_m < 0.005 < 1 < error_rad
    assert run.pilot.error[1] == 0


def test_a_goal_without_a_heading_is_for_the_centroid():
    run = Steered(scene={"shape": "ell"}, explore=0)
    run.pilot.goal = (-0.1, 0.6)
    while not run.pilot.arrived:
        run.step()
    assert run.outlines()[-1].centroid.distance(shapely.Point(-0.1, 0.6)) < 0.005


def test_the_object_and_the_marker_go_round_a_wall_and_out_of_a_bay():
    bay = shapely.union_all(
        [wall(-0.02, 0.48, 0, 0.72), wall(-0.14, 0.7, 0, 0.72), wall(-0.14, 0.48, 0, 0.5)]
    )
    area, scene = (-0.5, 0.2, 0.4, 1.0), {"box_size_m": (0.08, 0.06, 0.04)}
    run = Steered(None, (-0.12, 0.6, 0), area, (0.1, 0.6), scene, obstacles=[bay], explore=0)
    assert is_there(run.to((0.12, 0.6, 1.0)))
    assert not shapely.intersects(bay, [run.outlines(), run.markers()]).any()


def test_an_obstacle_that_appears_in_the_way_is_avoided():
    run, block = Steered(explore=0), wall(0.1, 0.42, 0.2, 0.48)
    run.pilot.goal = (0.1, 0.7, 0)
    run.step()
    assert block.intersects(shapely.LineString(run.pilot.path))
    run.pilot.obstacles = [block]
    while not run.pilot.arrived:
        run.step()
    assert not shapely.intersects(block, [run.outlines(), run.markers()]).any()


def test_a_hand_that_passes_over_the_goal_is_waited_out():
    run = Steered(explore=0)
    run.pilot.goal = (0.1, 0.7, 0)
    run.step()
    run.pilot.obstacles, held = [wall(0.1, 0.7, 0.2, 0.8)], run.target
    for _ in range(20):
        run.step()
    assert (run.target == held).all()
    run.pilot.obstacles = []
    while not run.pilot.arrived:
        run.step()


def test_an_object_over_the_edge_is_brought_in():
    run = Steered(start=(-0.27, 0.6, 0.5), scene={"shape": "tee"}, explore=0)
    assert not shapely.box(*AREA).contains(run.outlines()[0])
    assert is_there(run.to(START))


def test_a_tall_box_is_not_toppled():
    run = Steered(scene={"box_size_m": (0.06, 0.05, 0.22), "table_friction": 0.8})
    assert is_there(run.to((0.08, 0.65, 1.0)))
    assert min(each.table_from_box[2, 2] for each in run.truths) > math.cos(0.05)


def test_what_any_push_would_topple_is_not_pushed():
    with pytest.raises(pushlab.Unreachable, match="topple"):
        pushlab.Pilot(box=(0.02, 0.02, 0.3), marker_radius=0.05)


def test_a_stroke_is_corrected_as_it_is_made():
    """The pilot takes the box to be even, so its one long push would spin it."""
    run = Steered(tip=(0, 0.45), scene={"mass_offset": (0.1, 0)}, explore=0)
    run.pilot.goal = (0, 0.75, 0)
    run.step()
    start, end = run.pilot._errand.plan.strokes[0]
    wanted = run.pilot._errand.plan.poses[0]
    while not run.pilot.pushes:
        run.step()
    corrected_rad = abs(run.pose[2] - wanted.yaw_rad)
    run.rig.place_box(*START)
    *_, last = run.rig.stroke((start.real, start.imag), (end.real, end.imag), False, 0.017)
    assert (
        corrected_rad < abs(math.atan2(*last.truth.table_from_box[1::-1, 0]) - wanted.yaw_rad) / 2
    )


def test_an_object_that_is_moved_off_its_goal_is_brought_back():
    run = Steered(explore=0)
    run.to(START)
    assert run.pilot.pushes == 0
    run.rig.place_box(0.03, 0.6, 0.2)
    run.rig.put_marker(run.target, run.pilot.height_m)
    run.step(), run.step()
    assert not run.pilot.arrived
    while not run.pilot.arrived:
        run.step()
    assert run.pose == pytest.approx(START, abs=0.05)


def test_a_fuller_scan_is_taken_up_in_mid_stroke():
    whole = tee()
    run = Steered(scene={"shape": whole}, shape=Prism(whole.outline * 0.9, 0.04), explore=0)
    run.pilot.goal = (0.1, 0.65, 1.0)
    while not run.truths[-1].touching:
        run.step()
    run.pilot.reshape(whole)
    while not run.pilot.arrived:
        run.step()
    assert run.pose == pytest.approx((0.1, 0.65, 1.0), abs=0.05)


def test_an_unseen_turn_is_reckoned_but_not_taken_for_arrival():
    class Blinded(Steered):
        @property
        def seen(self):
            return ((*self.pose[:2], 0.5), False) if 0.5 < self.pose[2] < 1.5 else (self.pose, True)

    run = Blinded(scene={}, explore=0)
    assert is_there(run.to((0, 0.6, 2.0)))
    with pytest.raises(pushlab.Unreachable, match="cannot be seen"):
        run.to((0, 0.6, 1.0))
    assert run.pose == pytest.approx((0, 0.6, 1.0), abs=0.25)


def test_a_mug_whose_heading_is_unseen_is_given_room_to_turn_about_its_body():
    mug = shapely.Point(0, 0).buffer(0.04) | wall(0, -0.01, 0.08, 0.01)
    known = {"shape": Prism(np.array(mug.exterior.coords[:-1]), 0.08), "marker_radius": 0.01}

    def first_step(edge_m, yaw_seen):
        pilot = pushlab.Pilot(goal=(0, 0, 0), area=(-0.4, -0.4, 0.4, edge_m), explore=0, **known)
        pilot.step((-0.1, -0.1, 0), (-0.3, -0.1), yaw_seen)

    first_step(0.079, True)
    first_step(0.09, False)
    # Its handle reaches 0.08 from the axis, and less from the centroid.
    with pytest.raises(pushlab.Unreachable, match="inside the area"):
        first_step(0.079, False)


def test_a_plain_can_whose_origin_is_off_its_axis_is_judged_by_its_axis():
    ring = 0.04 * np.exp(2j * np.pi * np.arange(48) / 48) + 0.02
    can = Prism(np.c_[ring.real, ring.imag], 0.05)
    pilot = pushlab.Pilot(goal=(0, 0, 0), shape=can, marker_radius=0.01, explore=0)
    pilot.step((0.04, 0, math.pi), (-0.2, 0), yaw_seen=False)
    assert pilot.arrived and pilot.error[0] < 1e-4


def test_a_goal_that_jitters_is_reached():
    run, rng = Steered(explore=0), np.random.default_rng(0)
    while not run.pilot.arrived:
        run.pilot.goal = rng.normal((0.05, 0.65, 0.4), 0.0003)
        run.step()
        assert len(run.truths) < 1000


def test_a_knock_just_before_the_end_is_no_lack_of_progress():
    progress = Progress(0.0, 0.1)
    for remaining_m in (0.1, *np.linspace(3, 0.2, 20)):
        progress.after_stroke(remaining_m, 2.0, 0.0)
        progress.check(0.0)
    with pytest.raises(pushlab.Unreachable, match="no nearer"):
        for remaining_m in (3, 0.2) * 20:
            progress.after_stroke(remaining_m, 2.0, 0.0)
            progress.check(0.0)


def test_a_slow_marker_keeps_going():
    pilot, tip = pushlab.Pilot(goal=(0.1, 0, 0), speed=0.003, **BOX), (-0.2, 0)
    for _ in range(600):
        tip = pilot.step((0, 0, 0), tip)
    assert math.dist(tip, (-0.2, 0)) == pytest.approx(0.06, rel=0.05)


def test_a_nearly_round_object_keeps_its_heading():
    ring = 0.05 * np.exp(2j * np.pi * np.arange(12) / 12)
    shape = Prism(np.c_[ring.real, ring.imag], 0.03)
    pilot = pushlab.Pilot(goal=(0, 0, 1), shape=shape, marker_radius=0.01, explore=0)
    pilot.step((0, 0, 0), (-0.2, 0))
    assert not pilot.arrived and pilot.error[1] == pytest.approx(1)


def test_without_a_goal_the_target_holds_still():
    run = Steered(explore=0)
    run.pilot.goal = (0.1, 0.7, 0)
    for _ in range(10):
        run.step()
    run.pilot.goal, held = None, run.target
    for _ in range(10):
        run.step()
    assert (run.target == held).all() and not len(run.pilot.path) and not run.pilot.arrived


def test_after_a_pause_it_starts_from_where_the_marker_is():
    pilot = pushlab.Pilot(goal=(0.1, 0, 0), **BOX)
    pilot.step((0, 0, 0), (0.2, 0.2))
    pilot.pause()
    assert pilot.step((0, 0, 0), (-0.2, 0)) == pytest.approx((-0.2, 0), abs=0.004)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"area": (-0.3, -0.3, 0.22, 0.3)}, "not be inside the area"),
        ({"area": (-0.1, -0.3, 0.3, 0.3)}, "marker is outside the area"),
        ({"obstacles": [wall(0.19, -0.01, 0.21, 0.01)]}, "touch an obstacle"),
        ({"area": (-0.3, -0.3, 0.3, 0.3), "obstacles": [wall(0.1, -1, 0.11, 0.28)]}, "no way"),
        ({"area": (-0.3, -0.3, 0.3, 0.3), "obstacles": [wall(-0.15, -1, -0.14, 1)]}, "no stroke"),
        ({}, "no nearer"),
    ],
)
def test_it_gives_up_and_says_why(options, words):
    """The object never moves."""
    pilot, tip = pushlab.Pilot(goal=(0.2, 0, 0), speed=0.5, **BOX, **options), (-0.2, 0)
    with pytest.raises(pushlab.Unreachable, match=words):
        for _ in range(3000):
            tip = pilot.step((0, 0, 0), tip)


def test_a_marker_that_does_not_follow_is_not_left_behind():
    pilot = pushlab.Pilot(goal=(0.2, 0, 0), period=0.1, **BOX)
    with pytest.raises(pushlab.Unreachable, match="marker follows"):
        for _ in range(1000):
            assert math.dist(pilot.step((0, 0, 0), (-0.3, 0)), (-0.3, 0)) < 0.03


@pytest.mark.parametrize(
    "options, words",
    [
        ({"goal": (0, 0, 90)}, "degrees"),
        ({"goal": (256, 256, 0)}, "millimetres"),
        ({"goal": (0, math.nan, 0)}, "three numbers"),
        ({"area": (0, 0, 512, 512)}, "millimetres"),
        ({"area": (0, 0, 0, 1)}, "no width"),
        ({"area": "table"}, "four numbers"),
        ({"obstacles": [(0, 0), (1, 0), (1, 1)]}, "obstacle 1"),
        ({"obstacles": [[(0, 0), (1, 1), (1, 0), (0, 1)]]}, "in order round it"),
        ({"obstacles": wall(0, 0, 1, 1)}, "in brackets"),
        ({"obstacles": [wall(0, 0, 1, 1)] * 101}, "100 obstacles"),
        ({"speed": 100}, "speed"),
        ({"period": 0}, "period"),
        ({"within": 0.005}, "two numbers"),
        ({"explore": -1}, "explore"),
        ({"marker_radius": None}, "marker_radius="),
        ({"model": "outcome.json"}, "outcome model"),
    ],
)
def test_a_bad_argument_is_named(options, words):
    with pytest.raises(pushlab.PushlabError, match=words):
        pushlab.Pilot(**{**BOX, **options})


@pytest.mark.parametrize("pose, tip", [((0, 0), (1, 0)), ((0, 0, 0), (np.nan, 0)), (None, None)])
def test_a_step_refuses_what_is_no_measurement(pose, tip):
    with pytest.raises(pushlab.PushlabError, match="must be"):
        pushlab.Pilot(goal=(0.1, 0, 0), **BOX).step(pose, tip)
