"""/diagnostics at 1 Hz of wall time, which goes on when a simulated clock stops or jumps."""

from __future__ import annotations

import time
from typing import Mapping

import rospy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from pushlab.ros import messages

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
PERIOD_S = 1.0


class Diagnostics:
    def __init__(self, hardware_id: str) -> None:
        self.frames = 0  # for the node to count
        self._hardware_id = hardware_id
        self._last = time.monotonic(), 0
        self._publisher = rospy.Publisher("/diagnostics", DiagnosticArray, queue_size=2)

    @property
    def due(self) -> bool:
        return time.monotonic() - self._last[0] >= PERIOD_S

    def publish(self, level: int, text: str, values: Mapping[str, object]) -> None:
        now_s, (then_s, frames_then) = time.monotonic(), self._last
        self._last = now_s, self.frames
        rate_hz = (self.frames - frames_then) / (now_s - then_s)
        values = {"rate (Hz)": f"{rate_hz:.1f}", "frames": self.frames, **values}
        pairs = [KeyValue(key, str(value)) for key, value in values.items()]
        name = f"{rospy.get_name().rpartition('/')[2]}: camera"
        status = DiagnosticStatus(level, name, text, self._hardware_id, pairs)
        self._publisher.publish(DiagnosticArray(messages.header(rospy.Time.now(), ""), [status]))
