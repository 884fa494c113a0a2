"""What sampling is told: the rig, the label, the recipe and the checked settings."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pushlab.data import Rig
from pushlab.errors import PushlabError
from pushlab.labels import protocol
from pushlab.motion.recipes import Recipe
from pushlab.settings import Settings

_LIMITS = {
    "contact_m": (0.0, 0.05),
    "window_s": (0.01, 1.0),
    "max_gap_s": (0.005, 1.0),
    "min_speed_m_s": (0.0, 0.5),
    "box_delay_s": (-1.0, 1.0),
}


@dataclass(frozen=True)
class Rules:
    half_size_m: np.ndarray  # empty with the box tracker off
    marker_radius_m: float
    frame_id: str
    label: str | None
    recipe: Recipe
    contact_m: float
    window_s: float | None
    max_gap_s: float
    min_speed_m_s: float
    box_delay_s: float

    @staticmethod
    def checked(rig: Rig, label: str | None, settings: Settings, recipe: Recipe) -> Rules:
        if label:
            protocol(label)
        if rig.marker_radius_m is None:
            raise PushlabError("the marker's radius is not known; give it with --marker-radius R")
        values = {key: _within_limits(key, settings["sampling"][key]) for key in _LIMITS}
        half_size_m = np.array(() if rig.box_size_m is None else rig.box_size_m, float) / 2
        return Rules(half_size_m, rig.marker_radius_m, rig.frame_id, label, recipe, **values)

    @property
    def box_tracked(self) -> bool:
        return len(self.half_size_m) > 0

    @property
    def has_class(self) -> bool:
        """Whether the pushes are examples of a class, and not only outcomes."""
        return bool(self.label and protocol(self.label).flags)


def _within_limits(key: str, value: float) -> float:
    low, high = _LIMITS[key]
    if value is None or (isinstance(value, (int, float)) and low <= value <= high):
        return value
    raise PushlabError(f"setting sampling.{key} must be {low:g} to {high:g} (SI), not {value}")
