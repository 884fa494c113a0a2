"""What a push's deviation from the prior can depend on, and how alike two pushes are in that.

A *context* is a few of a stroke's coordinates, such as the box's place and heading, each divided by
its correlation length. The correction has a smooth field over each context.
"""

from __future__ import annotations

from typing import Iterator, NamedTuple

import numpy as np

from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.physics import Sliding
from pushlab.learning.outcome.strokes import Strokes, half_width_m, planar

# In the order in which models are saved. The first is the same for every stroke.
CONTEXT_NAMES = (
    "constant",
    "place",
    "heading",
    "pose",
    "path",
    "pose_and_direction",
    "contact",
    "any_face",
)
CONTEXTS = len(CONTEXT_NAMES)
CONTEXT_WIDTH = 6  # up to three complex coordinates, padded with zeros

_CHUNK = 64  # strokes whose similarities fit the processor's cache
_MIN_EXPONENT = -30  # keeps later products clear of denormal numbers, which are very slow


class Touch(NamedTuple):
    """Where strokes meet the box. Each is (strokes,), and the first three are complex."""

    point: np.ndarray  # in the box's frame
    normal: np.ndarray  # inward
    direction: np.ndarray  # of the stroke
    turn_side: np.ndarray  # from -1 if the prior turns the box right, to 1 if left


def contexts_of(
    strokes: Strokes, sliding: Sliding, touch: Touch, constants: Constants
) -> np.ndarray:
    """Return (strokes, CONTEXTS, CONTEXT_WIDTH). The box is taken half way along its motion."""
    place_m = constants.place_length * abs(strokes.half_size)
    contact_m = constants.contact_length * abs(strokes.half_size)
    fine, broad = constants.fine_angle_rad, constants.broad_angle_rad
    place = (strokes.place + planar(sliding.motions) * strokes.heading / 2) / place_m
    heading = strokes.heading * np.exp(0.5j * sliding.motions[:, 2])
    length_and_height = (sliding.pushed_m + 1j * strokes.tip_height_m) / place_m

    # Seen from the touched face and mirrored to turn left, pushes on every face teach each other.
    offset = (touch.point / touch.normal).imag / half_width_m(strokes, touch.normal)
    slant_rad = np.angle(touch.direction / touch.normal)
    offset_and_slant = np.copysign(1, touch.turn_side) * (offset + 1j * slant_rad)

    coordinates = {
        "constant": (),
        "place": (place,),
        "heading": (heading / fine,),
        "pose": (place, heading / broad),
        "path": (place, touch.direction * strokes.heading / constants.path_angle_rad),
        "pose_and_direction": (place, heading / broad, touch.direction / broad),
        "contact": (
            touch.point / contact_m,
            touch.direction / constants.contact_angle_rad,
            length_and_height,
        ),
        "any_face": (offset_and_slant / fine, length_and_height),
    }
    packed = np.zeros((len(place), CONTEXTS, CONTEXT_WIDTH // 2), complex)
    for context, name in enumerate(CONTEXT_NAMES):
        for slot, coordinate in enumerate(coordinates[name]):
            packed[:, context, slot] = coordinate
    return packed.view(float)  # each complex number becomes its two parts


class Similarity:
    """The squared-exponential covariance, exp(-|x - a|^2 / 2), of strokes x with anchors a.

    Both are (any, contexts, CONTEXT_WIDTH). The exponent is found by one matrix product for each
    context, as (x, -|x|^2 / 2, 1) . (a, 1, -|a|^2 / 2).
    """

    def __init__(self, anchors: np.ndarray, dtype: type = float) -> None:
        # Measured from an anchor, places far from the table's origin survive single precision.
        self._origin, self._dtype = anchors[0], dtype
        points, halved_square = self._centered(anchors)
        right = np.concatenate([points, np.ones_like(halved_square), -halved_square], axis=2)
        self._right: np.ndarray = np.ascontiguousarray(right.transpose(1, 2, 0), dtype)

    def __call__(self, contexts: np.ndarray) -> np.ndarray:
        """Return (contexts, strokes, anchors), from 0 to 1."""
        exponent = self._exponents(contexts)
        return np.exp(np.clip(exponent, _MIN_EXPONENT, 0, out=exponent), out=exponent)

    def squared_distances(self, contexts: np.ndarray) -> np.ndarray:
        """Return (contexts, strokes, anchors), in correlation lengths squared."""
        return np.maximum(-2 * self._exponents(contexts), 0)

    def _exponents(self, contexts: np.ndarray) -> np.ndarray:
        points, halved_square = self._centered(contexts)
        left = np.concatenate([points, -halved_square, np.ones_like(halved_square)], axis=2)
        return np.ascontiguousarray(left.transpose(1, 0, 2), self._dtype) @ self._right

    def _centered(self, contexts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points = contexts - self._origin
        return points, 0.5 * (points * points).sum(axis=2, keepdims=True)


def chunks(count: int) -> Iterator[slice]:
    """Divide some strokes into as many as Similarity should be given at once."""
    return (slice(first, first + _CHUNK) for first in range(0, count, _CHUNK))
