"""Which box and marker the simulated rig brings for a label."""

from __future__ import annotations

from pushlab.labels import protocol
from pushlab.settings import Settings
from pushlab.simulation.pushes import fellable_faces
from pushlab.simulation.scene import Scene

TALL_BOX_M = (0.08, 0.06, 0.22)


def equip(settings: Settings, label: str) -> tuple[Settings, str]:
    """Return settings that name the rig's box and marker, and a line to show the user, or ""."""
    scene, notice = Scene.from_settings(settings), ""
    size_m, tall = scene.box_size_m, _text(TALL_BOX_M)
    if protocol(label).height[0] and not fellable_faces(scene):
        notice = f"a {_text(size_m)} box slides before it topples"
        if settings.box.size_m is None:
            size_m = TALL_BOX_M
            notice += f", so the box is {tall}; record the other labels with that box to compare"
        else:
            notice += f", so these pushes will not fell it; a box of {tall} does topple"
    marker = {
        "marker.radius_m": scene.marker_radius_m,
        "marker.shape": "rod" if scene.arm else "ball",
    }
    return settings.changed({"box.size_m": size_m, **marker}), notice


def _text(size_m: tuple[float, ...]) -> str:
    return " ".join(f"{side_m:g}" for side_m in size_m)
