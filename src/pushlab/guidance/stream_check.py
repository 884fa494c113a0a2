"""Judges a few seconds of camera messages: is the rig ready, and if not, what is the fix?"""

from __future__ import annotations

from collections import defaultdict, deque
from typing import Collection, Iterable, Iterator, NamedTuple

import numpy as np

from pushlab.camera.assembler import FrameAssembler
from pushlab.camera.depth_calibration import DepthCalibration
from pushlab.camera.frame_decoder import Pair
from pushlab.camera.images import encoding_of
from pushlab.camera.registration import has_depth_edges, misregistration
from pushlab.camera.sensor_messages import CLOUD, Packet
from pushlab.camera.topics import HOW_TO_REGISTER, Topics, flag
from pushlab.data import Frame
from pushlab.errors import PushlabError
from pushlab.settings import Settings

OK, WARN, FAIL = "ok", "warn", "FAIL"

GOOD_RATE_HZ = 20.0
GOOD_SHARE = 0.9
MAX_SKEW_S = 0.15
MAX_AGE_S = 1.0
FRAMES_KEPT = 45


class Finding(NamedTuple):
    level: str
    subject: str
    text: str  # what was seen and, unless all is well, the fix

    def __str__(self) -> str:
        return f"{self.level:<5}{self.subject:<13}{self.text}"


class StreamCheck:
    """Collects messages, then judges rates, encodings, stamps, units and registration."""

    def __init__(
        self, settings: Settings, topics: Topics, calibration: DepthCalibration | None = None
    ) -> None:
        self.topics = topics
        self.frames: list[Frame] = []  # the last few, filled by findings()
        self._assembler = FrameAssembler(settings, topics, calibration)
        self._settings = settings
        self._pairs: deque[Pair] = deque(maxlen=FRAMES_KEPT)
        self._lags_s: list[float] = []
        self._times_s: dict[str, list[tuple[float, float]]] = defaultdict(list)  # stamp, arrival
        self._errors: dict[str, str] = {}

    def add(self, role: str, type_name: str, raw: bytes, arrived_s: float) -> None:
        """`arrived_s` is on the clock that the stamps should follow."""
        try:
            pairs = self._assembler.add(role, type_name, raw)
        except PushlabError as error:
            self._errors[role] = str(error)
            return
        self._times_s[role].append((self._assembler.latest[role].stamp_s, arrived_s))
        self._pairs.extend(pairs)
        self._lags_s += [pair.depth.stamp_s - pair.color.stamp_s for pair in pairs]

    def findings(self, advertised: Collection[str]) -> Iterator[Finding]:
        """Stops at the first stage that fails, since the later ones depend on it."""
        streams = [self._stream(role, advertised) for role in self.topics]
        yield from streams
        if any(finding.level == FAIL for finding in streams):
            return
        yield self._stamps()
        latest = self._assembler.latest
        if self._pairs:
            yield self._decoding(self._pairs, self.frames)
        elif "color" in latest and "depth" in latest:  # unpaired images still show their faults
            yield self._decoding([Pair(latest["color"], latest["depth"], None)], [])

    def _stream(self, role: str, advertised: Collection[str]) -> Finding:
        topic, times_s = self.topics[role], self._times_s[role]
        if role in self._errors:
            return Finding(FAIL, role, self._errors[role])
        if not times_s:
            return self._missing(role, advertised)
        if role == "camera_info":
            return Finding(OK, role, topic)
        steps_s = np.diff(times_s, axis=0)[:, 0]
        steps_s = steps_s[steps_s > 0]  # a bag may have looped
        rate_hz = 1 / steps_s.mean() if len(steps_s) else 0.0
        text = f"{topic}: {_format(self._assembler.latest[role])} at {rate_hz:.1f} Hz"
        if rate_hz < GOOD_RATE_HZ:
            fix = "set the driver to 30 Hz, lower its resolution, or give it a USB bus of its own"
            return Finding(WARN, role, f"{text}; {fix}")
        return Finding(OK, role, text)

    def _missing(self, role: str, advertised: Collection[str]) -> Finding:
        topic = self.topics[role]
        from_cloud = self._pairs and self._pairs[-1].depth.type == CLOUD
        given = role == "camera_info" and self._settings.camera.intrinsics
        if from_cloud or given:
            return Finding(OK, role, f"nothing on {topic}, and it is not needed")
        if topic not in advertised:
            fix = f"start the camera, choose it with camera:=NAME, or name the topic with {role}:="
            return Finding(FAIL, role, f"{topic} is absent; {fix}TOPIC ({flag(role)} here)")
        fix = "check the camera's cable and power, and the driver's messages"
        if role in ("depth", "points") and self._times_s["color"]:
            fix = HOW_TO_REGISTER
        return Finding(FAIL, role, f"{topic} is advertised but silent; {fix}")

    def _stamps(self) -> Finding:
        if not self._pairs:
            return Finding(FAIL, "stamps", self._assembler.why_unpaired(self._assembler.latest))
        images = [each for role, each in self._times_s.items() if each and role != "camera_info"]
        ages_s = [float(np.median(np.diff(each))) for each in images]
        share = len(self._lags_s) / min(map(len, images))
        text = f"{share:.0%} pair, with depth {1000 * np.median(self._lags_s):+.0f} ms from colour"
        skew_s = max(ages_s) - min(ages_s)
        if abs(skew_s - abs(self._settings.camera.depth_offset_s)) > MAX_SKEW_S:
            fix = "give the driver one clock, or set camera.depth_offset_s"
            return Finding(WARN, "stamps", f"{text}, but one arrives {skew_s:.2f} s later; {fix}")
        if min(map(abs, ages_s)) > MAX_AGE_S:
            fix = "synchronise the machines' clocks, or play a bag with camera:=bag"
            return Finding(WARN, "stamps", f"{text}, but they are {ages_s[0]:.1f} s old; {fix}")
        if share < GOOD_SHARE:
            return Finding(WARN, "stamps", f"{text}; run both streams at one steady rate")
        return Finding(OK, "stamps", text)

    def _decoding(self, pairs: Iterable[Pair], frames: list[Frame]) -> Finding:
        """Decodes into `frames`."""
        try:
            frames[:] = [self._assembler.decode(pair) for pair in pairs]
        except PushlabError as error:
            return Finding(FAIL, "images", str(error))
        # A moving scene can mislead one frame.
        faults = [misregistration(frame) for frame in (frames[0], frames[-1])]
        if faults[0] and faults[1]:
            level = WARN if self._settings.camera.trust_registration else FAIL
            return Finding(level, "images", faults[1])
        camera, share = frames[-1].camera, (frames[-1].depth_m > 0).mean()
        text = f"{self._registration(frames[-1])}, f = {camera.fx:.0f} px, {share:.0%} with depth"
        if share < 0.5:
            fix = "keep 0.6 m or more away, out of sunlight, over a matt table"
            return Finding(WARN, "images", f"{text}; {fix}")
        return Finding(OK, "images", text)

    def _registration(self, frame: Frame) -> str:
        if self._assembler.decoder.registers:
            return f"registered from its calibration, in {frame.camera.frame_id}"
        if has_depth_edges(frame):
            return f"registered in {frame.camera.frame_id}"
        return f"in {frame.camera.frame_id}, with too few edges to check the registration by"


def _format(packet: Packet) -> str:
    message = packet.message
    if hasattr(message, "format"):
        return repr(message.format)
    kind = "cloud" if packet.type == CLOUD else repr(encoding_of(packet))
    return f"{message.width} x {message.height} {kind}"
