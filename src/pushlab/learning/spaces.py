"""The feature spaces. A new one is one more entry in SPACES.

A saved model names its space, so a released space's features never change.
"""

from __future__ import annotations

from itertools import count, takewhile
from typing import Callable, NamedTuple

import numpy as np

from pushlab.columns import (
    ANGULAR,
    BOX_POSE,
    CONTACT,
    FORCE,
    LINEAR,
    MARKER_VELOCITY,
    TOUCH,
    VELOCITIES,
)
from pushlab.data import Table
from pushlab.errors import PushlabError

MAX_MISSING = 0.2  # a share of the samples; a learner takes fewer gaps than this as average
TURN_ARM_M = 0.05  # about a box's radius of gyration: puts rad/s on the scale of m/s
_TRACKED = "box track"


class Features(NamedTuple):
    """Some columns, and the features made of them. "name_#" is name_0, name_1 and so on."""

    source: str  # what measures them
    columns: tuple[str, ...]
    transform: Callable[[np.ndarray], np.ndarray] = np.asarray
    any_speed: bool = False  # the same push made faster or slower gives the same features


class Space(NamedTuple):
    description: str
    parts: tuple[Features, ...]
    predicts: bool = False  # its inputs exist before the box moves; otherwise it recognises
    original: bool = False  # the original report tried it

    @property
    def any_speed(self) -> bool:
        return all(part.any_speed for part in self.parts)

    def columns(self, table: Table) -> tuple[str, ...]:
        return tuple(dict.fromkeys(n for part in self.parts for n in _expand(part.columns, table)))

    def features(self, table: Table) -> np.ndarray:
        """Return (samples, features)."""
        return np.hstack([part.transform(stack(table, part.columns)) for part in self.parts])

    def lacks(self, table: Table) -> str:
        """Say why the table cannot fill this space; "" if it can."""
        for part in self.parts:
            for name in _expand(part.columns, table):
                if name not in table:
                    return f"the samples have no {part.source} (column {name})"
                if (missing := np.isnan(table[name]).mean()) > MAX_MISSING:
                    return f"{missing:.0%} of the samples have no {part.source} (column {name})"
        return ""


def stack(table: Table, columns: tuple[str, ...]) -> np.ndarray:
    return np.array([table[name] for name in _expand(columns, table)], dtype=float).T


def _expand(columns: tuple[str, ...], table: Table) -> tuple[str, ...]:
    if not columns[0].endswith("#"):
        return columns
    stem = columns[0][:-1]
    return (f"{stem}0", *takewhile(table.__contains__, (f"{stem}{n}" for n in count(1))))


def _norms(order: float) -> tuple[Features, Features]:
    def norm(vectors: np.ndarray) -> np.ndarray:
        return np.linalg.norm(vectors, order, axis=1, keepdims=True)

    return Features(_TRACKED, LINEAR, norm), Features(_TRACKED, ANGULAR, norm)


def _fold_contact(contact: np.ndarray) -> np.ndarray:
    """The same for all four faces and for either side of a face's middle."""
    near, far = np.sort(np.abs(contact[:, :2]), axis=1).T
    return np.column_stack([near, far, np.arctan2(near, far), contact[:, 2]])


def _fold_motion(twist: np.ndarray) -> np.ndarray:
    """The same for every heading and either sense of turning; the two angles, for every speed."""
    vx, vy, _, wx, wy, wz = twist.T
    speed, turn, tilt = np.hypot(vx, vy), np.abs(wz), np.hypot(wx, wy)
    shares = np.arctan2(TURN_ARM_M * np.array([turn, tilt]), speed)
    return np.column_stack([speed, turn, tilt, *shares])


def twist_angles(twists: np.ndarray, turn_arm_m: float = TURN_ARM_M) -> np.ndarray:
    """(samples, 6) velocities -> (samples, 3) angles from pure sliding: turn, tilt and rise.

    Slow pushing moves a box along the same path at any speed, so only a twist's direction counts.
    """
    vx, vy, vz, wx, wy, wz = twists.T
    slide, turn, tilt = np.hypot(vx, vy), turn_arm_m * abs(wz), turn_arm_m * np.hypot(wx, wy)
    level = np.hypot(slide, turn)
    return np.arctan2([turn, tilt, abs(vz)], [slide, level, level]).T


def _slip(values: np.ndarray) -> np.ndarray:
    """The marker's angle to the face's normal, and the box's speed against the marker's."""
    box_m_s, marker_m_s = np.hypot(*values[:, :2].T), np.hypot(*values[:, 2:4].T)
    return np.column_stack([abs(values[:, 4]), np.arctan2(box_m_s, marker_m_s)])


_CONTACT = Features(_TRACKED, CONTACT, any_speed=True)
_POSE = Features("box pose", BOX_POSE)
_VELOCITIES = Features(_TRACKED, VELOCITIES)
_PLACE = Features(_TRACKED, CONTACT, _fold_contact, any_speed=True)
_MOTION = Features(_TRACKED, VELOCITIES, _fold_motion)
_TWIST = Features(_TRACKED, VELOCITIES, lambda twists: twist_angles(twists)[:, :2], any_speed=True)
_SLIP = Features(
    "marker velocity", ("vx", "vy", "tip_vx", "tip_vy", "angle"), _slip, any_speed=True
)
_FORCE = Features("force", FORCE, any_speed=True)
_DEPTH = Features("depth points", ("depth_#",), any_speed=True)
_MARKER = Features("marker velocity", (*MARKER_VELOCITY, "angle"), np.abs)
_TOUCH = Features("first touch", TOUCH, np.abs)

SPACES = {
    "1": Space("contact, velocities", (_CONTACT, _VELOCITIES), original=True),
    "2": Space("velocities", (_VELOCITIES,), original=True),
    "3": Space("contact, 1-norms", (_CONTACT, *_norms(1)), original=True),
    "4": Space("1-norms", _norms(1), original=True),
    "5": Space("contact, 2-norms", (_CONTACT, *_norms(2)), original=True),
    "6": Space("2-norms", _norms(2), original=True),
    "7": Space("contact, max-norms", (_CONTACT, *_norms(np.inf)), original=True),
    "8": Space("max-norms", _norms(np.inf), original=True),
    "9": Space("contact", (_CONTACT,), predicts=True, original=True),
    "pose": Space("contact, box pose", (_CONTACT, _POSE), original=True),
    "motion": Space("speed, turn, tilt", (_MOTION,)),
    "place": Space("folded contact", (_PLACE,), predicts=True),
    "folded": Space("place, motion", (_PLACE, _MOTION)),
    "marker": Space("its velocity, angle", (_MARKER,)),
    "full": Space("folded, marker", (_PLACE, _MOTION, _MARKER)),
    "twist": Space("turn, tilt per slide", (_TWIST,)),
    "placed": Space("place, twist", (_PLACE, _TWIST)),
    "slip": Space("placed, marker's slip", (_PLACE, _TWIST, _SLIP)),
    "touch": Space("place, angle, speed", (_TOUCH,), predicts=True),
    "force": Space("force on marker", (_FORCE,)),
    "depth": Space("points near marker", (_DEPTH,)),
}
# A model that is trained with no space named looks at the motion, and holds at any speed.
DEFAULT_SPACES = tuple(
    name for name, each in SPACES.items() if each.any_speed and not each.predicts
)
NINE_SPACES = tuple(name for name in SPACES if name.isdigit())
CONTACT_SPACES = ("9", "pose")  # of the original's first table


def checked_space_name(name: str) -> str:
    if name not in SPACES:
        raise PushlabError(f"unknown feature space {name!r}; choose one of {', '.join(SPACES)}")
    return name
