"""Tells a Python with the wrong libraries from a bug. catkin builds the package with either."""

from __future__ import annotations

import re
import sys
import traceback
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator

from pushlab.errors import LIBRARY_FIX, PushlabError, missing_library

REQUIREMENTS = Path(__file__).with_name("requirements.txt")  # setup.py reads it too


@contextmanager
def explaining_libraries() -> Iterator[None]:
    """Turn a failure that a missing, broken or old library explains into a PushlabError."""
    try:
        yield
    except PushlabError:
        raise
    except ModuleNotFoundError as error:
        raise PushlabError(missing_library(error)) from error
    except Exception as error:
        fault = _failed_import(error) or (not isinstance(error, OSError) and _too_old())
        if not fault:
            raise
        raise PushlabError(f"{sys.executable} {fault}; {LIBRARY_FIX}") from error


def _failed_import(error: Exception) -> str | None:
    """A library that was built for another NumPy may raise anything as it loads."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        library = frame.f_globals.get("__name__", "").partition(".")[0]
        if frame.f_code.co_name == "<module>" and library not in ("", "pushlab", "__main__"):
            reason = str(error).strip().partition("\n")[0]
            return f"cannot load the library {library} ({reason})"
    return None


def _too_old() -> str | None:
    from importlib import metadata  # slow to import

    old = []
    for name, oldest in re.findall(r"^([\w-]+)>=([\d.]+)", REQUIREMENTS.read_text(), re.MULTILINE):
        with suppress(metadata.PackageNotFoundError):
            if _numbers(version := metadata.version(name)) < _numbers(oldest):
                old.append(f"{name} {version}")
    return f"has libraries that are too old ({', '.join(old)})" if old else None


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
