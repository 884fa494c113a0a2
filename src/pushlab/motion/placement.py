"""Where a stroke meets the box, and whether that is where its label says."""

from __future__ import annotations

from math import atan2, degrees, isnan
from typing import NamedTuple

import numpy as np

from pushlab.columns import PushRow
from pushlab.labels import PROTOCOLS, Band, Protocol
from pushlab.motion.series import lengths
from pushlab.shapes.footprint import touch_from_upright
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import Shape

_OVERHANG_M = 0.004  # a scan's walls are as rough as this


class Placement(NamedTuple):
    face: int
    offset: float  # as Footprint.offset
    height_share: float
    angle_rad: float  # of the stroke from the face's inward normal, positive to the left
    inward: complex = 1  # the normal, which on a curve is not quite the face's


def placement(
    point: np.ndarray, velocity: np.ndarray, shape: Shape, marker_radius_m: float
) -> Placement:
    """Place a marker's centre and velocity, both in the upright frame."""
    footprint = shape.footprint
    lean_m = velocity * (marker_radius_m / max(float(lengths(velocity)), 1e-9))
    # At a corner, the face is the one that the marker is heading into.
    face = footprint.face_at(point, point - lean_m)
    normal_at = footprint.prevailing_inward if shape.is_scan else footprint.inward_at
    inward = _wall_normal(point, shape) or complex(normal_at(point, face))
    offset = float(footprint.offset(point, inward))
    height = 2 * (point[2] - footprint.middle_m) / footprint.height_m
    into, along, _ = touch_from_upright(inward) @ velocity
    return Placement(face, _share(offset), (1 + _share(height)) / 2, atan2(along, into), inward)


def _wall_normal(point: np.ndarray, shape: Shape) -> complex | None:
    """Under an overhang, such as a mug's handle, the marker meets a wall that the outline hides."""
    if not isinstance(shape, Mesh):
        return None
    level = complex(*(shape.nearest(point) - point)[:2])
    set_back_m = abs(level) - shape.footprint.distance_m(point)
    is_hidden = set_back_m > _OVERHANG_M and level and shape.distance_m(point) > 0
    return level / abs(level) if is_hidden else None


def travel_m(row: PushRow, shape: Shape | None) -> float:
    """How far a push moved the centroid. The row's x and y are the origin's."""
    moved = complex(row.x1 - row.x0, row.y1 - row.y0)
    if shape and not isnan(row.up_z + row.yaw1):
        centroid = complex(
            *shape.standing(np.array([row.up_x, row.up_y, row.up_z])).shape.centroid[:2]
        )
        moved += centroid * (np.exp(1j * row.yaw1) - np.exp(1j * row.yaw0))
    return abs(moved)


def contradiction(label: str | None, place: Placement) -> str:
    """Why a first touch belongs to another label, or "". Between the bands is no contradiction."""
    if not label or not PROTOCOLS[label].flags:
        return ""
    own = _bands(PROTOCOLS[label])
    values = (abs(place.offset), place.height_share, abs(place.angle_rad))
    words = (
        f"{values[0]:.2f} of the way to the edge",
        f"at {values[1]:.2f} of the height",
        f"{degrees(values[2]):.0f} degrees off square",
    )
    broken = _outside(values, own)
    others = {name: _bands(other) for name, other in PROTOCOLS.items() if other.flags}
    for name, bands in sorted(others.items(), key=lambda other: len(_outside(values, other[1]))):
        # A band that both labels share says nothing about which of them this is.
        differing = {i for i in range(3) if bands[i] != own[i]}
        if differing & broken and not differing & _outside(values, bands):
            how = " and ".join(words[i] for i in sorted(differing & broken))
            return f"touched {how}, which is {name}, not {label}"
    return ""


def row_flag(row: PushRow, label: str | None) -> str:
    """The `flag` that a row of the pushes table would have under a label."""
    place = Placement(row.face, row.offset, row.height_share, row.angle)
    return contradiction(label, place)


def _outside(values: tuple[float, ...], bands: tuple[Band, ...]) -> set[int]:
    return {i for i, (low, high) in enumerate(bands) if not low <= values[i] <= high}


def _bands(protocol: Protocol) -> tuple[Band, ...]:
    return protocol.offset, protocol.height, protocol.angle_rad


def _share(value: float) -> float:
    return min(max(float(value), -1.0), 1.0)
