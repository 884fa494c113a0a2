"""The original's commands on an object of which they are told nothing."""

import numpy as np
import pytest
from live import program
from visualization_msgs.msg import Marker, MarkerArray

from pushlab.simulation.objects import tee
from pushlab.storage.dataset import load_dataset
from pushlab.storage.recording.reader import read_recording


def collect(label, folder):
    arguments = "camera:=sim", "shape:=scan", "seed:=1", "pushes:=2", f"output:={folder}"
    with program("roslaunch", "trainer", f"collect_{label}.launch", *arguments) as launch:
        launch.ends()
        return launch.output()


def test_a_scan_from_one_launch_serves_the_next_and_their_pushes_pool(tmp_path, hear):
    shapes, views = hear("/pushlab/box/shape", Marker), hear("/pushlab/view", MarkerArray)
    collect("move", tmp_path)
    assert "going on from the scan" in collect("rotate", tmp_path)

    first, second = (read_recording(path).rig.shape for path in sorted(tmp_path.glob("*.bag")))
    assert second.matches(tee())
    assert first.aligned_to(second) == pytest.approx(np.eye(4), abs=0.05)
    samples = load_dataset([tmp_path]).samples
    turns_rad_m = abs(samples["wz"]) / np.hypot(samples["vx"], samples["vy"])
    move, rotate = (np.median(turns_rad_m[samples[label] == 1]) for label in ("move", "rotate"))
    assert move < 3 < rotate
    assert len(shapes[-1].points) > 1000
    assert {"box", "zones", "contact"} <= {each.ns for view in views for each in view.markers}
