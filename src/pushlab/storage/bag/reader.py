"""Reading any ROS 1 bag as raw messages, without ROS.

The container is parsed here because rosbags refuses a bag that a crash left unindexed, and loads
the index of every topic before it yields one message. Embedded definitions are never compiled.
"""

from __future__ import annotations

import functools
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from typing import Iterable, Iterator

import numpy as np

from pushlab.errors import PushlabError
from pushlab.storage.bag import records
from pushlab.storage.bag.base import Bag, Message, Topic, topic_name
from pushlab.storage.bag.index import DAMAGE, BagIndex, index_entries

__all__ = ["BagReader", "Message", "Topic", "topic_name"]

MAX_MESSAGES = 50_000_000  # on the topics read at once

_MESSAGE_OP = records.pack_fields(op=records.MESSAGE)
_BLOCK = 4096


class BagReader(Bag):
    """A plain, lz4 or bz2 bag, whole or cut short by a crash. The file is never changed."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            problem = "is not a file" if self.path.exists() else "does not exist"
            raise PushlabError(f"{path} {problem}; give the path of a bag")
        self._file = self.path.open("rb")
        try:
            with self._naming_damage():
                self._index = BagIndex(self._file, self._read_header())
        except BaseException:
            self.close()
            raise
        self.recovered = self._index.recovered
        self.topics = self._list_topics()

    def close(self) -> None:
        self._file.close()

    def messages(
        self, topics: Iterable[str] | None = None, as_written: bool = False
    ) -> Iterator[Message]:
        names = self._present(topics)
        if sum(self.topics[name].messages for name in names) > MAX_MESSAGES:
            raise PushlabError(f"{self.path} has over {MAX_MESSAGES:,} messages; split the bag")
        connections = self._index.connections
        wanted = {each for each in connections if connections[each].topic in names}
        chunk_at = functools.lru_cache(maxsize=8)(self._index.chunk)
        with self._naming_damage():
            entries = index_entries(self._index, wanted)
            entries = entries[np.lexsort(entries.T[[2, 1] if as_written else [2, 1, 0]])]
            for start in range(0, len(entries), _BLOCK):
                for time_ns, position, offset, each in entries[start : start + _BLOCK].tolist():
                    raw = _message_at(chunk_at(position), offset)
                    yield Message(*connections[each], time_ns / 10**9, raw)

    @property
    def chunks(self) -> list[tuple[int, dict[int, int]]]:
        """Each chunk's position in the file, and its count of messages by connection."""
        return sorted(self._index.counts.items())

    def _read_header(self) -> records.Fields:
        magic = self._file.read(len(records.MAGIC))
        if magic != records.MAGIC:
            problem = "is not a ROS 1 bag of format 2.0" if magic else "is empty"
            raise PushlabError(f"{self.path} {problem}; give a .bag written by rosbag or pushlab")
        header, padding = records.read_header(self._file)
        if header.get(b"encryptor", b"rosbag/NoEncryptor") not in (b"", b"rosbag/NoEncryptor"):
            raise PushlabError(f"{self.path} is encrypted; run 'rosbag decrypt' on a copy")
        self._file.seek(self._file.tell() + padding)
        return header

    def _list_topics(self) -> dict[str, Topic]:
        counts: Counter[int] = Counter()
        for in_chunk in self._index.counts.values():
            for each, count in in_chunk.items():
                counts[each] += count
        topics: dict[str, Topic] = {}
        for each, connection in self._index.connections.items():
            before = topics[connection.topic].messages if connection.topic in topics else 0
            if counts[each]:
                topics[connection.topic] = Topic(*connection, before + counts[each])
        return dict(sorted(topics.items()))

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            raise PushlabError(f"{self.path} is damaged ({error}); copy it again") from error


def _message_at(chunk: bytes, offset: int) -> bytes:
    while True:  # rosbag's entry for a topic's first message can point at the connection before it
        start = offset + 8 + records.U32.unpack_from(chunk, offset)[0]
        end = start + records.U32.unpack_from(chunk, start - 4)[0]
        if end > len(chunk):
            raise ValueError("a message is cut short")
        if chunk.find(_MESSAGE_OP, offset, start) >= 0:
            return chunk[start:end]
        offset = end
