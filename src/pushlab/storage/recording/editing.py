"""A changed copy of a recording. The original is only read."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Collection, Mapping

from pushlab.data import Push, Rig
from pushlab.errors import PushlabError
from pushlab.motion.recipes import DEFAULT
from pushlab.settings import Settings
from pushlab.storage.output import creating
from pushlab.storage.recording.reader import Recording
from pushlab.storage.recording.revision import derived_pushes, relabelled, stored_pushes
from pushlab.storage.recording.writer import RecordingWriter


def write_edited(
    recording: Recording,
    output: str | Path,
    drop: Collection[int] = (),
    labels: Mapping[int, str] | None = None,
    label: str | None = None,
    settings: Settings | None = None,
) -> list[Push]:
    """Return the pushes written. `labels` are by push, and `label` is for all the others.

    With `settings`, pushes and samples are derived from the tracks again.
    """
    labels = labels or {}
    _check_numbers(recording, {*drop, *labels})
    trials, by_trial = [], []
    for trial, pushes in zip(recording.trials, stored_pushes(recording)):
        spans_s = [(each.row["t0"], each.row["t1"]) for each in pushes if each.row["push"] in drop]
        rig = _resized(trial.rig, recording.settings, settings or recording.settings)
        kept = [each for each in pushes if each.row["push"] not in drop]
        by_trial.append([_labelled(each, labels.get(each.row["push"], label)) for each in kept])
        history = trial.relabelled + [
            (old.row["t0"], old.row["t1"], old.row["label"])
            for old, new in zip(kept, by_trial[-1])
            if old.row["label"] != new.row["label"]
        ]
        dropped_s = trial.dropped_s + spans_s
        trials.append(replace(trial, rig=rig, dropped_s=dropped_s, relabelled=history))
    edited = replace(recording, trials=tuple(trials), label=label or recording.label)
    if settings:
        edited = replace(edited, stored_settings=asdict(settings))
        by_trial = derived_pushes(edited, by_trial, settings, DEFAULT)
    _write(edited, by_trial, output)
    return [push for pushes in by_trial for push in pushes]


def _check_numbers(recording: Recording, numbers: set[int]) -> None:
    unknown = numbers.difference(recording.pushes.get("push", ()))
    if unknown:
        raise PushlabError(f"there is no push {min(unknown)}; 'pushlab info' lists the numbers")


def _labelled(push: Push, label: str | None) -> Push:
    return relabelled(push, label) if label else push


def _resized(rig: Rig, before: Settings, after: Settings) -> Rig:
    """Only a size that the user has changed replaces the recorded one, which may be measured."""
    if after.box.size_m not in (None, before.box.size_m):
        rig = replace(rig, box_size_m=after.box.size_m)
    if after.marker.radius_m not in (None, before.marker.radius_m):
        rig = replace(rig, marker_radius_m=after.marker.radius_m)
    return rig


def _write(recording: Recording, by_trial: list[list[Push]], output: str | Path) -> None:
    """Whole or not at all, since an edit stands for its original wherever both are found."""
    about = recording.source, recording.label, recording.rig, recording.settings
    parents = (*recording.parents, recording.id)
    with creating(output) as staged, RecordingWriter(
        staged, *about, parents, durable=False
    ) as writer:
        for (trial, tracks), pushes in zip(recording.trial_tracks(), by_trial):
            writer.start_trial(trial, keep_origin=True)
            writer.append(tracks, pushes)
