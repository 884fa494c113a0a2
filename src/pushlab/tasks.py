"""The kinds of model: one tells a motion's label, the other where a push leaves the box."""

from __future__ import annotations

from typing import Literal, get_args

from pushlab.errors import PushlabError

Task = Literal["motion", "outcome"]
TASKS: tuple[Task, ...] = get_args(Task)


def task_named(name: str) -> Task:
    for task in TASKS:
        if isinstance(name, str) and task == name:
            return task
    if not isinstance(name, str):
        raise PushlabError(
            f"the task must be {' or '.join(map(repr, TASKS))}, not a {type(name).__name__}; "
            "give what follows it by keyword, as seed= or model="
        )
    raise PushlabError(f"unknown task {name!r:.40}; choose {' or '.join(TASKS)}")
