"""Other people's pose logs -> one recording, with a trial for each file."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Hashable, Iterable, Iterator

import numpy as np

from pushlab.columns import PushRow
from pushlab.counts import counted
from pushlab.errors import PushlabError, naming
from pushlab.geometry import rotation_matrix
from pushlab.importing import planar_logs
from pushlab.importing.log import Log
from pushlab.importing.pose_bag import PoseBag
from pushlab.importing.recordings import as_recording, sampling_of, source_of
from pushlab.importing.sources import Choice
from pushlab.importing.split_bags import SplitBag, runs_of
from pushlab.motion import misfit
from pushlab.settings import Settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.shape import Shape
from pushlab.storage.bag.opening import is_ros2_bag, open_bag
from pushlab.storage.bag.records import is_bag
from pushlab.storage.output import creating
from pushlab.storage.recording.editing import edit
from pushlab.storage.recording.reader import Recording
from pushlab.storage.recording.recorder import Recorder, Summary
from pushlab.storage.sources import list_files
from pushlab.units import check_lengths, check_turns


def import_logs(
    paths: Iterable[str | Path],
    output: str | Path,
    label: str | None,
    settings: Settings,
    choice: Choice,
) -> tuple[Summary, list[str]]:
    """Write the whole recording, or nothing if any file is bad. Return notes for the user too."""
    if settings.box.is_scanned:
        raise PushlabError("a scan needs a camera's images; give a file, or use 'pushlab track'")
    files = log_files(paths)
    seen: dict[Hashable, Path] = {}
    notes: dict[str, list[str]] = defaultdict(list)  # the files that each applies to
    with creating(output) as staged, Recorder(
        staged, source_of(files), label, settings
    ) as recorder:
        for run in runs_of(files):
            own = [f"read with the {counted(len(run) - 1, 'later part')} of its run"] * (
                len(run) > 1
            )
            source = _read(run, choice, settings, own)
            if (identity := _identity(source)) in seen:
                own = [f"skipped, as it repeats {seen[identity]}"]
            else:
                seen[identity] = run[0]
                with naming(run[0]):
                    if isinstance(source, Log):
                        _record(recorder, run[0], source, settings, own)
                    else:
                        _record_again(recorder, source, label, settings, own)
            for note in own:
                notes[note].append(str(run[0]))
    lines = [f"{_some(names)}: {note}" for note, names in notes.items()]
    return recorder.summary()._replace(path=Path(output)), lines


def log_files(paths: Iterable[str | Path]) -> list[Path]:
    return [path for path, _ in list_files(paths, (".bag", *planar_logs.READERS))]


def _some(names: list[str]) -> str:
    return names[0] + f" and {len(names) - 1} more" * (len(names) > 1)


def _is_bag(path: Path) -> bool:
    return is_ros2_bag(path) or path.suffix.lower() == ".bag" or is_bag(path)


def _read(run: list[Path], choice: Choice, settings: Settings, notes: list[str]) -> Log | Recording:
    path = run[0]
    if len(run) == 1 and (recording := as_recording(path, settings, choice)):
        return recording
    if settings.rig.shape is None or settings.rig.marker_radius_m is None:
        raise PushlabError(
            "pose logs hold no sizes; add --box L W H --marker-radius R, in metres, "
            "or --shape or --cylinder in place of --box"
        )
    if not is_ros2_bag(path) and not (path.is_file() and path.stat().st_size):
        raise PushlabError(f"{path} is empty; give a pose log or a bag")
    if not _is_bag(path):
        return planar_logs.read_planar_log(path, choice.frame_id, settings, notes)
    with naming(path), SplitBag(run) if len(run) > 1 else open_bag(path) as bag:
        return PoseBag(bag, choice, settings, notes).read_all()


def _identity(source: Log | Recording) -> Hashable:
    """Of the measurements, whichever file holds them."""
    if isinstance(source, Log):
        return source.digest()
    return tuple(trial.origin for trial in source.trials)


def _record_again(
    recorder: Recorder,
    recording: Recording,
    label: str | None,
    settings: Settings,
    notes: list[str],
) -> None:
    if sampling_of(settings) != sampling_of(recording.settings):
        notes.append("it was recorded with other settings than these, so its pushes may differ")
    edited, contents = edit(recording, label=label, settings=settings)
    for trial, pieces in zip(edited.trials, contents):
        recorder.add_stored(trial, pieces)


def _record(recorder: Recorder, path: Path, log: Log, settings: Settings, notes: list[str]) -> None:
    rig, earlier = replace(settings.rig, frame_id=log.frame_id), len(recorder.pushes)
    assert rig.shape is not None
    for offsets in _marker_offsets(log, rig.shape):
        check_lengths(offsets, "distances from the box to the marker")
        break
    notices, skipped = recorder.add_whole(path.name, log.chunks(), rig)
    rows = recorder.pushes[earlier:]
    if not _is_bag(path):  # a quaternion has no unit to be wrong in
        check_turns(dict(zip(PushRow._fields, map(np.array, zip(*rows)))))
    notes += notices
    if not rows:
        notes.append(_why_no_push(log, rig.shape, skipped))


def _marker_offsets(log: Log, shape: Shape) -> Iterator[np.ndarray]:
    """From the box's centre to the marker, at about each of the box's stamps."""
    points = log.streams.get("marker")
    for box in log.streams["object"].blocks() if points and points.count else ():
        assert points is not None
        marker = points.around(box[:, 0].min(), box[:, 0].max())
        centers = box[:, 1:4] + rotation_matrix(box[:, 4:]) @ shape.centroid
        yield marker[np.searchsorted(marker[:-1, 0], box[:, 0]), 1:] - centers


def _why_no_push(log: Log, shape: Shape, skipped: Counter[str]) -> str:
    box, marker = log.streams["object"], log.streams.get("marker")
    if not (box.count and marker and marker.count):
        return "no push was found, since that needs both the box and the marker"
    apart_s = max(box.first_s - marker.last_s, marker.first_s - box.last_s)
    if apart_s > 0:
        return f"no push was found: the box's and the marker's stamps are {apart_s:.1f} s apart"
    if hidden := [why for why, _ in skipped.most_common(1) if re.search("hidden|repeated", why)]:
        return f"no push was found ({hidden[0]}); keep both bodies in the tracker's view"
    nearest_m = min(
        np.linalg.norm(offsets, axis=1).min() for offsets in _marker_offsets(log, shape)
    )
    given = "order of --box" if isinstance(shape, Cuboid) else "frame of the shape"
    reasons = "".join(f" ({reason})" for reason, _ in skipped.most_common(1))
    return (
        f"no push was found{reasons}; the marker came within {nearest_m:.3f} m of the box's "
        f"centre, so if it did push, check the {given}; {misfit.ADVICE}"
    )
