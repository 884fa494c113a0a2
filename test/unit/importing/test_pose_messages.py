"""Our decoders and encoders, and the filter for BLORT's faults."""

import math
from pathlib import Path

import numpy as np
import pytest
from foreign_bags import (
    COVARIANCE,
    POINT,
    POSE,
    POSE_KINDS,
    POSE_STAMPED,
    STRING,
    TF,
    WRENCH,
    packed,
    text,
)
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pushlab.columns import MOTION_COLUMNS, PushRow
from pushlab.data import NEARBY_POINTS, Push, join_tables
from pushlab.errors import PushlabError
from pushlab.importing import pose_messages
from pushlab.importing.pose_filter import PoseFilter
from pushlab.importing.pose_messages import WirePose, decode_pose
from pushlab.message_types import (
    BLORT_TWO_POSES_TYPE,
    BLORT_TYPE,
    SAMPLE_FIELDS,
    describe,
    deserialize,
)
from pushlab.storage.recording.sample_codec import SAMPLE_MD5, decode_samples, sample_messages
from pushlab.storage.recording.track_codec import TRACK_TOPICS, decode_track, encode_track

numbers = st.floats(-1e6, 1e6)
stamps = st.integers(1, 4 * 10**15).map(lambda microseconds: microseconds / 1e6)
names = st.text(max_size=12)


def test_the_published_blort_vector():
    start = bytes.fromhex("03000000426f780700000064000000f40100000300000063616d")
    raw = start + np.arange(7.0).tobytes()
    assert len(raw) == 82
    assert decode_pose(pose_messages.TRACKER_RESULTS, raw) == (
        "Box",
        100.0000005,
        "cam",
        tuple(range(7)),
    )


@given(st.sampled_from(POSE_KINDS), stamps, st.tuples(*[numbers] * 7), names, names)
def test_every_known_layout_decodes(kind, stamp_s, values, frame, name):
    pose = decode_pose(kind[1], packed(kind, (stamp_s, *values), frame, name))
    assert pose.xyz_quat == values
    assert pose.name == ("" if kind in (POSE, POSE_STAMPED, COVARIANCE) else name)
    assert pose.frame_id == ("" if kind == POSE else frame)
    assert pose.stamp_s == (None if kind == POSE else pytest.approx(stamp_s, abs=1e-7))


def test_a_string_on_the_pose_topic_is_one_clear_error():
    with pytest.raises(PushlabError, match=f"{STRING[1]} are not poses"):
        decode_pose(STRING[1], text("x" * 52))  # as long as a Pose


@given(st.sampled_from(POSE_KINDS), st.integers(-55, 20).filter(bool))
def test_a_message_of_the_wrong_length_is_refused(kind, extra):
    raw = packed(kind, np.arange(8.0))
    with pytest.raises(PushlabError):
        decode_pose(kind[1], raw[:extra] if extra < 0 else raw + bytes(extra))


@given(st.binary(max_size=40))
def test_noise_is_refused_at_once(raw):
    for decode in (pose_messages.decode_transforms, lambda raw: list(decode_samples([raw]))):
        with pytest.raises(PushlabError):
            decode(b"\x7f" * 4 + raw)


@pytest.mark.parametrize(
    "type_name, md5",
    [
        ("geometry_msgs/Pose", pose_messages.POSE),
        ("geometry_msgs/PoseStamped", pose_messages.POSE_STAMPED),
        ("geometry_msgs/TransformStamped", pose_messages.TRANSFORM_STAMPED),
        ("geometry_msgs/PoseWithCovarianceStamped", pose_messages.POSE_WITH_COVARIANCE),
        ("nav_msgs/Odometry", pose_messages.ODOMETRY),
        ("geometry_msgs/PointStamped", pose_messages.POINT_STAMPED),
        ("geometry_msgs/WrenchStamped", pose_messages.WRENCH_STAMPED),
        ("tf2_msgs/TFMessage", pose_messages.TF_MESSAGE),
        (BLORT_TYPE, pose_messages.TRACKER_RESULTS),
        (BLORT_TWO_POSES_TYPE, pose_messages.TRACKER_RESULTS_TWO_POSES),
    ],
)
def test_each_definition_has_the_md5_that_chooses_it(type_name, md5):
    assert describe(type_name)[1] == md5


def test_points_and_wrenches_decode_with_stamps_after_2038():
    row = (2**31 + 0.5, *range(6))
    assert pose_messages.decode_wrench(packed(WRENCH, row)) == row
    point = pose_messages.decode_place(POINT[1], packed(POINT, row[:4], "cam"))
    assert point == ("", row[0], "cam", (0, 1, 2, 0, 0, 0, 1))


def test_transforms_decode():
    (pose,) = pose_messages.decode_transforms(packed(TF, np.arange(1.0, 9.0), "a", "b"))
    assert pose == ("b", 1.0, "a", tuple(range(2, 9)))


@given(st.data(), st.sampled_from(["object", "marker", "wrench"]), stamps, names)
def test_tracks_come_back_exactly(data, stream, stamp_s, frame):
    width = {"object": 7, "marker": 3, "wrench": 6}[stream]
    values = data.draw(arrays(float, (3, width)))
    messages = encode_track(stream, np.column_stack([[stamp_s] * 3, values]), frame)
    rows = decode_track(stream, messages)
    np.testing.assert_array_equal(rows[:, 1:], values)
    np.testing.assert_allclose(rows[:, 0], stamp_s, rtol=0, atol=1e-9)
    assert deserialize(TRACK_TOPICS[stream][1], messages[0]).header.frame_id == frame


@given(st.tuples(*[st.integers(-3, 3)] * 3).filter(any), st.floats(-3, 3))
def test_a_plane_comes_back_whichever_way_it_faces(normal, d):
    row = np.array([[5.0, *normal / np.linalg.norm(normal), d]])
    np.testing.assert_allclose(decode_track("table", encode_track("table", row, "")), row, 0, 1e-12)


def test_nearby_points_are_an_ordinary_cloud():
    row = np.arange(1.0, 2 + 3 * NEARBY_POINTS)[None]
    row[0, -3:] = np.nan
    messages = encode_track("nearby", row, "cam")
    cloud = deserialize("sensor_msgs/PointCloud2", messages[0])
    assert [(each.name, each.offset) for each in cloud.fields] == [("x", 0), ("y", 4), ("z", 8)]
    np.testing.assert_array_equal(cloud.data.view("<f4"), row[0, 1:])
    np.testing.assert_array_equal(decode_track("nearby", messages), row)


@given(arrays(float, (11, 4), elements=numbers))
def test_samples_agree_with_rosbags_and_come_back(values):
    samples = {**dict(zip((*MOTION_COLUMNS, "new_a", "new_b"), values)), "t": np.arange(4.0)}
    move, both = (Push(PushRow(push=3, label=label), samples) for label in ("move", "both"))
    messages = sample_messages(move) + sample_messages(both)  # of equal length
    first = deserialize("trainer/Sample", messages[0])
    assert (first.push, first.label, first.names) == (3, "move", ["new_a", "new_b"])
    assert (first.contact.y, first.velocity.angular.z) == (values[1, 0], values[8, 0])
    table = join_tables(decode_samples(messages))
    assert table["rotate"].tolist() == [0] * 4 + [1] * 4
    for name, column in samples.items():
        np.testing.assert_array_equal(table[name], np.tile(column, 2))


def test_samples_without_a_box_come_back_without_its_columns():
    push = Push(PushRow(label="move"), {"t": np.ones(2), "depth_0": np.ones(2)})
    (table,) = decode_samples(sample_messages(push))
    assert "vx" not in table and table["depth_0"].tolist() == [1, 1]


def test_a_sample_with_more_values_than_names_is_refused():
    (raw,) = sample_messages(Push(PushRow(push=0, label="move"), {"t": np.ones(1)}))
    one_value = np.array(1, "<u4").tobytes() + bytes(8)
    with pytest.raises(PushlabError, match="one value for each name"):
        list(decode_samples([raw[:-4] + one_value]))


def test_the_message_file_and_our_copy_agree():
    lines = (Path(__file__).parents[3] / "msg/Sample.msg").read_text().splitlines()
    fields = [line.split("#")[0].strip() for line in lines if not line.startswith("#")]
    assert fields == SAMPLE_FIELDS.splitlines()
    assert describe("trainer/Sample")[1] == SAMPLE_MD5


def pose(x=0.0, name="Box", stamp_s=10.0, frame="cam", quat=(0, 0, 0, 1)):
    return WirePose(name, stamp_s, frame, (x, 0, 1, *quat))


def accepted(keep, sent):
    return keep.accept(sent, [50.0] * len(sent)).rows


def test_poses_that_blort_does_not_have_are_dropped():
    keep = PoseFilter("Box", drop_repeats=True)
    sent = [pose(math.nan), pose(0.1), *(pose(0.1, stamp_s=11 + n) for n in range(10))]
    sent += [pose(0.2, quat=(0, 0, 0, 0)), pose(0.3, name="Can"), pose(0.18)]
    assert accepted(keep, sent)[:, 1].tolist() == [0.1, 0.18]
    assert sorted(keep.skipped.values()) == [1, 1, 1, 10]


def test_repeats_can_be_kept():
    assert len(accepted(PoseFilter(), [pose(), pose()])) == 2


def test_stamp_latency_and_origin():
    sent = pose(name="", stamp_s=None, quat=(0, 0, 2, 2))
    (row,) = accepted(PoseFilter("", 0.25, (0.1, 0, 0)), [sent])
    np.testing.assert_allclose(row, [49.75, 0, 0.1, 1, 0, 0, 0.5**0.5, 0.5**0.5], atol=1e-12)


@pytest.mark.parametrize("sent, used", [("", ""), ("0", ""), ("/cam", "cam")])
def test_a_frame_is_spelt_as_tf2_spells_it(sent, used):
    assert pose(frame=sent).frame == used


@given(st.lists(st.sampled_from([0.0, 0.01, 0.3]), max_size=12), st.integers(0, 12))
def test_zeros_are_dropped_only_after_a_place_far_from_the_origin(xs, split):
    sent = [WirePose("", 1.0, "", (x, 0, 0, 0, 0, 0, 1)) for x in xs]
    last_places = [next((x for x in xs[: i + 1][::-1] if x), 0) for i in range(len(xs))]
    expected = [x for x, last in zip(xs, last_places) if x or last < 0.3]
    keep = PoseFilter()
    rows = np.vstack([accepted(keep, sent[:split]), accepted(keep, sent[split:])])
    assert rows[:, 1].tolist() == expected


def test_a_marker_needs_no_rotation_unless_it_is_offset():
    blank = [pose(quat=(0, 0, 0, 0))]
    assert len(accepted(PoseFilter(is_point=True), blank)) == 1
    assert not len(accepted(PoseFilter(origin_to_center_m=(0, 0, 0.1), is_point=True), blank))
