"""ROS 2 bags, packed here from the formats' descriptions, since rosbags 0.9 writes no MCAP."""

import io
import itertools
import sqlite3
import struct
from contextlib import closing

import lz4.frame
import yaml
from rosbags.typesys import Stores, get_typestore

from pushlab.storage.bag.ros2_reader import _zstd

STORE = get_typestore(Stores.ROS2_HUMBLE)
MAGIC = b"\x89MCAP0\r\n"


def zstd(data):
    packed = io.BytesIO()
    packed.close = lambda: None
    with _zstd().open(packed, "wb") as file:
        file.write(data)
    return packed.getvalue()


def as_ros2(messages):
    """From those of foreign_bags to (record time in ns, topic, type, bytes)."""
    return [
        (round(time_s * 1e9), topic, name, bytes(STORE.ros1_to_cdr(raw, name)))
        if name in STORE.types
        else (round(time_s * 1e9), topic, name, raw)
        for time_s, topic, (name, _), raw in messages
    ]


def write_ros2_bag(folder, messages, storage="db3", compression="", files=1):
    """`compression` is by "file" or "message", or for MCAP's chunks "zstd" or "lz4"."""
    folder.mkdir()
    messages, names = as_ros2(messages), []
    if compression == "message":
        messages = [(*about, zstd(data)) for *about, data in messages]
    step = -(-len(messages) // files)
    for number in range(files):
        path = folder / f"{folder.name}_{number}.{storage}"
        own = messages[number * step : (number + 1) * step]
        if storage == "db3":
            write_sqlite(path, own)
        else:
            path.write_bytes(mcap(own, compression if compression in ("zstd", "lz4") else ""))
        if compression == "file":
            path.write_bytes(zstd(path.read_bytes()))
            path = path.rename(f"{path}.zstd")
        names.append(path.name)
    about = {"rosbag2_bagfile_information": {"version": 9, "relative_file_paths": names}}
    (folder / "metadata.yaml").write_text(yaml.safe_dump(about))
    return folder


def channel_ids(messages):
    return dict(zip(dict.fromkeys(each[1:3] for each in messages), itertools.count(1)))


def write_sqlite(path, messages):
    ids = channel_ids(messages)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            PRAGMA page_size = 512; PRAGMA synchronous = OFF;
            CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER,
                                  data BLOB);
            CREATE INDEX timestamp_idx ON messages (timestamp ASC);""")
        database.executemany("INSERT INTO topics VALUES (?,?,?)", [(ids[k], *k) for k in ids])
        rows = [(ids[topic, name], time_ns, data) for time_ns, topic, name, data in messages]
        database.executemany("INSERT INTO messages VALUES (NULL,?,?,?)", rows)


def record(kind, *parts):
    return struct.pack("<BQ", kind, sum(map(len, parts))) + b"".join(parts)


def sized(data):
    data = data.encode() if isinstance(data, str) else data
    return struct.pack("<I", len(data)) + data


def mcap(messages, compression="", a_chunk=20):
    ids = channel_ids(messages)
    channels = b"".join(
        record(3, struct.pack("<H", n), sized(name), sized("ros2msg"), sized(""))
        + record(4, struct.pack("<HH", n, n), sized(topic), sized("cdr"), sized(""))
        for (topic, name), n in ids.items()
    )
    data, summary = MAGIC + record(1, sized("ros2"), sized("test")) + channels, channels
    for start in range(0, len(messages), a_chunk):
        chunk, index = mcap_chunk(messages[start : start + a_chunk], ids, compression, len(data))
        data, summary = data + chunk, summary + index
    data += record(15, bytes(4))
    return data + summary + record(2, struct.pack("<QQI", len(data), 0, 0)) + MAGIC


def mcap_chunk(messages, ids, compression, position):
    """Return a chunk with its messages' indexes, and its own entry in the summary."""
    plain, entries = b"", {}
    for time_ns, topic, name, data in messages:
        channel = ids[topic, name]
        entries[channel] = entries.get(channel, b"") + struct.pack("<QQ", time_ns, len(plain))
        plain += record(5, struct.pack("<HIQQ", channel, 0, time_ns, time_ns), data)
    packed = {"": bytes, "zstd": zstd, "lz4": lz4.frame.compress}[compression](plain)
    span = struct.pack("<QQ", min(messages)[0], max(messages)[0])
    size, packed_size = struct.pack("<Q", len(plain)), struct.pack("<Q", len(packed))
    chunk = record(6, span, size, bytes(4), sized(compression), packed_size, packed)
    indexes = offsets = b""
    for channel, own in entries.items():
        offsets += struct.pack("<HQ", channel, position + len(chunk) + len(indexes))
        indexes += record(7, struct.pack("<H", channel), sized(own))
    place, indexes_size = struct.pack("<QQ", position, len(chunk)), struct.pack("<Q", len(indexes))
    about = span, place, sized(offsets), indexes_size, sized(compression), packed_size, size
    return chunk + indexes, record(8, *about)
