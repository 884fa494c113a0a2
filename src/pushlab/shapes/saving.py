"""A shape inside a recording or a model. docs/formats.md describes it."""

from __future__ import annotations

import base64
import zlib
from typing import Any

import numpy as np

from pushlab import sizes
from pushlab.shapes.cuboid import Cuboid, cuboid_of
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.prism import Prism
from pushlab.shapes.shape import Shape

_MAX_ARRAY_BYTES = 1 << 28


def shape_json(shape: Shape | None) -> dict[str, Any] | None:
    if shape is None:
        return None
    if isinstance(shape, Cuboid):
        return {"kind": "box", "size_m": list(shape.size_m)}
    if isinstance(shape, Cylinder):
        return {"kind": "cylinder", "diameter_m": shape.diameter_m, "height_m": shape.height_m}
    if isinstance(shape, Prism):
        return {"kind": "outline", "vertices": shape.outline.tolist(), "height_m": shape.height_m}
    return {
        "kind": "scan" if shape.mesh.is_scan else "mesh",
        "vertices": _packed(shape.mesh.vertices, "<f8"),
        "triangles": _packed(shape.mesh.triangles, "<u4"),
    }


def shape_from_json(data: dict[str, Any] | None) -> Shape | None:
    """Damaged data raises KeyError, TypeError or ValueError, as the rest of a file's does."""
    if data is None:
        return None
    if data["kind"] == "box":
        return cuboid_of(sizes.box_size_m(data["size_m"]))
    if data["kind"] == "cylinder":
        return Cylinder(*sizes.cylinder_size_m([data["diameter_m"], data["height_m"]]))
    if data["kind"] == "outline":
        outline = np.asarray_chkfinite(data["vertices"], float).reshape(-1, 2)
        return Prism(outline, sizes.side_m(data["height_m"], "the shape's height"))
    if data["kind"] not in ("mesh", "scan"):
        raise ValueError(f"unknown kind of shape {data['kind']!r}")
    vertices, triangles = _unpacked(data["vertices"], "<f8"), _unpacked(data["triangles"], "<u4")
    if triangles.max() >= len(vertices):
        raise ValueError("a triangle has no vertex")
    return Mesh(np.asarray_chkfinite(vertices), triangles, data["kind"] == "scan")


def _packed(rows: np.ndarray, kind: str) -> str:
    return base64.b64encode(zlib.compress(rows.astype(kind).tobytes(), 1)).decode()


def _unpacked(text: str, kind: str) -> np.ndarray:
    try:
        raw = zlib.decompressobj().decompress(base64.b64decode(text), _MAX_ARRAY_BYTES)
    except zlib.error as error:
        raise ValueError("a mesh is damaged") from error
    return np.frombuffer(raw, kind).reshape(-1, 3)
