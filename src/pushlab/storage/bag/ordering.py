"""A bag's index entries in order, with only a few chunks' worth in memory at a time."""

from __future__ import annotations

import math
from typing import Iterator

import numpy as np

from pushlab.storage.bag.index import BagIndex
from pushlab.storage.bag.records import INDEX_ENTRY, entry_times_ns

_BATCH_ENTRIES = 4096


def ordered_entries(index: BagIndex, wanted: set[int], as_written: bool) -> Iterator[list[int]]:
    """Yield the record time (ns), chunk position, offset and connection of each wanted message."""
    positions = sorted(at for at, counts in index.counts.items() if not wanted.isdisjoint(counts))
    if not as_written:
        positions.sort(key=index.starts_ns.__getitem__)
    held = np.empty((0, 4), np.int64)  # those that a chunk still unread may have to precede
    done = 0
    while done < len(positions):
        # At least as many as are held, or a bag whose chunks all overlap would take square time.
        fresh, done = _batch(index, wanted, positions, done, max(_BATCH_ENTRIES, len(held)))
        entries = np.concatenate([held, fresh])
        times_ns, chunks, offsets, _ = entries.T
        order = np.lexsort((offsets, chunks) if as_written else (offsets, chunks, times_ns))
        is_last = as_written or done == len(positions)
        is_due = times_ns[order] < (math.inf if is_last else index.starts_ns[positions[done]])
        due, held = entries[order[is_due]], entries[order[~is_due]]
        for start in range(0, len(due), _BATCH_ENTRIES):
            yield from due[start : start + _BATCH_ENTRIES].tolist()


def _batch(
    index: BagIndex, wanted: set[int], positions: list[int], done: int, least: int
) -> tuple[np.ndarray, int]:
    """Read further chunks' entries until there are enough. Return how many are then done too."""
    owners, parts, size = [], [], 0
    while done < len(positions) and size < least * INDEX_ENTRY.itemsize:
        for connection, packed in index.entries(positions[done]).items():
            if connection in wanted:
                owners.append((positions[done], connection))
                parts.append(packed)
                size += len(packed)
        done += 1
    entries = np.frombuffer(b"".join(parts), INDEX_ENTRY)
    lengths = [len(packed) // INDEX_ENTRY.itemsize for packed in parts]
    chunks, connections = np.array(owners, np.int64).reshape(-1, 2).repeat(lengths, 0).T
    return np.column_stack([entry_times_ns(entries), chunks, entries["offset"], connections]), done
