"""What the pilot has in mind, as coloured lines on the table, for RViz and the camera's image."""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

import cv2
import numpy as np

from pushlab.control.supervisor import Supervisor
from pushlab.data import Frame
from pushlab.geometry import transform_points

GREEN, RED, BLUE = (0.1, 0.8, 0.3), (0.95, 0.2, 0.15), (0.1, 0.45, 1.0)
WHITE, AMBER, GREY = (1.0, 1.0, 1.0), (1.0, 0.7, 0.05), (0.6, 0.6, 0.6)

_HEADING_M = 0.07
_LEAST_LEG_M, _PASSED_M = 0.008, 0.0002  # from the tip to a corner of its way
_ABOVE_RADII = 1.5  # or the marker would hide a short arrow
_SUBPIXEL_BITS = 3


class Line(NamedTuple):
    name: str
    points: np.ndarray  # (n, 3) in the table's frame; two for an arrow
    rgb: tuple[float, float, float]
    is_arrow: bool = False


def lines(supervisor: Supervisor, area_m: Sequence[float] | None) -> Iterator[Line]:
    top, guide = supervisor.top, supervisor.guide
    if area_m:
        yield Line("area", _loop(np.take(area_m, [(0, 1), (2, 1), (2, 3), (0, 3)])), GREY)
    for outline in top.obstacles:
        yield Line("obstacles", _loop(outline), RED)
    height_m = top.footprint.height_m
    yield Line("heading", _heading(top.pose, height_m), WHITE, is_arrow=True)
    if guide.goal is not None:
        yield Line("goal", _loop(top.outline_at(guide.goal), height_m), GREEN)
        yield Line("goal", _heading(guide.goal, height_m), GREEN, is_arrow=True)
    if supervisor.is_under_way and len(path := guide.path) > 1:
        yield Line("plan", path, BLUE)
        above_marker = (0.0, 0.0, _ABOVE_RADII * (top.rig.marker_radius_m or 0.0))
        arrow = np.array([top.tip, _next_corner(top.tip, path[1:])]) + above_marker
        yield Line("guide", arrow, AMBER, is_arrow=True)


def drawn(frame: Frame, camera_from_table: np.ndarray, shown: Iterator[Line]) -> np.ndarray:
    """The colour image with the lines on it."""
    bgr, camera = frame.color_bgr.copy(), frame.camera
    for line in shown:
        points = transform_points(camera_from_table, line.points)
        if line.name == "area" or points[:, 2].min() < 0.1:  # it may reach behind the camera
            continue
        pixels = points[:, :2] / points[:, 2:] * (camera.fx, camera.fy) + (camera.cx, camera.cy)
        fixed = np.rint(pixels * 2**_SUBPIXEL_BITS).astype(np.int32)
        style = [255 * each for each in line.rgb[::-1]], 2, cv2.LINE_AA, _SUBPIXEL_BITS
        if line.is_arrow:
            cv2.arrowedLine(bgr, fixed[0].tolist(), fixed[1].tolist(), *style, tipLength=0.2)
        else:
            cv2.polylines(bgr, [fixed], False, *style)
    return bgr


def _next_corner(tip: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """A near one is as good as passed, unless the way turns back there, as at a stroke's end."""
    ways = corners - tip
    first_far = int(np.argmax(np.linalg.norm(ways, axis=1) > _LEAST_LEG_M))
    turns_back = ways[first_far, :2] @ ways[0, :2] < 0 and np.hypot(*ways[0, :2]) > _PASSED_M
    return corners[0 if turns_back else first_far]


def _loop(corners: np.ndarray, height_m: float = 0.0) -> np.ndarray:
    return np.c_[np.vstack([corners, corners[:1]]), np.full(len(corners) + 1, height_m)]


def _heading(pose: np.ndarray, height_m: float) -> np.ndarray:
    end = pose[:2] + _HEADING_M * np.array([np.cos(pose[2]), np.sin(pose[2])])
    return np.array([[*pose[:2], height_m], [*end, height_m]])
