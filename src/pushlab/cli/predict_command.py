"""pushlab predict"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any, Sequence

from pushlab.cli import options
from pushlab.errors import PushlabError

if TYPE_CHECKING:
    from pushlab.data import Table

_CARRIED_COLUMNS = ("push", "t")  # they tie each answer to its row


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="from 'pushlab train'")
    parser.add_argument(
        "input", type=Path, metavar="INPUT", help="a CSV table, a recording or a folder of them"
    )
    options.add_output(parser, "OUT.csv")


def run(args: argparse.Namespace) -> None:
    from pushlab.data import row_count
    from pushlab.storage.models import read_model
    from pushlab.storage.tables import write_table

    task, payload = read_model(args.model)
    model, required = _motion(payload) if task == "motion" else _outcome(payload)
    table, files = _rows(args.input, "samples" if task == "motion" else "pushes", required)
    carried = {name: table[name] for name in _CARRIED_COLUMNS if name in table}
    answers = {**model.predict(table), **carried}
    write_table(args.output, answers, inputs=[args.model, *files])
    print(f"Wrote {row_count(answers):,} rows to {args.output}")


def _motion(payload: dict[str, Any]) -> tuple[Any, Sequence[str]]:
    from pushlab.learning.motion_model import MotionModel
    from pushlab.learning.spaces import BASIC_COLUMNS

    model = MotionModel.from_data(payload)
    return model, [name for name in model.columns if name in BASIC_COLUMNS]  # others may have gaps


def _outcome(payload: dict[str, Any]) -> tuple[Any, Sequence[str]]:
    from pushlab.learning.outcome.model import OutcomeModel
    from pushlab.storage.columns import PUSH_COLUMNS

    planned = [name for name in PUSH_COLUMNS if name not in ("x1", "y1", "yaw1")]
    return OutcomeModel.from_data(payload), planned


def _rows(path: Path, what: str, required: Sequence[str]) -> tuple[Table, Sequence[str | Path]]:
    """A CSV is read as it stands, so that every row gets an answer, repeated or not."""
    from pushlab.data import row_count
    from pushlab.storage.bag_records import is_bag
    from pushlab.storage.tables import read_table

    if not path.is_dir() and not is_bag(path):
        return read_table(path, required), [path]
    from pushlab.storage.dataset import load_dataset

    dataset = load_dataset([path], pool=True)
    table = getattr(dataset, what)
    if not row_count(table):
        raise PushlabError(f"{path} holds no {what}; 'pushlab info' shows what it holds")
    return table, dataset.files
