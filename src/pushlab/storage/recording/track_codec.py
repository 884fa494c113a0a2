"""Tracks as the standard messages that the live nodes publish, many at a time."""

from __future__ import annotations

import struct

import numpy as np

from pushlab.data import NEARBY_POINTS
from pushlab.geometry import plane_of, table_pose
from pushlab.storage.bag.records import U32, sized
from pushlab.storage.bag.serialization import encode_stamped, stamps_of

TRACK_TOPICS = {  # by the name of the stream in Tracks
    "object": ("/pushlab/box/pose", "geometry_msgs/PoseStamped"),
    "marker": ("/pushlab/marker/point", "geometry_msgs/PointStamped"),
    "wrench": ("/pushlab/wrench", "geometry_msgs/WrenchStamped"),
    "table": ("/pushlab/table/pose", "geometry_msgs/PoseStamped"),
    "nearby": ("/pushlab/marker/nearby", "sensor_msgs/PointCloud2"),
    "blind": ("/pushlab/box/blind_axis", "geometry_msgs/Vector3Stamped"),
}

_FLOAT32 = 7  # sensor_msgs/PointField
_CLOUD_BYTES = 12 * NEARBY_POINTS
_CLOUD_LAYOUT = (
    struct.pack("<III", 1, NEARBY_POINTS, 3)  # height, width, the number of fields
    + b"".join(
        sized(axis) + struct.pack("<IBI", 4 * index, _FLOAT32, 1)
        for index, axis in enumerate((b"x", b"y", b"z"))
    )
    + struct.pack("<?II", False, 12, _CLOUD_BYTES)  # is_bigendian, point_step, row_step
    + U32.pack(_CLOUD_BYTES)
)
_NOT_DENSE = b"\0"
_TAIL_BYTES = {
    "object": 56,
    "marker": 24,
    "wrench": 48,
    "table": 56,
    "blind": 24,
    "nearby": _CLOUD_BYTES + 1,
}


def encode_track(stream: str, rows: np.ndarray, frame_id: str) -> list[bytes]:
    stamps_s, values = rows[:, 0], rows[:, 1:]
    if stream == "nearby":
        return encode_stamped(stamps_s, frame_id, _CLOUD_LAYOUT, values.astype("<f4"), _NOT_DENSE)
    values = table_pose(values) if stream == "table" else values
    return encode_stamped(stamps_s, frame_id, values.astype("<f8"))


def decode_track(stream: str, messages: list[bytes]) -> np.ndarray:
    """Return a stream's rows. Only the frame's name varies, and the numbers come after it."""
    tail = _TAIL_BYTES[stream]
    data = b"".join([raw[:12] + raw[-tail:] for raw in messages])
    rows = np.frombuffer(data, np.uint8).reshape(len(messages), 12 + tail)
    if stream == "nearby":
        values = rows[:, 12:-1].copy().view("<f4")
    else:
        values = rows[:, 12:].copy().view("<f8")
    return np.column_stack([stamps_of(rows), plane_of(values) if stream == "table" else values])
