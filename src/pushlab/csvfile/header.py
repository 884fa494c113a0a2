"""Finding a CSV file's header among titles and notes, with its separator, names and units."""

from __future__ import annotations

import csv
import itertools
import math
import re
from pathlib import Path
from typing import Iterable, NamedTuple, Sequence

from pushlab.columns import PLANAR_COLUMNS, PUSH_COLUMNS, SAMPLE_COLUMNS
from pushlab.errors import PushlabError

MAX_COLUMNS = 2000
_MAX_HEADER_CHARACTERS = 100_000
_SEARCHED_LINES = 100
_SEPARATORS = ",;\t| "

_NUMBER = re.compile(r"\s*[-+]?\d*[.,]?\d+(e[-+]?\d+)?\s*", re.IGNORECASE)

_SYNONYMS = {"time": "t", "timestamp": "t", "stamp": "t", "theta": "yaw"}
_DEGREE = math.pi / 180
_TO_SI = {
    **dict.fromkeys(("", "-", "m", "s", "sec", "rad", "n", "nm", "0/1", "id"), 1.0),
    **dict.fromkeys(("metres", "meters", "seconds", "radians"), 1.0),
    **dict.fromkeys(("deg", "degrees", "\N{DEGREE SIGN}"), _DEGREE),
    "cm": 1e-2,
    "mm": 1e-3,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
}


class Header(NamedTuple):
    separator: str
    names: list[str]  # empty for a column without a name
    scales: list[float]  # to SI units; NaN for a unit that is not known
    first_row: int  # the index of the line after it

    @property
    def named_columns(self) -> dict[int, str]:
        return {index: name for index, name in enumerate(self.names) if name}


def find_header(text: Iterable[str], expected: Sequence[str], path: Path) -> Header:
    """The header is the line, split in whichever way, that names the most known columns."""
    lines = list(itertools.islice(text, _SEARCHED_LINES + 1))  # and a row of units
    known = (*SAMPLE_COLUMNS, *PUSH_COLUMNS, *PLANAR_COLUMNS, *expected)
    spellings = {**_SYNONYMS, **{name.replace("_", ""): name for name in known}}
    best, best_score = Header(",", [], [], 0), -1
    for index, line in enumerate(lines[:_SEARCHED_LINES]):
        if len(line) > _MAX_HEADER_CHARACTERS or line.count(",") >= MAX_COLUMNS:
            raise PushlabError(f"{path} is over the limit of {MAX_COLUMNS} columns; is it a table?")
        if not line.strip() or (best_score > 0 and not re.search("[a-df-zA-DF-Z]", line)):
            continue
        for separator in _SEPARATORS:
            cells = _split_line(line.lstrip("#% "), separator)
            names, scales = _names_and_scales(cells, spellings)
            score = len(set(names).intersection(known))
            if score > best_score:
                best, best_score = Header(separator, names, scales, index + 1), score
    return _with_units_row(best, lines)


def implied_header(text: Iterable[str], names: Sequence[str]) -> Header | None:
    """For a file whose first row, after any comments, is a number for each name."""
    line = next((line for line in text if line.strip() and not line.startswith(("#", "%"))), "")
    for separator in _SEPARATORS:
        cells = _split_line(line, separator)
        if len(cells) == len(names) and all(map(_NUMBER.fullmatch, cells)):
            return Header(separator, list(names), [1.0] * len(names), 0)
    return None


def _split_line(line: str, separator: str) -> list[str]:
    if "\0" in line:  # not text, and Python's csv refuses it before 3.11
        return []
    return next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True), [])


def _names_and_scales(cells: list[str], spellings: dict[str, str]) -> tuple[list[str], list[float]]:
    """Read cells such as 'Tip X (mm)'."""
    names, scales = [], []
    for cell in cells:
        name, *unit = re.split(r"[(\[]", cell, maxsplit=1)
        name = re.sub(r"[\s.-]+", "_", name.strip().strip("'").lower())
        names.append(spellings.get(name.replace("_", ""), name))
        scales.append(_scale("".join(unit)))
    return names, scales


def _scale(unit: str) -> float:
    return _TO_SI.get(re.sub(r"[()\[\]\s]|/\s*s(ec)?\b", "", unit.lower()), math.nan)


def _with_units_row(header: Header, lines: list[str]) -> Header:
    line = "".join(lines[header.first_row : header.first_row + 1])
    scales = [_scale(cell) for cell in _split_line(line, header.separator)]
    if len(scales) != len(header.names) or any(map(math.isnan, scales)):
        return header
    merged = [own if own != 1 else below for own, below in zip(header.scales, scales)]
    return header._replace(scales=merged, first_row=header.first_row + 1)
