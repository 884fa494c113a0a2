"""Reading the text files that users bring, whichever program saved them."""

from __future__ import annotations

from pathlib import Path

import charset_normalizer

from pushlab.errors import PushlabError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "latin_1"]


def read_text(path: Path, max_bytes: int) -> str:
    if not path.is_file():
        raise PushlabError(f"there is no file {path}; check the path")
    if path.stat().st_size > max_bytes:
        raise PushlabError(
            f"{path} is over the limit of {max_bytes >> 20} MB; is it the right file?"
        )
    # A table of numbers looks like no language, so nothing may be rejected for looking odd.
    matches = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=100
    )
    return str(matches.best())
