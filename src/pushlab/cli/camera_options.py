"""Options of the commands that read a camera."""

from __future__ import annotations

import argparse

from pushlab.cli import options

ROLES = {
    "color": "colour",
    "depth": "depth, registered or with its own calibration",
    "camera_info": "the colour camera's CameraInfo",
    "points": "an organised cloud, in place of depth",
}


def add_camera(parser: argparse.ArgumentParser) -> None:
    options.add_rig(parser)
    parser.add_argument("--marker-color", metavar="NAME", help="such as green, red or blue")
    group = parser.add_argument_group("topics, which are found automatically unless given")
    for role, meaning in ROLES.items():
        group.add_argument(f"--{role.replace('_', '-')}-topic", metavar="TOPIC", help=meaning)


def given_topics(args: argparse.Namespace) -> dict[str, str]:
    given = {role: getattr(args, f"{role}_topic") for role in ROLES}
    return {role: "/" + topic.lstrip("/") for role, topic in given.items() if topic}
