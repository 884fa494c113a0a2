"""pushlab export: recordings -> CSV; or their shape, or a model's."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from pushlab.cli import options
from pushlab.cli.text import printable
from pushlab.counts import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="recordings or folders; for a shape, also a model",
    )
    parser.add_argument(
        "--what",
        choices=("samples", "pushes", "object", "marker", "shape"),
        default="samples",
        help="the table to write (default: samples); or the shape, as .obj, .ply or a .csv outline",
    )
    options.add_output(parser, "OUT.csv")
    parser.add_argument("--pool", action="store_true", help="allow simulated and real together")


def run(args: argparse.Namespace) -> None:
    from pushlab.storage.exporting import export, export_kind
    from pushlab.storage.output import check_replaceable
    from pushlab.storage.tables import write_blocks

    if args.what == "shape":
        print(printable(_export_shape(args.paths, args.output)), file=sys.stderr)
        return
    kind = export_kind(args.what)
    check_replaceable(args.output, kind, args.paths)
    table = export(args.paths, args.what, args.pool)
    count = write_blocks(args.output, table.names, table.blocks, kind, table.files)
    for line in (*table.notes, f"{args.output}: {counted(count, 'row')}"):
        print(printable(line), file=sys.stderr)  # the table itself may be going to /dev/stdout


def _export_shape(paths: list[Path], output: Path) -> str:
    import numpy as np

    from pushlab import api
    from pushlab.storage.models import MODEL
    from pushlab.storage.shape_export import export_shape, recorded_shape

    if len(paths) == 1 and MODEL.is_of(paths[0]):
        model: Any = api.load_model(paths[0], "outcome")
        return export_shape(model.shape, np.array(model.up[2:]), output, paths)
    return export_shape(*recorded_shape(paths), output, paths)
