"""Ways to turn a push into samples. All of them cut the same pushes, with the same ids."""

from __future__ import annotations

from typing import NamedTuple


class Recipe(NamedTuple):
    box_frame: bool = True  # contact point in the box's frame, or else in the camera's
    windowed: bool = True  # velocities fitted over a window, or else frame-to-frame differences
    contact_only: bool = True  # frames where the marker moves the box, or else approach to rest


DEFAULT = Recipe()
ORIGINAL = Recipe(box_frame=False, windowed=False, contact_only=False)
