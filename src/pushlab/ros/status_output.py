"""steer/status, and a printed line for each stage."""

from __future__ import annotations

import re
import time

import rospy
from std_msgs.msg import String

PERIOD_S = 0.2  # between two statuses of one stage
SAID_AFTER_S = 0.5  # a stage that lasts less, such as a blink of the tracker, is not printed

_FIGURES = re.compile(r"[\d.]+ (mm|s|degrees)\b")


class StatusOutput:
    """A stage is a status less its measured figures. While idle, the last goal's end follows it."""

    def __init__(self) -> None:
        self._publisher = rospy.Publisher("steer/status", String, queue_size=10, latch=True)
        self.text = self._ending = self._stage = self._said = ""
        self._published_s = self._staged_s = 0.0

    def end(self, line: str) -> None:
        self._ending = line
        print(f"steer: {line}", flush=True)

    def show(self, status: str, is_idle: bool = False) -> None:
        self._ending *= is_idle
        text, now_s = " | ".join(filter(None, (status, self._ending))), time.monotonic()
        if (stage := _FIGURES.sub("", status)) != self._stage:
            self._stage, self._staged_s, self._published_s = stage, now_s, 0.0
        if text != self.text and now_s > self._published_s + PERIOD_S:
            self.text, self._published_s = text, now_s
            self._publisher.publish(text)
        if stage != self._said and (not self._said or now_s > self._staged_s + SAID_AFTER_S):
            self._said = stage
            print(f"steer: {status}", flush=True)
