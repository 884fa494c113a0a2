"""What the correction is made of: ways a push can deviate, and what that can depend on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.learning.outcome import physics
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.prior import NAMES, Prior, yaw_as_length
from pushlab.learning.outcome.strokes import Strokes, approach, face_extents, planar
from pushlab.learning.outcome.tipping import Tipping

# The columns of `slopes` that vary together.
EFFECTS = (
    *([0], [1], [2, 3], [4, 5], [6, 7], [8, 9]),  # the planar prior's first ten parameters
    *([10], [11], [12], [13]),  # plain drift: see _drift
    *([14], [15], [16], [17]),  # the same for a push high enough to tip the box
    *([18, 19], [20]),  # the tracker's error
)
EFFECT_OF_COLUMN = np.repeat(np.arange(len(EFFECTS)), [len(columns) for columns in EFFECTS])
TRACKER_EFFECTS = 2
CONTEXTS = 8
CONTEXT_WIDTH = 6
PLACE_CONTEXT, CONTACT_CONTEXT = 1, 6  # see _contexts

_VARYING = NAMES.index("tip_y") + 1
_LEVEL_DRIFT, _HIGH_DRIFT, _TRACKER = slice(10, 14), slice(14, 18), slice(18, 21)
_FLOOR_M2 = 1e-10


class Effects(NamedTuple):
    """The prior's view of some strokes. Motions are in metres, yaw too (see yaw_as_length)."""

    outputs: np.ndarray  # (strokes, physics.OUTPUTS)
    slopes: np.ndarray  # (strokes, 3, columns): motion per typical deviation
    contexts: np.ndarray  # (strokes, CONTEXTS, CONTEXT_WIDTH), in correlation lengths
    lean: np.ndarray  # see rigid_body.LEAN

    def take(self, rows: np.ndarray | slice) -> Effects:
        return Effects(*(part[rows] for part in self))


def effects_of(prior: Prior, tipping: Tipping, strokes: Strokes) -> Effects:
    constants = prior.constants
    high, scale = tipping.applies(strokes), yaw_as_length(strokes, constants)
    outputs, lean = np.empty((len(high), physics.OUTPUTS)), np.zeros(len(high))
    slopes = np.zeros((len(high), 3, len(EFFECT_OF_COLUMN)))
    outputs[~high], physical = prior.linearize(strokes.take(~high), _VARYING, constants.nudge)
    slopes[~high, :, :_VARYING] = physical * constants.deviations * scale[~high, :, None]
    if high.any():
        outputs[high] = prior.simulate(strokes.take(high))
        outputs[high, :3], lean[high] = tipping.simulate(strokes.take(high))
    point, normal, direction = approach(strokes)
    # A push and its mirror image drift opposite ways, so drift is measured towards the turn.
    side = np.tanh(outputs[:, physics.YAW] / constants.straight_rad)
    drift = _drift(normal, side) * constants.drift_per_metre
    slopes[:, :, _LEVEL_DRIFT] = (
        drift * (np.maximum(outputs[:, physics.PUSHED], 0) * ~high)[:, None, None]
    )
    moved_m = np.linalg.norm(outputs[:, :3] * scale, axis=1) + constants.rocking_m * lean
    slopes[:, :, _HIGH_DRIFT] = drift * (constants.leaning_drift * moved_m * high)[:, None, None]
    slopes[:, :, _TRACKER] = constants.tracker_m * np.eye(3)
    offset = (point / normal).imag / face_extents(strokes, normal)[1]
    face = np.copysign(1, side) * (offset + 1j * np.angle(direction / normal))
    contexts = _contexts(strokes, outputs, point, direction, face, constants)
    return Effects(outputs, slopes, contexts, lean)


def _drift(normal: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Return (strokes, 3, 4): along the face, into it, further into the turn, and to the left."""
    along, drift = 1j * normal * side, np.zeros((len(side), 3, 4))
    drift[:, 0, 0], drift[:, 1, 0] = along.real, along.imag
    drift[:, 0, 1], drift[:, 1, 1] = normal.real, normal.imag
    drift[:, 2, 2], drift[:, 2, 3] = side, 1
    return drift


def _contexts(
    strokes: Strokes,
    outputs: np.ndarray,
    point: np.ndarray,
    direction: np.ndarray,
    face: np.ndarray,
    constants: Constants,
) -> np.ndarray:
    """Each context is up to three complex coordinates; the box is taken half way along."""
    place_m = constants.place_length * abs(strokes.half_size)
    contact_m = constants.contact_length * abs(strokes.half_size)
    fine, broad = constants.fine_angle_rad, constants.broad_angle_rad
    place = (strokes.place + planar(outputs) * strokes.heading / 2) / place_m
    heading = strokes.heading * np.exp(0.5j * outputs[:, physics.YAW])
    extent = (outputs[:, physics.PUSHED] + 1j * strokes.tip_height_m) / place_m
    contexts = (
        (),
        (place,),
        (heading / fine,),
        (place, heading / broad),
        (place, direction * strokes.heading / constants.path_angle_rad),
        (place, heading / broad, direction / broad),
        (point / contact_m, direction / fine, extent),
        (face / fine, extent),
    )
    packed = np.zeros((len(place), CONTEXTS, CONTEXT_WIDTH // 2), complex)
    for index, coordinates in enumerate(contexts):
        for slot, coordinate in enumerate(coordinates):
            packed[:, index, slot] = coordinate
    return packed.view(float)


class Similarity:
    """The Gaussian kernel between strokes and some anchors, in each context."""

    def __init__(self, anchors: np.ndarray, dtype: type = float) -> None:
        self._origin, self._dtype = anchors[0], dtype  # keeps single precision far from zero
        points, halved_square = self._centered(anchors)
        right = np.concatenate([points, np.ones_like(halved_square), -halved_square], axis=2)
        self._right: np.ndarray = np.ascontiguousarray(right.transpose(1, 2, 0), dtype)

    def __call__(self, contexts: np.ndarray) -> np.ndarray:
        """Return (CONTEXTS, strokes, anchors)."""
        exponent = self._exponents(contexts)
        # The floor keeps later products clear of denormal numbers, which are very slow.
        return np.exp(np.clip(exponent, -30, 0, out=exponent), out=exponent)

    def squared_distances(self, contexts: np.ndarray) -> np.ndarray:
        return np.maximum(-2 * self._exponents(contexts), 0)

    def _exponents(self, contexts: np.ndarray) -> np.ndarray:
        points, halved_square = self._centered(contexts)
        left = np.concatenate([points, -halved_square, np.ones_like(halved_square)], axis=2)
        return np.ascontiguousarray(left.transpose(1, 0, 2), self._dtype) @ self._right

    def _centered(self, contexts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points = contexts - self._origin
        return points, 0.5 * (points * points).sum(axis=2, keepdims=True)


def chance_covariance(slopes: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Return (strokes, 3, 3), given a variance for each effect."""
    return (slopes * chance[EFFECT_OF_COLUMN]) @ slopes.transpose(0, 2, 1) + _FLOOR_M2 * np.eye(3)
