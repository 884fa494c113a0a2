"""Finds a live camera's topics by what they carry, as `track` does in a bag."""

from __future__ import annotations

import contextlib
import threading
from typing import Callable, Iterator, Mapping

import rospy

from pushlab.camera.sensor_messages import CAMERA_TYPES, Packet, parse
from pushlab.camera.topics import OUR_NAMESPACE, Topics, choose_topics
from pushlab.errors import PushlabError
from pushlab.ros.camera_input import subscribe_raw

DISCOVERY_S = 1.5


def discover(given: Topics, advertised: Mapping[str, str]) -> Topics | None:
    """Choose among the advertised topics (name: type) that speak soon, if they make a camera."""
    cameras = {
        name: name
        for name, type_name in advertised.items()
        if type_name in CAMERA_TYPES and not name.startswith(OUR_NAMESPACE)
    }
    first: dict[str, Packet] = {}
    all_heard = threading.Event()

    def receive(topic: str, type_name: str, raw: bytes) -> None:
        with contextlib.suppress(PushlabError):
            first[topic] = parse(type_name, raw)
        if len(first) == len(cameras):
            all_heard.set()

    with hearing(cameras, receive):
        all_heard.wait(DISCOVERY_S if cameras else 0)
    with contextlib.suppress(PushlabError):
        return choose_topics(dict(first), given)
    return None


@contextlib.contextmanager
def hearing(topics: Topics, receive: Callable[[str, str, bytes], None]) -> Iterator[None]:
    """Meanwhile, call receive(key, type, bytes) for each message, one at a time."""
    lock = threading.Lock()

    def callback(message: rospy.AnyMsg, key: str) -> None:
        with lock:
            receive(key, message._connection_header["type"], message._buff)

    subscribers = [subscribe_raw(topic, callback, key) for key, topic in topics.items()]
    yield
    with lock:
        for subscriber in subscribers:
            subscriber.unregister()
