"""The simulator with shapes that are no box."""

import numpy as np
import pytest

from pushlab.geometry import inverted, transform_points
from pushlab.settings import load_settings
from pushlab.shapes.prism import Prism
from pushlab.simulation.equipment import equip
from pushlab.simulation.objects import KINDS, tee, varied_shape
from pushlab.simulation.rig import SimulatedRig


def gaps_m(rig, truths):
    points = [transform_points(inverted(each.camera_from_box), each.marker) for each in truths]
    return rig.scene.shape.distance_m(np.array(points)) - rig.scene.marker_radius_m


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_the_marker_pushes_on_the_true_surface(seed):
    rig = SimulatedRig(load_settings(), seed, shape=varied_shape(seed))
    truths = [tick.truth for tick in rig.session("both", 2, render=False)]
    assert gaps_m(rig, truths).min() > -0.0005
    assert abs(np.median(gaps_m(rig, [each for each in truths if each.touching]))) < 0.0002


@pytest.mark.parametrize("arm", [False, True])
def test_the_marker_wedges_in_a_notch_and_pushes_on_both_its_walls(arm):
    notched = Prism([(-0.05, -0.05), (0.05, -0.05), (0.05, 0.05), (-0.05, 0.05), (0, 0)], 0.04)
    rig = SimulatedRig(load_settings(), shape=notched.mesh, arm=arm)
    rig.place_box(0.0, 0.6, 0.0)
    truths = [tick.truth for tick in rig.stroke((-0.1, 0.6), (0.02, 0.6), render=False)]
    assert truths[-1].table_from_box[:2, 3] == pytest.approx(
        (0.02 + 0.012 * 2**0.5, 0.6), abs=0.002
    )
    assert gaps_m(rig, truths).min() > -0.0005


def test_the_marker_leaves_a_slot_without_knocking_its_far_wall():
    xs_mm, ys_mm = [0, 40, 40, 105, 105, 140, 140, 0], [110, 110, 35, 35, 70, 70, 0, 0]
    hook = Prism(np.column_stack([xs_mm, ys_mm]) / 1000, 0.045)
    rig = SimulatedRig(load_settings(), 3, shape=hook)
    truths = [tick.truth for tick in rig.session("free", 15, render=False)]
    touching = np.array([each.touching for each in truths])
    speeds_m_s = 30 * np.linalg.norm(np.diff([each.marker for each in truths], axis=0), axis=1)
    assert speeds_m_s[touching[1:]].max() < 0.25  # strokes are slower, and withdrawals faster


def test_a_mesh_that_cannot_stand_with_its_z_up_lies_on_its_steadiest_side():
    on_its_stem = tee().mesh.moved(np.array([(0.8, 0, 0.6), (0, 1, 0), (-0.6, 0, 0.8)]))
    rig = SimulatedRig(load_settings(), shape=on_its_stem)
    poses = [tick.truth.table_from_box for tick in rig.rest(0.5, render=False)]
    assert poses[-1] == pytest.approx(poses[0], abs=1e-3)
    assert rig.scene.size_m[2] == pytest.approx(0.04)


def test_the_picture_shows_the_hollows_of_the_tee_that_a_scan_gets():
    with SimulatedRig(load_settings(None, {"box.shape": "scan"})) as rig:
        tick = next(rig.rest(0.1))
    camera, depth_m = tick.frame.camera, tick.frame.depth_m
    for place, is_solid in (((0, 0, 0.02), True), ((0.05, -0.01, 0.02), False)):
        x, y, z = transform_points(tick.truth.camera_from_box, np.array(place))
        seen_m = depth_m[round(camera.cy + camera.fy * y / z), round(camera.cx + camera.fx * x / z)]
        assert (abs(seen_m - z) < 0.01) == is_solid


def test_a_label_that_a_shape_does_not_allow_is_said():
    can = load_settings(None, {"box.cylinder_m": (0.08, 0.1)})
    assert equip(can, "move")[1] == ""
    assert "no square-on touch" in equip(can, "rotate")[1]
