"""What the marker's and the box's nodes share: the loop, status, debug image and health."""

from __future__ import annotations

import abc
import threading
import time

import numpy as np
import rospy
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import Image
from std_msgs.msg import String

from pushlab.camera.sensor_messages import TYPES_OF_ROLE
from pushlab.data import Frame
from pushlab.perception.guards import Guards
from pushlab.perception.scale_check import Measured
from pushlab.perception.warm_up import warm_decoders
from pushlab.ros import diagnostics, messages
from pushlab.ros.camera_input import AS_PLAYED, SILENCE_S, CameraInput
from pushlab.ros.discovery import discover
from pushlab.ros.node import text_param
from pushlab.ros.tf_output import TfOutput
from pushlab.ros.watchdog import SILENCE_S as COMPLAIN_AFTER_S
from pushlab.settings import Settings, load_settings

IMAGE_PERIOD_S = 0.06  # every second frame is enough for the eye
SUSPICION_PERIOD_S = 30.0
TABLE_FRAME = "table"
TABLE_MOVED = 0.004  # in metres of height, or radians of tilt


class TrackerNode(abc.ABC):
    """It subscribes in run(), so a subclass has warmed its kernels before the first frame."""

    def __init__(self, name: str, settings: Settings) -> None:
        played = text_param("~camera") == "bag"
        self._camera_settings = load_settings(None, AS_PLAYED) if played else settings
        self._guards = Guards(settings)
        self._lock = threading.Lock()  # services arrive on threads of their own
        self._tf = TfOutput()
        self._statuses = rospy.Publisher(f"{name}/status", String, queue_size=10, latch=True)
        self._images = rospy.Publisher(f"{name}/image", Image, queue_size=1)
        self._status = ""
        self._complained = False
        self._drawn_s = 0.0
        warm_decoders()

    @abc.abstractmethod
    def track(self, frame: Frame) -> str:
        """Publish what the frame shows, and return the status."""

    @abc.abstractmethod
    def draw(self, frame: Frame) -> np.ndarray:
        """Return the frame just tracked, with the result drawn on it."""

    def measured(self) -> Measured:
        """The sizes and distances found in the frame just tracked, to be judged for sense."""
        return Measured()

    def run(self) -> None:
        topics = {role: rospy.resolve_name(role) for role in TYPES_OF_ROLE}
        self._camera = CameraInput(self._camera_settings, topics)
        self._health = diagnostics.Diagnostics(topics["color"])
        self._too_slow = 0
        may_look_elsewhere = rospy.get_param("~find_topics", False)
        while not rospy.is_shutdown():
            frame = self._camera.take(timeout_s=0.1)
            if frame is not None:
                self._process(frame)
            elif self._camera.starved_s > SILENCE_S:
                self._report_fault()
            if self._health.due:
                self._report_health()
                if may_look_elsewhere and self._camera.starved_s > SILENCE_S:
                    self._look_elsewhere()

    def _look_elsewhere(self) -> None:
        """A topic that is advertised but silent is a fault to report, not a reason to leave."""
        advertised, used = dict(rospy.get_published_topics()), self._camera.topics
        has_depth = used.get("depth") in advertised or used.get("points") in advertised
        if has_depth and ("color" not in used or used["color"] in advertised):
            return
        found = discover({}, advertised)
        if found and found != used:
            self._camera.close()
            self._camera = CameraInput(self._camera_settings, found)
            rospy.set_param("/pushlab/topics", found)
            rospy.loginfo("%s: reading %s", rospy.get_name(), ", ".join(found.values()))

    def _process(self, frame: Frame) -> None:
        with self._lock:
            status = self.track(frame)
            self._guards.add(frame, self.measured())  # ends the node, once it is certain
            self._set_status(status)
            self._show(frame)
        self._health.frames += 1
        self._complained = False

    def _set_status(self, status: str) -> None:
        if status != self._status:
            self._status = status
            self._statuses.publish(status)

    def _show(self, frame: Frame) -> None:
        if self._images.get_num_connections() and time.monotonic() > self._drawn_s + IMAGE_PERIOD_S:
            self._drawn_s = time.monotonic()
            head, bgr = self._camera.header(frame.color_stamp_s, frame), self.draw(frame)
            height, width, _ = bgr.shape
            self._images.publish(Image(head, height, width, "bgr8", 0, 3 * width, bgr.tobytes()))

    def _report_fault(self) -> None:
        self._set_status(f"no frames: {self._camera.fault()}")
        if self._camera.starved_s > COMPLAIN_AFTER_S and not self._complained:
            self._complained = True
            rospy.logwarn("%s: %s", rospy.get_name(), self._status)

    def _report_health(self) -> None:
        skipped = self._camera.skipped
        level, text = diagnostics.OK, self._status
        if self._camera.starved_s > SILENCE_S:
            level = diagnostics.ERROR
        elif self._guards.suspicion:
            level, text = diagnostics.WARN, self._guards.suspicion
            rospy.logwarn_throttle(SUSPICION_PERIOD_S, f"{rospy.get_name()}: {text}")
        elif skipped["too slow"] > self._too_slow:
            level, text = diagnostics.WARN, "dropping frames: lower the resolution, or free a core"
        self._too_slow = skipped["too slow"]
        self._health.publish(level, text, {f"skipped: {why}": n for why, n in skipped.items()})


class TableOutput:
    """table/pose for every frame, and a static transform that is renewed if the camera moves."""

    def __init__(self) -> None:
        self._poses = rospy.Publisher("table/pose", PoseStamped, queue_size=30, tcp_nodelay=True)
        self._static = TfOutput(static=True)
        self._sent = np.full(4, np.inf)

    def publish(self, head: messages.Header, plane: np.ndarray) -> None:
        table = messages.table_message(head, plane)
        self._poses.publish(table)
        if np.abs(plane - self._sent).max() > TABLE_MOVED:
            self._sent = plane.copy()
            pose = messages.xyz_quat(table.pose.position, table.pose.orientation)
            self._static.sendTransform(messages.transform_message(head, TABLE_FRAME, pose))
