"""The model of an object that has not been pushed yet: even, on an even table, and in doubt."""

from __future__ import annotations

import numpy as np

from pushlab import rigs
from pushlab.columns import PLAN_COLUMNS
from pushlab.data import Rig
from pushlab.learning.outcome import quartic
from pushlab.learning.outcome.constants import OUTLINE_CONSTANTS, Constants
from pushlab.learning.outcome.contexts import CONTEXT_WIDTH, CONTEXTS
from pushlab.learning.outcome.correction import Correction
from pushlab.learning.outcome.effects import COLUMNS, EFFECTS
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.parameters import NAMES
from pushlab.learning.outcome.prior import Prior
from pushlab.learning.outcome.strokes import Strokes, strokes_of
from pushlab.learning.outcome.tipping import Tipping
from pushlab.learning.outcome.uncertainty import Uncertainty
from pushlab.shapes.shape import Shape

_SIGMAS = 5.0  # half an interval's width, in the deviations from push to push of a known object
_HEIGHT_SHARE = 0.5  # of the half-depth: pushed there, it slides on any table with friction below 2
_ABOVE_TABLE_M = 0.003  # the least room under the marker


def safe_height_m(stroke: Strokes) -> float:
    """For the marker's centre, when nothing is known of the table."""
    height_m = min(stroke.box_height_m[0] / 2, _HEIGHT_SHARE * stroke.half_depth_m[0])
    return float(max(height_m, stroke.marker_radius_m[0] + _ABOVE_TABLE_M))


def untrained(shape: Shape, up: rigs.Vector, marker_radius_m: float) -> OutcomeModel:
    row = dict.fromkeys(PLAN_COLUMNS, 0.0)
    stroke = strokes_of(row, Rig(shape, marker_radius_m), up=up)
    is_box = not len(stroke.polygons.edges)
    constants = Constants() if is_box else OUTLINE_CONSTANTS
    return OutcomeModel(
        shape=shape,
        up=up,
        marker_radius_m=marker_radius_m,
        frame_id="",
        tip_height_m=safe_height_m(stroke),
        overlap_m=0.0,
        sliced=False,
        sees_turns=True,
        pushes=0,
        prior=Prior(np.zeros(len(NAMES) + (0 if is_box else quartic.TERMS)), constants),
        tipping=Tipping.fit(stroke, np.zeros((1, 3)), np.zeros(1, bool), constants),
        correction=Correction(
            np.zeros((1, CONTEXTS, CONTEXT_WIDTH)), np.zeros((CONTEXTS, 1, COLUMNS))
        ),
        uncertainty=Uncertainty(np.ones(EFFECTS), np.full(2, _SIGMAS)),
        support=None,
        noise_floor=np.zeros(2),
        fingerprints=np.empty(0, np.int64),
    )
