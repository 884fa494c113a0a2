"""Follows a coloured ball, and gives its centre in the camera's frame."""

from __future__ import annotations

import math
import statistics
from typing import Any, NamedTuple

import cv2
import numpy as np

from pushlab.colors import Hsv, checked_range
from pushlab.data import Camera, Frame
from pushlab.perception.ball.close_up import CloseUp
from pushlab.perception.ball.color import color_mask, learn_color
from pushlab.perception.ball.depth import center_range_m, shares_behind
from pushlab.perception.ball.fit import fit_circle
from pushlab.perception.ball.search import Seed, find_seeds
from pushlab.settings import Settings

__all__ = ["MarkerObservation", "MarkerTracker", "draw_marker", "learn_color"]

TRACKING = "tracking"
NO_DEPTH = "no depth"
WRONG_SIZE = (
    "lost: the ball in view is not of the marker's size; "
    "check the marker's radius, and camera.depth_scale"
)
LOST = "lost"
_BEST_FIRST = (TRACKING, NO_DEPTH, WRONG_SIZE)

_MEASURABLE_RADIUS_M = (0.004, 0.05)  # a ball outside this range is not taken for a marker
_SIZE_RATIO = 1.45  # under 2, so that a diameter given for the radius is noticed
_SIGHTINGS_TO_MEASURE = 15  # more steady the median, and delay the radius
_PLAIN_VIEW_WEIGHT = 3  # sightings that a view of the whole ball counts as
_MEMORY_S = 0.25  # an older sighting does not say where to look
_SUDDEN_RAD_S = 0.6  # a change of pace in one frame that no hand makes
_FASTEST_RAD_S, _FASTEST_M_S = 1.5, 0.7  # anything faster is taken for a jump, not for motion
_MAX_RANGE_GAP_S = 0.1  # ranges further apart in time give no rate to extrapolate by
_MIN_RADIUS_PX = 1.5  # a smaller circle has no outline to judge
_REVIEWS_PER_S = 2  # more drop a look-alike sooner, and cost more searches
_RADIUS_IN_RANGE = 0.7  # about how much of an error in the radius goes into the centre's range
_IDLE_AFTER_S, _IDLE_SEARCH_S = 1.0, 0.09  # with no marker in view, search every third frame


class _Thresholds(NamedTuple):
    """How much a blob must look like a ball: see _Ball."""

    outline: float
    score: float


# Lower thresholds take in look-alikes, and higher ones lose a ball behind a finger.
_TO_FOLLOW = _Thresholds(outline=0.33, score=0.45)
_TO_FIND = _Thresholds(outline=0.55, score=1.25)
_PLAIN_VIEW = _Thresholds(outline=0.75, score=1.25)
_LEAST_RELIEF = 0.35  # the share of midpoints round it that lie behind it; a print has none
_CERTAIN_SCORE = 1.7  # a ball this good ends a search


class MarkerObservation(NamedTuple):
    """The marker at a colour image's stamp."""

    stamp_s: float
    center: np.ndarray | None  # None unless the status is TRACKING
    status: str
    pixel: tuple[float, float] | None = None  # of the best blob, whatever the status
    radius_px: float = 0.0
    radius_m: float = 0.0  # this frame's own estimate while the radius is being measured


class _Ball(NamedTuple):
    stamp_s: float
    direction: np.ndarray
    turn_rad_s: np.ndarray  # how fast the direction changes
    angular_radius: float
    outline: float  # the share of it that was seen
    range_stamp_s: float
    range_m: float  # to the centre; NaN for no depth
    score: float = 0.0  # outline, plus the share that stands clear in depth: 2 at best

    @property
    def radius_m(self) -> float:
        return self.range_m * self.angular_radius / math.hypot(1, self.angular_radius)

    def meets(self, thresholds: _Thresholds) -> bool:
        return self.outline >= thresholds.outline and self.score >= thresholds.score


class MarkerTracker:
    """Looks where the marker is expected, and searches the picture unless it is plainly there."""

    def __init__(self, settings: Settings) -> None:
        self.hsv_range: tuple[Hsv, Hsv] = settings.marker.hsv_range()
        self.radius_m = settings.marker.radius_m
        # The radius and range of a ball in the last frame, whether or not it has the right size.
        self.ball_m: tuple[float, float] | None = None
        self._radii_m: list[float] = []
        self._seen_ball = False  # from then on, anything flat is a look-alike
        self._last: _Ball | None = None
        self._last_located: _Ball | None = None
        self._empty_s: tuple[float, float] | None = None  # the first and last fruitless search

    def set_hsv(self, low: Any, high: Any) -> None:
        self.hsv_range = checked_range(low, high)

    def update(self, frame: Frame) -> MarkerObservation:
        stamp_s, self.ball_m = frame.color_stamp_s, None
        first_s, last_s = self._empty_s or (stamp_s, stamp_s)
        if last_s - first_s > _IDLE_AFTER_S and 0 < stamp_s - last_s < _IDLE_SEARCH_S:
            return MarkerObservation(stamp_s, None, LOST)
        ball = self._follow(frame)
        if ball is None or self._in_doubt(ball):
            ball = self._search(frame, ball)
        self._empty_s = None if ball else (min(first_s, stamp_s), stamp_s)
        if ball is None:
            return MarkerObservation(stamp_s, None, LOST)
        status = self._status(ball)
        if status != NO_DEPTH and ball.meets(_TO_FIND):
            self.ball_m = ball.radius_m, ball.range_m
        if status != WRONG_SIZE:
            self._last = ball
        if status == TRACKING:
            self._learn_from(ball)
        center = self._locate(ball) if status == TRACKING else None
        pixel, radius_px = _in_image(frame.camera, ball)
        radius_m = self.radius_m or ball.radius_m
        return MarkerObservation(ball.stamp_s, center, status, pixel, radius_px, radius_m)

    def _follow(self, frame: Frame) -> _Ball | None:
        last = self._last
        if last is None or not 0 < frame.color_stamp_s - last.stamp_s < _MEMORY_S:
            self._last = None
            return None
        expected = last.direction + last.turn_rad_s * (frame.color_stamp_s - last.stamp_s)
        return self._examine(frame, Seed(expected, (last.angular_radius,)), _TO_FOLLOW)

    def _in_doubt(self, ball: _Ball) -> bool:
        """Twice a second the bar is raised, so that a look-alike cannot hold on for long."""
        period = int(_REVIEWS_PER_S * ball.stamp_s)
        review = self._last is None or period != int(_REVIEWS_PER_S * self._last.stamp_s)
        least = _CERTAIN_SCORE if review else _TO_FIND.score
        return self._status(ball) != TRACKING or ball.score < least

    def _search(self, frame: Frame, followed: _Ball | None) -> _Ball | None:
        balls = [followed] if followed else []
        for seed in find_seeds(frame, *self.hsv_range, self.radius_m, not self._seen_ball):
            ball = self._examine(frame, seed, _TO_FIND)
            if ball and ball.score > _CERTAIN_SCORE and self._status(ball) == TRACKING:
                return ball
            balls += [ball] if ball else []
        return min(
            balls, key=lambda b: (_BEST_FIRST.index(self._status(b)), -b.score), default=None
        )

    def _examine(self, frame: Frame, seed: Seed, thresholds: _Thresholds) -> _Ball | None:
        """Fit the outline near a seed, then read the depth inside it and round it."""
        close_up = CloseUp(frame.camera, seed.direction, max(seed.angular_radii))
        bgr = close_up.color_bgr(frame.color_bgr)
        mask = color_mask(bgr, *self.hsv_range)
        circle, outline = fit_circle(bgr, mask, [close_up.focal_px * r for r in seed.angular_radii])
        u, v, radius_px = circle.tolist()
        if outline < thresholds.outline or radius_px < _MIN_RADIUS_PX:
            return None
        stamp_s, depth_stamp_s = frame.color_stamp_s, frame.depth_stamp_s
        direction, angular_radius = close_up.direction(u, v), radius_px / close_up.focal_px
        turn_rad_s = self._turn_rad_s(direction, stamp_s)
        range_m = close_up.range_m(frame.depth_m, turn_rad_s * (depth_stamp_s - stamp_s))
        center_m = center_range_m(range_m, mask, circle, close_up.focal_px, self.radius_m or 0.0)
        ball = _Ball(
            stamp_s, direction, turn_rad_s, angular_radius, outline, depth_stamp_s, center_m
        )
        if math.isnan(center_m):
            return ball._replace(score=outline)
        # A blob of another size than the marker is judged as a ball of its own size.
        excess_m = ball.radius_m - (self.radius_m or ball.radius_m)
        own_center_m = center_m + _RADIUS_IN_RANGE * excess_m
        relief, clear = shares_behind(range_m, u, v, radius_px, own_center_m, ball.radius_m)
        ball = ball._replace(score=outline + clear)
        if relief >= _LEAST_RELIEF and ball.meets(thresholds):
            return ball
        return ball if seed.may_be_flat else None

    def _turn_rad_s(self, direction: np.ndarray, stamp_s: float) -> np.ndarray:
        """The rate since the last sighting, or zero after a jump."""
        if self._last is not None:
            rate = (direction - self._last.direction) / (stamp_s - self._last.stamp_s)
            limit = _SUDDEN_RAD_S if self._last.turn_rad_s.any() else _FASTEST_RAD_S
            if math.dist(rate, self._last.turn_rad_s) < limit:
                return rate
        return np.zeros(3)

    def _status(self, ball: _Ball) -> str:
        if math.isnan(ball.range_m):
            return NO_DEPTH
        least_m, most_m = _MEASURABLE_RADIUS_M
        if self.radius_m:
            least_m, most_m = self.radius_m / _SIZE_RATIO, self.radius_m * _SIZE_RATIO
        return TRACKING if least_m < ball.radius_m < most_m else WRONG_SIZE

    def _locate(self, ball: _Ball) -> np.ndarray:
        """The centre at the colour stamp: the range is carried there from the depth stamp."""
        last, self._last_located, range_m = self._last_located, ball, ball.range_m
        if (
            last
            and ball.turn_rad_s.any()
            and 0 < ball.range_stamp_s - last.range_stamp_s < _MAX_RANGE_GAP_S
        ):
            rate_m_s = (ball.range_m - last.range_m) / (ball.range_stamp_s - last.range_stamp_s)
            if abs(rate_m_s) < _FASTEST_M_S:
                range_m += rate_m_s * (ball.stamp_s - ball.range_stamp_s)
        return ball.direction * range_m

    def _learn_from(self, ball: _Ball) -> None:
        self._seen_ball |= ball.meets(_TO_FIND)
        if self.radius_m is None and self._seen_ball:
            weight = _PLAIN_VIEW_WEIGHT if ball.meets(_PLAIN_VIEW) else 1
            self._radii_m += [ball.radius_m] * weight
            if len(self._radii_m) >= _SIGHTINGS_TO_MEASURE:
                self.radius_m = round(statistics.median(self._radii_m), 4)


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
