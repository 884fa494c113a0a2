"""Results in the terminal. Everything goes in as Text, so no user's words are read as markup."""

from __future__ import annotations

from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Callable, Iterable, Iterator, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from pushlab.reporting.grids import Cell, Grid, Row

MIN_WIDTH, MAX_WIDTH = 80, 100
_MIN_CELL_WIDTH = 5
_WINNER = "bold green"


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of jobs done and jobs in all. The bar shows only on a terminal."""
    console = Console(stderr=True)
    columns = TextColumn(description), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


class Terminal:
    def __init__(self) -> None:
        self._console = Console(highlight=False)
        self._console.width = min(max(self._console.width, MIN_WIDTH), MAX_WIDTH)

    def heading(self, title: str, lines: Iterable[str] = ()) -> None:
        self._console.print(Text(title, style="bold"))
        for line in lines:
            self._console.print(Text(line))

    def cautions(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._console.print(Text(f"Caution: {line}", style="bold yellow"))

    def notes(self, lines: Iterable[str]) -> None:
        """Never wrapped, as they hold paths and commands to copy."""
        for index, line in enumerate(lines):
            self._console.print(Text("\n" * (index == 0) + line, style="dim"), soft_wrap=True)

    def findings(self, findings: Mapping[str, str]) -> None:
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", no_wrap=True)
        for index, (heading, sentence) in enumerate(findings.items()):
            table.add_row(Text(heading), Text(sentence), style=None if index else _WINNER)
        self._console.print("", table)

    def grid(self, grid: Grid) -> None:
        """Each group of columns is one of rich's, since its headings cannot span several."""
        headings = [heading for group in grid.groups.values() for heading in group]
        columns = zip(headings, *(map(_text, row.cells) for row in grid.rows if row.cells))
        widths = [max(_MIN_CELL_WIDTH, *map(len, column)) for column in columns]
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        table.add_column(grid.corner, no_wrap=True)
        for title, line in zip(grid.groups, _grouped(grid, list(map(Text, headings)), widths)):
            header = Text.assemble(title, "\n", line)
            table.add_column(header, justify="right", no_wrap=True, min_width=len(line))
        name_width = max(len(row.name) for row in grid.rows if row.cells)
        for row in grid.rows:
            cells = _grouped(grid, list(map(_text, row.cells)), widths)
            table.add_row(_label(row, name_width), *cells)
        self._console.print(Text(f"\n{grid.title}", style="bold"))
        Console(width=2 * MAX_WIDTH).print(table)  # a narrower one would cut figures short
        if grid.caption:
            self._console.print(Text(grid.caption, style="dim"))


def _grouped(grid: Grid, texts: Sequence[Text], widths: Sequence[int]) -> list[Text]:
    padded = (Text(" " * (width - len(text))) + text for text, width in zip(texts, widths))
    return [Text(" ").join(islice(padded, len(group))) for group in grid.groups.values()]


def _label(row: Row, name_width: int) -> Text:
    if not row.cells:
        return Text(row.name, style="italic cyan")
    return Text.assemble(row.name.ljust(name_width), (f" {row.detail}", "dim"))


def _text(cell: Cell) -> Text:
    return Text(f"*{cell.text}", style=_WINNER) if cell.winner else Text(cell.text)
