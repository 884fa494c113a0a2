"""Running `pushlab import` on one known push, in the working folder."""

import numpy as np
from foreign_bags import POINT, POSE_STAMPED, series
from stored_pushes import RIG_FLAGS, SPEED_M_S, one_push

from pushlab.cli.main import main
from pushlab.data import row_count
from pushlab.storage.recording.reader import read_recording

PUSH = one_push()
BOX, MARKER = series("/box", POSE_STAMPED, PUSH.object), series("/ball", POINT, PUSH.marker)


def run_import(*words, output="out.bag"):
    return main(["import", *RIG_FLAGS, "--label", "move", "-o", output, *map(str, words)])


def imported(*words, output="out.bag"):
    assert run_import(*words, output=output) == 0
    return read_recording(output)


def assert_one_true_push(recording):
    assert row_count(recording.pushes) == 1
    assert row_count(recording.samples) > 20
    speeds = np.hypot(recording.samples["vx"], recording.samples["vy"])
    np.testing.assert_allclose(speeds, SPEED_M_S, atol=0.005)


def assert_refused(capsys, tmp_path, words, *arguments):
    before = set(tmp_path.iterdir())
    assert run_import(*arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert set(tmp_path.iterdir()) == before
