"""The ways in which a push can deviate from the prior, and the motion that each one causes.

An *effect* is one such way: more friction at the marker, say, or a drift along the face. It has one
or two columns in a stroke's Jacobian, each the change in motion that a typical deviation makes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.contexts import Touch, contexts_of
from pushlab.learning.outcome.maps import Readings, readings_of, saddle_jacobian
from pushlab.learning.outcome.parameters import NAMES
from pushlab.learning.outcome.physics import Sliding
from pushlab.learning.outcome.prior import Prior, yaw_as_length
from pushlab.learning.outcome.strokes import Strokes, approach
from pushlab.learning.outcome.tipping import Tipping

# Each effect's number of columns, which share a variance. Models are saved in this order.
_PARAMETER_EFFECTS = {  # the first of parameters.NAMES, which may vary from push to push
    "limit_radius": 1,
    "marker_friction": 1,
    "friction_center": 2,
    "box_anisotropy": 2,
    "table_anisotropy": 2,
    "marker_offset": 2,
}
# Motion that no parameter explains. Sliding and leaning boxes each have these effects.
_DRIFT_EFFECTS = {"along_face": 1, "into_face": 1, "into_turn": 1, "leftward_turn": 1}
_SKEW_EFFECTS = {"skew": 1}  # near the kink from sticking to slipping, deviations do not cancel
# The table curves up one way and down the other. A rigid base then rests on few of its pads, and
# which they are depends on its heading, as the linear maps cannot say.
_SADDLE_EFFECTS = {"table_saddle": 2}
_TRACKER_EFFECTS = {"position": 2, "yaw": 1}  # errors of measurement, which cannot be learnt

_GROUPS = (
    _PARAMETER_EFFECTS,
    _DRIFT_EFFECTS,
    _DRIFT_EFFECTS,
    _SKEW_EFFECTS,
    _SADDLE_EFFECTS,
    _TRACKER_EFFECTS,
)
_WIDTHS = [width for group in _GROUPS for width in group.values()]
_GROUP_ENDS = np.cumsum([sum(group.values()) for group in _GROUPS]).tolist()
_GROUP_COLUMNS = [slice(start, end) for start, end in zip([0, *_GROUP_ENDS], _GROUP_ENDS)]
_PARAMETERS, _SLIDING_DRIFT, _LEANING_DRIFT, _SKEW, _SADDLE, _TRACKER = _GROUP_COLUMNS
_MARKER = slice(NAMES.index("marker_offset_x_m"), NAMES.index("marker_offset_y_m") + 1)

EFFECTS, COLUMNS = len(_WIDTHS), sum(_WIDTHS)
LEARNABLE_EFFECTS = EFFECTS - len(_TRACKER_EFFECTS)  # they come first
EFFECT_OF_COLUMN = np.repeat(np.arange(EFFECTS), _WIDTHS)
EFFECT_OF_LEARNABLE_COLUMN = EFFECT_OF_COLUMN[: _TRACKER.start]
COLUMNS_OF_EFFECT = [np.flatnonzero(effect == EFFECT_OF_COLUMN) for effect in range(EFFECTS)]

_MIN_VARIANCE_M2 = 1e-10  # keeps every covariance invertible


class Linearization(NamedTuple):
    """What the priors predict for some strokes, and how each effect would change that."""

    motions: np.ndarray  # (strokes, 3): x and y in metres and yaw in radians
    pushed_m: np.ndarray  # (strokes,): see physics.Sliding
    lean: np.ndarray  # (strokes,): see rigid_body.Leaning
    jacobian: np.ndarray  # (strokes, 3, COLUMNS) in metres, yaw too: see yaw_as_length
    contexts: np.ndarray  # (strokes, CONTEXTS, CONTEXT_WIDTH): see contexts.py
    readings: Readings  # see maps.py

    def take(self, rows: np.ndarray | slice) -> Linearization:
        return Linearization._make([*(part[rows] for part in self[:-1]), self.readings.take(rows)])


def linearize(prior: Prior, tipping: Tipping, strokes: Strokes) -> Linearization:
    """Low strokes go to the planar prior. High ones go to the tipping prior, and can only drift."""
    constants, count = prior.constants, len(strokes.start)
    high, scale = tipping.applies(strokes), yaw_as_length(strokes, constants)
    low = ~high
    motions, pushed_m, lean = np.empty((count, 3)), np.empty(count), np.zeros(count)
    jacobian, per_drag = np.zeros((count, 3, COLUMNS)), np.zeros((count, 3, 3))

    slid, sensitivity = prior.sensitivity(strokes.take(low))
    motions[low], pushed_m[low] = slid.motions, slid.pushed_m
    jacobian[low, :, _PARAMETERS] = (
        sensitivity.parameters * constants.deviations * scale[low, :, None]
    )
    jacobian[low, :, _SKEW] = sensitivity.skew * constants.skew * scale[low, :, None]
    per_drag[low] = sensitivity.drag * scale[low, :, None]
    if high.any():
        high_strokes = strokes.take(high)
        pushed_m[high] = prior.simulate(high_strokes).pushed_m
        motions[high], lean[high] = tipping.simulate(high_strokes)

    touch = Touch(*approach(strokes), turn_side=np.tanh(motions[:, 2] / constants.straight_rad))
    drift = _drift_directions(touch) * constants.drift_per_metre
    moved_m = np.linalg.norm(motions * scale, axis=1) + constants.rocking_m * lean
    sliding_m, leaning_m = np.maximum(pushed_m, 0) * low, constants.leaning_drift * moved_m * high
    jacobian[:, :, _SLIDING_DRIFT] = drift * sliding_m[:, None, None]
    jacobian[:, :, _LEANING_DRIFT] = drift * leaning_m[:, None, None]
    jacobian[:, :, _TRACKER] = constants.tracker_m * np.eye(3)

    readings = readings_of(strokes, motions, per_drag)
    jacobian[:, :, _SADDLE] = constants.saddle * saddle_jacobian(readings, strokes.gyration_m)

    contexts = contexts_of(strokes, Sliding(motions, pushed_m), touch, constants)
    return Linearization(motions, pushed_m, lean, jacobian, contexts, readings)


def motion_covariance(jacobian: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return J diag(variances) J^T as (strokes, 3, 3), given (EFFECTS,) variances."""
    covariance = (jacobian * variances[EFFECT_OF_COLUMN]) @ jacobian.transpose(0, 2, 1)
    return covariance + _MIN_VARIANCE_M2 * np.eye(3)


def offset_covariance(
    jacobian: np.ndarray, offset_m: np.ndarray, constants: Constants
) -> np.ndarray:
    """Return (strokes, 3, 3), for markers that miss their places by so much along each axis."""
    unit_m = constants.deviations[_MARKER.start] * constants.spreads[_MARKER.start]
    moves = jacobian[:, :, _MARKER] * (offset_m / unit_m)[:, None, None]
    return moves @ moves.transpose(0, 2, 1)


def _drift_directions(touch: Touch) -> np.ndarray:
    """Return (strokes, 3, _DRIFT_EFFECTS): the x, y and yaw of a unit of each drift.

    A push and its mirror image drift opposite ways, so two of them are measured towards the turn.
    """
    drift = np.zeros((len(touch.normal), 3, len(_DRIFT_EFFECTS)))
    along_face, into_face, into_turn, leftward_turn = drift.transpose(2, 1, 0)  # views
    tangent = 1j * touch.normal * touch.turn_side
    along_face[0], along_face[1] = tangent.real, tangent.imag
    into_face[0], into_face[1] = touch.normal.real, touch.normal.imag
    into_turn[2], leftward_turn[2] = touch.turn_side, 1
    return drift
