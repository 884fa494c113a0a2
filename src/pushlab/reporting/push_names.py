"""A data set's pushes, named as `info` and `show` know them: by file, and number in that file."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import NamedTuple, Sequence

from pushlab.data import Dataset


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


def name_of(dataset: Dataset, push: int) -> PushName:
    table = dataset.pushes if push in dataset.pushes.get("push", ()) else dataset.samples
    file = int(table["recording"][(table["push"] == push).argmax()])
    own = int(push) - dataset.push_offsets[file]
    return PushName(dataset.files[file], own, len(dataset.files) > 1)
