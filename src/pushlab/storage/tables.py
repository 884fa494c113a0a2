"""CSV tables: written plainly, and read as people and spreadsheets really save them."""

from __future__ import annotations

import csv
import re
from contextlib import suppress
from pathlib import Path
from typing import Iterable, Iterator, Sequence

import numpy as np

from pushlab.columns import TEXT_COLUMNS
from pushlab.data import Table, row_count
from pushlab.errors import PushlabError
from pushlab.storage.csv_header import find_header, split_line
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
        self._lines = read_text(self.path, MAX_FILE_BYTES).splitlines(keepends=True)
        self._header = find_header(self._lines, expected, self.path)
        self.names = [name for name in self._header.names if name]

    def table(self, required: Sequence[str] = (), allow_missing: bool = False) -> Table:
        """Required columns are finite numbers, or with `allow_missing` NaN where they are empty."""
        self._check_names(required)
        columns = self._plain_columns(required) or self._untidy_columns(required, allow_missing)
        named = zip(self._header.names, columns, self._header.scales)
        return {
            name: column * scale if is_numeric(column) else column
            for name, column, scale in named
            if name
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

    def _plain_columns(self, required: Sequence[str]) -> list[np.ndarray] | None:
        """NumPy's parser reads most files. None means that one needs reading cell by cell."""
        separator, names = self._header.separator, self._header.names
        lines = self._lines[self._header.first_row :]
        first = next((line for line in lines if line.strip()), None)
        if first is None:
            return None
        if separator != "," and "," in first and not any("." in line for line in lines):
            lines = [line.replace(",", ".") for line in lines]
        numeric = [_is_number(cell.replace(",", ".")) for cell in split_line(first, separator)]
        kinds = [
            float if name in required or (number and name not in TEXT_COLUMNS) else object
            for name, number in zip(names, numeric + [False] * len(names))
        ]
        with suppress(ValueError):
            rows = np.loadtxt(
                lines,
                [(f"c{index}", kind) for index, kind in enumerate(kinds)],
                comments=None,
                delimiter=separator.strip(" ") or None,
                quotechar='"',
                ndmin=1,
            )
            columns = [rows[f"c{index}"] for index in range(len(kinds))]
            if all(np.isfinite(columns[names.index(name)]).all() for name in required):
                return [
                    column if is_numeric(column) else _parsed(name, column.tolist())
                    for name, column in zip(names, columns)
                ]
        return None

    def _untidy_columns(self, required: Sequence[str], allow_missing: bool) -> list[np.ndarray]:
        rows = dict(self._rows())
        if not rows:
            raise PushlabError(f"{self.path} has a header but no rows; give a file with data")
        self._check_decimal_marks(rows, required)
        columns = []
        for name, cells in zip(self._header.names, zip(*rows.values())):
            column = _parsed(name, cells)
            if name in required and not (is_numeric(column) and np.isfinite(column).all()):
                self._check_cells(name, dict(zip(rows, cells)), allow_missing)
            columns.append(column)
        return columns

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's line number and cells, leaving out empty rows and comments."""
        header, width = self._header, len(self._header.names)
        named = max(index for index, name in enumerate(header.names) if name) + 1
        lines = self._lines[header.first_row :]
        reader = csv.reader(
            (line.strip() for line in lines) if header.separator == " " else lines,
            delimiter=header.separator,
            skipinitialspace=True,
        )
        try:
            for cells in reader:
                line = header.first_row + reader.line_num
                if not "".join(cells).strip() or _is_comment(cells):
                    continue
                if len(cells) < named or "".join(cells[width:]).strip():
                    raise PushlabError(
                        f"{self.path} line {line} has {len(cells)} cells where the header has "
                        f"{named}; remove the line, or if it has decimal commas, separate with ';'"
                    )
                yield line, (cells + [""] * width)[:width]
        except csv.Error as error:
            raise PushlabError(f"{self.path} is not valid CSV ({error}); save it again") from error

    def _check_decimal_marks(self, rows: dict[int, list[str]], required: Sequence[str]) -> None:
        """Where points and commas both occur, one may group thousands, and 1,234 is ambiguous."""
        indexes = [self._header.names.index(name) for name in required]
        cells = [(line, row[index]) for line, row in rows.items() for index in indexes]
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


def _parsed(name: str, cells: Sequence[str]) -> np.ndarray:
    """Numbers where all the cells are numbers or missing, and otherwise text."""
    values = [None] if name in TEXT_COLUMNS else list(map(_number, cells))
    if None in values:
        return np.array([cell.strip() for cell in cells], object)
    return np.array(values, float)


def _is_comment(cells: list[str]) -> bool:
    """A spreadsheet's #DIV/0! in the first cell is no comment."""
    return cells[0].startswith("# " if len(cells) > 1 else "#")


def _is_number(cell: str) -> bool:
    with suppress(ValueError):
        float(cell)
        return True
    return False


def _number(cell: str) -> float | None:
    """Return a cell's value, NaN if it is missing, or None if it is text."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        text = cell.strip().lower().lstrip("'").replace("\N{MINUS SIGN}", "-")
    if text in _MISSING:
        return np.nan
    grouped = re.fullmatch(r"([-+]?\d{1,3}([,.'\s])\d{3}(?:\2\d{3})*)(?!\2)([.,]\d+|)", text)
    if grouped:
        text = grouped[1].replace(grouped[2], "") + grouped[3]
    text = _WORDS.get(text, text).replace(",", ".")
    return float(text) if _is_number(text) else None
