"""The depth camera's calibration, as a bag holds it: a ROS driver's, or the RealSense viewer's."""

from __future__ import annotations

import posixpath
import re
from typing import Any, Iterator, Mapping

import numpy as np

from pushlab import message_types
from pushlab.camera.depth_calibration import DepthCalibration, transform_matrix
from pushlab.camera.sensor_messages import INFO, Packet
from pushlab.camera.topics import Topics, depth_info_topic
from pushlab.storage.bag.base import Bag

_TF_TYPES = ("tf2_msgs/TFMessage", "tf/tfMessage")  # one layout under two names
_VIEWER_IMAGE = re.compile(r"(/device_\d+/sensor_\d+)/\w+(?=/image/data$)")


def read_calibration(bag: Bag, topics: Topics, first: Mapping[str, Packet]) -> DepthCalibration:
    """`first` has the first message of each camera topic."""
    calibration = DepthCalibration()
    if "depth" not in topics:
        return calibration
    color, depth = first[topics["color"]], first[topics["depth"]]
    color_info = first.get(topics.get("camera_info", ""))
    infos = {name: packet for name, packet in first.items() if packet.type == INFO}
    own_frame = depth.frame_id not in ("", color.frame_id)
    in_frame = (info for info in infos.values() if own_frame and info.frame_id == depth.frame_id)
    calibration.info = infos.get(depth_info_topic(topics, infos) or "") or next(in_frame, None)
    calibration.color_from_depth = _viewer_extrinsics(bag, topics)
    frames = calibration.frames(color, depth, color_info)
    if len(set(frames) - {""}) > 1:
        for transforms in _transforms(bag):
            calibration.add_transforms(transforms)
            if calibration.locate(*frames):
                break
    return calibration


def stated_depth_scale(bag: Bag, topics: Topics) -> float | None:
    """The viewer records the sensor's own unit: 0.25 mm on an L515, and 0.1 mm on a D405."""
    stream = _VIEWER_IMAGE.match(topics.get("depth", ""))
    if stream is None:
        return None
    unit_m = _first(bag, f"{stream[1]}/option/Depth[ _]Units/value", "std_msgs/Float32")
    return float(f"{1000 * unit_m.data:.6g}") if unit_m and 0 < unit_m.data < 1 else None


def _viewer_extrinsics(bag: Bag, topics: Topics) -> np.ndarray | None:
    """Each stream has one Transform, which takes points from the device's reference to its own."""
    matrices = []
    for role in ("color", "depth"):
        stream = _VIEWER_IMAGE.match(topics[role])
        transform = stream and _first(bag, rf"{stream[0]}/tf/\d+", "geometry_msgs/Transform")
        matrices.append(transform_matrix(transform) if transform else None)
    color_from_reference, depth_from_reference = matrices
    if color_from_reference is None or depth_from_reference is None:
        return None
    return color_from_reference @ np.linalg.inv(depth_from_reference)


def _first(bag: Bag, pattern: str, type_name: str) -> Any:
    names = [n for n, t in bag.topics.items() if t.type == type_name and re.fullmatch(pattern, n)]
    message = next(bag.messages(names), None) if names else None
    return message and message_types.deserialize(type_name, message.raw)


def _transforms(bag: Bag) -> Iterator[list[Any]]:
    """The static ones first, since they are few and usually enough."""
    names = [name for name, topic in bag.topics.items() if topic.type in _TF_TYPES]
    static = [name for name in names if posixpath.basename(name) == "tf_static"]
    for group in filter(None, (static, set(names) - set(static))):
        for message in bag.messages(group):
            yield message_types.deserialize(_TF_TYPES[0], message.raw).transforms
