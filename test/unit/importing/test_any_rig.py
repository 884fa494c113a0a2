"""Bags from arms and motion capture: tf frames, split runs, ROS 2, and one stated frame."""

import numpy as np
import pytest
from foreign_bags import ODOMETRY, POINT, POSE_STAMPED, TF, series, write_bag
from hypothesis import given
from hypothesis import strategies as st
from import_runs import BOX, MARKER, PUSH, assert_one_true_push, assert_refused, imported
from ros2_bags import write_ros2_bag
from stored_pushes import START_S, one_push, planar_rows, write_planar_csv

from pushlab.cli.main import main
from pushlab.data import row_count
from pushlab.geometry import inverted, pose_matrix
from pushlab.importing import pose_messages
from pushlab.reframing import reframed, reframed_rows
from pushlab.storage.spool import Spool
from pushlab.storage.tables import read_table

TOOL = np.column_stack([PUSH.marker, np.tile([1.0, 0, 0, 0], (len(PUSH.marker), 1))])
BASE = [0.5, -0.2, 0.1, 0, 0, np.sin(0.4), np.cos(0.4)]
MOUNT = series("/tf_static", TF, [[START_S, *BASE]], "map", "base_link")
IN_BASE = reframed(PUSH, inverted(pose_matrix(BASE)))
ON_TF = series("/tf", TF, PUSH.object, "map", "tag_0") + series("/tf", TF, TOOL, "map", "tool_tip")


@pytest.fixture(autouse=True)
def in_small_blocks(tmp_path, monkeypatch):
    """So that these short logs are read in many pieces, as long ones are."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pose_messages, "_BATCH", 17)


@pytest.mark.parametrize("flags", ["", "--object-frame /tag_0 --marker-frame tool_tip"])
def test_poses_that_are_only_on_tf(flags):
    recording = imported(write_bag("a.bag", ON_TF), *flags.split())
    assert_one_true_push(recording)
    np.testing.assert_allclose(recording.tracks.object, PUSH.object, 0, 1e-6)


def test_frames_that_could_be_the_box_or_are_absent_are_listed(tmp_path, capsys):
    write_bag("a.bag", ON_TF + MOUNT + series("/tf", TF, PUSH.object, "map", "tag_1"))
    assert_refused(capsys, tmp_path, "--object-frame tag_0 or tag_1", "a.bag")
    assert_refused(capsys, tmp_path, "choose from base_link, map", "a.bag", "--marker-frame", "x")
    assert_refused(capsys, tmp_path, "fixed by /tf_static", "a.bag", "--object-frame", "base_link")


def test_a_hidden_tag_is_a_hole_though_its_camera_moves_on():
    drift = np.column_stack([PUSH.object[:, 0], np.tile([0.0, 0, 0, 0, 0, 0, 1], (len(TOOL), 1))])
    drift[:, 3] = 1e-6 * np.arange(len(drift))
    tag = np.delete(PUSH.object, np.s_[40:52], axis=0)
    messages = series("/tf", TF, drift, "map", "eye") + series("/tf", TF, tag, "eye", "tag")
    recording = imported(write_bag("a.bag", messages + MARKER), "--table-frame", "map")
    assert len(recording.tracks.object) == len(tag) and recording.pushes["gap_s"] > 0.3


@pytest.mark.parametrize("on_tf", [False, True])
def test_a_tag_that_is_frozen_before_a_moving_camera_is_a_hole(on_tf):
    eye = TOOL + [0, 0, 0, 0.4, 0, 0, 0, 0]
    tag = reframed_rows("object", PUSH.object, inverted(pose_matrix(eye[:, 1:])))
    tag[40:52, 1:] = tag[39, 1:]
    box = (
        series("/tf", TF, tag, "eye", "tag") if on_tf else series("/box", POSE_STAMPED, tag, "eye")
    )
    recording = imported(write_bag("a.bag", series("/tf", TF, eye, "map", "eye") + box + MARKER))
    assert recording.rig.frame_id == "map" and recording.pushes["gap_s"] > 0.3


@pytest.mark.parametrize(
    "box, tool",
    [
        (series("/tf", TF, PUSH.object, "map", "crate"), series("/tool_pose", POSE_STAMPED, TOOL)),
        (series("/box", ODOMETRY, PUSH.object), series("/ee_pose", POSE_STAMPED, TOOL)),
        (
            series("/tf", TF, PUSH.object, "map", "ar_marker_3"),
            series("/tf", TF, TOOL, "map", "ee_link"),
        ),
    ],
)
def test_a_tool_is_known_by_its_name(box, tool):
    assert_one_true_push(imported(write_bag("a.bag", box + tool)))


def test_a_tool_is_moved_to_its_tip_by_the_setting(tmp_path):
    (tmp_path / "tool.yaml").write_text("marker: {origin_to_center_m: [0.02, 0, 0.2]}")
    flange = TOOL + [0, -0.02, 0, 0.2, 0, 0, 0, 0]  # it points down
    write_bag("a.bag", BOX + series("/tf", TF, flange, "map", "tool0"))
    recording = imported("a.bag", "--config", "tool.yaml")
    np.testing.assert_allclose(recording.tracks.marker, PUSH.marker, 0, 1e-6)


@pytest.mark.parametrize("messages", [BOX + MARKER, ON_TF], ids=["topics", "tf"])
def test_the_stated_frame_holds_the_pushes(messages, tmp_path, capsys):
    recording = imported(write_bag("a.bag", messages + MOUNT), "--table-frame", "/base_link")
    assert recording.rig.frame_id == "base_link"
    start = [recording.pushes[name][0] for name in ("x0", "y0")]
    assert start == pytest.approx(IN_BASE.object[0, 1:3], abs=5e-4)
    (tmp_path / "out.bag").unlink()
    assert_refused(capsys, tmp_path, "joins that to 'odom'", "a.bag", "--table-frame", "odom")


@pytest.mark.parametrize("what", ["samples", "pushes", "object", "marker"])
def test_exports_name_a_stated_frame(what, tmp_path):
    imported(write_bag("a.bag", BOX + MARKER + MOUNT), "--table-frame", "base_link")
    for _ in range(2):  # an export is known for one, and replaced
        assert main(["export", "out.bag", "--what", what, "-o", "out.csv"]) == 0
    assert set(read_table("out.csv")["table_frame"]) == {"base_link"}


def test_a_recording_is_not_renamed_into_another_frame(tmp_path, capsys):
    imported(write_bag("a.bag", BOX + MARKER))
    (tmp_path / "base.yaml").write_text("table: {frame_id: base_link}")
    assert main(["edit", "out.bag", "-o", "b.bag", "--config", "base.yaml"]) == 1
    assert "keeps no tf" in capsys.readouterr().err


def test_a_robot_s_odometry_does_not_compete_with_the_box():
    assert_one_true_push(
        imported(write_bag("a.bag", BOX + MARKER + series("/odom", ODOMETRY, TOOL)))
    )


@pytest.mark.parametrize("name", ["run_{n}.bag", "run_2027-01-02-10-00-{n:02}_{n}.bag"])
def test_the_parts_of_a_split_run_are_one_trial(name, tmp_path):
    run = sorted(
        MOUNT + BOX + series("/ball", POINT, IN_BASE.marker, "base_link"), key=lambda m: m[0]
    )
    (tmp_path / "parts").mkdir()
    for n, rows in enumerate(np.array_split(np.arange(len(run)), 12)):
        write_bag("parts/" + name.format(n=n), [run[row] for row in rows])
    recording = imported("parts")
    assert_one_true_push(recording)
    assert len(recording.trials) == 1 and len(recording.tracks.object) == len(PUSH.object)


def test_numbered_trials_with_a_pause_between_stay_apart():
    for n in range(2):
        push = one_push(START_S + 10 * n, seed=n)
        box = series("/box", POSE_STAMPED, push.object)
        write_bag(f"trial_{n}.bag", box + series("/ball", POINT, push.marker))
    assert imported("trial_0.bag", "trial_1.bag").pushes["trial"].tolist() == [0, 1]


@pytest.mark.parametrize("storage", ["db3", "mcap"])
def test_a_ros_2_bag(storage, tmp_path):
    write_ros2_bag(tmp_path / "run", ON_TF + MOUNT, storage)
    assert_one_true_push(imported("run", "--table-frame", "base_link"))


def test_small_angles_in_degrees_are_refused(tmp_path, capsys):
    rows = planar_rows(one_push(offset=0.2))
    assert row_count(imported(write_planar_csv("radians.csv", rows)).pushes) == 1
    (tmp_path / "out.bag").unlink()
    rows[:, 3] = np.degrees(rows[:, 3])
    assert np.abs(rows[:, 3]).max() < 2 * np.pi
    assert_refused(capsys, tmp_path, "looks like degrees", write_planar_csv("degrees.csv", rows))


def test_a_planar_log_takes_the_stated_frame_and_no_other_up(tmp_path, capsys):
    write_planar_csv("a.csv", planar_rows(PUSH))
    assert_refused(capsys, tmp_path, "leave out --up", "a.csv", "--up", "y")
    assert imported("a.csv", "--table-frame", "base_link").rig.frame_id == "base_link"


@given(st.lists(st.lists(st.integers(0, 30), max_size=5), max_size=6), st.integers(0, 30))
def test_a_spool_answers_as_one_array_would(blocks, at):
    spool = Spool(1, (np.array(block, float)[:, None] for block in blocks))
    stamps = sorted(sum(blocks, []))
    assert spool.between(at, at + 5)[:, 0].tolist() == [s for s in stamps if at <= s < at + 5]
    neighbours = [s for s in stamps if s < at][-1:] + [s for s in stamps if s > at + 5][:1]
    assert set(neighbours) <= set(spool.around(at, at + 5)[:, 0])
    if stamps:
        assert np.vstack(list(spool.sorted_blocks()))[:, 0].tolist() == stamps
