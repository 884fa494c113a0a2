"""Writing a bag that is whole and indexed at every instant.

rosbag and rosbags write the index at close, so a kill leaves a file that needs repair. Here the
index lies a little ahead of the last chunk. A commit writes its chunks into that gap, adds them to
the index, and only then changes the few header bytes that say where the index is and how long.

`rosbag reindex` keeps a chunk only if another record follows it, and the gap is none. So the last
chunk is always an empty one, which the next commit overwrites and reindexing may drop.
"""

from __future__ import annotations

import os
import struct
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator

from pushlab.errors import PushlabError
from pushlab.message_types import describe
from pushlab.storage.bag import records
from pushlab.storage.bag.records import U32, U64, pack_record
from pushlab.storage.output import check_new

CHUNK_BYTES = 1 << 20
_HEADER_BYTES = 4096  # the header's fields and padding, as rosbag sizes them
_MIN_GAP_BYTES = 1 << 16
_MAX_PENDING_BYTES = 1 << 24

# A message's record up to its data: three sized fields, which take 38 bytes, and the data's size.
_MESSAGE_HEAD = struct.Struct("<II4sI5sII5sIII")
_EMPTY_CHUNK = pack_record(records.CHUNK, b"", compression=b"none", size=U32.pack(0))


class BagWriter:
    """Writes serialised messages to a new bag. What is committed survives a kill or a full disk."""

    def __init__(self, path: str | Path, durable: bool = True) -> None:
        """A durable bag waits for the disk at each commit, so it survives a power cut too."""
        self._durable = durable
        self.path = Path(path)
        check_new(self.path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("xb", buffering=0)
        self._ids: dict[str, int] = {}
        self._connections: list[bytes] = []  # with _chunk_infos, the index
        self._chunk_infos = bytearray()
        self._chunk_count = 0
        self._chunk = _Chunk()
        self._pending: list[_Chunk] = []
        start = records.MAGIC + _bag_header(len(records.MAGIC) + _HEADER_BYTES + 8, 0, 0)
        self._chunks_end = self._index_start = self._index_end = len(start)
        try:
            with self.all_or_nothing():
                self._put(0, start)
        except BaseException:
            self.path.unlink()  # without its header it is no bag, and would only block the name
            raise

    def __enter__(self) -> BagWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def closed(self) -> bool:
        return self._file.closed

    def write(self, topic: str, message_type: str, time_s: float, raw: bytes) -> None:
        """Add a message of a standard type, such as sensor_msgs/Image, or of trainer/Sample."""
        with self.all_or_nothing():
            self.add(topic, message_type, time_s, raw)
        if len(self._pending) * CHUNK_BYTES >= _MAX_PENDING_BYTES:
            self.commit()

    def add(self, topic: str, message_type: str, time_s: float, raw: bytes) -> None:
        """Like write, but the message waits for commit. Call it within all_or_nothing."""
        if topic not in self._ids:
            self._ids[topic] = len(self._ids)
            self._chunk.add_connection(_connection(self._ids[topic], topic, message_type))
        self._chunk.add_message(self._ids[topic], time_s, raw)
        if self._chunk.size >= CHUNK_BYTES:
            self.end_chunk()

    def end_chunk(self) -> None:
        """Keep later messages apart from earlier ones, so that readers can skip either."""
        if self._chunk.size:
            self._pending.append(self._chunk)
            self._chunk = _Chunk()

    def commit(self) -> None:
        """Make everything added so far part of the bag on disk: all of it, or none."""
        with self.all_or_nothing():
            self.end_chunk()
            pending, self._pending = self._pending, []
            if pending:
                self._append(pending)

    def close(self) -> None:
        if self.closed:
            return
        self.commit()
        with self._file, suppress(OSError):  # closing the gap only saves space
            self._move_index(self._chunks_end + len(_EMPTY_CHUNK) * bool(self._chunk_count))
            self._file.truncate(self._index_end)

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If the block fails or is interrupted, the file stays as last committed and is closed."""
        if self.closed:
            raise PushlabError(f"{self.path} was closed; start a new recording")
        try:
            yield
        except BaseException as error:
            self._file.close()
            if not isinstance(error, OSError):
                raise
            advice = "free some space, or write somewhere else"
            raise PushlabError(f"cannot write {self.path}: {error.strerror}; {advice}") from error

    def _append(self, chunks: list[_Chunk]) -> None:
        data, infos = bytearray(), bytearray()
        for chunk in chunks:
            infos += chunk.info(self._chunks_end + len(data))
            data += chunk.packed()
        end = self._chunks_end + len(data)
        gap = max(_MIN_GAP_BYTES, 4 * len(self._chunk_infos))  # so moving it costs linear time
        if end + len(_EMPTY_CHUNK) > self._index_start:
            self._move_index(max(end + gap, self._index_end))
        self._put(self._chunks_end, data + _EMPTY_CHUNK)
        self._chunks_end, self._chunk_count = end, self._chunk_count + len(chunks)
        self._chunk_infos += infos
        if any(chunk.connections for chunk in chunks):  # these must come first in the index
            self._connections += [each for chunk in chunks for each in chunk.connections]
            self._move_index(self._index_end)
        else:
            self._put(self._index_end, infos)
            self._index_end += len(infos)
            self._publish()

    def _move_index(self, start: int) -> None:
        index = b"".join([*self._connections, self._chunk_infos])
        if start < self._index_end and start + len(index) > self._index_start:
            self._move_index(max(self._index_end, start + len(index)))  # never over the live one
        self._put(start, index)
        self._index_start, self._index_end = start, start + len(index)
        self._publish()

    def _publish(self) -> None:
        self._sync()  # after a power cut the header must not be ahead of the data
        header = _bag_header(self._index_start, len(self._connections), self._chunk_count)
        self._put(len(records.MAGIC), header.rstrip(b" "))
        self._sync()

    def _sync(self) -> None:
        if self._durable:
            os.fsync(self._file.fileno())

    def _put(self, position: int, data: bytes | bytearray) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[os.pwrite(self._file.fileno(), rest, position + len(data) - len(rest)) :]


class _Chunk:
    """Messages that are stored and indexed together."""

    def __init__(self) -> None:
        self.size = 0
        self.connections: list[bytes] = []
        self._records: list[bytes] = []
        self._entries: dict[int, list[tuple[int, int, int]]] = defaultdict(list)

    def add_connection(self, record: bytes) -> None:
        self.connections.append(record)
        self._records.append(record)
        self.size += len(record)

    def add_message(self, connection: int, time_s: float, raw: bytes) -> None:
        time_s = min(max(time_s, 1e-6), records.MAX_STAMP_S)  # rosbag play skips time zero
        sec = int(time_s)
        nsec = min(round((time_s - sec) * 1e9), 999_999_999)
        self._entries[connection].append((sec, nsec, self.size))
        head = _MESSAGE_HEAD.pack(
            38, 4, b"op=\x02", 9, b"conn=", connection, 13, b"time=", sec, nsec, len(raw)
        )
        self._records += (head, raw)
        self.size += len(head) + len(raw)

    def packed(self) -> bytes:
        data = b"".join(self._records)
        parts = [pack_record(records.CHUNK, data, compression=b"none", size=U32.pack(self.size))]
        for connection, entries in self._entries.items():
            index = b"".join([struct.pack("<III", *entry) for entry in sorted(entries)])
            about = {"conn": U32.pack(connection), "count": U32.pack(len(entries))}
            parts.append(pack_record(records.INDEX, index, ver=U32.pack(1), **about))
        return b"".join(parts)

    def info(self, position: int) -> bytes:
        entries = self._entries
        return pack_record(
            records.CHUNK_INFO,
            b"".join(U32.pack(each) + U32.pack(len(entries[each])) for each in entries),
            ver=U32.pack(1),
            chunk_pos=U64.pack(position),
            start_time=records.TIME.pack(*min(map(min, entries.values()))[:2]),
            end_time=records.TIME.pack(*max(map(max, entries.values()))[:2]),
            count=U32.pack(len(entries)),
        )


def _bag_header(index_start: int, connections: int, chunks: int) -> bytes:
    fields = records.pack_fields(
        op=records.BAG_HEADER,
        index_pos=U64.pack(index_start),
        conn_count=U32.pack(connections),
        chunk_count=U32.pack(chunks),
    )
    return records.sized(fields) + records.sized(b" " * (_HEADER_BYTES - len(fields)))


def _connection(connection: int, topic: str, message_type: str) -> bytes:
    definition, md5 = describe(message_type)
    about = records.pack_fields(
        topic=topic.encode(),
        type=message_type.encode(),
        md5sum=md5.encode(),
        message_definition=definition.encode(),
    )
    return pack_record(records.CONNECTION, about, conn=U32.pack(connection), topic=topic.encode())
