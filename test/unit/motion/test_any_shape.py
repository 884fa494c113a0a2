"""Pushes on shapes that are no box, and on a box that is described as something else."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scripted_pushes import (
    RIG,
    SETTINGS,
    assert_same,
    push_tracks,
    pushes_of,
    samples_of,
    streamed,
    ticks,
)

from pushlab.columns import TOUCH_PLACE, VELOCITIES
from pushlab.data import Tracks
from pushlab.motion.calibration import calibrate
from pushlab.motion.placement import travel_m
from pushlab.motion.stream import PushStream, derive
from pushlab.settings import load_settings
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.prism import Prism
from pushlab.simulation.tracks import noisy_tracks

TURN, SHIFT_M = Rotation.from_rotvec((0.7, -1.1, 0.4)), np.array([0.3, -0.2, 0.15])
ASKEW = replace(RIG, shape=RIG.shape.mesh.moved(TURN.as_matrix(), SHIFT_M))


def of_askew_frame(tracks):
    poses = tracks.object.copy()
    turns = Rotation.from_quat(poses[:, 4:]) * TURN.inv()
    poses[:, 1:4], poses[:, 4:] = poses[:, 1:4] - turns.apply(SHIFT_M), turns.as_quat()
    return replace(tracks, object=poses)


@pytest.mark.parametrize("has_table", [True, False])
def test_a_mesh_in_any_frame_gives_the_samples_of_its_box(has_table):
    tracks = push_tracks(spin=0.4, offset=0.8)
    tracks = tracks if has_table else replace(tracks, table=tracks.table[:0])
    expected, pushes = (
        pushes_of(tracks, "rotate"),
        pushes_of(of_askew_frame(tracks), "rotate", ASKEW),
    )
    assert_same(pushes, expected, ["x", "y", "z", *VELOCITIES, *TOUCH_PLACE], atol=1e-4)
    row = pushes[0].row
    assert (row.flag, row.misfit, np.isnan(row.length)) == ("", "", True)
    assert (row.x0, row.y0) == pytest.approx(of_askew_frame(tracks).object[0, 1:3])
    assert (row.up_x, row.up_y, row.up_z, row.height) == pytest.approx(
        [*TURN.apply((0, 0, 1)), 0.06]
    )
    assert travel_m(row, ASKEW.shape) == pytest.approx(0.05)


def test_the_live_state_is_in_the_bodys_frame():
    tracks, stream = of_askew_frame(push_tracks(offset=0.5)), PushStream(ASKEW, "both", SETTINGS)
    for chunk in ticks(tracks)[:50]:
        stream.add(chunk)
    state = stream.live()
    assert state.source_from_box[:3, 3] == pytest.approx(tracks.object[49, 1:4])
    assert (state.touching, state.offset) == (True, pytest.approx(0.5, abs=0.01))


def test_a_rod_that_is_logged_high_above_a_mesh_still_touches_it():
    tracks = of_askew_frame(push_tracks())
    tracks = replace(tracks, marker=tracks.marker + (0, 0, 0, 0.2))
    assert_same(streamed(ticks(tracks), rig=ASKEW)[0], pushes_of(push_tracks()), VELOCITIES, 1e-6)


def test_an_offset_is_about_the_centroid_of_a_concave_outline():
    notched = [(-0.09, -0.06), (0.09, -0.06), (0.09, 0), (0, 0), (0, 0.06), (-0.09, 0.06)]
    (push,) = pushes_of(push_tracks(), "both", replace(RIG, shape=Prism(notched, 0.06)))
    assert push.row.offset == pytest.approx(0.01 / 0.06)


def test_a_cans_pose_may_jump_to_any_turn_about_its_axis():
    tracks = push_tracks()
    poses = tracks.object.copy()
    poses[45:, 4:] = (Rotation.from_quat(poses[45:, 4:]) * Rotation.from_euler("z", 2)).as_quat()
    pushes = pushes_of(replace(tracks, object=poses), rig=replace(RIG, shape=Cylinder(0.18, 0.06)))
    assert [(push.row.flips, push.row.offset) for push in pushes] == [
        (1, pytest.approx(0, abs=0.01))
    ]
    assert abs(samples_of(pushes)["wz"]).max() < 0.03


@pytest.mark.parametrize(
    ("kind", "label"), [("tee", "move"), ("ell", "rotate"), ("prism", "both"), ("mug", "move")]
)
def test_simulated_pushes_are_what_their_label_says(kind, label):
    settings = load_settings(None, {"simulation.shape": kind})
    chunks, rigs = zip(*noisy_tracks(settings, label, 4))
    pushes = derive(Tracks.join(chunks), rigs[0], label, settings)
    assert [(push.row.flag, push.row.misfit) for push in pushes] == [("", "")] * 4


def test_calibration_finds_the_delay_of_a_shape_whose_origin_is_a_corner():
    settings = load_settings(None, {"simulation.shape": "ell", "simulation.blort_latency_s": 0.08})
    chunks, rigs = zip(*noisy_tracks(settings, "both", 10))
    found = calibrate([(Tracks.join(chunks), rigs[0])], settings)
    assert found.delay_s.value == pytest.approx(0.08, abs=0.012)
    assert not found.origin_m.value.any()
