"""Pushlab: record pushes on a box and learn what they do."""

from __future__ import annotations

import importlib
from typing import Any

from pushlab.errors import PushlabError

__version__ = "0.1.0"

_API = (
    "load_data",
    "evaluate",
    "train",
    "save_model",
    "load_model",
    "predict",
    "rollout",
    "suggest",
)
__all__ = ["PushlabError", *_API]


def __getattr__(name: str) -> Any:
    """Load the API on first use, so that commands and nodes start without it."""
    if name not in _API:
        raise AttributeError(f"module 'pushlab' has no attribute {name!r}")
    return getattr(importlib.import_module("pushlab.api"), name)


def __dir__() -> list[str]:
    return [*globals(), *_API]
