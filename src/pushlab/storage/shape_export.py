"""A recording's or a model's shape as a file, in the frame of its poses."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import numpy as np

from pushlab.errors import PushlabError
from pushlab.shapes.overlay import share_a_frame
from pushlab.shapes.shape import Shape
from pushlab.shapes.writing import NOTE, shape_text
from pushlab.storage.output import OutputKind, replacing
from pushlab.storage.recording.reader import Recording
from pushlab.storage.sources import read_files

_UPRIGHT_COS = 0.95

# An outline has no room for a note, so it cannot be told from a user's own, and is never replaced.
_KIND = OutputKind("export of a shape", rf"(# |ply\n.*\ncomment ){NOTE}".encode())


def recorded_shape(paths: Sequence[Path]) -> tuple[Shape, np.ndarray]:
    """The latest recording's, and the z in its frame of the table's up at each push."""
    recordings = [part.recording for part in read_files(paths, outline=True)[0] if part.recording]
    recordings.sort(key=lambda recording: recording.created_s)
    return _one_shape(recordings), recordings[-1].pushes.get("up_z", np.empty(0))


def export_shape(shape: Shape, up_z: np.ndarray, output: Path, paths: Sequence[Path]) -> str:
    """Return a line that says what was written, and how to use it."""
    if output.suffix.lower() == ".csv":
        _check_stood_upright(up_z)
    text = shape_text(shape, output.suffix.lower())
    with replacing(output, _KIND, paths) as staged:
        staged.write_text(text)
    height = f" --height {shape.size_m[2]:.4g}" * (output.suffix.lower() == ".csv")
    return f"{output}: a {shape}; use it with --shape {output}{height}"


def _check_stood_upright(up_z: np.ndarray) -> None:
    if len(up_z) and (up_z < _UPRIGHT_COS).all():
        raise PushlabError(
            "an outline is the shape with its z up, and it never stood so; write an .obj or a .ply"
        )


def _one_shape(recordings: list[Recording]) -> Shape:
    """The latest, if they are all of one object in one frame."""
    shapes = [each.rig.shape for recording in recordings for each in recording.trials]
    known = [shape for shape in shapes if shape]
    if not known:
        raise PushlabError("these files hold no shape; give a recording in which one was tracked")
    if other := next((shape for shape in known if not shape.matches(known[-1])), None):
        raise PushlabError(f"these files hold a {other} and a {known[-1]}; give one recording")
    latest = _last_shapes(recordings)
    if any(each.is_scan for each in latest) and not all(
        share_a_frame(each.footprint, known[-1].footprint) for each in latest[:-1]
    ):
        raise PushlabError(
            "these files hold separate scans, each in its own frame; give one recording, or the "
            "model that the shape is to go with"
        )
    return known[-1]


def _last_shapes(recordings: list[Recording]) -> list[Shape]:
    return [recording.rig.shape for recording in recordings if recording.rig.shape]
