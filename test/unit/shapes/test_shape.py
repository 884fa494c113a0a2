"""What every Shape promises. A new one joins `shapes`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pushlab.shapes.cuboid import Cuboid

shapes = st.tuples(*[st.floats(0.02, 0.3)] * 3).map(Cuboid)
seeds = st.integers(0, 2**32 - 1)


def scattered(seed, count=200):
    return np.random.default_rng(seed).uniform(-0.25, 0.25, (count, 3))


@given(shapes, seeds)
def test_nearest_points_are_on_the_surface_and_as_far_as_the_distance_says(shape, seed):
    points = scattered(seed)
    nearest, distance_m = shape.nearest(points), shape.distance_m(points)
    assert shape.distance_m(nearest) == pytest.approx(0, abs=1e-12)
    outside = distance_m > 0
    assert np.linalg.norm(points - nearest, axis=1)[outside] == pytest.approx(distance_m[outside])


@given(shapes, seeds)
def test_a_ray_stops_on_the_surface_or_never_enters(shape, seed):
    origins, directions = scattered(seed), scattered(seed + 1)
    along = shape.ray_cast(origins, directions)
    hit = np.isfinite(along)
    entries = origins[hit] + along[hit, None] * directions[hit]
    assert shape.distance_m(entries) == pytest.approx(0, abs=1e-9)
    missed = ~hit & (shape.distance_m(origins) > 0)
    steps = np.linspace(0, 5, 300)[:, None, None]
    assert (shape.distance_m(origins[missed] + steps * directions[missed]) > 0).all()


@given(shapes, seeds)
def test_no_surface_point_is_beyond_the_reach_and_one_is_at_it(shape, seed):
    direction = Rotation.random(random_state=seed).apply([1, 0, 0])
    reach_m = shape.reach_m(direction)
    assert (shape.nearest(scattered(seed)) @ direction <= reach_m + 1e-12).all()
    assert shape.nearest(1e6 * direction) @ direction == pytest.approx(reach_m, abs=1e-6)


@given(shapes, seeds)
def test_resting_renames_the_axes_so_that_z_is_up(shape, seed):
    table_from_body = Rotation.random(random_state=seed).as_matrix()
    body_from_upright, upright = shape.resting(table_from_body)
    assert np.linalg.det(body_from_upright) == pytest.approx(1)
    assert (table_from_body @ body_from_upright)[2, 2] > 0.57
    points = scattered(seed)
    assert upright.distance_m(points @ body_from_upright) == pytest.approx(shape.distance_m(points))
    assert upright.matches(shape)


@given(shapes)
def test_each_face_looks_outwards_from_its_depth(shape):
    footprint = shape.footprint
    middles = -footprint.face_from_upright[:, 0] * footprint.depths_m[:, None]
    assert shape.distance_m(middles) == pytest.approx(0, abs=1e-12)
    assert [footprint.face_at(1.1 * middle) for middle in middles] == list(range(len(middles)))
    assert np.exp(1j * footprint.bearings_rad) == pytest.approx(-footprint.inward)


@pytest.mark.parametrize(
    ("size_m", "count"), [((0.18, 0.12, 0.06), 4), ((0.1, 0.102, 0.06), 8), ((0.1, 0.1, 0.1), 24)]
)
def test_a_box_has_more_symmetries_the_more_sides_are_alike(size_m, count):
    assert len(Cuboid(size_m).symmetries) == count


@given(shapes, st.floats(0.8, 1.2))
def test_matching_is_mutual(shape, scale):
    other = Cuboid(tuple(scale * side_m for side_m in shape.size_m))
    assert shape.matches(other) == other.matches(shape)


def test_a_boxs_faces_are_numbered_from_minus_x_anticlockwise():
    assert Cuboid((0.2, 0.1, 0.1)).footprint.inward.tolist() == [1, 1j, -1, -1j]


@pytest.mark.parametrize(
    ("one_mm", "other_mm", "same"),
    [
        ((77, 64, 146), (70, 67, 147), True),  # two views of one carton
        ((123, 44, 211), (212, 131, 43), True),
        ((90, 90, 13), (90, 113, 13), False),
        ((90, 113, 13), (135, 90, 13), False),
        ((90, 90, 13), (90, 90, 20), False),
        ((90, 90, 90), (100, 100, 100), False),
    ],
)
def test_views_of_one_box_match_and_different_boxes_do_not(one_mm, other_mm, same):
    one, other = (Cuboid(tuple(np.array(each) / 1000)) for each in (one_mm, other_mm))
    assert one.matches(other) == same
