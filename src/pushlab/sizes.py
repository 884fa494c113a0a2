"""Checks on the sizes that users type, which catch millimetres given for metres."""

from __future__ import annotations

from typing import Any, Tuple

from pushlab.errors import PushlabError

Size = Tuple[float, float, float]  # a box's sides

BOX_SIDE_M = (0.002, 2.0)
MARKER_RADIUS_M = (0.0, 0.1)


def box_size_m(value: Any) -> Size | None:
    """Return a checked length, width and height; None stays None."""
    if value is None:
        return None
    if not isinstance(value, (list, tuple)) or len(value) != 3:
        raise PushlabError(f"the box needs three sides, such as 0.18 0.12 0.06, not {value}")
    length, width, height = (_within(side, BOX_SIDE_M, "a side of the box") for side in value)
    return length, width, height


def cylinder_size_m(value: Any) -> tuple[float, float]:
    """Return a checked diameter and height."""
    if not isinstance(value, (list, tuple)) or len(value) != 2:
        raise PushlabError(
            f"a cylinder needs a diameter and a height, such as 0.07 0.1, not {value}"
        )
    return side_m(value[0], "the cylinder's diameter"), side_m(value[1], "the cylinder's height")


def side_m(value: Any, what: str) -> float:
    """Return a checked length of any object."""
    return _within(value, BOX_SIDE_M, what)


def marker_radius_m(value: Any) -> float | None:
    """Return a checked radius; None stays None."""
    return None if value is None else _within(value, MARKER_RADIUS_M, "the marker's radius")


def _within(length_m: Any, limits_m: tuple[float, float], what: str) -> float:
    low_m, high_m = limits_m
    if not isinstance(length_m, (int, float)) or not low_m <= length_m <= high_m:
        raise PushlabError(
            f"{what} must be {low_m:g} to {high_m:g} m, not {length_m}; "
            "give metres, not millimetres or centimetres"
        )
    return float(length_m)
