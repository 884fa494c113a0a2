"""The camera's nodes and launch files, on a real master."""

import contextlib
import glob
import itertools
import re
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
import rospy
from camera_messages import image, info, picture
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from dynamic_reconfigure.client import Client
from geometry_msgs.msg import PointStamped, PoseStamped, Vector3
from live import PATIENCE_S, program, wait_until
from live_camera import CAPTURE, at_30_hz
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from pushlab.camera.topics import KINECT_TOPICS
from pushlab.data import Camera, Tracks
from pushlab.perception.frame_tracker import FrameTracker
from pushlab.ros import messages
from pushlab.ros.camera_input import CameraInput
from pushlab.ros.camera_output import CameraOutput
from pushlab.ros.master import running
from pushlab.settings import load_settings
from pushlab.simulation.rig import SimulatedRig
from pushlab.storage.camera_bag import CameraBagWriter, read_frames

BGR, DEPTH_MM = picture(Camera())


@pytest.fixture
def output(ros_master):
    camera = CameraOutput()
    yield camera
    for each in camera.publishers.values():
        each.publisher.unregister()


@pytest.fixture(scope="module")
def frames():
    with SimulatedRig(load_settings(), 1) as rig:
        return [tick.frame for tick in itertools.islice(rig.session("move", 1), 45)]


def test_slow_processing_drops_frames_and_does_not_lag(output):
    sent = []

    def publish(stamp_s):
        color = image(BGR, "bgr8", stamp_s)
        color.message.header.stamp.nanosec |= 1  # finer than a float holds
        sent.append(color.stamp_ns)
        if len(sent) > 10:  # its topic may connect after the images'
            output.publish_packet("camera_info", info(Camera()))
        output.publish_packet("color", color)
        output.publish_packet("depth", image(DEPTH_MM, "16UC1", stamp_s))

    camera, behind = CameraInput(load_settings(), KINECT_TOPICS), []
    with contextlib.closing(camera), at_30_hz(publish):
        wait_until(lambda: camera.take(0.1), camera.fault)
        while len(behind) < 40:
            frame = camera.take(PATIENCE_S)
            time.sleep(0.1)
            stamp = camera.header(frame.color_stamp_s, frame).stamp
            behind.append(len(sent) - sent.index(stamp.to_nsec()))
    assert np.median(behind[-15:]) <= 9  # frames, so 0.3 s
    assert camera.skipped["too slow"] >= len(sent) / 3


def test_a_played_bag_gives_the_offline_tracks_and_ends_the_launch(
    frames, hear, ros_master, tmp_path
):
    with CameraBagWriter(tmp_path / "camera.bag") as bag:
        for frame in frames:
            bag.write(frame)
        bag.write_raw("/other", "std_msgs/String", frames[9].color_stamp_s, b"\2\0\0\0hi")
    poses, points = (
        hear("/pushlab/box/pose", PoseStamped),
        hear("/pushlab/marker/point", PointStamped),
    )
    clocks, others = hear("/clock", Clock), hear("/other", String)
    command = [
        "roslaunch",
        "trainer",
        "camera.launch",
        "camera:=bag",
        "bag:=camera.bag",
        "rate:=0.15",  # so that the backlog outlasts a second's stall, and no frame is dropped
    ]
    command += ["images:=true", "output:=out"]
    with running(command, ros_master, cwd=tmp_path, **CAPTURE) as launch:
        assert "the bag has ended" in launch.communicate(timeout=PATIENCE_S)[0]
    offline = FrameTracker(load_settings())
    tracks = Tracks.join(map(offline.update, read_frames(tmp_path / "camera.bag", load_settings())))
    boxes = [[m.header.stamp.to_sec(), *messages.xyz(m.pose.position)] for m in poses]
    markers = [[m.header.stamp.to_sec(), *messages.xyz(m.point)] for m in points]
    assert len(boxes) >= 40 and len(markers) >= 20
    np.testing.assert_allclose(boxes, tracks.object[:, :4], rtol=0, atol=1e-6)
    np.testing.assert_allclose(markers, tracks.marker, rtol=0, atol=1e-6)
    assert clocks[0].clock.to_sec() == pytest.approx(frames[0].color_stamp_s, abs=0.05)
    assert [each.data for each in others] == ["hi"]
    assert not rospy.has_param("/use_sim_time")
    (recorded,) = (tmp_path / "out/images").iterdir()
    np.testing.assert_array_equal(
        list(read_frames(recorded, load_settings()))[44].color_bgr, frames[44].color_bgr
    )


def test_a_wrongly_given_size_is_replaced_on_the_topic_and_named(frames, hear, output, ros_master):
    def publish(stamp_s):
        output.publish(replace(frames[0], color_stamp_s=stamp_s, depth_stamp_s=stamp_s + 0.012))

    sizes = hear("/pushlab/box/size", Vector3)
    command = ["roslaunch", "trainer", "camera.launch", "camera:=none", "box:=0.168 0.13 0.06"]
    environment = {**ros_master, "PYTHONUNBUFFERED": "1"}
    with running(command, environment, **CAPTURE) as launch, at_30_hz(publish):
        wait_until(lambda: sizes)
    assert messages.xyz(sizes[-1]) == pytest.approx((0.18, 0.12, 0.06), abs=0.002)
    assert "the given 0.168 x 0.130 x 0.060 m does not fit" in launch.stdout.read()


def test_images_stop_before_the_disk_is_full(ros_master, tmp_path):
    command = ["rosrun", "trainer", "image_recorder", f"_output:={tmp_path}", "_reserve_gb:=1e9"]
    result = subprocess.run(command, env=ros_master, timeout=PATIENCE_S, **CAPTURE)
    assert result.returncode == 1 and "free some space" in result.stdout
    assert not list(tmp_path.glob("images/*"))


def test_check_tuning_and_health_on_a_live_camera(frames, hear, output, ros_master):
    def check():
        return subprocess.run(["pushlab", "check", "--seconds", "2"], env=ros_master, **CAPTURE)

    def publish(stamp_s):
        output.publish(replace(frames[-1], color_stamp_s=stamp_s, depth_stamp_s=stamp_s + 0.012))

    def becomes(statuses, pattern):
        wait_until(lambda: statuses and re.match(pattern, statuses[-1].data))

    statuses, health = hear("/pushlab/marker/status", String), hear("/diagnostics", DiagnosticArray)
    pictures = hear("/pushlab/box/image", Image)
    command = ["roslaunch", "trainer", "camera.launch", "camera:=none", "marker_color:=purple"]
    with running(command, ros_master, stdout=subprocess.DEVNULL):
        becomes(statuses, "no frames: nothing arrives on /camera/depth_registered")
        wait_until(lambda: health and health[-1].status[0].level == DiagnosticStatus.ERROR)
        assert re.search("FAIL color .*advertised but silent", check().stdout)
        with at_30_hz(publish):
            becomes(statuses, "lost")
            assert rospy.ServiceProxy("/pushlab/marker/learn_color", Trigger)().success
            becomes(statuses, "tracking")
            result = check()
            assert result.returncode == 0, result.stdout
            with contextlib.closing(Client("/pushlab/marker_tracker", PATIENCE_S)) as sliders:
                sliders.update_configuration({"hue_low": 130, "hue_high": 140})
            becomes(statuses, "lost")
            wait_until(lambda: pictures and health[-1].status[0].level == DiagnosticStatus.OK)


def losses(status):
    return {pair.key: pair.value for pair in status.values}["losses"]


def test_the_kinect_node_streams_reports_the_loss_and_obeys_ctrl_c(hear, ros_master, tmp_path):
    fakenect = glob.glob("/usr/lib/*/fakenect")
    if not fakenect:
        pytest.skip("libfreenect0.5 is not installed")
    names = []
    for k in range(60):
        for kind, head, pixels, late in (
            ("r", b"P6 640 480 255\n", BGR, 0),
            ("d", b"P5 640 480 65535\n", DEPTH_MM, 720_000),
        ):
            ticks = 2_000_000 * k + late
            names.append(f"{kind}-{1000 + ticks / 60e6:.6f}-{(ticks - 90_000_000) % 2**32}.pnm")
            (tmp_path / names[-1]).write_bytes(head + pixels.tobytes())
    names.insert(20, "")  # fakenect fails once here, as on unplugging, and then goes on
    (tmp_path / "INDEX.txt").write_text("\n".join(names) + "\n")
    colors, depths = (hear(KINECT_TOPICS[role], Image) for role in ("color", "depth"))
    infos, health = (
        hear(KINECT_TOPICS["camera_info"], CameraInfo),
        hear("/diagnostics", DiagnosticArray),
    )
    libraries = f"{fakenect[0]}:{ros_master.get('LD_LIBRARY_PATH', '')}"
    env = {**ros_master, "LD_LIBRARY_PATH": libraries, "FAKENECT_PATH": str(tmp_path)}
    env["PYTHONUNBUFFERED"] = "1"
    with running(["rosrun", "trainer", "kinect"], env, **CAPTURE) as node:
        wait_until(lambda: health and losses(health[-1].status[0]) == "2")
        assert health[-1].status[0].level == DiagnosticStatus.ERROR
    assert node.returncode == 0
    assert re.findall("Retrying|is back", node.stdout.read()) == ["Retrying", "is back", "Retrying"]
    assert (colors[-1].encoding, colors[-1].data) == ("rgb8", BGR.tobytes())
    assert (depths[-1].encoding, depths[-1].data) == ("16UC1", DEPTH_MM.tobytes())
    assert infos[-1].K == (525, 0, 319.5, 0, 525, 239.5, 0, 0, 1)
    steps_s = np.diff([each.header.stamp.to_sec() for each in depths[-25:]])  # across the wrap
    assert (
        np.median(steps_s) == pytest.approx(1 / 30, abs=0.001)
        and 0 < min(steps_s) <= max(steps_s) < 1
    )


def test_with_no_kinect_the_launch_says_so_and_names_the_simulator(ros_master):
    command = ["roslaunch", "trainer", "kinect.launch", "device:=99"]
    result = subprocess.run(command, env=ros_master, timeout=PATIENCE_S, **CAPTURE)
    assert "camera:=sim" in result.stdout and "Traceback" not in result.stdout


def test_with_no_camera_named_other_topics_are_found(frames, hear, ros_master, monkeypatch):
    for role in KINECT_TOPICS:
        monkeypatch.setitem(KINECT_TOPICS, role, f"/elsewhere/{role}")
    output, points = CameraOutput(), hear("/pushlab/marker/point", PointStamped)

    def publish(stamp_s):
        output.publish(replace(frames[-1], color_stamp_s=stamp_s, depth_stamp_s=stamp_s))

    command = "roslaunch", "trainer", "camera.launch", "camera:=none", "builtin:=false"
    with program(*command) as launch, at_30_hz(publish):
        launch.says("reading /elsewhere/color, /elsewhere/depth")
        wait_until(lambda: points)
    for each in output.publishers.values():
        each.publisher.unregister()
