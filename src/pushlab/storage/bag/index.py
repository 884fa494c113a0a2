"""Where a bag's messages are: from its index or, if a crash left it none, from a scan."""

from __future__ import annotations

import bz2
import io
import struct
import tempfile
from collections import defaultdict
from contextlib import suppress
from typing import BinaryIO, Iterator, NamedTuple

import numpy as np

from pushlab.storage.bag import records
from pushlab.storage.bag.records import Fields, number, read_exactly, read_header

MAX_CHUNK_BYTES = 1 << 28
_SCANNED_IN_MEMORY_BYTES = 1 << 22
_ENTRY = struct.Struct("<8sI")  # an INDEX_ENTRY, from a packed time and an offset

# What parsing arbitrary bytes can raise; bz2 reports damage as an OSError.
DAMAGE = (ValueError, LookupError, OverflowError, struct.error, OSError)


class Connection(NamedTuple):
    topic: str  # always with one leading slash
    type: str  # as ROS 1 spells it: geometry_msgs/Pose
    md5: str


class BagIndex:
    """A bag's connections and chunks. Entries are read only for the chunks that are asked for."""

    def __init__(self, file: BinaryIO, header: Fields) -> None:
        """`file` stands at the first chunk, and `header` is the record before it."""
        self.connections: dict[int, Connection] = {}
        self.counts: dict[int, dict[int, int]] = {}  # by chunk position, then by connection
        self.starts_ns: dict[int, int] = {}  # the earliest record time, by chunk position
        self.recovered = False
        self._file = file
        # The entries that a scan finds, and where each chunk's are.
        self._scanned = tempfile.SpooledTemporaryFile(_SCANNED_IN_MEMORY_BYTES)  # noqa: SIM115
        self._scanned_at: dict[int, int] = {}
        first_chunk = file.tell()
        try:
            self._read_index(header)
        except DAMAGE:
            self.connections, self.counts, self.recovered = {}, {}, True
            self._scan(first_chunk)

    def close(self) -> None:
        self._scanned.close()

    def entries(self, position: int) -> dict[int, bytes]:
        """Return the packed INDEX_ENTRY array of each connection in a chunk."""
        if self.recovered:
            self._scanned.seek(self._scanned_at[position])
            counts, size = self.counts[position], records.INDEX_ENTRY.itemsize
            return {each: self._scanned.read(count * size) for each, count in counts.items()}
        self._file.seek(position)
        self._file.seek(read_header(self._file)[1], io.SEEK_CUR)
        entries = {}
        for _ in self.counts[position]:
            fields, _ = read_header(self._file)
            size = number(fields, b"count") * records.INDEX_ENTRY.itemsize
            entries[number(fields, b"conn")] = read_exactly(self._file, size, MAX_CHUNK_BYTES)
        return entries

    def chunk(self, position: int) -> bytes:
        """Return a chunk's records, or as much of them as reached the disk."""
        self._file.seek(position)
        fields, size = read_header(self._file)
        if max(size, number(fields, b"size")) > MAX_CHUNK_BYTES:
            raise ValueError(f"a chunk is over the limit of {MAX_CHUNK_BYTES >> 20} MB")
        data = self._file.read(size or MAX_CHUNK_BYTES)  # rosbag fills the size in last
        unpack = {b"bz2": _unpack_bz2, b"lz4": _unpack_lz4}
        return data if fields[b"compression"] == b"none" else unpack[fields[b"compression"]](data)

    def _read_index(self, header: Fields) -> None:
        if not number(header, b"index_pos"):
            raise ValueError("no index")
        self._file.seek(number(header, b"index_pos"))
        for _ in range(number(header, b"conn_count")):
            self._add_connection(self._file, *read_header(self._file))
        for _ in range(number(header, b"chunk_count")):
            fields, size = read_header(self._file)
            counts = read_exactly(self._file, size, records.MAX_HEADER_BYTES)
            position = number(fields, b"chunk_pos")
            self.counts[position] = dict(struct.iter_unpack("<II", counts))
            self.starts_ns[position] = records.time_ns(fields, b"start_time")

    def _add_connection(self, file: BinaryIO, fields: Fields, size: int) -> None:
        about = records.unpack_fields(read_exactly(file, size, records.MAX_HEADER_BYTES))
        self.connections[number(fields, b"conn")] = Connection(
            "/" + fields[b"topic"].decode().lstrip("/"),
            about[b"type"].decode(),
            about[b"md5sum"].decode(),
        )

    def _scan(self, position: int) -> None:
        for at, chunk in self._chunks_from(position):
            found = self._scan_chunk(io.BytesIO(chunk))
            packed = b"".join(entry for entries in found.values() for entry in entries)
            times_ns = records.entry_times_ns(np.frombuffer(packed, records.INDEX_ENTRY))
            self.counts[at] = {each: len(entries) for each, entries in found.items()}
            self.starts_ns[at] = int(times_ns.min()) if found else 0
            self._scanned_at[at] = self._scanned.tell()
            self._scanned.write(packed)

    def _chunks_from(self, position: int) -> Iterator[tuple[int, bytes]]:
        with suppress(*DAMAGE):  # the first broken record ends what can be saved
            while True:
                self._file.seek(position)
                fields, size = read_header(self._file)
                end = self._file.tell() + size
                if fields[b"op"] == records.CHUNK:
                    yield position, self.chunk(position)
                    if not size:
                        return
                position = end

    def _scan_chunk(self, chunk: BinaryIO) -> dict[int, list[bytes]]:
        """Return each connection's packed entries."""
        found = defaultdict(list)
        with suppress(*DAMAGE):
            while True:
                offset = chunk.tell()
                fields, size = read_header(chunk)
                if fields[b"op"] == records.CONNECTION:
                    self._add_connection(chunk, fields, size)
                    continue
                read_exactly(chunk, size, MAX_CHUNK_BYTES)
                entry = _ENTRY.pack(fields[b"time"], offset)
                found[number(fields, b"conn")].append(entry)
        return found


def _unpack_bz2(data: bytes) -> bytes:
    return bz2.BZ2Decompressor().decompress(data, max_length=MAX_CHUNK_BYTES)


def _unpack_lz4(data: bytes) -> bytes:
    """rosbags picks the lz4 library that this Python has. Those take no limit, so check first."""
    from rosbags.rosbag1.reader import lz4_decompress

    if _lz4_capacity(data) > 2 * MAX_CHUNK_BYTES:
        raise ValueError(f"a chunk is over the limit of {MAX_CHUNK_BYTES >> 20} MB")
    try:
        return lz4_decompress(data)
    except Exception as error:  # each library has its own
        raise ValueError("a chunk is not valid lz4") from error


def _lz4_capacity(frame: bytes) -> int:
    """The most that a frame can unpack to: its number of blocks times their stated maximum."""
    flags, block_bytes = frame[4], 1 << (8 + 2 * (frame[5] >> 4 & 7))
    has_size, has_dictionary, has_checksums = (bool(flags & bit) for bit in (8, 1, 16))
    stated = records.U64.unpack_from(frame, 6)[0] if has_size else 0  # it is allocated at once
    position, blocks = 7 + 8 * has_size + 4 * has_dictionary, 0
    while size := records.U32.unpack_from(frame, position)[0] & 0x7FFFFFFF:
        position, blocks = position + 4 + size + 4 * has_checksums, blocks + 1
    return max(stated, blocks * block_bytes)
