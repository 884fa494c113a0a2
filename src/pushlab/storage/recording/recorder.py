"""Tracks in, recording out: what the live recorder, simulate, track and import share."""

from __future__ import annotations

import hashlib
import itertools
from collections import Counter, deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

from pushlab.columns import PushRow
from pushlab.counts import counted
from pushlab.data import Push, Rig, Tracks, push_rows
from pushlab.errors import PushlabError
from pushlab.labels import protocol
from pushlab.motion.rules import can_sample
from pushlab.motion.stream import PushStream
from pushlab.settings import Settings
from pushlab.shapes.shape import Shape
from pushlab.storage.recording.layout import Trial, origin_from
from pushlab.storage.recording.resizing import is_same_box, resize
from pushlab.storage.recording.revision import renumbered
from pushlab.storage.recording.writer import RecordingWriter

MOST_NOTICES = 5

_MAX_BACKLOG = 3600  # chunks kept for a size that is still being measured
_PIECES, _PIECE_BYTES = 64, 1 << 16


class Summary(NamedTuple):
    path: Path
    pushes: int
    samples: int
    flagged: int
    rows: Counter[str]  # of each stream of the tracks
    skipped: Counter[str]  # frames that gave no sample, by reason
    rig: Rig
    notices: list[str]  # the first few that nobody has read yet

    def __str__(self) -> str:
        flagged = f" ({self.flagged} flagged; see 'pushlab info')" if self.flagged else ""
        counts = (
            counted(self.pushes, "push") + flagged,
            counted(self.samples, "sample"),
            counted(self.rows["object"], "box pose"),
            counted(self.rows["marker"], "marker point"),
        )
        return f"{self.path}: {', '.join(counts)}"


class Recorder:
    """Cuts tracks into pushes as they arrive, and writes both to a new recording."""

    def __init__(
        self,
        path: str | Path,
        source: str,
        label: str | None,
        settings: Settings,
        camera_bag: Path | None = None,
    ) -> None:
        """Recordings of one `camera_bag` are known as duplicates, however they were tracked."""
        if label is not None:
            protocol(label)
        self.path = Path(path)
        self.stream: PushStream | None = None  # until the sizes are known
        self.pushes: list[PushRow] = []  # the rows of those kept
        self._label, self._settings = label, settings
        self._rig = Rig(None, None)  # as stored, and as the stream cuts with it
        self._given_shape = settings.rig.shape
        self._latest_shape: Shape | None = None
        self._better_shapes: dict[Shape | None, Shape] = {}  # for those of trials with pushes
        self._trial_has_pushes = False
        self._backlog: deque[Tracks] = deque(maxlen=_MAX_BACKLOG)  # until the trial's first push
        self._skipped: Counter[str] = Counter()
        self._notices: list[str] = []
        self._next_push = 0
        self._open_span_s: tuple[float, float] | None = None  # the tracks since the last push
        self._writer = RecordingWriter(
            path, source, label, self._rig, settings, durable=source == "camera"
        )
        self._origins = _origins_of(camera_bag) if camera_bag else None
        self._start_trial()

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type:  # a push that was interrupted is not a whole one
            self.stream, self._better_shapes = None, {}
        self.close()

    def add(self, tracks: Tracks, rig: Rig) -> list[Push]:
        """Return the pushes that these tracks finished, which are then safe on disk."""
        if not self._settings.box.tracked:
            rig = replace(rig, shape=None)
        new_frame = self._rig.frame_id not in ("", rig.frame_id)
        earlier = self._start_trial() if self._is_new_box(rig.shape) or new_frame else []
        self._take_shape(rig.shape)
        pushes = self._cut(tracks, rig)
        if len(tracks.marker):
            start_s, _ = self._open_span_s or (tracks.marker[0, 0], 0.0)
            self._open_span_s = min(start_s, tracks.marker[0, 0]), tracks.marker[-1, 0]
        return earlier + self._keep(tracks, pushes)

    def add_whole(
        self, name: str, chunks: Iterable[Tracks], rig: Rig
    ) -> tuple[list[str], Counter[str]]:
        """Add a trial to its end, and return what was noticed and skipped in it."""
        self._start_trial(name)
        self._rig = rig
        self.stream = stream = PushStream(rig, self._label, self._settings)
        for tracks in chunks:
            self._keep(tracks, stream.add(tracks))
        self.finish()
        return self.notices()[:MOST_NOTICES], stream.skipped

    def add_stored(self, trial: Trial, pieces: Iterable[tuple[Tracks, list[Push]]]) -> None:
        """Add a trial of another recording, whose tracks are cut into pushes already."""
        self.finish()
        self._rig = trial.rig
        self._writer.start_trial(trial, keep_origin=True)
        for tracks, pushes in pieces:
            self._keep(tracks, pushes)

    def change_object(self) -> list[Push]:
        """A scan begins afresh, in a frame of its own. Return the pushes that were still open."""
        pushes = self._start_trial()
        self._latest_shape = None
        return pushes

    def abandon(self) -> None:
        """Drop the push in progress, also for whoever derives pushes from the tracks later."""
        if self.stream is not None:
            self.stream.abandon()
        self._backlog.clear()
        if self._open_span_s:
            self._writer.drop_span(*self._open_span_s)
        self._open_span_s = None

    def discard_last(self) -> PushRow | None:
        """Take back the latest push that is still kept. Return its row, if there is one."""
        if not self.pushes:
            return None
        self._writer.discard(self.pushes[-1].push)
        return self.pushes.pop()

    def close(self) -> list[Push]:
        """Finish the last push, and return it if there was one. Apply the best size or scan."""
        with self._writer:
            last = self.finish()
        better, self._better_shapes = self._better_shapes, {}
        if any(best.is_scan or stored != best for stored, best in better.items()):
            with suppress(PushlabError, OSError):  # such as a full disk; the recording is whole
                resized = resize(self.path, better)
                self._rig, self.pushes = resized.rig, push_rows(resized.pushes)
        return last

    def delete_if_empty(self) -> bool:
        """After closing: a file without tracks would only block the corrected command."""
        if not self._writer.rows:
            self.path.unlink()
        return not self._writer.rows

    @property
    def skipped(self) -> Counter[str]:
        return self._skipped + (self.stream.skipped if self.stream else Counter())

    def notices(self) -> list[str]:
        """Each is returned once, also if the tracks that gave it have ended since."""
        earlier, self._notices = self._notices, []
        return earlier + (self.stream.notices() if self.stream else [])

    def summary(self) -> Summary:
        return Summary(
            self.path,
            len(self.pushes),
            sum(row.samples for row in self.pushes),
            sum(bool(row.flag) for row in self.pushes),
            self._writer.rows,
            self.skipped,
            self._rig,
            self._notices[:MOST_NOTICES],
        )

    def finish(self) -> list[Push]:
        """End the tracks so far, and return the pushes that were still open."""
        stream, self.stream = self.stream, None
        self._backlog.clear()
        pushes = self._keep(Tracks(), stream.finish()) if stream else []
        self._skipped.update(stream.skipped if stream else ())
        self._notices += dict.fromkeys(stream.notices() if stream else ())
        self._open_span_s = None
        return pushes

    def _is_new_box(self, shape: Shape | None) -> bool:
        before, given = self._latest_shape, self._given_shape
        return before is not None and shape is not None and not is_same_box(before, shape, given)

    def _take_shape(self, shape: Shape | None) -> None:
        """Start again with a better size or, once pushes are stored, keep it for the end."""
        if shape is None:
            return
        if shape.is_scan and self.stream is not None and shape is not self._latest_shape:
            self.stream.reshape(shape)  # the marker may come to a side that was only guessed at
        self._latest_shape = shape
        if self._trial_has_pushes:
            self._better_shapes[self._rig.shape] = shape
        elif shape != self._rig.shape:
            self.stream = None

    def _store_scan(self, scan: Shape) -> None:
        """With each push, so that a recording that is killed has all that was seen."""
        self._better_shapes.pop(self._rig.shape, None)
        self._better_shapes[scan], self._rig = scan, replace(self._rig, shape=scan)

    def _cut(self, tracks: Tracks, rig: Rig) -> list[Push]:
        if self._trial_has_pushes:
            self._backlog.clear()
            rig = replace(rig, shape=self._rig.shape)
        self._backlog.append(tracks)
        if self.stream is not None:
            return self.stream.add(tracks)
        self._rig = rig
        if not can_sample(rig, self._settings):
            return []
        self.stream = stream = PushStream(rig, self._label, self._settings)
        return [push for each in self._backlog for push in stream.add(each)]

    def _start_trial(self, name: str = "") -> list[Push]:
        """Finish the tracks so far. Those that follow may restart or overlap their stamps."""
        pushes = self.finish()
        self._trial_has_pushes = False
        trial = Trial(self._rig, name)
        if self._origins:
            trial.origin = next(self._origins)
        self._writer.start_trial(trial, keep_origin=self._origins is not None)
        return pushes

    def _keep(self, tracks: Tracks, pushes: list[Push]) -> list[Push]:
        pushes = [renumbered(push, number) for number, push in enumerate(pushes, self._next_push)]
        self._next_push += len(pushes)
        self._trial_has_pushes |= bool(pushes)
        if pushes and self._latest_shape and self._latest_shape.is_scan:
            self._store_scan(self._latest_shape)
        try:
            self._writer.append(tracks, pushes, self._rig)
        except BaseException:
            self.stream = None  # nothing more can be written, so close must not try
            raise
        for push in pushes:
            self.pushes.append(push.row)
            if self._open_span_s:
                self._open_span_s = push.row.t1, self._open_span_s[1]
        return pushes


def record(
    path: str | Path,
    chunks: Iterable[tuple[Tracks, Rig]],
    source: str,
    label: str | None,
    settings: Settings,
    camera_bag: Path | None = None,
) -> Summary:
    """Write a recording. If the source fails, what it had given is kept."""
    recorder = Recorder(path, source, label, settings, camera_bag)
    try:
        with recorder:
            for tracks, rig in chunks:
                recorder.add(tracks, rig)
    except BaseException:
        recorder.delete_if_empty()
        raise
    return recorder.summary()


def _origins_of(bag: Path) -> Iterator[int]:
    """One for each trial, from pieces of the whole file: hashing it all would slow tracking."""
    digest, size = hashlib.sha256(), bag.stat().st_size
    with bag.open("rb") as file:
        for position in range(0, size, size // _PIECES + 1):
            file.seek(position)
            digest.update(file.read(_PIECE_BYTES))
    return itertools.count(origin_from(digest.digest()))
