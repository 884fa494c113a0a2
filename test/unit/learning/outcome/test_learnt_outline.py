"""With no shape given, the outline is learnt from where the marker went."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outline_pushes import ELL, HEIGHT_M, RADIUS_M, TEE, pairs, prism, pushes_on

import pushlab
from pushlab.data import Rig, select_rows
from pushlab.learning.outcome import push_rigs
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.strokes import planar, stroke_ends
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.polygons import along_outline

NO_SHAPE = Rig(None, RADIUS_M)
BOX = Cuboid((0.14, 0.09, HEIGHT_M))
SLOT = prism((-60, -50), (60, -50), (60, 50), (30, 50), (30, -20), (-30, -20), (-30, 50), (-60, 50))


def learnt(pushes):
    return push_rigs.with_rigs(pushes, NO_SHAPE).rig.shape


def mean_distance_m(shape, other):
    points = pairs(along_outline(planar(shape.footprint.vertices), 200))
    return abs(other.footprint.distance_m(points)).mean()


def on_faces(pushes, *outward):
    start, _ = stroke_ends(pushes)
    inward = BOX.footprint.inward[BOX.footprint.nearest(pairs(start)).face]
    return select_rows(pushes, np.isin(-inward, outward))


@pytest.mark.parametrize("shape", [TEE, ELL, SLOT, Cylinder(0.08, HEIGHT_M)], ids=str)
def test_the_outline_is_found_though_the_marker_is_mismeasured(shape):
    pushes = pushes_on(shape, 200)
    for name in ("tip_x0", "tip_x1"):
        pushes[name] = pushes[name] + 0.002
    found = learnt(pushes)
    assert max(mean_distance_m(shape, found), mean_distance_m(found, shape)) < 0.001


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(8, 40))
def test_a_few_pushes_give_a_simple_outline_or_one_line(seed, count):
    try:
        found = learnt(pushes_on(TEE, count, seed))
    except pushlab.PushlabError as error:
        assert "--shape" in str(error)
    else:
        assert found.footprint.turns_rad.sum() == pytest.approx(2 * np.pi)


def test_a_box_is_found_as_a_box_even_from_two_faces():
    found = learnt(on_faces(pushes_on(BOX, 60), -1, 1j))
    assert isinstance(found, Cuboid) and found.size_m[:2] == pytest.approx((0.14, 0.09), abs=0.002)


@pytest.mark.parametrize("faces", [(-1,), (-1, 1)])
def test_pushes_along_one_axis_show_no_outline_but_suit_the_given_box(faces):
    pushes = on_faces(pushes_on(BOX, 100), *faces)
    with pytest.raises(pushlab.PushlabError, match="do not show the object's outline"):
        learnt(pushes)
    assert OutcomeModel.fit(pushes, Rig(BOX, RADIUS_M)).shape == BOX


def test_a_folds_outline_knows_nothing_of_the_pushes_that_test_it():
    pushes, rows = pushes_on(ELL, 80), np.arange(50)
    fold = push_rigs.only(push_rigs.with_rigs(pushes, NO_SHAPE), rows)
    assert fold.rig.shape == learnt(select_rows(pushes, rows)) != learnt(pushes)
