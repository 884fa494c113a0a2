"""Recordings: where they go, and reading them back."""

from __future__ import annotations

import itertools
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Iterable, Iterator

import numpy as np

from pushlab.columns import TEXT_COLUMNS, WHOLE_COLUMNS, PushRow
from pushlab.data import Rig, Table, Tracks, row_count
from pushlab.errors import PushlabError
from pushlab.labels import protocol
from pushlab.settings import Settings, stored_settings
from pushlab.storage.bag.reader import BagReader
from pushlab.storage.bag.ros2_files import is_ros2_bag
from pushlab.storage.recording import layout
from pushlab.storage.recording.layout import Trial, decode_json
from pushlab.storage.recording.sample_codec import SAMPLE_MD5, SampleGatherer
from pushlab.storage.recording.track_codec import TRACK_TOPICS, decode_track

BLOCK_ROWS = 2048  # messages that are decoded at a time
_SAMPLES_AT_ONCE = 8 * BLOCK_ROWS
MAX_MESSAGES = 50_000_000  # that are held at once

_FILTERED = (
    f"it has lost messages of {layout.EVENTS_TOPIC}, as when 'rosbag filter' cuts a recording; "
    "cut the original with 'pushlab edit --drop', or read these tracks with 'pushlab import'"
)


class NothingToLoad(PushlabError):
    """A file that is empty or of another kind. In a folder it is skipped, with a note."""


@dataclass(frozen=True)
class Recording:
    """One bag's content. Discarded pushes are in neither table."""

    path: Path  # where its messages are
    version: int  # of its format
    id: str
    source: str
    label: str | None
    rig: Rig  # of the last trial
    stored_settings: dict[str, dict[str, Any]]
    tracks: Tracks  # in the order of arrival, trial after trial
    samples: Table  # in an outline, only the first of each push
    pushes: Table  # with the column `trial`, an index into trials
    trials: tuple[Trial, ...]
    parents: tuple[str, ...]  # the ids of what it was edited from
    created_s: float
    counts: dict[str, int]  # rows of each stream, whether or not it was read
    recovered: bool  # the bag had lost its index, and perhaps its end

    @cached_property
    def settings(self) -> Settings:
        return stored_settings(self.stored_settings)

    def trial_rows(self) -> Iterator[dict[str, range]]:
        """Where each trial lies in each stream."""
        ends = [trial.first_rows for trial in self.trials[1:]] + [self.counts]
        for trial, end in zip(self.trials, ends):
            yield {
                name: range(count)[trial.first_rows.get(name, 0) : end.get(name, 0)]
                for name, count in self.counts.items()
            }

    def trial_tracks(self) -> Iterator[tuple[Trial, Tracks]]:
        streams = self.tracks.streams().items()
        for trial, rows in zip(self.trials, self.trial_rows()):
            yield trial, Tracks(**{n: each[rows[n].start : rows[n].stop] for n, each in streams})


def default_folder(simulated: bool) -> Path:
    folder = Path.home() / "pushlab"
    return folder / "simulated" if simulated else folder


def new_recording_path(folder: str | Path, label: str | None) -> Path:
    """Return a name in the folder that is not taken, such as move_2027-01-02_14-30-00.bag."""
    stem = f"{label or 'tracks'}_{time.strftime('%Y-%m-%d_%H-%M-%S')}"
    names = itertools.chain([f"{stem}.bag"], (f"{stem}_{n}.bag" for n in itertools.count(2)))
    paths = (Path(folder).expanduser() / name for name in names)
    return next(path for path in paths if not path.exists())


def read_recording(path: str | Path, streams: Iterable[str] = tuple(TRACK_TOPICS)) -> Recording:
    """Read a recording. Naming fewer streams of the tracks, or none, is much faster."""
    return _read(path, streams, SampleGatherer(outline=False))


def read_outline(path: str | Path) -> Recording:
    """Read all but what grows with a recording's length, which streaming.py can then give.

    It has no tracks. Of the samples it has each push's first, with the columns that all have.
    """
    return _read(path, (), SampleGatherer(outline=True))


@contextmanager
def naming_damage(path: str | Path) -> Iterator[None]:
    """For decoding a recording's messages."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as e:
        raise PushlabError(f"{path} is a damaged recording ({e!r:.80}); copy it again") from e
    except PushlabError as error:
        raise PushlabError(f"{path}: {error}") from error


def _read(path: str | Path, streams: Iterable[str], samples: SampleGatherer) -> Recording:
    check_not_ros2(path)
    topics = {stream: TRACK_TOPICS[stream][0] for stream in streams}
    wanted = [layout.EVENTS_TOPIC, layout.PUSHES_TOPIC, layout.SAMPLES_TOPIC, *topics.values()]
    with BagReader(_whole_copy(Path(path))) as bag:
        _check_is_recording(bag)
        if not samples.outline:
            _check_fits(bag, wanted)
        start = next(bag.raw_messages(layout.EVENTS_TOPIC), b"")
        with naming_damage(path):  # before any sample is taken for one of this version
            _check_start(decode_json([start])[0], bag)
        messages = _messages_by_topic(bag, wanted, samples)
    with naming_damage(path):
        return _assemble(bag, messages, topics, samples)


def _messages_by_topic(
    bag: BagReader, topics: list[str], samples: SampleGatherer
) -> dict[str, list[bytes]]:
    """The samples go to their gatherer instead, a block at a time."""
    messages: dict[str, list[bytes]] = {topic: [] for topic in topics}
    undecoded = messages[layout.SAMPLES_TOPIC]

    def decode() -> None:
        with naming_damage(bag.path):
            samples.add(undecoded)
        undecoded.clear()

    for message in bag.messages(topics):
        messages[message.topic].append(message.raw)
        if len(undecoded) == _SAMPLES_AT_ONCE:
            decode()
    decode()
    return messages


def _check_fits(bag: BagReader, topics: list[str]) -> None:
    if sum(bag.topics[name].messages for name in topics if name in bag.topics) > MAX_MESSAGES:
        raise PushlabError(f"{bag.path} has over {MAX_MESSAGES:,} messages; split the bag")


def check_not_ros2(path: str | Path) -> None:
    if is_ros2_bag(path):
        raise NothingToLoad(
            f"{path} is a ROS 2 bag, not a recording; make one from its poses with "
            "'pushlab import', or from its images with 'pushlab track'"
        )


def _whole_copy(path: Path) -> Path:
    """The file itself or, if `rosbag reindex` cut off its last chunk, the backup that it left.

    That befalls a killed recording that does not end in an empty chunk, as the first release's.
    """
    backup = path.with_name(f"{path.stem}.orig{path.suffix}")
    with suppress(PushlabError), BagReader(backup) as before, BagReader(path) as after:
        first = [next(bag.messages(as_written=True), None) for bag in (before, after)]
        if before.chunks[:-1] == after.chunks and first[0] == first[1]:
            return backup
    return path


def _check_is_recording(bag: BagReader) -> None:
    if not bag.topics:
        raise NothingToLoad(f"{bag.path} is empty: it was stopped before anything was recorded")
    if layout.EVENTS_TOPIC not in bag.topics:
        if {layout.PUSHES_TOPIC, layout.SAMPLES_TOPIC} & set(bag.topics):
            raise PushlabError(f"{bag.path}: {_FILTERED}")
        has_images = any("Image" in topic.type for topic in bag.topics.values())
        raise NothingToLoad(
            f"{bag.path} is not a recording (it holds {bag.contents()}); "
            f"make one from it with 'pushlab {'track' if has_images else 'import'}'"
        )


def _assemble(
    bag: BagReader,
    messages: dict[str, list[bytes]],
    topics: dict[str, str],
    samples: SampleGatherer,
) -> Recording:
    start, *events = decode_json(messages[layout.EVENTS_TOPIC])
    latest = {event["trial"]: event for event in events if event["event"] == "trial"}
    discarded = {event["push"] for event in events if event["event"] == "discard"}
    rows = decode_json(messages[layout.PUSHES_TOPIC])
    if set(range(len(latest))) != {0, *latest, *(row["trial"] for row in rows)}:
        raise PushlabError(_FILTERED)
    trials = tuple(_trial(latest[number]) for number in range(len(latest)))
    for row in rows:
        trial = trials[row["trial"]]
        if row["push"] in discarded:
            trial.dropped_s.append((float(row["t0"]), float(row["t1"])))
    pushes = pushes_table([row for row in rows if row["push"] not in discarded])
    if row_count(pushes):
        _check_pushes(pushes)
        # As counted, since a filter may have taken some.
        pushes["samples"] = np.array([samples.counts[push] for push in pushes["push"].tolist()])
    counts = {name: topic.messages for name, topic in bag.topics.items()}
    return Recording(
        path=bag.path,
        version=start["format"],
        id=str(start["id"]),
        source=start["source"],
        label=start["label"],
        rig=trials[-1].rig,
        stored_settings={section: dict(keys) for section, keys in start["settings"].items()},
        tracks=Tracks(**{name: decode_track(name, messages[topics[name]]) for name in topics}),
        samples=samples.table(pushes),
        pushes=pushes,
        trials=trials,
        parents=tuple(map(str, start["parents"])),
        created_s=float(start["created_s"]),
        counts={stream: counts.get(topic, 0) for stream, (topic, _) in TRACK_TOPICS.items()},
        recovered=bag.recovered,
    )


def _check_start(start: dict[str, Any], bag: BagReader) -> None:
    if start["event"] != "start":
        raise PushlabError(_FILTERED)
    if start["format"] not in range(1, layout.FORMAT_VERSION + 1):
        raise PushlabError(
            f"its format is version {start['format']!r:.20}, and this Pushlab reads up to "
            f"{layout.FORMAT_VERSION}; upgrade Pushlab"
        )
    samples = bag.topics.get(layout.SAMPLES_TOPIC)
    if samples and samples.md5 != SAMPLE_MD5:
        raise PushlabError(
            f"its samples are not the trainer/Sample of format version {layout.FORMAT_VERSION}; "
            "make a new recording from its tracks with 'pushlab import'"
        )
    if start["source"] not in layout.SOURCES:
        raise ValueError("unknown source")
    if start["label"] is not None:
        protocol(start["label"])


def _check_pushes(pushes: Table) -> None:
    if not np.isfinite([pushes["t0"], pushes["t1"]]).all():
        raise ValueError("a push has no time")
    if not ((pushes["push"] >= 0) & (pushes["push"] < 2**31)).all():
        raise ValueError("a push has an impossible number")


def _trial(event: dict[str, Any]) -> Trial:
    return Trial(
        layout.rig_from_json(event["rig"]),
        str(event["name"]),
        {stream: int(count) for stream, count in event["first_rows"].items()},
        [(float(start_s), float(end_s)) for start_s, end_s in event["dropped_s"]],
        [(float(a_s), float(b_s), str(label)) for a_s, b_s, label in event.get("relabelled", ())],
        int(np.int64(event["origin"])),
    )


def pushes_table(rows: list[dict[str, Any]]) -> Table:
    """Stack the stored rows of pushes. A number that a row lacks is NaN."""
    names = dict.fromkeys(itertools.chain(*rows, PushRow._fields if rows else ()))
    return {name: _column(name, [row.get(name) for row in rows]) for name in names}


def _column(name: str, values: list[Any]) -> np.ndarray:
    if name in TEXT_COLUMNS:
        return np.array([str(value or "") for value in values], object)
    return np.fromiter(values, np.int64 if name in WHOLE_COLUMNS else float, len(values))
