"""The push protocols. A new label is one more entry in PROTOCOLS."""

from __future__ import annotations

from math import radians
from typing import Iterable, NamedTuple, Tuple

from pushlab.errors import PushlabError

Band = Tuple[float, float]


class Protocol(NamedTuple):
    """Where and how a label's pushes first touch the box."""

    flags: tuple[str, ...]  # the 0/1 columns that are 1
    advice: str
    offset: Band  # from the middle of the face, as a share of its half-width, either side
    height: Band = (0.0, 0.6)  # above the table, as a share of the box's height
    angle_rad: Band = (0.0, radians(20))  # between the stroke and the face's normal, either side


PROTOCOLS = {
    "move": Protocol(("move",), "push square-on at the middle of a face", (0.0, 0.1)),
    "rotate": Protocol(("rotate",), "push square-on near either edge of a face", (0.75, 1.0)),
    "both": Protocol(("move", "rotate"), "push square-on between middle and edge", (0.25, 0.55)),
    "topple": Protocol(
        ("topple",), "push square-on near the top of a tall box", (0.0, 0.3), height=(0.8, 1.0)
    ),
    "slide": Protocol(
        ("slide",),
        "stroke at a glancing angle, so that the marker slips along the face",
        (0.0, 0.6),
        angle_rad=(radians(60), radians(80)),
    ),
    # No class: these pushes are for the outcome model.
    "free": Protocol((), "push anywhere, at any angle", (0.0, 1.0), (0.0, 1.0), (0.0, radians(80))),
}

FLAGS = tuple(dict.fromkeys(flag for each in PROTOCOLS.values() for flag in each.flags))


def label_of(flags: Iterable[str]) -> str:
    """The label that raises these flags; flags that make none are joined with +."""
    raised = list(flags)
    labels = (label for label, each in PROTOCOLS.items() if raised and {*each.flags} == {*raised})
    return next(labels, "+".join(raised))


def protocol(label: str) -> Protocol:
    """Look a label up, with a clear error for a misspelt one."""
    if label not in PROTOCOLS:
        raise PushlabError(f"unknown label {label!r}; choose one of {', '.join(PROTOCOLS)}")
    return PROTOCOLS[label]
