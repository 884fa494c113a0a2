"""Reading the text files that users bring, whichever program saved them."""

from __future__ import annotations

import codecs
from pathlib import Path
from typing import Any, Iterator

import charset_normalizer

from pushlab.errors import PushlabError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "latin_1"]
_BLOCK = 1 << 18  # bytes or characters that are held at once
_MAX_LINE = 1 << 24


def read_text(path: Path, max_bytes: int) -> str:
    check_size(path, max_bytes)
    return str(_best_match(path.read_bytes()))


def read_lines(path: Path) -> Iterator[str]:
    """Yield a file's lines, without their ends, in flat memory."""
    with path.open(encoding=_encoding_of(path), errors="pushlab_latin_1") as file:
        while block := file.read(_BLOCK):
            rest = file.readline(_MAX_LINE)
            if len(rest) == _MAX_LINE:
                raise PushlabError(f"{path} has a line of over {_MAX_LINE >> 20} MB; is it text?")
            yield from (block + rest).splitlines()


def check_size(path: Path, max_bytes: float) -> None:
    if not path.is_file():
        raise PushlabError(f"there is no file {path}; check the path")
    if path.stat().st_size > max_bytes:
        raise PushlabError(
            f"{path} is over the limit of {max_bytes // 2**20} MB; is it the right file?"
        )


def _encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        opening = file.read(_BLOCK)
    end = len(opening)
    while end > _BLOCK - 1024 and opening[end - 1] > 127:  # so as not to end within a character
        end -= 2
    match = _best_match(opening[:end])
    return "utf_8_sig" if match is None or match.encoding == "utf_8" else match.encoding


def _best_match(data: bytes) -> Any:
    # A table of numbers looks like no language, so nothing may be rejected for looking odd.
    return charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=100).best()


def _as_latin_1(error: Any) -> tuple[str, int]:
    """A file whose opening is plain ASCII may show only later that it is not UTF-8."""
    return error.object[error.start : error.end].decode("latin_1"), error.end


codecs.register_error("pushlab_latin_1", _as_latin_1)
