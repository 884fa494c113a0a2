"""The exceptions that users are meant to see."""

import sys
from contextlib import contextmanager
from typing import Iterator

LIBRARY_FIX = (
    "in Pushlab's source folder, run 'source scripts/env' or 'pip install .[sim]'; "
    "for your own catkin workspace, see docs/install.md"
)


class PushlabError(Exception):
    """Bad input or a bad set-up. The message is one line that names the cause and the fix."""


class Unreachable(PushlabError):
    """A goal that the object cannot be pushed to."""


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Say which file an error in the block is about."""
    try:
        yield
    except PushlabError as error:
        if str(error).startswith(f"{path} "):
            raise
        raise PushlabError(f"{path}: {error}") from error


def missing_library(error: ModuleNotFoundError) -> str:
    """catkin builds the package without installing the libraries that only pip has."""
    return f"the Python library {error.name} is not installed for {sys.executable}; {LIBRARY_FIX}"
