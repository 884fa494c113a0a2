"""The priors and the model on outlines and meshes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outcome_pushes import RIG, SIZE_M, made_pushes, plan, prior_with, tipping_with
from outline_pushes import ELL, HEIGHT_M, RADIUS_M, TEE, pairs, prism, pushes_on, redrawn

import pushlab
from pushlab import rigs
from pushlab.cli.main import main
from pushlab.columns import END_POSE, PLAN_COLUMNS, UP
from pushlab.data import Rig
from pushlab.learning.live_predictor import Forecaster
from pushlab.learning.outcome import quartic
from pushlab.learning.outcome.evaluation import coverage, mean_errors, score_saved
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.prior import Prior
from pushlab.learning.outcome.push_rigs import with_rigs
from pushlab.learning.outcome.sections import touched_outline
from pushlab.learning.outcome.strokes import planar, strokes_of
from pushlab.motion.live import LiveState
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.files import load_shape
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.prism import Prism
from pushlab.storage.tables import read_table, write_table

TEE_RIG = Rig(TEE, RADIUS_M)
UNSEEN = pushes_on(TEE, 400, seed=99)


@pytest.fixture(scope="module")
def tee_model():
    return OutcomeModel.fit(pushes_on(TEE, 60), TEE_RIG)


def poses_of(table):
    return np.column_stack([table[name] for name in END_POSE])


def cone(bottom_m, top_m, height_m=0.06):
    mesh = Cylinder(2.0, height_m).mesh
    radii_m = np.where(mesh.vertices[:, 2:] < 0, bottom_m, top_m)
    return Mesh(np.hstack([mesh.vertices[:, :2] * radii_m, mesh.vertices[:, 2:]]), mesh.triangles)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from([3, 7, 40, 400]))
def test_the_kernels_distance_is_the_footprints(seed, count):
    rng, bearings = np.random.default_rng(seed), np.arange(count) * 2 * np.pi / count
    radii_m = 0.05 + 0.02 * np.sin(rng.integers(2, 6) * bearings + rng.uniform(0, 6))
    shape = Prism(pairs(radii_m * np.exp(1j * bearings) + 0.03), HEIGHT_M)
    points = rng.uniform(-0.07, 0.07, (300, 2)) + (0.03, 0)
    strokes = strokes_of(plan(points.T, points.T), Rig(shape, RADIUS_M))
    errors_m = abs(strokes.signed_distances(strokes.start)[0] - shape.footprint.distance_m(points))
    assert np.quantile(errors_m, 0.9) < 3e-5 and errors_m.max() < 0.003  # a cell, between two lobes


@pytest.mark.parametrize("height_m", [0.01, 0.15])
def test_a_rectangular_outline_moves_as_the_box_does(height_m):
    box = replace(RIG.shape, size_m=(*SIZE_M[:2], 0.2))
    prior = tipping_with(0.5, 0.2) if height_m > 0.1 else prior_with(friction_center_x=0.1)
    as_box, as_outline = (
        prior.simulate(strokes_of(made_pushes(40), Rig(shape, 0.01), height_m)).motions
        for shape in (box, Prism(box.footprint.vertices, 0.2))
    )
    assert np.median(abs(as_box - as_outline).max(axis=1)) < (3e-3 if height_m > 0.1 else 1e-9)


def test_a_frictionless_marker_cannot_turn_a_disc_and_slides_off_along_a_tractrix():
    reach_m, first_rad, length_m = 0.04 + RADIUS_M, 0.3, 0.04
    start = -reach_m * np.exp(1j * first_rad)
    strokes = strokes_of(
        plan(pairs(start), pairs(start + length_m)), Rig(Cylinder(0.08, 0.03), RADIUS_M)
    )
    (motion,) = prior_with(1e-9).simulate(strokes).motions
    last_rad = 2 * np.arctan(np.tan(first_rad / 2) * np.exp(length_m / reach_m))
    assert planar(motion) == pytest.approx(
        start + length_m + reach_m * np.exp(1j * last_rad), abs=5e-4
    )
    assert abs(motion[2]) < 0.01


def test_a_marker_wedged_in_a_concave_corner_carries_it_along():
    start, way = 0.045 + 0.045j, -0.03 - 0.03j
    vee = prism((0, 0), (100, 0), (100, 40), (40, 40), (40, 100), (0, 100))
    strokes = strokes_of(plan(pairs(start), pairs(start + way)), Rig(vee, RADIUS_M))
    (pose,) = strokes.end_poses(prior_with(1e-9).simulate(strokes).motions)
    assert pose == pytest.approx([*pairs(way), 0], abs=0.01)
    assert (start + way - planar(pose)) / np.exp(1j * pose[2]) == pytest.approx(start, abs=0.002)


def test_the_quartic_adds_the_gradient_of_its_polynomial():
    """T = q in m^4 alone adds q m^3 / |F|^2 to the turn."""
    plain, q = prior_with(1e-9), 0.5
    terms = np.eye(quartic.TERMS)[-1] * q / plain.constants.quartic_spread
    prior, shape = (
        Prior(np.append(plain.parameters, terms), plain.constants),
        prism((-50, -50), (50, -50), (50, 50), (-50, 50)),
    )
    c, y = shape.footprint.gyration_m, 0.03
    (motion,) = prior.simulate(
        strokes_of(plan((-0.055, y), (-0.055 + 1e-6, y)), Rig(shape, RADIUS_M))
    ).motions
    m = -y / c
    assert motion[2] * c / motion[0] == pytest.approx(m + q * m**3 / (1 + m**2), rel=1e-3)


@pytest.mark.parametrize("table", [0.4, 0.6])
def test_a_can_slides_below_its_tipping_height_and_falls_above_it(table):
    rig, stroke = Rig(Cylinder(0.06, 0.2), 0.01), plan((-0.05, 0), (0.03, 0), speed=0.025)
    tipping_m = 0.03 * (1 + 0.3 * table) / table  # as for a box; see test_tipping.py
    leans = [
        tipping_with(table, 0.3).simulate(strokes_of(stroke, rig, share * tipping_m)).lean[0]
        for share in (0.85, 1.15)
    ]
    assert leans[0] < 0.1 and leans[1] > 0.5


@pytest.mark.parametrize("bottom_m, top_m", [(0.03, 0.06), (0.06, 0.03), (0.04, 0.04)])
def test_a_ball_meets_a_cone_where_the_slope_says(bottom_m, top_m):
    slope, radius_m = (top_m - bottom_m) / 0.06, 0.012
    outline = touched_outline(cone(bottom_m, top_m), 0.02, radius_m)
    expected_m = bottom_m + slope * 0.02 + radius_m * (np.hypot(1, slope) - 1)
    assert np.linalg.norm(outline, axis=1) == pytest.approx(expected_m, abs=4e-4)
    assert touched_outline(cone(bottom_m, top_m), 0.08, radius_m) is None


@pytest.mark.parametrize("met_m", [0.0406, 0.06], ids=["ball", "rod"])
def test_a_bowl_is_met_where_the_pushes_show(met_m):
    learnt, tested = (
        {**pushes_on(Cylinder(2 * met_m, 0.06), 30, seed), "tip_z0": np.full(30, 0.021)}
        for seed in (0, 1)
    )
    model = OutcomeModel.fit(learnt, Rig(cone(0.03, 0.06), RADIUS_M))
    assert mean_errors(model.predict(tested), tested).position_m < 0.002


def test_a_concave_outline_is_learnt_with_honest_intervals(tee_model):
    predicted = tee_model.predict(UNSEEN)
    assert mean_errors(predicted, UNSEEN).position_m < 0.001
    assert min(coverage(predicted, UNSEEN).values()) > 0.85


def test_a_dozen_pushes_learn_a_frictionless_marker_and_a_mass_off_centre():
    truth = prior_with(1e-6, friction_center_y=0.3)
    model = OutcomeModel.fit(pushes_on(TEE, 12, noise_m=1e-4, prior=truth), TEE_RIG)
    tested = pushes_on(TEE, 200, 1, 0, truth)
    assert mean_errors(model.predict(tested), tested).position_m < 0.002


def test_where_the_bodys_origin_lies_changes_nothing_but_the_poses(tee_model):
    shape, learnt = redrawn(TEE, pushes_on(TEE, 60), 0, 0.2 - 0.1j)
    _, expected = redrawn(TEE, {**UNSEEN, **tee_model.predict(UNSEEN)}, 0, 0.2 - 0.1j)
    _, tested = redrawn(TEE, UNSEEN, 0, 0.2 - 0.1j)
    predicted = OutcomeModel.fit(learnt, Rig(shape, RADIUS_M)).predict(tested)
    assert np.median(abs(poses_of(predicted) - poses_of(expected))) < 1e-6
    assert min(coverage(predicted, tested).values()) > 0.85


def test_a_result_is_the_centroids_wherever_the_origin_lies():
    def results(shift):
        shape, learnt = redrawn(TEE, pushes_on(TEE, 60), 0, shift)
        model = OutcomeModel.fit(learnt, Rig(shape, RADIUS_M))
        return score_saved(model, redrawn(TEE, short, 0, shift)[1], model.rig)

    short = pushes_on(TEE, 100, 1, length_m=0.006)
    near, far = results(0j), results(0.3 - 0.2j)
    assert {"still", "straight"} <= set(near.measured)
    assert far.measured.tolist() == near.measured.tolist()
    assert far.predicted["p_still"] == pytest.approx(near.predicted["p_still"], abs=0.02)


def test_a_second_scan_in_a_frame_of_its_own_gets_what_the_first_learnt():
    lopsided = prior_with(friction_center_x=0.25)
    model = OutcomeModel.fit(pushes_on(ELL, 40, prior=lopsided), Rig(ELL, RADIUS_M))
    shape, tested = redrawn(ELL, pushes_on(ELL, 100, 1, prior=lopsided), 2.0, 0.03j)
    predicted = model.predict({**tested, rigs.SHAPE: shape})
    assert mean_errors(predicted, tested).position_m < 0.0015
    assert np.median(predicted["novelty"]) < 0.1


def test_another_object_is_novel(tee_model):
    assert tee_model.predict({**pushes_on(ELL, 9), rigs.SHAPE: ELL})["novelty"].min() == 1


def test_a_row_that_stood_upside_down_has_the_mirrored_footprint():
    mirrored = Prism(ELL.outline * (1, -1), HEIGHT_M)
    pushes = {**pushes_on(mirrored, 30), **dict(zip(UP, np.tile([[0], [0], [-1.0]], 30)))}
    model = OutcomeModel.fit(pushes, Rig(ELL, RADIUS_M))
    tested = pushes_on(mirrored, 50, 1)
    assert model.shape is ELL and mean_errors(model.predict(tested), tested).position_m < 0.0015


def test_an_outline_drawn_five_degrees_off_costs_little():
    askew = Prism(pairs(planar(TEE.outline) * np.exp(0.087j)), HEIGHT_M)
    model = OutcomeModel.fit(pushes_on(TEE, 60), Rig(askew, RADIUS_M))
    assert mean_errors(model.predict_strokes(model.strokes(UNSEEN)), UNSEEN).position_m < 0.002


@settings(max_examples=5)
@given(st.floats(-np.pi, np.pi), st.floats(-0.6, 0.6))
def test_a_suggestion_starts_clear_of_a_concave_outline_and_gets_nearer(tee_model, bearing, turn):
    push = pushlab.suggest(tee_model, (0, 0, 0), (*pairs(0.06 * np.exp(1j * bearing)), turn))
    assert TEE.footprint.distance_m(np.array(push.start)) > RADIUS_M + 0.003
    assert np.hypot(push.error_m / 0.005, push.error_rad / 0.052) < 0.7 * np.hypot(12, turn / 0.052)


def test_the_ghost_has_the_shape_and_waits_for_the_real_outline(tee_model):
    forecaster, source_from_box = Forecaster(tee_model), np.eye(4)
    source_from_box[2, 3] = HEIGHT_M / 2

    def ghost(marker, velocity):
        state = LiveState(
            1.0, np.eye(4), source_from_box, TEE, np.array(marker), np.array(velocity)
        )
        return forecaster.update(state, TEE_RIG)

    coming = ghost((0, 0.06, 0.015), (0, -0.05, 0))
    assert coming.shape is TEE and coming.source_from_box[1, 3] == pytest.approx(-0.05, abs=0.002)
    assert ghost((0.04, -0.02, 0.015), (0, -0.05, 0)) is None  # within its bounding box


@pytest.mark.parametrize("kind", ["outline", "cylinder"])
def test_the_commands_and_the_api_take_a_shape_and_the_model_keeps_it(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    write_table("tee.csv", dict(zip("xy", TEE.outline.T)))
    shape, flags, keywords = {
        "outline": (TEE, "--shape tee.csv --height 0.03", {"shape": "tee.csv", "height": 0.03}),
        "cylinder": (Cylinder(0.08, 0.03), "--cylinder 0.08 0.03", {"cylinder": (0.08, 0.03)}),
    }[kind]
    write_table("pushes.csv", pushes_on(shape, 20))
    for words in ("train pushes.csv -o model", "evaluate pushes.csv --html report.html"):
        assert main(f"{words} {flags} --marker-radius {RADIUS_M}".split()) == 0
    assert main(["evaluate", "pushes.csv", "--model", "model"]) == 0
    assert main(["predict", "model", "pushes.csv", "-o", "out.csv"]) == 0
    data = pushlab.load_data("pushes.csv", marker_radius=RADIUS_M, **keywords)
    assert pushlab.load_model("model").shape == shape
    expected = pushlab.predict(pushlab.train(data), data)
    assert poses_of(read_table("out.csv")) == pytest.approx(poses_of(expected))


@pytest.mark.parametrize(
    "keywords, words",
    [
        ({"box": SIZE_M, "cylinder": (0.1, 0.1)}, "only one"),
        ({"height": 0.03}, "for an outline"),
        ({"cylinder": (80, 30)}, "millimetres"),
        ({"shape": [(0, 0), (1, 0), (0, 1)]}, "the name of a mesh"),
    ],
)
def test_an_object_that_makes_no_sense_is_refused(keywords, words):
    with pytest.raises(pushlab.PushlabError, match=words):
        pushlab.load_data("pushes.csv", **keywords)


def test_the_wrong_shape_is_refused():
    with pytest.raises(pushlab.PushlabError, match="show an outline of about 0.12"):
        OutcomeModel.fit(pushes_on(TEE, 100), Rig(RIG.shape, RADIUS_M))


@pytest.mark.parametrize("radius_m", [None, RADIUS_M])
def test_an_outline_of_the_right_size_and_the_wrong_form_is_refused(radius_m):
    hexagon = Prism(pairs(0.06 * np.exp(1j * np.pi * np.arange(6) / 3)), HEIGHT_M)
    bearings = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    ellipse = Prism(np.column_stack([0.051 * np.cos(bearings), 0.061 * np.sin(bearings)]), HEIGHT_M)
    with pytest.raises(pushlab.PushlabError, match="show an outline"):
        with_rigs(pushes_on(hexagon, 200), Rig(ellipse, radius_m))
    assert with_rigs(pushes_on(hexagon, 200, noise_m=0.003), Rig(hexagon, radius_m)).rig.shape


def test_the_real_hexagon_is_not_taken_for_the_ellipse(real_data):
    pushes = read_table(real_data / "pushes/outcomes/plywood_hex.csv")
    right, wrong = (
        Rig(load_shape(real_data / f"pushes/outlines/{name}.csv", 0.013), None)
        for name in ("hex", "ellip2")
    )
    assert with_rigs(pushes, right).rig.marker_radius_m == pytest.approx(0.00475, abs=0.001)
    with pytest.raises(pushlab.PushlabError, match="show an outline"):
        with_rigs(pushes, wrong)


@pytest.mark.parametrize("given_outline", [True, False])
def test_real_pushes_on_a_butterfly_beat_the_peer(real_data, given_outline):
    pushes = read_table(real_data / "pushes/outcomes/abs_butter.csv")
    shape = load_shape(real_data / "pushes/outlines/butter.csv", 0.013) if given_outline else None
    held = np.arange(len(pushes["x0"])) % 4 == 0
    learnt = {name: pushes[name][~held] for name in PLAN_COLUMNS + END_POSE}
    tested = {name: column[held] for name, column in pushes.items()}
    ours = mean_errors(OutcomeModel.fit(learnt, Rig(shape, 0.00475)).predict(tested), tested)
    peer = mean_errors({name: tested[f"peer_{name}"] for name in END_POSE}, tested)
    assert (np.divide(ours, peer) <= 0.8).all()
