"""Listens for the depth camera's own calibration, in case its images are unregistered."""

from __future__ import annotations

import contextlib
import time

import rospy
from tf2_msgs.msg import TFMessage

from pushlab.camera.depth_calibration import DepthCalibration
from pushlab.camera.sensor_messages import INFO, parse
from pushlab.camera.topics import Topics, depth_info_topic
from pushlab.errors import PushlabError

LOOK_PERIOD_S = 1.0
INFO_WAIT_S = 1.0  # for an advertised CameraInfo, which alone may show that depth is unregistered


class CalibrationInput:
    """Fills a DepthCalibration. Call update() with each frame, and close() at the end."""

    def __init__(self, topics: Topics) -> None:
        self.calibration = DepthCalibration()
        self._topics = topics
        self._info: rospy.Subscriber | None = None
        self._transforms: list[rospy.Subscriber] = []
        self._looked_s = -LOOK_PERIOD_S

    @property
    def is_awaited(self) -> bool:
        unheard = self._info is not None and self.calibration.info is None
        return unheard and time.monotonic() < self._looked_s + INFO_WAIT_S

    def update(self) -> None:
        """A driver that sends images has advertised its topics, so one look is usually enough."""
        needed = self.calibration.is_needed
        due = self._looked_s < 0 or (needed and time.monotonic() > self._looked_s + LOOK_PERIOD_S)
        if self._info is None and due:
            self._look_for_info()
        if self.calibration.color_from_depth is not None:
            self._leave_transforms()
        elif needed and not self._transforms:
            self._transforms = [
                rospy.Subscriber(topic, TFMessage, self._receive_transforms)
                for topic in ("/tf_static", "/tf")
            ]

    def close(self) -> None:
        self._leave_transforms()
        if self._info:
            self._info.unregister()

    def _look_for_info(self) -> None:
        self._looked_s = time.monotonic()
        infos = [name for name, kind in rospy.get_published_topics() if kind == INFO]
        if topic := depth_info_topic(self._topics, infos):
            self._info = rospy.Subscriber(topic, rospy.AnyMsg, self._receive_info, queue_size=1)

    def _leave_transforms(self) -> None:
        while self._transforms:
            self._transforms.pop().unregister()

    def _receive_info(self, message: rospy.AnyMsg) -> None:
        with contextlib.suppress(PushlabError):
            self.calibration.info = parse(INFO, message._buff)

    def _receive_transforms(self, message: TFMessage) -> None:
        self.calibration.add_transforms(message.transforms)
