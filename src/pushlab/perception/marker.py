"""Follows a coloured ball, and gives its centre in the camera's frame."""

from __future__ import annotations

import math
import statistics
from typing import Any, NamedTuple

import cv2
import numpy as np

from pushlab.data import Camera, Frame
from pushlab.perception.marker_color import Hsv, checked_range, color_mask, hsv_range, learn_color
from pushlab.perception.marker_depth import center_range_m, standing_out
from pushlab.perception.marker_fit import fit_circle
from pushlab.perception.marker_search import MEASURABLE_RADIUS_M, Seed, find_seeds
from pushlab.perception.marker_view import View
from pushlab.settings import Settings
from pushlab.sizes import marker_radius_m

__all__ = ["MarkerObservation", "MarkerTracker", "draw_marker", "learn_color"]

TRACKING = "tracking"
NO_DEPTH = "no depth"
WRONG_SIZE = "lost: the ball in view is not of the marker's size; check the marker's radius"
FLAT = "lost: the blob is level with what is round it; use a larger ball, or move the camera closer"
LOST = "lost"
_BEST_FIRST = (TRACKING, NO_DEPTH, WRONG_SIZE, FLAT, LOST)

_OUTLINE_TO_FIND, _OUTLINE_TO_FOLLOW, _OUTLINE_TO_MEASURE = 0.55, 0.33, 0.75
_STANDING_OUT = 0.35
_SIZE_RATIO = 1.45
_FRAMES_TO_MEASURE = 10
_MEMORY_S = 0.25
_FASTEST_M_S = 1.5


class MarkerObservation(NamedTuple):
    """The marker at a colour image's stamp."""

    stamp_s: float
    center: np.ndarray | None  # None unless the status is TRACKING
    status: str
    pixel: tuple[float, float] | None = None  # of the best blob, whatever the status
    radius_px: float = 0.0


class _Ball(NamedTuple):
    stamp_s: float
    status: str
    outline: float  # the share that was seen
    direction: np.ndarray
    angular_radius: float
    range_m: float = math.nan
    turn_rad_s: np.ndarray = np.zeros(3)  # how fast the direction changes
    range_stamp_s: float = math.nan

    @property
    def radius_m(self) -> float:
        return self.range_m * self.angular_radius / math.hypot(1, self.angular_radius)


class MarkerTracker:
    """Looks where the marker is expected, and searches the whole picture if it is not there."""

    def __init__(self, settings: Settings) -> None:
        self.hsv_range: tuple[Hsv, Hsv] = hsv_range(settings["marker"])
        self.radius_m = marker_radius_m(settings["marker"]["radius_m"])
        self._radii_m: list[float] = []
        self._last: _Ball | None = None
        self._last_ranged: _Ball | None = None

    def set_hsv(self, low: Any, high: Any) -> None:
        self.hsv_range = checked_range(low, high)

    def update(self, frame: Frame) -> MarkerObservation:
        ball = self._follow(frame)
        if ball is None or ball.status != TRACKING:
            ball = self._search(frame, ball)
        if ball is None:
            return MarkerObservation(frame.color_stamp_s, None, LOST)
        if ball.status in (TRACKING, NO_DEPTH):
            self._last = ball
        center = self._locate(ball) if ball.status == TRACKING else None
        return MarkerObservation(ball.stamp_s, center, ball.status, *_in_image(frame.camera, ball))

    def _follow(self, frame: Frame) -> _Ball | None:
        last = self._last
        if last is None or not 0 < frame.color_stamp_s - last.stamp_s < _MEMORY_S:
            self._last = None
            return None
        expected = last.direction + last.turn_rad_s * (frame.color_stamp_s - last.stamp_s)
        return self._examine(frame, Seed(expected, (last.angular_radius,)), _OUTLINE_TO_FOLLOW)

    def _search(self, frame: Frame, followed: _Ball | None) -> _Ball | None:
        seeds = find_seeds(frame, *self.hsv_range, self.radius_m)
        balls = [followed, *(self._examine(frame, seed, _OUTLINE_TO_FIND) for seed in seeds)]
        return min(filter(None, balls), key=self._rank, default=None)

    def _rank(self, ball: _Ball) -> tuple[int, float]:
        known = self.radius_m and ball.status == TRACKING
        misfit = abs(ball.radius_m / self.radius_m - 1) if known and self.radius_m else 0.0
        return _BEST_FIRST.index(ball.status), misfit - ball.outline

    def _examine(self, frame: Frame, seed: Seed, least_outline: float) -> _Ball | None:
        """Fit the outline near a seed, then read the depth inside it."""
        view = View(frame.camera, seed.direction, max(seed.angular_radii))
        bgr = view.color_bgr(frame.color_bgr)
        mask = color_mask(bgr, *self.hsv_range)
        circle, outline = fit_circle(bgr, mask, [view.focal_px * r for r in seed.angular_radii])
        if outline < least_outline or circle[2] < 1.5:
            return None
        direction = view.direction(circle[0], circle[1])
        ball = _Ball(frame.color_stamp_s, NO_DEPTH, outline, direction, circle[2] / view.focal_px)
        ball = ball._replace(turn_rad_s=self._turn_rad_s(ball), range_stamp_s=frame.depth_stamp_s)
        range_m = view.range_m(frame.depth_m, ball.turn_rad_s * (ball.range_stamp_s - ball.stamp_s))
        center_m = center_range_m(range_m, mask, circle, view.focal_px, self.radius_m or 0.0)
        ball = ball._replace(range_m=center_m)
        return ball._replace(status=self._verdict(ball, range_m, circle))

    def _turn_rad_s(self, ball: _Ball) -> np.ndarray:
        """The rate since the last sighting, or zero after a jump that no hand makes."""
        if self._last is None:
            return np.zeros(3)
        turned, elapsed_s = ball.direction - self._last.direction, ball.stamp_s - self._last.stamp_s
        jumped = math.hypot(*turned) > _FASTEST_M_S * elapsed_s
        return np.zeros(3) if jumped else turned / elapsed_s

    def _verdict(self, ball: _Ball, range_m: np.ndarray, circle: np.ndarray) -> str:
        if math.isnan(ball.range_m):
            return NO_DEPTH
        beyond_m = ball.range_m - 0.2 * min(ball.radius_m, self.radius_m or ball.radius_m)
        if standing_out(range_m, circle, beyond_m) < _STANDING_OUT:
            return FLAT
        least_m, most_m = MEASURABLE_RADIUS_M
        if self.radius_m:
            least_m, most_m = self.radius_m / _SIZE_RATIO, self.radius_m * _SIZE_RATIO
        return TRACKING if least_m < ball.radius_m < most_m else WRONG_SIZE

    def _locate(self, ball: _Ball) -> np.ndarray:
        """The centre at the colour stamp: the range is carried there from the depth stamp."""
        last, self._last_ranged, range_m = self._last_ranged, ball, ball.range_m
        if last and ball.turn_rad_s.any() and 0 < ball.range_stamp_s - last.range_stamp_s < 0.1:
            rate_m_s = (ball.range_m - last.range_m) / (ball.range_stamp_s - last.range_stamp_s)
            if abs(rate_m_s) < _FASTEST_M_S:
                range_m += rate_m_s * (ball.stamp_s - ball.range_stamp_s)
        if self.radius_m is None and ball.outline >= _OUTLINE_TO_MEASURE:
            self._radii_m.append(ball.radius_m)
            if len(self._radii_m) == _FRAMES_TO_MEASURE:
                self.radius_m = round(float(statistics.median(self._radii_m)), 4)
        return ball.direction * range_m


def _in_image(camera: Camera, ball: _Ball) -> tuple[tuple[float, float], float]:
    x, y, z = ball.direction.tolist()
    pixel = camera.fx * x / z + camera.cx, camera.fy * y / z + camera.cy
    return pixel, camera.fx * float(ball.angular_radius) / z


def draw_marker(bgr: np.ndarray, observation: MarkerObservation) -> np.ndarray:
    """Ring the marker and write the status on an image, in place; returns the image."""
    color = (255, 255, 255) if observation.center is not None else (0, 0, 255)
    if observation.pixel is not None:
        u, v, radius = (
            round(16 * each) for each in (*observation.pixel, observation.radius_px + 3)
        )
        cv2.circle(bgr, (u, v), radius, color, 1, cv2.LINE_AA, shift=4)
    text, corner = f"marker: {observation.status.partition(';')[0]}", (8, len(bgr) - 10)
    for ink, thickness in (((0, 0, 0), 3), (color, 1)):
        cv2.putText(bgr, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink, thickness, cv2.LINE_AA)
    return bgr
