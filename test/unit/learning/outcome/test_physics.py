import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from outcome_pushes import RADIUS_M, RIG, plan

from pushlab.data import Rig
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.physics import PUSHED
from pushlab.learning.outcome.prior import NAMES, Prior
from pushlab.learning.outcome.strokes import strokes_of
from pushlab.learning.outcome.tipping import Tipping
from pushlab.shapes.cuboid import Cuboid

UNIFORM = Prior(np.zeros(len(NAMES)), Constants())


def slide(start, end, height_m=0.02):
    return UNIFORM.simulate(strokes_of(plan(start, end), RIG, height_m))[0]


def tip(height_m, length_m):
    strokes = strokes_of(
        plan((-0.05, 0), (length_m - 0.04, 0)), Rig(Cuboid((0.06, 0.08, 0.2)), RADIUS_M), height_m
    )
    motions, lean = Tipping(np.array([0.5, 0.2, 0.5, 0.001, 0.001]), Constants()).simulate(strokes)
    return motions[0], lean[0]


def test_a_central_push_carries_the_box_straight():
    assert slide((-0.1, 0), (-0.05, 0))[:3] == pytest.approx([0.04, 0, 0], abs=1e-6)


def test_a_short_sticking_push_turns_the_box_as_the_limit_surface_says():
    x, y, c2, push_m = -0.08, 0.01, (0.08**2 + 0.05**2) / 3, 0.0005
    expected = -y * push_m / (c2 + x**2 + y**2)
    assert slide((-0.09, y), (-0.09 + push_m, y))[2] == pytest.approx(expected, rel=0.02)


def test_a_miss_moves_nothing_and_reports_its_gap():
    assert slide((-0.2, 0.063), (0.2, 0.063)) == pytest.approx([0, 0, 0, -0.003])


@pytest.mark.parametrize(
    "start, end, height_m",
    [((-0.1, 0), (0, 0), 0.06), ((-0.088, 0), (-0.15, 0), 0.02), ((-0.088, 0), (-0.088, 0), 0.02)],
    ids=["over the top", "withdrawing from an overlap", "no stroke"],
)
def test_strokes_that_push_nothing(start, end, height_m):
    assert not slide(start, end, height_m)[:3].any()


@given(st.floats(-0.06, 0.06), st.floats(-0.06, 0.06))
def test_a_mirrored_stroke_gives_the_mirrored_motion(start_y, end_y):
    one, other = slide((-0.1, start_y), (-0.04, end_y)), slide((-0.1, -start_y), (-0.04, -end_y))
    assert one == pytest.approx(other * (1, -1, -1, 1), abs=1e-9)
    assert one[PUSHED] < 0.14


def test_a_tall_box_slides_below_the_tipping_height_and_falls_above_it():
    tipping_m = 0.06 * (1 + 0.5 * 0.2) / (2 * 0.5)
    motion, lean = tip(0.8 * tipping_m, 0.07)
    assert motion == pytest.approx([0.07, 0, 0], abs=0.003) and lean < 0.05
    assert tip(1.3 * tipping_m, 0.07)[1] > 1


def test_a_short_high_push_rocks_the_box_back_to_where_it_stood():
    motion, lean = tip(0.18, 0.02)
    assert motion == pytest.approx([0, 0, 0], abs=0.002)
    assert lean == pytest.approx(0.02 / 0.18 / (0.03 / 0.1), rel=0.25)
