"""The model of an object that has not been pushed yet: even, on an even table, and in doubt."""

from __future__ import annotations

import numpy as np

from pushlab import rigs
from pushlab.columns import PLAN_COLUMNS
from pushlab.data import Rig
from pushlab.learning import fingerprints
from pushlab.learning.outcome import quartic
from pushlab.learning.outcome.constants import OUTLINE_CONSTANTS, Constants
from pushlab.learning.outcome.contexts import CONTEXT_WIDTH, CONTEXTS
from pushlab.learning.outcome.correction import NO_MAPS, Correction
from pushlab.learning.outcome.effects import COLUMNS, EFFECTS
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.parameters import NAMES
from pushlab.learning.outcome.prior import Prior
from pushlab.learning.outcome.strokes import strokes_of
from pushlab.learning.outcome.tipping import Tipping
from pushlab.learning.outcome.uncertainty import Uncertainty
from pushlab.shapes.shape import Shape

_SIGMAS = 5.0  # half an interval's width, in the deviations from push to push of a known object
_ABOVE_TABLE_M = 0.005  # room under the marker, for the errors of the table's plane and of an arm


def lowest_height_m(marker_radius_m: float) -> float:
    """There the marker is least likely to tip the object, and a rod meets its whole silhouette."""
    return marker_radius_m + _ABOVE_TABLE_M


def untrained(shape: Shape, up: rigs.Vector, marker_radius_m: float) -> OutcomeModel:
    row = dict.fromkeys(PLAN_COLUMNS, 0.0)
    stroke = strokes_of(row, Rig(shape, marker_radius_m), up=up)
    is_box = not len(stroke.polygons.edges)
    # The pilot explores with this prior. With steps of the second order, the strokes that it picks
    # place the centre of mass only half as well.
    constants = (Constants() if is_box else OUTLINE_CONSTANTS)._replace(step_order=1.0)
    return OutcomeModel(
        shape=shape,
        up=up,
        marker_radius_m=marker_radius_m,
        frame_id="",
        tip_height_m=lowest_height_m(marker_radius_m),
        overlap_m=0.0,
        silhouette=None,
        sliced=False,
        sees_turns=True,
        pushes=0,
        prior=Prior(np.zeros(len(NAMES) + (0 if is_box else quartic.TERMS)), constants),
        tipping=Tipping.fit(stroke, np.zeros((1, 3)), np.zeros(1, bool), constants),
        correction=Correction(
            np.zeros((1, CONTEXTS, CONTEXT_WIDTH)), np.zeros((CONTEXTS, 1, COLUMNS)), **NO_MAPS
        ),
        uncertainty=Uncertainty(np.ones(EFFECTS), np.full(2, _SIGMAS)),
        support=None,
        noise_floor=np.zeros(2),
        fingerprints=fingerprints.from_data([]),
    )
