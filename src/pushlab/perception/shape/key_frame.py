"""What is noted every few frames: the texture in view, and the turns that cannot be seen."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.box.steps import step_between
from pushlab.perception.shape import blindness, texture
from pushlab.perception.shape.depth_fit import travel_m
from pushlab.perception.shape.field import Field
from pushlab.perception.shape.view import View

PERIOD = 6  # frames; over longer, the shading and the view change too much
KEYS_AT_REST = 6  # then a still object keeps its key, so a turn that only texture sees cannot drift
REST_M = 0.001  # less travel than this since the key is rest
MIN_MATCH = 0.35  # of the key's points in view; with fewer it is of no use
DRIFT_M = 0.00005  # how far a key is off, besides the error of its pose
LAG_SHARE = 0.15  # of a frame's motion: how unsure the colour image's instant is
PIXELS, REACH_M = 6000, 0.005  # looked at round the object, and how near the surface

_NO_TEXTURE = np.empty((0, 5))


class KeyFrame(NamedTuple):
    pose: np.ndarray
    covariance: np.ndarray  # (6, 6), of that pose
    texture: np.ndarray  # as texture.py has it; empty for a plain object
    depth_blind: np.ndarray  # (k, 6): the steps that depth cannot see
    blind: np.ndarray  # those that texture cannot see either
    age: int
    keys_at_rest: int

    @staticmethod
    def blank(view: View, field: Field, pose: np.ndarray) -> KeyFrame:
        """For a pose that is still rough."""
        blind = blindness.blind_steps(field, pose, view.readings(field, pose, REACH_M, PIXELS))
        return KeyFrame(pose, np.eye(6), _NO_TEXTURE, blind, blind, PERIOD, 0)

    def older(self) -> KeyFrame:
        return KeyFrame(*self[:5], self.age + 1, self.keys_at_rest)

    def is_due(self, pose: np.ndarray, radius_m: float, match: float) -> bool:
        if len(self.texture) and match < MIN_MATCH:
            return True
        return self.age >= PERIOD and not (
            self.keys_at_rest >= KEYS_AT_REST and travel_m(self.pose, pose, radius_m) < REST_M
        )

    def renewed(
        self,
        view: View,
        field: Field,
        pose: np.ndarray,
        by_color: np.ndarray,
        equations: np.ndarray,
    ) -> KeyFrame:
        """From a frame's pose at its depth's stamp and at its colour's, and the fit's [H | g]."""
        readings = view.readings(field, pose, REACH_M, PIXELS)
        points = texture.steep_points(view, field, pose, by_color, readings)
        blind = depth_blind = blindness.blind_steps(field, pose, readings)
        if len(blind) and len(points):
            blind = blind[[not texture.notices(view, points, by_color, step) for step in blind]]
        covariance = _covariance(equations, depth_blind, field.radius_m)
        rests = travel_m(self.pose, pose, field.radius_m) < REST_M
        return KeyFrame(
            pose, covariance, points, depth_blind, blind, 0, rests * (self.keys_at_rest + 1)
        )

    def equations(
        self, view: View, by_color: np.ndarray, last: np.ndarray, pose: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The texture's [H | g], and how well it matches. The object has come from `last`."""
        equations, match = texture.equations(view, self.texture, by_color)
        if match < MIN_MATCH:
            return np.zeros((6, 7)), match
        equations = blindness.without(equations, self.blind)
        return _loosened(equations, self.covariance, step_between(last, pose)), match


@kernel
def _covariance(equations: np.ndarray, depth_blind: np.ndarray, radius_m: float) -> np.ndarray:
    """H^-1 plus the drift. Of a turn that depth cannot see, the key is the only truth there is."""
    covariance = np.linalg.inv(equations[:, :6].copy())
    for step in depth_blind:
        keep = np.eye(6)
        for k in range(3, 6):
            keep[:, k] -= step * step[k]
        covariance = keep @ covariance.copy() @ keep.T
    for k in range(6):
        covariance[k, k] += (DRIFT_M if k < 3 else DRIFT_M / radius_m) ** 2
    return covariance.copy()  # in C's order, whichever LAPACK gave


@kernel
def _loosened(equations: np.ndarray, covariance: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """[H | g] of a measurement with a further error of covariance C: (I + H C)^-1 [H | g].

    C is the key's covariance, plus that of seeing the frame's motion early or late.
    """
    further = covariance + LAG_SHARE**2 * np.outer(motion[:6], motion[:6])
    return np.linalg.inv(np.eye(6) + equations[:, :6].copy() @ further) @ equations
