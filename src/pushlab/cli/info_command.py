"""pushlab info: what recordings hold, push by push."""

from __future__ import annotations

import argparse
from pathlib import Path

from pushlab.cli.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        type=Path,
        nargs="*",
        metavar="PATH",
        help="recordings, CSV tables or folders (default: the recorder's folder)",
    )
    parser.add_argument("--brief", action="store_true", help="leave out the list of pushes")


def run(args: argparse.Namespace) -> None:
    from pushlab.reporting.contents import describe
    from pushlab.storage.dataset import read_parts

    parts, notes = read_parts(args.paths)
    blocks = [describe(part, args.brief) for part in parts] + [notes] * bool(notes)
    print("\n\n".join("\n".join(map(printable, lines)) for lines in blocks))
