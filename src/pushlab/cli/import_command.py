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
        help="MIT push logs (.json, .h5), CSV with t,x,y,yaw,tip_x,tip_y, bags, or folders",
    )
    options.add_output(parser, "OUT.bag")
    options.add_rig(parser)
    options.add_label(parser)
    options.add_sources(parser, "for bags, where the choice is not obvious")


def run(args: argparse.Namespace) -> None:
    from pushlab.guidance.progress import losses
    from pushlab.importing.logs import import_logs, log_files
    from pushlab.importing.recordings import shared_settings

    settings, choice = options.settings_from(args), options.choice_from(args)
    if stored := shared_settings(log_files(args.files), settings, choice):
        settings = options.settings_from(args, base=stored)
    summary, notes = import_logs(args.files, args.output, args.label, settings, choice)
    if summary.pushes and not (args.label or summary.samples):
        notes.append("without --label there are no samples; 'pushlab edit --label' adds them")
    for line in filter(None, (*notes, losses(summary.skipped), str(summary))):
        print(printable(line))
