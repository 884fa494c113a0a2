"""The ways in which depth is stored, each turned into float32 metres with 0 for no reading."""

from __future__ import annotations

import functools
import struct

import numpy as np

from pushlab.errors import PushlabError
from pushlab.jit import kernel


def to_meters(values: np.ndarray, unit_m: float) -> np.ndarray:
    """Scale (height, width) readings of any layout and byte order."""
    if values.dtype.kind == "u":
        return np.multiply(values, np.float32(unit_m), dtype=np.float32, order="C")
    depth_m = values.astype(np.float32, order="C")
    _scale_finite(depth_m.reshape(-1), np.float32(unit_m))
    return depth_m


def inverse_to_meters(values: np.ndarray, header: np.ndarray, scale: float) -> np.ndarray:
    """Undo compressedDepth's quantisation of float images: z = A / (v - B)."""
    return _inverse_table(header.tobytes(), scale).take(values)


def decode_rvl(words: np.ndarray, height: int, width: int) -> np.ndarray:
    """Unpack run lengths and variable-length steps into (height, width) uint16."""
    values = np.zeros((height, width), np.uint16)
    if not _unpack_rvl(words, values.reshape(-1)):
        raise PushlabError("an RVL depth image is damaged; record it again")
    return values


@functools.lru_cache(maxsize=4)
def _inverse_table(header: bytes, scale: float) -> np.ndarray:
    # The header is in the sender's byte order, and only the right one gives B = 1 - A / depth_max.
    for order in "<>":
        a, b = struct.unpack(f"{order}4xff", header)
        if 1 <= a < 1e10 and 0.01 < a / max(1 - b, 1e-9) < 1e5:
            table = (a * scale / (np.arange(2**16).clip(1) - b)).astype(np.float32)
            table[0] = 0
            return table
    raise PushlabError("a compressedDepth header is damaged; record the raw depth topic instead")


@kernel
def _scale_finite(values: np.ndarray, factor: np.float32) -> None:
    for i in range(len(values)):
        scaled = values[i] * factor
        values[i] = scaled if (scaled > 0) & (scaled < np.inf) else 0


@kernel
def _unpack_rvl(words: np.ndarray, values: np.ndarray) -> bool:
    pixel = previous = number = shift = 0
    steps_left = -2  # -2: a count of zeros is next; -1: a count of readings
    for word in words:
        for place in range(28, -4, -4):
            nibble = (int(word) >> place) & 15
            number |= (nibble & 7) << shift
            shift += 3
            if nibble >= 8:
                if shift > 33:
                    return False
                continue
            if steps_left > 0:
                previous += (number >> 1) ^ -(number & 1)
                values[pixel] = previous & 0xFFFF
                pixel += 1
                steps_left = steps_left - 1 or -2
            elif pixel + number > len(values):
                return False
            elif steps_left == -2:
                pixel += number
                steps_left = -1
            else:
                steps_left = number or -2
            if pixel == len(values):
                return True
            number = shift = 0
    return False
