"""A changed copy of a recording. The original is only read."""

from __future__ import annotations

import itertools
from dataclasses import asdict, replace
from pathlib import Path
from typing import Collection, Iterable, Iterator, List, Mapping, Optional, Tuple

from pushlab.columns import PushRow
from pushlab.data import Push, Rig, Tracks, push_rows, row_count
from pushlab.errors import PushlabError
from pushlab.motion.recipes import DEFAULT
from pushlab.settings import Settings
from pushlab.shapes.scan_frames import in_place_of
from pushlab.shapes.shape import Shape
from pushlab.storage.output import creating
from pushlab.storage.recording.layout import Trial
from pushlab.storage.recording.reader import BLOCK_ROWS, Recording
from pushlab.storage.recording.revision import Deriver, relabelled, rows_by_trial
from pushlab.storage.recording.streaming import stored_pushes, trial_chunks
from pushlab.storage.recording.writer import RecordingWriter

Piece = Tuple[Tracks, List[Push]]
Wanted = Mapping[int, Optional[str]]  # the pushes that stay, each with its new label, if any


def write_edited(
    recording: Recording,
    output: str | Path,
    drop: Collection[int] = (),
    labels: Mapping[int, str] | None = None,
    label: str | None = None,
    settings: Settings | None = None,
    shape: Shape | None = None,
) -> tuple[int, int]:
    """Return how many pushes and samples were written. For the arguments, see `edit`."""
    return _write(*edit(recording, drop, labels, label, settings, shape), output)


def edit(
    recording: Recording,
    drop: Collection[int] = (),
    labels: Mapping[int, str] | None = None,
    label: str | None = None,
    settings: Settings | None = None,
    shape: Shape | None = None,
) -> tuple[Recording, Iterable[Iterable[Piece]]]:
    """The recording with its changed trials, and each trial's content. An outline is enough.

    `labels` are by push, and `label` is for all the others. With `settings`, pushes and samples
    are derived from the tracks again, for `shape` if it is given.
    """
    _check_numbers(recording, {*drop, *(labels or ())})
    rows = push_rows(recording.pushes)
    wanted = {row.push: (labels or {}).get(row.push, label) for row in rows if row.push not in drop}
    trials = tuple(
        _edited_trial(trial, own, wanted, _resized(trial.rig, recording.settings, settings, shape))
        for trial, own in zip(recording.trials, rows_by_trial(recording, rows))
    )
    edited = replace(recording, trials=trials, label=label or recording.label)
    if not settings:
        return edited, _copied(edited, wanted)
    edited = replace(edited, stored_settings=asdict(settings))
    kept = [row._replace(label=wanted[row.push] or row.label) for row in rows if row.push in wanted]
    deriver = Deriver(edited, kept, settings, DEFAULT)
    return edited, itertools.starmap(deriver.trial, enumerate(trial_chunks(edited)))


def _check_numbers(recording: Recording, numbers: set[int]) -> None:
    unknown = numbers.difference(recording.pushes.get("push", ()))
    if unknown:
        raise PushlabError(f"there is no push {min(unknown)}; 'pushlab info' lists the numbers")


def _edited_trial(trial: Trial, rows: list[PushRow], wanted: Wanted, rig: Rig) -> Trial:
    dropped_s = trial.dropped_s + [(row.t0, row.t1) for row in rows if row.push not in wanted]
    changed = [row for row in rows if wanted.get(row.push) not in (None, row.label)]
    history = trial.relabelled + [(row.t0, row.t1, row.label) for row in changed]
    return replace(trial, rig=rig, dropped_s=dropped_s, relabelled=history)


def _resized(rig: Rig, before: Settings, after: Settings | None, shape: Shape | None) -> Rig:
    """Only a size that the user has changed replaces the recorded one, which may be measured."""
    after = after or before
    if after.table.frame_id not in (before.table.frame_id, rig.frame_id, ""):
        raise PushlabError(
            f"a recording keeps no tf, so it cannot go from {rig.frame_id!r} to "
            f"{after.table.frame_id!r}; import or track its source with --table-frame"
        )
    if after.box.is_scanned and not before.box.is_scanned:
        raise PushlabError("a recording keeps no images to scan; use 'pushlab track --shape scan'")
    if shape or after.box.named != before.box.named:
        rig = replace(rig, shape=in_place_of(rig.shape, shape or after.rig.shape))
    if after.marker.radius_m not in (None, before.marker.radius_m):
        rig = replace(rig, marker_radius_m=after.marker.radius_m)
    return rig


def _copied(recording: Recording, wanted: Wanted) -> Iterator[Iterator[Piece]]:
    """For each trial, its tracks and then its stored pushes."""
    pushes = stored_pushes(recording)
    by_trial = rows_by_trial(recording, push_rows(recording.pushes))
    for rows, chunks in zip(by_trial, trial_chunks(recording)):
        own = (push for push in itertools.islice(pushes, len(rows)) if push.row.push in wanted)
        kept = (_labelled(push, wanted[push.row.push]) for push in own)
        yield itertools.chain(((tracks, []) for tracks in chunks), _in_batches(kept))


def _labelled(push: Push, label: str | None) -> Push:
    return relabelled(push, label) if label else push


def _in_batches(pushes: Iterable[Push]) -> Iterator[Piece]:
    """Pushes that are written together share chunks, and load faster."""
    batch, samples = [], 0
    for push in pushes:
        batch.append(push)
        samples += push.row.samples
        if samples >= BLOCK_ROWS:
            yield Tracks(), batch
            batch, samples = [], 0
    yield Tracks(), batch


def _write(
    recording: Recording, trials: Iterable[Iterable[Piece]], output: str | Path
) -> tuple[int, int]:
    """Whole or not at all, since an edit stands for its original wherever both are found."""
    about = recording.source, recording.label, recording.rig, recording.settings
    parents = (*recording.parents, recording.id)
    counts = []  # of each push's samples
    with creating(output) as staged, RecordingWriter(
        staged, *about, parents, durable=False
    ) as writer:
        for trial, pieces in zip(recording.trials, trials):
            writer.start_trial(trial, keep_origin=True)
            for tracks, pushes in pieces:
                writer.append(tracks, pushes)
                counts += [row_count(push.samples) for push in pushes]
    return len(counts), sum(counts)
