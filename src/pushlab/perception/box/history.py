"""What the last frames say about the next: where the box should be, and when it was seen."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.data import Frame
from pushlab.perception.box import steps
from pushlab.perception.box.fit import Lag

MAX_GAP_S = 0.25  # the motion before a longer gap says nothing about the motion after it
MOMENTUM = 0.8  # the share of its speed that the box is expected to keep


class Stamped(NamedTuple):
    stamp_s: float
    camera_from_box: np.ndarray


class Timing(NamedTuple):
    """How a frame follows the last one."""

    elapsed_s: float  # 0 after a gap or a jump back in time
    lag: Lag | None
    stale: bool  # the driver, short of a depth image, has sent the last one again
    rows: tuple[bytes, bytes]  # one of depth and one of colour, to know them again by


class History(NamedTuple):
    by_depth: Stamped
    earlier: Stamped  # at the earlier of the frame's two instants
    rate: np.ndarray | None = None  # step per second; not known after a gap or a jump
    depth_m: np.ndarray = np.empty(0)
    rows: tuple[bytes, bytes] = (b"", b"")

    @staticmethod
    def at(camera_from_box: np.ndarray) -> History:
        return History(Stamped(-math.inf, camera_from_box), Stamped(-math.inf, camera_from_box))

    def timing(self, frame: Frame) -> Timing:
        row, elapsed_s = len(frame.depth_m) // 2, frame.depth_stamp_s - self.by_depth.stamp_s
        rows = frame.depth_m[row].tobytes(), frame.color_bgr[row].tobytes()
        if not 0 < elapsed_s < MAX_GAP_S:
            return Timing(0.0, None, False, rows)
        only_color_is_new = rows[0] == self.rows[0] and rows[1] != self.rows[1]
        if only_color_is_new and np.array_equal(frame.depth_m, self.depth_m):
            return Timing(elapsed_s, None, True, rows)
        return Timing(elapsed_s, self._lag(frame), False, rows)

    def _lag(self, frame: Frame) -> Lag | None:
        """Interpolating from the earlier instant keeps one frame's error from feeding the next."""
        if frame.color_stamp_s == frame.depth_stamp_s:
            return None
        stamp_s, pose = self.earlier
        share = (frame.color_stamp_s - stamp_s) / (frame.depth_stamp_s - stamp_s)
        return Lag(pose, min(max(share, 0.0), 2.0))

    def predict(self, timing: Timing) -> np.ndarray:
        pose = self.by_depth.camera_from_box
        if self.rate is None or timing.stale:
            return pose
        return steps.moved(pose, self.rate, MOMENTUM * timing.elapsed_s)

    def after(self, frame: Frame, timing: Timing, pose: np.ndarray) -> tuple[History, Stamped]:
        """Take in the pose at a frame's depth stamp; return also the pose at its later stamp."""
        by_depth = Stamped(frame.depth_stamp_s, pose)
        by_color = Stamped(frame.color_stamp_s, timing.lag.color_pose(pose) if timing.lag else pose)
        earlier, later = (
            (by_color, by_depth) if by_color.stamp_s < by_depth.stamp_s else (by_depth, by_color)
        )
        if timing.stale:
            return self, later
        rate = None
        if timing.elapsed_s:
            rate = steps.step_between(self.by_depth.camera_from_box, pose) / timing.elapsed_s
        return History(by_depth, earlier, rate, frame.depth_m, timing.rows), later
