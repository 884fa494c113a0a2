from dataclasses import replace

import numpy as np
import pytest
from scripted_pushes import (
    RADIUS_M,
    SIZE_M,
    TOUCH_S,
    assert_same,
    push_tracks,
    pushes_of,
    streamed,
    ticks,
)

from pushlab.data import NEARBY_POINTS, Camera, Frame, Rig, Tracks
from pushlab.geometry import pose_matrix, transform_points
from pushlab.perception.nearby import REACH_M, nearby_points

NO_BOX = Rig(None, RADIUS_M)


def with_depth(tracks, box_in_view=True):
    """Add points on the pushed face and on a stick that trails the marker."""
    y, z = np.meshgrid(np.linspace(-0.06, 0.06, 21), np.linspace(-0.02, 0.03, 5))
    face = np.column_stack([np.full(y.size, -SIZE_M[0] / 2), y.ravel(), z.ravel()])
    stick = np.outer(np.linspace(0.015, 0.07, 20), (-0.7, -0.2, 0.7))
    rows = np.full((len(tracks.marker), 1 + 3 * NEARBY_POINTS), np.nan)
    for row, pose, marker in zip(rows, tracks.object, tracks.marker):
        seen = transform_points(pose_matrix(pose[1:]), face)
        seen = seen[box_in_view & (np.linalg.norm(seen - marker[1:], axis=1) < REACH_M)]
        values = np.concatenate([marker[:1], seen.ravel(), (marker[1:] + stick).ravel()])
        row[: len(values)] = values
    return replace(tracks, nearby=rows)


def without_box(tracks):
    return replace(tracks, object=Tracks().object)


@pytest.mark.parametrize("offset", [0, 0.5, -0.5, 0.8])
def test_a_push_and_its_offset_are_found_with_no_box_pose(offset):
    tracks = with_depth(push_tracks(offset=offset, noise=(0.0003, 0)))
    (push,) = pushes_of(without_box(tracks), rig=NO_BOX)
    assert [push.row.t0, push.row.t1] == pytest.approx([TOUCH_S, TOUCH_S + 1], abs=0.15)
    assert "x" not in push.samples and np.isnan(push.row.x0)
    for samples in (push.samples, pushes_of(tracks)[0].samples):
        assert np.median(samples["depth_0"]) == pytest.approx(abs(offset), abs=0.12)


def test_the_stick_alone_is_no_surface():
    assert not pushes_of(without_box(with_depth(push_tracks(), box_in_view=False)), rig=NO_BOX)


def test_live_equals_offline_with_no_box_pose():
    tracks = without_box(with_depth(push_tracks(noise=(0.0005, 0))))
    assert_same(streamed(ticks(tracks), rig=NO_BOX)[0], pushes_of(tracks, rig=NO_BOX), atol=1e-12)


@pytest.mark.parametrize("center", [(0, 0, 0.87), (0.52, -0.39, 0.87)])
def test_nearby_points_leave_out_the_table_and_holes(center):
    depth_m = np.full((480, 640), 0.9, np.float32)  # a table seen from straight above
    depth_m[:, 330:] = 0.86
    depth_m[::7] = 0
    frame = Frame(Camera(), np.zeros((480, 640, 3), np.uint8), 1.0, depth_m, 1.0)
    points = nearby_points(frame, np.array(center), 0.012, np.array([0, 0, -1, 0.9]))
    distance_m = np.linalg.norm(points - center, axis=1)
    assert points.shape == (NEARBY_POINTS, 3)
    assert points[:, 2] == pytest.approx(0.86)
    assert distance_m.min() > 0.012 and distance_m.max() < REACH_M


def test_nearby_points_out_of_the_picture_are_all_padding():
    frame = Frame(Camera(), np.zeros((480, 640, 3), np.uint8), 1.0, np.ones((480, 640), "f4"), 1.0)
    assert np.isnan(nearby_points(frame, np.array([3.0, 0, 1]), 0.012, None)).all()


def test_a_hand_that_leads_the_marker_is_no_box():
    tracks = without_box(with_depth(push_tracks(), box_in_view=False))
    hand = np.random.default_rng(0).uniform((-0.05, -0.03, 0), (-0.008, 0.03, 0.04), (100, 3))
    tracks.nearby[:, 1:301] = (tracks.marker[:, None, 1:] + hand).reshape(-1, 300)
    assert not pushes_of(tracks, rig=NO_BOX)
