"""A thing on the table, and whether a patch of readings is one.

It is if it is wholly in view, of a size to be pushed, and held up by the table.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from pushlab.colors import Hsv
from pushlab.geometry import table_from_source, transform_points
from pushlab.perception.ball.color import color_mask
from pushlab.perception.shape.view import View

MIN_HEIGHT_M = 0.006  # lower readings are the table's bumps, or paper
MIN_THING_BANDS = 1.8  # and a patch less than this many times as high is a bend in the table
CELL_M = 0.008  # of the table, in finding a footprint's centroid
MAX_SIDE_M = 0.6  # anything larger is furniture
MAX_GAP_M = 0.02  # a thing whose lowest reading is higher must hide the table beneath it
MIN_FOOT_HIDDEN = 0.6  # this share of it
MAX_LEAN_M, MAX_TOP_OVER_BARE = 0.06, 0.85  # a thing beyond both is carried; a jack is not
MIN_ARM_HEIGHT_M = 0.12  # what juts out lower is a handle, as a pan has
RINGS_M, MIN_RING_ON_TABLE = (0.02, 0.04), 0.15  # round its foot; shadows take much of the rest
MAX_MARKER_M = 0.06  # anything larger is not the marker, whatever its colour
SAME_PLACE_M = 0.01  # a thing that has moved or changed by less has stood by
COVER_PX, COVER_M = 10, 0.01  # a reading so near in the image, and so far in front, may cover it
MAX_COVERED_SHARE = 0.02  # of its readings

_BEARINGS = np.exp(1j * np.linspace(0, 2 * np.pi, 24, endpoint=False)).view(float).reshape(-1, 2)
_NEIGHBORS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])


class Thing(NamedTuple):
    points: np.ndarray  # (n, 3) float32, in the camera's frame
    pixels: np.ndarray  # (n, 2): their rows and columns in the whole image
    camera_from_thing: np.ndarray  # z up and x along it, over its footprint's centroid, half way up
    size_m: np.ndarray  # of what can be seen of it, along those axes
    distance_m: float  # along the table, from the camera to its front

    def is_at(self, other: Thing) -> bool:
        shift = self.camera_from_thing[:3, 3] - other.camera_from_thing[:3, 3]
        return max(np.abs(shift).max(), np.abs(self.size_m - other.size_m).max()) < SAME_PLACE_M

    def is_marker(self, view: View, low: Hsv, high: Hsv) -> bool:
        colors = view.arrays.color_bgr[tuple(self.pixels.T)][None]
        return bool(self.size_m[0] < MAX_MARKER_M and np.median(color_mask(colors, low, high)))

    def has_arm(self, view: View) -> bool:
        """Whether it takes in a hand, by the stick that touches it."""
        table_from_camera = table_from_source(view.table.plane)
        on_table = transform_points(table_from_camera, self.points)
        return self.size_m[2] > MIN_ARM_HEIGHT_M and _leans_out(
            view, np.linalg.inv(table_from_camera), on_table, _top(on_table)
        )

    def holds(self, other: Thing) -> bool:
        """Whether the other is this one, or a piece of it."""
        return bool((self.pixels == other.pixels[0]).all(1).any())

    def is_covered(self, view: View) -> bool:
        """Whether something in front of it, such as a hand, may hide a part."""
        depth_m = view.arrays.depth_m
        last = np.array(depth_m.shape) - 1
        around = (self.pixels[:, None] + COVER_PX * _NEIGHBORS).clip(0, last)
        near_m = depth_m[around[..., 0], around[..., 1]]
        covers = (near_m > 0) & (near_m < self.points[:, 2].min() - COVER_M)
        return bool(covers.any(1).mean() > MAX_COVERED_SHARE)

    def __str__(self) -> str:
        return "a thing of about {:.3f} x {:.3f} x {:.3f} m".format(*self.size_m)


def standing(
    view: View, points: np.ndarray, pixels: np.ndarray, border_px: int, gap_m: float = MAX_GAP_M
) -> Thing | None:
    """It must be border_px inside the image. Its readings may begin gap_m above the table."""
    if pixels.min() < border_px or (pixels + border_px >= view.arrays.depth_m.shape).any():
        return None
    table_from_camera = table_from_source(view.table.plane)
    camera_from_table = np.linalg.inv(table_from_camera)
    on_table = transform_points(table_from_camera, points).astype(np.float32)
    outline = cv2.convexHull(on_table[:, :2].copy())[:, 0]
    _, sides_m, degrees = cv2.minAreaRect(outline)
    size_m = np.array([max(sides_m), min(sides_m), np.quantile(on_table[:, 2], 0.99)])
    if size_m[2] < MIN_THING_BANDS * lowest_m(view) or size_m.max() > MAX_SIDE_M:
        return None
    if not _is_held_up(view, camera_from_table, on_table, gap_m):
        return None
    if not _has_table_round(view, camera_from_table, outline):
        return None
    yaw = np.radians(degrees + (90 if sides_m[1] > sides_m[0] else 0))
    table_from_thing = np.eye(4)
    table_from_thing[:2, :2] = [[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]]
    table_from_thing[:3, 3] = *_centroid(on_table), size_m[2] / 2
    front_m = float(np.linalg.norm(outline, axis=1).min())
    return Thing(points, pixels, camera_from_table @ table_from_thing, size_m, front_m)


def lowest_m(view: View) -> float:
    """The least height of a reading that is not the table's."""
    return max(MIN_HEIGHT_M, view.table.plane[3] - view.above[3])


def _centroid(on_table: np.ndarray) -> np.ndarray:
    """Of the cells of table that it covers, since readings crowd on the sides that are seen."""
    cells = np.rint(on_table[:, :2] / CELL_M)
    centroid = np.unique(cells[:, 0] + 1j * cells[:, 1]).mean() * CELL_M
    return np.array([centroid.real, centroid.imag])


def _is_held_up(
    view: View, camera_from_table: np.ndarray, on_table: np.ndarray, gap_m: float
) -> bool:
    """From above no side shows, but under a hand the table does."""
    bottom_m = on_table[:, 2].min()
    if bottom_m < gap_m:  # a hand's marker comes as low, but could not bear it
        return not _leans_out(view, camera_from_table, on_table, on_table)
    heights_m = _heights_seen_m(view, camera_from_table, on_table[:, :2])
    return bool((heights_m > bottom_m - MAX_GAP_M / 2).sum() > MIN_FOOT_HIDDEN * len(on_table))


def _leans_out(
    view: View, camera_from_table: np.ndarray, on_table: np.ndarray, weight: np.ndarray
) -> bool:
    """Whether the top hangs over bare table, and the middle of `weight` is far from the foot."""
    places, heights_m = on_table[:, :2], on_table[:, 2]
    foot = places[heights_m < heights_m.min() + MAX_GAP_M]
    if np.linalg.norm(foot - weight[:, :2].mean(0), axis=1).min() < MAX_LEAN_M:
        return False
    top = _top(on_table)[:, :2]
    behind = top * (1 + MAX_GAP_M / np.linalg.norm(top, axis=1, keepdims=True))  # a wall's foot
    is_bare = _heights_seen_m(view, camera_from_table, behind) < MAX_GAP_M / 2
    return bool(is_bare.sum() > MAX_TOP_OVER_BARE * len(top))


def _top(on_table: np.ndarray) -> np.ndarray:
    return on_table[on_table[:, 2] > on_table[:, 2].max() / 2]


def _has_table_round(view: View, camera_from_table: np.ndarray, outline: np.ndarray) -> bool:
    """Chairs and walls cross the table's plane too."""
    furthest = outline[(_BEARINGS @ outline.T).argmax(1)]
    ring = np.vstack([furthest + away_m * _BEARINGS for away_m in RINGS_M])
    heights_m = _heights_seen_m(view, camera_from_table, ring)
    on, below = (np.abs(heights_m) < MAX_GAP_M / 2).sum(), (heights_m < -MAX_GAP_M / 2).sum()
    return bool(on > max(below, MIN_RING_ON_TABLE * len(ring)))


def _heights_seen_m(view: View, camera_from_table: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The heights of the readings in the direction of (n, 2) places on the table."""
    points = places @ camera_from_table[:3, :2].T + camera_from_table[:3, 3]
    rays, z = points / points[:, 2:], view.depths_at_m(points)
    return (z * (rays @ view.table.plane[:3]) + view.table.plane[3])[z > 0]
