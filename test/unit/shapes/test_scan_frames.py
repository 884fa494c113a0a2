"""Two scans of one object, each in its own frame."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.overlay import overlay, share_a_frame
from pushlab.shapes.prism import Prism
from pushlab.shapes.scan_frames import in_place_of, laid_on

ELL = Prism(np.array([(0, 0), (0.15, 0), (0.15, 0.05), (0.05, 0.05), (0.05, 0.1), (0, 0.1)]), 0.04)


def scanned(yaw_rad, shift_m):
    mesh = ELL.mesh.moved(Rotation.from_euler("z", yaw_rad).as_matrix(), (shift_m, 0, 0))
    return Mesh(mesh.vertices, mesh.triangles, is_scan=True)


def test_a_given_model_is_moved_into_a_scan_s_frame():
    scan = scanned(1.0, 0.03)
    assert np.abs(in_place_of(scan, ELL).distance_m(scan.vertices)).max() < 0.001


@given(st.floats(-np.pi, np.pi), st.floats(-0.2, 0.2))
@settings(max_examples=10)
def test_an_overlay_finds_the_frame_though_a_side_was_only_guessed(yaw_rad, shift_m):
    guessed = Prism(
        [*ELL.outline[:1], (0.05, 0), (0.07, -0.008), (0.09, 0), *ELL.outline[1:]], 0.04
    )
    laid = overlay(guessed.footprint, scanned(yaw_rad, shift_m).footprint)
    assert abs(laid.turn - np.exp(1j * yaw_rad)) < 0.02 and abs(laid.shift - shift_m) < 0.002


def test_an_overlay_neither_spins_a_can_nor_fits_it_to_an_ell():
    can, wider = (Cylinder(diameter_m, 0.1).footprint for diameter_m in (0.07, 0.071))
    turn, *rest = overlay(can, wider)
    assert abs(turn - 1) < 0.01 and rest == pytest.approx((0, 0.0005), abs=1e-4)
    assert overlay(can, ELL.footprint) is None


def test_a_scan_shares_a_frame_only_with_one_that_lies_where_it_does():
    first = scanned(0, 0).footprint
    others = (scanned(0, 0.001), scanned(0, 0.004), scanned(0.05, 0))
    assert [share_a_frame(first, each.footprint) for each in others] == [True, False, False]


def test_a_shape_is_laid_on_a_silhouette_on_the_side_that_gave_it():
    on_its_side = ELL.mesh.moved(Rotation.from_euler("x", np.pi / 2).as_matrix())
    scan = scanned(1.0, 0.03)
    laid = laid_on(scan, np.array([0, 0, 1.0]), on_its_side)
    assert np.abs(laid.footprint.distance_m(scan.vertices)).max() < 0.002
