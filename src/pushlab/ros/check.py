"""Listens to the live camera for `pushlab check`."""

from __future__ import annotations

import contextlib
import time
from typing import Any, NamedTuple

import rosgraph
import rospy

from pushlab.camera.topics import KINECT_TOPICS, Topics, overlaid
from pushlab.data import Tracks
from pushlab.errors import PushlabError
from pushlab.guidance.scene_check import SLIDERS
from pushlab.guidance.source_check import source_findings
from pushlab.guidance.stream_check import Finding, StreamCheck
from pushlab.ros.calibration_input import CalibrationInput
from pushlab.ros.camera_input import AS_PLAYED
from pushlab.ros.discovery import discover, hearing
from pushlab.ros.track_input import TrackInput
from pushlab.settings import Settings

NAMESPACE = "/pushlab/"
_CAMERA_NODES = ("marker_tracker", "box_tracker")
_POLL_S = 0.05


class Launch(NamedTuple):
    """What the running nodes were told, so that the check sees what they see."""

    config: str | None
    overrides: dict[str, Any]
    outside: dict[str, str]  # the topic or frame of each stream that a bridge follows
    has_camera: bool


def connect() -> None:
    if not rosgraph.is_master_online():
        raise PushlabError(
            f"no ROS master at {rosgraph.get_master_uri()}; start the camera first, as with "
            "'roslaunch trainer tracks.launch', or check a bag with 'pushlab check FILE'"
        )
    rospy.init_node("pushlab_check", argv=[], anonymous=True, disable_signals=True)


def as_launched() -> Launch:
    _, subscribed, _ = rosgraph.Master(rospy.get_name()).getSystemState()
    running = {node for _, nodes in subscribed for node in nodes}
    nodes = {
        node: {
            name: value
            for name, value in rospy.get_param(NAMESPACE + node, {}).items()
            if value != ""
        }
        for node in ("blort_bridge", "marker_bridge", *_CAMERA_NODES[::-1])
        if NAMESPACE + node in running
    }
    params = {name: value for each in nodes.values() for name, value in each.items()}
    hsv = [params[name] for name in SLIDERS if name in params]
    overrides = {
        "box.size_m": params.get("box"),
        "box.shape": params.get("shape"),
        "box.height_m": params.get("height"),
        "box.cylinder_m": params.get("cylinder"),
        "box.tracked": False if params.get("find_table") else None,
        "marker.radius_m": params.get("marker_radius"),
        "marker.hsv_low": hsv[:3] or None,
        "marker.hsv_high": hsv[3:] or None,
        "table.frame_id": params.get("table_frame"),
    }
    has_camera = "marker_bridge" not in nodes or "box_tracker" in nodes
    if params.get("camera") == "bag":
        return Launch(None, {**overrides, **AS_PLAYED}, _outside(nodes), has_camera)
    return Launch(params.get("config"), overrides, _outside(nodes), has_camera)


def _outside(nodes: dict[str, dict[str, Any]]) -> dict[str, str]:
    found = {}
    if (box := nodes.get("blort_bridge")) is not None:
        on_tf = box.get("tracker") == "tf"
        found["object"] = (
            f"the frame {box.get('object')}" if on_tf else box.get("pose_topic", "pose")
        )
    if (marker := nodes.get("marker_bridge")) is not None:
        on_tf = marker.get("marker") == "tf"
        found["marker"] = (
            f"the frame {marker.get('marker_frame')}" if on_tf else marker["marker_topic"]
        )
    return found


def track_findings(settings: Settings, outside: dict[str, str], seconds: float) -> list[Finding]:
    """Listen as the recorder does."""
    tracks, parts, until_s = TrackInput(settings, NAMESPACE), [], time.monotonic() + seconds
    while time.monotonic() < until_s:
        time.sleep(_POLL_S)
        parts.append(tracks.take())
    if not tracks.rig.frame_id:  # with no marker there is no frame, which is not the box's fault
        outside = {name: each for name, each in outside.items() if name not in tracks.heard}
    lost = [reason for reason, _ in tracks.skipped.most_common()]
    return list(source_findings(Tracks.join(parts), outside, tracks.rig.frame_id, lost))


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
