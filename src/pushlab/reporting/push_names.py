"""A data set's pushes, named as `info` and `show` know them: by file, and number in that file."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import NamedTuple, Sequence

import numpy as np

from pushlab.columns import MOTION_COLUMNS, STROKE
from pushlab.data import Dataset, Table, row_count
from pushlab.storage.sources import Part, read_part


class PushName(NamedTuple):
    file: str
    push: int
    among_files: bool = False  # whose numbers repeat, so that its picture needs the file's name

    def __str__(self) -> str:
        return f"{Path(self.file).name}, push {self.push}"

    def command(self, flags: Sequence[str] = ()) -> str:
        file = f"./{self.file}" if self.file.startswith("-") else self.file
        output = f"push_{self.push}{f'_{Path(file).stem}' * self.among_files}.svg"
        return shlex.join(["pushlab", "show", file, "--push", str(self.push), *flags, "-o", output])


class PushNames:
    """Pooling renumbers the pushes of later files, so a push is looked for in its own again."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._parts: dict[str, Part] = {}

    def __getitem__(self, push: int) -> PushName:
        dataset = self._dataset
        has_row = push in dataset.pushes.get("push", ())
        table = dataset.pushes if has_row else dataset.samples
        row = int((table["push"] == push).argmax())
        file = dataset.files[int(table["recording"][row])]
        if file not in self._parts:
            self._parts[file] = read_part(Path(file), outline=True)
        own = self._parts[file].pushes if has_row else self._parts[file].samples
        names = ("t0", "x0", "y0", *STROKE) if has_row else ("t", *MOTION_COLUMNS, "depth_0")
        number = _number_in(own, {n: table[n][row] for n in names if n in table}, push)
        return PushName(file, number, len(dataset.files) > 1)


def _number_in(table: Table, values: dict[str, float], pooled: int) -> int:
    """The push of the row most like some values; among equals, the one that kept its number."""
    apart = np.zeros(row_count(table))
    for name in filter(table.__contains__, values):
        apart += np.nan_to_num(abs(table[name] - values[name]))
    pushes = table["push"][apart == apart.min()]
    return int(pooled if pooled in pushes else pushes[0])
