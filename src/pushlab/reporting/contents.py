"""What a file holds, in words, with the quality of each push."""

from __future__ import annotations

import math
from collections import Counter
from typing import Iterator

import numpy as np

from pushlab.columns import PushRow
from pushlab.counts import counted
from pushlab.data import Rig, Table, push_rows, row_count
from pushlab.labels import FLAGS
from pushlab.motion.placement import travel_m
from pushlab.shapes.cuboid import Cuboid
from pushlab.storage.recording.reader import Recording
from pushlab.storage.sources import Part

_FEW_SAMPLES = 3
_LINE = "  {:>5}  {:<7}{:>8}{:>9}{:>10}{:>12}{:>6}{:>8}  {}"
_HEADINGS = ("push", "label", "samples", "seconds", "moved mm", "turned deg", "face", "offset")


def describe(part: Part, brief: bool = False) -> list[str]:
    recording = part.recording
    if recording is None:
        return [f"{part.path}: {_table_summary(part)}", *part.notes]
    rows = push_rows(part.pushes)
    lines = [*_about(part, recording), *(f"  {line}" for line in (*_totals(rows), *part.notes))]
    if rows and not brief:
        lines.append(_LINE.format(*_HEADINGS, "quality"))
        lines += _push_lines(rows, recording)
    return lines


def faults(row: PushRow) -> list[str]:
    """What there is to doubt in how a push was made or measured."""
    found = [f"flagged: {row.flag}"] if row.flag else []
    if row.misfit:
        found.append(f"misfit: {row.misfit}")
    if math.isnan(row.yaw1) and not math.isnan(row.yaw0):
        found.append("its turn could not be seen")
    if row.gap_s > 0:
        found.append(f"hole of {row.gap_s:.2f} s in the tracks")
    if row.flips > 0:
        found.append(f"{row.flips:.0f} flipped poses folded")
    return found


def _quality(row: PushRow) -> str:
    found = faults(row)
    if row.label and row.samples < _FEW_SAMPLES:
        found.append("few samples" if row.samples else "no samples")
    return "; ".join(found) or "ok"


def _about(part: Part, recording: Recording) -> Iterator[str]:
    edited = ", an edited copy" if recording.parents else ""
    label = f"label {recording.label}" if recording.label else "no label"
    yield f"{part.path}: {recording.source}, {label}, format version {recording.version}{edited}"
    for rig in dict.fromkeys(part.rigs or [recording.rig]):
        yield f"  {_rig_text(rig)}"
    counts = [f"{count} {stream}" for stream, count in recording.counts.items() if count]
    trials = f", in {len(recording.trials)} trials" if len(recording.trials) > 1 else ""
    yield f"  tracks: {', '.join(counts) or 'no'} rows{trials}"


def _rig_text(rig: Rig) -> str:
    radius = None if rig.marker_radius_m is None else f"{rig.marker_radius_m:.4g} m"
    frame = f", frame {rig.frame_id}" if rig.frame_id else ""
    kind = "box" if rig.shape is None or isinstance(rig.shape, Cuboid) else "shape"
    return f"{kind} {rig.shape or 'not measured'}, marker radius {radius or 'not measured'}{frame}"


def _totals(rows: list[PushRow]) -> Iterator[str]:
    if not rows:
        yield "0 pushes, 0 samples"
    for label, count in Counter(row.label for row in rows).items():
        own = [row for row in rows if row.label == label]
        samples, flagged = sum(row.samples for row in own), sum(bool(r.flag) for r in own)
        counts = f"{counted(count, 'push')}, {counted(samples, 'sample')}, {flagged} flagged"
        yield f"{label or 'unlabelled'}: {counts}"


def _push_lines(rows: list[PushRow], recording: Recording) -> Iterator[str]:
    shown_trial = None
    for row in rows:
        if row.trial != shown_trial and len(recording.trials) > 1:
            shown_trial = row.trial
            yield f"  trial {shown_trial}: {recording.trials[shown_trial].name}".rstrip(": ")
        numbers = (
            f"{row.t1 - row.t0:.2f}",
            f"{1000 * travel_m(row, recording.trials[row.trial].rig.shape):.0f}",
            f"{math.degrees(row.yaw1 - row.yaw0):+.1f}",
            f"{row.face:.0f}" if row.face >= 0 else "-",
            f"{row.offset:+.2f}",
        )
        cells = ("-" if "nan" in each else each for each in numbers)
        yield _LINE.format(row.push, row.label or "-", row.samples, *cells, _quality(row))


def _table_summary(part: Part) -> str:
    kind = "a simulated table" if part.source == "simulated" else "a table"
    if not row_count(part.samples):
        return f"{kind} of {counted(row_count(part.pushes), 'push')}"
    pushes = counted(len(np.unique(part.samples["push"])), "push")
    samples = counted(row_count(part.samples), "sample")
    return f"{kind} of {pushes}, {samples}: {_classes(part.samples)}"


def _classes(samples: Table) -> str:
    flags = np.column_stack([samples[flag] for flag in FLAGS]).astype(bool)
    classes, counts = np.unique(flags, axis=0, return_counts=True)
    names = ("+".join(np.compress(each, FLAGS)) or "unlabelled" for each in classes)
    return ", ".join(f"{count} {name}" for name, count in zip(names, counts))
