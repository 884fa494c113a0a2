"""The Kinect node's start, against a stand-in for a libfreenect that was built from source."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from live import program, wait_until
from sensor_msgs.msg import Image

from pushlab.camera.topics import KINECT_TOPICS

STAND_IN = Path(__file__).parents[1] / "support/freenect_stand_in.c"


@pytest.fixture(scope="module")
def kinect(ros_master, tmp_path_factory):
    """kinect(openings) runs the node; the stand-in says what the letters mean."""
    folder = tmp_path_factory.mktemp("libfreenect")
    command = ["cc", "-shared", "-fPIC", STAND_IN, "-o", folder / "libfreenect.so.0"]
    subprocess.run(command, check=True)
    libraries = f"LD_LIBRARY_PATH={folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"

    def start(openings):
        node = "rosrun", "trainer", "kinect", f"__name:=kinect_{openings}"
        return program("env", libraries, f"OPENINGS={openings}", *node)

    return start


def test_a_kinect_that_leaves_the_bus_as_it_starts_is_waited_for(kinect, hear):
    depths = hear(KINECT_TOPICS["depth"], Image)
    with kinect("afauw") as node:
        wait_until(lambda: depths or node.process.poll() is not None)
        assert depths, node.output()
        assert node.output().count("waiting for the Kinect") == 1


def test_a_fault_that_lasts_ends_the_node_and_is_named(kinect, hear):
    causes = {
        "a": "no Kinect found",
        "f": "will not open",
        "s": "sends no color or depth; try another USB port",
        "c": "sends no depth; try another USB port",
        "d": "sends no color; try another USB port",
    }
    images = [hear(KINECT_TOPICS[role], Image) for role in ("color", "depth")]
    with contextlib.ExitStack() as stack:  # all at once, since each waits out its patience
        nodes = {openings: stack.enter_context(kinect(openings)) for openings in causes}
        for openings, node in nodes.items():
            assert node.ends() == 1
            (fatal,) = (line for line in node.output().splitlines() if "FATAL" in line)
            assert causes[openings] in fatal
    assert images == [[], []]


def test_ctrl_c_ends_the_wait(kinect):
    with kinect("f") as node:
        node.says("waiting for the Kinect")
        node.process.send_signal(signal.SIGINT)
        assert node.ends() == 0
