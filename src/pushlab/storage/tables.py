"""CSV tables: written plainly, and read as people and spreadsheets really save them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Iterable, Iterator, Sequence

import numpy as np

from pushlab.csvfile.reader import CsvFile, is_numeric
from pushlab.data import Table, row_count
from pushlab.storage.output import OutputKind, replacing

_STAMP_COLUMNS = ("t", "t0", "t1")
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
    write_blocks(path, list(table), [table], kind, inputs)


def write_blocks(
    path: str | Path,
    names: Sequence[str],
    blocks: Iterable[Table],
    kind: OutputKind | None = None,
    inputs: Iterable[str | Path] = (),
) -> int:
    """Write the named columns of a table that comes in pieces. Return the number of rows."""
    count = 0
    with replacing(path, kind, inputs) as staged, staged.open("w", encoding="utf-8") as file:
        file.write(",".join(map(_text_cell, names)) + "\n")
        for block in blocks:
            file.writelines(_lines({name: block[name] for name in names}))
            count += row_count(block)
    return count


def _lines(table: Table) -> Iterator[str]:
    row_format = ",".join(_format(name, column) for name, column in table.items()) + "\n"
    for start in range(0, row_count(table), _BLOCK_ROWS):
        block = (column[start : start + _BLOCK_ROWS] for column in table.values())
        yield "".join(map(row_format.__mod__, zip(*map(_cells, block))))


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
