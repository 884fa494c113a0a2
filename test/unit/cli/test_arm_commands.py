"""The simulated arm's camera bag, tracked and checked with its tool taken from tf."""

import numpy as np
import pytest

from pushlab.cli.main import main
from pushlab.settings import load_settings
from pushlab.simulation.arm import ArmStandIn
from pushlab.simulation.rig import SimulatedRig
from pushlab.storage.recording.reader import read_recording

TOOL = ["--marker-frame", "tool_tip", "--marker-radius", "0.012"]


@pytest.fixture(scope="module")
def camera_bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("arm") / "camera.bag"
    assert main(f"simulate -o {path} --arm --label rotate --pushes 1 --images".split()) == 0
    yield str(path)
    path.unlink()


def test_the_push_is_where_the_arm_made_it(camera_bag, tmp_path):
    words = ["track", camera_bag, "-o", f"{tmp_path}/a.bag", "--label", "rotate", *TOOL]
    assert main([*words, "--table-frame", "base_link"]) == 0
    recording = read_recording(tmp_path / "a.bag")
    with SimulatedRig(load_settings(), arm=True) as rig:
        ticks = list(rig.session("rotate", 1, render=False))
    start, end = (
        ArmStandIn(rig.scene).base_from_table @ ticks[i].truth.table_from_box for i in (0, -1)
    )
    found = [recording.pushes[name][0] for name in ("x0", "y0", "x1", "y1")]
    np.testing.assert_allclose(found, [*start[:2, 3], *end[:2, 3]], atol=0.002)
    assert recording.rig.frame_id == "base_link" and not len(recording.tracks.nearby)


def test_check_judges_the_tool_and_looks_for_no_colour(camera_bag, capsys):
    assert main(["check", camera_bag, "--seconds", "1", *TOOL]) == 0
    assert "from tool_tip, 30 Hz" in capsys.readouterr().out


@pytest.mark.parametrize(
    "flags, words",
    [(TOOL[:2], "add --marker-radius"), ([*TOOL, "--table-frame", "map"], "joins that to 'map'")],
)
def test_what_is_missing_is_named_and_nothing_is_left(camera_bag, tmp_path, capsys, flags, words):
    assert main(["track", camera_bag, "-o", f"{tmp_path}/a.bag", *flags]) == 1
    assert words in capsys.readouterr().err and not list(tmp_path.iterdir())
