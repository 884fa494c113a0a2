"""Writing a recording, push by push."""

from __future__ import annotations

import hashlib
import time
import uuid
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Iterable, Sequence

import numpy as np

from pushlab import __version__
from pushlab.data import Push, Rig, Tracks
from pushlab.message_types import SAMPLE_TYPE
from pushlab.settings import Settings
from pushlab.storage.bag.records import MAX_STAMP_S
from pushlab.storage.bag.writer import BagWriter
from pushlab.storage.recording import layout
from pushlab.storage.recording.layout import Trial, encode_json
from pushlab.storage.recording.sample_codec import sample_messages
from pushlab.storage.recording.track_codec import TRACK_TOPICS, encode_track

COMMIT_PERIOD_S = 2.0
_MAX_WAITING = 300  # appends, for sources that run faster than real time
_MAX_WAITING_ROWS = 20_000  # for those that append many at once
_RESTART_S = 1.0  # a longer step back is a new run of the clock, not disorder


class RecordingWriter:
    """A new recording. Whenever the process ends, every push that was appended is in the file."""

    def __init__(
        self,
        path: str | Path,
        source: str,
        label: str | None,
        rig: Rig,
        settings: Settings,
        parents: Sequence[str] = (),
        durable: bool = True,
    ) -> None:
        """`parents` are the ids of the recordings that this one was edited from.

        A recording that can be made again need not be `durable`, and is then written faster.
        """
        start = {
            "event": "start",
            "format": layout.FORMAT_VERSION,
            "pushlab": __version__,
            "id": uuid.uuid4().hex,
            "parents": list(parents),
            "created_s": time.time(),
            "source": source,
            "label": label,
            "settings": asdict(settings),
        }
        self.path = Path(path)
        self.rows: Counter[str] = Counter()  # on disk, by stream
        self._events = [encode_json(start)]
        self._waiting: list[Tracks] = []
        self._waiting_rows = 0
        self._clock = _PlaybackClock()
        self._trial_number = 0
        self._open_trial(Trial(rig), keep_origin=False)
        self._bag = BagWriter(path, durable)
        self._committed_at_s = time.monotonic()

    def __enter__(self) -> RecordingWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def append(self, tracks: Tracks, pushes: Iterable[Push] = (), rig: Rig | None = None) -> None:
        """Add measurements, and the pushes that they finished. Pushes are on disk on return."""
        pushes = list(pushes)
        if rig is not None and rig != self._trial.rig:
            self._trial.rig, self._trial_changed = rig, True
        self._waiting.append(tracks)
        self._waiting_rows += sum(map(len, tracks.streams().values()))
        self._trial_is_blank &= not pushes and not self._waiting_rows
        overdue = time.monotonic() - self._committed_at_s > COMMIT_PERIOD_S
        full = len(self._waiting) >= _MAX_WAITING or self._waiting_rows >= _MAX_WAITING_ROWS
        if pushes or overdue or full:
            self._commit(pushes)

    def start_trial(self, trial: Trial, keep_origin: bool = False) -> None:
        """Begin tracks that do not continue the earlier ones. Their stamps may start anywhere."""
        if not self._trial_is_blank:
            self._end_trial()
            self._trial_number += 1
            self._clock.restart()
        self._open_trial(trial, keep_origin)

    def discard(self, push_id: int) -> None:
        """Take a push back. Its tracks stay, but no reader derives it again."""
        self._events.append(encode_json({"event": "discard", "push": push_id}))
        self._commit()

    def drop_span(self, start_s: float, end_s: float) -> None:
        """Mark part of the current trial as giving no push."""
        self._trial.dropped_s.append((start_s, end_s))
        self._trial_changed = True
        self._commit()

    def close(self) -> None:
        if self._bag.closed:
            return
        with self._bag:
            self._end_trial()
            self._clock.now_s = self._clock.now_s or 0.0  # an empty recording has its events too
            self._commit()

    def _open_trial(self, trial: Trial, keep_origin: bool) -> None:
        self._trial = replace(trial, first_rows=dict(self.rows), dropped_s=[*trial.dropped_s])
        self._trial_changed = self._trial_is_blank = True
        self._keep_origin = keep_origin
        self._digests: dict[str, Any] = {}

    def _end_trial(self) -> None:
        """Name the trial after its content, so that a file imported twice is recognised."""
        self._commit()
        if self._digests and not self._keep_origin:
            digests = b"".join(self._digests[stream].digest() for stream in sorted(self._digests))
            self._trial.origin = layout.origin_from(hashlib.sha256(digests).digest())
            self._trial_changed = True
        self._commit()

    def _commit(self, pushes: Sequence[Push] = ()) -> None:
        with self._bag.all_or_nothing():
            added = self._add_tracks()
            for push in pushes:
                self._add_push(push)
            self._add_events()
            self._bag.commit()
        self.rows.update(added)
        self._committed_at_s = time.monotonic()

    def _add_tracks(self) -> dict[str, int]:
        """Return how many rows of each stream were added."""
        waiting, self._waiting, self._waiting_rows = self._waiting, [], 0
        streams = {name: _storable(rows) for name, rows in Tracks.join(waiting).streams().items()}
        streams = {name: rows for name, rows in streams.items() if len(rows)}
        times_by_stream = self._clock.track_times(streams)
        self._add_events()  # first, so that even a copy cut short knows what its tracks are
        self._bag.end_chunk()
        for stream, times_s in times_by_stream.items():
            rows = streams[stream]
            frame_id = "" if stream == "wrench" else self._trial.rig.frame_id
            self._add(*TRACK_TOPICS[stream], times_s, encode_track(stream, rows, frame_id))
            if stream in ("object", "marker"):
                self._digests.setdefault(stream, hashlib.sha256()).update(rows.tobytes())
        self._bag.end_chunk()  # so that loading samples never reads a track
        return {stream: len(rows) for stream, rows in streams.items()}

    def _add_push(self, push: Push) -> None:
        messages = sample_messages(push)
        if messages:
            times_s = self._clock.result_times(layout.SAMPLES_TOPIC, push.samples["t"])
            self._add(layout.SAMPLES_TOPIC, SAMPLE_TYPE, times_s, messages)
        row = {
            name: None if value != value else value for name, value in push.row._asdict().items()
        }
        row["trial"] = self._trial_number
        times_s = self._clock.result_times(layout.PUSHES_TOPIC, np.array([push.row.t1]))
        self._add(layout.PUSHES_TOPIC, layout.TEXT_TYPE, times_s, [encode_json(row)])

    def _add_events(self) -> None:
        if self._clock.now_s is None:  # an event at time zero would stall rosbag play
            return
        events, self._events = self._events, []
        if self._trial_changed:
            trial = {"event": "trial", "trial": self._trial_number, **vars(self._trial)}
            trial["rig"] = layout.rig_json(self._trial.rig)
            events.append(encode_json(trial))
            self._trial_changed = False
        times_s = np.full(len(events), self._clock.now_s)
        self._add(layout.EVENTS_TOPIC, layout.TEXT_TYPE, times_s, events)

    def _add(self, topic: str, kind: str, times_s: np.ndarray, messages: list[bytes]) -> None:
        for time_s, raw in zip(times_s.tolist(), messages):
            self._bag.add(topic, kind, time_s, raw)


def _storable(rows: np.ndarray) -> np.ndarray:
    return rows[(rows[:, 0] >= 0) & (rows[:, 0] < MAX_STAMP_S)]


class _PlaybackClock:
    """Record times. They are the stamps, but never run backwards, so trials play one by one."""

    def __init__(self) -> None:
        self.now_s: float | None = None
        self._latest_s: dict[str, float] = {}  # record time, by topic
        self.restart()

    def restart(self) -> None:
        self._first_shift_s: float | None = None
        self._last: dict[str, tuple[float, float]] = {}  # stamp and shift, by stream

    def track_times(self, streams: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if streams and self._first_shift_s is None:
            start_s = min(rows[0, 0] for rows in streams.values())
            self._first_shift_s = 0.0 if self.now_s is None else self.now_s + _RESTART_S - start_s
        times_s = {}
        for stream, rows in streams.items():
            stamps_s = rows[:, 0]
            stamp_s, shift_s = self._last.get(stream, (stamps_s[0], self._shift_s()))
            steps_s = np.diff(stamps_s, prepend=stamp_s)
            shifts_s = shift_s - np.cumsum(np.where(steps_s < -_RESTART_S, steps_s, 0))
            self._last[stream] = stamps_s[-1], shifts_s[-1]
            times_s[stream] = self._in_order(stream, stamps_s + shifts_s)
        return times_s

    def result_times(self, topic: str, stamps_s: np.ndarray) -> np.ndarray:
        limit_s = self.now_s if self._last and self.now_s else np.inf
        return self._in_order(topic, np.minimum(stamps_s + self._shift_s(), limit_s))

    def _shift_s(self) -> float:
        return self._last.get("marker", (0.0, self._first_shift_s or 0.0))[1]

    def _in_order(self, topic: str, times_s: np.ndarray) -> np.ndarray:
        times_s = np.maximum.accumulate(np.maximum(times_s, self._latest_s.get(topic, 0.0)))
        self._latest_s[topic] = times_s[-1]
        self.now_s = max(self.now_s or 0.0, times_s[-1])
        return times_s
