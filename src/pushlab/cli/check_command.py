"""pushlab check: is the rig ready, and how is what is not to be fixed?"""

from __future__ import annotations

import argparse
import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator

from pushlab.cli import camera_options, options
from pushlab.cli.text import printable
from pushlab.errors import PushlabError

if TYPE_CHECKING:
    from pushlab.data import Frame
    from pushlab.guidance.stream_check import Finding
    from pushlab.importing.sources import Choice
    from pushlab.perception.frame_tracker import FrameTracker
    from pushlab.settings import Settings
    from pushlab.storage.camera_bag import CameraBag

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
    findings = []
    for finding in _bag_findings(args) if args.bag else _live_findings(args):
        print(printable(str(finding)), flush=True)
        findings.append(finding)
    failed = [finding.subject for finding in findings if finding.level == FAIL]
    print(f"not ready: {', '.join(failed)}" if failed else "ready")
    return int(bool(failed))


def _bag_findings(args: argparse.Namespace) -> Iterator[Finding]:
    from pushlab.guidance.stream_check import StreamCheck
    from pushlab.storage.camera_bag import CameraBag

    choice = options.choice_from(args)
    settings = options.settings_from(args, {"marker.color": args.marker_color})
    outside = {
        name: each for name, each in (("object", choice.box), ("marker", choice.marker)) if each
    }
    with CameraBag(args.bag, settings, camera_options.given_topics(args)) as bag:
        streams = StreamCheck(bag.settings, bag.topics, bag.calibration)
        for role, message in bag.opening(args.seconds):
            streams.add(role, message.type, message.raw, message.time_s)
        yield from streams.findings(list(bag.topics.values()))
        yield from _scene_findings(args, bag.settings, streams.frames, outside)
        if outside and streams.frames:
            yield from _beside_findings(bag, choice, streams.frames, outside)


def _beside_findings(
    bag: CameraBag, choice: Choice, frames: list[Frame], outside: dict[str, str]
) -> Iterator[Finding]:
    from pushlab.data import Tracks
    from pushlab.guidance.source_check import source_findings
    from pushlab.importing.pose_bag import PoseBag

    log = PoseBag(bag.reader, choice, bag.settings, []).read_chosen(frames[0].camera.frame_id)
    span_s = frames[0].color_stamp_s, frames[-1].color_stamp_s
    tracks = Tracks(**{name: rows.between(*span_s) for name, rows in log.streams.items()})
    return source_findings(tracks, outside, log.frame_id)


def _live_findings(args: argparse.Namespace) -> Iterator[Finding]:
    if importlib.util.find_spec("rospy") is None:
        raise PushlabError("a live check needs ROS; source scripts/env, or give a camera bag")
    if any(options.choice_from(args)):
        raise PushlabError("a live check follows the launch; name sources there, as marker:=tf")
    from pushlab.ros import check

    check.connect()
    launch = check.as_launched()
    settings = _settings(args, launch.config, launch.overrides)
    if launch.has_camera:
        streams, advertised = check.listen(
            settings, camera_options.given_topics(args), args.seconds
        )
        yield from streams.findings(advertised)
        yield from _scene_findings(args, settings, streams.frames, launch.outside)
    if launch.outside or settings.table.frame_id:
        yield from check.track_findings(settings, launch.outside, args.seconds)


def _settings(args: argparse.Namespace, config: str | None, launched: dict[str, Any]) -> Settings:
    """Flags win; what they leave open follows the running trackers."""
    from pushlab.settings import OBJECT_KEYS, load_settings

    if args.config or args.marker_color:
        launched = {name: value for name, value in launched.items() if "hsv" not in name}
    given = {**options.setting_flags(args), "marker.color": args.marker_color}
    if args.box or args.shape or args.cylinder:
        launched = {name: value for name, value in launched.items() if name not in OBJECT_KEYS}
    return load_settings(args.config or config, {**launched, **given})


def _scene_findings(
    args: argparse.Namespace, settings: Settings, frames: list[Frame], outside: dict[str, str]
) -> Iterator[Finding]:
    from pushlab.guidance.scene_check import color_settings, scene_findings
    from pushlab.perception.marker import learn_color

    if not frames:
        return
    tracker = camera_options.frame_tracker(settings, "object" in outside, "marker" in outside)
    if args.learn_color is not None:
        tracker.marker.set_hsv(*learn_color(frames[-1].color_bgr, tuple(args.learn_color) or None))
    yield from scene_findings(tracker, frames, settings)
    if args.learn_color is not None:
        print("to keep the colour, put this in the file that you give as config:=FILE")
        print(f"  {color_settings(*tracker.marker.hsv_range)}")
    if args.picture:
        _save_picture(args.picture, tracker, frames[-1])


def _save_picture(path: Path, tracker: FrameTracker, frame: Frame) -> None:
    from PIL import Image, PngImagePlugin

    from pushlab.storage.output import OutputKind, replacing

    signature = PngImagePlugin.PngInfo()  # tells it from a camera's own pictures
    signature.add_text("Software", "pushlab check")
    kind = OutputKind("picture from check", rb"(?s)\x89PNG.{,99}Software\0pushlab check")
    with replacing(path, kind) as temporary:
        Image.fromarray(tracker.draw(frame)[..., ::-1]).save(temporary, "PNG", pnginfo=signature)
