"""The recorder, on a real master, fed with tracks whose samples are known."""

import os
import pty
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
import rospy
from geometry_msgs.msg import PointStamped, PoseStamped
from live import node, program, wait_until
from scripted_pushes import RADIUS_M, START_S, during, push_tracks, pushes_of, samples_of, ticks
from std_msgs.msg import String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from pushlab import api
from pushlab.data import Tracks
from pushlab.ros import messages
from pushlab.storage.recording.reader import read_recording

RIG = {"box": "0.18 0.12 0.06", "marker_radius": RADIUS_M}


def pushes(count, first=0, **how):
    starts_s = START_S + 3.5 * np.arange(first, first + count)
    return Tracks.join(push_tracks(start_s=start_s, **how) for start_s in starts_s)


@pytest.fixture
def play(speak):
    """Publishes tracks several times faster than they happened."""
    publishers = []

    def publish(tracks, box_frame="cam", each_pose=lambda row: None):
        if not publishers:
            publishers.append(speak("/pushlab/box/pose", PoseStamped))
            publishers.append(speak("/pushlab/marker/point", PointStamped))
            publishers.append(speak("/pushlab/table/pose", PoseStamped))
        box, marker, table = publishers
        for chunk in ticks(tracks):
            for row in chunk.table:
                table.publish(messages.table_message(messages.header(row[0], "cam"), row[1:]))
            for row in chunk.marker:
                marker.publish(messages.point_message(messages.header(row[0], "cam"), row[1:]))
            for row in chunk.object:
                box.publish(messages.pose_message(messages.header(row[0], box_frame), row[1:]))
                each_pose(row)
            time.sleep(0.006)

    return publish


def recorded(folder):
    (path,) = folder.glob("*.bag")
    return read_recording(path)


def call(service):
    return rospy.ServiceProxy(f"/pushlab/recorder/{service}", Trigger)()


def test_it_exits_after_n_pushes_with_the_offline_samples(play, tmp_path):
    with node("recorder", label="move", output=tmp_path, pushes=2, **RIG) as recorder:
        play(pushes(2))
        assert recorder.ends() == 0
        assert "move: 2 pushes" in recorder.output()
    expected = samples_of(pushes_of(pushes(2)))
    for column in ("t", "y", "vx", "wz"):
        np.testing.assert_allclose(recorded(tmp_path).samples[column], expected[column], 0, 1e-6)


def test_a_kill_loses_no_finished_push_and_a_wrong_touch_is_flagged_and_kept(play, tmp_path):
    with node("recorder", label="move", output=tmp_path, **RIG) as recorder:
        play(pushes(2, offset=0.9))
        recorder.says("push 1:")
        recorder.process.send_signal(signal.SIGKILL)
        assert "which is rotate, not move" in recorder.output()
    assert [bool(flag) for flag in recorded(tmp_path).pushes["flag"]] == [True, True]


def test_the_last_push_is_saved_when_the_topics_fall_silent(play, tmp_path):
    with node("recorder", label="move", output=tmp_path, pushes=1, **RIG) as recorder:
        play(during(pushes(1), START_S, START_S + 2.3))
        assert recorder.ends() == 0
    samples = recorded(tmp_path).samples
    np.testing.assert_allclose(np.hypot(samples["vx"], samples["vy"]), 0.05, atol=0.002)


@pytest.mark.parametrize("is_stopped", [False, True])
def test_what_was_guessed_of_the_last_push_is_said(play, tmp_path, is_stopped):
    tracks = during(pushes(1), START_S, START_S + 2.3)
    with node("recorder", label="move", output=tmp_path, pushes=1, **RIG) as recorder:
        play(replace(tracks, marker=tracks.marker + np.array([0, 0, 0, 0.14])))
        if is_stopped:
            time.sleep(1)
            recorder.process.send_signal(signal.SIGINT)
        assert recorder.ends() == 0
        assert "push 0:" in recorder.output() and "upright rod" in recorder.output()


def test_pause_resume_and_discard_as_services(play, hear, tmp_path):
    statuses = hear("/pushlab/recorder/status", String)
    with node("recorder", label="move", output=tmp_path, **RIG) as recorder:
        recorder.says("move: 0 pushes")
        assert not call("discard").success
        play(pushes(2))
        recorder.says("push 1:")
        assert call("discard").success
        assert call("pause").success
        play(pushes(1, first=2))
        wait_until(lambda: statuses and statuses[-1].data.startswith("paused"))
        time.sleep(1)
        assert call("resume").success
        play(pushes(1, first=3))
        recorder.says("push 2:")
    assert np.round(recorded(tmp_path).pushes["t0"] - START_S).tolist() in ([1, 11], [1, 12])


def test_single_keys_discard_pause_and_stop(play, tmp_path):
    keyboard, terminal = pty.openpty()
    words = [f"_{name}:={value}" for name, value in RIG.items()]
    command = ["rosrun", "trainer", "recorder", "__ns:=/pushlab", "__name:=keyed", *words]

    def own_the_terminal():
        os.close(os.open(os.ttyname(terminal), os.O_RDWR))

    command = ["sh", "-c", '"$@"; exit $?', "sh", *command, f"_output:={tmp_path}"]
    with program(*command, stdin=terminal, preexec_fn=own_the_terminal) as recorder:
        recorder.says("keys:")
        play(pushes(2))
        recorder.says("push 1:")
        os.write(keyboard, b"d q")
        assert recorder.ends() == 0
        assert "discarded push 1\npaused" in recorder.output()
    assert recorded(tmp_path).pushes["push"].tolist() == [0]


def test_time_jumping_back_gives_a_message_and_no_false_sample(play, tmp_path):
    with node("recorder", label="move", output=tmp_path, pushes=2, **RIG) as recorder:
        play(pushes(1))
        play(pushes(1, yaw=1.0))
        assert recorder.ends() == 0
        assert "time jumped back" in recorder.output()
    samples = recorded(tmp_path).samples
    assert np.hypot(samples["vx"], samples["vy"]).max() == pytest.approx(0.05, abs=0.001)


def test_silence_and_mixed_clocks_are_named(play, tmp_path):
    tracks = pushes(1)
    tracks.object[:, 0] += 7.0
    with node("recorder", label="move", output=tmp_path, **RIG) as recorder:
        recorder.says("nothing publishes /pushlab/box/pose")
        play(Tracks(marker=tracks.marker[:1]))
        play(Tracks(object=tracks.object[:1]))
        recorder.says("object stamps are 7.0 s ahead of marker stamps")


def test_a_pose_waits_for_its_transform(play, speak, tmp_path):
    tracks = pushes(1)
    in_world = Tracks(tracks.object - np.eye(8)[1], tracks.marker, table=tracks.table)
    with node("recorder", label="move", output=tmp_path, pushes=1, **RIG) as recorder:
        play(Tracks(in_world.object[:1], tracks.marker[:1]), "world")
        recorder.says("move: 0 pushes")
        tf = speak("/tf", TFMessage)

        def trailing_transform(row):
            head = messages.header(row[0] - 0.02, "cam")
            tf.publish([messages.transform_message(head, "world", (1.0, 0.0, 0.0))])

        play(in_world, "world", trailing_transform)
        assert recorder.ends() == 0
    poses = recorded(tmp_path).tracks.object
    assert len(poses) > 60
    np.testing.assert_allclose(
        poses[:, 1], np.interp(poses[:, 0], *tracks.object[:, :2].T), 0, 1e-6
    )


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("label:=mvoe", "unknown label 'mvoe'"),
        ("box:=180 120 60", "not millimetres"),
        ("config:=typo.yaml", "did you mean 'marker.color'"),
    ],
)
def test_a_bad_argument_ends_the_launch_and_leaves_no_file(ros_master, tmp_path, argument, cause):
    (tmp_path / "typo.yaml").write_text("marker: {colour: red}")
    command = ["roslaunch", "trainer", "collect.launch", "label:=move", "camera:=none", "output:=."]
    with program(*command, argument, cwd=tmp_path) as launch:
        launch.ends()
        assert cause in launch.output()
    assert not list(tmp_path.glob("*.bag"))


def test_predict_launch_names_the_motion_and_shows_the_next_pose(hear, tmp_path):
    from pushlab.cli.main import main

    for label in ("move", "rotate"):
        assert not main(f"simulate -o {tmp_path}/{label}.bag --label {label} --pushes 10".split())
    for task in ("motion", "outcome"):
        api.save_model(api.train(api.load_data(tmp_path), task), tmp_path / f"{task}.json")
    labels = hear("/pushlab/prediction/label", String)
    ghosts = hear("/pushlab/prediction/pose", PoseStamped)
    command = ["roslaunch", "trainer", "predict.launch", "camera:=sim", "label:=rotate"]
    models = ["motion_model:=motion.json", "outcome_model:=outcome.json", "seed:=1"]

    def named():
        return [label.data for label in labels if label.data in ("move", "rotate")]

    with program(*command, *models, cwd=tmp_path) as launch:
        wait_until(lambda: len(named()) > 20 and len(ghosts) > 5, launch.output)
    assert named().count("rotate") > 0.8 * len(named())
    assert 0.6 < ghosts[-1].pose.position.z < 1.2
