"""A table that a Python caller holds, read as the CSV file of the same content would be."""

from __future__ import annotations

import csv
import functools
import hashlib
import io
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping, Sequence

import numpy as np

from pushlab.columns import TEXT_COLUMNS
from pushlab.csvfile.header import Header, find_header
from pushlab.csvfile.reader import CsvFile, is_numeric
from pushlab.data import Table
from pushlab.errors import PushlabError
from pushlab.labels import FLAGS


def is_table(value: Any) -> bool:
    """A dict of columns, a DataFrame or one row of it. pandas is not imported to tell."""
    return not isinstance(value, type) and all(hasattr(value, each) for each in ("keys", "items"))


class GivenTable(CsvFile):
    """Rows go by position, whatever their index. A plain value serves every row."""

    def __init__(self, table: Any, name: str = "the table", expected: Sequence[str] = ()) -> None:
        self.path = Path(name)  # what messages call it
        columns = _named_columns(table)
        self._columns = self._of_one_length([(n, self._cells(n, each)) for n, each in columns])
        self._header = _header(tuple(n for n, _ in columns), tuple(expected), self.path)
        self.names = [name for name in self._header.names if name]

    def digest(self) -> bytes:
        """The same for a copy, as that of a file's bytes is."""
        digest = hashlib.sha256(ascii(self._header).encode())
        for cells in self._columns:
            digest.update(cells.tobytes() if is_numeric(cells) else ascii(cells.tolist()).encode())
        return digest.digest()

    def _cells(self, name: str, values: Any) -> np.ndarray:
        """Numbers, or else text in which what is missing is empty."""
        if isinstance(values, Mapping):  # as from DataFrame.to_dict()
            values = list(values.values())
        if hasattr(values, "isna") and not is_numeric(np.asarray(values)):  # nullable, categorical
            values = np.where(values.isna(), "", np.asarray(values, object))
        try:
            cells = np.asarray(values).ravel()
        except ValueError:
            raise PushlabError(
                f"{self.path}: column {name} holds lists; give one value for each row"
            ) from None
        if np.ma.is_masked(values):
            cells = np.where(values.mask.ravel(), "", cells.astype(object))
        if cells.dtype == np.float32:  # its 0.1 is written as 0.1, not as 0.10000000149
            return cells.astype(str).astype(float)
        return cells if is_numeric(cells) else _texts(cells)

    def _of_one_length(self, columns: list[tuple[str, np.ndarray]]) -> list[np.ndarray]:
        named = {len(cells): name for name, cells in reversed(columns) if len(cells) != 1}
        if len(named) > 1:
            lengths = ", ".join(f"{name} has {count}" for count, name in sorted(named.items())[:3])
            raise PushlabError(
                f"{self.path}'s columns differ in length ({lengths}); "
                "give each one number, or one for each row"
            )
        if not columns or 0 in named:
            raise PushlabError(f"{self.path} is empty; give one with at least one row")
        return [np.broadcast_to(cells, next(iter(named), 1)) for _, cells in columns]

    def _cell_blocks(self, required: Sequence[str]) -> Iterator[tuple[np.ndarray, Table]]:
        if missing := [name for name in required if name not in self.names]:
            fix = "add or rename columns"
            if set(missing) <= set(FLAGS):
                fix = "give each label a column of 0 and 1, as pandas.get_dummies does"
            raise PushlabError(f"{self.path} has no column {', '.join(missing)}; {fix}")
        self._check_names(required)
        cells = {name: self._columns[index] for index, name in self._header.named_columns.items()}
        texts = {name: _texts(cells[name]) for name in TEXT_COLUMNS if name in cells}
        yield np.arange(len(self._columns[0])), {**cells, **texts}

    def _check_cells(
        self, name: str, cells: Iterable[tuple[int, str]], allow_missing: bool
    ) -> None:
        """A table has no lines, and its index may be any, so name a row as `iloc` does."""
        try:
            super()._check_cells(name, cells, allow_missing)
        except PushlabError as error:
            raise PushlabError(str(error).replace(" line ", " at position ", 1)) from None


@functools.lru_cache(maxsize=16)  # a loop that predicts one plan at a time repeats its names
def _header(names: tuple[str, ...], expected: tuple[str, ...], path: Path) -> Header:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(name.lstrip("#% ") for name in names)
    return find_header([line.getvalue().strip()], expected, path)


def _named_columns(table: Any) -> list[tuple[str, Any]]:
    """A level of a DataFrame's index that has a name is a column, as after set_index("push")."""
    columns = [(str(name), values) for name, values in table.items()]
    if not hasattr(table, "columns"):
        return columns
    levels = [name for name in table.index.names if name is not None and name not in table.columns]
    return [*((str(name), table.index.get_level_values(name)) for name in levels), *columns]


def _texts(cells: Iterable[Any]) -> np.ndarray:
    texts = (cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in cells)
    return np.array(["" if _is_missing(each) else str(each) for each in texts], object)


def _is_missing(cell: Any) -> bool:
    return cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "<NA>", "NaT"))
