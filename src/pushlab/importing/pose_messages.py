"""Fixed-layout decoders for pose, point and wrench messages, chosen by md5. No ROS is needed."""

from __future__ import annotations

from typing import NamedTuple

from pushlab.errors import PushlabError
from pushlab.storage.bag.serialization import Cursor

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


class WirePose(NamedTuple):
    name: str  # BLORT's object or a transform's child frame; otherwise empty
    stamp_s: float | None  # None if the layout has no stamp
    frame_id: str  # as sent
    xyz_quat: tuple[float, ...]  # x, y, z, qx, qy, qz, qw


def decode_pose(md5: str, raw: bytes) -> WirePose:
    """Decode a Pose, a PoseStamped, a TransformStamped or any of BLORT's results."""
    cursor = Cursor(raw)
    if md5 == POSE:
        pose = WirePose("", None, "", cursor.floats(7))
    elif md5 == TRANSFORM_STAMPED:
        pose = _transform(cursor)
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
    transforms = [_transform(cursor) for _ in range(cursor.count())]
    cursor.end()
    return transforms


def _transform(cursor: Cursor) -> WirePose:
    stamp_s, frame_id = cursor.header()
    return WirePose(cursor.text(), stamp_s, frame_id, cursor.floats(7))
