"""Turns what an outside tracker or a robot sends into one body's track."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple, Sequence

import numpy as np

from pushlab.geometry import rotation_matrix
from pushlab.importing.pose_messages import WirePose
from pushlab.motion.series import lengths
from pushlab.settings import Settings

_NEAR_ORIGIN_M = 0.02  # a body that really is at its frame's origin came from this near
_UNTURNED = (0.0, 0.0, 0.0, 1.0)


class Accepted(NamedTuple):
    rows: np.ndarray  # t, x, y, z, qx, qy, qz, qw of the body's centre
    indices: np.ndarray  # of what each row came from


class PoseFilter:
    """Keeps the true measurements of one body, in order, and counts the rest by reason."""

    def __init__(
        self,
        name: str = "",
        latency_s: float = 0.0,
        origin_to_center_m: Sequence[float] = (0.0, 0.0, 0.0),
        drop_repeats: bool = False,
        is_point: bool = False,
    ) -> None:
        """With no name, the first body seen is followed. A point's rotation may be left blank."""
        self.name = name.lstrip("/")
        self.names: dict[str, None] = {}  # of all the bodies seen
        self.skipped: Counter[str] = Counter()
        self._latency_s = latency_s
        self._origin_to_center_m = np.array(origin_to_center_m, float)
        self._drop_repeats, self._is_point = drop_repeats, is_point
        self._previous = np.full(7, np.nan)
        self._last_place = np.zeros(3)

    @staticmethod
    def for_box(settings: Settings, name: str = "", from_blort: bool = False) -> PoseFilter:
        bridge = settings.bridge
        repeats = from_blort and bridge.drop_repeats
        return PoseFilter(name, bridge.latency_s, bridge.origin_to_center_m, repeats)

    @staticmethod
    def for_marker(settings: Settings) -> PoseFilter:
        return PoseFilter(origin_to_center_m=settings.marker.origin_to_center_m, is_point=True)

    def accept(self, poses: Sequence[WirePose], received_s: Sequence[float]) -> Accepted:
        """A pose without a stamp takes the time at which it was received."""
        own = np.flatnonzero([self._is_followed(pose.name) for pose in poses])
        rows = [(poses[i].stamp_s or received_s[i], *poses[i].xyz_quat) for i in own.tolist()]
        accepted = self.accept_rows(np.reshape(rows, (-1, 8)))
        return accepted._replace(indices=own[accepted.indices])

    def accept_rows(self, rows: np.ndarray) -> Accepted:
        rows, indices = rows.astype(float), np.arange(len(rows))
        if self._is_point and not self._origin_to_center_m.any():
            rows[:, 4:] = _UNTURNED
        for reason, find in (
            ("not finite", lambda rows: ~np.isfinite(lengths(rows))),
            ("with a zero quaternion", lambda rows: lengths(rows[:, 4:]) < 1e-6),
            ("sent as zeros", self._zeros),
            ("repeating the last pose", self._repeats),
        ):
            if len(rows) and (wrong := find(rows)).any():
                self.skipped[reason] += int(wrong.sum())
                rows, indices = rows[~wrong], indices[~wrong]
        rows[:, 0] -= self._latency_s
        rows[:, 4:] /= lengths(rows[:, 4:])[:, None]
        if self._origin_to_center_m.any():
            rows[:, 1:4] += rotation_matrix(rows[:, 4:]) @ self._origin_to_center_m
        return Accepted(rows, indices)

    def _is_followed(self, name: str) -> bool:
        if name := name.lstrip("/"):
            self.names[name] = None
            self.name = self.name or name
            if name != self.name:
                self.skipped[f"of another object, {name!r}"] += 1
        return name in ("", self.name)

    def _zeros(self, rows: np.ndarray) -> np.ndarray:
        """Motion capture sends a hidden body at the origin, however far from there it was."""
        places = np.vstack([self._last_place, rows[:, 1:4]])
        is_place = places.any(1)
        last_places = places[np.maximum.accumulate(np.arange(len(places)) * is_place)]
        self._last_place = last_places[-1]
        return (~is_place & (lengths(last_places) > _NEAR_ORIGIN_M))[1:]

    def _repeats(self, rows: np.ndarray) -> np.ndarray:
        previous, self._previous = np.vstack([self._previous, rows[:-1, 1:]]), rows[-1, 1:].copy()
        return (rows[:, 1:] == previous).all(1) & self._drop_repeats
