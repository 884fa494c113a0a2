"""A data set's tables and tracks for pandas."""

from __future__ import annotations

import numpy as np
import pandas as pd

from pushlab import rigs, silhouettes
from pushlab.columns import BENT, SILHOUETTE, UP
from pushlab.data import Dataset, Table, row_count
from pushlab.errors import PushlabError


def dataframe(data: Dataset, what: str) -> pd.DataFrame:
    if not (isinstance(what, str) and what in _TABLES):
        raise PushlabError(f"to_pandas gives one of {', '.join(map(repr, _TABLES))}; name one")
    table = _TABLES[what](data)
    if not row_count(table):
        raise PushlabError(f"the data set has no {what}; {_HINTS[what]}")
    return pd.DataFrame(table, copy=True)


def _samples(data: Dataset) -> Table:
    return _marked(data.samples, data)


def _pushes(data: Dataset) -> Table:
    """As in an export, the rows say what they cannot hold, in case they are learnt from."""
    pushes = rigs.pushes_of(data)
    table = _marked(data.pushes, data)
    if rigs.PATH in pushes:
        table[BENT] = np.where(pushes[rigs.PATH].astype(bool), 1, table.get(BENT, 0))
    if set(UP) <= set(pushes):  # they were recorded
        cells = silhouettes.column_of(rigs.with_blanks_filled(pushes, data.rig))
        if any(cells):
            own = table.get(SILHOUETTE, cells)
            table[SILHOUETTE] = np.where(own == "", cells, own)
    return table


def _marked(table: Table, data: Dataset) -> Table:
    if data.sources != ("simulated",):
        return dict(table)
    return {**table, "simulated": np.ones(row_count(table), int)}


def _tracks(data: Dataset) -> Table:
    return data.read_tracks(data.push_numbers)


_TABLES = {"pushes": _pushes, "samples": _samples, "tracks": _tracks}
_HINTS = {
    "pushes": "a table of samples holds none, so ask for 'samples'",
    "samples": "only labelled recordings and tables of samples hold them, so ask for 'pushes'",
    "tracks": "only recordings hold them, so load those",
}
