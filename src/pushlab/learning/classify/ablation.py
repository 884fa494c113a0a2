"""From the original recipe to the default one, a change at a time, on the same recordings."""

from __future__ import annotations

from functools import lru_cache
from typing import Callable, NamedTuple

from pushlab.data import Table
from pushlab.learning.classify.evaluation import Evaluation, evaluate
from pushlab.learning.classify.selection import ORIGINAL_METHOD, Method
from pushlab.learning.threads import Progress
from pushlab.motion.recipes import DEFAULT, ORIGINAL, Recipe

# Splitting by push comes first, so that no later step is flattered by near copies.
_CHANGES = {
    "by_push": "split by push",
    "contact_only": "contact frames only",
    "windowed": "windowed velocities",
    "box_frame": "contact in box frame",
    "scaled": "scaled features",
    "tuned": "tuned and averaged",
    "extended": "all spaces, learners",
}


class Step(NamedTuple):
    change: str
    evaluation: Evaluation


def ablate(
    samples_for: Callable[[Recipe], Table],
    derivable: bool = True,
    seed: int = 0,
    progress: Progress | None = None,
) -> list[Step]:
    """Evaluate each step. Samples not `derivable` from tracks skip the steps that change them."""
    plan = _plan(derivable)
    samples_for = lru_cache(maxsize=1)(samples_for)
    steps = []
    for change, recipe, method in plan:
        steps.append(Step(change, evaluate(samples_for(recipe), method, seed)))
        if progress:
            progress(len(steps), len(plan))
    return steps


def _plan(derivable: bool) -> list[tuple[str, Recipe, Method]]:
    recipe, method = ORIGINAL if derivable else DEFAULT, ORIGINAL_METHOD
    plan = [("original recipe", recipe, method)]
    for field, change in _CHANGES.items():
        if field in Method._fields:
            method = method._replace(**{field: True})
        elif derivable:
            recipe = recipe._replace(**{field: True})
        else:
            continue
        plan.append((f"+ {change}", recipe, method))
    return plan
