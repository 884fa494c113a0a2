"""The rows under a CSV file's header, each checked to have the header's number of cells.

pandas fills a short row with blanks, can cut a long one, and does not say which line a row came
from. A lost cell would then move numbers into the wrong columns unnoticed.
"""

from __future__ import annotations

import itertools
import re
from pathlib import Path
from typing import Iterable, Iterator

from pushlab.counts import counted
from pushlab.csvfile.header import Header
from pushlab.errors import PushlabError

_MAX_LINES_A_ROW = 1000  # a quoted cell may hold line breaks


def checked_rows(lines: Iterable[str], header: Header, path: Path) -> Iterator[tuple[int, str]]:
    """Yield each row after its line number, leaving out empty rows and comments."""
    separator, mark = header.separator, re.escape(header.separator)
    empty = rf'(?:[\s{mark}]|"\s*")*$'
    comment = rf'\s*"?#(?: |[^{mark}]*$)'  # but not a spreadsheet's #DIV/0! in the first cell
    ignored = re.compile(f"{empty}|{comment}")
    opening_quote = re.compile(f'(^|{mark}) *"')
    quoted_cell = re.compile(opening_quote.pattern + '[^"]*(?:""[^"]*)*"(?!")')

    body: Iterable[str] = itertools.islice(lines, header.first_row, None)
    if separator == " ":
        body = (" ".join(line.split()) for line in body)
    has_rows, numbered = False, enumerate(body, header.first_row + 1)
    for number, row in numbered:
        if ignored.match(row):
            continue
        unquoted = row
        if '"' in row:
            following = itertools.islice(numbered, _MAX_LINES_A_ROW)
            while opening_quote.search(unquoted := quoted_cell.sub(r"\1_", row)):
                if (more := next(following, None)) is None:
                    raise PushlabError(f'{path} line {number} opens a " that never ends; close it')
                row += "\n" + more[1]
        if unquoted.count(separator) + 1 != len(header.names):
            _check_width(unquoted.split(separator), header, f"{path} line {number}")
        has_rows = True
        yield number, row
    if not has_rows:
        raise PushlabError(f"{path} has a header but no rows; give a file with data")


def _check_width(cells: list[str], header: Header, place: str) -> None:
    """A row may lack unnamed columns at its end, or have further empty cells."""
    named = max(header.named_columns) + 1
    if len(cells) < named or "".join(cells[len(header.names) :]).strip():
        raise PushlabError(
            f"{place} has {counted(len(cells), 'cell')} where the header has {named}; "
            "remove the line, or if it has decimal commas, separate with ';'"
        )
