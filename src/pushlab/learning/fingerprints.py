"""A number for each push, by which a saved model knows those that it learnt from."""

from __future__ import annotations

import zlib
from typing import Sequence

import numpy as np

from pushlab.data import Table

_DECIMALS = 6  # coarser than an export's rounding


def fingerprints(table: Table, columns: Sequence[str]) -> np.ndarray:
    """One for each row, from the named columns."""
    values = np.column_stack([table[name] for name in columns]).astype(float).round(_DECIMALS)
    values = np.nan_to_num(values) + 0.0  # adding zero turns -0 into 0
    return np.array([zlib.crc32(row.tobytes()) for row in values], np.int64)
