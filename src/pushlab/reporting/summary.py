"""An evaluation as plain data, for `evaluate --json`. Accuracies are fractions."""

from __future__ import annotations

from typing import Any

from pushlab.labels import FLAGS
from pushlab.learning.classify.ablation import Step
from pushlab.learning.classify.evaluation import Evaluation, Result
from pushlab.learning.spaces import SPACES
from pushlab.reporting.findings import best_of_kind


def evaluation_json(evaluation: Evaluation) -> dict[str, Any]:
    train, test, mirror = evaluation.train, evaluation.test, evaluation.mirror
    return {
        "majority": evaluation.majority,
        "selected": {
            **_result(evaluation.winner),
            "times_chosen": evaluation.winner.times_chosen,
            "interval": evaluation.interval,
            "recall": evaluation.recall,
            "confusion": evaluation.confusion.tolist(),
            "unseen_recordings": evaluation.unseen_recordings,
        },
        "results": [_result(result) for result in evaluation.results],
        "best": {
            kind.lower().replace(" ", "_"): _result(result)
            for kind, result in best_of_kind(evaluation).items()
        },
        "mirror_cosine": mirror[1] if mirror else None,
        "left_out": evaluation.left_out,
        "classes": test.classes.names,
        "samples": {"train": len(train), "test": len(test)},
        "pushes": {"train": train.push_count, "test": test.push_count},
        "groups": evaluation.samples.group_count,
        "splits": len(evaluation.splits),
        "folds": evaluation.search.fold_count,
        "seed": evaluation.search.seed,
    }


def step_json(step: Step) -> dict[str, Any]:
    return {"change": step.change, **evaluation_json(step.evaluation)}


def _result(result: Result) -> dict[str, Any]:
    candidate = result.candidate
    return {
        "space": candidate.space,
        "learner": candidate.learner + ("-joint" if candidate.joint else ""),
        "accuracy": result.accuracy,
        **{f"margin_{flag}": result.margins.get(flag) for flag in FLAGS},
        "cv_accuracy": candidate.cv_accuracy,
        "setting": candidate.setting,
        "predicts": SPACES[candidate.space].predicts,
    }
