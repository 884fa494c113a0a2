"""Someone else's bag of poses, points and forces -> tracks on one clock, in one frame."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from pushlab.data import Tracks
from pushlab.errors import PushlabError
from pushlab.geometry import pose_matrix, quaternion
from pushlab.importing import pose_messages
from pushlab.importing.pose_topics import Choice, Series, choose_topics, read_box, read_vectors
from pushlab.importing.transform_tree import TransformTree
from pushlab.settings import Settings
from pushlab.storage.bag.reader import BagReader

_OTHER_CLOCK_S = 1.0
_STILL = 0.005  # in metres and radians, for a frame that counts as fixed


def read_pose_bag(
    path: Path, choice: Choice, settings: Settings, notes: list[str]
) -> tuple[Tracks, str]:
    """Return the tracks and their frame. What was assumed or skipped is added to `notes`."""
    with BagReader(path) as bag:
        choice = choose_topics(bag, choice, notes)
        box = read_box(bag, choice, settings)
        marker = read_vectors(bag, choice.marker_topic, 3)
        wrench = read_vectors(bag, choice.wrench_topic, 6)
        tree = TransformTree(bag)
    if bag.recovered:
        notes.append("it has no index, so it was read as far as it goes")
    frame_id = choice.frame_id.lstrip("/") or settings.bridge.frame_id.lstrip("/")
    from_camera = bag.topics[box.topic].md5 in pose_messages.BLORT_MD5S
    unnamed = frame_id or _likely_frame(box, marker, tree, from_camera)
    box, marker = (_named(each, unnamed, notes) for each in (box, marker))
    box, wrench = (_on_clock_of(marker, each, notes) for each in (box, wrench))
    target = _fixed_frame(box, tree)
    tracks = Tracks(
        object=_poses_in(target, box, tree),
        marker=_points_in(target, marker, tree),
        wrench=wrench.rows,
    )
    for series in (box, marker, wrench):
        skipped = (+series.skipped).items()
        notes += [f"skipped {count} on {series.topic}: {reason}" for reason, count in skipped]
    return tracks, target


def _likely_frame(box: Series, marker: Series, tree: TransformTree, from_camera: bool) -> str:
    """BLORT's unnamed frame is the camera's, like the marker's. Anyone else's is the map."""
    named = next((str(frame) for frame in (*box.frames, *marker.frames) if frame), "")
    return "map" if not from_camera and tree.are_joined("map", named) else named


def _named(series: Series, frame_id: str, notes: list[str]) -> Series:
    unnamed = series.frames == ""
    if frame_id and unnamed.any():
        notes.append(f"{series.topic} names no frame, so {frame_id!r} is used; --frame sets it")
    return series._replace(frames=np.where(unnamed, frame_id, series.frames))


def _on_clock_of(marker: Series, series: Series, notes: list[str]) -> Series:
    """A bag replayed without --clock mixes two clocks. The order of recording joins them again."""
    if len(marker.rows) < 2 or not len(series.rows):
        return series
    order = np.argsort(marker.recorded_s, kind="stable")
    own_s, marker_s, recorded_s = series.rows[:, 0], marker.rows[order, 0], marker.recorded_s[order]
    same_instants_s = np.interp(series.recorded_s, recorded_s, marker_s, np.nan, np.nan)
    known = np.isfinite(same_instants_s)
    apart_s = np.median((own_s - same_instants_s)[known]) if known.any() else 0.0
    overlap = own_s.min() <= marker_s.max() and marker_s.min() <= own_s.max()
    if abs(apart_s) <= _OTHER_CLOCK_S or (overlap and series.stamped and marker.stamped):
        return series
    notes.append(
        f"{series.topic} is {apart_s:+.1f} s from the marker's clock, so it was stamped again by "
        "its record times; replay bags with --clock and use_sim_time"
    )
    series.skipped["outside the marker's time"] += int((~known).sum())
    rows = np.column_stack([same_instants_s, series.rows[:, 1:]])[known]
    return series._replace(rows=rows, frames=series.frames[known])


def _fixed_frame(box: Series, tree: TransformTree) -> str:
    """The box's own frame, unless that moves: then the camera's motion would pass for a push."""
    frame = str(box.frames[0])
    root = tree.ancestry(frame)[-1]
    root_from_frame = tree.lookup(root, frame, box.rows[:, 0])
    known = root_from_frame[np.isfinite(root_from_frame).all(axis=(1, 2))]
    return root if len(known) and np.ptp(known, axis=0).max() > _STILL else frame


def _transforms(target: str, series: Series, tree: TransformTree) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows for which tf has an answer, and target_from_frame for each."""
    matrices = np.empty((len(series.rows), 4, 4))
    for frame in np.unique(series.frames).tolist():
        if not tree.are_joined(target, frame):
            raise PushlabError(
                f"{series.topic} is in frame {frame!r}, and no transform joins that to "
                f"{target!r}; record /tf and /tf_static too"
            )
        own = series.frames == frame
        matrices[own] = tree.lookup(target, frame, series.rows[own, 0])
    known = np.isfinite(matrices).all(axis=(1, 2))
    series.skipped["no transform at its stamp"] += int((~known).sum())
    return series.rows[known], matrices[known]


def _poses_in(target: str, series: Series, tree: TransformTree) -> np.ndarray:
    if (series.frames == target).all():
        return series.rows
    rows, target_from_frame = _transforms(target, series, tree)
    poses = target_from_frame @ pose_matrix(rows[:, 1:])
    return np.column_stack([rows[:, 0], poses[:, :3, 3], quaternion(poses[:, :3, :3])])


def _points_in(target: str, series: Series, tree: TransformTree) -> np.ndarray:
    rows, target_from_frame = _transforms(target, series, tree)
    turned = np.einsum("nij,nj->ni", target_from_frame[:, :3, :3], rows[:, 1:])
    return np.column_stack([rows[:, 0], turned + target_from_frame[:, :3, 3]])
