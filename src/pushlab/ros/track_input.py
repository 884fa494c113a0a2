"""The trackers' topics, gathered into Tracks in one frame."""

from __future__ import annotations

import collections
import functools
import time
from typing import Any

import numpy as np
import rospy
from geometry_msgs.msg import PointStamped, PoseStamped, Vector3, WrenchStamped
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float64

from pushlab.data import NEARBY_POINTS, Rig, Tracks
from pushlab.geometry import plane_of, pose_matrix, pose_row
from pushlab.ros import messages
from pushlab.settings import Settings
from pushlab.shapes.cuboid import Cuboid

TOPICS = {
    "object": ("box/pose", PoseStamped),
    "marker": ("marker/point", PointStamped),
    "wrench": ("wrench", WrenchStamped),
    "table": ("table/pose", PoseStamped),
    "nearby": ("marker/nearby", PointCloud2),
}
TF_WAIT_S = 0.3


class TrackInput:
    """Callbacks only queue; take() converts. The marker's frame is the frame of all tracks."""

    def __init__(self, settings: Settings) -> None:
        self.skipped: collections.Counter[str] = collections.Counter()
        self.heard: dict[str, tuple[float, float]] = {}  # stream: (monotonic time, stamp), latest
        self._shape = settings.rig.shape
        self._marker_radius_m = settings.marker.radius_m
        self._frame_id: str | None = None
        self._queue: collections.deque[tuple[str, Any, float]] = collections.deque()
        self._waiting: list[tuple[str, Any, float]] = []
        for stream, (topic, kind) in TOPICS.items():
            rospy.Subscriber(topic, kind, self._receive, stream, queue_size=2000, tcp_nodelay=True)
        rospy.Subscriber("box/size", Vector3, self._receive_size)
        rospy.Subscriber("marker/radius", Float64, self._receive_radius)

    @property
    def rig(self) -> Rig:
        return Rig(self._shape, self._marker_radius_m, self._frame_id or "")

    @property
    def silent_s(self) -> float:
        """How long ago anything last arrived."""
        now_s = time.monotonic()
        return now_s - max((at_s for at_s, _ in list(self.heard.values())), default=now_s)

    def take(self) -> Tracks:
        """What has arrived since the last call. A pose waits briefly for tf, or is dropped."""
        arrived = self._waiting + [self._queue.popleft() for _ in range(len(self._queue))]
        self._waiting = []
        rows = collections.defaultdict(list)
        for stream, message, received_s in arrived:
            try:
                rows[stream].append([message.header.stamp.to_sec(), *self._values(stream, message)])
            except LookupError:
                if time.monotonic() - received_s < TF_WAIT_S:
                    self._waiting.append((stream, message, received_s))
                elif self._frame_id is not None:
                    self.skipped[f"no tf from {_frame_of(message)} to {self._frame_id}"] += 1
        return Tracks(**{stream: np.array(each) for stream, each in rows.items() if each})

    def _receive(self, message: Any, stream: str) -> None:
        if stream == "nearby" and len(message.data) != 12 * NEARBY_POINTS:
            return
        if self._frame_id is None and stream in ("marker", "table"):
            self._frame_id = _frame_of(message)
        now_s = time.monotonic()
        self.heard[stream] = now_s, message.header.stamp.to_sec()
        self._queue.append((stream, message, now_s))

    def _receive_size(self, size: Vector3) -> None:
        self._shape = Cuboid(messages.xyz(size))

    def _receive_radius(self, radius: Float64) -> None:
        self._marker_radius_m = radius.data

    def _values(self, stream: str, message: Any) -> Any:
        if stream == "wrench":
            return messages.xyz(message.wrench.force) + messages.xyz(message.wrench.torque)
        if stream == "nearby":
            return np.frombuffer(message.data, "<f4")
        if stream == "marker":
            return self._in_frame(message, np.array([*messages.xyz(message.point), 0, 0, 0, 1]))[:3]
        pose = messages.xyz_quat(message.pose.position, message.pose.orientation)
        pose = self._in_frame(message, pose)
        return plane_of(pose) if stream == "table" else pose

    def _in_frame(self, message: Any, xyz_quat: np.ndarray) -> np.ndarray:
        if _frame_of(message) == self._frame_id:
            return xyz_quat
        if self._frame_id is None:
            raise LookupError("the marker's frame is not known yet")
        import tf2_ros

        try:
            found = self._tf.buffer.lookup_transform_core(
                self._frame_id, _frame_of(message), message.header.stamp
            )
        except tf2_ros.TransformException as error:
            raise LookupError(error) from error
        return pose_row(0.0, messages.transform_matrix(found) @ pose_matrix(xyz_quat))[1:]

    @functools.cached_property
    def _tf(self) -> Any:
        """Made on first need: most rigs have one frame, and listening to /tf costs time."""
        import tf2_ros

        return tf2_ros.TransformListener(tf2_ros.Buffer(debug=False))


def _frame_of(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/")
