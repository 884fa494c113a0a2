"""Camera messages -> frames, in two steps: pairing is cheap, and decoding can go to any thread."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Container, NamedTuple

import cv2
import numpy as np

from pushlab.camera import clouds
from pushlab.camera.depth_codecs import check_units
from pushlab.camera.images import decode_color, decode_depth
from pushlab.camera.lens import Lens, lens_from_info, same_shape
from pushlab.camera.pairing import Pairer
from pushlab.camera.sensor_messages import CLOUD, TYPES_OF_ROLE, Packet, parse
from pushlab.camera.topics import HOW_TO_REGISTER, OUR_NAMESPACE, Topics, is_rectified
from pushlab.data import Camera, Frame
from pushlab.errors import PushlabError
from pushlab.settings import Settings


class Pair(NamedTuple):
    """The messages of one frame. A coloured cloud may serve as both images."""

    color: Packet
    depth: Packet
    info: Packet | None


class FrameAssembler:
    def __init__(self, settings: Settings, topics: Topics) -> None:
        self._settings = settings.camera
        self.topics = topics
        self._rectified = {role: is_rectified(topic) for role, topic in topics.items()}
        self._pairer: Pairer[Packet] = Pairer()
        self._cloud_camera: Camera | None = None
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
        """Return a registered, undistorted frame at the smaller of the two images' sizes."""
        pair = pair._replace(info=pair.info or self.latest.get("camera_info"))
        from_cloud = pair.depth.type == CLOUD
        depth_m = (clouds.cloud_depth if from_cloud else decode_depth)(
            pair.depth, self._settings.depth_scale
        )
        check_units(depth_m)
        color = (clouds.cloud_color if pair.color.type == CLOUD else decode_color)(pair.color)
        self._check_registered(pair, color, depth_m)
        lens, color_is_ideal, depth_is_ideal = self._lens(pair, color)
        color, depth_m = _same_size(color, depth_m)
        lens = lens.at_size(*depth_m.shape[::-1])
        depth_stamp_s = pair.depth.stamp_s + self._settings.depth_offset_s
        return Frame(
            replace(lens.ideal, frame_id=pair.color.frame_id or Camera.frame_id),
            color if color_is_ideal else lens.rectify(color),
            depth_stamp_s if pair.color is pair.depth else pair.color.stamp_s,
            depth_m if depth_is_ideal else lens.rectify(depth_m),
            depth_stamp_s,
        )

    def _check_registered(self, pair: Pair, color: np.ndarray, depth_m: np.ndarray) -> None:
        color_id, depth_id = pair.color.frame_id, pair.depth.frame_id
        if color_id and depth_id and color_id != depth_id and not self._settings.trust_registration:
            raise PushlabError(
                f"depth is unregistered: it is in {depth_id!r} and colour in {color_id!r}; "
                f"{HOW_TO_REGISTER}, or set camera.trust_registration if only the name differs"
            )
        if not same_shape(color.shape, depth_m.shape):
            raise PushlabError(
                f"depth is unregistered: it is {depth_m.shape[1]} x {depth_m.shape[0]} and colour "
                f"{color.shape[1]} x {color.shape[0]}; {HOW_TO_REGISTER}"
            )

    def _lens(self, pair: Pair, color: np.ndarray) -> tuple[Lens, bool, bool]:
        """The lens, and whether colour and depth are free of its distortion already."""
        if self._settings.intrinsics:
            given = Camera(color.shape[1], len(color)).with_intrinsics(self._settings.intrinsics)
            return Lens(given, given), True, True
        color_is_ideal = self._rectified.get("color", False) and pair.color is not pair.depth
        fitted = self._camera_of_cloud(pair.depth) if pair.depth.type == CLOUD else None
        if fitted is None:
            depth_is_ideal = self._rectified.get("depth", False)
            lens = self._described(pair, color, color_is_ideal or depth_is_ideal)
            return lens, color_is_ideal, depth_is_ideal
        if color_is_ideal or pair.color is pair.depth or pair.info is None:
            return Lens(fitted, fitted), True, True
        lens = self._described(pair, color, False).at_size(fitted.width, fitted.height)
        return replace(lens, ideal=fitted), False, True

    def _described(self, pair: Pair, color: np.ndarray, rectified: bool) -> Lens:
        if pair.info is None:
            raise PushlabError(
                f"no CameraInfo on {self.topics.get('camera_info', 'any topic')}; provide the "
                "colour camera's, or set camera.intrinsics to [fx, fy, cx, cy]"
            )
        ids = {pair.color.frame_id, pair.info.frame_id} - {""}
        if len(ids) > 1 and "depth" in pair.info.frame_id and not self._settings.trust_registration:
            raise PushlabError(
                f"CameraInfo is for {pair.info.frame_id!r}, not {pair.color.frame_id!r}; provide "
                "the colour camera's, or set camera.intrinsics to [fx, fy, cx, cy]"
            )
        info = pair.info.message
        if not (info.width and info.height):
            info = replace(info, width=color.shape[1], height=color.shape[0])
        return lens_from_info(info, rectified)

    def _camera_of_cloud(self, packet: Packet) -> Camera | None:
        known, cloud = self._cloud_camera, packet.message
        if known is None or (known.width, known.height) != (cloud.width, cloud.height):
            known = self._cloud_camera = clouds.cloud_camera(packet)
        return known


def _same_size(color: np.ndarray, depth_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if color.shape[:2] == depth_m.shape:
        return color, depth_m
    if len(color) > len(depth_m):
        return cv2.resize(color, depth_m.shape[::-1], interpolation=cv2.INTER_AREA), depth_m
    size = (color.shape[1], color.shape[0])
    return color, cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT)
