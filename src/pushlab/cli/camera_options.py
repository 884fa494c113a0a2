"""Options of the commands that read a camera."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from pushlab.cli import options

if TYPE_CHECKING:
    from pushlab.perception.frame_tracker import FrameTracker
    from pushlab.settings import Settings

ROLES = {
    "color": "colour",
    "depth": "depth, registered or with its own calibration",
    "camera_info": "the colour camera's CameraInfo",
    "points": "an organised cloud, in place of depth",
}


def add_camera(parser: argparse.ArgumentParser) -> None:
    options.add_rig(parser)
    parser.add_argument("--marker-color", metavar="NAME", help="such as green, red or blue")
    options.add_sources(parser, "what a bag holds beside the camera, in place of tracking it there")
    group = parser.add_argument_group("topics, which are found automatically unless given")
    for role, meaning in ROLES.items():
        group.add_argument(f"--{role.replace('_', '-')}-topic", metavar="TOPIC", help=meaning)


def frame_tracker(
    settings: Settings, box_is_outside: bool, marker_is_outside: bool
) -> FrameTracker:
    from pushlab.perception.frame_tracker import FrameTracker

    seen = settings.changed({"box.tracked": settings.box.tracked and not box_is_outside})
    return FrameTracker(seen, finds_marker=not marker_is_outside)


def given_topics(args: argparse.Namespace) -> dict[str, str]:
    given = {role: getattr(args, f"{role}_topic") for role in ROLES}
    return {role: "/" + topic.lstrip("/") for role, topic in given.items() if topic}
