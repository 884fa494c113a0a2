"""The records that a ROS bag, format 2.0, is made of: named header fields, then data."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import BinaryIO, Dict

import numpy as np

MAGIC = b"#ROSBAG V2.0\n"
MESSAGE, BAG_HEADER, INDEX, CHUNK, CHUNK_INFO, CONNECTION = (bytes([op]) for op in range(2, 8))
INDEX_ENTRY = np.dtype([("sec", "<u4"), ("nsec", "<u4"), ("offset", "<u4")])
U32 = struct.Struct("<I")
U64 = struct.Struct("<Q")
TIME = struct.Struct("<II")

MAX_STAMP_S = 2**32 - 1
MAX_HEADER_BYTES = 1 << 24

Fields = Dict[bytes, bytes]


def is_bag(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8) == MAGIC[:8]


def sized(data: bytes) -> bytes:
    return U32.pack(len(data)) + data


def pack_fields(**fields: bytes) -> bytes:
    return b"".join(sized(name.encode() + b"=" + value) for name, value in fields.items())


def pack_record(op: bytes, data: bytes, **fields: bytes) -> bytes:
    return sized(pack_fields(op=op, **fields)) + sized(data)


def unpack_fields(data: bytes) -> Fields:
    fields, start = {}, 0
    while start < len(data):
        end = start + 4 + U32.unpack_from(data, start)[0]
        name, value = data[start + 4 : end].split(b"=", 1)
        fields[name], start = value, end
    return fields


def read_header(file: BinaryIO) -> tuple[Fields, int]:
    """Read a record up to its data. Return its fields and the length of the data."""
    data = read_exactly(file, U32.unpack(file.read(4))[0] + 4, MAX_HEADER_BYTES)
    return unpack_fields(data[:-4]), U32.unpack(data[-4:])[0]


def read_exactly(file: BinaryIO, size: int, limit: int) -> bytes:
    if size > limit:
        raise ValueError(f"a record is over the limit of {limit >> 20} MB")
    data = file.read(size)
    if len(data) != size:
        raise ValueError("a record is cut short")
    return data


def number(fields: Fields, name: bytes) -> int:
    return int.from_bytes(fields[name], "little")


def time_ns(fields: Fields, name: bytes) -> int:
    sec, nsec = TIME.unpack(fields[name])
    return sec * 10**9 + nsec


def entry_times_ns(entries: np.ndarray) -> np.ndarray:
    return entries["sec"].astype(np.int64) * 10**9 + entries["nsec"].astype(np.int64)
