"""A small Kinect v1 driver: RGB, registered depth and CameraInfo on freenect_launch's topics."""

from __future__ import annotations

import time

import rospy

from pushlab.camera.device_clock import DeviceClock
from pushlab.camera.freenect import SILENCE_S, Kinect, NoKinect, Picture, load_library
from pushlab.camera.sensor_messages import image_packet, info_packet
from pushlab.data import Camera
from pushlab.errors import PushlabError
from pushlab.ros import diagnostics
from pushlab.ros.camera_output import CameraOutput
from pushlab.ros.node import number_param, run_node, text_param
from pushlab.settings import Settings

CAMERAS = "kinect, sim, bag, none, freenect, openni, openni2, kinect2, azure or realsense"
ENCODINGS = {"color": "rgb8", "depth": "16UC1"}
RETRY_S = 1.0
# Models 1473 and 1517 leave the USB bus for some seconds when they are first opened.
START_S = 10.0
ABSENT_S = 4.0  # less patience if none was ever seen, since most often none is plugged in


class KinectNode:
    def __init__(self, settings: Settings) -> None:
        # A launch file cannot fail with a message of its own, so unknown names come here.
        if text_param("~driver") not in (None, "kinect"):
            raise PushlabError(f"there is no camera {text_param('~driver')!r}; choose {CAMERAS}")
        self._camera = Camera().with_intrinsics(settings.camera.intrinsics)
        self._index = number_param("~device", int) or 0
        self._output = CameraOutput()
        self._health = diagnostics.Diagnostics(f"Kinect {self._index}")
        self._fault = ""
        self._losses = 0
        self._library = load_library()
        self._kinect: Kinect | None = None

    def run(self) -> None:
        self._start()
        while not rospy.is_shutdown():
            try:
                self._stream(self._kinect) if self._kinect else self._reconnect()
            except PushlabError as error:
                self._lose(str(error))
            if self._health.due:
                level = diagnostics.ERROR if self._fault else diagnostics.OK
                self._health.publish(level, self._fault or "streaming", {"losses": self._losses})

    def close(self) -> None:
        if self._kinect is not None:
            self._kinect.close()
        self._kinect = None

    def _start(self) -> None:
        """Connect for the first time, or raise the reason once it has lasted."""
        began_s, patience_s = time.monotonic(), ABSENT_S
        while not rospy.is_shutdown():
            try:
                self._connect()
                return
            except PushlabError as error:
                if not isinstance(error, NoKinect):
                    patience_s = START_S
                if time.monotonic() - began_s > patience_s:
                    raise
                rospy.logwarn_once("waiting for the Kinect: %s", error)
            time.sleep(RETRY_S)

    def _connect(self) -> None:
        self._kinect = Kinect(self._library, self._index)
        self._clock = DeviceClock()
        self._heard_s = dict.fromkeys(ENCODINGS, time.monotonic())

    def _reconnect(self) -> None:
        time.sleep(RETRY_S)
        self._connect()

    def _stream(self, kinect: Kinect) -> None:
        for picture in kinect.read():
            self._publish(picture)
        if time.monotonic() - min(self._heard_s.values()) > SILENCE_S:
            raise PushlabError(f"the Kinect's images stopped for {SILENCE_S:g} s")

    def _publish(self, picture: Picture) -> None:
        role, frame_id = picture.role, self._camera.frame_id
        self._heard_s[role] = time.monotonic()
        stamp_s = self._clock.stamp_s(picture.ticks, picture.arrived_s)
        if role == "color":
            self._output.publish_packet("camera_info", info_packet(stamp_s, self._camera))
        image = image_packet(stamp_s, frame_id, picture.pixels, ENCODINGS[role])
        self._output.publish_packet(role, image)
        if role == "depth":
            self._health.frames += 1
            if self._fault:
                self._fault = ""
                rospy.loginfo("the Kinect is back")

    def _lose(self, reason: str) -> None:
        self.close()
        if not self._fault:
            self._losses += 1
            self._fault = f"{reason}; check its cable and power. Retrying every second"
            rospy.logerr("%s", self._fault)


def main() -> int:
    return run_node("kinect", KinectNode)
