"""Listens to the live camera for `pushlab check`."""

from __future__ import annotations

import contextlib
import time
from typing import Any

import rosgraph
import rospy

from pushlab.camera.topics import KINECT_TOPICS, Topics, overlaid
from pushlab.errors import PushlabError
from pushlab.guidance.scene_check import SLIDERS
from pushlab.guidance.stream_check import StreamCheck
from pushlab.ros.calibration_input import CalibrationInput
from pushlab.ros.camera_input import AS_PLAYED
from pushlab.ros.discovery import discover, hearing
from pushlab.settings import Settings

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
    if params.get("camera") == "bag":
        return None, {**overrides, **AS_PLAYED}
    return params.get("config"), overrides


def listen(settings: Settings, given: Topics, seconds: float) -> tuple[StreamCheck, list[str]]:
    """Return what was heard, and the topics that were advertised."""
    advertised = dict(rospy.get_published_topics())
    topics = overlaid(rospy.get_param("/pushlab/topics", KINECT_TOPICS), given)
    if topics.get("color", topics.get("points")) not in advertised:
        topics = discover(given, advertised) or topics  # whose findings say what is missing
    calibration = CalibrationInput(topics)
    calibration.calibration.is_needed = True  # nothing is decoded until the listening is over
    calibration.update()
    check = StreamCheck(settings, topics, calibration.calibration)

    def receive(role: str, type_name: str, raw: bytes) -> None:
        check.add(role, type_name, raw, rospy.get_time())

    with contextlib.closing(calibration), hearing(topics, receive):
        time.sleep(seconds)
    return check, list(advertised)
