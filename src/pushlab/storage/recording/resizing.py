"""A box's size or a scan improves while it is recorded. The finished recording gets the best."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Mapping

from pushlab.data import push_rows
from pushlab.motion.recipes import DEFAULT
from pushlab.shapes.cuboid import same_sides
from pushlab.shapes.shape import Shape
from pushlab.storage.output import creating
from pushlab.storage.recording.reader import Recording, read_outline
from pushlab.storage.recording.revision import Deriver
from pushlab.storage.recording.streaming import trial_chunks
from pushlab.storage.recording.writer import RecordingWriter


def is_same_box(before: Shape, after: Shape, given: Shape | None) -> bool:
    """Whether a new size only improves on the last. A given one may have been far off."""
    return after.is_scan or given in (before, after) or same_sides(before.size_m, after.size_m)


def resize(path: Path, better: Mapping[Shape | None, Shape]) -> Recording:
    """Derive a recording's pushes again with a better shape in place of each stored one.

    Returns its outline. A box's is left as it is if a push would be lost.
    """
    stored = read_outline(path)
    trials = tuple(
        replace(trial, rig=replace(trial.rig, shape=better.get(trial.rig.shape, trial.rig.shape)))
        for trial in stored.trials
    )
    copy = path.with_name(f".resized_{path.name}")
    try:
        _write_derived(replace(stored, trials=trials), copy)
        lost = set(stored.pushes.get("push", ())) - set(read_outline(copy).pushes.get("push", ()))
        if not lost or any(shape.is_scan for shape in better.values()):
            copy.replace(path)
    finally:
        copy.unlink(missing_ok=True)
    return read_outline(path)


def _write_derived(recording: Recording, output: Path) -> None:
    about = recording.source, recording.label, recording.rig, recording.settings
    deriver = Deriver(recording, push_rows(recording.pushes), recording.settings, DEFAULT)
    with creating(output) as staged, RecordingWriter(staged, *about, durable=False) as writer:
        for number, chunks in enumerate(trial_chunks(recording)):
            writer.start_trial(recording.trials[number], keep_origin=True)
            for tracks, pushes in deriver.trial(number, chunks):
                writer.append(tracks, pushes)
