"""A CSV file's named columns, as numbers in SI units or as text."""

from __future__ import annotations

import io
import itertools
import re
from pathlib import Path
from typing import Iterable, Iterator, Sequence

import numpy as np

from pushlab.columns import TEXT_COLUMNS
from pushlab.csvfile.header import find_header, implied_header
from pushlab.csvfile.rows import checked_rows
from pushlab.data import Table, join_tables
from pushlab.errors import PushlabError
from pushlab.textfile import check_size, read_lines

MAX_FILE_BYTES = 1 << 30

_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_MISSING = ("", "na", "n/a", "#n/a", "null", "none", "-")
_AMBIGUOUS = re.compile(r"\s*-?[1-9]\d{0,2}[.,]\d{3}\s*")
_BLOCK_ROWS = 10_000


def is_numeric(column: np.ndarray) -> bool:
    return column.dtype.kind in "biuf"


class CsvFile:
    """A table whose header has been found, so that its kind is known before its rows are read."""

    def __init__(
        self, path: str | Path, expected: Sequence[str] = (), max_bytes: float = MAX_FILE_BYTES
    ) -> None:
        """A file that will only be read in blocks needs no `max_bytes`, and may have infinity."""
        self.path = Path(path)
        check_size(self.path, max_bytes)
        self._header = find_header(read_lines(self.path), expected, self.path)
        self.names = [name for name in self._header.names if name]

    def assume_header(self, names: Sequence[str]) -> None:
        """Take a file of bare numbers, in as many columns, to hold these."""
        if not {*names} & {*self.names} and (
            header := implied_header(read_lines(self.path), names)
        ):
            self._header, self.names = header, list(names)

    def table(self, required: Sequence[str] = (), allow_missing: bool = False) -> Table:
        """Required columns are finite numbers, or with `allow_missing` NaN where they are empty."""
        lines, cells = zip(*self._cell_blocks(required))
        return self._converted(np.concatenate(lines), join_tables(cells), required, allow_missing)

    def blocks(self, required: Sequence[str] = (), allow_missing: bool = False) -> Iterator[Table]:
        """Yield `table` in pieces, in flat memory. A fault is raised when its piece is reached.

        A column that is not required is text only in those pieces where it is not all numbers.
        """
        for lines, cells in self._cell_blocks(required):
            yield self._converted(lines, cells, required, allow_missing)

    def _row_blocks(self) -> Iterator[dict[int, str]]:
        """Rows by their line numbers."""
        rows = checked_rows(read_lines(self.path), self._header, self.path)
        while block := dict(itertools.islice(rows, _BLOCK_ROWS)):
            yield block

    def _cell_blocks(self, required: Sequence[str]) -> Iterator[tuple[np.ndarray, Table]]:
        """Yield line numbers and their cells."""
        self._check_names(required)
        marks: set[str] = set()
        for rows in self._row_blocks():
            text = "\n".join(rows.values())
            cells = self._parse(text, as_text=TEXT_COLUMNS)
            if len(marks) < 2:
                marks.update(self._decimal_marks(text, [cells[name] for name in required]))
                if len(marks) == 2:
                    self._check_decimal_marks(required)
            yield np.fromiter(rows, int, len(rows)), cells

    def _converted(
        self, lines: np.ndarray, columns: Table, required: Sequence[str], allow_missing: bool
    ) -> Table:
        table = {}
        for index, name in self._header.named_columns.items():
            cells = columns[name]
            numbers = None if name in TEXT_COLUMNS else _numbers(cells)
            if name in required and (numbers is None or not np.isfinite(numbers).all()):
                self._check_cells(name, zip(lines, map(str, cells)), allow_missing)
            if numbers is None:
                table[name] = np.array([str(cell).strip() for cell in cells], object)
            else:
                table[name] = numbers * self._header.scales[index]
        return table

    def _parse(self, text: str, as_text: Sequence[str]) -> Table:
        """Return the named columns. One that is not all plain numbers keeps its cells as text."""
        import pandas as pd

        indexes = {name: index for index, name in self._header.named_columns.items()}
        text = text.replace("\0", "\N{SYMBOL FOR NULL}")  # pandas would end a number there
        block = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=self._header.separator,
            decimal="," if self._has_only_commas(text) else ".",
            header=None,
            usecols=list(indexes.values()),
            dtype={index: object for name, index in indexes.items() if name in as_text},
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
        return {name: block[index].to_numpy() for name, index in indexes.items()}

    def _has_only_commas(self, text: str) -> bool:
        return self._header.separator != "," and "." not in text

    def _decimal_marks(self, text: str, columns: list[np.ndarray]) -> str:
        """Those that some rows may be using."""
        comma = "," in text if self._has_only_commas(text) else any(map(_has_comma, columns))
        return "." * ("." in text) + "," * comma

    def _check_names(self, required: Sequence[str]) -> None:
        missing = [name for name in required if name not in self.names]
        if not self.names:
            raise PushlabError(f"{self.path} is empty or not text; give a CSV file with a header")
        if missing:
            raise PushlabError(
                f"{self.path} has no column {', '.join(missing)}; "
                f"it needs a header row that names {','.join(required)}"
            )
        for name in required:
            if self.names.count(name) > 1:
                raise PushlabError(f"{self.path} has two columns called {name}; rename one")
            if np.isnan(self._header.scales[self._header.names.index(name)]):
                raise PushlabError(f"{self.path}: column {name} has an unknown unit; use SI units")

    def _check_decimal_marks(self, required: Sequence[str]) -> None:
        """Where points and commas both occur, one may group thousands, and 1,234 is ambiguous."""
        marks, first = set(), None
        for rows in self._row_blocks():
            columns = self._parse("\n".join(rows.values()), as_text=required)
            cells = [(line, columns[name][n]) for n, line in enumerate(rows) for name in required]
            marks |= {".", ","}.intersection("".join(cell for _, cell in cells))
            first = first or next((each for each in cells if _AMBIGUOUS.fullmatch(each[1])), None)
            if first and len(marks) == 2:
                raise PushlabError(
                    f"{self.path} line {first[0]}: {first[1]!r} is ambiguous, as the file has both "
                    "decimal points and commas; save it with one, without thousands separators"
                )

    def _check_cells(
        self, name: str, cells: Iterable[tuple[int, str]], allow_missing: bool
    ) -> None:
        for line, cell in cells:
            value = _number(cell)
            if value is None or not (allow_missing or np.isfinite(value)):
                raise PushlabError(
                    f"{self.path} line {line}: {name} is {cell.strip()!r:.40}, "
                    "not a finite number; correct or remove that row"
                )


def _has_comma(cells: np.ndarray) -> bool:
    return not is_numeric(cells) and any("," in str(cell) for cell in cells)


def _numbers(cells: np.ndarray) -> np.ndarray | None:
    """Return a column as floats, or None if it has a cell that is neither a number nor missing."""
    if is_numeric(cells):
        return cells.astype(float, copy=False)
    values = [_number(str(cell)) for cell in cells]
    return None if None in values else np.array(values, float)


def _number(cell: str) -> float | None:
    """Read a cell such as 0,5 or 1'000.5 or yes. Return NaN if it is missing, None for text."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        text = cell.strip().lower().lstrip("'").replace("\N{MINUS SIGN}", "-")
    if text in _MISSING:
        return np.nan
    grouped = re.fullmatch(r"([-+]?\d{1,3}([,.'\s])\d{3}(?:\2\d{3})*)(?!\2)([.,]\d+|)", text)
    if grouped and not re.fullmatch(r"[-+]?\d+[.,]\d+", text):  # a lone mark is the decimal one
        text = grouped[1].replace(grouped[2], "") + grouped[3]
    try:
        return float(_WORDS.get(text, text).replace(",", "."))
    except ValueError:
        return None
