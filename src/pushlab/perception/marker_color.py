"""The marker's colour as an HSV range on OpenCV's scales: by name, typed, or learnt."""

from __future__ import annotations

from typing import Any, Mapping, Tuple

import numpy as np

from pushlab.errors import PushlabError

Hsv = Tuple[int, int, int]

HUES = 180
NAMED_HUES = {
    "red": (170, 10),
    "orange": (6, 22),
    "yellow": (20, 38),
    "green": (38, 85),
    "cyan": (80, 102),
    "blue": (98, 130),
    "purple": (125, 150),
    "magenta": (138, 168),
    "pink": (150, 177),
}
_NAMED_FLOOR = (100, 40)  # saturation and value: above skin and wood, below a marker in shade


def hsv_range(section: Mapping[str, Any]) -> tuple[Hsv, Hsv]:
    """The range that the `marker` settings ask for."""
    low, high = section["hsv_low"], section["hsv_high"]
    if low is not None or high is not None:
        return checked_range(low, high)
    name = section["color"].strip().lower()
    if name not in NAMED_HUES:
        raise PushlabError(
            f"unknown marker colour {name!r}; choose one of {', '.join(NAMED_HUES)}, "
            "or set marker.hsv_low and marker.hsv_high"
        )
    first, last = NAMED_HUES[name]
    return (first, *_NAMED_FLOOR), (last, 255, 255)


def checked_range(low: Any, high: Any) -> tuple[Hsv, Hsv]:
    """Return whole-number bounds, or say what is wrong with them."""
    low, high = _checked(low, "hsv_low"), _checked(high, "hsv_high")
    if low[1] > high[1] or low[2] > high[2]:
        raise PushlabError("marker.hsv_low has more saturation or value than hsv_high; swap them")
    return low, high


def _checked(bound: Any, name: str) -> Hsv:
    if np.shape(bound) != (3,):
        raise PushlabError(f"marker.{name} needs hue, saturation and value, such as [40, 100, 40]")
    hue, saturation, value = bound
    if not 0 <= hue < HUES:
        raise PushlabError(
            f"marker.{name} has hue {hue:g}, but the scale runs from 0 and ends at 179; "
            "halve a hue given in degrees"
        )
    if not all(0 <= each <= 255 and each == int(each) for each in bound):
        raise PushlabError(f"marker.{name} needs whole numbers, with saturation and value 0 to 255")
    return int(hue), int(saturation), int(value)


def middle_hue(low: Hsv, high: Hsv) -> int:
    return (low[0] + (high[0] - low[0]) % HUES // 2) % HUES
