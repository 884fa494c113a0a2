"""The size that the tracker reports: the median of what each view of the box has measured.

A real camera measures a side a few millimetres long from one direction and short from another, and
more frames from the same direction do not mend that. So each view counts once, however long it is.
"""

from __future__ import annotations

import math
from typing import Tuple

import numpy as np

from pushlab.perception.box.candidate import BoxCandidate
from pushlab.perception.box.candidate_fit import ROUGH_SIZE, CandidateFitter
from pushlab.perception.box.fit import Box
from pushlab.perception.box.follower import BoxTrack
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.sizes import Size

VIEW_RAD = 0.17  # directions that are nearer together are one view
CLEAR_SHARE = 0.8  # a view that shows less of the box than this share of the best one's is left out
TRUSTED_VISIBLE_SHARE = 0.75  # until so much has shown, a side may be far off
MAX_GAP_M, MIN_UPRIGHT_COSINE = 0.008, 0.995  # a box that is lifted or tipped more is not measured

# A smaller change is not worth telling. A larger one is told in steps, as a leap means another box.
MIN_CHANGE_M, MAX_CHANGE_M = 0.0005, 0.003
# A ruler beats the camera, so a given size stands until a side measures this far from it, and
# stands again once all are this near.
OVERRULED_M, RESTORED_M = 0.0045, 0.003

_View = Tuple[float, ...]  # the direction from the box to the camera, along its axes


class ReportedSize:
    """Of one box. The sides are in the order of its axes."""

    def __init__(self, first: BoxCandidate, given_m: Size | None) -> None:
        self._given_m, self._most_visible = given_m, 0.0
        self._by_view: dict[_View, BoxCandidate] = {}
        self.size_m = given_m or _rounded(first.size_m)
        self._median_m = np.array(self.size_m)
        self._add(self._view(first.box), first)

    @property
    def is_rough(self) -> bool:
        """Whether a side may be far off: nothing bears out one view, or none has been clear."""
        is_borne_out = len(self._by_view) > 1 or self.size_m == self._given_m
        return not (is_borne_out and self._most_visible > TRUSTED_VISIBLE_SHARE)

    def update(self, track: BoxTrack, arrays: FrameArrays) -> None:
        """Measure the box afresh if this view of it is new, or clearer than it was."""
        view, visible = self._view(track.box), track.evidence.visible_share
        earlier = self._by_view.get(view)
        is_new = not earlier or earlier.evidence.visible_share < CLEAR_SHARE * visible
        if is_new and visible > CLEAR_SHARE * self._most_visible:
            self._add(view, _measure(track, arrays))
        if self._given_m and self._is_as_given(2 * track.size.half_m):
            self.size_m = self._given_m
        else:
            self.size_m = self._towards_median()

    def _view(self, box: Box) -> _View:
        """That of an earlier measurement, if it is near. Mirrored directions see the same."""
        towards_m = np.abs(box.camera_from_box[:3, 3] @ box.camera_from_box[:3, :3])
        view = tuple((towards_m / np.linalg.norm(towards_m)).tolist())
        return next((each for each in self._by_view if math.dist(each, view) < VIEW_RAD), view)

    def _add(self, view: _View, found: BoxCandidate | None) -> None:
        if not (found and found.measured):
            return
        self._by_view[view] = found
        self._most_visible = max(self._most_visible, found.evidence.visible_share)
        least = CLEAR_SHARE * self._most_visible
        clear = [each for each in self._by_view.values() if each.evidence.visible_share >= least]
        self._median_m = np.median([each.size_m for each in clear], axis=0)

    def _is_as_given(self, followed_m: np.ndarray) -> bool:
        """A view is one frame, which may be blurred, so the size being followed must differ too."""
        measured_off_m, followed_off_m = np.abs(
            [self._median_m, followed_m] - np.array(self._given_m)
        )
        if self.size_m != self._given_m:
            return bool(measured_off_m.max() < RESTORED_M)
        return bool(np.minimum(measured_off_m, followed_off_m).max() < OVERRULED_M)

    def _towards_median(self) -> Size:
        change_m = self._median_m - self.size_m
        if np.abs(change_m).max() < MIN_CHANGE_M:
            return self.size_m
        if self.size_m != self._given_m:
            change_m = change_m.clip(-MAX_CHANGE_M, MAX_CHANGE_M)
        return _rounded(self.size_m + change_m)


def _rounded(sides_m: Size | np.ndarray) -> Size:
    length, width, height = np.round(sides_m, 4).tolist()
    return length, width, height


def _measure(track: BoxTrack, arrays: FrameArrays) -> BoxCandidate | None:
    """Fit a box that lies on the table as a search would, with its sides let go."""
    (camera_from_box, half_m), plane = track.box, track.table.plane
    *up, center_height_m = plane @ camera_from_box
    vertical = int(np.abs(up).argmax())
    gap_m = center_height_m - half_m[vertical]
    if abs(gap_m) > MAX_GAP_M or abs(up[vertical]) < MIN_UPRIGHT_COSINE:
        return None
    return CandidateFitter(arrays, track.table, track.erosion).fit(track.box, ROUGH_SIZE)
