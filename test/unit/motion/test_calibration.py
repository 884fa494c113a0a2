"""Errors of time and place between the two tracks, found from the contacts."""

import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scripted_pushes import RIG, SETTINGS, push_tracks, pushes_of, samples_of, seen_from, session

from pushlab.cli.main import main
from pushlab.data import Rig, Tracks
from pushlab.errors import PushlabError
from pushlab.motion.calibration import calibrate
from pushlab.motion.stream import derive
from pushlab.settings import load_settings
from pushlab.simulation.tracks import noisy_tracks
from pushlab.storage.recording.reader import read_recording
from pushlab.storage.recording.recorder import record


def late_session(delay_s, count=12):
    tracks = session(count)
    tracks.object[:, 0] += delay_s
    return tracks


@pytest.fixture(scope="module")
def pushed_all_round():
    """Twenty simulated pushes on every side of the box, in the camera's frame."""
    settings = load_settings(overrides={"simulation.arm": True})
    chunks, rigs = zip(*noisy_tracks(settings, "both", 20, seed=4))
    return Tracks.join(chunks), rigs[0]


@pytest.mark.parametrize("delay_s", [-0.05, 0, 0.12, 0.4])
def test_delay_is_found_despite_a_wrong_marker_radius(delay_s):
    rig = Rig(RIG.shape, RIG.marker_radius_m + 0.002)
    found = calibrate([(late_session(delay_s), rig)], SETTINGS)
    assert abs(found.delay_s.value - delay_s) < min(0.012, 2 * found.delay_s.within)
    assert found.gap_m == pytest.approx(-0.002, abs=0.001)
    assert not found.offset_m.value.any() and not found.origin_m.value.any()


@pytest.mark.parametrize("seed", range(4))
def test_an_offset_is_found_in_any_frame_beside_a_delay(seed):
    rng = np.random.default_rng(seed)
    bearing, turn = rng.uniform(-3, 3), Rotation.random(random_state=seed)
    error_m = 0.005 * np.array([np.cos(bearing), np.sin(bearing), 0])
    tracks = session(20, seed)
    tracks.object[:, :4] += [0.03, *error_m]
    found = calibrate([(seen_from(tracks, turn, [0.1, 0.2, 0.3]), RIG)], SETTINGS)
    assert np.linalg.norm(found.offset_m.value + turn.apply(error_m)) < 0.001
    assert found.delay_s.value == pytest.approx(0.03, abs=0.012)
    assert not found.origin_m.value.any()


def test_an_origin_off_the_centre_is_told_from_an_offset(pushed_all_round):
    tracks, rig = pushed_all_round
    poses = tracks.object.copy()
    poses[:, 1:4] += Rotation.from_quat(poses[:, 4:]).apply([0.01, -0.025, 0.04])
    found = calibrate([(Tracks(poses, tracks.marker, table=tracks.table), rig)], SETTINGS)
    np.testing.assert_allclose(found.origin_m.value, [-0.01, 0.025, 0], atol=0.001)
    assert not found.offset_m.value.any()


def test_pushes_that_all_go_one_way_claim_nothing_and_say_so(tmp_path, capsys):
    speeds = np.linspace(0.03, 0.1, 8)
    tracks = Tracks.join(
        push_tracks(speed, yaw=0, start_s=100 + 3.5 * n, noise=(3e-4, 0.002), seed=n)
        for n, speed in enumerate(speeds)
    )
    tracks.object[:, 1] += 0.004
    record(tmp_path / "a.bag", [(tracks, RIG)], "imported", "move", SETTINGS)
    assert main(["calibrate", str(tmp_path / "a.bag")]) == 0
    said = capsys.readouterr().out
    assert "in every direction" in said and "box_offset_m" not in said and "nothing to" not in said


def test_an_offset_is_not_taken_for_a_delay_where_speed_goes_with_direction():
    tracks = Tracks.join(
        push_tracks(
            0.03 + 0.06 * (n % 2), yaw=np.pi * n, start_s=100 + 3.5 * n, noise=(2e-4, 0), seed=n
        )
        for n in range(10)
    )
    tracks.object[:, 1] += 0.005
    delay_s, within_s = calibrate([(tracks, RIG)], SETTINGS).delay_s
    assert abs(delay_s) < within_s


def test_the_printed_setting_mends_the_recording(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    true, tracks = session(16), session(16)
    tracks.object[:, 1:3] += [0.004, -0.003]
    record("off.bag", [(tracks, RIG)], "imported", "move", SETTINGS)
    assert any(read_recording("off.bag").pushes["misfit"])
    assert main(["calibrate", "off.bag"]) == 0
    (tmp_path / "fix.yaml").write_text(re.search("sampling: .*", capsys.readouterr().out)[0])
    assert main(["edit", "off.bag", "-o", "mended.bag", "--config", "fix.yaml"]) == 0
    mended = read_recording("mended.bag").pushes
    np.testing.assert_allclose(mended["x0"], [p.row.x0 for p in pushes_of(true)], atol=0.001)
    assert not any(mended["misfit"])


def test_too_few_pushes_are_refused():
    with pytest.raises(PushlabError, match="found 2 pushes"):
        calibrate([(late_session(0.1, count=2), RIG)], SETTINGS)


def test_the_setting_undoes_a_delay():
    settings = load_settings(overrides={"sampling.box_delay_s": 0.12})
    corrected = samples_of(derive(late_session(0.12, 2), RIG, "move", settings))
    for name, column in samples_of(pushes_of(session(2))).items():
        assert corrected[name] == pytest.approx(column, abs=1e-6)


def test_command_adds_the_latency_that_the_bridge_already_took_off(tmp_path, capsys):
    settings = load_settings(overrides={"bridge.latency_s": 0.2})
    record(tmp_path / "late.bag", [(late_session(0.1), RIG)], "imported", "move", settings)
    assert main(["latency", str(tmp_path / "late.bag")]) == 0
    advised_s = capsys.readouterr().out.split("latency_s: ")[1][:5]
    assert float(advised_s) == pytest.approx(0.3, abs=0.012)
