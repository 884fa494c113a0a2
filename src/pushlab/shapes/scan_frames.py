"""A scan's frame is its own, so two scans of one object may give it different poses."""

from __future__ import annotations

import numpy as np

from pushlab.errors import PushlabError
from pushlab.shapes.overlay import overlay
from pushlab.shapes.shape import Shape, upright_axes

_SIDES = 6
_SAME_FIT_M = 0.0005  # a later side must fit better by this, as a mirror image may fit as well


def in_place_of(recorded: Shape | None, given: Shape | None) -> Shape | None:
    """A given model of the object, moved into the frame of a recorded scan."""
    if not (given and recorded and recorded.is_scan):
        return given or recorded
    scan_from_given = given.aligned_to(recorded)
    if scan_from_given is None:
        raise PushlabError(f"a {given} does not fit the recorded {recorded}; give the same object")
    return given.mesh.moved(scan_from_given[:3, :3], scan_from_given[:3, 3])


def laid_on(silhouette: Shape, up: np.ndarray, shape: Shape) -> Shape | None:
    """A shape, moved into the frame of a body that had that silhouette with that way up.

    It is tried with the same way up, and then on its steadiest sides. None if it fits in none.
    """
    uprights = (shape.standing(each).shape for each in [up, *shape.steady_ups[:_SIDES]])
    fits = [(overlay(each.footprint, silhouette.footprint), each) for each in uprights]
    misfits_m = np.array([laid.misfit_m if laid else np.inf for laid, _ in fits])
    laid, upright = fits[np.argmax(misfits_m <= misfits_m.min() + _SAME_FIT_M)]
    return laid.moved(upright).moved(upright_axes(up)) if laid and laid.is_one_object else None
