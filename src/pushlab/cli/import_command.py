"""pushlab import: other people's pose logs -> a recording."""

from __future__ import annotations

import argparse
from pathlib import Path

from pushlab.cli import options
from pushlab.cli.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="MIT push logs (.json, .h5), CSV with t,x,y,yaw,tip_x,tip_y, bags, or folders of them",
    )
    options.add_output(parser, "OUT.bag")
    options.add_rig(parser)
    options.add_label(parser)
    bags = parser.add_argument_group("for bags, where the choice is not obvious")
    for flag, metavar, meaning in (
        ("--object-topic", "TOPIC", "the box's poses"),
        ("--marker-topic", "TOPIC", "the marker's points or poses"),
        ("--wrench-topic", "TOPIC", "the force, as WrenchStamped"),
        ("--object-name", "NAME", "the box, if its topic carries several objects"),
        ("--frame", "FRAME", "the frame of messages that name none"),
    ):
        bags.add_argument(flag, default="", metavar=metavar, help=meaning)


def run(args: argparse.Namespace) -> None:
    from pushlab.importing.logs import import_logs
    from pushlab.importing.pose_topics import Choice

    topics = args.object_topic, args.marker_topic, args.wrench_topic
    choice = Choice(*topics, args.object_name, args.frame)
    settings = options.settings_from(args)
    summary, notes = import_logs(args.files, args.output, args.label, settings, choice)
    if summary.pushes and not args.label:
        notes.append("without --label there are no samples; 'pushlab edit --label' adds them")
    for line in (*notes, str(summary)):
        print(printable(line))
