"""For fuzzing.py: sound inputs of each kind, and what the product does with one."""

import struct
from collections import Counter
from contextlib import suppress
from pathlib import Path

import camera_messages as camera
import foreign_bags
import numpy as np
import ros2_bags

from pushlab import message_types
from pushlab.camera import clouds, images, sensor_messages
from pushlab.columns import PUSH_COLUMNS, SAMPLE_COLUMNS
from pushlab.csvfile.reader import CsvFile
from pushlab.data import Camera
from pushlab.errors import PushlabError
from pushlab.reporting.contents import describe
from pushlab.storage.bag.opening import open_bag
from pushlab.storage.bag.writer import BagWriter
from pushlab.storage.dataset import load_dataset
from pushlab.storage.exporting import export
from pushlab.storage.recording.editing import write_edited
from pushlab.storage.recording.reader import read_outline, read_recording
from pushlab.storage.sources import read_part
from pushlab.storage.tables import write_blocks

RECORDING = Path(__file__).parents[1] / "unit/storage/recording/recording_v1.bag"
BETWEEN = b"\n|\n"  # the parts of an input
ROWS = np.arange(1.0, 25).reshape(3, 8)
MESSAGES = [
    *foreign_bags.series("/box", foreign_bags.POSE_STAMPED, ROWS),
    *foreign_bags.series("/tf", foreign_bags.TF, ROWS),
]


def read_messages(path):
    with open_bag(path) as bag:
        for as_written in (False, True):
            for message in bag.messages(as_written=as_written):
                if message.type in ("geometry_msgs/PoseStamped", "tf2_msgs/TFMessage"):
                    with suppress(PushlabError):
                        message_types.deserialize(message.type, message.raw)


def bags(folder):
    """Plain, lz4 and bz2; each also as a killed recorder leaves it. Padding is left to read_bag."""
    found = []
    for kind in (None, "LZ4", "BZ2"):
        path = foreign_bags.write_bag(folder / f"{kind}.bag", MESSAGES, kind, chunk_bytes=400)
        data = path.read_bytes()
        head, body = data[:90], data[4109:]
        start, name, rest = head.partition(b"index_pos=")
        found += [head + body, start + name + bytes(8) + rest[8:] + body]
    return found


def read_bag(data, folder):
    (folder / "a.bag").write_bytes(data[:90].ljust(4109) + data[90:])
    read_messages(folder / "a.bag")


def ros2_files(folder):
    forms = [("db3", ""), ("db3", "message"), ("mcap", ""), ("mcap", "zstd"), ("mcap", "lz4")]
    found = []
    for number, (storage, compression) in enumerate([*forms, ("mcap", "file")]):
        bag = ros2_bags.write_ros2_bag(folder / f"r{number}", MESSAGES, storage, compression)
        (file,) = bag.glob("r*")
        found.append(file.name.encode() + BETWEEN + file.read_bytes())
    return [*found, b"metadata.yaml" + BETWEEN + (bag / "metadata.yaml").read_bytes()]


def read_ros2(data, folder):
    name, _, content = data.partition(BETWEEN)
    suffix = next((each for each in (".db3", ".mcap.zstd") if each.encode() in name), ".mcap")
    path = folder / ("metadata.yaml" if b"yaml" in name else f"a{suffix}")
    (folder / "r5_0.mcap.zstd").write_bytes(_LISTED_FILE)
    path.write_bytes(content)
    try:
        read_messages(path)
    except PushlabError as error:
        # SQLite refuses an impossible length as "out of memory", without having asked for any.
        raise error from (None if path.suffix == ".db3" else error.__cause__)


_LISTED_FILE = ros2_bags.zstd(ros2_bags.mcap(ros2_bags.as_ros2(MESSAGES)))

with open_bag(RECORDING) as _bag:
    _TOPICS = list(_bag.topics.values())


def recordings(_):
    """A few messages of each topic, outside any container, so that damage reaches the codecs."""
    names, seen, parts = [topic.name for topic in _TOPICS], Counter(), []
    with open_bag(RECORDING) as bag:
        for message in bag.messages():
            seen[message.topic] += 1
            is_text = message.type == "std_msgs/String"
            if is_text or seen[message.topic] <= (1 if "Cloud" in message.type else 3):
                parts.append(bytes([names.index(message.topic)]) + message.raw[4 * is_text :])
    return [BETWEEN.join(parts)]


def read_recorded(data, folder):
    path = folder / "a.bag"
    with BagWriter(path, durable=False) as bag:
        for time_s, part in enumerate(filter(None, data.split(BETWEEN)), 1):
            topic, raw = _TOPICS[part[0] % len(_TOPICS)], part[1:]
            length = struct.pack("<I", len(raw)) * (topic.type == "std_msgs/String")
            bag.write(topic.name, topic.type, time_s, length + raw)
    list(read_recording(path).trial_tracks())
    describe(read_part(path), False)
    for what in ("samples", "pushes", "object"):
        table = export([path], what)
        write_blocks(folder / f"{what}.csv", table.names, table.blocks)
    outline = read_outline(path)
    write_edited(outline, folder / "b.bag", label="move")
    write_edited(outline, folder / "c.bag", settings=outline.settings)
    load_dataset([path, folder / "b.bag", folder / "pushes.csv"], pool=True)


def depth_messages(_):
    small = Camera(12, 10, 10.0, 10.0, 5.5, 4.5)
    bgr, depth_mm = camera.picture(small)
    header, png = camera.depth_header(), camera.encoded(".png", depth_mm)
    packets = [
        camera.image(depth_mm, "16UC1"),
        camera.image(depth_mm / np.float32(1000), "32FC1", padding=4, big=True),
        camera.compressed("16UC1; compressedDepth rvl", header + camera.rvl(depth_mm)),
        camera.compressed("32FC1; compressedDepth rvl", header + camera.rvl(depth_mm)),
        camera.compressed("32FC1; compressedDepth png", header + png),
        camera.compressed("16UC1; png compressed", png),
        camera.compressed("16UC1; tiff compressed", camera.encoded(".tiff", depth_mm)),
        camera.cloud(depth_mm[:4] / 1000, bgr[:4], small, point_step=16, rgb_at=12),
    ]
    kinds = sensor_messages.CAMERA_TYPES
    return [bytes([kinds.index(each.type)]) + sensor_messages.serialize(each) for each in packets]


def read_depth(data, _):
    kind = sensor_messages.CAMERA_TYPES[sum(data[:1]) % 3]
    packet = sensor_messages.parse(kind, data[1:])
    if kind == sensor_messages.CLOUD:
        depth_m = clouds.cloud_depth(packet)
        clouds.cloud_camera(packet)
    else:
        depth_m = images.decode_depth(packet)
    assert depth_m.dtype == np.float32 and depth_m.ndim == 2


def tables(_):
    samples = ",".join(SAMPLE_COLUMNS) + "\n" + "0.01,0.02,0,0.05,0,0,0,0,0.1,1,0,7\n" * 2
    pushes = "\t".join(PUSH_COLUMNS) + "\tlabel\n0\t0\t0\t0.05\t0\t0\t-0.1\t0\t-0.05\t0\tmove\n"
    untidy = 'Pushes; 45°\n\n# Time (ms);Tip X [mm];note\n-;-;-\n1,5;"2,5";"a\n""b"""\n2;n/a;\n'
    spaced = "% t  tip_x\ns cm\n  1.5   1'000.5\n"
    return [each.encode() for each in (samples, pushes, untidy, spaced)] + [spaced.encode("utf-16")]


def read_csv(data, folder):
    path = folder / "a.csv"
    path.write_bytes(data)
    file = CsvFile(path)
    if "tip_x" in file.names:
        whole = file.table(["t", "tip_x"], allow_missing=True)
        (block,) = file.blocks(["t", "tip_x"], allow_missing=True)
        np.testing.assert_array_equal(block["t"], whole["t"])
    else:
        describe(read_part(path), False)


TARGETS = {
    "bag": (bags, read_bag),
    "recording": (recordings, read_recorded),
    "ros2": (ros2_files, read_ros2),
    "depth": (depth_messages, read_depth),
    "table": (tables, read_csv),
}
