"""A label as the samples table holds it."""

from __future__ import annotations

import numpy as np

from pushlab.data import Table
from pushlab.labels import FLAGS, protocol


def flag_columns(label: str, count: int) -> Table:
    flags = protocol(label).flags
    return {flag: np.full(count, int(flag in flags), np.int64) for flag in FLAGS}
