from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation
from scripted_pushes import (
    RADIUS_M,
    RIG,
    SETTINGS,
    START_S,
    TOUCH_S,
    during,
    push_tracks,
    pushes_of,
    samples_of,
    session,
    streamed,
    ticks,
)

from pushlab.data import Rig, Tracks
from pushlab.errors import PushlabError
from pushlab.motion import flips
from pushlab.motion.placement import Placement, contradiction, row_flag
from pushlab.motion.recipes import ORIGINAL
from pushlab.motion.stream import PushStream
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid


@pytest.mark.parametrize("rate", [10, 30, 250])
def test_samples_have_the_known_contact_and_velocities(rate):
    (push,) = pushes_of(push_tracks(spin=-0.4, offset=0.8, rate=rate), "rotate")
    known = {"x": -0.09, "y": 0.048, "z": 0, "vx": 0.05 * np.cos(0.3), "vy": 0.05 * np.sin(0.3)}
    known.update(vz=0, wx=0, wy=0, wz=-0.4, move=0, rotate=1, push=0)
    assert list(push.samples)[:12] == list(known)
    for name, value in known.items():
        assert push.samples[name] == pytest.approx(value, abs=3e-4), name
    assert push.samples["touch_offset"] == pytest.approx(0.8, abs=0.01)
    assert push.samples["touch_speed"] == pytest.approx(0.05, abs=0.001)
    assert push.samples["box_yaw"] == pytest.approx(0.3 - 0.4 * (push.samples["t"] - TOUCH_S))
    assert push.row.samples >= rate - 2


@pytest.mark.parametrize(("noise", "error_m"), [((0, 0), 1e-6), ((0.003, 0.026), 0.002)])
def test_row_has_the_resting_poses_and_the_stroke_without_its_retreat(noise, error_m):
    row = pushes_of(push_tracks(yaw=0, spin=0.2, noise=noise), None)[0].row
    poses = [getattr(row, name) for name in ("x0", "y0", "x1", "y1")]
    assert poses == pytest.approx([0.1, 0.5, 0.15, 0.5], abs=error_m)
    assert [row.yaw0, row.yaw1] == pytest.approx([0, 0.2], abs=10 * error_m)
    tips = [getattr(row, name) for name in ("tip_x0", "tip_y0", "tip_x1", "tip_y1")]
    known = [0, 0.5, 0.15 - 0.1 * np.cos(0.2), 0.5 - 0.1 * np.sin(0.2)]
    assert tips == pytest.approx(known, abs=0.002 + error_m)


def test_a_turn_of_more_than_half_a_circle_is_kept_whole():
    row = pushes_of(push_tracks(spin=1.0, seconds=4))[0].row
    assert row.yaw1 - row.yaw0 == pytest.approx(4)


@pytest.mark.parametrize("noise", [(0.0002, 0.002), (0.001, 0.007), (0.003, 0.026)])
def test_every_push_is_found_and_no_sample_is_of_a_box_at_rest(noise):
    pushes = pushes_of(session(12, noise=noise))
    assert [push.row.push for push in pushes] == list(range(12))
    pushed_s = (samples_of(pushes)["t"] - TOUCH_S + 1) % 3.5 - 1
    assert len(pushed_s) > 12 * 24
    assert pushed_s.min() > -0.15 and pushed_s.max() < 1.1


def test_a_slow_push_is_sampled():
    (push,) = pushes_of(push_tracks(speed=0.005, seconds=6, noise=(0.0002, 0.002)))
    assert push.row.samples > 160
    assert np.hypot(push.samples["vx"], push.samples["vy"]) == pytest.approx(0.005, abs=0.0015)


def test_a_touch_on_a_still_box_is_an_outcome_but_no_example_of_a_class():
    tracks = push_tracks(speed=0, noise=(0.001, 0.007))
    pushes, stream = streamed([tracks])
    assert not pushes and stream.skipped["touch that did not move the box"] == 1
    (touch,) = pushes_of(tracks, "free")
    assert not touch.samples
    assert touch.row.x1 == pytest.approx(touch.row.x0, abs=0.001)


def test_a_carried_box_is_no_push():
    tracks = push_tracks(noise=(0.0005, 0.003))
    for rows in (tracks.object, tracks.marker):
        rows[:, 3] += 0.05 * np.clip(rows[:, 0] - TOUCH_S, 0, 1)
    pushes, stream = streamed([tracks])
    assert not pushes and stream.skipped["box carried"] == 1


def test_a_box_slid_away_from_a_waiting_marker_is_no_push():
    tracks = push_tracks(noise=(0.0005, 0.003))
    tracks.marker[30:, 1:] = tracks.marker[30, 1:]
    pushes, stream = streamed([tracks])
    assert not pushes and stream.skipped["box moved without the marker"] == 1


def test_a_long_halt_against_the_box_parts_two_pushes():
    first = during(push_tracks(yaw=0), 0, TOUCH_S + 1.02)
    halt = [np.tile(rows[-1], (150, 1)) for rows in (first.object, first.marker)]
    second = during(push_tracks(yaw=0, start_s=START_S + 6), TOUCH_S + 6.02, np.inf)
    for rows, later in zip(halt, (second.object, second.marker)):
        rows[:, 0] += np.arange(1, 151) / 30
        later[:, 1] += 0.05
    halt[1][:, 1] = 0.05
    pushes = pushes_of(Tracks.join([first, Tracks(*halt), second]))
    assert [push.row.x1 for push in pushes] == pytest.approx([0.15, 0.2])


def test_a_box_lying_on_its_side_gives_the_same_samples():
    upright = push_tracks(spin=0.3, offset=0.5)
    poses = upright.object.copy()
    poses[:, 4:] = (
        Rotation.from_quat(poses[:, 4:]) * Rotation.from_rotvec((0, np.pi / 2, 0))
    ).as_quat()
    (push,) = pushes_of(
        replace(upright, object=poses), rig=Rig(Cuboid((0.06, 0.12, 0.18)), RADIUS_M)
    )
    assert [getattr(push.row, name) for name in ("length", "width", "height")] == [0.12, 0.18, 0.06]
    for name in ("x", "y", "z", "wz", "tip_vx"):
        assert push.samples[name] == pytest.approx(pushes_of(upright)[0].samples[name], abs=1e-9)


def test_the_original_recipe_takes_every_frame_in_the_source_frame():
    tracks = push_tracks(yaw=0, noise=(0.001, 0.007))
    (default,), (original,) = pushes_of(tracks), pushes_of(tracks, recipe=ORIGINAL)
    assert original.row == default.row._replace(samples=original.row.samples)
    assert original.row.samples > 2 * default.row.samples
    assert original.samples["y"] == pytest.approx(0.5, abs=0.005)
    rows = tracks.object[:, 0].searchsorted(original.samples["t"])
    assert original.samples["vx"] == pytest.approx(30 * np.diff(tracks.object[:, 1])[rows - 1])


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("seconds", [0.3, 1.0])
def test_a_stroke_that_comes_round_a_corner_is_the_part_after_it(side, seconds):
    tracks = push_tracks(yaw=0, seconds=seconds)
    (straight,) = pushes_of(tracks, "free")
    # As a pilot's does: along the face and a little away from it, and then 8 mm straight in.
    early_s = np.maximum(TOUCH_S - 0.16 - tracks.marker[:, 0], 0)
    tracks.marker[:, 1:3] += np.outer(early_s, (0.055, 0.1 * side))
    (push,) = pushes_of(tracks, "free")
    for name in ("tip_x0", "tip_y0", "tip_x1", "tip_y1"):
        assert getattr(push.row, name) == pytest.approx(getattr(straight.row, name), abs=0.001)
    assert push.row.angle == pytest.approx(0, abs=0.1)


def test_force_has_its_offset_removed():
    t = np.arange(START_S, START_S + 3.5, 0.004)
    pushing = (t > TOUCH_S) & (t < TOUCH_S + 1)
    wrench = np.column_stack([t, np.outer(pushing, (1.2, 0, -1.6)) + 1.7, np.zeros((len(t), 3))])
    samples = pushes_of(replace(push_tracks(), wrench=wrench))[0].samples
    for name, value in {"force_n": 2, "fx": 2, "fy": 0}.items():
        assert samples[name][2:-2] == pytest.approx(value, abs=1e-6)
    assert "force_n" not in pushes_of(push_tracks())[0].samples


@pytest.mark.parametrize(
    ("label", "offset", "height", "degrees", "looks_like"),
    [
        ("move", 0.05, 0.5, 0, None),
        ("move", 0.18, 0.5, 0, None),
        ("move", -0.9, 0.7, 0, "rotate"),
        ("rotate", 0.65, 0.5, 0, None),
        ("rotate", 0.4, 0.5, 0, "both"),
        ("rotate", 0.4, 0.5, -70, "slide"),
        ("move", 0.0, 0.9, 0, "topple"),
        ("topple", 0.0, 0.3, 0, "move"),
        ("free", 0.9, 0.5, 0, None),
    ],
)
def test_only_another_labels_band_contradicts(label, offset, height, degrees, looks_like):
    flag = contradiction(label, Placement(0, offset, height, np.radians(degrees)))
    assert flag.endswith(f"which is {looks_like}, not {label}") if looks_like else flag == ""


def test_a_flagged_push_is_kept():
    (push,) = pushes_of(push_tracks(offset=0.9), "move")
    assert "0.90 of the way to the edge" in push.row.flag
    assert push.samples["move"].all()
    assert row_flag(push.row, "rotate") == ""


def test_live_state_follows_a_push_and_flags_it_at_once():
    stream, states = PushStream(RIG, "move", SETTINGS), []
    assert stream.live() is None
    for chunk in ticks(push_tracks(offset=0.9, noise=(0.0002, 0.002))):
        stream.add(chunk)
        states.append(stream.live())
    before, pushing, after = states[12], states[42], states[-1]
    assert before.gap_m == pytest.approx(0.03, abs=0.002)
    assert before.offset == pytest.approx(0.9, abs=0.03)
    assert not before.touching and before.sample is None
    assert pushing.touching and "rotate" in pushing.flag
    assert pushing.sample["vx"] == pytest.approx(0.05 * np.cos(0.3), abs=0.005)
    assert not after.touching and after.sample is None


def test_a_push_is_reported_soon_after_the_marker_leaves():
    stream = PushStream(RIG, "move", SETTINGS)
    tracks = Tracks.join([push_tracks(), during(push_tracks(start_s=103.5), 0, 103.7)])
    assert len([push for chunk in ticks(tracks) for push in stream.add(chunk)]) == 1


def test_abandon_drops_only_the_push_in_progress():
    tracks, stream = session(2), PushStream(RIG, "move", SETTINGS)
    assert not stream.add(during(tracks, 0, TOUCH_S + 1))
    stream.abandon()
    (push,) = stream.add(during(tracks, TOUCH_S + 2, np.inf)) + stream.finish()
    assert push.row.t0 == pytest.approx(TOUCH_S + 3.5, abs=0.1)


@pytest.mark.parametrize("setting", [{"sampling.contact_m": 5}, {"sampling.window_s": [1, 2]}])
def test_bad_settings_are_named(setting):
    with pytest.raises(PushlabError, match=next(iter(setting))):
        PushStream(RIG, "move", load_settings(overrides=setting))


def test_a_tracker_that_wanders_seldom_makes_a_push_of_a_still_box():
    found = 0
    for seed in range(20):
        tracks = push_tracks(speed=0, seconds=3, seed=seed, noise=(0.0003, 0.002))
        kicks = np.random.default_rng(seed).normal(0, 0.0006, (len(tracks.object), 3))
        tracks.object[:, 1:4] += lfilter([1], [1, -0.8], kicks, axis=0)
        found += len(pushes_of(tracks))
    assert found <= 2


@pytest.mark.parametrize("label", ["topple", "slide"])
def test_simulated_topples_and_slides_land_in_their_own_band(label):
    if not find_spec("mujoco"):  # importing it here would pick a renderer before Pushlab does
        pytest.skip("needs mujoco")
    from pushlab.simulation.equipment import TALL_BOX_M
    from pushlab.simulation.tracks import noisy_tracks

    settings = load_settings(overrides={"box.size_m": list(TALL_BOX_M)})
    chunks, rigs = zip(*noisy_tracks(settings, label, 5, seed=0))
    pushes, _ = streamed(chunks, label, rigs[0])
    assert [push.row.flag for push in pushes] == [""] * 5
    assert all(push.samples[label].all() for push in pushes)
    tilt_rad = np.pi / 2 if label == "topple" else 0
    assert [push.row.tilt for push in pushes] == pytest.approx([tilt_rad] * 5, abs=0.05)


@pytest.mark.parametrize("wait_s", [0.0, 0.3, 1.0])
def test_a_scene_set_up_anew_starts_another_push(wait_s):
    parts = []
    for number in range(3):
        start_s = START_S + number * (1 + wait_s)
        tracks = push_tracks(yaw=1.3 * number, start_s=start_s, noise=(0.0005, 0.003), seed=number)
        parts.append(during(tracks, start_s + 0.99, start_s + 1.99))
    pushes = pushes_of(Tracks.join(parts))
    assert [push.row.yaw0 for push in pushes] == pytest.approx([0, 1.3, 2.6], abs=0.02)


@pytest.mark.parametrize("column, size", [(1, 0.008), (2, 0.004), (6, 0.05)])
def test_a_lone_wrong_pose_reaches_no_velocity(column, size):
    tracks = push_tracks()
    tracks.object[45, column] += size
    samples = samples_of(pushes_of(tracks))
    assert np.hypot(samples["vx"], samples["vy"]) == pytest.approx(0.05, abs=1e-4)
    assert samples["wz"] == pytest.approx(0, abs=1e-4)


def test_poses_repeated_before_a_silence_give_no_sample_though_the_marker_waits():
    tracks = push_tracks(seconds=3)
    for rows in (tracks.object, tracks.marker):
        rows[60:70, 1:] = rows[59, 1:]
    tracks = Tracks.join([during(tracks, 0, START_S + 2.33), during(tracks, START_S + 3.3, 1e9)])
    samples = samples_of(pushes_of(tracks))
    assert np.hypot(samples["vx"], samples["vy"]) == pytest.approx(0.05, abs=1e-4)


def test_a_push_at_two_millimetres_a_second_is_sampled():
    (push,) = pushes_of(push_tracks(speed=0.002, seconds=6))
    assert len(push.samples["t"]) > 170


def test_a_near_miss_that_turns_aside_is_not_carried_on_into_the_box():
    tracks = push_tracks(speed=0, yaw=0, noise=(0.0005, 0.003))
    t = tracks.marker[:, 0] - TOUCH_S
    tracks.marker[:, 1] = np.interp(t, [-0.6, -0.2, 0, 1], [-0.12, -0.01, -0.005, -0.03])
    tracks.marker[:, 2] = 0.5 + np.interp(t, [0, 1], [0, 0.04])
    tracks.marker[:, 1:] += np.random.default_rng(0).normal(0, 0.001, (len(t), 3))
    (push,) = pushes_of(tracks, "free")
    assert push.row.tip_x0 < push.row.tip_x1 < -0.002


def test_an_episodes_rotations_are_folded_once(monkeypatch):
    folds, fold = [], flips.fold_flips
    monkeypatch.setattr(flips, "fold_flips", lambda *given: folds.append(1) or fold(*given))
    tracks = push_tracks()
    assert len(pushes_of(replace(tracks, table=tracks.table[:0]), "move")) == len(folds) == 1
