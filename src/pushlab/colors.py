"""The marker's colour as an HSV range on OpenCV's scales: by name, or typed."""

from __future__ import annotations

from typing import Any, Tuple

from pushlab.errors import PushlabError

Hsv = Tuple[int, int, int]

HUES = 180
DARKEST = 30  # a marker in shade, after automatic exposure has dimmed the picture
# First hue, last hue, least saturation. Warm colours must be vivid to differ from skin and wood.
NAMED_COLORS = {
    "red": (170, 10, 140),
    "orange": (6, 22, 150),
    "yellow": (20, 38, 120),
    "green": (38, 85, 80),
    "cyan": (80, 102, 80),
    "blue": (98, 130, 90),
    "purple": (125, 150, 70),
    "magenta": (138, 168, 80),
    "pink": (150, 177, 70),
}


def named_range(color: str) -> tuple[Hsv, Hsv]:
    name = color.strip().lower()
    if name not in NAMED_COLORS:
        raise PushlabError(
            f"unknown marker colour {name!r}; choose one of {', '.join(NAMED_COLORS)}, "
            "or set marker.hsv_low and marker.hsv_high"
        )
    first, last, saturation = NAMED_COLORS[name]
    return (first, saturation, DARKEST), (last, 255, 255)


def checked_range(low: Any, high: Any) -> tuple[Hsv, Hsv]:
    """Return whole-number bounds, or say what is wrong with them."""
    low, high = _checked(low, "hsv_low"), _checked(high, "hsv_high")
    if low[1] > high[1] or low[2] > high[2]:
        raise PushlabError("marker.hsv_low has more saturation or value than hsv_high; swap them")
    return low, high


def middle_hue(low: Hsv, high: Hsv) -> int:
    return (low[0] + (high[0] - low[0]) % HUES // 2) % HUES


def _checked(bound: Any, name: str) -> Hsv:
    if not isinstance(bound, (list, tuple)) or len(bound) != 3:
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
