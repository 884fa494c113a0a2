"""Checks on other people's numbers, which catch the wrong unit before it becomes a wrong result.

Files, commands and Python calls all come through here. Each check looks at the columns that a
table has, and at what is typical of them, so that one wild row is not taken for a unit.
"""

from __future__ import annotations

from typing import Sequence

import numpy as np

from pushlab.columns import (
    ANGULAR,
    CONTACT,
    LINEAR,
    MARKER_VELOCITY,
    PUSH_COLUMNS,
    START_POSE,
    STROKE,
)
from pushlab.data import Table
from pushlab.errors import PushlabError
from pushlab.geometry import wrap_angle
from pushlab.sizes import BOX_SIDE_M

MAX_TRAVEL_M = 5.0  # of a stroke, or to a goal
MAX_PLACE_M = 100.0  # from the frame's origin

_MAX_STAMP_S = 2**32 - 1
_MAX_SPEED_M_S = 9.0  # no hand or arm pushes so fast, and in mm/s few push slower
# Degrees a second show as a fast spin round a point within millimetres of the box's centre.
_FAST_SPIN_RAD_S, _TIGHT_TURN_M, _SPINNING_SHARE = 2 * np.pi, 0.005, 0.1
# A push swings the point that it touches round the box's centre by about its own length, at most.
_MOST_SWING, _SWING_NOISE_M, _WILD_SHARE = 3.0, 0.02, 0.1


def check_samples(samples: Table) -> None:
    contacts, velocities, spins = (_vectors(samples, names) for names in (CONTACT, LINEAR, ANGULAR))
    check_lengths(contacts, "contact points")
    check_lengths(velocities, "speeds")
    check_lengths(_vectors(samples, MARKER_VELOCITY), "the marker's speeds")
    check_angles(_vectors(samples, ("angle", "touch_angle")), "an angle")
    if len(velocities) and len(spins):
        speed_m_s, spin_rad_s = (np.linalg.norm(each, axis=1) for each in (velocities, spins))
        tight = (speed_m_s > 0) & (speed_m_s < _TIGHT_TURN_M * spin_rad_s)
        spinning = tight & (spin_rad_s > _FAST_SPIN_RAD_S)
        if spinning.mean() > _SPINNING_SHARE:
            raise PushlabError(
                f"angular velocities of about {np.median(spin_rad_s[spinning]):.4g} look like "
                "degrees a second; convert them to radians"
            )


def check_pushes(pushes: Table) -> None:
    box, start, end = (
        _vectors(pushes, names) for names in (START_POSE[:2], STROKE[:2], STROKE[2:])
    )
    check_lengths(start - box, "distances from the box to the tip")
    check_travel(np.linalg.norm(end - start, axis=-1), "a stroke")
    check_lengths(_vectors(pushes, ["tip_z0"]), "the marker's heights")
    check_lengths(_vectors(pushes, ["speed"]), "speeds", _MAX_SPEED_M_S)
    check_angles(_vectors(pushes, ("yaw0", "yaw1")))
    check_angles(_vectors(pushes, ["tilt"]), "a tilt")
    check_turns(pushes)


def check_turns(pushes: Table) -> None:
    """Small angles in degrees show as a box that swings much further than it was pushed."""
    columns = _vectors(pushes, PUSH_COLUMNS)
    if columns.shape[1] < len(PUSH_COLUMNS):
        return
    start, end, tip0, tip1 = np.split(columns, [3, 6, 8], axis=1)
    lever_m, stroke_m, moved_m = (
        np.linalg.norm(each, axis=1)
        for each in (tip0 - start[:, :2], tip1 - tip0, (end - start)[:, :2])
    )
    way_m = np.maximum(stroke_m, moved_m)
    turn_rad = np.abs(end - start)[:, 2]
    # A table's yaws may be wrapped, so that a whole turn is none. A recording's never are.
    turn_rad = turn_rad if "t0" in pushes else np.abs(wrap_angle(turn_rad))
    wild = turn_rad * lever_m > _MOST_SWING * way_m + _SWING_NOISE_M
    if wild.mean() > _WILD_SHARE:
        row = int(wild.argmax())
        raise PushlabError(
            f"the box turns by {turn_rad[row]:.3g} in {1000 * way_m[row]:.0f} mm, as no push can "
            "in radians; the yaw looks like degrees, so convert it"
        )


def check_lengths(vectors: np.ndarray, what: str, most: float = BOX_SIDE_M[1]) -> None:
    """(rows, axes) lengths on the scale of a box, or speeds on the scale of a hand."""
    largest = np.abs(vectors).max(axis=1, initial=0)
    known = largest[np.isfinite(largest)]
    if len(known) and (typical := np.median(known)) > most:
        raise PushlabError(
            f"{what} of about {typical:.4g} look like millimetres or centimetres; "
            "convert them to metres"
        )


def check_travel(distances_m: np.ndarray, what: str) -> None:
    if (distances_m > MAX_TRAVEL_M).any():
        raise PushlabError(
            f"{what} is over {MAX_TRAVEL_M:g} m long; give metres, not millimetres or centimetres"
        )


def check_angles(angles_rad: np.ndarray, what: str = "a yaw") -> None:
    """Two full turns allow for yaw that is unwrapped."""
    largest = np.abs(angles_rad[np.isfinite(angles_rad)]).max(initial=0)
    if largest > 4 * np.pi:
        raise PushlabError(
            f"{what} of {largest:.4g} looks like degrees; convert to radians within a turn"
        )


def check_stamps(stamps_s: np.ndarray, last_s: float) -> None:
    """Judge a log by its first stamps and its last."""
    step_s = np.median(np.diff(np.unique(stamps_s))) if np.ptp(stamps_s) else 0.5
    if step_s >= 1 or max(-stamps_s.min(), last_s) >= _MAX_STAMP_S:
        raise PushlabError(
            f"stamps such as {stamps_s[-1]:.6g}, {step_s:.4g} apart, do not look like seconds; "
            "convert them"
        )
    if len(np.unique(stamps_s)) < len(stamps_s) / 4:
        raise PushlabError("most stamps repeat; save the file with all their digits")


def _vectors(table: Table, names: Sequence[str]) -> np.ndarray:
    """Return (rows, columns) of those numeric columns that the table has; with none, no rows."""
    found: Sequence[np.ndarray] = [
        table[name] for name in names if name in table and table[name].dtype.kind in "iuf"
    ]
    return np.column_stack(found) if found else np.empty((0, 1))
