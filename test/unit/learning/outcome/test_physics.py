"""The planar prior against closed forms, mostly from Lynch, Maekawa and Tanie (1992).

The marker pushes the box's rear face, at (X_M, y). The limit surface's radius is C_M.
"""

import cmath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from outcome_pushes import RADIUS_M, RIG, SIZE_M, made_pushes, plan, prior_with

from pushlab.learning.outcome.prior import Prior
from pushlab.learning.outcome.strokes import between, planar, strokes_of

X_M = -SIZE_M[0] / 2
C_M = np.hypot(*SIZE_M[:2]) / np.sqrt(12)  # a uniform rectangle's radius of gyration
FRICTIONLESS, STICKY = 1e-9, 100.0
UNIFORM = prior_with()


def slide(start, end, prior=UNIFORM, pose=(0, 0, 0), height_m=0.02, **more):
    """Return the motion, and the length pushed."""
    sliding = prior.simulate(strokes_of(plan(start, end, pose, **more), RIG, height_m))
    return sliding.motions[0], sliding.pushed_m[0]


def first_twist(prior, y_m, slope=0.0):
    """The box's (vx, vy, w) as a touching marker sets off with the velocity (1, slope)."""
    x_m, short_m = X_M - RADIUS_M, 1e-6
    return slide((x_m, y_m), (x_m + short_m, y_m + slope * short_m), prior)[0] / short_m


def sticking_twist(x, y, slope, c=C_M):
    vx, vy, w = c**2 + x**2 + x * y * slope, x * y + (c**2 + y**2) * slope, x * slope - y
    return np.array([vx, vy, w]) / (c**2 + x**2 + y**2)


def close_to(expected):
    return pytest.approx(expected, rel=1e-3, abs=1e-4)


def xy(point):
    return point.real, point.imag


def test_a_central_push_carries_the_box_straight():
    motion, pushed_m = slide((-0.1, 0), (-0.05, 0))
    assert [*motion, pushed_m] == pytest.approx([0.04, 0, 0, 0.04], abs=1e-6)


@pytest.mark.parametrize("y_m, slope", [(0.01, 0), (-0.04, 0), (0.03, 0.5), (0, -0.8)])
@pytest.mark.parametrize("size", [1, 1.5])
def test_a_sticking_marker_turns_the_box_as_the_limit_surface_says(y_m, slope, size):
    prior = prior_with(STICKY, log_limit_radius=np.log(size))
    assert first_twist(prior, y_m, slope) == close_to(sticking_twist(X_M, y_m, slope, size * C_M))


@pytest.mark.parametrize("y_m, slope", [(0.01, 0), (-0.04, 0), (0.03, 0.5)])
def test_a_frictionless_marker_pushes_along_the_normal_whatever_its_direction(y_m, slope):
    expected = np.array([C_M**2, 0, -y_m]) / (C_M**2 + y_m**2)
    assert first_twist(prior_with(FRICTIONLESS), y_m, slope) == close_to(expected)


@pytest.mark.parametrize("y_m", [0, 0.03])
@pytest.mark.parametrize("side", [1, -1])
def test_the_marker_sticks_inside_the_motion_cone_and_slips_along_its_edge_outside(y_m, side):
    prior, mu = prior_with(0.3), side * 0.3
    edge = (mu * C_M**2 - X_M * y_m + mu * X_M**2) / (C_M**2 + y_m**2 - mu * X_M * y_m)
    inside = edge - side * 0.02
    assert first_twist(prior, y_m, inside) == close_to(sticking_twist(X_M, y_m, inside))
    for outside in (edge + side * 0.02, edge + side):
        assert first_twist(prior, y_m, outside) == close_to(sticking_twist(X_M, y_m, edge))


def test_a_long_sticking_stroke_swings_the_box_round_as_a_reversed_trailer():
    """Integrating the sticking twist gives tan(a / 2) ~ exp(r s / (c^2 + r^2)) for the arm r."""
    arm, length_m, radius_m = complex(X_M, 0.02), 0.1, 0.001
    start = arm - radius_m
    motion, _ = slide(xy(start), xy(start + length_m), prior_with(STICKY), marker_radius=radius_m)
    angle = cmath.phase(-arm)
    growth = np.exp(abs(arm) * length_m / (C_M**2 + abs(arm) ** 2))
    turn = 2 * np.arctan(np.tan(angle / 2) * growth) - angle
    assert motion[2] == pytest.approx(turn, rel=0.05)
    assert planar(motion) == pytest.approx(length_m + arm * (1 - np.exp(1j * turn)), abs=0.002)


def test_the_box_turns_about_its_centre_of_friction():
    x_m, y_m = 0.02, -0.01
    prior = prior_with(STICKY, friction_center_x=x_m / C_M, friction_center_y=y_m / C_M)
    vx, vy, w = sticking_twist(X_M - x_m, 0.02 - y_m, 0)
    assert first_twist(prior, 0.02) == close_to([vx + w * y_m, vy - w * x_m, w])


def test_anisotropy_bends_a_central_push_towards_the_easy_direction():
    easy_rad, share = 0.5, 0.2
    cos, sin = xy(cmath.rect(share, 2 * easy_rad))
    prior = prior_with(FRICTIONLESS, box_anisotropy_cos=cos, box_anisotropy_sin=sin)
    vx, vy = (1 + share) * np.cos(easy_rad), (1 - share) * -np.sin(easy_rad)  # along it, and across
    velocity = complex(vx, vy) * np.exp(1j * easy_rad)
    assert first_twist(prior, 0) == close_to([1, velocity.imag / velocity.real, 0])


def test_the_tables_anisotropy_does_not_turn_with_the_box():
    heading = np.exp(0.25j * np.pi)  # so the table's x axis is 45 degrees right of the box's
    start, end = xy(-0.1 * heading), xy(-0.089 * heading)
    of_table, _ = slide(start, end, prior_with(table_anisotropy_cos=0.2), (0, 0, np.pi / 4))
    of_box, _ = slide((-0.1, 0), (-0.089, 0), prior_with(box_anisotropy_sin=-0.2))
    assert of_table == pytest.approx(of_box, rel=0.01)


def test_a_mismeasured_marker_pushes_from_where_it_truly_is():
    prior, pose = prior_with(marker_offset_x_m=0.002, marker_offset_y_m=-0.003), (0, 0, 0.4)
    expected, _ = slide((-0.118, -0.003), (-0.048, 0.007), pose=pose)
    assert slide((-0.12, 0), (-0.05, 0.01), prior, pose)[0] == pytest.approx(expected)


def test_a_mismeasured_outline_moves_as_the_true_one_and_carries_the_measured_frame():
    x, y, yaw = true_pose = np.array([0.002, -0.003, 0.05])
    prior = prior_with(outline_offset_x_m=x, outline_offset_y_m=y, outline_offset_rad=yaw)
    stroke = (-0.1, 0.02), (-0.05, 0.03)
    true_motion, _ = slide(*stroke, pose=true_pose)
    true_end = planar(true_pose) + planar(true_motion) * np.exp(1j * yaw)
    offset = between(slide(*stroke, prior)[0], np.array([*xy(true_end), yaw + true_motion[2]]))
    assert offset == pytest.approx(true_pose)


def test_a_miss_moves_nothing_and_reports_its_gap():
    motion, pushed_m = slide((-0.2, 0.063), (0.2, 0.063))
    assert [*motion, pushed_m] == pytest.approx([0, 0, 0, -0.003])


def test_a_corner_pushed_towards_the_centre_carries_the_box_straight():
    corner = -complex(*SIZE_M[:2]) / 2
    inward = -corner / abs(corner)
    start = corner - RADIUS_M * inward
    motion, _ = slide(xy(start), xy(start + 0.01 * inward), prior_with(FRICTIONLESS))
    assert motion == pytest.approx([*xy(0.01 * inward), 0], abs=1e-6)


@pytest.mark.parametrize(
    "start, end, height_m",
    [((-0.1, 0), (0, 0), 0.06), ((-0.088, 0), (-0.15, 0), 0.02), ((-0.088, 0), (-0.088, 0), 0.02)],
    ids=["over the top", "withdrawing from an overlap", "no stroke"],
)
def test_a_stroke_that_does_not_drive_into_the_box_moves_nothing(start, end, height_m):
    assert not slide(start, end, height_m=height_m)[0].any()


@given(st.floats(-0.06, 0.06), st.floats(-0.06, 0.06))
def test_a_mirrored_stroke_gives_the_mirrored_motion(start_y, end_y):
    motion, pushed_m = slide((-0.1, start_y), (-0.04, end_y))
    mirrored, mirrored_m = slide((-0.1, -start_y), (-0.04, -end_y))
    assert [*motion, pushed_m] == pytest.approx([*mirrored * (1, -1, -1), mirrored_m], abs=1e-9)
    assert pushed_m < 0.14


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_every_face_of_a_square_box_behaves_alike(quarters):
    turn, square = 1j**quarters, {"length": 0.1, "width": 0.1, "height": 0.04}
    start, end = -0.07 + 0.02j, -0.01 + 0.03j
    expected, _ = slide(xy(start), xy(end), **square)
    motion, _ = slide(xy(start * turn), xy(end * turn), **square)
    assert abs(expected[2]) > 0.1
    assert motion == pytest.approx([*xy(planar(expected) * turn), expected[2]])


def test_the_steps_are_short_enough_for_slanted_strokes():
    strokes = strokes_of(made_pushes(200), RIG)
    fine = Prior(UNIFORM.parameters, UNIFORM.constants._replace(steps_per_gyration=500.0))
    misses = UNIFORM.simulate(strokes).motions - fine.simulate(strokes).motions
    assert abs(planar(misses)).mean() < 1e-4
