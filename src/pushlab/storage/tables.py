"""CSV tables: written plainly, and read as people and spreadsheets really save them."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Iterable, Sequence

import numpy as np

from pushlab.columns import TEXT_COLUMNS
from pushlab.data import Table, row_count
from pushlab.errors import PushlabError
from pushlab.storage.csv_header import find_header
from pushlab.storage.csv_rows import checked_rows
from pushlab.storage.output import OutputKind, replacing
from pushlab.textfile import read_text

MAX_FILE_BYTES = 1 << 30

_STAMP_COLUMNS = ("t", "t0", "t1")
_WORDS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_MISSING = ("", "na", "n/a", "#n/a", "null", "none", "-")
_BLOCK_ROWS = 10_000


def read_table(path: str | Path, required: Sequence[str] = ()) -> Table:
    """Return columns by lower-case name, in SI units. Required ones are finite numbers."""
    return CsvFile(path, required).table(required)


def write_table(
    path: str | Path,
    table: Table,
    kind: OutputKind | None = None,
    inputs: Iterable[str | Path] = (),
) -> None:
    """Write UTF-8 CSV, whole or not at all. Stamps are kept to the microsecond."""
    row_format = ",".join(_format(name, column) for name, column in table.items()) + "\n"
    with replacing(path, kind, inputs) as staged, staged.open("w", encoding="utf-8") as file:
        file.write(",".join(map(_text_cell, table)) + "\n")
        for start in range(0, row_count(table), _BLOCK_ROWS):
            block = (column[start : start + _BLOCK_ROWS] for column in table.values())
            file.writelines(row_format % row for row in zip(*map(_cells, block)))


def is_numeric(column: np.ndarray) -> bool:
    return column.dtype.kind in "biuf"


def _format(name: str, column: np.ndarray) -> str:
    if column.dtype.kind == "f":
        return "%.6f" if name in _STAMP_COLUMNS else "%.12g"
    return "%d" if is_numeric(column) else "%s"


def _cells(column: np.ndarray) -> list:
    return column.tolist() if is_numeric(column) else [_text_cell(str(each)) for each in column]


def _text_cell(text: str) -> str:
    if text.lstrip().startswith(("=", "+", "-", "@")):  # a spreadsheet would run it as a formula
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search('[,;"\t\r\n]', text) else text


class CsvFile:
    """A table whose header has been found, so that its kind is known before its rows are read."""

    def __init__(self, path: str | Path, expected: Sequence[str] = ()) -> None:
        self.path = Path(path)
        self._lines = read_text(self.path, MAX_FILE_BYTES).splitlines()
        self._header = find_header(self._lines, expected, self.path)
        self.names = [name for name in self._header.names if name]

    def table(self, required: Sequence[str] = (), allow_missing: bool = False) -> Table:
        """Required columns are finite numbers, or with `allow_missing` NaN where they are empty."""
        self._check_names(required)
        rows = checked_rows(self._lines, self._header, self.path)
        columns = self._parse(rows, as_text=TEXT_COLUMNS)
        if any(_has_comma(columns[name]) for name in required):
            self._check_decimal_marks(rows, required)
        table = {}
        for index, name in self._header.named_columns.items():
            cells = columns[name]
            numbers = None if name in TEXT_COLUMNS else _numbers(cells)
            if name in required and (numbers is None or not np.isfinite(numbers).all()):
                self._check_cells(name, dict(zip(rows, map(str, cells))), allow_missing)
            if numbers is None:
                table[name] = np.array([str(cell).strip() for cell in cells], object)
            else:
                numbers *= self._header.scales[index]
                table[name] = numbers
        return table

    def _parse(self, rows: dict[int, str], as_text: Sequence[str]) -> Table:
        """Return the named columns. One that is not all plain numbers keeps its cells as text."""
        import pandas as pd

        separator, texts = self._header.separator, list(rows.values())
        indexes = {name: index for index, name in self._header.named_columns.items()}
        has_points = separator == "," or any("." in text for text in texts)
        blocks = []
        for start in range(0, len(texts), _BLOCK_ROWS):  # faster than copying the whole text
            text = "\n".join(texts[start : start + _BLOCK_ROWS])
            text = text.replace("\0", "\N{SYMBOL FOR NULL}")  # pandas would end a number there
            block = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=separator,
                decimal="." if has_points else ",",
                header=None,
                usecols=list(indexes.values()),
                dtype={index: object for name, index in indexes.items() if name in as_text},
                na_filter=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
            blocks.append(block)
        return {
            name: np.concatenate([block[index].to_numpy() for block in blocks])
            for name, index in indexes.items()
        }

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

    def _check_decimal_marks(self, rows: dict[int, str], required: Sequence[str]) -> None:
        """Where points and commas both occur, one may group thousands, and 1,234 is ambiguous."""
        columns = self._parse(rows, as_text=required)
        cells = [(line, columns[name][row]) for row, line in enumerate(rows) for name in required]
        text = " ".join(cell for _, cell in cells)
        if "." in text and "," in text:
            for line, cell in cells:
                if re.fullmatch(r"\s*-?[1-9]\d{0,2}[.,]\d{3}\s*", cell):
                    raise PushlabError(
                        f"{self.path} line {line}: {cell!r} is ambiguous, as the file has both "
                        "decimal points and commas; save it with one, without thousands separators"
                    )

    def _check_cells(self, name: str, by_line: dict[int, str], allow_missing: bool) -> None:
        for line, cell in by_line.items():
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
    if grouped:
        text = grouped[1].replace(grouped[2], "") + grouped[3]
    try:
        return float(_WORDS.get(text, text).replace(",", "."))
    except ValueError:
        return None
