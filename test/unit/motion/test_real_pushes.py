import json
import re

import numpy as np
import pytest
from scripted_pushes import pushes_of

from pushlab.data import Rig, Tracks
from pushlab.geometry import wrap_angle
from pushlab.shapes.cuboid import Cuboid


def planar_tracks(log):
    poses, tips = np.array(log["object_pose"]), np.array(log["tip_pose"])
    half_turn = poses[:, 3] / 2
    return Tracks(
        object=np.c_[poses[:, :3], np.zeros((len(poses), 3)), np.sin(half_turn), np.cos(half_turn)],
        marker=np.c_[tips[:, :3], np.zeros(len(tips))],
    )


def test_each_motion_capture_log_is_the_one_push_that_its_name_describes(real_data):
    paths = sorted((real_data / "pushes" / "timeseries").glob("*.json"))
    assert paths
    for path in paths:
        log = json.loads(path.read_text())
        place, angle = map(float, re.search(r"_s=(.*)_t=(.*)\.json", path.name).groups())
        (push,) = pushes_of(planar_tracks(log), rig=Rig(Cuboid((0.09, 0.09, 0.013)), 0.00475))
        row, (_, x, y, yaw) = push.row, log["object_pose"][-1]
        assert row.offset == pytest.approx(1 - 2 * place, abs=0.1), path.name
        assert row.angle == pytest.approx(angle, abs=0.05), path.name
        assert (row.x1, row.y1) == pytest.approx((x, y), abs=0.0005), path.name
        assert wrap_angle(row.yaw1 - yaw) == pytest.approx(0, abs=0.005), path.name
        assert np.hypot(push.samples["vx"], push.samples["vy"]).max() < 0.125, path.name
