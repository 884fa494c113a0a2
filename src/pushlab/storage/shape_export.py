"""A recording's shape as a file, in the frame of its poses."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from pushlab.errors import PushlabError
from pushlab.shapes.shape import Shape
from pushlab.shapes.writing import NOTE, shape_text
from pushlab.storage.output import OutputKind, replacing
from pushlab.storage.sources import read_files

# An outline has no room for a note, so it cannot be told from a user's own, and is never replaced.
_KIND = OutputKind("export of a shape", rf"(# |ply\n.*\ncomment ){NOTE}".encode())


def export_shape(paths: Sequence[Path], output: Path) -> str:
    """Return a line that says what was written, and how to use it."""
    shape = _recorded_shape(paths)
    text = shape_text(shape, output.suffix.lower())
    with replacing(output, _KIND, paths) as staged:
        staged.write_text(text)
    height = f" --height {shape.size_m[2]:.4g}" * (output.suffix.lower() == ".csv")
    return f"{output}: a {shape}; use it with --shape {output}{height}"


def _recorded_shape(paths: Sequence[Path]) -> Shape:
    """The latest recording's, if they are all of one object."""
    recordings = [part.recording for part in read_files(paths, outline=True)[0] if part.recording]
    recordings.sort(key=lambda recording: recording.created_s)
    shapes = [each.rig.shape for recording in recordings for each in recording.trials]
    known = [shape for shape in shapes if shape]
    if not known:
        raise PushlabError("these files hold no shape; give a recording in which one was tracked")
    if other := next((shape for shape in known if not shape.matches(known[-1])), None):
        raise PushlabError(f"these files hold a {other} and a {known[-1]}; give one recording")
    return known[-1]
