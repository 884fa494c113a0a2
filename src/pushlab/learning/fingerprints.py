"""A number for each push, by which a saved model knows those that it learnt from."""

from __future__ import annotations

import zlib
from typing import Sequence

import numpy as np

from pushlab.data import Table
from pushlab.notes import Note

VERSION_1_NOTE = Note(
    "a model of version 1 keeps no record of its pushes, so it cannot tell which of these it "
    "learnt from, or which are unlike them"
)

_DECIMALS = 3  # so that most rows of a rounded copy are still known


def fingerprints(table: Table, columns: Sequence[str]) -> np.ndarray:
    """One for each row, from the named columns."""
    values = np.column_stack([table[name] for name in columns]).astype(float).round(_DECIMALS)
    values = np.nan_to_num(values) + 0.0  # adding zero turns -0 into 0
    return np.array([zlib.crc32(row.tobytes()) for row in values], np.int64)
