"""Between rows of Tracks and ROS messages."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
import rospy
from geometry_msgs.msg import (
    Point,
    PointStamped,
    Pose,
    PoseStamped,
    Quaternion,
    Transform,
    TransformStamped,
    Vector3,
    Wrench,
    WrenchStamped,
)
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from pushlab.geometry import table_pose

_XYZ_FIELDS = [PointField(name, 4 * i, PointField.FLOAT32, 1) for i, name in enumerate("xyz")]


def header(stamp: rospy.Time | float, frame_id: str) -> Header:
    """A header. Pass a message's own rospy.Time to keep it to the nanosecond."""
    if not hasattr(stamp, "nsecs"):
        stamp = rospy.Time.from_sec(max(float(stamp), 0.0))
    return Header(stamp=stamp, frame_id=frame_id)


def pose_message(head: Header, xyz_quat: Sequence[float] | np.ndarray) -> PoseStamped:
    return PoseStamped(head, Pose(Point(*xyz_quat[:3]), Quaternion(*xyz_quat[3:])))


def point_message(head: Header, xyz: Sequence[float] | np.ndarray) -> PointStamped:
    return PointStamped(head, Point(*xyz))


def wrench_message(head: Header, force_torque: np.ndarray) -> WrenchStamped:
    return WrenchStamped(head, Wrench(Vector3(*force_torque[:3]), Vector3(*force_torque[3:])))


def table_message(head: Header, plane: np.ndarray) -> PoseStamped:
    """The table's frame as a pose, z up."""
    return pose_message(head, table_pose(plane))


def nearby_message(head: Header, points: np.ndarray) -> PointCloud2:
    data = points.astype("<f4").tobytes()
    return PointCloud2(head, 1, len(points), _XYZ_FIELDS, False, 12, len(data), data, False)


def transform_message(
    head: Header, child: str, xyz_quat: Sequence[float] | np.ndarray
) -> TransformStamped:
    """A transform; three numbers alone mean no rotation."""
    rotation = Quaternion(*xyz_quat[3:]) if len(xyz_quat) > 3 else Quaternion(w=1.0)
    return TransformStamped(head, child, Transform(Vector3(*xyz_quat[:3]), rotation))


def xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def xyz_quat(position: Any, rotation: Quaternion) -> np.ndarray:
    return np.array([*xyz(position), *xyz(rotation), rotation.w])
