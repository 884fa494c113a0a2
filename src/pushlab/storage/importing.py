"""Other people's pose logs -> one recording, with a trial for each file."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Iterable

import numpy as np

from pushlab import sizes
from pushlab.data import Rig, Tracks
from pushlab.errors import PushlabError
from pushlab.geometry import rotation_matrix
from pushlab.settings import Settings
from pushlab.storage import planar_logs
from pushlab.storage.bag_records import is_bag
from pushlab.storage.output import creating
from pushlab.storage.pose_bag import read_pose_bag
from pushlab.storage.pose_topics import Choice
from pushlab.storage.record import Recorder, Summary
from pushlab.storage.sources import list_files
from pushlab.storage.units import check_lengths, check_stamps

_READERS = {
    ".json": planar_logs.read_mit_json,
    **dict.fromkeys((".h5", ".hdf5"), planar_logs.read_mit_hdf5),
    **dict.fromkeys((".csv", ".tsv"), planar_logs.read_planar_csv),
}
_LEVEL_M = 0.005  # a robot holds its pusher's height within this
_CLEAR_M = 0.02  # above or below the box
_MOVING_M, _MOVING_S = 0.004, 0.4


def import_logs(
    paths: Iterable[str | Path],
    output: str | Path,
    label: str | None,
    settings: Settings,
    choice: Choice,
) -> tuple[Summary, list[str]]:
    """Write the whole recording, or nothing if any file is bad. Return notes for the user too."""
    size_m = sizes.box_size_m(settings["box"]["size_m"])
    radius_m = sizes.marker_radius_m(settings["marker"]["radius_m"])
    if size_m is None or radius_m is None:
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
                _record(recorder, path.name, tracks, Rig(size_m, radius_m, frame_id), own)
            for note in own:
                notes[note].append(str(path))
    lines = [f"{_some(names)}: {note}" for note, names in notes.items()]
    return recorder.summary()._replace(path=Path(output)), lines


def _record(recorder: Recorder, name: str, tracks: Tracks, rig: Rig, notes: list[str]) -> None:
    recorder.start_trial(name)
    if not recorder.add(_with_rod_lowered(tracks, rig, notes), rig) + recorder.finish():
        notes.append(_why_no_push(tracks))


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
        tracks, frame_id = reader(path), choice.frame_id
        for rows in (tracks.object, tracks.marker):
            check_stamps(rows[:, 0], path)
    if len(tracks.object) and len(tracks.marker):
        check_lengths(_marker_offsets(tracks), "distances from the box to the marker", path)
    return tracks, frame_id


def _marker_offsets(tracks: Tracks) -> np.ndarray:
    """From the box's centre to the marker, at about each of the box's stamps."""
    marker = tracks.marker[np.argsort(tracks.marker[:, 0])]
    following = np.searchsorted(marker[:-1, 0], tracks.object[:, 0])
    return marker[following, 1:] - tracks.object[:, 1:4]


def _with_rod_lowered(tracks: Tracks, rig: Rig, notes: list[str]) -> Tracks:
    """Robots push with an upright rod, and often log a point on it that is clear of the box."""
    if not len(tracks.object) or not len(tracks.marker):
        return tracks
    box = tracks.object[np.argsort(tracks.object[:, 0])]
    soon = np.searchsorted(box[:-1, 0], box[:, 0] + _MOVING_S)
    moving = box[np.linalg.norm(box[soon, 1:3] - box[:, 1:3], axis=1) > _MOVING_M]
    if not len(moving):
        return tracks
    up_in_box = np.abs(np.median(rotation_matrix(moving[:, 4:])[:, 2], axis=0))
    heights_m = _marker_offsets(replace(tracks, object=moving))[:, 2]
    low_m, above_m, high_m = np.percentile(heights_m, [25, 50, 75])
    is_level = up_in_box.max() > 0.99 and high_m - low_m < _LEVEL_M
    if not is_level or abs(above_m) < up_in_box @ np.array(rig.box_size_m) / 2 + _CLEAR_M:
        return tracks
    notes.append(
        f"the marker stays {above_m:+.2f} m in z from the moving box, so it is taken for a point "
        "on an upright rod, and moved to the box's height"
    )
    return replace(tracks, marker=tracks.marker - [0, 0, 0, above_m])


def _why_no_push(tracks: Tracks) -> str:
    box, marker = tracks.object, tracks.marker
    if not len(box) or not len(marker):
        return "no push was found, since that needs both the box and the marker"
    apart_s = max(box[:, 0].min() - marker[:, 0].max(), marker[:, 0].min() - box[:, 0].max())
    if apart_s > 0:
        return f"no push was found: the box's and the marker's stamps are {apart_s:.1f} s apart"
    nearest_m = np.linalg.norm(_marker_offsets(tracks), axis=1).min()
    return (
        f"no push was found; the marker came within {nearest_m:.3f} m of the box's centre, "
        "so check --box and --marker-radius"
    )
