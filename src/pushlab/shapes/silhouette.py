"""The outline of a mesh, seen from above."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import shapely

from pushlab.shapes import polygons
from pushlab.shapes.surfaces import unpaired_edges

if TYPE_CHECKING:
    from pushlab.shapes.mesh import Mesh

_GRID_M = 1e-6
_DETAIL_M, _SCAN_DETAIL_M = 0.0001, 0.0007  # finer than this is rounding, or a scan's noise
_SPIKE_M = 0.005  # anything narrower that sticks out of a scan is a trace of the marker
_WALL_COS = 1e-6
_BRIDGES_M = (0.001, 0.004, 0.016)


def silhouette(mesh: Mesh) -> np.ndarray:
    """(n, 2) anticlockwise. Holes are filled, and parts that stand apart are bridged."""
    lines = shapely.multilinestrings(mesh.vertices[_contour(mesh), :2])
    cells = shapely.polygonize([shapely.union_all(lines, grid_size=_GRID_M)])
    area = _in_one_piece(shapely.union_all(shapely.get_parts(cells)))
    if area is None:
        area = shapely.multipoints(mesh.hull.vertices[:, :2]).convex_hull
    ring = np.array(area.exterior.coords)[:-1]
    # From a corner, since older versions of GEOS never simplify a ring's first point away.
    filled = shapely.Polygon(np.roll(ring, -(ring**2).sum(axis=1).argmax(), axis=0))
    filled = (
        _without_spikes(filled).simplify(_SCAN_DETAIL_M)
        if mesh.is_scan
        else filled.simplify(_DETAIL_M)
    )
    return polygons.tidied(np.array(filled.exterior.coords))


def _contour(mesh: Mesh) -> np.ndarray:
    """The edges round the triangles that look up, and round those that look down."""
    rise, least = mesh.areas[:, 2], _WALL_COS * np.linalg.norm(mesh.areas, axis=1)
    parts = mesh.triangles[rise > least], mesh.triangles[rise < -least], mesh.triangles
    edges = np.concatenate([unpaired_edges(part) for part in parts])
    return np.unique(np.sort(edges, axis=1), axis=0)


def _without_spikes(area: shapely.Polygon) -> shapely.Polygon:
    """A morphological opening, unless that would cut it in two."""
    core = area.buffer(-_SPIKE_M / 2)
    opened = core.buffer(_SPIKE_M / 2, quad_segs=2)
    return opened if isinstance(core, shapely.Polygon) and core.area else area


def _in_one_piece(area: shapely.Geometry) -> shapely.Polygon | None:
    for bridge_m in _BRIDGES_M:
        if isinstance(area, shapely.MultiPolygon):
            area = area.buffer(bridge_m, join_style="mitre").buffer(-bridge_m, join_style="mitre")
    return area if isinstance(area, shapely.Polygon) and area.area else None
