"""Pushlab: record pushes on an object, learn what they do, and push it to a goal."""

from __future__ import annotations

import importlib
from typing import Any

from pushlab.errors import PushlabError, Unreachable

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
_MODULES = {**dict.fromkeys(_API, "pushlab.api"), "Pilot": "pushlab.steering.pilot"}
__all__ = ["PushlabError", "Unreachable", *_MODULES]


def __getattr__(name: str) -> Any:
    """Load the API on first use, so that commands and nodes start without it."""
    if name not in _MODULES:
        raise AttributeError(f"module 'pushlab' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
