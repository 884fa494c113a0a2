import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pushlab.perception.shape.field import grid_round
from pushlab.perception.shape.lookup import nearest_values, normals_and_distances
from pushlab.perception.shape.mesh_field import signed_distances_m
from pushlab.perception.shape.model import Model
from pushlab.perception.shape.surface_nets import surface_of
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.cylinder import Cylinder
from pushlab.simulation.objects import varied_shape

VOXEL_M = 0.004


def gridded(corners):
    grid, counts = grid_round(corners.min((0, 1)) - 0.011, corners.max((0, 1)) + 0.011, VOXEL_M)
    centers = grid[:3] + VOXEL_M * np.moveaxis(np.indices(counts), 0, -1)
    return grid, centers, signed_distances_m(corners, grid, counts)


@pytest.mark.parametrize("kind", ["tee", "can", "lump"])
def test_distances_are_the_shapes_own_and_mesh_back_to_it(kind):
    shape = varied_shape(1, kind)
    grid, centers, distances_m = gridded(shape.mesh.corners)
    found_m, true_m = distances_m.ravel()[::7], shape.mesh.distance_m(centers.reshape(-1, 3)[::7])
    near = np.abs(true_m) < 2 * VOXEL_M
    assert found_m[near] == pytest.approx(true_m[near], abs=1e-5)
    assert (np.sign(found_m) == np.sign(true_m))[~near].all()
    vertices, _ = surface_of(grid, distances_m)
    assert np.abs(shape.mesh.distance_m(vertices)).mean() < VOXEL_M / 10


@pytest.mark.parametrize("seed", range(3))
def test_a_lookup_gives_a_planes_own_normal_and_distance_and_nothing_outside_the_grid(seed):
    rng, counts = np.random.default_rng(seed), np.array([9, 12, 7])
    normal = Rotation.random(random_state=seed).apply([0, 0, 1])
    distances_m = (VOXEL_M * (np.indices(counts).T @ normal - 3)).T.astype(np.float32, order="C")
    places = rng.uniform(-2, counts + 2, (500, 3)).astype(np.float32)
    found = normals_and_distances(distances_m, VOXEL_M, places.T.copy()).T
    inside = ((places > 0) & (places < counts - 1)).all(1)
    assert np.allclose(found[inside, :3], normal, atol=1e-4) and not found[~inside].any()
    assert found[inside, 3] == pytest.approx(VOXEL_M * (places[inside] @ normal - 3), abs=1e-5)
    nearest = np.rint(places).astype(int).clip(0, counts - 1)
    assert (nearest_values(distances_m, places.T.copy()) == distances_m[tuple(nearest.T)]).all()


def test_a_mesh_with_a_hole_still_has_an_inside():
    corners = Cuboid((0.06, 0.05, 0.04)).mesh.corners
    whole, holed = gridded(corners)[2], gridded(corners[1:])[2]
    assert (whole < 0).any() and np.array_equal(whole < 0, holed < 0)


@pytest.mark.parametrize("length_m", [0.06, 0.105, 0.15, 0.24, 0.33])
def test_faces_that_lie_on_the_voxels_centres_are_all_sampled(length_m):
    size_m = np.array([length_m, 0.06, 0.06])
    normals = Model.given(Cuboid(tuple(size_m)).mesh).field.samples[:, 3:]
    shares = np.concatenate([(normals > 0.9).mean(0), (normals < -0.9).mean(0)])
    assert shares == pytest.approx(np.tile(0.5 / size_m / (1 / size_m).sum(), 2), rel=0.5)


@pytest.mark.parametrize("height_m", [0.02, 0.093, 0.2])
def test_a_can_of_any_height_rests_on_its_two_ends(height_m):
    faces = Model.given(Cylinder(0.065, height_m).mesh).faces
    assert np.sort(faces[:, 2]) == pytest.approx([-1, 1])
    assert faces[:, 3] == pytest.approx(height_m / 2, abs=1e-4)
