"""An MCAP file as rosbags needs it: with an end, and with no size in it that is beyond belief."""

from __future__ import annotations

import io
import struct
from pathlib import Path

from pushlab.storage.bag.index import MAX_CHUNK_BYTES

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")  # its kind and its length
_FOOTER, _CHUNK = 2, 6
_ENDING = _RECORD.pack(_FOOTER, 20) + bytes(20) + _MAGIC  # a footer that names no index
_CHUNK_HEAD = struct.Struct("<16xQ4xI")  # its size unpacked, and the length of its codec's name
_ENOUGH_OF_A_CHUNK = 64  # to reach the size that its compressed frame states


class WholeMcap:
    """A file that was cut short ends after its last whole record. No read asks for more than is
    there. rosbags takes it for a path, and then for the open file.
    """

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        self._size = self._file.seek(0, io.SEEK_END)
        self._file.seek(max(self._size - len(_MAGIC), 0))
        self.was_cut = self._file.read() != _MAGIC
        self._ending = _ENDING * self.was_cut
        self.position = 0

    def open(self, *_: object) -> WholeMcap:
        end = self._end_of_whole_records()
        if self.was_cut:
            self._size = min(end, self._size)
        elif end + len(_MAGIC) != self._size:
            raise ValueError("a record is broken")
        return self

    def close(self) -> None:
        self._file.close()

    def tell(self) -> int:
        return self.position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self.position, self._size + len(self._ending))[whence]
        if not 0 <= position <= self._size + len(self._ending):
            raise ValueError("it points outside itself")
        self.position = position
        return position

    def read(self, size: int = 2**63) -> bytes:
        start = self._file.seek(self.position)
        data = self._file.read(max(min(size, self._size - start), 0))
        if len(data) < size:
            data += self._ending[max(start - self._size, 0) :][: size - len(data)]
        self.position += len(data)
        return data

    def _end_of_whole_records(self) -> int:
        end = len(_MAGIC)
        while end + _RECORD.size <= self._size:
            self._file.seek(end)
            kind, length = _RECORD.unpack(self._file.read(_RECORD.size))
            if not kind or end + _RECORD.size + length > self._size:
                break
            if kind == _CHUNK:
                _check_chunk(self._file.read(_ENOUGH_OF_A_CHUNK))
            end += _RECORD.size + length
        return end


def _check_chunk(opening: bytes) -> None:
    """The codecs allocate whatever the chunk or its frame states, before they look further."""
    size, length = _CHUNK_HEAD.unpack_from(opening)
    codec = opening[_CHUNK_HEAD.size :][:length]
    frame = opening[_CHUNK_HEAD.size + length + 8 :]
    if max(size, _stated_size(codec, frame)) > MAX_CHUNK_BYTES:
        raise ValueError(f"a chunk is over the limit of {MAX_CHUNK_BYTES >> 20} MB")


def _stated_size(codec: bytes, frame: bytes) -> int:
    if codec == b"lz4" and frame[4] & 8:
        return int.from_bytes(frame[6:14], "little")
    if codec == b"zstd":
        flags = frame[4]
        start = 5 + (not flags & 32) + (0, 1, 2, 4)[flags & 3]
        return int.from_bytes(frame[start:][: (0, 2, 4, 8)[flags >> 6]], "little")
    return 0
