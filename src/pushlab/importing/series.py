"""One topic or tf frame of someone else's bag, as rows that wait on disk."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Iterator

import numpy as np

from pushlab.data import Tracks
from pushlab.errors import PushlabError
from pushlab.importing import pose_messages
from pushlab.importing.frames import Reframer, check_joined, measured_poses
from pushlab.importing.pose_filter import PoseFilter
from pushlab.importing.transform_tree import TransformTree
from pushlab.message_types import deserialize
from pushlab.storage.bag.base import Bag
from pushlab.storage.recording.track_codec import TRACK_TOPICS, decode_track
from pushlab.storage.spool import Spool

_WIDTHS = {name: rows.shape[1] for name, rows in Tracks().streams().items()}
_RECORDED, _FRAME = -2, -1  # the columns after those of Tracks
_OTHER_CLOCK_S = 1.0


@dataclass
class Series:
    """Rows stay in the order in which they were written: record times may loop with the stamps."""

    source: str  # the topic or frame
    stream: str  # of Tracks
    skipped: Counter[str] = field(default_factory=Counter)
    frames: list[str] = field(default_factory=list)  # that its rows name; "" is none
    stamped: bool = True  # whether the rows' times are the messages' own

    def __post_init__(self) -> None:
        self.rows = Spool(_WIDTHS[self.stream] + 2)

    def add(self, rows: np.ndarray, recorded_s: np.ndarray, frames: list[str]) -> None:
        self.frames += [each for each in dict.fromkeys(frames) if each not in self.frames]
        numbers = list(map(self.frames.index, frames))
        self.rows.append(np.column_stack([rows[:, : _WIDTHS[self.stream]], recorded_s, numbers]))

    def in_frame(self, target: str, tree: TransformTree) -> Spool:
        """Its rows as Tracks holds them."""
        for frame in self.frames if self.stream != "wrench" else ():
            check_joined(target, frame, self.source, tree)
        moved = Spool(_WIDTHS[self.stream], self._moved_blocks(target, tree))
        self.skipped["no transform at its stamp"] += self.rows.count - moved.count
        return moved

    def put_on_clock_of(self, other: Series) -> float:
        """Stamp it again, if it is on another clock, and return how far that was ahead.

        A bag replayed without --clock mixes two clocks. The order of recording joins them again.
        """
        overlap = self.rows.first_s <= other.rows.last_s and other.rows.first_s <= self.rows.last_s
        if other.rows.count < 2 or (overlap and self.stamped and other.stamped):
            return 0.0
        clock = Spool(2, (rows[:, [_RECORDED, 0]] for rows in other.rows.blocks()))
        restamped, aheads_s = Spool(self.rows.width), []
        for rows in self.rows.blocks():
            recorded_s = rows[:, _RECORDED]
            known = clock.around(recorded_s.min(), recorded_s.max())
            stamps_s = np.interp(recorded_s, known[:, 0], known[:, 1], np.nan, np.nan)
            if (within := np.isfinite(stamps_s)).any():
                aheads_s.append(np.median((rows[:, 0] - stamps_s)[within]))
                restamped.append(np.column_stack([stamps_s, rows[:, 1:]])[within])
        if not aheads_s or abs(np.median(aheads_s)) <= _OTHER_CLOCK_S:
            return 0.0
        self.skipped["outside the marker's time"] += self.rows.count - restamped.count
        self.rows = restamped
        return float(np.median(aheads_s))

    def _moved_blocks(self, target: str, tree: TransformTree) -> Iterator[np.ndarray]:
        reframer = Reframer(self.stream)
        for block in self.rows.blocks():
            for rows in np.split(block, np.flatnonzero(np.diff(block[:, _FRAME])) + 1):
                frame = self.frames[int(rows[0, _FRAME])]
                yield reframer.rows_in(target, frame, rows[:, :_RECORDED], tree)


def read_poses(bag: Bag, topic: str, stream: str, keep: PoseFilter) -> Series:
    series = Series(topic, stream, keep.skipped)
    for messages in pose_messages.batches(bag.messages([topic], as_written=True)):
        poses = [pose_messages.decode_place(each.md5, each.raw) for each in messages]
        recorded_s = [each.time_s for each in messages]
        rows, kept = keep.accept(poses, recorded_s)
        series.add(rows, np.take(recorded_s, kept), [poses[i].frame for i in kept.tolist()])
        series.stamped &= all(pose.stamp_s for pose in poses)
    return series


def read_frame(
    tree: TransformTree, frame: str, stream: str, keep: PoseFilter, target: str
) -> Series:
    """A frame's poses as they were measured, on the way to `target` or, if that is "", the root."""
    target = target or tree.ancestry(frame)[-1]
    check_joined(target, frame, "the box" if stream == "object" else "the marker", tree)
    link = tree.measured_link(frame, target)
    if link is None:
        raise PushlabError(
            f"the frame {frame!r} is fixed by /tf_static; choose one that is tracked"
        )
    series = Series(frame, stream, keep.skipped)
    for sent in link.rows.blocks():
        poses, parent = measured_poses(frame, link, target, sent[:, 0], tree)
        rows, _ = keep.accept_rows(poses)
        series.add(rows, rows[:, 0], [parent] * len(rows))
    return series


def read_own_stream(bag: Bag, stream: str, latency_s: float) -> Series:
    """A stream that Pushlab's trackers publish, on its own topic."""
    series = Series(TRACK_TOPICS[stream][0], stream)
    for messages in pose_messages.batches(bag.messages([series.source], as_written=True)):
        frames = [deserialize(each.type, each.raw).header.frame_id.lstrip("/") for each in messages]
        try:
            rows = decode_track(stream, [each.raw for each in messages])
        except ValueError as error:
            raise PushlabError(f"{series.source} is not as Pushlab writes it; remove it") from error
        rows[:, 0] -= latency_s
        series.add(rows, np.array([each.time_s for each in messages]), frames)
    return series


def read_wrenches(bag: Bag, topic: str) -> Series:
    series = Series(topic, "wrench")
    for messages in pose_messages.batches(bag.messages([topic], as_written=True)):
        rows = np.array(
            [(*pose_messages.decode_wrench(each.raw), each.time_s) for each in messages]
        )
        series.stamped &= bool(rows[:, 0].all())
        rows[:, 0] = np.where(rows[:, 0], rows[:, 0], rows[:, -1])
        finite = rows[np.isfinite(rows).all(axis=1)]
        series.skipped["not finite"] += len(rows) - len(finite)
        series.add(finite, finite[:, -1], [""] * len(finite))
    return series
