"""Where a bag's messages are: from its index or, if a crash left it none, from a scan."""

from __future__ import annotations

import bz2
import io
import struct
from collections import defaultdict
from contextlib import suppress
from typing import BinaryIO, NamedTuple

import numpy as np

from pushlab.storage.bag import records
from pushlab.storage.bag.records import Fields, number, read_exactly, read_header

MAX_CHUNK_BYTES = 1 << 28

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
        self.recovered = False
        self._file = file
        self._scanned: dict[int, dict[int, bytes]] = {}
        first_chunk = file.tell()
        try:
            self._read_index(header)
        except DAMAGE:
            self.connections, self.counts, self.recovered = {}, {}, True
            self._scan(first_chunk)

    def entries(self, position: int) -> dict[int, bytes]:
        """Return the packed INDEX_ENTRY array of each connection in a chunk."""
        if self.recovered:
            return self._scanned[position]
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
            self.counts[number(fields, b"chunk_pos")] = dict(struct.iter_unpack("<II", counts))

    def _add_connection(self, file: BinaryIO, fields: Fields, size: int) -> None:
        about = records.unpack_fields(read_exactly(file, size, records.MAX_HEADER_BYTES))
        self.connections[number(fields, b"conn")] = Connection(
            "/" + fields[b"topic"].decode().lstrip("/"),
            about[b"type"].decode(),
            about[b"md5sum"].decode(),
        )

    def _scan(self, position: int) -> None:
        with suppress(*DAMAGE):  # the first broken record ends what can be saved
            while True:
                self._file.seek(position)
                fields, size = read_header(self._file)
                end = self._file.tell() + size
                if fields[b"op"] == records.CHUNK:
                    self._scan_chunk(position)
                    if not size:
                        return
                position = end

    def _scan_chunk(self, position: int) -> None:
        chunk = io.BytesIO(self.chunk(position))
        found = defaultdict(list)
        with suppress(*DAMAGE):
            while True:
                offset = chunk.tell()
                fields, size = read_header(chunk)
                if fields[b"op"] == records.CONNECTION:
                    self._add_connection(chunk, fields, size)
                    continue
                read_exactly(chunk, size, MAX_CHUNK_BYTES)
                found[number(fields, b"conn")].append(fields[b"time"] + records.U32.pack(offset))
        self._scanned[position] = {each: b"".join(found[each]) for each in found}
        self.counts[position] = {each: len(found[each]) for each in found}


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


def index_entries(index: BagIndex, wanted: set[int]) -> np.ndarray:
    """Return rows of record time (ns), chunk position, offset and connection."""
    groups = [
        (position, connection, packed)
        for position, counts in index.counts.items()
        if not wanted.isdisjoint(counts)
        for connection, packed in index.entries(position).items()
        if connection in wanted
    ]
    entries = np.frombuffer(b"".join(packed for *_, packed in groups), records.INDEX_ENTRY)
    lengths = [len(packed) // records.INDEX_ENTRY.itemsize for *_, packed in groups]
    owners = np.array([group[:2] for group in groups], np.int64).reshape(-1, 2).repeat(lengths, 0)
    times_ns = entries["sec"].astype(np.int64) * 10**9 + entries["nsec"].astype(np.int64)
    return np.column_stack([times_ns, owners[:, 0], entries["offset"], owners[:, 1]])
