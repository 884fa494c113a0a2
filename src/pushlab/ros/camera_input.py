"""The camera's topics as a stream of frames that never falls behind."""

from __future__ import annotations

import threading
import time
from collections import Counter, deque

import rospy
from std_msgs.msg import Header

from pushlab.camera.assembler import FrameAssembler
from pushlab.camera.frame_decoder import Pair
from pushlab.camera.topics import Topics
from pushlab.data import Frame
from pushlab.errors import PushlabError
from pushlab.ros import messages
from pushlab.ros.calibration_input import CalibrationInput
from pushlab.settings import Settings

# rospy's default is smaller than one image. It allocates this much for every read, though, so a
# cloud's size would cost each image a millisecond of page faults.
IMAGE_BUFFER_BYTES, CLOUD_BUFFER_BYTES = 1 << 20, 1 << 24
BACKLOG = 4  # frames: enough to ride out a hiccup, too few to lag
SILENCE_S = 1.0
# The settings for frames from the bag player, which has applied the user's and judged the lens.
AS_PLAYED = {"camera.trust_intrinsics": True}


def subscribe_raw(topic: str, callback: object, role: str) -> rospy.Subscriber:
    """Take any type as bytes, so that the transport needs no setting."""
    size = CLOUD_BUFFER_BYTES if role == "points" else IMAGE_BUFFER_BYTES
    return rospy.Subscriber(topic, rospy.AnyMsg, callback, role, buff_size=size, tcp_nodelay=True)


class CameraInput:
    """Callbacks only pair; take() decodes."""

    def __init__(self, settings: Settings, topics: Topics) -> None:
        self.topics = topics
        self._calibration = CalibrationInput(topics)
        self._assembler = FrameAssembler(settings, topics, self._calibration.calibration)
        self._arrived = threading.Condition()
        self._pairs: deque[Pair] = deque(maxlen=BACKLOG)
        self._skipped: Counter[str] = Counter()
        self._taken: Pair | None = None
        self._taken_s = time.monotonic()
        self._heard_s: dict[str, float] = {}
        self._error = ("", 0.0)
        self._subscribers = [subscribe_raw(topics[role], self._receive, role) for role in topics]

    @property
    def skipped(self) -> Counter[str]:
        with self._arrived:
            return self._skipped + self._assembler.skipped

    @property
    def starved_s(self) -> float:
        return time.monotonic() - self._taken_s

    def fault(self) -> str:
        """Why there have been no frames lately, and the fix."""
        now_s = time.monotonic()
        with self._arrived:
            if self._error[0] and now_s - self._error[1] < SILENCE_S:
                return self._error[0]
            heard = [role for role, at_s in self._heard_s.items() if now_s - at_s < SILENCE_S]
            return self._assembler.why_unpaired(heard)

    def take(self, timeout_s: float) -> Frame | None:
        with self._arrived:
            if not self._arrived.wait_for(lambda: self._pairs, timeout_s):
                return None
            self._taken = self._pairs.popleft()
        self._calibration.update()
        if self._calibration.is_awaited:
            return None
        try:
            frame = self._assembler.decode(self._taken)
        except PushlabError as error:
            self._skip(error)
            return None
        self._taken_s = time.monotonic()
        return frame

    def header(self, stamp_s: float, frame: Frame) -> Header:
        """A header for a result. An image's own stamp is kept to the nanosecond."""
        for packet in self._taken[:2] if self._taken else ():
            if packet.stamp_s == stamp_s:
                return messages.header(rospy.Time(0, packet.stamp_ns), frame.camera.frame_id)
        return messages.header(stamp_s, frame.camera.frame_id)

    def close(self) -> None:
        self._calibration.close()
        for subscriber in self._subscribers:
            subscriber.unregister()

    def _receive(self, message: rospy.AnyMsg, role: str) -> None:
        with self._arrived:
            self._heard_s[role] = time.monotonic()
            try:
                pairs = self._assembler.add(role, message._connection_header["type"], message._buff)
            except PushlabError as error:
                self._skip(error)
                return
            for pair in pairs:
                self._skipped["too slow"] += len(self._pairs) == BACKLOG
                self._pairs.append(pair)
                self._arrived.notify()

    def _skip(self, error: PushlabError) -> None:
        with self._arrived:
            self._skipped["unusable"] += 1
            self._error = str(error), time.monotonic()
