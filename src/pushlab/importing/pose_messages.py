"""Pose, point and wrench messages as plain numbers. The md5, not the name, fixes a layout."""

from __future__ import annotations

from typing import Any, NamedTuple

from pushlab.errors import PushlabError
from pushlab.message_types import BLORT_TWO_POSES_TYPE, BLORT_TYPE, deserialize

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
    if md5 == POSE:
        return WirePose("", None, "", _xyz_quat(deserialize("geometry_msgs/Pose", raw)))
    if md5 == POSE_STAMPED:
        return _stamped_pose("", deserialize("geometry_msgs/PoseStamped", raw))
    if md5 == TRANSFORM_STAMPED:
        return _transform(deserialize("geometry_msgs/TransformStamped", raw))
    if md5 in (TRACKER_RESULTS, TRACKER_RESULTS_TWO_POSES):
        result = deserialize(BLORT_TYPE if md5 == TRACKER_RESULTS else BLORT_TWO_POSES_TYPE, raw)
        # The second pose, poseInCamera, is in BLORT's private world, despite its name.
        return _stamped_pose(result.obj_name.data, result.pose)
    raise PushlabError(
        f"messages with md5 {md5} are not poses; choose a topic of BLORT results, "
        "Pose, PoseStamped or TransformStamped"
    )


def decode_stamped(raw: bytes, count: int) -> tuple[float, str, tuple[float, ...]]:
    """Decode a header and `count` floats: 3 for a PointStamped, 6 for a WrenchStamped."""
    if count == 3:
        message = deserialize("geometry_msgs/PointStamped", raw)
        values = _xyz(message.point)
    else:
        message = deserialize("geometry_msgs/WrenchStamped", raw)
        values = _xyz(message.wrench.force) + _xyz(message.wrench.torque)
    return _stamp_s(message.header), message.header.frame_id, values


def decode_transforms(raw: bytes) -> list[WirePose]:
    """Decode a message of /tf or /tf_static."""
    return [_transform(each) for each in deserialize("tf2_msgs/TFMessage", raw).transforms]


def _stamped_pose(name: str, message: Any) -> WirePose:
    header = message.header
    return WirePose(name, _stamp_s(header), header.frame_id, _xyz_quat(message.pose))


def _transform(message: Any) -> WirePose:
    header, transform = message.header, message.transform
    xyz_quat = _xyz(transform.translation) + _xyzw(transform.rotation)
    return WirePose(message.child_frame_id, _stamp_s(header), header.frame_id, xyz_quat)


def _stamp_s(header: Any) -> float:
    """ROS 1's seconds are unsigned, but rosbags reads them as signed."""
    return header.stamp.sec % 2**32 + header.stamp.nanosec / 1e9


def _xyz_quat(pose: Any) -> tuple[float, ...]:
    return _xyz(pose.position) + _xyzw(pose.orientation)


def _xyz(vector: Any) -> tuple[float, ...]:
    return vector.x, vector.y, vector.z


def _xyzw(quat: Any) -> tuple[float, ...]:
    return quat.x, quat.y, quat.z, quat.w
