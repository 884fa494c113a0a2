"""Writing files so that a failure leaves no half-written result and nothing precious is lost."""

from __future__ import annotations

import os
from contextlib import contextmanager
from pathlib import Path
from typing import Iterable, Iterator

from pushlab.errors import PushlabError
from pushlab.storage.bag_records import is_bag


@contextmanager
def replacing(path: str | Path, inputs: Iterable[str | Path] = ()) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` on success. Inputs and bags are never replaced."""
    path = Path(path)
    check_replaceable(path, inputs)
    if path.exists() and not path.is_file():  # /dev/stdout or a pipe
        yield path
        return
    with _staged(path.resolve()) as temporary:
        yield temporary
        temporary.replace(path.resolve())


@contextmanager
def creating(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path that becomes the new file `path` on success."""
    path = Path(path)
    check_new(path)
    with _staged(path) as temporary:
        yield temporary
        with temporary.open("rb") as file:
            os.fsync(file.fileno())
        check_new(path)
        temporary.rename(path)


def check_replaceable(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse an output that would destroy something. Call it before long work, to fail early."""
    if path.is_dir():
        raise PushlabError(f"{path} is a folder; name a file to write")
    if path.is_file() and is_bag(path):
        raise PushlabError(f"{path} is a bag, and bags are never overwritten; choose another name")
    if path.is_file() and any(os.path.exists(each) and path.samefile(each) for each in inputs):
        raise PushlabError(f"{path} is also an input; choose another name for the output")


def check_new(path: Path) -> None:
    if os.path.lexists(path):
        raise PushlabError(f"{path} exists, and bags never overwrite a file; choose another name")


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(6).hex()}{path.suffix}")  # folders skip hidden files
    try:
        yield temporary
    except OSError as error:
        if error.filename not in (None, str(temporary)):
            raise
        raise PushlabError(
            f"cannot write {path}: {error.strerror}; choose another place"
        ) from error
    finally:
        if temporary.exists():
            temporary.unlink()
