"""pushlab train"""

from __future__ import annotations

import argparse
from typing import Any

from pushlab.cli import options
from pushlab.cli.learning_options import add_dataset, dataset_from
from pushlab.cli.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset(parser)
    options.add_output(parser, "MODEL")
    parser.add_argument(
        "--space", help="a motion model's feature space (default: the best by cross-validation)"
    )


def run(args: argparse.Namespace) -> None:
    from pushlab import api
    from pushlab.reporting.terminal import progress_bar
    from pushlab.storage.models import MODEL
    from pushlab.storage.output import check_replaceable

    check_replaceable(args.output, MODEL, args.paths)
    dataset = dataset_from(args, "train")
    with progress_bar("Learning") as progress:
        model = api.train(dataset, args.task, args.seed, args.space, progress)
    api.save_model(model, args.output)
    simulated = " from simulated pushes" * ("simulated" in dataset.sources)
    first, *more = _motion(model) if model.task == "motion" else _outcome(model)
    notes = [note.line for note in dataset.notes]
    frame = f", in frame {model.frame_id}" * bool(model.frame_id)
    print(f"Wrote {args.output}{simulated}: {first}{printable(frame)}", *more, *notes, sep="\n")


def _motion(model: Any) -> list[str]:
    from pushlab.learning.spaces import SPACES
    from pushlab.reporting.findings import describe

    cautions = list(model.cautions)
    if not SPACES[model.space].any_speed:
        cautions.append("This space holds only at the speeds learnt; without --space, at any.")
    return [
        f"a motion model of {', '.join(model.classes.names)}",
        *(f"Caution: {line}" for line in cautions),
        f"{describe(model)}: {model.cv_accuracy:.1%} in the cross-validation that chose it",
        f"It needs the columns {','.join(model.columns)}",
    ]


def _outcome(model: Any) -> list[str]:
    return [f"an outcome model of {model.pushes:,} pushes", *(note.line for note in model.notes)]
