"""Writing files so that a failure leaves no half-written result and nothing precious is lost."""

from __future__ import annotations

import os
import re
from contextlib import contextmanager
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

from pushlab.errors import PushlabError
from pushlab.storage.bag.records import is_bag

_OPENING_BYTES = 1 << 16


class OutputKind(NamedTuple):
    """Something that a command writes, and how to know an earlier one from a user's own file."""

    name: str
    opening: bytes  # a regular expression that matches the start of the file

    def is_of(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return bool(re.match(self.opening, file.read(_OPENING_BYTES)))


@contextmanager
def replacing(
    path: str | Path, kind: OutputKind | None, inputs: Iterable[str | Path] = ()
) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` on success, if check_replaceable allows it."""
    path = Path(path)
    check_replaceable(path, kind, inputs)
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


def check_replaceable(
    path: Path, kind: OutputKind | None, inputs: Iterable[str | Path] = ()
) -> None:
    """Allow only a free name, an empty file, or an earlier output of this kind that is no input.

    Call it before long work, to fail early.
    """
    if path.is_dir():
        raise PushlabError(f"{path} is a folder; name a file to write")
    if not path.is_file():
        return
    if is_bag(path):
        raise PushlabError(f"{path} is a bag, and bags are never overwritten; choose another name")
    if any(os.path.exists(each) and path.samefile(each) for each in inputs):
        raise PushlabError(f"{path} is also an input; choose another name for the output")
    if path.stat().st_size and not (kind and kind.is_of(path)):
        unlike = f" and is not an earlier {kind.name}" if kind else ""
        raise PushlabError(f"{path} exists{unlike}; choose another name for the output")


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
    except PushlabError as error:  # the temporary name would mean nothing to the user
        raise PushlabError(str(error).replace(str(temporary), str(path))) from error
    finally:
        if temporary.exists():
            temporary.unlink()
