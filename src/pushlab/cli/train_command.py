"""pushlab train"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any

from pushlab.cli import options
from pushlab.cli.learning_options import add_dataset, dataset_from, task_for
from pushlab.errors import PushlabError

if TYPE_CHECKING:
    from pushlab.data import Dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset(parser)
    options.add_output(parser, "MODEL")
    parser.add_argument(
        "--space", help="a motion model's feature space (default: the best by cross-validation)"
    )


def run(args: argparse.Namespace) -> None:
    from pushlab.storage.models import save_model
    from pushlab.storage.output import check_replaceable

    dataset = dataset_from(args, "train")
    inputs = [*dataset.files, *args.paths]
    check_replaceable(args.output, inputs)
    task = task_for(args, dataset)
    payload, summary = (_motion if task == "motion" else _outcome)(args, dataset)
    save_model(args.output, task, payload, inputs)
    for note in dataset.notes:
        print(f"Note: {note}")
    simulated = " from simulated pushes" * ("simulated" in dataset.sources)
    print(f"Wrote {args.output}{simulated}: {summary}")


def _motion(args: argparse.Namespace, dataset: Dataset) -> tuple[dict[str, Any], str]:
    from pushlab.learning.learners import LEARNERS
    from pushlab.learning.motion_model import MotionModel
    from pushlab.reporting.terminal import progress_bar

    with progress_bar("Feature spaces") as progress:
        model = MotionModel.fit(dataset, args.seed, args.space, progress)
    return model.to_data(), (
        f"a motion model of {', '.join(model.classes.names)}\n"
        f"{LEARNERS[model.learner].title} on space {model.space}: {model.cv_accuracy:.1%} in "
        "the cross-validation that chose it ('pushlab evaluate' tests on unseen pushes)\n"
        f"It needs the columns {','.join(model.columns)}"
    )


def _outcome(args: argparse.Namespace, dataset: Dataset) -> tuple[dict[str, Any], str]:
    from pushlab.data import row_count
    from pushlab.learning.outcome.model import OutcomeModel

    if args.space:
        raise PushlabError("--space is for motion models; leave it out")
    model = OutcomeModel.fit(dataset.pushes, dataset.rig, args.seed)
    return model.to_data(), f"an outcome model of {row_count(dataset.pushes):,} pushes"
