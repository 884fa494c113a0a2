"""Exported pushes for which no shape is given, so that only their silhouettes are known."""

from __future__ import annotations

import numpy as np

from pushlab import silhouettes
from pushlab.columns import RADIUS
from pushlab.data import Table, select_rows
from pushlab.errors import PushlabError
from pushlab.learning.outcome import agreement
from pushlab.learning.outcome.touches import starts_and_ends
from pushlab.shapes.overlay import overlay, share_a_frame
from pushlab.shapes.shape import Shape

_FIX = "give their recordings, or add --shape with a file from 'pushlab export --what shape'"


def outlined(pushes: Table, pool: bool) -> tuple[Table, Shape | None]:
    """State each silhouette as its rows' shape, unless the marker went inside one.

    An outline must then be learnt, and the silhouette that tells its frame is returned too.
    """
    found = list(silhouettes.stated(pushes))
    if not found:
        return pushes, None
    footprints, last = [each.silhouette.footprint for each in found], found[-1].silhouette
    if any(_was_entered(each, pushes) for each in found):
        if all(share_a_frame(each, last.footprint) for each in footprints):
            return pushes, last
        if not pool:
            raise PushlabError(
                f"these pushes are of separate scans of a thing whose sides are not upright; {_FIX}"
            )
    fits = (overlay(each, last.footprint) for each in footprints)
    if not (pool or all(laid and laid.is_one_object for laid in fits)):
        raise PushlabError(
            f"by their silhouettes, these pushes are of different objects or sides; {_FIX}"
        )
    return dict(silhouettes.as_shapes(pushes, lambda each: each.silhouette)), None


def _was_entered(stated: silhouettes.Stated, pushes: Table) -> bool:
    own = select_rows(pushes, stated.rows)
    radius_m = float(np.median(np.nan_to_num(own.get(RADIUS, 0.0))))
    return agreement.get_inside(stated.silhouette, starts_and_ends(own)[1], radius_m)
