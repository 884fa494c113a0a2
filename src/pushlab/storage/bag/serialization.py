"""Stamped messages in bulk, as rows of bytes.

ROS 1's wire format is little-endian fields with no padding, and a length before each string.
"""

from __future__ import annotations

import numpy as np

from pushlab.storage.bag.records import sized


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
