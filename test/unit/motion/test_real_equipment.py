"""What motion capture, tags and robots really send gives the clean push, or says what is wrong."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scripted_pushes import (
    RIG,
    SETTINGS,
    TOUCH_S,
    assert_same,
    push_tracks,
    pushes_of,
    samples_of,
    seen_from,
    streamed,
    ticks,
)

from pushlab.data import Rig, Tracks
from pushlab.errors import PushlabError
from pushlab.motion.stream import PushStream, derive

WORLD = replace(RIG, frame_id="world")
Y_UP = Rotation.from_euler("x", -90, degrees=True)


def mocap(rate=120, noise=(1e-4, 5e-4), **more):
    """An edge push of 1.2 s, with no table."""
    push = {"spin": -0.2, "offset": 0.8, "seconds": 1.2, **more}
    return replace(push_tracks(rate=rate, noise=noise, **push), table=np.empty((0, 5)))


def figures(push):
    row, samples = push.row, push.samples
    return [
        np.hypot(row.x1 - row.x0, row.y1 - row.y0),
        row.yaw1 - row.yaw0,
        row.offset,
        row.height_share,
        np.hypot(row.tip_x1 - row.tip_x0, row.tip_y1 - row.tip_y0),
        np.median(np.hypot(samples["vx"], samples["vy"])),
    ]


def with_settings(tracks, rig=WORLD, **values):
    settings = SETTINGS.changed({name.replace("__", "."): each for name, each in values.items()})
    stream = PushStream(rig, "rotate", settings)
    return stream.add(tracks) + stream.finish(), " ".join(stream.notices())


def assert_clean(tracks, clean, **values):
    (push,), _ = with_settings(tracks, **values)
    np.testing.assert_allclose(figures(push), figures(pushes_of(clean)[0]), rtol=0.05)
    return push


@pytest.mark.parametrize("noise", [(1e-4, 5e-4), (0, 0)], ids=["noisy", "exact"])
@pytest.mark.parametrize("fault", ["repeats", "zeros", "silence"])
@pytest.mark.parametrize(
    "stream, from_s, to_s",
    [
        ("marker", -0.3, 0.2),
        ("marker", -0.9, 0.3),
        ("marker", 0.4, 0.7),
        ("marker", 0.9, 1.5),
        ("marker", 0.9, 9.0),
        ("object", 0.4, 0.7),
        ("object", -0.3, 0.3),
        ("object", 0.9, 1.4),
    ],
)
def test_a_hidden_body_leaves_a_hole_however_it_is_sent(stream, from_s, to_s, fault, noise):
    clean = mocap(noise=noise)
    rows = clean.streams()[stream].copy()
    hidden = (rows[:, 0] > TOUCH_S + from_s) & (rows[:, 0] < TOUCH_S + to_s)
    rows[hidden, 1:] = rows[hidden.argmax() - 1, 1:]
    rows[hidden, 1:4] *= fault != "zeros"
    tracks = replace(clean, **{stream: rows[~hidden] if fault == "silence" else rows})
    push = assert_clean(tracks, clean)
    assert push.row.gap_s > 0.15
    assert np.hypot(push.samples["tip_vx"], push.samples["tip_vy"]).min() > 0.04
    assert np.hypot(push.samples["vx"], push.samples["vy"]).max() < 0.056


@pytest.mark.parametrize("from_s, to_s", [(-9, 0.4), (0.8, 9)])
def test_a_push_that_is_cut_short_by_a_long_hole_says_so(from_s, to_s):
    clean = mocap()
    stamps_s = clean.object[:, 0] - TOUCH_S
    (push,) = pushes_of(
        replace(clean, object=clean.object[(stamps_s < from_s) | (stamps_s > to_s)])
    )
    assert push.row.gap_s > 0.5


@pytest.mark.parametrize("seed", range(6))
def test_a_noisy_box_that_is_frozen_at_rest_gives_the_clean_push(seed):
    clean = mocap(rate=30, noise=(5e-4, 0.002), seed=seed)
    poses = clean.object.copy()
    poses[20:30, 1:] = poses[19, 1:]
    (push,) = pushes_of(replace(clean, object=poses))
    assert figures(push)[4] == pytest.approx(figures(pushes_of(clean)[0])[4], abs=0.005)


@pytest.mark.parametrize("rows", [np.s_[:200], np.s_[200:], np.arange(444) % 10 < 7])
def test_a_mirrored_pose_that_stays_or_prevails_is_dropped_in_a_room(rows):
    poses = mocap().object
    poses[rows, 4:] = (
        Rotation.from_rotvec([0.45, 0, 0]) * Rotation.from_quat(poses[rows, 4:])
    ).as_quat()
    (push,), _ = with_settings(replace(mocap(), object=poses))
    assert push.row.tilt < 0.02 and push.row.offset == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize("degrees, askew", [(2, "room"), (5, "box")])
def test_a_frame_that_is_a_little_askew_is_not_taken_for_another_up(degrees, askew):
    tracks = mocap(yaw=0, spin=0, offset=0, seconds=2)
    turn = Rotation.from_euler("y", degrees, degrees=True)
    if askew == "box":
        tracks.object[:, 4:] = (turn * Rotation.from_quat(tracks.object[:, 4:])).as_quat()
    (push,), _ = with_settings(seen_from(tracks, turn, [0, 0, 0]) if askew == "room" else tracks)
    assert figures(push)[0] == pytest.approx(0.1, abs=0.002)


def test_a_robot_that_holds_each_value_and_then_stands_still_has_no_hole():
    clean = mocap(noise=(0, 0), rate=250, speed=0.2, seconds=0.4)
    marker = clean.marker.copy()
    marker[:, 1:] = marker[np.arange(len(marker)) // 3 * 3, 1:].round(4)
    assert assert_clean(replace(clean, marker=marker), clean).row.gap_s == 0


@pytest.mark.parametrize("seed", range(6))
def test_poses_stamped_in_bursts_give_the_clean_push(seed):
    rng = np.random.default_rng(seed)
    clean = mocap(rate=[240, 120, 100][seed % 3], seed=seed)
    streams = {}
    for name in ("object", "marker"):
        rows = clean.streams()[name].copy()
        pauses_s = rng.uniform(0.03, 0.2, 200) if seed % 2 else np.full(200, 0.05 * (1 + seed))
        deliveries_s = rows[0, 0] + pauses_s.cumsum()
        burst = deliveries_s.searchsorted(rows[:, 0])
        rows[:, 0] = deliveries_s[burst] + 1e-4 * (np.arange(len(rows)) - burst.searchsorted(burst))
        streams[name] = rows
    assert assert_clean(Tracks(**streams), clean).row.gap_s == 0


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("has_table", [False, True])
def test_a_tag_s_mirrored_poses_are_dropped(seed, has_table):
    rng = np.random.default_rng(seed)
    clean = push_tracks(spin=-0.2, offset=0.8, seconds=1.2, noise=(3e-4, 0.003), seed=seed)
    poses, run = clean.object.copy(), 1 + seed % 4
    share = 0.6 if has_table and run == 1 else 0.2
    flipped = (rng.random(len(poses)) < share).repeat(run)[: len(poses)]
    mirror = Rotation.from_rotvec([rng.uniform(0.15, 0.9), 0, 0])
    poses[flipped, 4:] = (mirror * Rotation.from_quat(poses[flipped, 4:])).as_quat()
    poses[flipped, 1:4] += mirror.apply([0, 0, -0.03]) + [0, 0, 0.03]  # the tag is on the lid
    tracks = replace(clean, object=poses, table=clean.table[: int(has_table)])
    (push,) = pushes_of(seen_from(tracks, Rotation.from_euler("x", 2.4), [0, 0.3, 1]))
    assert np.hypot(push.samples["wx"], push.samples["wy"]).max() < 0.1
    assert push.row.tilt < 0.02
    assert figures(push)[:2] == pytest.approx([0.06, -0.24], rel=0.05)


@pytest.mark.parametrize("yaw", [0, 0.3, np.pi / 2, -2])
@pytest.mark.parametrize("axis, turn", [("y", Y_UP), ("-y", Y_UP.inv())])
def test_another_up_is_asked_for_and_then_gives_the_clean_push(yaw, axis, turn):
    clean = mocap(yaw=yaw)
    tracks = seen_from(clean, turn, [0, 0.7, 1.5])
    with pytest.raises(PushlabError, match="--up y"):
        with_settings(tracks)
    assert_clean(tracks, clean, table__up=axis)


def test_a_stated_up_that_a_push_contradicts_is_refused():
    tracks = seen_from(mocap(yaw=1.2), Rotation.from_euler("x", 2.4), [0, 0.3, 1])
    with pytest.raises(PushlabError, match="-y cannot be up.*slope of 4. degrees"):
        with_settings(tracks, table__up="-y")


def test_a_guess_about_up_is_said_and_a_setting_is_not():
    assert "up in world is taken to be z" in with_settings(mocap())[1]
    assert with_settings(mocap(), table__up="z")[1] == ""


def test_in_a_stated_frame_a_slightly_tilted_table_shifts_nothing():
    tilt = Rotation.from_euler("x", 0.01)
    tracks = seen_from(push_tracks(), tilt, [0, 0, 0.8])
    (push,), _ = with_settings(tracks, table__frame_id="world")
    assert [push.row.x0, push.row.y0] == pytest.approx(tracks.object[0, 1:3], abs=2e-4)
    assert push.row.tip_z0 == pytest.approx(0.03, abs=0.002)
    _, said = with_settings(seen_from(tracks, Y_UP, [0, 0, 0]), table__frame_id="world")
    assert "not level in world" in said


@pytest.mark.parametrize("shift_m, words", [([0, 0, 0.04], "underside"), ([-0.01, 0, 0], "inside")])
def test_an_origin_off_the_centre_is_named(shift_m, words):
    tracks = mocap()
    assert not pushes_of(tracks)[0].row.misfit
    tracks.object[:, 1:4] += Rotation.from_quat(tracks.object[:, 4:]).apply(shift_m)
    (push,), said = with_settings(tracks)
    assert words in push.row.misfit and "origin_to_center_m" in said


def on_a_rod(tracks, height_m=0.14):
    return replace(tracks, marker=tracks.marker + [0, 0, 0, height_m])


@pytest.mark.parametrize("tracks", [mocap(), push_tracks(noise=(1e-4, 0))], ids=["bare", "table"])
def test_a_point_high_on_a_rod_gives_the_same_push_live_and_offline(tracks):
    live, stream = streamed(ticks(on_a_rod(tracks)))
    assert_same(live, pushes_of(on_a_rod(tracks)))
    assert_same(live, pushes_of(tracks), ["x", "y", "vx", "wz"], atol=3e-4)
    assert "upright rod" in " ".join(stream.notices())


def test_a_rod_is_shown_touching_during_its_first_push():
    stream, samples = PushStream(RIG, "move", SETTINGS), []
    for chunk in ticks(on_a_rod(mocap()), 0.2):
        stream.add(chunk)
        samples.append(stream.live().sample)
    assert sum(map(bool, samples)) >= 4


def test_a_ball_is_never_lowered_and_a_rod_always():
    assert not with_settings(on_a_rod(mocap()), marker__shape="ball")[0]
    just_above = on_a_rod(mocap(), 0.035)
    (push,), said = with_settings(just_above, marker__shape="rod")
    assert push.row.height_share == pytest.approx(0.5, abs=0.01) and "rod" not in said


def test_a_rod_that_is_lifted_over_the_box_touches_nothing():
    over = mocap(speed=0, spin=0, start_s=104)
    over.marker[:, 1:] += np.outer(np.linspace(0, 1, len(over.marker)), [0.2, 0.06, 0]) + [
        0,
        0,
        0.1,
    ]
    tracks = on_a_rod(Tracks.join([mocap(), over]))
    assert len(samples_of(pushes := derive(tracks, Rig(RIG.shape, 0.01), "free", SETTINGS)))
    assert len(pushes) == 1
