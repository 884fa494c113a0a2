"""A scan from one launch serves the next."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from pushlab.errors import PushlabError
from pushlab.shapes.mesh import Mesh
from pushlab.storage.recording.reader import read_outline

_MOST_TRIED = 10  # a folder full of boxes' recordings must not hold up the start


def latest_scan(folder: Path) -> tuple[Path, Mesh] | None:
    """The newest recording in a folder that holds a scan, and that scan."""
    with suppress(OSError):
        paths = sorted(folder.glob("[!.]*.bag"), key=lambda path: -path.stat().st_mtime)
        for path in paths[:_MOST_TRIED]:
            with suppress(PushlabError):  # such as the one that is being begun
                if (shape := read_outline(path).rig.shape) and shape.is_scan:
                    return path, shape.mesh
    return None
