"""One file of a ROS 2 bag, in either of its formats, as channels and their serialised messages."""

from __future__ import annotations

import sqlite3
from collections import Counter
from pathlib import Path
from typing import Any, Collection, Iterator, NamedTuple, Tuple

from pushlab.storage.bag.index import MAX_CHUNK_BYTES
from pushlab.storage.bag.whole_mcap import WholeMcap

Entry = Tuple[int, int, bytes]  # the channel's id, the record time in ns, and the message


class Channel(NamedTuple):
    id: int
    topic: str
    msgtype: str  # as ROS 2 spells it, under the name that rosbags looks for


class SqliteFile:
    """Two queries. The rosbags of Python 3.8 cannot list a file, and compiles its definitions."""

    recovered = False

    def __init__(self, path: Path) -> None:
        # After a kill the newest messages may be in a log beside it, which `immutable` ignores.
        access = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        self._database = sqlite3.connect(f"{path.resolve().as_uri()}?{access}", uri=True)

    def close(self) -> None:
        self._database.close()

    def channels(self) -> dict[Channel, int]:
        """Each with its number of messages."""
        ids = self._database.execute("SELECT topic_id FROM messages")
        counts = Counter(each for (each,) in ids)
        rows = self._database.execute("SELECT id, name, type FROM topics")
        return {Channel(*row): counts[row[0]] for row in rows}

    def entries(self, channels: Collection[Channel], as_written: bool) -> Iterator[Entry]:
        ids = ", ".join(f"{channel.id:d}" for channel in channels)
        return self._database.execute(
            f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({ids}) "
            f"ORDER BY {'id' if as_written else 'timestamp, id'}"
        )


class McapFile:
    """Read by rosbags. A file without an index is in order as written, which is as received."""

    def __init__(self, path: Path) -> None:
        from rosbags.rosbag2 import storage_mcap

        self._file = WholeMcap(path)
        self.recovered = self._file.was_cut
        reader: Any = getattr(storage_mcap, "MCAPFile", None) or storage_mcap.McapReader
        self._reader = reader(self._file)  # MCAPFile is its name in rosbags 0.9

    def close(self) -> None:
        self._file.close()

    def channels(self) -> dict[Channel, int]:
        """Each with its number of messages."""
        reader = self._reader
        reader.open()
        if not reader.channels:
            reader.meta_scan()
        if any(chunk.uncompressed_size > MAX_CHUNK_BYTES for chunk in reader.chunks):
            raise ValueError(f"a chunk is over the limit of {MAX_CHUNK_BYTES >> 20} MB")
        # rosbags 0.9 skips a chunk that starts at time zero, as a simulator's first does.
        reader.chunks = [
            chunk._replace(message_start_time=chunk.message_start_time or -1)
            for chunk in reader.chunks
            if chunk.channel_count
        ]
        channels = [Channel(each.id, each.topic, each.schema) for each in reader.channels.values()]
        counts: Counter[int] = Counter()
        for chunk in reader.chunks:
            counts.update(chunk.channel_count)
        if not reader.chunks:
            counts.update(each for each, *_ in self.entries(channels, as_written=True))
        return {channel: counts[channel.id] for channel in channels}

    def entries(self, channels: Collection[Channel], as_written: bool) -> Iterator[Entry]:
        if as_written or not self._reader.chunks:
            messages = self._reader.messages_scan(channels, start=-1)
        else:
            messages = self._reader.messages(channels)
        for channel, time_ns, data in messages:
            position = self._file.position
            yield channel.id, time_ns, data
            self._file.position = position  # another query may have moved it
