import pytest
from scripted_pushes import RIG, SETTINGS, pushes_of, samples_of, session

from pushlab.cli.main import main
from pushlab.data import Rig
from pushlab.errors import PushlabError
from pushlab.motion.latency import estimate_latency
from pushlab.motion.stream import derive
from pushlab.settings import load_settings
from pushlab.storage.recording.recorder import record


def late_session(delay_s, count=12):
    tracks = session(count)
    tracks.object[:, 0] += delay_s
    return tracks


@pytest.mark.parametrize("delay_s", [-0.05, 0, 0.12, 0.4])
def test_delay_is_found_despite_a_wrong_marker_radius(delay_s):
    rig = Rig(RIG.shape, RIG.marker_radius_m + 0.002)
    found = estimate_latency([(late_session(delay_s), rig)], SETTINGS)
    assert found.delay_s == pytest.approx(delay_s, abs=0.012)
    assert found.low_s < found.delay_s < found.high_s
    assert found.gap_m == pytest.approx(-0.002, abs=0.001)


def test_too_few_pushes_are_refused():
    with pytest.raises(PushlabError, match="found 2 pushes"):
        estimate_latency([(late_session(0.1, count=2), RIG)], SETTINGS)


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
