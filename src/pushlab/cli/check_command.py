"""pushlab check: is the rig ready, and how is what is not to be fixed?"""

from __future__ import annotations

import argparse
import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pushlab.cli import camera_options, options
from pushlab.errors import PushlabError

if TYPE_CHECKING:
    from pushlab.data import Frame
    from pushlab.guidance.stream_check import Finding, StreamCheck
    from pushlab.perception.frame_tracker import FrameTracker
    from pushlab.settings import Settings

    Heard = tuple[Settings, StreamCheck, list[str]]  # with settings and advertised topics

MAX_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bag",
        type=Path,
        nargs="?",
        metavar="CAMERA",
        help="check a bag or a folder of images, not the live camera",
    )
    parser.add_argument("--seconds", type=float, default=3.0, help="how long to listen (3)")
    parser.add_argument(
        "--learn-color",
        type=int,
        nargs="*",
        metavar="PIXEL",
        help="learn the marker's colour: from the most vivid round blob, or the one at COLUMN ROW",
    )
    parser.add_argument("--picture", type=Path, metavar="OUT.png", help="save what was seen")
    camera_options.add_camera(parser)


def run(args: argparse.Namespace) -> int:
    from pushlab.guidance.stream_check import FAIL

    if not 0 < args.seconds <= MAX_SECONDS:
        raise PushlabError(f"--seconds must be above 0 and at most {MAX_SECONDS}")
    if len(args.learn_color or ()) not in (0, 2):
        raise PushlabError("--learn-color takes no numbers, or a pixel's column and row")
    settings, streams, advertised = _read_bag(args) if args.bag else _listen(args)
    findings = list(streams.findings(advertised))
    print(*findings, sep="\n", flush=True)
    if streams.frames:
        findings += _check_scene(args, settings, streams.frames)
    failed = [finding.subject for finding in findings if finding.level == FAIL]
    print(f"not ready: {', '.join(failed)}" if failed else "ready")
    return int(bool(failed))


def _read_bag(args: argparse.Namespace) -> Heard:
    from pushlab.guidance.stream_check import StreamCheck
    from pushlab.storage.camera_bag import CameraBag

    settings = options.settings_from(args, {"marker.color": args.marker_color})
    with CameraBag(args.bag, settings, camera_options.given_topics(args)) as bag:
        streams = StreamCheck(bag.settings, bag.topics, bag.calibration)
        for role, message in bag.opening(args.seconds):
            streams.add(role, message.type, message.raw, message.time_s)
    return bag.settings, streams, list(bag.topics.values())


def _listen(args: argparse.Namespace) -> Heard:
    if importlib.util.find_spec("rospy") is None:
        raise PushlabError("a live check needs ROS; source scripts/env, or give a camera bag")
    from pushlab.ros import check

    check.connect()
    settings = _settings(args, *check.as_launched())
    return (settings, *check.listen(settings, camera_options.given_topics(args), args.seconds))


def _settings(args: argparse.Namespace, config: str | None, launched: dict[str, Any]) -> Settings:
    """Flags win; what they leave open follows the running trackers."""
    from pushlab.settings import load_settings

    if args.config or args.marker_color:
        launched = {name: value for name, value in launched.items() if "hsv" not in name}
    flags = {
        "box.size_m": args.box,
        "marker.color": args.marker_color,
        "marker.radius_m": args.marker_radius,
    }
    given = {name: value for name, value in flags.items() if value is not None}
    return load_settings(args.config or config, {**launched, **given})


def _check_scene(
    args: argparse.Namespace, settings: Settings, frames: list[Frame]
) -> list[Finding]:
    from pushlab.guidance.scene_check import color_settings, scene_findings
    from pushlab.perception.frame_tracker import FrameTracker
    from pushlab.perception.marker import learn_color

    tracker = FrameTracker(settings)
    if args.learn_color is not None:
        tracker.marker.set_hsv(*learn_color(frames[-1].color_bgr, tuple(args.learn_color) or None))
    findings = scene_findings(tracker, frames, settings)
    print(*findings, sep="\n")
    if args.learn_color is not None:
        print("to keep the colour, put this in the file that you give as config:=FILE")
        print(f"  {color_settings(*tracker.marker.hsv_range)}")
    if args.picture:
        _save_picture(args.picture, tracker, frames[-1])
    return findings


def _save_picture(path: Path, tracker: FrameTracker, frame: Frame) -> None:
    from PIL import Image, PngImagePlugin

    from pushlab.storage.output import OutputKind, replacing

    signature = PngImagePlugin.PngInfo()  # tells it from a camera's own pictures
    signature.add_text("Software", "pushlab check")
    kind = OutputKind("picture from check", rb"(?s)\x89PNG.{,99}Software\0pushlab check")
    with replacing(path, kind) as temporary:
        Image.fromarray(tracker.draw(frame)[..., ::-1]).save(temporary, "PNG", pnginfo=signature)
