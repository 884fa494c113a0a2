"""pushlab export: recordings -> CSV."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from pushlab.cli import options
from pushlab.cli.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="recordings or folders")
    parser.add_argument(
        "--what",
        choices=("samples", "pushes", "object", "marker"),
        default="samples",
        help="the table to write (default: samples)",
    )
    options.add_output(parser, "OUT.csv")
    parser.add_argument("--pool", action="store_true", help="allow simulated and real together")


def run(args: argparse.Namespace) -> None:
    from pushlab.data import row_count
    from pushlab.storage.exporting import export_kind, export_table
    from pushlab.storage.output import check_replaceable
    from pushlab.storage.tables import write_table

    kind = export_kind(args.what)
    check_replaceable(args.output, kind, args.paths)
    table, inputs, notes = export_table(args.paths, args.what, args.pool)
    write_table(args.output, table, kind, inputs)
    for line in (*notes, f"{args.output}: {row_count(table)} rows"):
        print(printable(line), file=sys.stderr)  # the table itself may be going to /dev/stdout
