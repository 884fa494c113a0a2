"""A scan's frame is its own, so two scans of one object may give it different poses."""

from __future__ import annotations

from typing import Iterable

import numpy as np

from pushlab.errors import PushlabError
from pushlab.shapes.shape import Shape

_SAME_FRAME_M = 0.004  # between two scans' surfaces, as they stand, at three places in four
_COMPARED_POINTS = 300


def in_place_of(recorded: Shape | None, given: Shape | None) -> Shape | None:
    """A given model of the object, moved into the frame of a recorded scan."""
    if not (given and recorded and recorded.is_scan):
        return given or recorded
    scan_from_given = given.aligned_to(recorded)
    if scan_from_given is None:
        raise PushlabError(f"a {given} does not fit the recorded {recorded}; give the same object")
    return given.mesh.moved(scan_from_given[:3, :3], scan_from_given[:3, 3])


def check_one_frame(shapes: Iterable[Shape | None]) -> None:
    """For a table, which holds poses but not the scans that they are of."""
    scans = list(dict.fromkeys(shape for shape in shapes if shape and shape.is_scan))
    for scan in scans[:-1]:  # the later scan has seen more, and may be the larger
        vertices = scan.mesh.vertices
        apart_m = np.abs(scans[-1].distance_m(vertices[:: len(vertices) // _COMPARED_POINTS + 1]))
        if np.quantile(apart_m, 0.75) > _SAME_FRAME_M:
            raise PushlabError(
                "these recordings are of separate scans, each in a frame of its own, which one "
                "table cannot hold; export them one by one, or add --pool"
            )
