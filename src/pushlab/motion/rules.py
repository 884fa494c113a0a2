"""What sampling is told: the rig, the label, the recipe and the checked settings."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pushlab.data import Rig, Tracks
from pushlab.errors import PushlabError
from pushlab.geometry import rotation_matrix
from pushlab.labels import protocol
from pushlab.motion.recipes import Recipe
from pushlab.setting_sections import SamplingSettings, TableSettings
from pushlab.settings import Settings
from pushlab.shapes.shape import Shape


def can_sample(rig: Rig, settings: Settings) -> bool:
    """Whether the sizes that sampling needs have been given or measured."""
    return rig.marker_radius_m is not None and (rig.shape is not None or not settings.box.tracked)


@dataclass(frozen=True)
class Rules:
    tracked_shape: Shape | None  # in the frame of the poses; None with the box tracker off
    marker_radius_m: float
    marker_shape: str | None  # None is not stated
    frame_id: str
    label: str | None
    recipe: Recipe
    sampling: SamplingSettings
    table: TableSettings

    @staticmethod
    def checked(rig: Rig, label: str | None, settings: Settings, recipe: Recipe) -> Rules:
        if label:
            protocol(label)
        if rig.marker_radius_m is None:
            raise PushlabError("the marker's radius is not known; give it with --marker-radius R")
        return Rules(
            rig.shape,
            rig.marker_radius_m,
            settings.marker.shape,
            rig.frame_id,
            label,
            recipe,
            settings.sampling,
            settings.table,
        )

    @property
    def box_tracked(self) -> bool:
        return self.tracked_shape is not None

    @property
    def shape(self) -> Shape:
        """With its origin at its centroid, for tracks that are `centered`."""
        return self.body.centered

    @property
    def body(self) -> Shape:
        """For the code that only a tracked object reaches."""
        assert self.tracked_shape is not None
        return self.tracked_shape

    def centered(self, tracks: Tracks) -> Tracks:
        """With the poses of the centroid, since the tracked origin may lie anywhere."""
        if not (self.box_tracked and self.body.centroid.any()):
            return tracks
        poses = tracks.object.copy()
        poses[:, 1:4] += rotation_matrix(poses[:, 4:]) @ self.body.centroid
        return replace(tracks, object=poses)

    @property
    def has_class(self) -> bool:
        """Whether the pushes are examples of a class, and not only outcomes."""
        return bool(self.label and protocol(self.label).flags)
