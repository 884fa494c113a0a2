"""Listens to the live camera for `pushlab check`."""

from __future__ import annotations

import contextlib
import threading
import time
from typing import Any, Callable, Mapping

import rosgraph
import rospy

from pushlab.errors import PushlabError
from pushlab.perception.camera_topics import KINECT_TOPICS, Topics, choose_topics, overlaid
from pushlab.perception.sensor_messages import CAMERA_TYPES, Packet, parse
from pushlab.reporting.scene_check import SLIDERS
from pushlab.reporting.stream_check import StreamCheck
from pushlab.ros.camera_input import subscribe_raw
from pushlab.settings import Settings

DISCOVERY_S = 1.5
LAUNCHED = "/pushlab/marker_tracker"


def connect() -> None:
    if not rosgraph.is_master_online():
        raise PushlabError(
            f"no ROS master at {rosgraph.get_master_uri()}; start the camera first, as with "
            "'roslaunch trainer tracks.launch', or check a bag with 'pushlab check FILE'"
        )
    rospy.init_node("pushlab_check", argv=[], anonymous=True, disable_signals=True)


def as_launched() -> tuple[str | None, dict[str, Any]]:
    """The running trackers' settings file and overrides, so that the check sees what they see."""
    _, subscribed, _ = rosgraph.Master(rospy.get_name()).getSystemState()
    if not any(LAUNCHED in nodes for _, nodes in subscribed):
        return None, {}
    params = {name: value for name, value in rospy.get_param(LAUNCHED, {}).items() if value != ""}
    hsv = [params[name] for name in SLIDERS if name in params]
    overrides = {
        "box.size_m": params.get("box"),
        "box.tracked": False if params.get("find_table") else None,
        "marker.radius_m": params.get("marker_radius"),
        "marker.hsv_low": hsv[:3] or None,
        "marker.hsv_high": hsv[3:] or None,
    }
    return params.get("config") if params.get("camera") != "bag" else None, overrides


def listen(settings: Settings, given: Topics, seconds: float) -> tuple[StreamCheck, list[str]]:
    """Return what was heard, and the topics that were advertised."""
    advertised = dict(rospy.get_published_topics())
    check = StreamCheck(settings, _find_topics(given, advertised))

    def receive(role: str, type_name: str, raw: bytes) -> None:
        check.add(role, type_name, raw, rospy.get_time())

    _hear(check.topics, receive, seconds)
    return check, list(advertised)


def _find_topics(given: Topics, advertised: Mapping[str, str]) -> Topics:
    usual = overlaid(rospy.get_param("/pushlab/topics", KINECT_TOPICS), given)
    if usual["color"] in advertised:
        return usual
    first: dict[str, Packet] = {}

    def receive(topic: str, type_name: str, raw: bytes) -> None:
        with contextlib.suppress(PushlabError):
            first[topic] = parse(type_name, raw)

    cameras = [name for name, type_name in advertised.items() if type_name in CAMERA_TYPES]
    _hear({name: name for name in cameras}, receive, DISCOVERY_S)
    try:
        return choose_topics(first, given)
    except PushlabError:
        return usual  # whose findings then say what is missing


def _hear(topics: Topics, receive: Callable[[str, str, bytes], None], seconds: float) -> None:
    lock = threading.Lock()

    def callback(message: rospy.AnyMsg, key: str) -> None:
        with lock:
            receive(key, message._connection_header["type"], message._buff)

    subscribers = [subscribe_raw(topic, callback, key) for key, topic in topics.items()]
    time.sleep(seconds if topics else 0)
    with lock:
        for subscriber in subscribers:
            subscriber.unregister()
