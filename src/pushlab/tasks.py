"""The kinds of model: one tells a motion's label, the other where a push leaves the box."""

from __future__ import annotations

from typing import Literal, get_args

from pushlab.errors import PushlabError

Task = Literal["motion", "outcome"]
TASKS: tuple[Task, ...] = get_args(Task)


def task_named(name: str) -> Task:
    for task in TASKS:
        if task == name:
            return task
    raise PushlabError(f"unknown task {name!r}; choose {' or '.join(TASKS)}")
