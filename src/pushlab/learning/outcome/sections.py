"""The outline that a ball meets on a mesh, at one height.

Under a bowl's rim or a mug's handle, it lies well inside the silhouette. The ball's centre is kept
from each level section of the mesh by the ball's own radius at that level. The outline is the
edge of all that, less the full radius.
"""

from __future__ import annotations

import numpy as np
import shapely

from pushlab.shapes.mesh import Mesh

_LEVELS = np.sin(np.radians([-56, -28, 0, 28, 56]))  # in radii; between them a slope errs by 3%
_LEAST_RADIUS_M = 0.001  # so that a point, too, closes the cracks of a section
_SIMPLIFIED_M = 1e-4


def touched_outline(mesh: Mesh, height_m: float, radius_m: float) -> np.ndarray | None:
    """(n, 2) vertices for a ball so high above the table; None if it meets nothing."""
    radius_m, z_m = max(radius_m, _LEAST_RADIUS_M), mesh.vertices[:, 2].min() + height_m
    barred = shapely.union_all(
        [
            _section(mesh, z_m + level * radius_m).buffer(radius_m * np.sqrt(1 - level**2))
            for level in _LEVELS
        ]
    )
    filled = shapely.union_all(
        shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(barred)))
    )
    parts = shapely.get_parts(filled.buffer(-radius_m))
    largest = max(parts, key=shapely.area, default=None)
    if largest is None or largest.area < _LEAST_RADIUS_M**2:
        return None
    return np.array(largest.simplify(_SIMPLIFIED_M).exterior.coords)[:-1]


def _section(mesh: Mesh, z_m: float) -> shapely.Geometry:
    """The lines in which a level plane cuts the triangles."""
    starts, ends = mesh.corners, np.roll(mesh.corners, -1, axis=1)
    crosses = (starts[..., 2] > z_m) != (ends[..., 2] > z_m)  # two edges of a triangle, or none
    starts, ends = starts[crosses], ends[crosses]
    points = starts + (ends - starts) * ((z_m - starts[:, 2:]) / (ends - starts)[:, 2:])
    lines = shapely.linestrings(points[:, :2].round(7).reshape(-1, 2, 2))
    return shapely.line_merge(shapely.MultiLineString(list(lines))).simplify(_SIMPLIFIED_M)
