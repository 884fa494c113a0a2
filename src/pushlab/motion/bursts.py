"""Rows that were stamped on receipt, and arrived in bursts, get back the times of their capture."""

from __future__ import annotations

import numpy as np

from pushlab.motion.series import quantile

_BURST_SHARE = 0.25  # rows nearer than this share of the period came together
_SLOWEST_SHARE = 1.5  # a burst that seems slower than this many periods follows a hole


def evenly_stamped(rows: np.ndarray) -> np.ndarray:
    """Spread each burst back over the silence before it. Its last row waited least, and stays."""
    stamps = rows[:, 0]
    steps_s = stamps[1:] - stamps[:-1]
    if not len(steps_s):
        return rows
    apart = steps_s > _BURST_SHARE * _period_s(stamps)
    if apart.all() or not apart.any():
        return rows
    lasts = np.append(np.flatnonzero(apart), len(steps_s))
    counts = np.diff(lasts, prepend=-1)
    periods_s = np.diff(stamps[lasts]) / counts[1:]
    usual_s = quantile(periods_s.repeat(counts[1:]))
    periods_s = np.append(
        usual_s, np.where(periods_s > _SLOWEST_SHARE * usual_s, usual_s, periods_s)
    )
    rows_to_last = lasts.repeat(counts) - np.arange(len(stamps))
    spread_s = stamps[lasts].repeat(counts) - rows_to_last * periods_s.repeat(counts)
    return np.column_stack([spread_s, rows[:, 1:]])


def _period_s(stamps: np.ndarray) -> float:
    """Over stretches long enough to hold several bursts, and mostly too short to hold a hole."""
    stretch = max(len(stamps) // 8, 1)
    return quantile(stamps[stretch:] - stamps[:-stretch]) / stretch
