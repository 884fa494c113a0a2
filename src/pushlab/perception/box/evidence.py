"""How well a frame bears out a fitted box, and the verdicts drawn from that."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.perception.box.layout import COUNT_AREA, COUNT_BEHIND, COUNT_INLIERS, COUNT_NEAR_MISSES

NEAR_MISS_DAMPING_PX = 50  # keeps a few stray pixels on a small face from making a large share

# What each fault costs a fit's score, beside a wrong outline's 1.
SEE_THROUGH_COST = 3  # nothing but a wrong fit explains seeing through a box
NEAR_MISS_COST = 0.25  # a finger on the face explains a near miss too

# How much worse than the last frame's a fit may be before a wider search is made. Smaller margins
# spend time on needless searches; larger ones let a poor fit through.
SEE_THROUGH_MARGIN = 0.02
WRONG_OUTLINE_MARGIN = 0.15
NEAR_MISS_MARGIN = 0.2
EDGE_RESIDUAL_MARGIN_PX = 0.4
MIN_INLIERS_KEPT = 0.85


class _Limits(NamedTuple):
    min_inlier_px: float
    min_visible_share: float
    max_see_through: float
    max_wrong_outline: float


# Finding must refuse things that are not boxes. Following has the last pose to go by, and must
# last while a hand covers most of the box.
_TO_FIND = _Limits(
    min_inlier_px=120, min_visible_share=0.15, max_see_through=0.07, max_wrong_outline=0.28
)
_TO_FOLLOW = _Limits(
    min_inlier_px=60, min_visible_share=0.1, max_see_through=0.12, max_wrong_outline=0.35
)
MIN_EDGE_INLIERS_TO_FIND = 6  # without an outline, any flat surface would fit a face


class Evidence(NamedTuple):
    inlier_px: float  # pixels read on its faces
    area_px: float  # of its faces, read or not
    see_through: float  # the share of the unhidden faces where the camera sees past the box
    near_miss: float  # the worst face's share of readings that lie just before it
    edge_inliers: int  # scan lines that found the outline in its place
    wrong_outline: float  # the share of the unhidden outline that lies elsewhere
    edge_residual_px: float  # the inliers' mean absolute residual, in a VGA camera's pixels

    @staticmethod
    def of(
        face_counts_px: np.ndarray,
        edge_inliers: int = 0,
        edge_outliers: int = 0,
        edge_residual_px: float = 0,
    ) -> Evidence:
        """From the results of solver.count_face_inliers and solver.count_edge_inliers."""
        counts = face_counts_px.tolist()
        inlier_px, behind_px = sum(counts[COUNT_INLIERS]), sum(counts[COUNT_BEHIND])
        near_misses = [
            misses / (misses + inliers + NEAR_MISS_DAMPING_PX)
            for misses, inliers in zip(counts[COUNT_NEAR_MISSES], counts[COUNT_INLIERS])
        ]
        area_px, near_miss = sum(counts[COUNT_AREA]), max(near_misses)
        see_through = behind_px / max(behind_px + inlier_px, 1.0)
        wrong_outline = edge_outliers / max(edge_outliers + edge_inliers, 1)
        return Evidence(
            inlier_px,
            area_px,
            see_through,
            near_miss,
            edge_inliers,
            wrong_outline,
            edge_residual_px,
        )

    @property
    def visible_share(self) -> float:
        return self.inlier_px / max(self.area_px, 1.0)

    @property
    def score(self) -> float:
        """Ranks rival fits to the same object: the inliers, less a share for each fault."""
        faults = (
            SEE_THROUGH_COST * self.see_through
            + self.wrong_outline
            + NEAR_MISS_COST * self.near_miss
        )
        return self.inlier_px * (1 - faults)

    @property
    def is_enough_to_find(self) -> bool:
        return self._is_within(_TO_FIND) and self.edge_inliers >= MIN_EDGE_INLIERS_TO_FIND

    @property
    def is_enough_to_follow(self) -> bool:
        return self._is_within(_TO_FOLLOW)

    def has_no_new_faults(self, last: Evidence) -> bool:
        """Faults are judged against the last frame's, as every camera and box has its own."""
        return (
            self.see_through < last.see_through + SEE_THROUGH_MARGIN
            and self.wrong_outline < last.wrong_outline + WRONG_OUTLINE_MARGIN
            and self.near_miss < last.near_miss + NEAR_MISS_MARGIN
        )

    def fits_edges_as_well(self, last: Evidence) -> bool:
        limit_px = last.edge_residual_px + EDGE_RESIDUAL_MARGIN_PX
        return self.has_no_new_faults(last) and self.edge_residual_px < limit_px

    def fits_faces_as_well(self, last: Evidence) -> bool:
        return self.has_no_new_faults(last) and self.inlier_px > MIN_INLIERS_KEPT * last.inlier_px

    def _is_within(self, limits: _Limits) -> bool:
        return (
            self.inlier_px > limits.min_inlier_px
            and self.visible_share > limits.min_visible_share
            and self.see_through < limits.max_see_through
            and self.wrong_outline < limits.max_wrong_outline
        )
