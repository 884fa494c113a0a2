"""Reading any ROS 1 bag as raw messages, without ROS.

The container is parsed here because rosbags refuses a bag that a crash left unindexed, and loads
the index of every topic before it yields one message. Embedded definitions are never compiled.
"""

from __future__ import annotations

from collections import Counter, OrderedDict
from contextlib import contextmanager
from pathlib import Path
from typing import Iterable, Iterator

from pushlab.errors import PushlabError
from pushlab.storage.bag import records
from pushlab.storage.bag.base import Bag, Message, Topic
from pushlab.storage.bag.index import DAMAGE, BagIndex
from pushlab.storage.bag.ordering import ordered_entries

_MESSAGE_OP = records.pack_fields(op=records.MESSAGE)
_size_at = records.U32.unpack_from
# Chunks that stay unpacked: a few, for topics that were written one after another, and more if
# they are small, for queries that run side by side.
_CACHED_CHUNKS, _CACHED_BYTES = 8, 1 << 23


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
            self._file.close()
            raise
        self.recovered = self._index.recovered
        self.topics = self._list_topics()
        self._cache: OrderedDict[int, bytes] = OrderedDict()
        self._cached_bytes = 0

    def close(self) -> None:
        self._cache.clear()
        self._index.close()
        self._file.close()

    def messages(
        self, topics: Iterable[str] | None = None, as_written: bool = False
    ) -> Iterator[Message]:
        connections = self._index.connections
        with self._naming_damage():
            for time_ns, position, offset, each in self._entries(topics, as_written):
                raw = _message_at(self._cache.get(position) or self._load(position), offset)
                yield Message._make((*connections[each], time_ns / 10**9, raw))

    def raw_messages(self, topic: str) -> Iterator[bytes]:
        """One topic's messages by record time, with nothing about them, which is faster."""
        with self._naming_damage():
            for _, position, offset, _ in self._entries([topic], as_written=False):
                yield _message_at(self._cache.get(position) or self._load(position), offset)

    @property
    def chunks(self) -> list[tuple[int, dict[int, int]]]:
        """Each chunk's position in the file, and its count of messages by connection."""
        return sorted(self._index.counts.items())

    def _entries(self, topics: Iterable[str] | None, as_written: bool) -> Iterator[list[int]]:
        names, connections = self._present(topics), self._index.connections
        wanted = {each for each in connections if connections[each].topic in names}
        return ordered_entries(self._index, wanted, as_written)

    def _load(self, position: int) -> bytes:
        chunk = self._cache[position] = self._index.chunk(position)
        self._cached_bytes += len(chunk)
        while len(self._cache) > _CACHED_CHUNKS and self._cached_bytes > _CACHED_BYTES:
            self._cached_bytes -= len(self._cache.popitem(last=False)[1])
        return chunk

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
        start = offset + 8 + _size_at(chunk, offset)[0]
        end = start + _size_at(chunk, start - 4)[0]
        if end > len(chunk):
            raise ValueError("a message is cut short")
        if chunk.find(_MESSAGE_OP, offset, start) >= 0:
            return chunk[start:end]
        offset = end
