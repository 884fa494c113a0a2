"""ROS 1's wire format: little-endian fields with no padding, and a length before each string."""

from __future__ import annotations

import struct

import numpy as np

from pushlab.errors import PushlabError
from pushlab.storage.bag.records import U32, sized

_STAMP = struct.Struct("<4xII")  # after the header's seq


class Cursor:
    """Reads a serialised message field by field."""

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self.offset = 0

    def take(self, size: int) -> bytes:
        start, self.offset = self.offset, self.offset + size
        if self.offset > len(self.raw):
            raise PushlabError("a message is shorter than its type needs; check its source")
        return self.raw[start : self.offset]

    def count(self) -> int:
        return U32.unpack(self.take(4))[0]

    def text(self) -> str:
        return self.take(self.count()).decode(errors="replace")

    def floats(self, count: int) -> tuple[float, ...]:
        return struct.unpack(f"<{count}d", self.take(8 * count))

    def header(self) -> tuple[float, str]:
        sec, nsec = _STAMP.unpack(self.take(_STAMP.size))
        return sec + nsec / 1e9, self.text()

    def end(self) -> None:
        if self.offset != len(self.raw):
            raise PushlabError("a message is longer than its type allows; check its source")


def encode_stamped(stamps_s: np.ndarray, frame_id: str, *parts: bytes | np.ndarray) -> list[bytes]:
    """Serialise one message a stamp: a header, then constant bytes or each array's row."""
    count = len(stamps_s)
    sec, nsec = np.floor(stamps_s), np.minimum(np.rint(stamps_s % 1 * 1e9), 999_999_999)
    heads = np.column_stack([np.zeros(count), sec, nsec]).astype("<u4")
    columns = [
        np.frombuffer(part * count if isinstance(part, bytes) else part.tobytes(), np.uint8)
        for part in (heads, sized(frame_id.encode()), *parts)
    ]
    rows = np.hstack([column.reshape(count, -1) for column in columns])
    return rows.view(f"V{rows.shape[1]}").ravel().tolist()


def stamps_of(messages: np.ndarray) -> np.ndarray:
    """Return the header stamps of messages given as rows of bytes."""
    sec, nsec = messages[:, 4:12].copy().view("<u4").T
    return sec + nsec / 1e9
