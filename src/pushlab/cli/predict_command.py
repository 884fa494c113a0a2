"""pushlab predict"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Sequence

from pushlab.cli import options
from pushlab.counts import counted
from pushlab.errors import PushlabError, naming
from pushlab.labels import FLAGS
from pushlab.notes import Note

if TYPE_CHECKING:
    from pushlab.data import Table

_CARRIED_COLUMNS = ("push", "t")  # they tie each answer to its row
_HEADERS = {
    "motion": rf"(({'|'.join(FLAGS)}),)+label(,confidence)?(,push)?(,t)?\n".encode(),
    "outcome": rb"x1,y1,yaw1,x1_low,x1_high,",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="from 'pushlab train'")
    parser.add_argument(
        "input", type=Path, metavar="INPUT", help="a CSV table, a recording or a folder of them"
    )
    options.add_output(parser, "OUT.csv")


def run(args: argparse.Namespace) -> None:
    from pushlab import api
    from pushlab.columns import BENT
    from pushlab.data import row_count
    from pushlab.learning.classify.model import MotionModel
    from pushlab.storage.output import OutputKind
    from pushlab.storage.tables import write_table

    model = api.load_model(args.model)
    task = model.task
    what = "samples" if task == "motion" else "pushes"
    table, files = _rows(args.input, what, api.required_columns(model))
    carried = {name: table[name] for name in _CARRIED_COLUMNS if name in table}
    with naming(args.input):
        answers = {**model.predict(table), **carried}
    kind = OutputKind(f"table of {task} predictions", _HEADERS[task])
    write_table(args.output, answers, kind, files)
    print(f"Wrote {counted(row_count(answers), 'row', spec=',')} to {args.output}")
    if isinstance(model, MotionModel) and (note := model.box_note(table)):
        print(note.line)
    if task == "outcome" and BENT in table and (bent := (table[BENT] == 1).sum()):
        were = counted(bent, "bent push was", "bent pushes were")
        print(Note(f"{were} taken as straight; give the recording").line)


def _rows(path: Path, what: str, required: Sequence[str]) -> tuple[Table, Sequence[str | Path]]:
    """A CSV is read as it stands, so that every row gets an answer, repeated or not."""
    from pushlab.data import row_count
    from pushlab.storage.bag.records import is_bag
    from pushlab.storage.tables import read_table

    if not path.is_dir() and not is_bag(path):
        return read_table(path, required), [path]
    from pushlab.rigs import pushes_of
    from pushlab.storage.dataset import load_dataset

    dataset = load_dataset([path], pool=True)
    table = pushes_of(dataset) if what == "pushes" else dataset.samples
    if not row_count(table):
        raise PushlabError(f"{path} holds no {what}; 'pushlab info' shows what it holds")
    return table, dataset.files
