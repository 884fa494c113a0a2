"""ROS 2 bags give what the same messages give in a ROS 1 bag."""

import shutil
import sqlite3
import struct
import subprocess
import sys
from importlib.metadata import version

import foreign_bags as ros1
import numpy as np
import pytest
from ros2_bags import STORE, write_ros2_bag, write_sqlite

from pushlab import message_types
from pushlab.cli.main import main
from pushlab.errors import PushlabError
from pushlab.storage.bag.opening import files_of_bag, is_ros2_bag, open_bag
from pushlab.storage.sources import list_files

MESSAGES = [(n / 8, "/ab"[: 2 + n % 2], ros1.STRING, ros1.text(f"text {n}")) for n in range(100)]
FORMS = [("db3", ""), ("db3", "file"), ("db3", "message")] + [
    ("mcap", compression) for compression in ("", "zstd", "lz4", "file", "message")
]
STANDARD = {
    "sensor_msgs": "CameraInfo Image CompressedImage PointCloud2",
    "geometry_msgs": "Pose PoseStamped PoseWithCovarianceStamped TransformStamped PointStamped "
    "WrenchStamped",
    "nav_msgs": "Odometry",
    "tf2_msgs": "TFMessage",
}


def read(path, *query):
    with open_bag(path) as bag:
        return [(each.time_s, each.topic, each.raw) for each in bag.messages(*query)]


def expected(messages=MESSAGES):
    return [(time_s, topic, raw) for time_s, topic, _, raw in messages]


@pytest.mark.parametrize("files", [1, 12])
@pytest.mark.parametrize("storage, compression", FORMS)
def test_every_form_gives_the_same_messages(tmp_path, storage, compression, files):
    path = write_ros2_bag(tmp_path / "run #1?", MESSAGES, storage, compression, files)
    with open_bag(path) as bag:
        assert list(bag.topics.values()) == [
            (name, "std_msgs/String", ros1.STRING[1], 50) for name in ("/a", "/ab")
        ]
        assert (bag.contents(), bag.recovered) == ("/a, /ab", False)
    assert read(path) == read(path / "metadata.yaml") == expected()
    assert read(path, ["ab", "/absent"]) == expected(MESSAGES[1::2])
    assert read(path, []) == []
    assert [each for file in files_of_bag(path) for each in read(file)] == expected()


@pytest.mark.parametrize("storage", ["db3", "mcap"])
def test_both_orders_can_be_read_at_once(tmp_path, storage):
    looped = MESSAGES[50:] + MESSAGES[:50]
    with open_bag(write_ros2_bag(tmp_path / "a", looped, storage)) as bag:
        pairs = list(zip(bag.messages(), bag.messages(as_written=True)))
    assert [(a.raw, b.raw) for a, b in pairs] == [(a[3], b[3]) for a, b in zip(MESSAGES, looped)]


def filled(store, name, numbers):
    """A message in which no two numbers are alike."""
    definitions = getattr(store, "fielddefs", None) or store.FIELDDEFS

    def value(kind, about):
        if kind.name == "NAME":
            return filled(store, about, numbers)
        if kind.name == "BASE":
            base, number = about if isinstance(about, str) else about[0], next(numbers)
            return {"string": "x" * number, "bool": True}.get(base, number)
        items = [value(*about[0]) for _ in range(about[1] or 3)]
        base = about[0][1] if isinstance(about[0][1], str) else about[0][1][0]
        return items if about[0][0].name == "NAME" else np.array(items, base)

    fields = definitions[name][1]
    return store.types[name](**{n: 0 if n == "seq" else value(*kind) for n, kind in fields})


@pytest.mark.parametrize(
    "name", [f"{package}/msg/{each}" for package in STANDARD for each in STANDARD[package].split()]
)
def test_standard_types_come_out_as_ros_1_sends_them(tmp_path, name):
    cdr = STORE.serialize_cdr(filled(STORE, name, iter(range(1, 200))), name)
    write_sqlite(tmp_path / "a.db3", [(10**9, "/a", name, bytes(cdr))])
    old_name = name.replace("/msg", "")
    twin = filled(message_types._typestore(), name, iter(range(1, 200)))
    md5, raw = message_types.describe(old_name)[1], message_types.serialize(old_name, twin)
    with open_bag(tmp_path / "a.db3") as bag:
        assert list(bag.messages()) == [("/a", old_name, md5, 1.0, raw)]


@pytest.mark.parametrize("name", ["lab/Own", "visualization_msgs/Marker", "rcl_interfaces/Log"])
def test_a_type_that_ros_1_lacks_is_listed_without_an_md5(tmp_path, name):
    write_sqlite(tmp_path / "a.db3", [(0, "/a", name.replace("/", "/msg/"), b"any")])
    with open_bag(tmp_path / "a.db3") as bag:
        assert list(bag.messages()) == [("/a", name, "", 0.0, b"any")]


def test_a_message_that_overstates_its_length_costs_only_itself(tmp_path):
    cdrs = [b"\0\1\0\0" + struct.pack("<I", length) + b"a\0" for length in (2**32 - 1, 2)]
    write_sqlite(tmp_path / "a.db3", [(0, "/a", ros1.STRING[0], cdr) for cdr in cdrs])
    assert [raw for *_, raw in read(tmp_path / "a.db3")] == [b"", ros1.text("a")]


def test_a_bag_that_rosbags_converted_is_read(tmp_path):
    poses = ros1.series("/box", ros1.POSE_STAMPED, np.arange(1.0, 81).reshape(10, 8))
    definition = message_types.describe("geometry_msgs/PoseStamped")[0]
    source = ros1.write_bag(tmp_path / "a.bag", poses, definition=definition)
    flag = [] if version("rosbags").startswith("0.9.") else ["--src"]
    convert = [sys.executable, "-m", "rosbags.convert", *flag]
    subprocess.run([*convert, source, "--dst", tmp_path / "b"], check=True)
    without_seq = [(*about, bytes(4) + raw[4:]) for *about, raw in read(source)]
    assert read(tmp_path / "b") == without_seq


@pytest.mark.parametrize("compression", ["", "zstd"])
def test_a_killed_recorder_loses_only_its_last_chunk(tmp_path, compression):
    path = write_ros2_bag(tmp_path / "a", MESSAGES, "mcap", compression, files=2)
    (path / "metadata.yaml").unlink()
    data = (path / "a_1.mcap").read_bytes()
    last_chunk_span = struct.pack("<QQ", *(round(MESSAGES[n][0] * 1e9) for n in (90, 99)))
    (path / "a_1.mcap").write_bytes(data[: data.index(last_chunk_span) + 50])
    assert read(path) == expected()[:90]
    with open_bag(path / "a_1.mcap") as bag:
        assert bag.recovered and bag.topics["/a"].messages == 20


def test_messages_still_in_sqlites_log_are_read(tmp_path):
    path = write_ros2_bag(tmp_path / "a", MESSAGES)
    recorder = sqlite3.connect(path / "a_0.db3", isolation_level=None)
    recorder.execute("PRAGMA journal_mode = WAL")
    recorder.execute("INSERT INTO messages SELECT NULL, topic_id, timestamp, data FROM messages")
    killed = shutil.copytree(path, tmp_path / "killed")
    recorder.close()
    assert len(read(killed)) == 2 * len(MESSAGES)


@pytest.mark.parametrize(
    "name, content, words",
    [
        ("a_0.db3", None, "lacks its file 'a_0.db3'"),
        ("a_0.db3", b"t,x\n" * 200, "is damaged, or is no ROS 2 bag"),
        ("metadata.yaml", b"rosbag2_bagfile_information: [", "ros2 bag reindex"),
    ],
)
def test_a_broken_bag_is_named(tmp_path, name, content, words):
    path = write_ros2_bag(tmp_path / "a", MESSAGES)
    (path / name).write_bytes(content) if content else (path / name).unlink()
    with pytest.raises(PushlabError, match=words):
        read(path)


@pytest.mark.parametrize(
    "codec, frame",
    [
        ("zstd", b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", 2**40)),
        ("lz4", b"\x04\x22\x4d\x18\x68\x40" + struct.pack("<Q", 2**40)),
    ],
)
@pytest.mark.parametrize("liar", ["chunk", "frame"])
def test_a_chunk_that_overstates_its_size_is_refused_unread(tmp_path, codec, frame, liar):
    path = write_ros2_bag(tmp_path / "a", MESSAGES, "mcap", codec) / "a_0.mcap"
    data = path.read_bytes()
    at, new = data.index(frame[:4]), frame
    if liar == "chunk":
        at, new = data.index(codec.encode()) - 16, frame[-8:]
    path.write_bytes(data[:at] + new + data[at + len(new) :])
    with pytest.raises(PushlabError, match="over the limit of 256 MB"):
        read(path, None, True)


def test_a_folder_is_one_file_only_if_it_is_a_bag(tmp_path):
    bag = write_ros2_bag(tmp_path / "a", MESSAGES, files=2)
    bare = shutil.copy(bag / "a_0.db3", tmp_path / "b.db3")
    (tmp_path / "metadata.yaml").write_text("lab: ours")
    assert not is_ros2_bag(tmp_path)
    assert list_files([bag, tmp_path]) == [(bag, False), (bag, True), (bare, True)]


@pytest.mark.parametrize("command", ["info", "evaluate", "edit --derive -o b.bag"])
def test_commands_for_recordings_say_how_to_make_one(tmp_path, capsys, command):
    name, *options = command.split()
    assert main([name, str(write_ros2_bag(tmp_path / "a", MESSAGES)), *options]) == 1
    error = capsys.readouterr().err
    assert "ROS 2 bag" in error and "pushlab import" in error and "pushlab track" in error
