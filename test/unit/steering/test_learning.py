"""The pilot's own pushes make a model, add to one, and outlast a change in the object."""

import numpy as np
import pytest
from outcome_pushes import plan
from steered import START, Steered

import pushlab
from pushlab.shapes.cuboid import Cuboid
from pushlab.steering.repertoire import DEPTHS_M

OFFSET_M = 0.125 * 0.18  # of the centre of mass, along the box


def line_of_no_turn_m(model):
    """Where along its length the box must be pushed across, for it not to turn."""
    places_m = np.linspace(-0.07, 0.07, 57)
    pushes = plan((places_m, 0.5), (places_m, 0.56), START)
    return places_m[abs(pushlab.predict(model, pushes)["yaw1"]).argmin()]


def wander(run, pushes):
    rng = np.random.default_rng(pushes)
    while run.pilot.pushes < pushes:
        if run.pilot.arrived or run.pilot.goal is None:
            run.pilot.goal = rng.uniform(-1, 1, 3) * (0.1, 0.08, np.pi) + START
        run.step()


@pytest.fixture(scope="module")
def explored():
    run = Steered(scene={"mass_offset": (0.125, 0)}, explore=8)
    assert run.pilot.exploring and line_of_no_turn_m(run.pilot.model) == pytest.approx(0)
    wander(run, 8)
    assert not run.pilot.exploring
    return run.pilot.model


def test_exploring_finds_the_centre_of_mass_and_the_model_can_be_saved(explored, tmp_path):
    pushlab.save_model(explored, tmp_path / "model.json")
    model = pushlab.load_model(tmp_path / "model.json")
    assert model.pushes == 8
    assert line_of_no_turn_m(model) == pytest.approx(OFFSET_M, abs=0.008)
    assert model.prior.precision == pytest.approx(explored.prior.precision)


def test_a_few_pushes_add_to_a_given_model(explored):
    run = Steered(explored, scene={"mass_offset": (0.125, 0)})
    wander(run, 3)
    model = run.pilot.model
    assert model.pushes == 11 and len(model.fingerprints) == len(explored.fingerprints) + 3
    assert np.trace(model.prior.precision) > np.trace(explored.prior.precision)
    assert line_of_no_turn_m(model) == pytest.approx(OFFSET_M, abs=0.008)


def test_pushes_are_forgotten_only_once_the_mass_has_moved():
    run = Steered(scene={"mass_offset": (0.125, 0)})
    wander(run, 26)
    assert run.pilot.model.pushes == 26
    run.rig.move_mass((-0.125, 0))
    wander(run, 36)
    assert run.pilot.model.pushes <= 13
    assert line_of_no_turn_m(run.pilot.model) == pytest.approx(-OFFSET_M, abs=0.01)


def test_what_is_learnt_of_a_mesh_on_its_side_can_be_saved(tmp_path):
    lying = Cuboid((0.18, 0.06, 0.12)).mesh
    run = Steered(shape=lying, up=(0, 1, 0))
    wander(run, 6)
    pushlab.save_model(run.pilot.model, tmp_path / "model.json")
    model = pushlab.load_model(tmp_path / "model.json")
    assert model.box_size_m == pytest.approx((0.18, 0.12, 0.06))


def test_a_model_of_version_1_steers(tall_model):
    run = Steered(tall_model, scene={"box_size_m": tall_model.box_size_m})
    assert run.to((0.05, 0.63, 0.5))[0] < 0.005


def test_a_doubtful_stroke_is_passed_over_for_a_sure_one(explored):
    def first_stroke(doubted=None):
        pilot = pushlab.Pilot(explored, goal=(0.0, 0.64, 0.1))
        known = pilot._knowledge.repertoire
        if doubted is not None:
            known.doubts_m[abs(known.lines.marker[:, 0] - doubted) < 0.01] += DEPTHS_M
        pilot.step(START, (0, 0.45))
        return pilot._errand.plan.strokes[0, 0] - 0.6j

    usual = first_stroke()
    assert abs(first_stroke(usual) - usual) >= 0.01
