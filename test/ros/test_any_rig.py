"""Robots and motion capture, live: the marker's bridge, and one stated frame."""

import time

import numpy as np
import pytest
import rospy
from foreign_bags import TF, packed
from geometry_msgs.msg import PointStamped, PoseStamped
from live import node, program, wait_until
from scripted_pushes import RADIUS_M, push_tracks, pushes_of, ticks
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from pushlab.data import Tracks
from pushlab.geometry import inverted, pose_matrix
from pushlab.reframing import reframed
from pushlab.ros import messages
from pushlab.settings import load_settings
from pushlab.simulation.rig import SimulatedRig
from pushlab.storage.camera_bag import CameraBagWriter
from pushlab.storage.recording.reader import read_recording

BOX = "0.18 0.12 0.06"
PUSH = push_tracks(spin=-0.2, offset=0.8, noise=(1e-4, 5e-4))
CAMERA = (0.2, -0.3, 0.8, 0.92, 0.0, 0.0, -0.39)  # in base_link
SEEN = reframed(PUSH, inverted(pose_matrix(CAMERA)))
POINTING_DOWN = (1.0, 0.0, 0.0, 0.0)


def head(row, frame):
    return messages.header(row[0], frame)


def transform(row, parent, child):
    return TFMessage([messages.transform_message(head(row, parent), child, row[1:])])


def play(tracks, **senders):
    for chunk in ticks(tracks):
        for stream, send in senders.items():
            for row in chunk.streams()[stream]:
                send(row)
        time.sleep(0.008)


def assert_is_the_push(folder, frame):
    (path,) = folder.glob("*.bag")
    recording, (expected,) = read_recording(path), pushes_of(PUSH)
    assert recording.rig.frame_id == frame
    for name in ("x0", "y0", "x1", "y1", "tip_x0", "tip_y1", "tip_z0"):
        assert recording.pushes[name] == pytest.approx([getattr(expected.row, name)], abs=0.001)


@pytest.fixture
def mounted_camera(ros_master):
    publisher = rospy.Publisher("/tf_static", TFMessage, queue_size=1, latch=True)
    publisher.publish(transform([1.0, *CAMERA], "base_link", "cam"))
    yield
    publisher.unregister()


def launch(folder, *arguments):
    rig = ["camera:=none", f"box:={BOX}", f"marker_radius:={RADIUS_M}", f"output:={folder}"]
    return program("roslaunch", "trainer", "collect_rotate.launch", *rig, "pushes:=1", *arguments)


def wait_for_bridges(hear, send_first_rows):
    """Until both bodies come through, and the recorder hears them."""
    heard = [hear("/pushlab/box/pose", PoseStamped), hear("/pushlab/marker/point", PointStamped)]
    stamps_s = iter(PUSH.object[0, 0] - 60 + 0.01 * np.arange(5000))

    def both_flow():
        send_first_rows(next(stamps_s))
        return min(map(len, heard)) > 50

    wait_until(both_flow)


def test_an_arm_and_motion_capture_need_no_camera(hear, speak, tmp_path):
    """The arm logs a point high on its rod, and names no frame."""
    sources = ["tracker:=topic", "pose_topic:=/mocap/box", "marker:=topic", "marker_topic:=tip"]
    with launch(tmp_path, *sources) as running:
        running.says("rotate: 0 pushes")
        box, tip = speak("/mocap/box", PoseStamped), speak("/tip", PoseStamped)

        def send_box(row):
            box.publish(messages.pose_message(head(row, "world"), row[1:]))

        def send_tip(row):
            place = (row[1], row[2], row[3] + 0.14, *POINTING_DOWN)
            tip.publish(messages.pose_message(head(row, ""), place))

        def send_first_rows(stamp_s):
            send_box([stamp_s, *PUSH.object[0, 1:]])
            send_tip([stamp_s, *PUSH.marker[0, 1:]])

        wait_for_bridges(hear, send_first_rows)
        with program("pushlab", "check", "--seconds", "1") as check:
            wait_until(
                lambda: send_first_rows(PUSH.object[0, 0] - 0.5) or check.process.poll() is not None
            )
            assert "marker" in check.output() and "color" not in check.output()
        play(PUSH, object=send_box, marker=send_tip)
        running.ends()
        for words in ("names no frame", "upright rod", "up in world", "pushes are in frame world"):
            assert words in running.output()
    assert_is_the_push(tmp_path, "world")


def test_a_tag_and_a_tool_on_tf_give_pushes_in_the_stated_frame(
    mounted_camera, hear, speak, tmp_path
):
    sources = ["tracker:=tf", "object:=tag_0", "marker:=tf", "marker_frame:=tool0"]
    with launch(tmp_path, *sources, "table_frame:=base_link") as running:
        running.says("rotate: 0 pushes")
        tf = speak("/tf", TFMessage)

        def send_tag(row):
            tf.publish(transform(row, "cam", "tag_0"))

        def send_tool(row):
            tf.publish(transform([*row, *POINTING_DOWN], "base_link", "tool0"))

        def send_first_rows(stamp_s):
            send_tag([stamp_s, *SEEN.object[0, 1:]])
            send_tool([stamp_s, *PUSH.marker[0, 1:]])

        wait_for_bridges(hear, send_first_rows)
        play(Tracks(SEEN.object, PUSH.marker), object=send_tag, marker=send_tool)
        running.ends()
    assert_is_the_push(tmp_path, "base_link")


@pytest.mark.parametrize("first", ["camera", "arm"])
def test_the_frame_does_not_depend_on_what_started_first(mounted_camera, speak, tmp_path, first):
    rig = {"box": BOX, "marker_radius": RADIUS_M}
    with node("recorder", label="rotate", output=tmp_path, pushes=1, **rig) as recorder:
        box, table = (speak(f"/pushlab/{name}/pose", PoseStamped) for name in ("box", "table"))
        marker = speak("/pushlab/marker/point", PointStamped)
        senders = {
            "table": lambda row: table.publish(messages.table_message(head(row, "cam"), row[1:])),
            "object": lambda row: box.publish(messages.pose_message(head(row, "cam"), row[1:])),
            "marker": lambda row: marker.publish(
                messages.point_message(head(row, "base_link"), row[1:])
            ),
        }
        planes = np.column_stack([PUSH.object[:, 0], SEEN.table[[0] * len(PUSH.object), 1:]])
        tracks = Tracks(SEEN.object, PUSH.marker, table=planes)
        for stream in ("table", "object") if first == "camera" else ("marker",):
            row = tracks.streams()[stream][0]
            senders[stream]([row[0] - 0.1, *row[1:]])
        time.sleep(0.5)
        play(tracks, **senders)
        assert recorder.ends() == 0
    assert_is_the_push(tmp_path, "base_link")


def test_a_tool_is_followed_while_its_wrist_is_still_and_the_shoulder_moves(hear, speak):
    points = hear("/pushlab/marker/point", PointStamped)
    tool = {"marker": "tf", "marker_frame": "tool0", "marker_radius": 0.01}
    with node("marker_bridge", table_frame="base_link", **tool) as bridge:
        tf, steps = speak("/tf", TFMessage), iter(range(10**6))

        def has_followed():
            step = next(steps)
            stamp_s, wrist_m = 200 + 0.02 * step, 0.001 * min(len(points), 5)
            tf.publish(transform([stamp_s, 0.001 * step, 0, 0, 0, 0, 0, 1], "base_link", "forearm"))
            tf.publish(transform([stamp_s, 0.3, wrist_m, 0, 0, 0, 0, 1], "forearm", "tool0"))
            assert step < 3000, bridge.output()
            return len(points) > 30

        wait_until(has_followed)
    last = points[-1]
    expected_m = 0.3 + 0.05 * (last.header.stamp.to_sec() - 200), 0.005
    assert (last.point.x, last.point.y) == pytest.approx(expected_m, abs=1e-6)


def test_a_camera_that_rides_on_the_arm_needs_a_stated_frame(speak):
    with node("marker_bridge", marker="tf", marker_frame="tool0", marker_radius=0.01) as bridge:
        box, tf = speak("/pushlab/box/pose", PoseStamped), speak("/tf", TFMessage)
        steps = iter(range(10**6))

        def has_ended():
            step = next(steps)
            row = [100 + 0.02 * step, 0.001 * step, 0, 0, *POINTING_DOWN]
            tf.publish(transform(row, "base_link", "wrist_camera"))
            box.publish(messages.pose_message(head(row, "wrist_camera"), row[1:]))
            return bridge.process.poll() is not None

        wait_until(has_ended, bridge.output)
        assert bridge.ends() == 1 and "table_frame:=" in bridge.output()


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"marker": "tf", "marker_radius": 0.01}, "add marker_frame:="),
        ({"marker": "topic", "marker_topic": "/tip"}, "add marker_radius:="),
        ({"marker": "colour"}, "choose color, topic or tf"),
    ],
)
def test_a_bad_start_names_its_cause(ros_master, parameters, cause):
    with node("marker_bridge", **parameters) as bridge:
        assert bridge.ends() == 1
        assert cause in bridge.output()


def test_a_late_listener_gets_every_static_transform_of_a_bag(hear, tmp_path):
    path = tmp_path / "camera.bag"
    with SimulatedRig(load_settings()) as rig, CameraBagWriter(path) as bag:
        frame = next(rig.rest(0.1)).images
        for child in ("mount", "tag"):
            raw = packed(TF, [1.0, *CAMERA], "base_link", child)
            bag.write_raw("/tf_static", "tf2_msgs/TFMessage", frame.color_stamp_s, raw)
        bag.write(frame)
        for seconds in (0.1, 600):
            bag.write_raw("/note", "std_msgs/String", frame.color_stamp_s + seconds, bytes(4))
    notes = hear("/note", String)
    with node("bag_player", bag=path) as player:
        wait_until(lambda: notes, player.output)
        statics = hear("/tf_static", TFMessage)
        wait_until(lambda: statics, player.output)
    assert {each.child_frame_id for each in statics[0].transforms} == {"mount", "tag"}
