from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scripted_pushes import (
    RADIUS_M,
    TOUCH_S,
    assert_same,
    during,
    push_tracks,
    pushes_of,
    samples_of,
    session,
    streamed,
    ticks,
)

from pushlab.data import Rig, Tracks

QUIET = (0.0001, 0.0005)


def speeds(samples):
    return np.hypot(samples["vx"], samples["vy"])


@pytest.mark.parametrize("marker_lag", [0, 12])
def test_a_looping_bag_starts_afresh(marker_lag):
    lap = during(push_tracks(seconds=2.5, noise=QUIET), 100, 103)  # it loops in mid-push
    chunks, idle = 2 * ticks(lap), [Tracks()] * marker_lag
    arrivals = [replace(a, marker=b.marker) for a, b in zip(chunks + idle, idle + chunks)]
    pushes, stream = streamed(arrivals)
    assert len(pushes) == 2
    assert speeds(samples_of(pushes)) == pytest.approx(0.05, abs=0.005)
    (notice,) = stream.notices()
    assert "time jumped back" in notice
    assert_same(pushes_of(Tracks.join([lap, lap])), pushes, atol=1e-12)


@pytest.mark.parametrize("stamp_s", [0.0, 4e9])
@pytest.mark.parametrize("name", ["object", "marker"])
def test_one_wild_stamp_costs_no_later_push(name, stamp_s):
    tracks = session(4)
    getattr(tracks, name)[110, 0] = stamp_s
    streams = tracks.streams().items()
    chunks = [Tracks(**{n: rows[i : i + 1] for n, rows in streams}) for i in range(420)]
    for pushes in (pushes_of(tracks), streamed(chunks)[0]):
        assert [push.row["t0"] for push in pushes[-2:]] == pytest.approx([108, 111.5], abs=0.1)


def test_streams_on_different_clocks_are_named():
    tracks = push_tracks()
    chunks = ticks(tracks)
    for rows in (tracks.object, *(chunk.object for chunk in chunks)):
        rows[:, 0] += 86400
    for arrivals in ([tracks], chunks):
        pushes, stream = streamed(arrivals)
        (notice,) = stream.notices()
        assert not pushes
        assert "marker point is stamped 86" in notice and "--clock" in notice


@pytest.mark.parametrize("playback_rate", [0.5, 1, 100])
def test_playback_rate_changes_no_sample(playback_rate):
    tracks = session(2)
    assert_same(streamed(ticks(tracks, playback_rate / 30))[0], pushes_of(tracks), atol=1e-12)


def test_quaternion_signs_cause_no_spike():
    tracks = push_tracks(speed=0.01, spin=1, seconds=np.radians(20), yaw=np.radians(170))
    tracks.object[::3, 4:] *= -1
    (push,) = pushes_of(tracks)
    assert push.row["samples"] >= 9
    assert push.samples["wz"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("size", "turn"),
    [
        ((0.18, 0.12, 0.06), (0, 0, 180)),
        ((0.18, 0.12, 0.06), (180, 0, 0)),
        ((0.09, 0.09, 0.03), (0, 0, 90)),
    ],
)
def test_symmetry_flips_are_folded_and_counted(size, turn):
    rig, clean = Rig(size, RADIUS_M), push_tracks(size=size, offset=0.05, noise=QUIET)
    poses = clean.object.copy()
    flip = Rotation.from_rotvec(np.radians(turn))
    poses[40:45, 4:] = (Rotation.from_quat(poses[40:45, 4:]) * flip).as_quat()
    (push,) = pushes_of(replace(clean, object=poses), rig=rig)
    assert np.abs(push.samples["wz"]).max() < 0.03
    assert push.row["flips"] == 2
    assert_same([push], pushes_of(clean, rig=rig))


@pytest.mark.parametrize("noise", [(0, 0), (0.001, 0.007)])
def test_poses_the_tracker_does_not_have_give_no_sample(noise):
    tracks = push_tracks(speed=0.06, seconds=4, noise=noise)
    poses = tracks.object
    poses[45, 1:] = np.nan
    poses[61:71, 1:] = poses[60, 1:]
    false_s = poses[[45, *range(61, 71)], 0]
    pushes, stream = streamed(ticks(replace(tracks, object=np.delete(poses, range(71, 101), 0))))
    samples = samples_of(pushes)
    assert not np.isin(samples["t"], false_s).any()
    assert speeds(samples) == pytest.approx(0.06, abs=0.01)
    assert stream.skipped["invalid box pose"] == 1 and stream.skipped["repeated pose"] == 10
    lost, found = stream.notices()[:2]
    assert lost.startswith("box lost") and found.startswith("tracking the box again")


@pytest.mark.parametrize("name", ["object", "marker"])
def test_one_wild_position_causes_no_spike(name):
    tracks = push_tracks(noise=QUIET)
    getattr(tracks, name)[45, 1] += 0.08
    (push,) = pushes_of(tracks)
    assert speeds(push.samples) == pytest.approx(0.05, abs=0.005)
    assert push.samples["tip_vx"] == pytest.approx(0.05, abs=0.005)


def test_no_velocity_crosses_a_hole():
    tracks = push_tracks(seconds=2, yaw=0)
    for rows in (tracks.object, tracks.marker):
        rows[60:, 2] += 0.02  # what happened in the hole must not show in any velocity
    pushes, stream = streamed([replace(tracks, object=np.delete(tracks.object, range(50, 61), 0))])
    (push,) = pushes
    assert push.samples["vx"] == pytest.approx(0.05)
    assert push.samples["vy"] == pytest.approx(0, abs=1e-9)
    assert push.row["gap_s"] == pytest.approx(0.4)
    assert "hole of 0.40 s" in stream.notices()[0]


def test_a_push_whose_end_is_not_seen_pairs_the_last_pose_with_the_marker_then():
    tracks = push_tracks(yaw=0, noise=QUIET)
    (push,) = pushes_of(replace(tracks, object=during(tracks, 0, TOUCH_S + 0.6).object))
    assert push.row["x1"] - push.row["tip_x1"] == pytest.approx(0.1, abs=0.002)
