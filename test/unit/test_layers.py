"""Imports point one way, and ROS stays in pushlab.ros."""

import ast
from pathlib import Path

import pytest

from pushlab import data

BELOW = {
    "shapes": (),
    "camera": (),
    "perception": ("camera",),
    "motion": (),
    "simulation": ("perception",),
    "storage": ("camera", "motion"),
    "importing": ("motion", "storage"),
    "learning": ("motion",),
    "steering": ("learning",),
    "control": ("perception", "motion", "learning", "steering"),
    "guidance": ("camera", "perception", "motion"),
    "reporting": ("motion", "storage", "learning"),
}
ROS = {"rospy", "rosbag", "roslib", "tf2_ros", "cv_bridge", "trainer", "std_msgs", "sensor_msgs"}


def imported_by(layer):
    for path in (Path(data.__file__).parent / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((prefix + alias.name).split(".") for alias in node.names)


@pytest.mark.parametrize("layer", BELOW)
def test_a_layer_imports_only_those_below_it(layer):
    names = list(imported_by(layer))
    used = {name[1] for name in names if name[0] == "pushlab"}
    assert used
    assert used & {*BELOW, "cli", "ros", "api"} <= {layer, "shapes", *BELOW[layer]}
    assert not ROS & {name[0] for name in names}
