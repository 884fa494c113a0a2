"""pushlab edit: drop or relabel pushes, or derive them again, into a new recording."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

from pushlab.cli import options
from pushlab.counts import counted
from pushlab.errors import PushlabError
from pushlab.labels import PROTOCOLS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="IN.bag", help="it is never changed")
    options.add_output(parser, "OUT.bag")
    parser.add_argument(
        "--drop",
        type=_numbers,
        nargs="+",
        action="extend",
        default=[],
        metavar="PUSHES",
        help="numbers from 'pushlab info', such as 3 7-9",
    )
    parser.add_argument(
        "--drop-flagged", action="store_true", help="drop pushes that contradict their label"
    )
    parser.add_argument(
        "--relabel",
        type=_numbers_and_label,
        nargs="+",
        action="extend",
        default=[],
        metavar="PUSHES=LABEL",
        help="such as 3=rotate 7-9=both; --label relabels all",
    )
    options.add_label(parser)
    parser.add_argument(
        "--derive",
        action="store_true",
        help="derive pushes and samples from the tracks again; the options below imply it",
    )
    options.add_rig(parser)
    options.add_geometry(parser)


def run(args: argparse.Namespace) -> None:
    from pushlab.data import row_count
    from pushlab.settings import load_settings
    from pushlab.storage.output import check_new
    from pushlab.storage.recording.editing import write_edited
    from pushlab.storage.recording.reader import read_outline

    derive = args.derive or args.config or options.setting_flags(args)
    if not (derive or args.drop or args.drop_flagged or args.relabel or args.label):
        raise PushlabError("nothing to change; add --drop, --relabel, --label or --derive")
    check_new(args.output)
    recording = read_outline(args.recording)
    pushes = recording.pushes
    labels = {number: label for numbers, label in args.relabel for number in numbers}
    drop = {number for numbers in args.drop for number in numbers}
    if args.drop_flagged and row_count(pushes):
        drop |= set(pushes["push"][pushes["flag"] != ""].tolist()) - set(labels)
    lacks_samples = recording.label is None and (labels or args.label)
    settings = load_settings(args.config, options.setting_flags(args), base=recording.settings)
    kept, samples = write_edited(
        recording,
        args.output,
        drop,
        labels,
        args.label,
        settings if derive or lacks_samples else None,
        settings.box.given_shape() if args.shape else None,  # the file may be new under an old name
    )
    print(
        f"{args.output}: {counted(kept, 'push')}, {counted(samples, 'sample')} "
        f"(before: {counted(row_count(pushes), 'push')}, "
        f"{counted(sum(pushes.get('samples', ())), 'sample')})"
    )


def _numbers(text: str) -> list[int]:
    spans = [re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", word) for word in text.strip(",").split(",")]
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) if span else () for span in spans]
    if not all(ranges):
        raise argparse.ArgumentTypeError(f"{text!r} is not a push's number, or a range like 7-9")
    return [number for each in ranges for number in each]


def _numbers_and_label(text: str) -> tuple[list[int], str]:
    numbers, _, label = text.lower().partition("=")
    if label not in PROTOCOLS:
        raise argparse.ArgumentTypeError(f"write it as 3=LABEL, with one of {', '.join(PROTOCOLS)}")
    return _numbers(numbers), label
