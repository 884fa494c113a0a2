"""trainer/Sample on the wire, many at a time."""

from __future__ import annotations

from collections import Counter
from typing import Iterator, NamedTuple

import numpy as np

from pushlab.columns import MOTION_COLUMNS
from pushlab.data import Push, Table, join_tables, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.labels import FLAGS
from pushlab.message_types import SAMPLE_TYPE, deserialize
from pushlab.motion.flags import flag_columns
from pushlab.storage.bag.records import U32, sized
from pushlab.storage.bag.serialization import encode_stamped, stamps_of

SAMPLE_MD5 = "9a52a2bd6450d3faaac35706a066167b"
_OWN_FIELDS = {*MOTION_COLUMNS, *FLAGS, "push", "t"}


def sample_messages(push: Push) -> list[bytes]:
    """Serialise a push's samples."""
    samples = push.samples
    if not row_count(samples):
        return []
    names = [name for name in samples if name not in _OWN_FIELDS]
    unmeasured = np.full(row_count(samples), np.nan)  # with the box tracker off
    values = np.array(
        [samples.get(name, unmeasured) for name in (*MOTION_COLUMNS, *names)], "<f8"
    ).T
    return encode_stamped(
        samples["t"],
        "",
        U32.pack(push.row.push) + sized(push.row.label.encode()),
        values[:, : len(MOTION_COLUMNS)],
        _names_bytes(names),
        values[:, len(MOTION_COLUMNS) :],
    )


def decode_samples(messages: list[bytes]) -> Iterator[Table]:
    """Yield a table for each run of messages that share a label and their columns."""
    start = 0
    while start < len(messages):
        layout = _layout(messages[start])
        end = start + 1
        while end < len(messages) and layout.fits(messages[end]):
            end += 1
        rows = np.frombuffer(b"".join(messages[start:end]), np.uint8).reshape(end - start, -1)
        yield layout.table(rows)
        start = end


class SampleGatherer:
    """Decodes samples as they are read, and counts them by push. An outline keeps the first."""

    def __init__(self, outline: bool) -> None:
        self.outline = outline
        self.counts: Counter[int] = Counter()
        self._tables: list[Table] = []

    def add(self, messages: list[bytes]) -> None:
        for table in decode_samples(messages):
            ids, firsts, counts = np.unique(table["push"], return_index=True, return_counts=True)
            self.counts.update(dict(zip(ids.tolist(), counts.tolist())))
            self._tables.append(select_rows(table, firsts) if self.outline else table)
        if self.outline and self._tables:
            table = join_tables(self._tables)
            self._tables = [select_rows(table, np.unique(table["push"], return_index=True)[1])]

    def table(self, pushes: Table) -> Table:
        """Without the samples of pushes that were discarded or lost."""
        samples = join_tables(self._tables)
        kept = np.isin(samples.get("push", []), pushes.get("push", []))
        return samples if kept.all() else select_rows(samples, kept)


class _Layout(NamedTuple):
    """Where one message's numbers lie, and the text that another must share to lie alike."""

    size: int
    label: str
    names: list[str]
    label_at: int
    label_bytes: bytes
    names_at: int
    names_bytes: bytes

    def fits(self, raw: bytes) -> bool:
        return (
            len(raw) == self.size
            and raw.startswith(self.label_bytes, self.label_at)
            and raw.startswith(self.names_bytes, self.names_at)
        )

    def table(self, rows: np.ndarray) -> Table:
        motion = rows[:, self.label_at + len(self.label_bytes) : self.names_at].copy().view("<f8")
        more = rows[:, self.names_at + len(self.names_bytes) :]
        push = rows[:, self.label_at - 4 : self.label_at].copy().view("<u4")[:, 0]
        return {
            **({} if np.isnan(motion).all() else dict(zip(MOTION_COLUMNS, motion.T))),
            **flag_columns(self.label, len(rows)),
            "push": push.astype(np.int64),
            "t": stamps_of(rows),
            **dict(zip(self.names, more.copy().view("<f8").T)),
        }


def _layout(raw: bytes) -> _Layout:
    sample = deserialize(SAMPLE_TYPE, raw)
    if len(sample.names) != len(sample.values):
        raise PushlabError("a sample does not have one value for each name; check its source")
    label_bytes, names_bytes = sized(sample.label.encode()), _names_bytes(sample.names)
    names_at = len(raw) - sample.values.nbytes - len(names_bytes)
    label_at = names_at - 8 * len(MOTION_COLUMNS) - len(label_bytes)
    return _Layout(
        len(raw), sample.label, sample.names, label_at, label_bytes, names_at, names_bytes
    )


def _names_bytes(names: list[str]) -> bytes:
    """The array of names, and the length of the array of values that follows it."""
    length = U32.pack(len(names))
    return length + b"".join(sized(name.encode()) for name in names) + length
