"""Any shape as a MuJoCo body. MuJoCo collides only convex things.

The table can feel only the hull, so it gets that, with small feet round the base for a steady
stand. The marker meets *pads*: small plates that are laid on the true surface, wherever it is
nearest, every few steps. So it enters every hollow, and nothing need be cut into convex pieces.
"""

from __future__ import annotations

from typing import Any, Iterable

import numpy as np

from pushlab.shapes import polygons
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import Stance

PADS = [f"pad{number}" for number in range(3)]  # as many as can touch a ball at once
PAD_HALF_M = 0.004
HIDDEN_GROUP = 3

_FEET, _FOOT_M, _BASE_M = 12, 0.001, 0.0005
_CREASE_COS = np.cos(np.radians(30))
_SAME_PAD_COS = np.cos(np.radians(15))
_SHEET_M = (0.6, -0.1)  # the print repeats after this, and its rows run downwards
_ROD_PROBES = 5
_SLIVER_M2 = 1e-6  # MuJoCo refuses a mesh with next to no volume
_AROUND = np.array([(np.cos(a), np.sin(a), 0.0) for a in np.arange(8) * np.pi / 4])


def assets_xml(mesh: Mesh, stance: Stance) -> str:
    """Each triangle of the skin has corners of its own, so that creases stay sharp."""
    upright = stance.shape.mesh.hull.vertices.copy()
    upright[:, 2] = np.maximum(upright[:, 2], upright[:, 2].min() + _BASE_M)  # the feet carry it
    faces = " ".join(map(str, range(mesh.triangles.size)))
    return f"""
    <mesh name="skin" vertex="{text(mesh.corners.ravel())}" normal="{text(_normals(mesh).ravel())}"
          texcoord="{text(_print_places(mesh).ravel())}" face="{faces}"/>
    <mesh name="hull" vertex="{text((upright @ stance.body_from_upright.T).ravel())}"/>"""


def inertial_xml(mesh: Mesh, mass_kg: float, mass_center: np.ndarray) -> str:
    inertia = mass_kg * (mesh.gyration_m**2 * np.eye(3) - mesh.covariance_m2)
    entries = inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    return f'<inertial pos="{text(mass_center)}" mass="{mass_kg}" fullinertia="{text(entries)}"/>'


def can_stand(stance: Stance, mass_center: np.ndarray) -> bool:
    """Whether the feet surround a centre of mass, which is in the body's frame."""
    away = _feet(stance.shape.mesh) - mass_center @ stance.body_from_upright
    bearings_rad = np.sort(np.arctan2(away[:, 1], away[:, 0]))
    return bool(np.diff(bearings_rad, append=bearings_rad[0] + 2 * np.pi).max() < np.pi)


def pieces_xml(stance: Stance) -> tuple[str, str, list[str]]:
    """The footprint as upright wedges, so that an obstacle can stand in a hollow of it.

    Return their meshes, their geoms and their names.
    """
    footprint = stance.shape.footprint
    triangles = footprint.vertices[polygons.triangulated(footprint.vertices)]
    levels_m = footprint.middle_m + np.array([-0.5, 0.5]) * footprint.height_m
    meshes, geoms = "", ""
    names: list[str] = []
    for corners in triangles:
        if polygons.area_m2(corners) > _SLIVER_M2:
            names.append(name := f"piece{len(names)}")
            wedge = np.c_[np.tile(corners, (2, 1)), levels_m.repeat(3)] @ stance.body_from_upright.T
            meshes += f'<mesh name="{name}" vertex="{text(wedge.ravel())}"/>'
            geoms += f'<geom name="{name}" type="mesh" mesh="{name}" group="{HIDDEN_GROUP}"/>'
    return meshes, geoms, names


def body_xml(stance: Stance) -> tuple[str, list[str]]:
    """The body's geoms, and the names of those that meet the table."""
    feet = _feet(stance.shape.mesh) @ stance.body_from_upright.T
    supports = {f"foot{n}": f'size="{_FOOT_M}" pos="{text(foot)}"' for n, foot in enumerate(feet)}
    supports["hull"] = 'type="mesh" mesh="hull"'
    # A geom that starts in its body's frame is never looked at again, so a pad starts askew.
    pad = f'type="box" size="{text([PAD_HALF_M] * 3)}" pos="0 0 1" euler="10 20 30"'
    hidden = {**supports, **dict.fromkeys(PADS, pad)}
    xml = '<geom type="mesh" mesh="skin" material="box"/>'
    geoms = (
        f'<geom name="{name}" group="{HIDDEN_GROUP}" {what}/>' for name, what in hidden.items()
    )
    return xml + "".join(geoms), list(supports)


def touches(mesh: Mesh, tip: np.ndarray, rod: np.ndarray, radius_m: float) -> list[tuple[Any, Any]]:
    """The nearest point of each wall near the marker, and the way from it to the marker.

    All is in the body's frame. `rod` runs from the tip along the marker's axis; a ball's is zero.
    """
    axis = tip + np.outer(np.linspace(0, 1, _ROD_PROBES if rod.any() else 1), rod)
    centers = axis.repeat(len(_AROUND), axis=0)
    probes = centers + 0.6 * radius_m * np.tile(_AROUND, (len(axis), 1))
    # A probe to one side finds a second wall, and one more, square to that wall, its nearest point.
    probes = centers + 0.6 * radius_m * _units(mesh.tree.nearest(probes)[0] - probes)
    points = mesh.tree.nearest(np.concatenate([axis, probes]))[0]
    along = ((points - tip) @ rod / max(rod @ rod, 1e-12)).clip(0, 1)
    away = tip + np.outer(along, rod) - points
    order = np.argsort(np.linalg.norm(away, axis=1).round(7), kind="stable")
    points, outward = points[order], _units(away[order])
    found: list[tuple[Any, Any]] = []
    while len(points) and len(found) < len(PADS):
        found.append((points[0], outward[0]))
        others = outward @ outward[0] < _SAME_PAD_COS
        points, outward = points[1:][others[1:]], outward[1:][others[1:]]
    return found


def text(numbers: Iterable[float]) -> str:
    return " ".join(f"{number:.9g}" for number in numbers)


def _feet(upright: Mesh) -> np.ndarray:
    """The centres of spheres at the corners of the base, or evenly round one that has many."""
    vertices = upright.hull.vertices
    base = vertices[vertices[:, 2] < vertices[:, 2].min() + _BASE_M]
    bearings_rad = 0.1 + np.arange(_FEET) * 2 * np.pi / _FEET
    corners = np.unique((base[:, :2] @ [np.cos(bearings_rad), np.sin(bearings_rad)]).argmax(axis=0))
    return np.c_[base[corners, :2], np.full(len(corners), vertices[:, 2].min() + _FOOT_M)]


def _normals(mesh: Mesh) -> np.ndarray:
    """(m, 3, 3) at each corner, its vertex's mean normal, or at a crease its triangle's own."""
    sums = np.zeros_like(mesh.vertices)
    np.add.at(sums, mesh.triangles, mesh.areas[:, None])
    smooth, flat = _units(sums)[mesh.triangles], _units(mesh.areas)[:, None]
    creased = ((smooth * flat).sum(axis=2) < _CREASE_COS).ravel()
    on_crease = np.isin(mesh.triangles, mesh.triangles.ravel()[creased])
    return np.where(on_crease[..., None], flat, smooth)


def _print_places(mesh: Mesh) -> np.ndarray:
    """(m, 3, 2) in the printed sheet, which is laid on each triangle along its nearest axis."""
    axis = np.abs(mesh.areas).argmax(axis=1)
    across = np.array([(1, 2), (0, 2), (0, 1)])[axis]
    places = np.take_along_axis(mesh.corners, across[:, None], axis=2) / _SHEET_M
    return places + axis[:, None, None] / 3


def _units(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
