"""What sampling is told: the rig, the label, the recipe and the checked settings."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pushlab.data import Rig
from pushlab.errors import PushlabError
from pushlab.labels import protocol
from pushlab.motion.recipes import Recipe
from pushlab.setting_sections import SamplingSettings
from pushlab.settings import Settings


@dataclass(frozen=True)
class Rules:
    half_size_m: np.ndarray  # empty with the box tracker off
    marker_radius_m: float
    frame_id: str
    label: str | None
    recipe: Recipe
    sampling: SamplingSettings

    @staticmethod
    def checked(rig: Rig, label: str | None, settings: Settings, recipe: Recipe) -> Rules:
        if label:
            protocol(label)
        if rig.marker_radius_m is None:
            raise PushlabError("the marker's radius is not known; give it with --marker-radius R")
        half_size_m = np.array(() if rig.box_size_m is None else rig.box_size_m, float) / 2
        return Rules(
            half_size_m, rig.marker_radius_m, rig.frame_id, label, recipe, settings.sampling
        )

    @property
    def box_tracked(self) -> bool:
        return len(self.half_size_m) > 0

    @property
    def has_class(self) -> bool:
        """Whether the pushes are examples of a class, and not only outcomes."""
        return bool(self.label and protocol(self.label).flags)
