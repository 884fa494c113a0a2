"""A report as one HTML file, with no script and nothing to fetch. All text is escaped here."""

from __future__ import annotations

import base64
from html import escape
from typing import TYPE_CHECKING, Any, Iterable, Mapping, Sequence

from pushlab.reporting.grids import Cell, Grid, Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; background: #fff;
       max-width: 62rem; margin: 2.5rem auto; padding: 0 1.25rem; }
h1 { font-size: 1.7rem; margin: 0 0 .4rem; }
h2 { font-size: 1.15rem; margin: 2.4rem 0 .7rem; }
p { margin: .15rem 0; overflow-wrap: anywhere; }
small, figcaption, .quiet { color: #616e7c; font-size: .9rem; }
.caution { background: #fdf3d8; border-radius: .5rem; padding: .5rem 1rem; margin: .5rem 0; }
.plain { font-size: 1.05rem; margin: .45rem 0; }
code { display: block; user-select: all; color: #1f2933; overflow-wrap: anywhere; }
.tiles { display: flex; flex-wrap: wrap; gap: .8rem; margin: 1.4rem 0; }
.tiles div { flex: 1 1 10rem; background: #f3f6f9; border-radius: .5rem; padding: .7rem 1rem; }
.tiles b { display: block; font-size: 1.7rem; line-height: 1.3; }
.tiles div:first-child { background: #e1f3ec; color: #00563f; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .15rem 1.2rem; }
dt { font-weight: 600; } dd { margin: 0; }
.scroll { overflow-x: auto; margin-bottom: .5rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .2rem .75rem; text-align: right; }
thead th[colspan] { text-align: center; }
thead tr:last-child { border-bottom: 1.5px solid #1f2933; }
tbody tr { border-bottom: 1px solid #e4e7eb; }
tbody th, thead tr:last-child th:first-child { text-align: left; padding-left: 0; }
tbody th small { font-weight: 400; margin-left: .4rem; }
tbody th[colspan] { padding-top: .8rem; color: #0072b2; }
.winner { font-weight: 700; outline: 2px solid #00563f; outline-offset: -2px; }
.figures { display: grid; margin-top: 1rem; gap: 1.6rem 2rem;
           grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)); }
figure { margin: 0; break-inside: avoid; } img { width: 100%; }
"""


class Page:
    def __init__(self, title: str, lines: Iterable[str] = ()) -> None:
        self._title, self._figure_count = escape(title), 0
        self._parts = [f"<h1>{self._title}</h1>", *(f"<p>{escape(line)}</p>" for line in lines)]

    def cautions(self, lines: Iterable[str]) -> None:
        """They go right under the title."""
        self._parts[1:1] = [f'<p class="caution">{escape(line)}</p>' for line in lines]

    def tiles(self, figures: Mapping[str, str]) -> None:
        tiles = (f"<div><b>{escape(b)}</b>{escape(a)}</div>" for a, b in figures.items())
        self._parts.append(f'<div class="tiles">{"".join(tiles)}</div>')

    def findings(self, findings: Mapping[str, str]) -> None:
        terms = (f"<dt>{escape(a)}</dt><dd>{escape(b)}</dd>" for a, b in findings.items())
        self._parts.append(f"<dl>{''.join(terms)}</dl>")

    def heading(self, title: str, lines: Iterable[str] = ()) -> None:
        self._parts += [f"<h2>{escape(title)}</h2>", *(f"<p>{escape(line)}</p>" for line in lines)]

    def plainly(self, title: str, lines: Iterable[str]) -> None:
        self.heading(title)
        self._parts += [f'<p class="plain">{escape(line)}</p>' for line in lines]

    def notes(self, lines: Iterable[str]) -> None:
        self._parts += [f'<p class="quiet">{escape(line)}</p>' for line in lines if line]

    def grid(self, grid: Grid) -> None:
        headings = [heading for group in grid.groups.values() for heading in group]
        spans = (f'<th colspan="{len(b)}">{escape(a)}</th>' for a, b in grid.groups.items())
        names = (f"<th>{escape(name)}</th>" for name in (grid.corner, *headings))
        head = f"<tr><th></th>{''.join(spans)}</tr><tr>{''.join(names)}</tr>"
        body = "\n".join(f"<tr>{_row(row, len(headings))}</tr>" for row in grid.rows)
        self.heading(grid.title)
        self._parts.append(
            f'<div class="scroll"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'
        )
        self.notes([grid.caption])

    def figures(self, figures: Iterable[Sequence[Any]]) -> None:
        """Each is a caption, a Figure, and perhaps a command."""
        self._parts.append('<div class="figures">')
        for each in figures:
            self._figure_count += 1
            self._parts.append(_figure(self._figure_count, *each))
        self._parts.append("</div>")

    def text(self) -> str:
        head = (
            '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            f"<title>{self._title}</title><style>{_STYLE}</style>"
        )
        body = "\n".join(self._parts)
        return (
            f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'
        )


def _row(row: Row, columns: int) -> str:
    if not row.cells:
        return f'<th colspan="{columns + 1}">{escape(row.name)}</th>'
    label = f"<th>{escape(row.name)} <small>{escape(row.detail)}</small></th>"
    return label + "".join(map(_cell, row.cells))


def _cell(cell: Cell) -> str:
    if cell.accuracy is None:
        return f"<td>{escape(cell.text)}</td>"
    shade = f"background: rgba(0, 158, 115, {0.4 * cell.accuracy**8:.2f})"  # steep, near 100%
    winner = ' class="winner"' if cell.winner else ""
    return f'<td{winner} style="{shade}">{escape(cell.text)}</td>'


def _figure(number: int, caption: str, figure: Figure, command: str = "") -> str:
    """As an image, an SVG keeps its ids and styles to itself, and can be saved as it is."""
    from pushlab.reporting.pictures import picture_bytes

    source = "data:image/svg+xml;base64," + base64.b64encode(picture_bytes(figure, "svg")).decode()
    link = f'<a download="figure_{number}.svg" href="{source}">Save&nbsp;as&nbsp;SVG</a>'
    code = f"<code>{escape(command)}</code>" * bool(command)
    return (
        f'<figure><img src="{source}" alt="{escape(caption)}">'
        f"<figcaption>{escape(caption)} {link}{code}</figcaption></figure>"
    )
