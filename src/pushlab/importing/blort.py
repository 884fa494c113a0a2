"""Turns what BLORT, or a tracker standing in for it, sends into one object's track."""

from __future__ import annotations

import math
from collections import Counter
from typing import Sequence

import numpy as np

from pushlab.geometry import pose_matrix
from pushlab.importing.pose_messages import WirePose


class BlortFilter:
    """Keeps the true measurements of one object, and counts the rest by reason."""

    def __init__(
        self,
        object_name: str = "",
        frame_id: str = "",
        latency_s: float = 0.0,
        origin_to_center_m: Sequence[float] = (0.0, 0.0, 0.0),
        drop_repeats: bool = True,
    ) -> None:
        """With no name, the first object seen is followed. `frame_id` serves poses without one."""
        self.object_name = (object_name or "").lstrip("/")
        self.frame_id = self._default_frame_id = (frame_id or "").lstrip("/")  # of the last row
        self.skipped: Counter[str] = Counter()
        self._latency_s = latency_s
        self._origin_to_center_m = np.array(origin_to_center_m, float)
        self._has_offset = any(origin_to_center_m)
        self._drop_repeats = drop_repeats
        self._previous: tuple[float, ...] = ()

    def accept(self, pose: WirePose, received_s: float) -> np.ndarray | None:
        """Return the row t, x, y, z, qx, qy, qz, qw of the box's centre, or None."""
        reason = self._fault(pose)
        if reason:
            self.skipped[reason] += 1
            return None
        self._previous = tuple(pose.xyz_quat)
        frame_id = pose.frame_id.lstrip("/")
        self.frame_id = self._default_frame_id if frame_id in ("", "0") else frame_id
        row = np.array([(pose.stamp_s or received_s) - self._latency_s, *pose.xyz_quat])
        row[4:] /= math.hypot(*pose.xyz_quat[3:])
        if self._has_offset:
            row[1:4] += pose_matrix(row[1:])[:3, :3] @ self._origin_to_center_m
        return row

    def _fault(self, pose: WirePose) -> str:
        name = pose.name.lstrip("/")
        self.object_name = self.object_name or name
        if name and name != self.object_name:
            return f"of another object, {name!r}"
        if not all(map(math.isfinite, pose.xyz_quat)):
            return "not finite"
        if not 1e-6 < math.hypot(*pose.xyz_quat[3:]) < math.inf:
            return "with a zero quaternion"
        if self._drop_repeats and tuple(pose.xyz_quat) == self._previous:
            return "repeating the last pose"
        return ""
