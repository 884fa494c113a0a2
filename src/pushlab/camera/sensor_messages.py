"""Camera messages to and from ROS 1's wire format, without ROS.

Bags and live subscriptions both hand over bytes, so they share every decoder.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pushlab import message_types
from pushlab.data import Camera, Frame
from pushlab.errors import PushlabError

IMAGE = "sensor_msgs/Image"
COMPRESSED = "sensor_msgs/CompressedImage"
CLOUD = "sensor_msgs/PointCloud2"
INFO = "sensor_msgs/CameraInfo"

TYPES_OF_ROLE = {
    "color": (IMAGE, COMPRESSED),
    "depth": (IMAGE, COMPRESSED),
    "camera_info": (INFO,),
    "points": (CLOUD,),
}
CAMERA_TYPES = (IMAGE, COMPRESSED, CLOUD, INFO)

_VIEWER_TRAILER_BYTES = 4  # a float32, depth_units, that the RealSense viewer adds to each Image


class Packet(NamedTuple):
    """A parsed message whose pixels are still encoded."""

    type: str
    message: Any

    @property
    def stamp_ns(self) -> int:
        return self.message.header.stamp.sec * 10**9 + self.message.header.stamp.nanosec

    @property
    def stamp_s(self) -> float:
        return self.stamp_ns / 10**9

    @property
    def frame_id(self) -> str:
        return self.message.header.frame_id.lstrip("/")


def parse(type_name: str, raw: bytes | memoryview) -> Packet:
    """Read a message's fields; its pixels stay a view of `raw`."""
    try:
        return Packet(type_name, message_types.deserialize(type_name, raw))
    except PushlabError:
        if type_name != IMAGE:
            raise
        shorter = memoryview(raw)[:-_VIEWER_TRAILER_BYTES]
        return Packet(type_name, message_types.deserialize(type_name, shorter))


def serialize(packet: Packet) -> bytes:
    return message_types.serialize(packet.type, packet.message)


def build(type_name: str, stamp_s: float, frame_id: str, **fields: Any) -> Packet:
    """Make a stamped message from its other fields."""
    whole_s = int(stamp_s)
    carry_s, nanosec = divmod(round((stamp_s - whole_s) * 1e9), 10**9)
    stamp = part("builtin_interfaces/Time", sec=whole_s + carry_s, nanosec=nanosec)
    header = part("std_msgs/Header", seq=0, stamp=stamp, frame_id=frame_id)
    return Packet(type_name, part(type_name, header=header, **fields))


def part(type_name: str, **fields: Any) -> Any:
    return message_types.new_message(type_name, **fields)


def image_packet(stamp_s: float, frame_id: str, pixels: np.ndarray, encoding: str) -> Packet:
    rows = np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1)
    layout = {"height": len(rows), "width": pixels.shape[1], "step": rows.shape[1]}
    big = int(pixels.dtype.byteorder == ">")
    return build(
        IMAGE, stamp_s, frame_id, **layout, encoding=encoding, is_bigendian=big, data=rows.ravel()
    )


def info_packet(stamp_s: float, camera: Camera) -> Packet:
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1.0]])
    whole = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False}
    return build(
        INFO,
        stamp_s,
        camera.frame_id,
        height=camera.height,
        width=camera.width,
        distortion_model="plumb_bob",
        D=np.zeros(5),
        K=matrix.ravel(),
        R=np.eye(3).ravel(),
        P=(matrix @ np.eye(3, 4)).ravel(),
        binning_x=0,
        binning_y=0,
        roi=part("sensor_msgs/RegionOfInterest", **whole),
    )


def frame_packets(frame: Frame) -> dict[str, Packet]:
    """What a Kinect driver would publish for a frame, by role and in order of stamps."""
    frame_id = frame.camera.frame_id
    depth_mm = np.rint(frame.depth_m * np.float32(1000))
    depth_mm[depth_mm > np.iinfo(np.uint16).max] = 0
    packets = {
        "camera_info": info_packet(min(frame.color_stamp_s, frame.depth_stamp_s), frame.camera),
        "color": image_packet(frame.color_stamp_s, frame_id, frame.color_bgr, "bgr8"),
        "depth": image_packet(frame.depth_stamp_s, frame_id, depth_mm.astype(np.uint16), "16UC1"),
    }
    return dict(sorted(packets.items(), key=lambda item: item[1].stamp_ns))
