"""Shapes in the files that people have: meshes from CAD or a scanner, and outlines."""

from __future__ import annotations

import io
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pushlab import sizes
from pushlab.errors import PushlabError, naming
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.prism import Prism
from pushlab.shapes.shape import Shape

MESH_SUFFIXES = (".obj", ".stl", ".ply")
OUTLINE_SUFFIXES = (".csv", ".tsv", ".txt")
SCAN_NOTE = "scanned by Pushlab"  # a comment in a file, by which an exported scan is still one

_MAX_MESH_BYTES, _MAX_OUTLINE_BYTES, _MAX_OUTLINE_POINTS = 1 << 28, 1 << 22, 5000
_LONGEST_SIDE_M = (0.005, sizes.BOX_SIDE_M[1])
_THINNEST_M = 0.0005


def load_shape(path: str | Path, height_m: float | None = None) -> Shape:
    """A mesh in its own frame, or an outline with a height. The same file gives the same object."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise PushlabError(f"there is no file {path}; give a mesh, an outline, or the word scan")
    status = path.stat()
    return _loaded(path, height_m, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=8)
def _loaded(path: Path, height_m: float | None, _version: tuple[int, ...]) -> Shape:
    suffix = path.suffix.lower()
    if suffix not in MESH_SUFFIXES + OUTLINE_SUFFIXES:
        raise PushlabError(f"{path} is no mesh or outline; give an .obj, .stl, .ply or .csv file")
    if suffix in MESH_SUFFIXES and height_m is not None:
        raise PushlabError(f"{path} is a mesh, which has its own height; leave the height out")
    if suffix in MESH_SUFFIXES:
        return _read_mesh(path)
    if height_m is None:
        raise PushlabError(f"{path} is an outline, which needs a height; add --height or height:=")
    return _read_outline(path, sizes.side_m(height_m, "the shape's height"))


def _read_outline(path: Path, height_m: float) -> Prism:
    from pushlab.csvfile.reader import CsvFile

    file = CsvFile(path, ("x", "y"), _MAX_OUTLINE_BYTES)
    file.assume_header(("x", "y"))
    table = file.table(("x", "y"))
    with naming(path):
        return checked_prism(np.column_stack([table["x"], table["y"]]), height_m)


def checked_prism(outline: np.ndarray, height_m: float) -> Prism:
    """From a user's (n, 2) points, which may go either way round, and repeat."""
    import shapely

    if len(outline) > _MAX_OUTLINE_POINTS:
        raise PushlabError(f"an outline may have {_MAX_OUTLINE_POINTS} points; thin this one out")
    prism = Prism(outline, height_m)
    _check_units(prism.outline)
    reason = shapely.is_valid_reason(shapely.Polygon(prism.outline))
    if "[" in reason:
        place = ", ".join(f"{float(each):.4g}" for each in reason.split("[")[1][:-1].split())
        raise PushlabError(
            f"the outline crosses itself at ({place}); list the points in order, once round it"
        )
    return prism


def _read_mesh(path: Path) -> Mesh:
    from pushlab.shapes.surfaces import welded, wound_outwards
    from pushlab.textfile import check_size, read_text

    check_size(path, _MAX_MESH_BYTES)
    suffix = path.suffix.lower()
    data = read_text(path, _MAX_MESH_BYTES).encode() if suffix == ".obj" else path.read_bytes()
    with naming(path):
        vertices, triangles = _parsed(data, suffix[1:])
        _check_units(vertices[np.unique(triangles)])
        vertices, triangles = welded(vertices, triangles)
        spread = np.linalg.eigh(np.cov(vertices.T))[1]
        if len(triangles) < 2 or np.ptp(vertices @ spread, axis=0).min() < _THINNEST_M:
            raise PushlabError("the mesh is flat; give a solid, or an outline with a height")
    return Mesh(vertices, wound_outwards(vertices, triangles), SCAN_NOTE.encode() in data[:200])


def _parsed(data: bytes, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """All of a file's parts together, without its materials and textures."""
    import trimesh

    try:
        mesh: Any = trimesh.load(
            io.BytesIO(data), file_type=kind, force="mesh", process=False, skip_materials=True
        )
        vertices, triangles = np.asarray(mesh.vertices), np.asarray(getattr(mesh, "faces", ()))
        corners = vertices[triangles] if len(triangles) else None
    except Exception as error:  # its parsers raise whatever they run into
        raise PushlabError(
            f"this is no {kind.upper()} file, or is damaged; export it again"
        ) from error
    if corners is None:
        raise PushlabError(
            "it holds no triangles, or is cut short; export a surface, not points or lines"
        )
    if not np.isfinite(corners).all():
        raise PushlabError("a vertex is not a finite number; repair the mesh")
    return vertices, triangles


def _check_units(points: np.ndarray) -> None:
    longest, (least_m, most_m) = np.ptp(points, axis=0).max(), _LONGEST_SIDE_M
    if not least_m <= longest <= most_m:
        hint = " (for millimetres, by 0.001)" if longest > most_m else ""
        raise PushlabError(
            f"the shape is {longest:.4g} across, which cannot be metres; scale it to metres{hint}"
        )
