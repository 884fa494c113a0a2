"""Where a stroke meets the box, and whether that is where its label says."""

from __future__ import annotations

from math import atan2, degrees
from typing import NamedTuple

import numpy as np

from pushlab.columns import PushRow
from pushlab.labels import PROTOCOLS, Band, Protocol
from pushlab.motion.series import lengths
from pushlab.shapes.footprint import Footprint


class Placement(NamedTuple):
    face: int
    offset: float  # share of the face's half-width, positive to the pusher's left
    height_share: float
    angle_rad: float  # of the stroke from the face's inward normal, positive to the left


def placement(
    point: np.ndarray, velocity: np.ndarray, footprint: Footprint, marker_radius_m: float
) -> Placement:
    """Place a marker's centre and velocity, both in the upright box's frame."""
    lean_m = velocity * (marker_radius_m / max(float(lengths(velocity)), 1e-9))
    # At a corner, the face is the one that the marker is heading into.
    face = footprint.face_at(point, point - lean_m)
    face_from_upright = footprint.face_from_upright[face]
    _, along_m, up_m = face_from_upright @ point
    offset, height = along_m / footprint.half_widths_m[face], 2 * up_m / footprint.height_m
    inward, along, _ = face_from_upright @ velocity
    return Placement(face, _share(offset), (1 + _share(height)) / 2, atan2(along, inward))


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
