"""Printing text that came from users' files."""

from __future__ import annotations


def printable(line: str) -> str:
    """Spell out control characters, which a terminal would otherwise obey."""
    if line.isprintable():
        return line
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
