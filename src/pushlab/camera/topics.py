"""Which topic plays which role, and what to change when one is wrong."""

from __future__ import annotations

import posixpath
import re
from typing import Dict, Iterable, Mapping

from pushlab.camera.images import DEPTH_ENCODINGS, encoding_of
from pushlab.camera.sensor_messages import CLOUD, IMAGE, INFO, TYPES_OF_ROLE, Packet
from pushlab.errors import PushlabError

Topics = Dict[str, str]  # role ("color", "depth", "camera_info" or "points") -> topic

KINECT_TOPICS: Topics = {
    "color": "/camera/rgb/image_rect_color",
    "depth": "/camera/depth_registered/hw_registered/image_rect_raw",
    "camera_info": "/camera/rgb/camera_info",
}
OUR_NAMESPACE = "/pushlab/"  # whose pictures and clouds are results, not input
HOW_TO_REGISTER = (
    "start the driver with depth_registration:=true (RealSense: align_depth:=true) and use its "
    "registered depth topic"
)


def is_rectified(topic: str) -> bool:
    """Only the name tells: raw and rectified images share one CameraInfo."""
    return re.search(r"(^|[/_])(rect|undistort)", topic) is not None


def flag(role: str) -> str:
    return f"--{role.replace('_', '-')}-topic"


def overlaid(usual: Mapping[str, str], given: Mapping[str, str]) -> Topics:
    """A depth image and a cloud replace each other."""
    replaced = {"depth", "points"} if {"depth", "points"} & set(given) else set()
    topics = {**{role: usual[role] for role in usual if role not in replaced}, **given}
    return {role: topics[role] for role in TYPES_OF_ROLE if role in topics}


def choose_topics(first: Mapping[str, Packet], given: Mapping[str, str]) -> Topics:
    """Choose by the first message of each topic. Roles in `given` are kept."""
    chosen = {role: _given(first, role, topic) for role, topic in given.items()}
    inputs = [topic for topic in first if not topic.startswith(OUR_NAMESPACE)]
    pictures = [topic for topic in inputs if first[topic].type not in (CLOUD, INFO)]
    depths = [topic for topic in pictures if _is_depth(topic, first[topic])]
    colors = [topic for topic in pictures if topic not in depths]
    clouds = [topic for topic in inputs if first[topic].type == CLOUD]
    if not depths and not {"depth", "points"} & set(chosen) and clouds:
        chosen["points"] = max(clouds, key=lambda topic: first[topic].message.height > 1)
    if "points" in chosen:
        chosen.pop("depth", None)
        source = chosen["points"]
        colors = [topic for topic in colors if first[topic].frame_id == first[source].frame_id]
        _complete(chosen, "color", colors, first, source)
    else:
        colors = [chosen["color"]] if "color" in chosen else colors
        depths = [chosen["depth"]] if "depth" in chosen else depths
        chosen["color"], chosen["depth"] = _best_pair(colors, depths, first)
    infos = [topic for topic, packet in first.items() if packet.type == INFO]
    _complete(chosen, "camera_info", infos, first, chosen.get("color") or chosen["points"])
    return overlaid({}, chosen)


def depth_info_topic(topics: Topics, infos: Iterable[str]) -> str | None:
    """Of some CameraInfo topics, the one in the depth images' namespace and not in the colour's."""

    def covers(info: str, role: str) -> bool:
        namespace = re.sub("(/info)?/[^/]*$", "/", info)  # the RealSense viewer adds /info
        return topics.get(role, "").startswith(namespace)

    own = [info for info in infos if covers(info, "depth") and not covers(info, "color")]
    return max(sorted(own), key=len, default=None)


def _given(first: Mapping[str, Packet], role: str, topic: str) -> str:
    fitting = [name for name, packet in first.items() if packet.type in TYPES_OF_ROLE[role]]
    for suffix in ("", "/compressedDepth", "/compressed"):
        for name in fitting:
            if name.lstrip("/") == topic.lstrip("/") + suffix:
                return name
    raise PushlabError(
        f"there are no {' or '.join(TYPES_OF_ROLE[role])} messages on {topic}; "
        f"{flag(role)} can be: {', '.join(fitting) or 'nothing in this bag'}"
    )


def _is_depth(topic: str, packet: Packet) -> bool:
    encoding = encoding_of(packet)
    if encoding in DEPTH_ENCODINGS or topic.endswith("/compressedDepth"):
        return True
    return "depth" in topic and not re.match("bgr|rgb|bayer|yuv|8UC3", encoding)


def _best_pair(
    colors: list[str], depths: list[str], first: Mapping[str, Packet]
) -> tuple[str, str]:
    for role, name, found in (("depth", "depth", depths), ("color", "colour", colors)):
        if not found:
            raise PushlabError(
                f"found no {name} images among the camera topics ({', '.join(first) or 'none'}); "
                f"record colour, depth and camera_info, or name one with {flag(role)}"
            )

    def merit(pair: tuple[str, str]) -> tuple:
        color, depth = pair
        return (
            not _is_infrared(color) and not _is_infrared(depth),
            first[color].frame_id == first[depth].frame_id,
            "jpeg" not in getattr(first[depth].message, "format", ""),
            not encoding_of(first[color]).startswith(("mono", "8UC1")),
            is_rectified(color) + is_rectified(depth),
            (first[color].type == IMAGE) + (first[depth].type == IMAGE),
            _shared_path(color, depth),
            not encoding_of(first[color]).startswith("bayer"),
        )

    return max(((color, depth) for color in sorted(colors) for depth in sorted(depths)), key=merit)


def _complete(
    chosen: Topics, role: str, candidates: list[str], first: Mapping[str, Packet], partner: str
) -> None:
    """Fill a role with the candidate that belongs most closely with `partner`."""

    def merit(topic: str) -> tuple:
        return first[topic].frame_id == first[partner].frame_id, _shared_path(topic, partner)

    if candidates and role not in chosen:
        chosen[role] = max(sorted(candidates), key=merit)


def _is_infrared(topic: str) -> bool:
    return re.search(r"(^|[/_])(ir|infra\d?|Infrared)($|[/_])", topic) is not None


def _shared_path(first: str, second: str) -> int:
    return len(posixpath.commonpath([first, second]).rstrip("/").split("/"))
