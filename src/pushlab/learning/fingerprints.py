"""A few numbers for each push, by which a saved model knows those that it learnt from.

A copy is known by its values. Tracking the same images again changes those a little, and then a
push is known by its time: on the same `origin` or, since a live run and its images have different
origins, together with its place. Time alone is not enough, as many clocks start alike.
"""

from __future__ import annotations

import zlib
from typing import Any, Sequence

import numpy as np

from pushlab.columns import LEAST_ORIGIN, PUSH_COLUMNS, STROKE
from pushlab.data import Table, row_count, select_rows
from pushlab.notes import Note

VERSION_1_NOTE = Note(
    "a model of version 1 keeps no record of its pushes, so it cannot tell which of these it "
    "learnt from, or which are unlike them"
)

# A fingerprint is a row of whole numbers, with 0 for what is not known.
_CHECKSUM, _ORIGIN, _SPAN_MS, _ENDS_MM, _WIDTH = 0, 1, slice(2, 4), slice(4, 8), 8

_DECIMALS = 3  # so that most rows of a rounded copy are still known
_SAME_MS, _SAME_MM = 100, 5  # two trackers may cut a push a frame or two apart


def of_pushes(pushes: Table) -> np.ndarray:
    """One for each row. Its place is that of the stroke."""
    span_s, ends_m = _columns(pushes, ("t0", "t1")), _columns(pushes, STROKE)
    return _packed(pushes, PUSH_COLUMNS, span_s, ends_m)


def of_samples(samples: Table, pushes: np.ndarray, columns: Sequence[str]) -> np.ndarray:
    """One for each push, given each sample's. Its place is the box's, first and last."""
    firsts = np.unique(pushes, return_index=True)[1]
    lasts = len(pushes) - 1 - np.unique(pushes[::-1], return_index=True)[1]
    stamps_s, places_m = _columns(samples, ("t",)), _columns(samples, ("box_x", "box_y"))
    span_s, ends_m = (np.hstack([each[firsts], each[lasts]]) for each in (stamps_s, places_m))
    return _packed(select_rows(samples, firsts), columns, span_s, ends_m)


def from_data(rows: Any) -> np.ndarray:
    return np.array(rows, np.int64).reshape(len(rows), _WIDTH)


def among(tested: np.ndarray, learnt: np.ndarray) -> np.ndarray:
    """Whether each tested fingerprint is of a push that was learnt."""
    is_copy = np.isin(tested[:, _CHECKSUM], learnt[:, _CHECKSUM])
    timed = learnt[learnt[:, _SPAN_MS].any(axis=1)]
    return is_copy | _same_origin_and_time(tested, timed) | _same_time_and_place(tested, timed)


def _checksums(table: Table, columns: Sequence[str]) -> np.ndarray:
    """One for each row, of the named columns."""
    values = _columns(table, columns).round(_DECIMALS) + 0.0  # adding zero turns -0 into 0
    return np.array([zlib.crc32(row.tobytes()) for row in values], np.int64)


def _columns(table: Table, names: Sequence[str]) -> np.ndarray:
    unknown = np.zeros(row_count(table))
    values = np.column_stack([table.get(name, unknown) for name in names]).astype(float)
    return np.where(np.isfinite(values), values, 0.0)


def _packed(
    table: Table, columns: Sequence[str], span_s: np.ndarray, ends_m: np.ndarray
) -> np.ndarray:
    parts = _checksums(table, columns), _columns(table, ("origin",)), 1e3 * span_s, 1e3 * ends_m
    return np.column_stack(parts).round().clip(-(2**53), 2**53).astype(np.int64)


def _same_origin_and_time(tested: np.ndarray, learnt: np.ndarray) -> np.ndarray:
    found, middles_ms = np.zeros(len(tested), bool), tested[:, _SPAN_MS].mean(axis=1)
    origins = np.intersect1d(tested[:, _ORIGIN], learnt[:, _ORIGIN])
    for origin in origins[origins >= LEAST_ORIGIN]:
        rows = tested[:, _ORIGIN] == origin
        starts_ms, ends_ms = np.sort(learnt[learnt[:, _ORIGIN] == origin, _SPAN_MS], axis=0).T
        begun = starts_ms.searchsorted(middles_ms[rows], "right")
        found[rows] = begun > ends_ms.searchsorted(middles_ms[rows])  # so one was under way
    return found


def _same_time_and_place(tested: np.ndarray, learnt: np.ndarray) -> np.ndarray:
    from scipy.spatial import cKDTree  # which predicting does without

    def scaled(rows: np.ndarray) -> np.ndarray:
        return np.hstack([rows[:, _SPAN_MS] / _SAME_MS, rows[:, _ENDS_MM] / _SAME_MM])

    placed = learnt[learnt[:, _ENDS_MM].any(axis=1)]
    return cKDTree(scaled(placed)).query(scaled(tested), p=np.inf)[0] <= 1
