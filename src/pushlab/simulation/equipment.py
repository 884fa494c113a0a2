"""Which box and marker the simulated rig brings for a label."""

from __future__ import annotations

from pushlab.labels import protocol
from pushlab.settings import Settings
from pushlab.simulation.pushes import fellable_faces
from pushlab.simulation.scene import Scene

TALL_BOX_M = (0.08, 0.06, 0.22)


def equip(settings: Settings, label: str) -> tuple[Settings, str]:
    """Return settings that name the rig's box and marker, and a line to show the user, or ""."""
    scene = Scene.from_settings(settings)
    marker = {
        "marker.radius_m": scene.marker_radius_m,
        "marker.shape": "rod" if scene.arm else "ball",
    }
    if not scene.is_box:
        return settings.changed(marker), _shortcoming(scene, label)
    size_m, tall, notice = scene.box_size_m, _text(TALL_BOX_M), ""
    if protocol(label).height[0] and not fellable_faces(scene):
        notice = f"a {_text(size_m)} box slides before it topples"
        if settings.box.size_m is None:
            size_m = TALL_BOX_M
            notice += f", so the box is {tall}; record the other labels with that box to compare"
        else:
            notice += f", so these pushes will not fell it; a box of {tall} does topple"
    return settings.changed({"box.size_m": size_m, **marker}), notice


def _shortcoming(scene: Scene, label: str) -> str:
    """Why a shape cannot be pushed as a label asks."""
    wanted, offsets = protocol(label), abs(scene.spots.offsets)
    if wanted.height[0] and not fellable_faces(scene):
        return f"a {scene.shape} slides before it topples, so these pushes will not fell it"
    if not scene.spots.are_within(wanted.offset).any():
        return (
            f"no square-on touch of a {scene.shape} is {label}, since their offsets are "
            f"{offsets.min():.2f} to {offsets.max():.2f}; these pushes come as near as they can"
        )
    return ""


def _text(size_m: tuple[float, ...]) -> str:
    return " ".join(f"{side_m:g}" for side_m in size_m)
