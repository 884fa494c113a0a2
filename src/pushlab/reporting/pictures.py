"""What all figures share: colours, axes, users' words, and the files that they are saved as."""

from __future__ import annotations

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from pushlab.storage.output import OutputKind

COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")  # colour-blind safe
BLUE, ORANGE, GREEN, _, RED, _ = COLORS
GREY = "#7b8794"
MAX_POINTS = 1_500  # each costs about 130 bytes of SVG
PANEL_INCHES = (5.2, 3.9)

_MAKER = "Pushlab"
# A PDF names its maker at its end. Its second line is five bytes over 127, of the writer's choice.
_PDF_COMMENTS = b"%\xac\xdc \xab\xba\n", b"%" + bytes(128 + each for each in b"Pushl") + b"\n"
_METADATA: dict[str, dict[str, str | None]] = {
    "svg": {"Creator": _MAKER, "Date": None},
    "pdf": {"Creator": _MAKER, "CreationDate": None},
    "png": {"Software": _MAKER},
}
PICTURE = OutputKind(
    "picture of Pushlab's",
    rb"(?s)<\?xml.{0,1000}<dc:title>Pushlab<|\x89PNG.{0,100}Software\0Pushlab|%PDF-1\.\d\n"
    + _PDF_COMMENTS[1],
)
_SAVING: Any = {
    "svg.fonttype": "none",  # text stays text, which is smaller and can be searched and edited
    "svg.hashsalt": _MAKER,  # the same figure gives the same bytes
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
}
_DOTS_PER_INCH = 130


def picture_bytes(figure: Figure, form: str) -> bytes:
    """`form` is svg, pdf or png."""
    file = io.BytesIO()
    with matplotlib.rc_context(_SAVING), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # a name
        figure.savefig(file, format=form, dpi=_DOTS_PER_INCH, metadata=_METADATA[form])
    return file.getvalue().replace(*_PDF_COMMENTS, 1) if form == "pdf" else file.getvalue()


def plain(text: str) -> str:
    """A user's words, without what matplotlib takes for mathematics or XML cannot hold."""
    shown = (each if each.isprintable() else ascii(each)[1:-1] for each in text)
    return "".join(shown).replace("$", r"\$")


def new_axes(x_label: str, y_label: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=PANEL_INCHES, constrained_layout=True)
    return figure, labelled(figure.subplots(), x_label, y_label)


def labelled(axes: Any, x_label: str, y_label: str) -> Any:
    axes.set(xlabel=x_label, ylabel=y_label)
    for side, spine in axes.spines.items():
        spine.set(color=GREY, visible=side in ("left", "bottom"))
    return axes


def legend_above(axes: Any, columns: int) -> None:
    """Where it hides nothing."""
    place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1.0), "ncol": columns}
    axes.legend(frameon=False, fontsize=9, handlelength=1.4, columnspacing=1.2, **place)


def color_of(kind: int) -> str:
    return COLORS[kind % len(COLORS)]
