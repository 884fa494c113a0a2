"""The pads, and the maps that they feel, against a block that slides on many points."""

import numpy as np
import pytest
from outcome_pushes import RIG, made_pushes, plan, prior_with

from pushlab.columns import END_POSE
from pushlab.learning.outcome import maps, quartic
from pushlab.learning.outcome.evaluation import mean_errors
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.pads import PADS, balanced, pad_loads, pads_within
from pushlab.learning.outcome.strokes import strokes_of

TRIANGLE = pads_within(np.array([2 - 1j, -1 + 2j, -1 - 1j]) * 0.8)


def readings(pushes):
    strokes = strokes_of(pushes, RIG)
    sliding, sensitivity = prior_with().sensitivity(strokes)
    return maps.readings_of(strokes, sliding.motions, sensitivity.drag)


def test_a_rough_patch_turns_the_box_towards_it():
    felt = readings(plan((-0.1, 0), (-0.07, 0)))
    left_m, turn_rad = felt.on_base[0].imag, felt.to_friction[0, 2]
    assert np.corrcoef(left_m, turn_rad)[0, 1] > 0.99


def test_a_tilted_plane_moves_no_load():
    responses = balanced(np.random.default_rng(0).normal(size=(1, 3, PADS)), TRIANGLE[None])
    assert responses @ (1 + 2 * TRIANGLE.real - TRIANGLE.imag) == pytest.approx(0, abs=1e-12)


def test_a_map_answers_as_its_jacobian_does_even_beyond_its_grid():
    pushes = made_pushes(30)
    grids = maps.grids_under(readings(pushes).take(slice(3)))
    coefficients = np.random.default_rng(0).normal(size=(maps.MAPS, maps.NODES))
    jacobians = maps.map_jacobians(readings(pushes), grids)
    expected = np.einsum("mnik,mk->ni", jacobians, coefficients)
    assert maps.mapped_motions(readings(pushes), grids, coefficients) == pytest.approx(expected)


def test_the_quartic_of_a_base_gives_the_twists_that_its_pads_do():
    twists = np.random.default_rng(1).normal(size=(100, 3))
    loads = pad_loads(np.tile(TRIANGLE, (100, 1)), twists, np.ones(100)).sum(axis=2)

    def mean_angle(terms):
        matrices, cosines = quartic.tensors(terms[None]), []
        for twist, (x, y, moment) in zip(twists, loads):
            force = complex(x, y)
            extra = quartic.departure(matrices, 0, force, moment)
            shift = (1 + extra.isotropic) * force + extra.anisotropy * force.conjugate()
            shift += extra.coupling * moment
            turn = (1 + extra.turning) * moment + (extra.coupling.conjugate() * force).real
            given = np.array([shift.real, shift.imag, turn])
            cosines.append(given @ twist / np.linalg.norm(given) / np.linalg.norm(twist))
        return np.arccos(cosines).mean()

    assert mean_angle(quartic.terms_of(TRIANGLE)) < 0.5 * mean_angle(np.zeros(quartic.TERMS))


def on_a_rough_stripe(count, seed):
    pushes = made_pushes(count, seed)
    felt, strokes = readings(pushes), strokes_of(pushes, RIG)
    rougher = np.exp(-((felt.on_table.real / 0.04) ** 2))
    motions = prior_with().simulate(strokes).motions
    motions += np.einsum("nip,np->ni", felt.to_friction, rougher)
    motions += np.random.default_rng(seed).normal(0, [1e-4, 1e-4, 1e-3], (count, 3))
    return {**pushes, **dict(zip(END_POSE, strokes.end_poses(motions).T))}


def test_a_rough_stripe_is_learnt_from_few_pushes():
    model, unseen = OutcomeModel.fit(on_a_rough_stripe(80, 0), RIG), on_a_rough_stripe(300, 1)
    ours, prior = (mean_errors(model.predict(unseen, each), unseen)[1] for each in (True, False))
    assert ours < 0.4 * prior
