"""Fixed-layout decoders for pose, point and wrench messages, chosen by md5. No ROS is needed."""

from __future__ import annotations

import struct
from typing import NamedTuple

import numpy as np

from pushlab.errors import PushlabError
from pushlab.storage.bag_records import U32, sized

POSE = "e45d45a5a1ce597b249e23fb30fc871f"  # also BLORT's oldest layout
POSE_STAMPED = "d3812c3cbc69362b77dc0b19b345f8f5"
TRANSFORM_STAMPED = "b5764a33bfeb3588febc2682852579b0"
TRACKER_RESULTS = "d363aeb9ab582c1989e390c66aea94cc"
TRACKER_RESULTS_TWO_POSES = "04a429c04032022bd33904d86149120b"
POINT_STAMPED = "c63aecb41bfdfd6b7e1fac37c7cbe7bf"
WRENCH_STAMPED = "d78d3cb249ce23087ade7e7d0c40cfa7"
TF_MESSAGE = "94810edda583a504dfda3829e70d7eec"  # tf and tf2_msgs agree

BLORT_MD5S = (POSE, TRACKER_RESULTS, TRACKER_RESULTS_TWO_POSES)
POSE_MD5S = (*BLORT_MD5S, POSE_STAMPED, TRANSFORM_STAMPED)

_STAMP = struct.Struct("<4xII")  # after the header's seq


class WirePose(NamedTuple):
    name: str  # BLORT's object or a transform's child frame; otherwise empty
    stamp_s: float | None  # None if the layout has no stamp
    frame_id: str  # as sent
    xyz_quat: tuple[float, ...]  # x, y, z, qx, qy, qz, qw


class Cursor:
    """Reads a serialised message field by field."""

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self.offset = 0

    def take(self, size: int) -> bytes:
        start, self.offset = self.offset, self.offset + size
        if self.offset > len(self.raw):
            raise PushlabError("a message is shorter than its type needs; check its source")
        return self.raw[start : self.offset]

    def count(self) -> int:
        return U32.unpack(self.take(4))[0]

    def text(self) -> str:
        return self.take(self.count()).decode(errors="replace")

    def floats(self, count: int) -> tuple[float, ...]:
        return struct.unpack(f"<{count}d", self.take(8 * count))

    def header(self) -> tuple[float, str]:
        sec, nsec = _STAMP.unpack(self.take(_STAMP.size))
        return sec + nsec / 1e9, self.text()

    def transform(self) -> WirePose:
        stamp_s, frame_id = self.header()
        return WirePose(self.text(), stamp_s, frame_id, self.floats(7))

    def end(self) -> None:
        if self.offset != len(self.raw):
            raise PushlabError("a message is longer than its type allows; check its source")


def decode_pose(md5: str, raw: bytes) -> WirePose:
    """Decode a Pose, a PoseStamped, a TransformStamped or any of BLORT's results."""
    cursor = Cursor(raw)
    if md5 == POSE:
        pose = WirePose("", None, "", cursor.floats(7))
    elif md5 == TRANSFORM_STAMPED:
        pose = cursor.transform()
    elif md5 in POSE_MD5S:
        name = "" if md5 == POSE_STAMPED else cursor.text()
        pose = WirePose(name, *cursor.header(), cursor.floats(7))
    else:
        raise PushlabError(
            f"messages with md5 {md5} are not poses; choose a topic of BLORT results, "
            "Pose, PoseStamped or TransformStamped"
        )
    if md5 == TRACKER_RESULTS_TWO_POSES:
        cursor.floats(7)  # poseInCamera is in BLORT's private world, despite its name
    cursor.end()
    return pose


def decode_stamped(raw: bytes, count: int) -> tuple[float, str, tuple[float, ...]]:
    """Decode a header and `count` floats: 3 for a PointStamped, 6 for a WrenchStamped."""
    cursor = Cursor(raw)
    decoded = (*cursor.header(), cursor.floats(count))
    cursor.end()
    return decoded


def decode_transforms(raw: bytes) -> list[WirePose]:
    """Decode a message of /tf or /tf_static."""
    cursor = Cursor(raw)
    transforms = [cursor.transform() for _ in range(cursor.count())]
    cursor.end()
    return transforms


def encode_stamped(stamps_s: np.ndarray, frame_id: str, *parts: bytes | np.ndarray) -> list[bytes]:
    """Serialise one message a stamp: a header, then constant bytes or each array's row."""
    count = len(stamps_s)
    sec, nsec = np.floor(stamps_s), np.minimum(np.rint(stamps_s % 1 * 1e9), 999_999_999)
    heads = np.column_stack([np.zeros(count), sec, nsec]).astype("<u4")
    columns = [
        np.frombuffer(part * count if isinstance(part, bytes) else part.tobytes(), np.uint8)
        for part in (heads, sized(frame_id.encode()), *parts)
    ]
    rows = np.hstack([column.reshape(count, -1) for column in columns])
    return rows.view(f"V{rows.shape[1]}").ravel().tolist()


def stamps_of(messages: np.ndarray) -> np.ndarray:
    """Return the header stamps of messages given as rows of bytes."""
    sec, nsec = messages[:, 4:12].copy().view("<u4").T
    return sec + nsec / 1e9
