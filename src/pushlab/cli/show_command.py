"""pushlab show: a picture of one push, or of all."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from pushlab.cli import options
from pushlab.cli.text import printable
from pushlab.errors import PushlabError

if TYPE_CHECKING:
    from pushlab.data import Dataset
    from pushlab.reporting.looks import NamedModel

FORMS = ("svg", "pdf", "png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="a recording, a pushes CSV, or a folder of them"
    )
    parser.add_argument(
        "--push",
        type=options.count,
        metavar="N",
        help="as 'pushlab info' numbers it (default: all)",
    )
    parser.add_argument(
        "--model", type=Path, metavar="MODEL", help="an outcome model (default: the other pushes)"
    )
    parser.add_argument(
        "--pool", action="store_true", help="learn from a folder's files together, even if unlike"
    )
    options.add_output(parser, "F.svg|.pdf|.png")
    options.add_rig(parser)


def run(args: argparse.Namespace) -> None:
    form = args.output.suffix.lower()[1:]
    if form not in FORMS:
        raise PushlabError(f"{args.output} is no picture's name; end it in .svg, .pdf or .png")
    from pushlab.reporting import looks
    from pushlab.reporting.pictures import PICTURE, picture_bytes
    from pushlab.storage.output import check_replaceable, replacing

    check_replaceable(args.output, PICTURE, [args.path])
    model, dataset = _model(args.model), _dataset(args)
    if args.push is None:
        look = looks.at_all(dataset, args.path.name or str(args.path), model, show_flags(args))
    else:
        look = looks.at_push(dataset, args.push, model)
    with replacing(args.output, PICTURE) as temporary:
        temporary.write_bytes(picture_bytes(look.figure, form))
    for line in (*(note.line for note in dataset.notes), *look.lines, f"Wrote {args.output}"):
        print(printable(line))


def show_flags(args: argparse.Namespace, with_model: bool = True) -> list[str]:
    """Those of a command's words that `show` needs, to see the same rig and prediction."""
    words: list[str] = []
    names = ["box", "cylinder", "shape", "height", "marker_radius", "config"]
    for name in names + ["model"] * with_model:
        if (value := getattr(args, name)) is not None:
            values = value if isinstance(value, list) else [value]
            words += [f"--{name.replace('_', '-')}", *map(str, values)]
    return words


def _model(path: Path | None) -> NamedModel | None:
    if path is None:
        return None
    from pushlab.api import load_model
    from pushlab.reporting.looks import NamedModel

    model = load_model(path, "outcome")
    assert model.task == "outcome"
    return NamedModel(path.name, model)


def _dataset(args: argparse.Namespace) -> Dataset:
    from pushlab.data import row_count
    from pushlab.storage.dataset import load_dataset

    if args.push is not None and args.path.is_dir():
        raise PushlabError(f"each file in {args.path} numbers its own pushes; name one of them")
    rig = options.settings_from(args).rig
    # One file is shown whatever it mixes; a folder's files must agree, as for any command.
    pool = args.pool or not args.path.is_dir()
    dataset = load_dataset([args.path], pool=pool, rig=rig, command="show")
    if not row_count(dataset.pushes):
        raise PushlabError(
            f"{args.path} holds samples, which have no poses to draw; give a recording or a table "
            "of pushes"
        )
    return dataset
