"""Changing a recording's pushes: new numbers, new labels, or derived again from its tracks."""

from __future__ import annotations

import itertools
from typing import Any, Iterator

import numpy as np

from pushlab.data import Push, Tracks, row_count, select_rows
from pushlab.motion.flags import flag_columns
from pushlab.motion.placement import row_flag
from pushlab.motion.recipes import Recipe
from pushlab.motion.stream import derive
from pushlab.settings import Settings
from pushlab.storage.recording.layout import Trial
from pushlab.storage.recording.reader import Recording


def renumbered(push: Push, number: int) -> Push:
    count = row_count(push.samples)
    ids = {"push": np.full(count, number, np.int64)} if count else {}
    return Push({**push.row, "push": number}, {**push.samples, **ids})


def relabelled(push: Push, label: str) -> Push:
    count = row_count(push.samples) if label else 0
    samples = {**push.samples, **flag_columns(label, count)} if count else {}
    row = {**push.row, "label": label, "samples": count}
    return Push({**row, "flag": row_flag(row, label)}, samples)


def stored_pushes(recording: Recording) -> list[list[Push]]:
    """Return the pushes of each trial."""
    pushes, samples = recording.pushes, recording.samples
    ids = samples.get("push", np.empty(0))
    starts = np.flatnonzero(np.diff(ids, prepend=-1))
    spans = {ids[start]: slice(start, end) for start, end in zip(starts, [*starts[1:], None])}
    by_trial: list[list[Push]] = [[] for _ in recording.trials]
    for values in zip(*(column.tolist() for column in pushes.values())):
        row = dict(zip(pushes, values))
        own = select_rows(samples, spans[row["push"]]) if row["push"] in spans else {}
        by_trial[row["trial"]].append(Push(row, own))
    return by_trial


def derived_pushes(
    recording: Recording, stored: list[list[Push]], settings: Settings, recipe: Recipe
) -> list[list[Push]]:
    """Derive each trial's pushes again. Drops, and `stored` labels and numbers, follow by time."""
    new_numbers = itertools.count(int(np.max(recording.pushes.get("push", -1))) + 1)
    by_trial = []
    for number, (trial, tracks) in enumerate(recording.trial_tracks()):
        found = _derive(tracks, trial, recording.label or "free", settings, recipe)
        rows = [push.row for push in stored[number]]
        pushes = []
        for push, earlier, is_first in _matches(found, rows, trial.dropped_s):
            label = earlier["label"] if earlier else recording.label or ""
            push = Push({**push.row, "trial": number}, push.samples)
            push = renumbered(push, earlier["push"] if is_first else next(new_numbers))
            pushes.append(relabelled(push, label))
        by_trial.append(pushes)
    return by_trial


def _derive(
    tracks: Tracks, trial: Trial, label: str, settings: Settings, recipe: Recipe
) -> list[Push]:
    rig = trial.rig
    if rig.marker_radius_m is None or (rig.box_size_m is None and settings.box.tracked):
        return []
    return derive(tracks, rig, label, settings, recipe=recipe)


def _matches(
    found: list[Push], rows: list[dict[str, Any]], dropped_s: list[tuple[float, float]]
) -> Iterator[tuple[Push, dict[str, Any], bool]]:
    """Yield each push not dropped, its earlier row, and whether it is the first to match that."""
    spans_s = np.array([(row["t0"], row["t1"]) for row in rows] + dropped_s).reshape(-1, 2)
    unused = np.ones(len(spans_s), bool)
    for push in found:
        start_s, end_s = push.row["t0"], push.row["t1"]
        shared_s = np.minimum(spans_s[:, 1], end_s) - np.maximum(spans_s[:, 0], start_s)
        if not (shared_s >= 0).any():
            yield push, {}, False
            continue
        # After a looped bag several spans fit alike, and they are taken in turn.
        best = int(np.argmax(np.where(shared_s >= 0, shared_s + 1e-6 * unused, -1)))
        if best < len(rows):
            yield push, rows[best], bool(unused[best])
        unused[best] = False
