import numpy as np
import pytest

from pushlab.errors import PushlabError
from pushlab.settings import load_settings
from pushlab.simulation.objects import tee
from pushlab.simulation.rig import SimulatedRig

SETTINGS = load_settings()
STEP_M = 0.002


def drive(rig, start, end):
    rig.put_marker(start)
    count = round(np.linalg.norm(np.subtract(end, start)) / STEP_M)
    return [rig.follow(each, render=False).truth for each in np.linspace(start, end, count)]


def turn_when_pushed_at(rig, x):
    """Across the object's length."""
    rig.place_box(0, 0.6, 0)
    pose = drive(rig, (x, 0.5), (x, 0.58))[-1].table_from_box
    assert pose[1, 3] > 0.61
    return np.arctan2(pose[1, 0], pose[0, 0])


def test_the_arm_trails_its_target_and_then_reaches_it():
    rig = SimulatedRig(SETTINGS, arm=True, arm_lag_s=0.1)
    behind_m = 0.4 - drive(rig, (0.3, 0.3), (0.4, 0.3))[-1].marker_on_table[0]
    assert behind_m == pytest.approx(STEP_M * 30 * 0.1, abs=0.0015)
    ticks = [rig.follow((0.4, 0.3), 0.1, render=False) for _ in range(30)]
    assert ticks[-1].truth.marker_on_table == pytest.approx((0.4, 0.3, 0.1), abs=1e-4)


@pytest.mark.parametrize("changes", [{}, {"shape": "can", "scene_seed": 1}])
def test_moving_the_mass_moves_the_line_along_which_a_push_does_not_turn(changes):
    rig = SimulatedRig(SETTINGS, arm=True, **changes)
    assert abs(turn_when_pushed_at(rig, 0)) < 0.01
    before = rig.follow((0, 0.4), render=False).truth.table_from_box
    rig.move_mass((0.25, 0))
    after = rig.follow((0, 0.4), render=False).truth.table_from_box
    assert after == pytest.approx(before, abs=0.002)
    assert turn_when_pushed_at(rig, 0) < -0.1
    if not changes:
        assert turn_when_pushed_at(rig, 0.04) < 0 < turn_when_pushed_at(rig, 0.05)


def test_a_centre_of_mass_beyond_the_base_is_refused():
    with pytest.raises(PushlabError, match="falls over"):
        SimulatedRig(SETTINGS, shape="can", mass_offset=(0.45, 0.45))


@pytest.mark.parametrize("changes", [{}, {"shape": "mug"}, {"shape": "lump"}])
def test_the_marker_and_the_object_each_knock_an_obstacle_along(changes):
    rig = SimulatedRig(SETTINGS, arm=True, obstacles=2, **changes)
    rig.place_box(0, 0.6, 0)
    rig.place_obstacles([(0, 0.73, 0), (0.3, 0.4, 0)])
    by_object, by_marker = drive(rig, (0, 0.48), (0, 0.66)), drive(rig, (0.2, 0.4), (0.29, 0.4))
    for truths in (by_object, by_marker):
        assert not truths[5].hit
        assert any(truth.hit for truth in truths)
    block, can = (outline.mean(axis=0) for outline in rig.obstacles)
    assert block[1] > 0.735
    assert can[0] > 0.305


def test_an_obstacle_can_stand_in_a_hollow_and_is_drawn_where_it_is_put():
    with SimulatedRig(SETTINGS, arm=True, obstacles=1, shape=tee()) as rig:
        rig.place_box(0, 0.6, 0)
        before = rig.follow((0.2, 0.6)).images.depth_m
        rig.place_obstacles([(0.065, 0.6, 0)])
        tick = rig.follow((0.2, 0.6))
    assert not tick.truth.hit
    assert ((tick.images.depth_m < before - 0.02) & (tick.images.depth_m > 0)).sum() > 500
