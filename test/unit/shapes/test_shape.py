"""What every Shape promises. A new one joins `shapes`."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.prism import Prism
from pushlab.shapes.saving import shape_from_json, shape_json
from pushlab.simulation.objects import tee, varied_shape

boxes = st.tuples(*[st.floats(0.02, 0.3)] * 3).map(Cuboid)
SOLIDS = [varied_shape(seed) for seed in range(6)]
shapes = boxes | st.sampled_from(SOLIDS)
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
    assert shape.nearest(1e4 * direction) @ direction == pytest.approx(reach_m, abs=1e-5)


@given(shapes, seeds)
def test_resting_renames_the_axes_so_that_z_is_up(shape, seed):
    table_from_body = Rotation.random(random_state=seed).as_matrix()
    body_from_upright, upright = shape.resting(table_from_body)
    assert np.linalg.det(body_from_upright) == pytest.approx(1)
    assert (table_from_body @ body_from_upright)[2, 2] > 0.57
    points = scattered(seed)
    moved_m = upright.distance_m(points @ body_from_upright)
    assert moved_m == pytest.approx(shape.distance_m(points), abs=2e-5)  # a can's facets


@given(boxes)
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


@given(boxes, st.floats(0.8, 1.2))
def test_matching_is_mutual(shape, scale):
    other = Cuboid(tuple(scale * side_m for side_m in shape.size_m))
    assert shape.matches(other) == other.matches(shape)


def test_a_boxs_faces_are_numbered_from_minus_x_anticlockwise():
    assert Cuboid((0.2, 0.1, 0.1)).footprint.inward.tolist() == [1, 1j, -1, -1j]


@pytest.mark.parametrize("shape", [Cuboid((0.2, 0.1, 0.05)), *SOLIDS], ids=str)
def test_the_mesh_is_the_same_solid_and_so_is_a_stored_copy(shape):
    points = scattered(0) / 2
    assert shape.mesh.distance_m(points) == pytest.approx(shape.distance_m(points), abs=1e-9)
    assert shape.mesh.centroid == pytest.approx(shape.centroid, abs=1e-9)
    assert shape.mesh.gyration_m == pytest.approx(shape.gyration_m)
    assert shape.centered.centroid == pytest.approx(0, abs=1e-9)
    stored = shape_from_json(json.loads(json.dumps(shape_json(shape))))
    assert (type(stored), stored) == (type(shape), shape)


def test_an_outline_knows_its_hollows():
    footprint = tee(0.16, 0.04).footprint
    assert footprint.centroid == pytest.approx((0, (0.16 * 0.06 - 0.12 * 0.02) / 0.28))
    found = footprint.nearest(np.array([(0.05, 0.03), (0.017, 0.044), (0.083, 0.084)]))
    assert found.distance_m == pytest.approx([0.01, -0.005, 0.005])
    assert found.outward == pytest.approx(np.array([(0, -1), (0.6, -0.8), (0.6, 0.8)]))
    origins = np.array([(0.05, -0.2), (0.1, -0.2)])
    assert footprint.ray_cast(origins, np.array([0, 1.0])) == pytest.approx([0.24, np.inf])


@given(seeds)
def test_no_square_touch_of_a_can_has_an_offset(seed):
    footprint = Cylinder(0.08, 0.1).mesh.footprint  # coarser than the cylinder's own
    point = 0.05 * Rotation.from_euler("z", seed).apply([1, 0, 0])
    inward = footprint.inward_at(point, footprint.face_at(point))
    assert abs(footprint.offset(point, inward)) < 0.02


def test_a_mesh_has_the_footprint_of_the_side_that_it_lies_on():
    turn = Rotation.from_rotvec((0.5, -0.9, 0.3)).as_matrix()
    askew = tee().mesh.moved(turn, (0.3, 0.1, -0.2))
    footprint = askew.standing(turn[:, 2] + 0.02).shape.footprint
    assert footprint.height_m == pytest.approx(0.04)
    assert sorted(footprint.lengths_m) == pytest.approx(sorted(tee().footprint.lengths_m), abs=1e-5)


def polygon(corners, radius_m=0.06):
    bearings = np.arange(corners) * 2 * np.pi / corners
    return Prism(radius_m * np.c_[np.cos(bearings), np.sin(bearings)], 0.013)


@pytest.mark.parametrize(
    ("shape", "count", "spins"),
    [(tee(), 2, False), (polygon(6), 12, False), (SOLIDS[5], 1, False), (SOLIDS[2].mesh, 2, True)],
)
def test_symmetries_are_found(shape, count, spins):
    assert (len(shape.symmetries), shape.spin_axis is not None) == (count, spins)


@pytest.mark.parametrize("shape", [SOLIDS[1], SOLIDS[3], SOLIDS[5]], ids=str)
def test_a_shape_is_laid_on_itself_in_any_frame(shape):
    turn, shift = Rotation.random(random_state=3).as_matrix(), (0.2, -0.1, 0.4)
    pose = shape.aligned_to(shape.mesh.moved(turn, shift))
    assert pose[:3] == pytest.approx(np.c_[turn, shift], abs=0.02)


def test_blocks_of_like_size_do_not_match_but_a_box_matches_its_mesh():
    box = Cuboid((0.1, 0.1, 0.013))
    blocks = [box, polygon(6), Cylinder(0.105, 0.013), polygon(3, 0.08)]
    assert not any(one.matches(other) for one in blocks for other in blocks if one is not other)
    assert box.matches(box.mesh)
    assert box.mesh.matches(box)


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
