"""The priors against MuJoCo, which shares no code with them. Nothing is fitted.

MuJoCo's box chatters up and down at about 1 cm/s as it slides, which weakens the marker's friction
as a tremor does. The tipping prior allows for that with its creep speeds. The planar prior does
not, and its ellipsoid only approximates a box on four corners, so its bounds are wider.
"""

import numpy as np
import pytest
from outcome_pushes import plan, prior_with, true_pose

from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.impulses import Material
from pushlab.learning.outcome.results import TOPPLED_RAD
from pushlab.learning.outcome.strokes import planar, strokes_of
from pushlab.learning.outcome.tipping import Tipping
from pushlab.settings import load_settings
from pushlab.simulation.rig import SimulatedRig

TABLE_FRICTION, RADIUS_M, SPEED_M_S = 0.5, 0.01, 0.04


def mujoco_pushes(marker_friction, size_m, heights_m, lengths_m, count):
    """Push the rear face at random. Return the strokes, the motions, and which boxes toppled."""
    rng = np.random.default_rng(0)
    touch = -size_m[0] / 2 - RADIUS_M + 1j * size_m[1] * rng.uniform(-0.3, 0.3, count)
    direction = np.exp(1j * rng.uniform(-0.5, 0.5, count))
    starts, ends = touch - 0.01 * direction, touch + rng.uniform(*lengths_m, count) * direction
    starts, ends = (np.column_stack([each.real, each.imag]) for each in (starts, ends))
    heights_m = rng.uniform(*heights_m, count)
    scene = {"box_size_m": size_m, "marker_radius_m": RADIUS_M, "tremor_m": 0.0}
    frictions = {"table_friction": TABLE_FRICTION, "marker_friction": marker_friction}
    with SimulatedRig(load_settings(), **scene, **frictions) as rig:
        poses = []
        for start, end, height_m in zip(starts, ends, heights_m):
            rig.place_box(0, 0, 0)
            poses.append(true_pose(rig.stroke(start, end, False, height_m, SPEED_M_S)))
    strokes = strokes_of(plan(starts.T, ends.T, tip_z0=heights_m, speed=SPEED_M_S), rig.rig)
    return strokes, np.array(poses)[:, :3], np.array(poses)[:, 3] > TOPPLED_RAD


def relative_errors(predicted, true):
    """The mean error in place and in yaw, over the mean motion."""
    place = abs(planar(predicted - true)).mean() / abs(planar(true)).mean()
    return place, abs(predicted - true)[:, 2].mean() / abs(true[:, 2]).mean()


@pytest.fixture(scope="module", params=[0.01, 0.3], ids=["slippery marker", "usual marker"])
def marker_friction(request):
    return request.param


@pytest.fixture(scope="module")
def tipping(marker_friction):
    creep = {"table_creep_m_s": 0.002, "marker_creep_m_s": 0.015}  # those assumed before any data
    material = Material(TABLE_FRICTION, marker_friction, mass_height_share=0.5, **creep)
    return Tipping(material, Constants())


@pytest.fixture(scope="module")
def flat(marker_friction):
    return mujoco_pushes(marker_friction, (0.12, 0.09, 0.03), (0.012, 0.015), (0.03, 0.07), 20)


@pytest.fixture(scope="module")
def tall(marker_friction):
    return mujoco_pushes(marker_friction, (0.05, 0.08, 0.16), (0.02, 0.15), (0.01, 0.07), 60)


def test_the_planar_prior_slides_a_flat_box_roughly_as_mujoco_does(marker_friction, flat):
    strokes, motions, _ = flat
    # MuJoCo's box stands on its corners, which are sqrt(3) radii of gyration from its centre.
    prior = prior_with(marker_friction, log_limit_radius=np.log(3) / 2)
    place, yaw = relative_errors(prior.simulate(strokes).motions, motions)
    assert place < 0.13 and yaw < 0.3


def test_the_tipping_prior_slides_a_flat_box_as_mujoco_does(tipping, flat):
    strokes, motions, _ = flat
    place, yaw = relative_errors(tipping.simulate(strokes).motions, motions)
    assert place < 0.06 and yaw < 0.1


def test_the_tipping_prior_topples_the_boxes_that_mujoco_topples(tipping, tall):
    strokes, _, toppled = tall
    assert 0.25 < toppled.mean() < 0.75
    assert np.mean((tipping.simulate(strokes).lean > 1) == toppled) >= 0.9


def test_the_tipping_prior_leaves_a_tall_box_standing_roughly_where_mujoco_does(tipping, tall):
    strokes, motions, toppled = tall
    predicted = tipping.simulate(strokes)
    stood = ~toppled & (predicted.lean < 1)
    place, yaw = relative_errors(predicted.motions[stood], motions[stood])
    assert place < 0.12 and yaw < 0.45  # MuJoCo turns a tall box about a quarter less
