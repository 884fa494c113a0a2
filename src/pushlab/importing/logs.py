"""Other people's pose logs -> one recording, with a trial for each file."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Iterable

import numpy as np

from pushlab.data import Rig, Tracks
from pushlab.errors import PushlabError, naming
from pushlab.importing import planar_logs
from pushlab.importing.pose_bag import read_pose_bag
from pushlab.importing.pose_topics import Choice
from pushlab.motion.buffer import JUMP_S
from pushlab.motion.rod import marker_offsets
from pushlab.settings import Settings
from pushlab.storage.bag.records import is_bag
from pushlab.storage.output import creating
from pushlab.storage.recording.recorder import Recorder, Summary
from pushlab.storage.sources import list_files
from pushlab.units import check_lengths

_READERS = {
    ".json": planar_logs.read_mit_json,
    **dict.fromkeys((".h5", ".hdf5"), planar_logs.read_mit_hdf5),
    **dict.fromkeys((".csv", ".tsv"), planar_logs.read_planar_csv),
}
_MOST_NOTICES = 5  # for each file


def import_logs(
    paths: Iterable[str | Path],
    output: str | Path,
    label: str | None,
    settings: Settings,
    choice: Choice,
) -> tuple[Summary, list[str]]:
    """Write the whole recording, or nothing if any file is bad. Return notes for the user too."""
    rig = settings.rig
    if rig.shape is None or rig.marker_radius_m is None:
        raise PushlabError("pose logs hold no sizes; add --box L W H --marker-radius R, in metres")
    files = [path for path, _ in list_files(paths, (".bag", *_READERS))]
    seen: dict[bytes, Path] = {}
    notes: dict[str, list[str]] = defaultdict(list)  # the files that each applies to
    with creating(output) as staged, Recorder(staged, "imported", label, settings) as recorder:
        for path in files:
            own: list[str] = []
            tracks, frame_id = _read(path, choice, settings, own)
            digest = hashlib.sha256(tracks.object.tobytes() + tracks.marker.tobytes()).digest()
            if digest in seen:
                own = [f"skipped, as it repeats {seen[digest]}"]
            else:
                seen[digest] = path
                _record(recorder, path.name, tracks, replace(rig, frame_id=frame_id), own)
            for note in own:
                notes[note].append(str(path))
    lines = [f"{_some(names)}: {note}" for note, names in notes.items()]
    return recorder.summary()._replace(path=Path(output)), lines


def _record(recorder: Recorder, name: str, tracks: Tracks, rig: Rig, notes: list[str]) -> None:
    pushes, stream = recorder.add_whole(name, tracks, rig)
    notes += list(dict.fromkeys(stream.notices()))[:_MOST_NOTICES]
    if not pushes:
        notes.append(_why_no_push(tracks, stream.skipped))


def _some(names: list[str]) -> str:
    return names[0] + f" and {len(names) - 1} more" * (len(names) > 1)


def _read(path: Path, choice: Choice, settings: Settings, notes: list[str]) -> tuple[Tracks, str]:
    if not path.is_file() or not path.stat().st_size:
        raise PushlabError(f"{path} is empty; give a pose log or a bag")
    if path.suffix.lower() == ".bag" or is_bag(path):
        try:
            tracks, frame_id = read_pose_bag(path, choice, settings, notes)
        except PushlabError as error:
            raise PushlabError(f"{path}: {error}".replace(f"{path}: {path}", str(path))) from error
    else:
        reader = _READERS.get(path.suffix.lower(), planar_logs.read_planar_csv)
        tracks, frame_id = planar_logs.tracks_of(reader(path), path, notes), choice.frame_id
    if len(tracks.object) and len(tracks.marker):
        with naming(path):
            check_lengths(marker_offsets(tracks), "distances from the box to the marker")
    return Tracks(**{name: _unshuffled(rows) for name, rows in tracks.streams().items()}), frame_id


def _unshuffled(rows: np.ndarray) -> np.ndarray:
    """Sampling takes a long step back for a loop. Sort rows that are merely out of order."""
    stamps = rows[:, 0]
    behind = stamps < np.maximum.accumulate(stamps) - JUMP_S
    if not behind.any():
        return rows
    runs_again = (behind & (stamps >= stamps[0])).sum() >= 3 and np.mean(np.diff(stamps) < 0) < 0.25
    return rows if runs_again else rows[np.argsort(stamps, kind="stable")]


def _why_no_push(tracks: Tracks, skipped: Counter[str]) -> str:
    box, marker = tracks.object, tracks.marker
    if not len(box) or not len(marker):
        return "no push was found, since that needs both the box and the marker"
    apart_s = max(box[:, 0].min() - marker[:, 0].max(), marker[:, 0].min() - box[:, 0].max())
    if apart_s > 0:
        return f"no push was found: the box's and the marker's stamps are {apart_s:.1f} s apart"
    nearest_m = np.linalg.norm(marker_offsets(tracks), axis=1).min()
    reasons = "".join(f" ({reason})" for reason, _ in skipped.most_common(1))
    return (
        f"no push was found{reasons}; the marker came within {nearest_m:.3f} m of the box's "
        "centre, so if it did push, check --box, its order and --marker-radius"
    )
