"""What the last frames say about the next: where the box should be, and when it was seen."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.data import Frame
from pushlab.perception.box import steps
from pushlab.perception.box.fit import ColorInstant

MAX_GAP_S = 0.25  # the motion before a longer gap says nothing about the motion after it
VELOCITY_KEPT = 0.8  # in a prediction; more overshoots a box that stops, and less lags behind
MAX_COLOR_SHARE = 2.0  # extrapolating further to a late colour stamp would magnify the noise


class StampedPose(NamedTuple):
    stamp_s: float
    camera_from_box: np.ndarray


class Timing(NamedTuple):
    """How a frame follows the last one."""

    elapsed_s: float  # 0 after a gap or a jump back in time
    color_instant: ColorInstant | None  # None if the box has one pose in both images
    stale_depth: bool  # the driver, short of a depth image, has sent the last one again
    depth_row: bytes  # the middle row of each image, to know it again by
    color_row: bytes
    apart_s: float  # how far the two stamps are from each other


class History(NamedTuple):
    """The last frame with a fresh depth image."""

    by_depth: StampedPose
    earlier: StampedPose  # at the earlier of the frame's two instants
    velocity: np.ndarray | None = None  # a step per second; not known after a gap or a jump
    depth_m: np.ndarray = np.empty(0)
    depth_row: bytes = b""
    color_row: bytes = b""

    @staticmethod
    def at(camera_from_box: np.ndarray) -> History:
        long_ago = StampedPose(-math.inf, camera_from_box)
        return History(long_ago, long_ago)

    def timing(self, frame: Frame) -> Timing:
        row, elapsed_s = len(frame.depth_m) // 2, frame.depth_stamp_s - self.by_depth.stamp_s
        depth_row, color_row = frame.depth_m[row].tobytes(), frame.color_bgr[row].tobytes()
        seen = depth_row, color_row, abs(frame.color_stamp_s - frame.depth_stamp_s)
        if not 0 < elapsed_s < MAX_GAP_S:
            return Timing(0.0, None, False, *seen)
        only_color_is_new = depth_row == self.depth_row and color_row != self.color_row
        if only_color_is_new and np.array_equal(frame.depth_m, self.depth_m):
            return Timing(elapsed_s, None, True, *seen)
        return Timing(elapsed_s, self._color_instant(frame), False, *seen)

    def _color_instant(self, frame: Frame) -> ColorInstant | None:
        """Interpolating from the earlier instant keeps one frame's error from feeding the next."""
        if frame.color_stamp_s == frame.depth_stamp_s:
            return None
        stamp_s, camera_from_box = self.earlier
        share = (frame.color_stamp_s - stamp_s) / (frame.depth_stamp_s - stamp_s)
        return ColorInstant(camera_from_box, min(max(share, 0.0), MAX_COLOR_SHARE))

    def predict(self, timing: Timing) -> np.ndarray:
        """camera_from_box at the new depth stamp, by a damped constant velocity."""
        camera_from_box = self.by_depth.camera_from_box
        if self.velocity is None or timing.stale_depth:
            return camera_from_box
        return steps.moved(camera_from_box, self.velocity, VELOCITY_KEPT * timing.elapsed_s)

    def after(
        self, frame: Frame, timing: Timing, camera_from_box: np.ndarray
    ) -> tuple[History, StampedPose]:
        """Take in the pose at a frame's depth stamp; return also the pose at its later stamp."""
        instant = timing.color_instant
        at_color_stamp = instant.camera_from_box(camera_from_box) if instant else camera_from_box
        by_depth = StampedPose(frame.depth_stamp_s, camera_from_box)
        by_color = StampedPose(frame.color_stamp_s, at_color_stamp)
        earlier, later = (
            (by_color, by_depth) if by_color.stamp_s < by_depth.stamp_s else (by_depth, by_color)
        )
        if timing.stale_depth:
            return self, later
        velocity = None
        if timing.elapsed_s:
            step = steps.step_between(self.by_depth.camera_from_box, camera_from_box)
            velocity = step / timing.elapsed_s
        history = History(
            by_depth, earlier, velocity, frame.depth_m, timing.depth_row, timing.color_row
        )
        return history, later
