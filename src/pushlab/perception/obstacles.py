"""Obstacles as outlines on the table, from an occupancy grid.

A cell is taken once something has stood on it in two looks. It is free again only when the camera
sees the table there, or the object stands on it, so what is hidden is remembered.
"""

from __future__ import annotations

from typing import Sequence

import cv2
import numpy as np
import shapely

from pushlab.data import Frame
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.standing import Others, TableView
from pushlab.perception.table import Surface

CELL_M, CELLS = 0.004, 640  # along each side of the grid
MIN_CELLS = 3  # fewer are a ragged edge that was left behind
SHRINK_CELLS = 3  # outlines stay as they are until they are this much too large, or too small
TOP_SHARE = 0.85  # of its height; the readings above are its top
MIN_TOP_M = 0.015  # a top that looks shallower is only the upper edge of the front
MAX_COMPACT_M = 0.3  # what is longer is furniture, whose hull may span much free table
FAR_EDGE_M = 0.008  # of a top is lost between two rows of readings
MIN_HOLE_M = 0.15  # what rings less is a vessel
MAX_HULL_SHARE = 1.3  # of an outline's area
MAX_GUESS_M = 0.1  # of depth, behind a front

_SQUARE = np.ones((3, 3), np.uint8)


class ObstacleMap:
    def __init__(self, middle_xy: np.ndarray) -> None:
        self.outlines: list[np.ndarray] = []  # each (n, 2); the same list until one changes
        self.looks = 0
        self._corner = middle_xy - CELL_M * CELLS / 2
        self._taken, self._claimed, self._outlined = np.zeros((3, CELLS, CELLS), np.uint8)

    def update(self, frame: Frame, table_from_camera: np.ndarray, others: Others) -> None:
        """It takes a few milliseconds. A frame that does not show the table is passed over."""
        arrays = FrameArrays.of(frame)
        table = Surface(table_from_camera[2].copy()).refitted(arrays)
        if table is None:
            return
        view = TableView(arrays, table, table_from_camera)
        read, claimed = np.zeros((2, CELLS, CELLS), np.uint8)
        for points in view.standing(others):
            read[tuple(self._cells(points).T[::-1])] = 1
            if np.ptp(points[:, :2], axis=0).max() < MAX_COMPACT_M:
                cv2.fillConvexPoly(claimed, self._cells(_closed(points, view.camera_xy)), (1,))
        free = self._bare(view, claimed | self._taken) & ~read
        cv2.fillPoly(free, [self._cells(others.footprint.vertices)], (1,))
        claimed = (claimed | read) & ~free
        self._taken = (self._taken & ~free) | (claimed & self._claimed)
        self._claimed, self.looks = claimed, self.looks + 1
        self._outline()

    def _cells(self, points: np.ndarray) -> np.ndarray:
        """(n, 2) columns and rows."""
        return np.rint((points[:, :2] - self._corner) / CELL_M).clip(0, CELLS - 1).astype(np.int32)

    def _bare(self, view: TableView, asked: np.ndarray) -> np.ndarray:
        rows, columns = np.divmod(np.flatnonzero(asked.view(bool)), CELLS)
        bare = np.zeros_like(asked)
        bare[rows, columns] = view.is_bare(self._corner + CELL_M * np.c_[columns, rows])
        return bare

    def _outline(self) -> None:
        """A cell larger all round, for the depth that a camera loses at an edge."""
        loose = cv2.dilate(self._taken, _SQUARE, iterations=SHRINK_CELLS)
        if not ((self._taken > self._outlined).any() or (self._outlined > loose).any()):
            return
        self._outlined = cv2.dilate(self._taken, _SQUARE)
        self.outlines = [
            self._corner + CELL_M * _simplified(contour)
            for contour in _contours(self._outlined)
            if cv2.contourArea(contour) > 2 * (MIN_CELLS + 1)  # as a row of so many has grown
        ]


def _closed(points: np.ndarray, camera_xy: np.ndarray) -> np.ndarray:
    """The hull of a patch and of its unseen side, which is taken to be like the seen one."""
    seen = cv2.convexHull(points[:, :2].copy())[:, 0]
    top = points[points[:, 2] > TOP_SHARE * np.quantile(points[:, 2], 0.98), :2]
    away = seen.mean(axis=0) - camera_xy
    away /= max(np.linalg.norm(away), 1e-9)
    middle, sides_m, _ = cv2.minAreaRect(top.copy())
    unseen = 2 * np.array(middle) - seen
    if min(sides_m) < MIN_TOP_M:
        width_m = np.ptp(seen @ (away[1], -away[0]))
        unseen = seen + away * max(min(width_m, MAX_GUESS_M) - np.ptp(seen @ away), 0)
    seen = np.vstack([seen, seen + FAR_EDGE_M * away])
    return cv2.convexHull(np.vstack([seen, unseen]).astype(np.float32))[:, 0]


def _contours(mask: np.ndarray) -> Sequence[np.ndarray]:
    """An outline has no holes, so a fence round the work is cut in two, by a gap of one cell."""
    mask = mask.copy()
    for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        _, row, columns, rows = cv2.boundingRect(contour)
        is_hole = cv2.contourArea(contour, oriented=True) > 0
        if is_hole and CELL_M * min(columns, rows) > MIN_HOLE_M:
            mask[row + rows // 2] = 0
    return cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def _simplified(contour: np.ndarray) -> np.ndarray:
    """Its hull, unless that would take in much more, as that of a wall round a corner does."""
    ring = shapely.LinearRing(contour[:, 0]).buffer(0.1, quad_segs=1)  # it may touch itself
    area = shapely.Polygon(ring.exterior)
    area = area.convex_hull if area.convex_hull.area < MAX_HULL_SHARE * area.area else area
    return np.array(area.simplify(0.5).exterior.coords[:-1])
