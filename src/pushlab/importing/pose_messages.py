"""Pose, point and wrench messages as plain numbers. The md5, not the name, fixes a layout."""

from __future__ import annotations

import itertools
from typing import Any, Iterable, Iterator, NamedTuple

from pushlab.errors import PushlabError
from pushlab.message_types import BLORT_TWO_POSES_TYPE, BLORT_TYPE, deserialize
from pushlab.storage.bag.base import Message

POSE = "e45d45a5a1ce597b249e23fb30fc871f"  # also BLORT's oldest layout
POSE_STAMPED = "d3812c3cbc69362b77dc0b19b345f8f5"
TRANSFORM_STAMPED = "b5764a33bfeb3588febc2682852579b0"
TRACKER_RESULTS = "d363aeb9ab582c1989e390c66aea94cc"
TRACKER_RESULTS_TWO_POSES = "04a429c04032022bd33904d86149120b"
POSE_WITH_COVARIANCE = "953b798c0f514ff060a53a3498ce6246"
ODOMETRY = "cd5e73d190d741a2f92e81eda573aca7"
POINT_STAMPED = "c63aecb41bfdfd6b7e1fac37c7cbe7bf"
WRENCH_STAMPED = "d78d3cb249ce23087ade7e7d0c40cfa7"
TF_MESSAGE = "94810edda583a504dfda3829e70d7eec"  # tf and tf2_msgs agree

BLORT_MD5S = (POSE, TRACKER_RESULTS, TRACKER_RESULTS_TWO_POSES)
PLAIN_POSE_MD5S = (*BLORT_MD5S, POSE_STAMPED, TRANSFORM_STAMPED)
# The last two are more often a robot's own, so they are a bag's box only if it has no other.
POSE_MD5S = (*PLAIN_POSE_MD5S, POSE_WITH_COVARIANCE, ODOMETRY)

_BATCH = 2048


class WirePose(NamedTuple):
    name: str  # BLORT's object or a transform's child frame; otherwise empty
    stamp_s: float | None  # None if the layout has no stamp
    frame_id: str  # as sent
    xyz_quat: tuple[float, ...]  # x, y, z, qx, qy, qz, qw

    @property
    def frame(self) -> str:
        """As tf2 spells it, or "" for none, which BLORT writes as 0."""
        return "" if self.frame_id == "0" else self.frame_id.lstrip("/")


def batches(messages: Iterable[Message]) -> Iterator[list[Message]]:
    """Enough at a time for NumPy to be quick, and few enough to stay small."""
    rest = iter(messages)
    return iter(lambda: list(itertools.islice(rest, _BATCH)), [])


def decode_pose(md5: str, raw: bytes) -> WirePose:
    """Decode a message of any type in POSE_MD5S."""
    if md5 == POSE:
        return WirePose("", None, "", _xyz_quat(deserialize("geometry_msgs/Pose", raw)))
    if md5 == POSE_STAMPED:
        return _stamped_pose("", deserialize("geometry_msgs/PoseStamped", raw))
    if md5 == TRANSFORM_STAMPED:
        return _transform(deserialize("geometry_msgs/TransformStamped", raw))
    if md5 == POSE_WITH_COVARIANCE:
        return _uncertain_pose("", deserialize("geometry_msgs/PoseWithCovarianceStamped", raw))
    if md5 == ODOMETRY:
        odometry = deserialize("nav_msgs/Odometry", raw)
        return _uncertain_pose(odometry.child_frame_id, odometry)
    if md5 in (TRACKER_RESULTS, TRACKER_RESULTS_TWO_POSES):
        result = deserialize(BLORT_TYPE if md5 == TRACKER_RESULTS else BLORT_TWO_POSES_TYPE, raw)
        # The second pose, poseInCamera, is in BLORT's private world, despite its name.
        return _stamped_pose(result.obj_name.data, result.pose)
    raise PushlabError(
        f"messages with md5 {md5} are not poses; choose a topic of BLORT results, "
        "Pose, PoseStamped, PoseWithCovarianceStamped, Odometry or TransformStamped"
    )


def decode_place(md5: str, raw: bytes) -> WirePose:
    """Decode a pose, or a PointStamped as a pose that is not turned."""
    if md5 != POINT_STAMPED:
        return decode_pose(md5, raw)
    message = deserialize("geometry_msgs/PointStamped", raw)
    header = message.header
    return WirePose("", _stamp_s(header), header.frame_id, (*_xyz(message.point), 0, 0, 0, 1))


def decode_wrench(raw: bytes) -> tuple[float, ...]:
    """Decode a WrenchStamped as a row of Tracks.wrench."""
    message = deserialize("geometry_msgs/WrenchStamped", raw)
    return (_stamp_s(message.header), *_xyz(message.wrench.force), *_xyz(message.wrench.torque))


def decode_transforms(raw: bytes) -> list[WirePose]:
    """Decode a message of /tf or /tf_static."""
    return [_transform(each) for each in deserialize("tf2_msgs/TFMessage", raw).transforms]


def _stamped_pose(name: str, message: Any) -> WirePose:
    header = message.header
    return WirePose(name, _stamp_s(header), header.frame_id, _xyz_quat(message.pose))


def _uncertain_pose(name: str, message: Any) -> WirePose:
    header = message.header
    return WirePose(name, _stamp_s(header), header.frame_id, _xyz_quat(message.pose.pose))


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
