"""The inputs that evaluate and train share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from pushlab.cli import options
from pushlab.tasks import TASKS

if TYPE_CHECKING:
    from pushlab.data import Dataset
    from pushlab.motion.recipes import Recipe


def add_dataset(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="recordings, CSV tables or folders of them (default: the recorder's folder)",
    )
    parser.add_argument(
        "--task",
        choices=TASKS,
        help="the label of a motion (the default for labels such as move), or where a push "
        "leaves the object (the default for free pushes)",
    )
    parser.add_argument(
        "--pool",
        action="store_true",
        help="allow simulated with real pushes, and different shapes and frames",
    )
    options.add_seed(parser)
    options.add_rig(parser)


def dataset_from(args: argparse.Namespace, command: str, recipe: Recipe | None = None) -> Dataset:
    from pushlab.motion.recipes import DEFAULT
    from pushlab.storage.dataset import load_dataset

    rig = options.settings_from(args).rig
    return load_dataset(args.paths, recipe or DEFAULT, args.pool, rig, command)
