"""The tipping prior against the statics and dynamics of a uniform box."""

import numpy as np
import pytest
from outcome_pushes import RADIUS_M, plan, tipping_with

from pushlab.data import Rig
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.strokes import strokes_of
from pushlab.learning.outcome.tipping import Tipping
from pushlab.shapes.cuboid import Cuboid

HALF_DEPTH_M, HALF_WIDTH_M, HEIGHT_M = 0.03, 0.04, 0.2
TALL_RIG = Rig(Cuboid((2 * HALF_DEPTH_M, 2 * HALF_WIDTH_M, HEIGHT_M)), RADIUS_M)
TIPPING = tipping_with(table_friction=0.5, marker_friction=0.2)


def push(height_m, length_m, tipping=TIPPING):
    """Return the motion and the lean."""
    stroke = plan((-0.05, 0), (length_m - HALF_DEPTH_M - RADIUS_M, 0), speed=0.025)
    leaning = tipping.simulate(strokes_of(stroke, TALL_RIG, height_m))
    return leaning.motions[0], leaning.lean[0]


@pytest.mark.parametrize("table, marker", [(0.3, 0.01), (0.5, 0.2), (0.6, 0.6)])
def test_a_tall_box_slides_below_the_tipping_height_and_falls_above_it(table, marker):
    # The marker holds the rising face down, so sliding takes F = table * (weight + marker * F).
    # The box tips about its front edge if F * height > (weight + 2 * marker * F) * half-depth.
    tipping_m = HALF_DEPTH_M * (1 + table * marker) / table
    motion, lean = push(0.93 * tipping_m, 0.07, tipping_with(table, marker))
    assert motion[:2] == pytest.approx([0.07, 0], abs=0.002)
    assert abs(motion[2]) < 0.01 and lean < 0.1
    assert push(1.07 * tipping_m, 0.07, tipping_with(table, marker))[1] > 1


def length_to_tilt_m(height_m, tilt_rad):
    """The stroke that holds the box at this tilt about its front edge."""
    behind_edge_m = 2 * HALF_DEPTH_M + RADIUS_M
    return behind_edge_m - (behind_edge_m - height_m * np.sin(tilt_rad)) / np.cos(tilt_rad)


@pytest.mark.parametrize("mass_height_share", [0.4, 0.5, 0.65])
def test_a_leaning_box_falls_once_its_centre_of_mass_is_past_its_edge(mass_height_share):
    tipping = tipping_with(0.8, 0.05, mass_height_share)
    balance_rad = np.arctan(HALF_DEPTH_M / (mass_height_share * HEIGHT_M))
    motion, lean = push(0.15, length_to_tilt_m(0.15, 0.8 * balance_rad), tipping)
    assert lean == pytest.approx(np.tan(0.8 * balance_rad) / np.tan(balance_rad), rel=0.05)
    assert motion[0] < HALF_DEPTH_M / 2
    motion, lean = push(0.15, length_to_tilt_m(0.15, 1.05 * balance_rad), tipping)
    assert lean > 1.1
    assert motion[0] == pytest.approx(HALF_DEPTH_M + HEIGHT_M / 2, abs=0.01)


def test_a_short_high_push_rocks_the_box_back_to_where_it_stood():
    motion, lean = push(0.18, 0.02)
    assert motion == pytest.approx([0, 0, 0], abs=0.002)
    assert lean == pytest.approx(0.02 / 0.18 / (0.03 / 0.1), rel=0.25)


@pytest.mark.parametrize("friction", [0.1, 0.2])
def test_a_box_that_is_let_go_at_speed_coasts_as_far_as_friction_allows(friction):
    speed_m_s, length_m = 0.2, 0.1
    stroke = plan((-0.04, 0), (length_m - 0.04, 0), speed=speed_m_s)
    motions, _ = tipping_with(friction, 0.1).simulate(strokes_of(stroke, TALL_RIG, 0.1))
    coasted_m = speed_m_s**2 / (2 * friction * 9.81)
    assert motions[0, 0] == pytest.approx(length_m + coasted_m, abs=0.002)


def struck(start, direction, height_m):
    """Return the motion and the lean, per metre, in the instant after a blow without friction."""
    fine = Constants(step_s=1e-6, sweeps=200.0, settling_steps=0.0)
    tipping, length_m = Tipping(tipping_with(1e-6, 1e-6).material, fine), 4e-5
    stroke = plan(start, np.add(start, np.multiply(direction, length_m)), speed=0.2)
    motions, lean = tipping.simulate(strokes_of(stroke, TALL_RIG, height_m))
    return motions[0] / length_m, lean[0] / length_m


@pytest.mark.parametrize(
    "direction, half_depth_m", [((1, 0), HALF_DEPTH_M), ((0, 1), HALF_WIDTH_M)]
)
def test_a_high_blow_tilts_the_box_as_its_inertia_says(direction, half_depth_m):
    above_m, gyration_m2 = 0.07, (half_depth_m**2 + (HEIGHT_M / 2) ** 2) / 3
    start = np.multiply(direction, -half_depth_m - RADIUS_M)
    _, lean = struck(start, direction, HEIGHT_M / 2 + above_m)
    tilt = above_m / (gyration_m2 + half_depth_m**2 + above_m**2)  # the front edge slides
    assert lean == pytest.approx(tilt * (HEIGHT_M / 2) / half_depth_m, rel=0.02)


def test_a_blow_off_centre_turns_the_box_as_its_inertia_says():
    y_m, gyration_m2 = 0.02, (HALF_DEPTH_M**2 + HALF_WIDTH_M**2) / 3
    motion, _ = struck((-HALF_DEPTH_M - RADIUS_M, y_m), (1, 0), HEIGHT_M / 2)
    expected = np.array([gyration_m2, 0, -y_m]) / (gyration_m2 + y_m**2)
    assert motion == pytest.approx(expected, rel=0.02, abs=0.002)


def test_strokes_that_are_made_side_by_side_end_as_they_do_alone():
    aside_m, end_m, height_m = np.random.default_rng(0).uniform(-1, 1, (3, 40)) * 0.04
    planned = plan((-0.05, aside_m), (end_m - 0.01, 0), tip_z0=0.07 + height_m)
    strokes = strokes_of(planned, TALL_RIG)
    together = TIPPING.simulate(strokes)
    assert (together.lean == 0).any() and (together.lean > 1).any()
    for row in range(40):
        alone = TIPPING.simulate(strokes.take(np.array([row])))
        assert alone.motions[0] == pytest.approx(together.motions[row], abs=1e-12)
        assert alone.lean[0] == pytest.approx(together.lean[row], abs=1e-12)
