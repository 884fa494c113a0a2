"""Publishes the box's pose from BLORT, any pose topic or a tf frame."""

from __future__ import annotations

import time
from typing import Any

import rospy
from geometry_msgs.msg import PointStamped, PoseStamped
from std_msgs.msg import String

from pushlab.data import Camera
from pushlab.errors import PushlabError
from pushlab.importing.blort import BlortFilter
from pushlab.importing.pose_messages import WirePose, decode_pose
from pushlab.ros import messages
from pushlab.ros.node import run_node, text_param
from pushlab.ros.tf_output import TfOutput
from pushlab.ros.watchdog import Watchdog
from pushlab.settings import Settings

LOST_AFTER_S = 0.5
TF_POLL_S = 0.004
BOX_FRAME = "box"


class BridgeNode:
    def __init__(self, settings: Settings) -> None:
        bridge = settings.bridge
        tracker = text_param("~tracker") or "blort"
        if tracker not in ("blort", "topic", "tf"):
            raise PushlabError(
                f"unknown tracker:={tracker}; choose builtin, blort, topic, tf or none"
            )
        if settings.box.size_m is None:
            raise PushlabError('an outside tracker does not measure the box; add box:="L W H"')
        self._object = text_param("~object")
        self._given_frame, self._camera_frame = bridge.frame_id, Camera.frame_id
        for topic, kind in (("marker/point", PointStamped), ("table/pose", PoseStamped)):
            rospy.Subscriber(topic, kind, self._note_camera_frame, queue_size=1)
        self._filter = BlortFilter(
            object_name=self._object or "",
            latency_s=bridge.latency_s,
            origin_to_center_m=bridge.origin_to_center_m,
            drop_repeats=tracker == "blort" and bridge.drop_repeats,
        )
        self._heard: dict[str, tuple[float, float]] = {}
        self._accepted_s = -LOST_AFTER_S
        self._said: set[str] = set()
        self._state = ""
        self._poses = rospy.Publisher("box/pose", PoseStamped, queue_size=100, tcp_nodelay=True)
        self._status = rospy.Publisher("box/status", String, queue_size=10, latch=True)
        self._broadcaster = TfOutput()
        self._listener = self._follow_tf() if tracker == "tf" else None
        if not self._listener:
            self._follow_topic()

    def run(self) -> None:
        while not rospy.is_shutdown():
            if self._listener:
                self._poll_tf(self._listener.buffer)
            self._report()
            time.sleep(TF_POLL_S if self._listener else 0.05)

    def _follow_topic(self) -> None:
        fix = "start the tracker, or choose another with pose_topic:=TOPIC or tracker:=builtin"
        self._watchdog = Watchdog({"pose": (rospy.resolve_name("pose"), fix)})
        rospy.Subscriber("pose", rospy.AnyMsg, self._receive, queue_size=100, tcp_nodelay=True)

    def _follow_tf(self) -> Any:
        import tf2_ros

        if self._object is None:
            raise PushlabError("tracker:=tf needs the box's frame; add object:=FRAME")
        fix = f"it must join {self._object} to the camera's frame, or choose tracker:=builtin"
        self._watchdog = Watchdog({"pose": ("/tf", fix)})
        return tf2_ros.TransformListener(tf2_ros.Buffer(debug=False))

    def _note_camera_frame(self, seen: PointStamped | PoseStamped) -> None:
        self._camera_frame = seen.header.frame_id.lstrip("/")

    def _receive(self, message: rospy.AnyMsg) -> None:
        try:
            self._forward(decode_pose(message._connection_header["md5sum"], message._buff))
        except PushlabError as error:
            kind = message._connection_header["type"]
            self._say_once(f"{rospy.resolve_name('pose')} carries {kind}: {error}")

    def _poll_tf(self, buffer: Any) -> None:
        import tf2_ros

        frame = str(self._object).lstrip("/")
        try:
            found = buffer.lookup_transform_core(self._camera_frame, frame, rospy.Time())
        except tf2_ros.TransformException:
            return
        stamp_s = found.header.stamp.to_sec()
        if stamp_s != self._heard.get("pose", (0.0, 0.0))[1]:
            pose = messages.xyz_quat(found.transform.translation, found.transform.rotation)
            self._forward(WirePose("", stamp_s, self._camera_frame, tuple(pose)))

    def _forward(self, pose: WirePose) -> None:
        self._heard["pose"] = time.monotonic(), pose.stamp_s or 0.0
        if pose.frame_id in ("", "0"):
            pose = pose._replace(frame_id=self._given_frame or self._camera_frame)
        row = self._filter.accept(pose, rospy.get_time())
        if row is None:
            return
        self._accepted_s = time.monotonic()
        head = messages.header(row[0], self._filter.frame_id)
        self._poses.publish(messages.pose_message(head, row[1:]))
        # A frame has one parent, so leave ours alone if it is the one being followed.
        if not (self._listener and self._object == BOX_FRAME):
            self._broadcaster.sendTransform(messages.transform_message(head, BOX_FRAME, row[1:]))

    def _report(self) -> None:
        self._watchdog.check(self._heard)
        state = "tracking" if time.monotonic() - self._accepted_s < LOST_AFTER_S else "lost"
        if state != self._state:
            self._state = state
            self._status.publish(state)
        for reason in list(self._filter.skipped):
            self._say_once(f"dropping poses: {reason}")

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            rospy.logwarn("%s", text)


def main() -> int:
    return run_node("blort_bridge", BridgeNode)
