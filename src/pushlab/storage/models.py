"""Saved models: one JSON document of numbers and names, so that opening one runs no code."""

from __future__ import annotations

import json
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator

from pushlab.errors import PushlabError
from pushlab.storage.output import OutputKind, replacing
from pushlab.tasks import TASKS, Task

FORMAT = "pushlab-model"
VERSION = 2
MAX_FILE_BYTES = 200_000_000
MODEL = OutputKind("model", rb'\{\s*"format": *"pushlab-model"')


def save_model(path: str | Path, task: Task, payload: dict[str, Any]) -> None:
    """Write a model. NumPy values in the payload become lists."""
    document = {"format": FORMAT, "version": VERSION, "task": task, "model": payload}
    text = json.dumps(document, default=lambda array: array.tolist(), allow_nan=False)
    with replacing(path, MODEL) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def read_model(path: str | Path) -> tuple[Task, int, dict[str, Any]]:
    """Return a saved model's task, version and payload."""
    document = _document(Path(path))
    if document.get("version") not in range(1, VERSION + 1):
        raise PushlabError(
            f"{path} is a model of version {document.get('version')!r} and this Pushlab reads "
            f"up to version {VERSION}; upgrade Pushlab, or train the model again"
        )
    if document.get("task") not in TASKS or not isinstance(document.get("model"), dict):
        raise PushlabError(f"{path} is a damaged model; make it again with 'pushlab train'")
    return document["task"], document["version"], document["model"]


@contextmanager
def checking_payload(path: str | Path) -> Iterator[None]:
    """Wrap a model's `from_data`, so that a damaged payload gives one line."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise PushlabError(
            f"{path} is a damaged model ({error!r}); make it again with 'pushlab train'"
        ) from error


def _document(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise PushlabError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB; is it a model?")
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise PushlabError(f"{path} is not a Pushlab model; make one with 'pushlab train'")
    return document
