"""Camera messages -> frames, in two steps: pairing is cheap, and decoding can go to any thread."""

from __future__ import annotations

from collections import Counter
from typing import Container

from pushlab.camera import clouds
from pushlab.camera.depth_calibration import DepthCalibration
from pushlab.camera.frame_decoder import FrameDecoder, Pair
from pushlab.camera.pairing import Pairer
from pushlab.camera.sensor_messages import TYPES_OF_ROLE, Packet, parse
from pushlab.camera.topics import HOW_TO_REGISTER, OUR_NAMESPACE, Topics
from pushlab.data import Frame
from pushlab.errors import PushlabError
from pushlab.settings import Settings


class FrameAssembler:
    def __init__(
        self, settings: Settings, topics: Topics, calibration: DepthCalibration | None = None
    ) -> None:
        self._settings = settings.camera
        self.decoder = FrameDecoder(settings, topics, calibration or DepthCalibration())
        self.topics = topics
        self._pairer: Pairer[Packet] = Pairer()
        self.latest: dict[str, Packet] = {}

    @property
    def skipped(self) -> Counter[str]:
        return self._pairer.skipped

    def add(self, role: str, type_name: str, raw: bytes) -> list[Pair]:
        """Take one serialised message; return the pairs that it completes."""
        if type_name not in TYPES_OF_ROLE[role]:
            raise PushlabError(
                f"{self.topics[role]} carries {type_name}; "
                f"choose a {role} topic of {' or '.join(TYPES_OF_ROLE[role])}"
            )
        before = self.latest.get(role)
        packet = self.latest[role] = parse(type_name, raw)
        info = self.latest.get("camera_info")
        if role == "camera_info" or (role == "points" and "depth" in self.latest):
            return []
        if before and packet.stamp_ns == before.stamp_ns == 0:
            raise PushlabError(f"{self.topics[role]} has no stamps; fix the camera's driver")
        if role == "points" and "color" not in self.latest and clouds.has_color(packet):
            return [Pair(packet, packet, info)]
        stamp_s = packet.stamp_s + (0 if role == "color" else self._settings.depth_offset_s)
        return [Pair(*pair, info) for pair in self._pairer.add(role == "color", stamp_s, packet)]

    def why_unpaired(self, heard: Container[str]) -> str:
        """Name the reason and the fix when the roles that were heard give no pairs."""
        sources = [self.topics[role] for role in ("depth", "points") if role in self.topics]
        source = min(sources, key=lambda topic: topic.startswith(OUR_NAMESPACE))  # the remapped one
        if "depth" not in heard and "points" not in heard:
            if "color" in heard and self._pairer.offset_s is None:
                return f"no depth arrives on {source}; {HOW_TO_REGISTER}"
            return f"nothing arrives on {source}; is the camera running? Try 'pushlab check'"
        offset_s = self._pairer.offset_s
        if "color" in heard and offset_s is not None:
            return (
                f"colour and depth do not pair: depth is stamped {abs(offset_s):.3f} s "
                f"{'after' if offset_s > 0 else 'before'} colour; give the driver one clock, or "
                f"set camera.depth_offset_s to {self._settings.depth_offset_s - offset_s:.3f}"
            )
        return f"no colour arrives on {self.topics.get('color', 'any topic')}; name its topic"

    def decode(self, pair: Pair) -> Frame:
        """Return a registered, undistorted frame. CameraInfo may have come after the images."""
        return self.decoder.decode(pair._replace(info=pair.info or self.latest.get("camera_info")))
