"""The trackers' topics, gathered into Tracks in one frame."""

from __future__ import annotations

import collections
import functools
import itertools
import time
from typing import Any, Iterable, NamedTuple

import numpy as np
import rospy
from geometry_msgs.msg import PointStamped, PoseStamped, Vector3, Vector3Stamped, WrenchStamped
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float64

from pushlab.data import NEARBY_POINTS, Rig, Tracks
from pushlab.geometry import plane_of
from pushlab.importing.frames import Reframer
from pushlab.ros import messages
from pushlab.ros.shape_topic import ScanInput
from pushlab.ros.tf_input import TfInput
from pushlab.settings import Settings
from pushlab.shapes.cuboid import Cuboid

TOPICS = {
    "object": ("box/pose", PoseStamped),
    "marker": ("marker/point", PointStamped),
    "wrench": ("wrench", WrenchStamped),
    "table": ("table/pose", PoseStamped),
    "nearby": ("marker/nearby", PointCloud2),
    "blind": ("box/blind_axis", Vector3Stamped),
}
TF_WAIT_S = 0.3
_LOST_AT_START_UP = 60  # rows, while tf's publishers connect


class _Arrival(NamedTuple):
    stream: str
    frame_id: str
    row: list[float]
    received_s: float  # monotonic


class TrackInput:
    """Callbacks only queue; take() converts.

    All tracks are in the stated frame, or else the marker's. Until a marker has been heard, and so
    before there can be any push, they are in the table's.
    """

    def __init__(
        self, settings: Settings, namespace: str = "", streams: Iterable[str] = TOPICS
    ) -> None:
        self.skipped: collections.Counter[str] = collections.Counter()
        self.heard: dict[str, tuple[float, float]] = {}  # stream: (monotonic time, stamp), latest
        self._shape = settings.rig.shape
        self._marker_radius_m = settings.marker.radius_m
        self._stated_frame = settings.table.frame_id
        self._first_frames: dict[str, str] = {}  # by stream
        self._queue: collections.deque[_Arrival] = collections.deque()
        self._waiting: list[_Arrival] = []
        self._reframers = {stream: Reframer(stream) for stream in TOPICS}
        for stream in streams:
            topic, kind = TOPICS[stream]
            rospy.Subscriber(
                namespace + topic, kind, self._receive, stream, queue_size=2000, tcp_nodelay=True
            )
        self._scans = ScanInput(namespace) if settings.box.is_scanned else None
        if settings.box.is_box:
            rospy.Subscriber(namespace + "box/size", Vector3, self._receive_size)
        rospy.Subscriber(namespace + "marker/radius", Float64, self._receive_radius)

    @property
    def rig(self) -> Rig:
        return Rig(self._shape, self._marker_radius_m, self._frame_id)

    @property
    def scan_number(self) -> int:
        """It changes when the tracker turns to another object."""
        return self._scans.number if self._scans else 0

    @property
    def marker_frame(self) -> str:
        """That in which the marker was first measured."""
        return self._first_frames.get("marker", self._frame_id)

    @property
    def silent_s(self) -> float:
        """How long ago anything last arrived."""
        now_s = time.monotonic()
        return now_s - max((at_s for at_s, _ in list(self.heard.values())), default=now_s)

    @property
    def _frame_id(self) -> str:
        frames = self._first_frames
        return self._stated_frame or frames.get("marker", frames.get("table", ""))

    def take(self, is_last: bool = False) -> Tracks:
        """What has arrived since the last call. A row waits briefly for tf, or is dropped."""
        if self._scans:
            self._scans.update(at_once=is_last)
            self._shape = self._scans.scan
        groups = collections.defaultdict(list)
        for each in self._waiting + [self._queue.popleft() for _ in range(len(self._queue))]:
            self._first_frames.setdefault(each.stream, each.frame_id)
            groups[each.stream, each.frame_id].append(each)
        self._waiting = []
        return Tracks.join(
            Tracks(**{stream: rows})
            for (stream, frame_id), arrivals in groups.items()
            if len(rows := self._in_frame(stream, frame_id, arrivals))
        )

    def camera_position(self) -> np.ndarray | None:
        """The origin of the frame in which the marker was last measured, if tf places it."""
        frame_id = self.marker_frame
        if frame_id == self._frame_id:
            return np.zeros(3)
        tree = self.tf.tree()
        if not tree.are_joined(self._frame_id, frame_id):
            return None
        return tree.lookup(self._frame_id, frame_id, np.array([self.heard["marker"][1]]))[0, :3, 3]

    def _in_frame(self, stream: str, frame_id: str, arrivals: list[_Arrival]) -> np.ndarray:
        rows, target = np.array([each.row for each in arrivals]), self._frame_id
        if not {"marker", "table"} & set(self._first_frames) and not target:
            return rows[:0]
        if frame_id == target or stream == "wrench":
            return rows
        tree = self.tf.tree()
        joined = tree.are_joined(target, frame_id)
        known_s = tree.known_until_s(target, frame_id) if joined else -np.inf
        overdue = np.array([each.received_s for each in arrivals]) < time.monotonic() - TF_WAIT_S
        due = overdue | (rows[:, 0] <= known_s)
        self._waiting += itertools.compress(arrivals, ~due)
        reframer = self._reframers[stream]
        moved = reframer.rows_in(target, frame_id, rows[due], tree) if joined else rows[:0]
        if lost := int(due.sum()) - len(moved):
            reason = f"no tf from {frame_id} to {target}"
            self.skipped[reason] += lost
            if not joined and self.skipped[reason] > _LOST_AT_START_UP:
                rospy.logwarn_throttle(30, f"{reason}, so nothing can be recorded; publish it")
        return moved

    def _receive(self, message: Any, stream: str) -> None:
        if stream == "nearby" and len(message.data) != 12 * NEARBY_POINTS:
            return
        now_s, header = time.monotonic(), message.header
        self.heard[stream] = now_s, header.stamp.to_sec()
        row = [header.stamp.to_sec(), *_values(stream, message)]
        self._queue.append(_Arrival(stream, header.frame_id.lstrip("/"), row, now_s))

    def _receive_size(self, size: Vector3) -> None:
        self._shape = Cuboid(messages.xyz(size))

    def _receive_radius(self, radius: Float64) -> None:
        self._marker_radius_m = radius.data

    @functools.cached_property
    def tf(self) -> TfInput:
        """Made on first need, as most rigs have one frame."""
        return TfInput()


def _values(stream: str, message: Any) -> Any:
    if stream == "wrench":
        return messages.xyz(message.wrench.force) + messages.xyz(message.wrench.torque)
    if stream == "nearby":
        return np.frombuffer(message.data, "<f4")
    if stream == "blind":
        return messages.xyz(message.vector)
    if stream == "marker":
        return messages.xyz(message.point)
    pose = messages.xyz_quat(message.pose.position, message.pose.orientation)
    return plane_of(pose) if stream == "table" else pose
