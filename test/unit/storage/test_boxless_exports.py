import numpy as np
import pytest

import pushlab
from pushlab.cli.main import main
from pushlab.columns import END_POSE, START_POSE, STROKE
from pushlab.data import Push, PushRow, Rig, Tracks
from pushlab.settings import load_settings
from pushlab.storage.recording.writer import RecordingWriter


def test_the_exported_pushes_of_a_recording_without_box_poses_load_as_it_does(tmp_path):
    bag, csv = tmp_path / "boxless.bag", tmp_path / "pushes.csv"
    with RecordingWriter(bag, "camera", "move", Rig(None, 0.01), load_settings()) as writer:
        for n in range(6):
            stroke = dict(zip(STROKE, (0.1, 0.01 * n, 0.15, 0.01 * n)))
            row = PushRow(push=n, label="move", t0=5.0 * n + 1, t1=5.0 * n + 2, samples=2, **stroke)
            writer.append(
                Tracks(), [Push(row, {"t": np.r_[row.t0, row.t1], "depth_0": np.ones(2)})]
            )
    assert main(["export", str(bag), "--what", "pushes", "-o", str(csv)]) == 0
    recorded, exported = pushlab.load_data(bag), pushlab.load_data(csv)
    for name in (*START_POSE, *END_POSE, *STROKE):
        np.testing.assert_allclose(exported.pushes[name], recorded.pushes[name])
    assert len(pushlab.load_data([bag, csv]).pushes["push"]) == 6
    with pytest.raises(pushlab.PushlabError, match="box was not tracked"):
        pushlab.train(exported, "outcome")
