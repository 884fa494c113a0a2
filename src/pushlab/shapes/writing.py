"""A shape as a file that files.py reads back, in the same frame."""

from __future__ import annotations

from pushlab.errors import PushlabError
from pushlab.shapes.files import SCAN_NOTE
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import Shape

NOTE = "a shape from Pushlab, in metres"


def shape_text(shape: Shape, suffix: str) -> str:
    """A mesh for .obj or .ply; for .csv, the outline that it has with its z up."""
    note = f"{NOTE}, {SCAN_NOTE}" if shape.is_scan else NOTE
    if suffix == ".csv":
        return "x,y\n" + "".join(f"{x!r},{y!r}\n" for x, y in shape.footprint.vertices.tolist())
    if suffix == ".obj":
        return _obj(shape.mesh, note)
    if suffix == ".ply":
        return _ply(shape.mesh, note)
    raise PushlabError("a shape is written as .obj, .ply or .csv; end the output's name with one")


def _obj(mesh: Mesh, note: str) -> str:
    vertices = (f"v {x!r} {y!r} {z!r}\n" for x, y, z in mesh.vertices.tolist())
    triangles = (f"f {a} {b} {c}\n" for a, b, c in (mesh.triangles + 1).tolist())
    return "".join([f"# {note}\n", *vertices, *triangles])


def _ply(mesh: Mesh, note: str) -> str:
    header = f"""ply
format ascii 1.0
comment {note}
element vertex {len(mesh.vertices)}
property double x
property double y
property double z
element face {len(mesh.triangles)}
property list uchar int vertex_indices
end_header
"""
    vertices = (f"{x!r} {y!r} {z!r}\n" for x, y, z in mesh.vertices.tolist())
    triangles = (f"3 {a} {b} {c}\n" for a, b, c in mesh.triangles.tolist())
    return "".join([header, *vertices, *triangles])
