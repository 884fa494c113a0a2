"""Counts in words."""

from __future__ import annotations


def counted(count: int, one: str, many: str = "", spec: str = "") -> str:
    """Such as "1 push" or "2 pushes". Give `many` if a verb changes too; `spec` is format's."""
    many = many or one + ("es" if one.endswith(("sh", "ch")) else "s")
    return f"{count:{spec}} {one if count == 1 else many}"
