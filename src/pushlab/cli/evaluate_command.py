"""pushlab evaluate"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pushlab.cli.learning_options import add_dataset, dataset_from
from pushlab.cli.show_command import show_flags
from pushlab.errors import PushlabError

if TYPE_CHECKING:
    from pushlab.data import Dataset
    from pushlab.reporting.reports import MotionReport, OutcomeReport, SavedModelReport

# A motion report's first key was once `majority`.
_JSON_OPENING = rb'\{\n  "(task": "(motion|outcome)"|majority": [\d.]+,\n  "selected")'
_HTML_OPENING = rb'<!DOCTYPE html>\n<html lang="en"><head>.*<title>Results on '


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset(parser)
    parser.add_argument(
        "--recipe",
        choices=("default", "original"),
        default="default",
        help="how samples are made and learnt from; original is the original report's way",
    )
    parser.add_argument(
        "--ablation",
        action="store_true",
        help="also show the original recipe and what each change to it adds",
    )
    parser.add_argument(
        "--model", type=Path, metavar="MODEL", help="score a saved model, to see if it still holds"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results as JSON")
    parser.add_argument("--html", type=Path, metavar="FILE", help="write a report with pictures")


def run(args: argparse.Namespace) -> None:
    from pushlab.api import task_for
    from pushlab.motion.recipes import DEFAULT, ORIGINAL
    from pushlab.storage.output import OutputKind, check_replaceable, replacing

    if args.json and args.html and args.json.resolve() == args.html.resolve():
        raise PushlabError("--json and --html name the same file; give each its own")
    kinds = {
        args.json: OutputKind("JSON of results", _JSON_OPENING),
        args.html: OutputKind("report", _HTML_OPENING),
    }
    for path in filter(None, kinds):
        check_replaceable(path, kinds[path], args.paths)

    dataset = dataset_from(args, "evaluate", ORIGINAL if args.recipe == "original" else DEFAULT)
    by_task = {"motion": _motion, "outcome": _outcome}
    report: Any = (_saved if args.model else by_task[task_for(dataset, args.task)])(args, dataset)
    results = report.to_json()
    texts = {args.json: json.dumps(results, indent=2) + "\n"} if args.json else {}
    if args.html:
        texts[args.html] = report.to_html(show_flags(args, results["task"] == "outcome"))
    for path, text in texts.items():  # before printing, which a closed pipe may cut short
        with replacing(path, kinds[path]) as temporary:
            temporary.write_text(text, encoding="utf-8", errors="replace")
    report.show([f"Wrote {path}" for path in texts])


def _motion(args: argparse.Namespace, dataset: Dataset) -> MotionReport:
    from pushlab.learning.classify.ablation import ablate
    from pushlab.learning.classify.evaluation import evaluate
    from pushlab.learning.classify.selection import METHODS
    from pushlab.reporting.reports import MotionReport
    from pushlab.reporting.terminal import progress_bar

    with progress_bar("Feature spaces") as progress:
        evaluation = evaluate(dataset.samples, METHODS[args.recipe], args.seed, progress)
    if not args.ablation:
        return MotionReport(dataset, args.recipe, evaluation)
    with progress_bar("Recipes") as progress:
        steps = ablate(
            lambda recipe: dataset_from(args, "evaluate", recipe).samples,
            derivable="table" not in dataset.sources,
            seed=args.seed,
            progress=progress,
        )
    return MotionReport(dataset, args.recipe, evaluation, steps)


def _saved(args: argparse.Namespace, dataset: Dataset) -> SavedModelReport:
    from pushlab import api
    from pushlab.reporting.reports import SavedModelReport
    from pushlab.reporting.verdicts import verdict

    if args.ablation or args.recipe != "default":
        raise PushlabError("--ablation and --recipe learn afresh; leave them out with --model")
    score: Any = api.evaluate(dataset, model=api.load_model(args.model, args.task))
    return SavedModelReport(dataset, verdict(score))


def _outcome(args: argparse.Namespace, dataset: Dataset) -> OutcomeReport:
    from pushlab.reporting.reports import OutcomeReport

    if args.ablation or args.recipe != "default":
        raise PushlabError("--ablation and --recipe need labelled samples; leave them out")
    return OutcomeReport(dataset, args.seed)
