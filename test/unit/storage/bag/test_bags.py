"""The bag container, against rosbags and rosbag."""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from foreign_bags import STRING, text, write_bag
from hypothesis import given
from hypothesis import strategies as st
from rosbags.rosbag1 import Reader

from pushlab.errors import PushlabError
from pushlab.storage.bag import index
from pushlab.storage.bag.reader import BagReader
from pushlab.storage.bag.writer import BagWriter

MESSAGES = [(100 + n / 8, "/ab"[: 2 + n % 2], STRING, text(f"message {n}")) for n in range(400)]


def read(path, topics=None):
    with BagReader(path) as bag:
        return [(each.time_s, each.topic, each.raw) for each in bag.messages(topics)]


def expected(messages=MESSAGES):
    return [(time_s, topic, raw) for time_s, topic, _, raw in messages]


@pytest.mark.parametrize("compression", [None, "LZ4", "BZ2"])
def test_reads_in_time_order_however_the_bag_was_written(tmp_path, compression):
    by_topic = sorted(MESSAGES, key=lambda message: message[1])
    path = write_bag(tmp_path / "a.bag", by_topic, compression)
    assert read(path) == expected()
    assert read(path, ["ab", "/absent"]) == expected(MESSAGES[1::2])


@pytest.mark.parametrize("compression", [None, "LZ4", "BZ2"])
def test_a_bag_cut_short_gives_its_start_and_is_not_changed(tmp_path, compression):
    data = write_bag(tmp_path / "a.bag", MESSAGES, compression).read_bytes()
    cut = tmp_path / "cut.bag"
    cut.write_bytes(data[: len(data) * 3 // 4])
    found = read(cut)
    assert len(found) > 150
    assert found == expected()[: len(found)]
    assert cut.read_bytes() == data[: len(data) * 3 // 4]


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 70_000), st.booleans()), max_size=9)
)
def test_rosbags_reads_what_we_write(plan):
    with tempfile.TemporaryDirectory() as folder:
        path, written = Path(folder) / "a.bag", []
        with BagWriter(path) as bag:
            for number, (topic, size, commit) in enumerate(plan, 1):
                written.append((number, f"/{topic}", text("x" * size)))
                bag.write(f"/{topic}", "std_msgs/String", number, written[-1][2])
                if commit:
                    bag.commit()
        with Reader(path) as bag:
            assert [(ns / 1e9, each.topic, raw) for each, ns, raw in bag.messages()] == written
        assert read(path) == written


@given(st.lists(st.tuples(st.integers(1, 30), st.sampled_from(["/a", "/b"]))), st.booleans())
def test_the_order_holds_however_chunks_overlap(plan, indexed):
    messages = [(time_s, topic, STRING, text(str(n))) for n, (time_s, topic) in enumerate(plan)]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr("pushlab.storage.bag.ordering._BATCH_ENTRIES", 2)
        path = write_bag(Path(folder) / "a.bag", messages, chunk_bytes=150)
        if not indexed:
            path.write_bytes(path.read_bytes()[:-1])
        assert read(path) == expected(sorted(messages, key=lambda message: message[0]))
        with BagReader(path) as bag:
            written = [each.raw for each in bag.messages(as_written=True)]
        assert written == [raw for *_, raw in messages]


@pytest.mark.parametrize(
    "content, words",
    [
        (b"", "is empty"),
        (b"t,x\n1,2\n", "not a ROS 1 bag"),
        (b"#ROSBAG V2.0\n" + struct.pack("<I", 2**31), "over the limit"),
    ],
)
def test_what_is_not_a_bag_is_named(tmp_path, content, words):
    (tmp_path / "a.bag").write_bytes(content)
    with pytest.raises(PushlabError, match=words):
        BagReader(tmp_path / "a.bag")


def test_a_chunk_over_the_limit_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    path = write_bag(tmp_path / "a.bag", [(1, "/a", STRING, bytes(2 << 20))], "BZ2")
    monkeypatch.setattr(index, "MAX_CHUNK_BYTES", 1 << 20)
    with pytest.raises(PushlabError, match="limit of 1 MB"):
        read(path)


@pytest.mark.parametrize("compression", ["LZ4", "BZ2"])
def test_a_chunk_that_understates_its_size_is_not_unpacked_whole(
    tmp_path, monkeypatch, compression
):
    path = write_bag(tmp_path / "a.bag", [(1, "/a", STRING, bytes(4 << 20))], compression)
    start, field, rest = path.read_bytes().partition(b"size=")
    path.write_bytes(start + field + struct.pack("<I", 100) + rest[4:])
    monkeypatch.setattr(index, "MAX_CHUNK_BYTES", 1 << 20)
    with pytest.raises(PushlabError, match="is damaged"):
        read(path)


def test_a_bag_never_overwrites(tmp_path):
    (tmp_path / "a.bag").write_text("precious")
    with pytest.raises(PushlabError, match="exists"):
        BagWriter(tmp_path / "a.bag")
    assert (tmp_path / "a.bag").read_text() == "precious"


CRASHING_WRITER = """
import os, sys, genpy, rosbag
from geometry_msgs.msg import PoseStamped
bag = rosbag.Bag(sys.argv[1], "w")
for n in range(int(sys.argv[2])):
    pose = PoseStamped()
    pose.pose.position.x = n
    bag.write("/pose", pose, genpy.Time(1 + n))
os._exit(0)
"""


@pytest.mark.parametrize("written", [2000, 10_000])
def test_a_crashed_rosbag_writer_loses_only_its_buffer(tmp_path, written):
    pytest.importorskip("rosbag")
    path = tmp_path / "a.bag.active"
    subprocess.run([sys.executable, "-c", CRASHING_WRITER, path, str(written)], check=True)
    before = path.read_bytes()
    xs = [struct.unpack_from("<d", raw, 16)[0] for *_, raw in read(path)]
    assert xs == list(range(len(xs)))  # once each
    assert len(xs) > written - 100  # rosbag's own reindex saves 0 and 6652
    assert path.read_bytes() == before
